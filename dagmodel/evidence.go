package dagmodel

import (
	"slices"
	"strconv"
	"strings"
)

// Field is one `@key = value` line. Key has no `@`.
type Field struct{ Key, Value string }

// Evidence is what running a node recorded, in order. Treat it as immutable.
type Evidence []Field

func (e Evidence) index(key string) int {
	for i := range e {
		if e[i].Key == key {
			return i
		}
	}
	return -1
}

// Get returns the key's value, or "" when it is absent.
func (e Evidence) Get(key string) string {
	if i := e.index(key); i >= 0 {
		return e[i].Value
	}
	return ""
}

// With returns a copy in which key has that value. A known key keeps its
// place, a new one goes last, and an empty value removes the key.
func (e Evidence) With(key, value string) Evidence {
	out := append(make(Evidence, 0, len(e)+1), e...)
	switch i := e.index(key); {
	case i >= 0 && value == "":
		return slices.Delete(out, i, i+1)
	case i >= 0:
		out[i].Value = value
	case value != "":
		out = append(out, Field{key, value})
	}
	return out
}

// Equal reports whether both hold the same fields in the same order.
func (e Evidence) Equal(other Evidence) bool { return slices.Equal(e, other) }

// EvidenceKey returns the key that a written name stands for: the name in
// lower case, except for what follows `out.`, which a command chose. It
// reports false unless the name is made of ASCII letters, digits, `_`, `-`
// and `.`.
func EvidenceKey(name string) (string, bool) {
	if name == "" || nameLength(name) != len(name) {
		return "", false
	}
	return foldEvidenceKey(name), true
}

func foldEvidenceKey(name string) string {
	const output = "out."
	for i := range len(name) {
		if 'A' <= name[i] && name[i] <= 'Z' {
			if lower := strings.ToLower(name); !strings.HasPrefix(lower, output) {
				return lower
			}
			return output + name[len(output):]
		}
	}
	return name
}

func quoteEvidenceKey(key string) string {
	if read, ok := EvidenceKey(key); ok && read == key {
		return key
	}
	return strconv.QuoteToASCII(key)
}

func quoteEvidenceValue(value string) string {
	bare := value != "" && value[0] != '"' && value[0] != ' ' && value[len(value)-1] != ' '
	for i := 0; bare && i < len(value); i++ {
		bare = ' ' <= value[i] && value[i] <= '~'
	}
	if bare {
		return value
	}
	return strconv.QuoteToASCII(value)
}

// readField reads what follows the `@` of an evidence line.
func readField(line string) (f Field, ok bool) {
	var name string
	if strings.HasPrefix(line, `"`) {
		name, _ = strconv.QuotedPrefix(line)
		f.Key, ok = unquote(name)
	} else {
		name = line[:nameLength(line)]
		f.Key, ok = foldEvidenceKey(name), name != ""
	}
	value, assigned := strings.CutPrefix(strings.TrimSpace(line[len(name):]), "=")
	f.Value, _ = unquote(strings.TrimSpace(value))
	return f, ok && assigned
}
