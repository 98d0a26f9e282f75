package config

import (
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/b3ubot/b3u/internal/sys/yamlfile"
	"github.com/b3ubot/b3u/pal"
)

// The APIs of an openai provider.
const (
	APIChat      = "chat"
	APIResponses = "responses"
)

func apiName(s string) (string, error) {
	switch name := strings.ToLower(s); name {
	case APIChat, APIResponses:
		return name, nil
	}
	return "", fmt.Errorf("must be %s or %s, not %q", APIChat, APIResponses, s)
}

func effortLevel(s string) (string, error) {
	switch level := strings.ToLower(s); level {
	case "none", "minimal", "low", "medium", "high", "xhigh", "max":
		return level, nil
	}
	return "", fmt.Errorf("must be none, minimal, low, medium, high, xhigh or max, not %q", s)
}

// Header is the value of a request header. $NAME and ${NAME} in it stand for
// environment variables, and $$ for a dollar sign.
type Header string

var (
	headerVariable = regexp.MustCompile(`\$(\$|[A-Za-z_]\w*|\{[A-Za-z_]\w*\})`)
	headerName     = regexp.MustCompile(`^[A-Za-z0-9_.-]+$`)
	credentialName = regexp.MustCompile(`auth|key|token|secret|cookie|password`)
)

// Expand returns the value with each variable replaced by what lookup gives.
func (h Header) Expand(lookup func(variable string) string) string {
	return headerVariable.ReplaceAllStringFunc(string(h), func(reference string) string {
		if reference == "$$" {
			return "$"
		}
		return lookup(strings.Trim(reference, "${}"))
	})
}

func (h Header) variables() (names []string) {
	h.Expand(func(name string) string { names = append(names, name); return "" })
	return names
}

// readHeaders refuses a credential that is written out, and never quotes a value.
func readHeaders(f *yamlfile.File, field yamlfile.Pair) map[string]Header {
	if field.Value.Kind != yaml.MappingNode {
		f.Fault(field.Key, "headers must be a mapping, as in `headers: {X-Title: b3u, X-Api-Key: $MY_KEY}`")
		return nil
	}
	headers := map[string]Header{}
	for _, pair := range f.Pairs(field.Value, "headers", strings.ToLower) {
		value := Header(yamlfile.Value(f, pair, yamlfile.Text))
		switch {
		case !headerName.MatchString(pair.Name):
			f.Fault(pair.Key, "this is not a header's name; write `NAME: VALUE`, with a space after the colon")
		case pair.Name == "host" || pair.Name == "content-length" || pair.Name == "accept-encoding":
			f.Fault(pair.Key, "the header %s cannot be set; remove it", pair.Name)
		case credentialName.MatchString(pair.Name) && len(value.variables()) == 0:
			f.Fault(pair.Key, "the header %s looks like a credential; keep its value in a variable, and write `%[1]s: $MY_KEY`", pair.Name)
		}
		headers[pair.Name] = value
	}
	return headers
}

// readExtraBody returns the mapping as JSON text.
func readExtraBody(f *yamlfile.File, field yamlfile.Pair) string {
	if field.Value.Kind != yaml.MappingNode {
		f.Fault(field.Key, "extra_body must be a mapping, as in `extra_body: {temperature: 0.2}`")
		return ""
	}
	var unaliased any
	err := field.Value.Decode(&unaliased) // refuses aliases that expand without bound
	var data []byte
	if err == nil {
		data, err = json.Marshal(jsonValue(f, field.Value))
	}
	if err != nil {
		f.Fault(field.Key, "extra_body cannot be sent as JSON: %v", err)
	}
	return string(data)
}

// jsonValue keeps keys and dates as the text that they were written in.
func jsonValue(f *yamlfile.File, n *yaml.Node) (value any) {
	switch {
	case n.Kind == yaml.AliasNode:
		return jsonValue(f, n.Alias)
	case n.Kind == yaml.MappingNode:
		object := map[string]any{}
		for _, pair := range f.Pairs(n, "extra_body", strings.TrimSpace) {
			object[pair.Name] = jsonValue(f, pair.Value)
		}
		return object
	case n.Kind == yaml.SequenceNode:
		list := []any{}
		for _, item := range n.Content {
			list = append(list, jsonValue(f, item))
		}
		return list
	case n.ShortTag() == "!!timestamp" || n.Decode(&value) != nil:
		return n.Value
	}
	return value
}

func readPrices(f *yamlfile.File, field yamlfile.Pair) *pal.Prices {
	p := &pal.Prices{}
	rates := map[string]*float64{"input": &p.Input, "output": &p.Output, "cache_read": &p.CacheRead, "cache_write": &p.CacheWrite}
	given := map[string]bool{}
	for _, rate := range f.Fields(field.Value, "prices", "input", "output", "cache_read", "cache_write") {
		*rates[rate.Name], given[rate.Name] = yamlfile.Value(f, rate, yamlfile.Dollars), true
	}
	if !given["input"] || !given["output"] {
		f.Fault(field.Key, "prices needs both rates, in USD per million tokens, as in `prices: {input: 3, output: 15}`")
	}
	for _, name := range []string{"cache_read", "cache_write"} {
		if given[name] && *rates[name] == 0 && p.Input > 0 { // free, where 0 would mean the default
			*rates[name] = math.SmallestNonzeroFloat64
		}
	}
	return p
}
