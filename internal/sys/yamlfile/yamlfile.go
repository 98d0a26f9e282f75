// Package yamlfile reads YAML as people save it, strictly, and words every
// fault as `file:line: cause`.
package yamlfile

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/b3ubot/b3u/internal/sys/text"
)

const maxFaults = 100

// File is a parsed file. Its methods read nodes as one type or another; a node
// of the wrong shape gives a zero value and adds a fault to Err.
type File struct {
	Name   string
	Root   *yaml.Node // a null node if the file is empty
	faults []error
}

// Pair is one entry of a mapping.
type Pair struct {
	Name       string
	Key, Value *yaml.Node
}

// Read parses the file at path, which may have up to limit bytes.
func Read(path string, limit int) (*File, error) {
	raw, err := text.ReadFile(path, limit)
	if err != nil {
		return nil, err
	}
	return parse(path, raw)
}

func parse(name string, raw []byte) (*File, error) {
	src, err := text.Decode(raw)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if strings.HasPrefix(strings.TrimSpace(src), "```") {
		return nil, fmt.Errorf("%s:1: the text stands in a Markdown code fence; remove the two ``` lines", name)
	}
	src, mixedAt := tidy(src)
	if mixedAt > 0 {
		return nil, fmt.Errorf("%s:%d: this section is indented with both tabs and spaces, so its nesting is ambiguous; use spaces only", name, mixedAt)
	}
	f := &File{Name: name, Root: &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null"}}
	for decoder := yaml.NewDecoder(strings.NewReader(src)); ; {
		var doc yaml.Node
		switch err := decoder.Decode(&doc); {
		case errors.Is(err, io.EOF):
			return f, nil
		case err != nil:
			return nil, syntaxError(name, err)
		case len(doc.Content) == 0 || IsNull(doc.Content[0]):
		case !IsNull(f.Root):
			return nil, fmt.Errorf("%s:%d: a second document starts here and would be ignored; remove the --- line", name, doc.Line)
		default:
			f.Root = doc.Content[0]
		}
	}
}

func syntaxError(name string, err error) error {
	line, cause := "1", strings.TrimPrefix(err.Error(), "yaml: ") // the parser leaves out line 1
	if rest, ok := strings.CutPrefix(cause, "line "); ok {
		line, cause, _ = strings.Cut(rest, ": ")
	}
	fix := "check indentation, quotes and brackets from this line on"
	if strings.Contains(cause, "expected alphabetic or numeric") || strings.HasPrefix(cause, "unknown anchor") {
		fix = "put a value that starts with * or & in quotes"
	}
	return fmt.Errorf("%s:%s: not valid YAML: %s; %s", name, line, text.VisibleLine(cause), fix)
}

// IsNull reports whether n holds no value.
func IsNull(n *yaml.Node) bool { return n.Tag == "!!null" }

// Fault notes a fault at n.
func (f *File) Fault(n *yaml.Node, format string, args ...any) {
	if len(f.faults) == maxFaults {
		return
	}
	f.faults = append(f.faults, fmt.Errorf("%s:%d: %s", f.Name, n.Line, text.VisibleLine(fmt.Sprintf(format, args...))))
}

// Err returns the first faults, one a line.
func (f *File) Err() error { return errors.Join(f.faults...) }

func resolve(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

// Pairs reads a mapping whose keys are the user's own, passed through fold.
// what names the mapping in faults.
func (f *File) Pairs(n *yaml.Node, what string, fold func(string) string) []Pair {
	if n.Kind != yaml.MappingNode {
		if !IsNull(n) {
			f.Fault(n, "%s must be `key: value` lines, with a space after each colon", what)
		}
		return nil
	}
	var pairs []Pair
	firstLine := map[string]int{}
	for entry := range slices.Chunk(n.Content, 2) {
		key, name := entry[0], fold(resolve(entry[0]).Value)
		if resolve(key).Kind != yaml.ScalarNode {
			f.Fault(key, "a key in %s must be text; put it in quotes", what)
		} else if line, repeated := firstLine[name]; repeated {
			f.Fault(key, "%q is already set on line %d; keep one of the two", name, line)
		} else {
			firstLine[name] = key.Line
			pairs = append(pairs, Pair{name, key, resolve(entry[1])})
		}
	}
	return pairs
}

// Fields reads a mapping whose keys, in any letter case, must be among valid.
// Keys without a value are left out.
func (f *File) Fields(n *yaml.Node, what string, valid ...string) []Pair {
	return slices.DeleteFunc(f.Pairs(n, what, strings.ToLower), func(p Pair) bool {
		if slices.Contains(valid, p.Name) {
			return IsNull(p.Value)
		}
		f.Fault(p.Key, "unknown key %q in %s; the nearest valid key is %q", p.Name, what, text.Nearest(p.Name, valid))
		return true
	})
}

// Items reads a list; any other value is a list of one.
func Items(n *yaml.Node) []*yaml.Node {
	if n.Kind != yaml.SequenceNode {
		return []*yaml.Node{n}
	}
	items := make([]*yaml.Node, len(n.Content))
	for i, item := range n.Content {
		items[i] = resolve(item)
	}
	return items
}

// Value reads p's value, which must be a scalar, with parse.
func Value[T any](f *File, p Pair, parse func(string) (T, error)) (value T) {
	if p.Value.Kind != yaml.ScalarNode {
		f.Fault(p.Value, "%s must be a single value; put text that holds a colon or starts with a bracket in quotes", p.Name)
		return value
	}
	value, err := parse(p.Value.Value)
	if err != nil {
		f.Fault(p.Value, "%s %v", p.Name, err)
	}
	return value
}

// Text parses any scalar as it was written.
func Text(s string) (string, error) { return s, nil }

// Bool parses a truth value.
func Bool(s string) (bool, error) {
	switch strings.ToLower(s) {
	case "true", "yes", "on", "1":
		return true, nil
	case "false", "no", "off", "0":
		return false, nil
	}
	return false, fmt.Errorf("must be true or false, not %q", s)
}

// Count returns a parser of whole numbers from least up.
func Count(least int64) func(string) (int64, error) {
	return func(s string) (int64, error) {
		n, err := strconv.ParseInt(strings.ReplaceAll(s, "_", ""), 10, 64)
		if err != nil || n < least {
			return 0, fmt.Errorf("must be a whole number, %d or more, not %q", least, s)
		}
		return n, nil
	}
}

// Dollars parses an amount of USD.
func Dollars(s string) (float64, error) {
	usd, err := strconv.ParseFloat(strings.TrimPrefix(s, "$"), 64)
	if err != nil || usd < 0 || math.IsNaN(usd) || math.IsInf(usd, 0) {
		return 0, fmt.Errorf("must be an amount of USD such as 2.50, not %q", s)
	}
	return usd, nil
}

// Size parses a number of bytes, with a unit such as MB or GiB if it has one.
func Size(s string) (int64, error) {
	written := strings.ToUpper(strings.NewReplacer(" ", "", "_", "").Replace(s))
	digits := strings.TrimRight(written, "KMGTIB")
	number, err := strconv.ParseFloat(digits, 64)
	unit, binary := strings.CutSuffix(strings.TrimSuffix(written[len(digits):], "B"), "I")
	power := slices.Index([]string{"", "K", "M", "G", "T"}, unit)
	if binary {
		number *= math.Pow(1024, float64(power))
	} else {
		number *= math.Pow(1000, float64(power))
	}
	if inRange := number >= 1 && number < 1<<60; err != nil || power < 0 || binary && power == 0 || !inRange {
		return 0, fmt.Errorf("must be a size above zero, such as 500MB or 10GiB, not %q", s)
	}
	if digits == written && number < 1<<16 { // nobody means so few bytes
		return 0, fmt.Errorf("needs a unit, as in %sMB or %[1]sGiB", digits)
	}
	return int64(number), nil
}

// Duration parses a length of time.
func Duration(s string) (time.Duration, error) {
	d, err := time.ParseDuration(strings.ToLower(strings.ReplaceAll(s, " ", "")))
	if err != nil || d < 0 {
		return 0, fmt.Errorf("must be a time with its unit, such as 90s or 5m, not %q", s)
	}
	return d, nil
}
