package dagmodel

import (
	"fmt"
	"slices"
	"strings"
)

func isWordByte(c byte) bool {
	return 'a' <= c && c <= 'z' || '0' <= c && c <= '9' || 'A' <= c && c <= 'Z' || c == '_'
}

// nameLength returns how many leading bytes of s could belong to a key.
func nameLength(s string) int {
	for i := 0; i < len(s); i++ {
		if c := s[i]; !isWordByte(c) && c != '-' && c != '.' {
			return i
		}
	}
	return len(s)
}

// isWord reports whether s is made of ASCII letters, digits, `_` and inner `-`.
func isWord(s string) bool {
	for i := 0; i < len(s); i++ {
		if !isWordByte(s[i]) && (s[i] != '-' || i == 0 || i == len(s)-1) {
			return false
		}
	}
	return s != ""
}

const wordRule = "use ASCII letters, digits, _ and inner -"

// idFault says why id cannot name a node, or returns "".
func idFault(id string) string {
	switch {
	case !isWord(id):
		return fmt.Sprintf("%.60q is not a node id: %s", id, wordRule)
	case strings.EqualFold(id, "dag") || strings.EqualFold(id, "node") || strings.EqualFold(id, "edge"):
		return fmt.Sprintf("%q is a reserved word: give the node another id", id)
	}
	return ""
}

// nameSet finds repeated names. It allocates only past the handful that a
// node usually has.
type nameSet struct {
	count int
	few   [16]string
	many  map[string]bool
}

// add reports whether name is new.
func (s *nameSet) add(name string) bool {
	if slices.Contains(s.few[:s.count], name) || s.many[name] {
		return false
	}
	if s.count < len(s.few) {
		s.few[s.count] = name
		s.count++
		return true
	}
	if s.many == nil {
		s.many = map[string]bool{}
	}
	s.many[name] = true
	return true
}

func (s *nameSet) clear() { s.count, s.many = 0, nil }
