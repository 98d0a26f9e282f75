package dagmodel

import (
	"cmp"
	"errors"
	"strconv"
)

// Key is an authored `key = value`. The syntax does not say whether a value is
// text or a list, so each reading has its method.
type Key struct {
	Name  string // lower case
	Value string // as text: in UTF-8, unquoted, or a block's lines each with its LF
	Pos   Pos

	written string // the rest of the line; "" for a block
}

// Text returns Value, or an error if it is one double-quoted string with an
// escape that Go does not have.
func (k Key) Text() (string, error) {
	if k.written == k.Value && isQuoted(k.written) {
		return "", errors.New(`the quoted text has an unknown escape: write a backslash as \\, or drop the quotes`)
	}
	return k.Value, nil
}

// Words splits the value with shell quoting, expanding nothing.
func (k Key) Words() ([]string, error) { return splitWords(cmp.Or(k.written, k.Value), false) }

// Argv is Words for a command: it also refuses unquoted shell operators.
func (k Key) Argv() ([]string, error) { return splitWords(cmp.Or(k.written, k.Value), true) }

// isQuoted reports whether s is a single double-quoted string.
func isQuoted(s string) bool {
	if s == "" || s[0] != '"' {
		return false
	}
	for i := 1; i < len(s); i++ {
		switch s[i] {
		case '\\':
			i++
		case '"':
			return i == len(s)-1
		}
	}
	return false
}

// unquote returns the text of a double-quoted Go string, and anything else as it is.
func unquote(s string) (string, bool) {
	if isQuoted(s) {
		if value, err := strconv.Unquote(s); err == nil {
			return value, true
		}
	}
	return s, false
}
