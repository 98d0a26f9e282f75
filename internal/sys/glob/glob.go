// Package glob matches paths against many patterns at once, one name at a time,
// so that a walk reads each folder once however many patterns there are.
//
// The syntax is doublestar's: *, ?, [class], {a,b}, and ** for any number of folders.
package glob

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/text/unicode/norm"
)

const maxAlternatives = 4096

// Expand returns the patterns that the braces of pattern stand for, each a clean
// path. It refuses a malformed pattern, and one with too many alternatives.
func Expand(pattern string) ([]string, error) {
	if !doublestar.ValidatePattern(pattern) {
		return nil, doublestar.ErrBadPattern
	}
	var done []string
	for todo := []string{pattern}; len(todo) > 0; {
		next := todo[len(todo)-1]
		todo = todo[:len(todo)-1]
		before, choices, after := firstBraces(next)
		if choices == nil {
			done = append(done, path.Clean(next))
		}
		if len(done)+len(todo)+len(choices) > maxAlternatives {
			return nil, fmt.Errorf("its braces give more than %d alternatives; use a wildcard", maxAlternatives)
		}
		for _, choice := range slices.Backward(choices) {
			todo = append(todo, before+choice+after)
		}
	}
	return done, nil
}

// firstBraces splits a valid pattern around its first outermost braces.
func firstBraces(pattern string) (before string, choices []string, after string) {
	depth, start, inClass := 0, 0, false
	for i := 0; i < len(pattern); i++ {
		switch c := pattern[i]; {
		case c == '\\':
			i++
		case inClass || c == '[':
			inClass = c != ']'
		case c == '{':
			if depth++; depth == 1 {
				before, start = pattern[:i], i+1
			}
		case c == ',' && depth == 1:
			choices, start = append(choices, pattern[start:i]), i+1
		case c == '}':
			if depth--; depth == 0 {
				return before, append(choices, pattern[start:i]), pattern[i+1:]
			}
		}
	}
	return "", nil, ""
}

// Literal returns the name that one segment of a pattern spells, if it has no wildcard.
func Literal(segment string) (name string, ok bool) {
	var b strings.Builder
	for i := 0; i < len(segment); i++ {
		if segment[i] == '\\' && i+1 < len(segment) {
			i++
		} else if strings.IndexByte("*?[", segment[i]) >= 0 {
			return "", false
		}
		b.WriteByte(segment[i])
	}
	return b.String(), true
}

// Quote returns the pattern that matches name alone.
func Quote(name string) string { return quoter.Replace(name) }

var quoter = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`, `]`, `\]`, `{`, `\{`, `}`, `\}`)

// node is a point in a trie of patterns, whose edges are their segments.
type node struct {
	segment   string           // of the edge that leads here; unquoted if it is literal
	literals  map[string]*node // by name in NFC, since an accent has two encodings
	wildcards map[string]*node // by segment
	anyDepth  *node            // the ** edge
	repeats   bool             // reached by **, so any name leads here again
	final     bool
}

func (n *node) child(segment string) *node {
	if segment == "**" {
		if n.anyDepth == nil {
			n.anyDepth = &node{repeats: true}
		}
		return n.anyDepth
	}
	edges, key := &n.wildcards, segment
	if name, ok := Literal(segment); ok {
		edges, key, segment = &n.literals, norm.NFC.String(name), name
	}
	if *edges == nil {
		*edges = map[string]*node{}
	}
	if (*edges)[key] == nil {
		(*edges)[key] = &node{segment: segment}
	}
	return (*edges)[key]
}

// Set is what is left to match of some patterns, below one folder. An empty one
// matches nothing.
type Set []*node

// Compile returns the Set of patterns that Expand has returned.
func Compile(patterns []string) Set {
	if len(patterns) == 0 {
		return nil
	}
	root := &node{}
	for _, pattern := range patterns {
		n := root
		for segment := range strings.SplitSeq(pattern, "/") {
			n = n.child(segment)
		}
		n.final = true
	}
	return Set{}.with(root)
}

// with adds n, and what ** leads to without taking a name.
func (s Set) with(n *node) Set {
	for ; n != nil && !slices.Contains(s, n); n = n.anyDepth {
		if n.repeats || n.anyDepth != nil || len(n.literals)+len(n.wildcards) > 0 {
			s = append(s, n)
		}
	}
	return s
}

// Step takes one name. It reports whether a pattern ends there, and returns what
// is left to match below it.
func (s Set) Step(name string) (below Set, matched bool) {
	take := func(n *node) {
		if n != nil {
			below, matched = below.with(n), matched || n.final
		}
	}
	for _, n := range s {
		if n.repeats {
			take(n)
		}
		if n.literals != nil {
			take(n.literals[norm.NFC.String(name)])
		}
		for segment, next := range n.wildcards {
			if doublestar.MatchUnvalidated(segment, name) {
				take(next)
			}
		}
	}
	return below, matched
}

// StepLiteral is Step's Set for only those patterns that spell name out.
func (s Set) StepLiteral(name string) (below Set) {
	for _, n := range s {
		below = below.with(n.literals[norm.NFC.String(name)])
	}
	return below
}

// Names returns, sorted, all the names that Step could take. Where a wildcard leaves that
// open they are not whole, but how those names start; there are none if that is open too.
func (s Set) Names() (names []string, whole bool) {
	var starts []string
	for _, n := range s {
		if n.repeats {
			return nil, false
		}
		for _, next := range n.literals {
			names = append(names, next.segment)
		}
		for segment := range n.wildcards {
			starts = append(starts, segment[:strings.IndexAny(segment, `*?[\`)])
		}
	}
	if starts == nil {
		slices.Sort(names)
		return slices.Compact(names), true
	}
	if names != nil { // a name may start otherwise on disk, where an accent has another encoding
		return nil, false
	}
	slices.Sort(starts)
	return starts, false
}

// Match reports whether a pattern matches the clean path name.
func (s Set) Match(name string) (matched bool) {
	for part := range strings.SplitSeq(name, "/") {
		s, matched = s.Step(part)
	}
	return matched
}

// Covers reports whether a pattern matches name or a folder above it.
func (s Set) Covers(name string) (matched bool) {
	for part := range strings.SplitSeq(name, "/") {
		if s, matched = s.Step(part); matched || len(s) == 0 {
			break
		}
	}
	return matched
}
