package gateway

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/b3ubot/b3u/pal"
)

// route is one of the paths that are passed on.
type route struct {
	api, path string
	counts    bool   // it counts tokens, and gives no reply
	capField  string // bounds the reply, if the request names no such field itself
}

const (
	chatPath      = "/chat/completions"
	responsesPath = "/responses"
)

var routes = [...]route{
	{pal.APIAnthropic, "/messages", false, "max_tokens"},
	{pal.APIAnthropic, "/messages/count_tokens", true, ""},
	{pal.APIOpenAI, chatPath, false, "max_completion_tokens"},
	{pal.APIOpenAI, responsesPath, false, "max_output_tokens"},
	{pal.APIOpenAI, "/responses/input_tokens", true, ""},
}

// routeOf takes a path with or without /v1, since clients differ on who adds it.
func routeOf(api string, r *http.Request) (route, bool) {
	for _, known := range routes {
		if r.Method == http.MethodPost && known.api == api && known.path == strings.TrimPrefix(r.URL.Path, "/v1") {
			return known, true
		}
	}
	return route{}, false
}

// passedHeaders are the agent's headers that reach the provider.
var passedHeaders = [...]string{"Accept", "Anthropic-Beta", "Anthropic-Version", "Openai-Beta", "User-Agent"}

// request is an agent's request as it will be sent.
type request struct {
	route
	query  string
	header http.Header
	// entries is the request as the trail has it: its head, and then its body in pieces,
	// one for each field, message and tool. So a later request repeats most of them.
	entries   []pal.Entry
	maxTokens int64 // what the agent asked for, or 0; the cap is added when it is known
	thinking  int   // the index of the entry with a budget for thinking, or 0
}

func parseRequest(route route, model string, r *http.Request, body []byte) (*request, error) {
	if encoding := r.Header.Get("Content-Encoding"); encoding != "" && encoding != "identity" {
		return nil, errors.New("its body is compressed; turn that off in the agent")
	}
	root := gjson.ParseBytes(body)
	if !root.IsObject() || !json.Valid(body) {
		return nil, errors.New("its body is not a JSON object")
	}
	req := &request{route: route, header: http.Header{}}
	req.addHead(r)
	quoted, _ := json.Marshal(model) // a string always encodes
	req.add(pal.System, `{"model":`+string(quoted))
	fields, err := fieldsOf(root)
	for _, f := range fields {
		err = cmp.Or(err, checkField(route.api, f))
		req.addField(f)
	}
	if route.path == chatPath && root.Get("stream").Bool() { // without it, the reply would not say what it cost
		req.add(pal.System, `,"stream_options":{"include_usage":true}`)
	}
	if route.path == responsesPath { // that API stores by default; chat does only when asked to
		req.add(pal.System, `,"store":false`)
	}
	req.add(pal.System, "}")
	return req, err
}

func (req *request) add(role pal.Role, text string) {
	req.entries = append(req.entries, pal.Entry{Role: role, Text: text})
}

func (req *request) addHead(r *http.Request) {
	if r.URL.Query().Get("beta") == "true" {
		req.query = "?beta=true"
	}
	head := "POST " + req.path + req.query + "\n"
	for _, name := range passedHeaders {
		if value := strings.Join(r.Header.Values(name), ","); value != "" {
			req.header.Set(name, value)
			head += name + ": " + value + "\n"
		}
	}
	req.add(pal.System, head+"\n")
}

func (req *request) addField(f field) {
	switch start := `,"` + f.name + `":`; {
	case f.name == "model" || f.name == "store" || f.name == "stream_options" && req.path == chatPath:
	case slices.Contains([]string{"max_tokens", "max_completion_tokens", "max_output_tokens"}, f.name):
		if f.Int() > 0 && !req.counts {
			req.maxTokens, req.capField = f.Int(), f.name
		}
	case f.IsArray():
		req.add(pal.System, start+"[")
		separator := ""
		for _, item := range f.ForEach {
			req.add(roleOf(f.name, item), separator+item.Raw)
			separator = ","
		}
		req.add(pal.System, "]")
	default:
		if f.name == "thinking" && f.Get("budget_tokens").Exists() {
			req.thinking = len(req.entries)
		}
		req.add(pal.System, start+f.Raw)
	}
}

func roleOf(list string, item gjson.Result) pal.Role {
	if list != "messages" && list != "input" {
		return pal.System
	}
	if role := item.Get("role").Str; role == "assistant" || role == "" && !strings.HasSuffix(item.Get("type").Str, "_output") {
		return pal.Assistant
	}
	return pal.User
}

// body returns the bytes to send, with a cap on the reply unless that is 0.
func (req *request) body(maxTokens int64) []byte {
	size := 64
	for _, e := range req.entries {
		size += len(e.Text)
	}
	body := make([]byte, 0, size)
	for i, e := range req.entries[:len(req.entries)-1] {
		switch {
		case i == 0:
		case i == req.thinking && maxTokens > 0 && gjson.Get("{"+e.Text[1:]+"}", "thinking.budget_tokens").Int() >= maxTokens:
			// The provider refuses thinking that does not fit under a lowered cap.
			if body = append(body, `,"thinking":{"type":`...); maxTokens > leastThinking {
				body = fmt.Appendf(body, `"enabled","budget_tokens":%d}`, maxTokens-1)
			} else {
				body = append(body, `"disabled"}`...)
			}
		default:
			body = append(body, e.Text...)
		}
	}
	if maxTokens > 0 && !req.counts {
		body = fmt.Appendf(body, `,%q:%d`, req.capField, maxTokens)
	}
	return append(body, '}')
}

const leastThinking = 1024
