package dag

import (
	"slices"
	"strings"
)

// Origin says which authored node a compiled one came from: a Level for each `graph`
// node around it, and then its own.
type Origin []Level

// Level is an authored node's id, with the values of its `each` as NAME=value.
type Level struct {
	Name   string
	Values []string
}

// Origin returns where the node came from. For a node that is in the graph as it was
// written, that is its id alone.
func (n *Node) Origin() Origin {
	if n.graph == nil || n.graph.Compiled == "" || !n.Has("origin") {
		return Origin{{Name: n.ID}}
	}
	var o Origin
	words := n.List("origin")
	for start := 0; start < len(words); {
		end := start + 1
		for end < len(words) && strings.Contains(words[end], "=") {
			end++
		}
		o, start = append(o, Level{words[start], words[start+1 : end : end]}), end
	}
	return o
}

// Words returns the origin as the key `origin` holds it.
func (o Origin) Words() (words []string) {
	for _, level := range o {
		words = append(append(words, level.Name), level.Values...)
	}
	return words
}

// Name joins the authored ids, as in "deploy-test". All members of a node have the same.
func (o Origin) Name() string { return strings.Join(o.parts(false), "-") }

// ID joins the authored ids and the values, as in "deploy-eu-test-1_25". It is the
// node's id unless another node has that already.
func (o Origin) ID() string { return strings.Join(o.parts(true), "-") }

// isMember reports whether an `each` made the node, or a `graph` node around it.
func (o Origin) isMember() bool {
	return slices.ContainsFunc(o, func(level Level) bool { return len(level.Values) > 0 })
}

func (o Origin) parts(withValues bool) (parts []string) {
	for _, level := range o {
		parts = append(parts, level.Name)
		for i := 0; withValues && i < len(level.Values); i++ {
			_, value, _ := strings.Cut(level.Values[i], "=")
			parts = append(parts, slug(value))
		}
	}
	return parts
}

// slug writes a value with the characters of an id. Of a long one it keeps the end,
// where paths and addresses differ.
func slug(value string) string {
	const longest = 40
	b := make([]byte, 0, min(len(value), 4*longest))
	for i := max(len(value)-cap(b), 0); i < len(value); i++ {
		switch c := value[i]; {
		case 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '-':
			b = append(b, c)
		case len(b) > 0 && b[len(b)-1] != '_':
			b = append(b, '_')
		}
	}
	if s := strings.Trim(string(b[max(len(b)-longest, 0):]), "_-"); s != "" {
		return s
	}
	return "_"
}

// Named returns the node with that id or, in a compiled graph, all that came from the
// authored node of that name. The name may go on with the first of their values.
func (g *Graph) Named(name string) (nodes []*Node) {
	if n := g.Node(name); n != nil {
		return []*Node{n}
	}
	for _, n := range g.Nodes {
		if g.Compiled != "" && strings.HasPrefix(n.ID, name[:min(len(name), 1)]) {
			if o := n.Origin(); startsWith(o.parts(true), name) || startsWith(o.parts(false), name) {
				nodes = append(nodes, n)
			}
		}
	}
	return nodes
}

// startsWith reports whether name is the first few parts, joined.
func startsWith(parts []string, name string) bool {
	for _, part := range parts {
		if name == part {
			return true
		}
		var more bool
		if name, more = strings.CutPrefix(name, part+"-"); !more {
			break
		}
	}
	return false
}

// mayBecome reports whether n is a placeholder, one of whose members could have that name.
func (n *Node) mayBecome(name string) bool {
	if n.Placeholder() == "" {
		return false
	}
	origin := n.Origin()
	for i := range origin {
		if rest, below := strings.CutPrefix(name, origin[:i+1].ID()+"-"); below && (i == len(origin)-1 || !strings.Contains(rest, "-") || strings.Contains(rest, "-"+origin[i+1].Name)) {
			return true
		}
	}
	return false
}
