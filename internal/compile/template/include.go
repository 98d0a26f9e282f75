package template

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/dominikbraun/graph"

	"github.com/b3ubot/b3u/dagmodel"
	"github.com/b3ubot/b3u/internal/repo/workspace"
	"github.com/b3ubot/b3u/internal/sys/text"
)

const maxDepth = 32

// files reads a workspace's graphs. It reads each once, so a run keeps to what it began with.
type files struct {
	workspace *workspace.Workspace // nil if there is none to read
	parsed    map[string]*Template // by the path as it was written, and as it really is
	includes  graph.Graph[string, string]
	least     map[*Template]int // by leastNodes
	patterns  map[string]bool   // those that were matched
}

func newFiles(top *Template) *files {
	f := &files{parsed: map[string]*Template{top.Name(): top}, least: map[*Template]int{}, patterns: map[string]bool{}, includes: graph.New(graph.StringHash, graph.Directed(), graph.PreventCycles())}
	_ = f.includes.AddVertex(top.Name()) // the first cannot exist already
	return f
}

// open returns the file that from includes.
func (f *files) open(from *Template, name string) (*Template, error) {
	t, err := f.parse(from, name)
	if err != nil {
		return nil, err
	}
	if err := f.includes.AddEdge(from.Name(), t.Name()); !errors.Is(err, graph.ErrEdgeCreatesCycle) {
		return t, nil // the only other error is for an edge that it has
	}
	way, err := graph.ShortestPath(f.includes, t.Name(), from.Name())
	if err != nil {
		return nil, err
	}
	return nil, fmt.Errorf("a file may not include itself: %s; remove one of these `graph` nodes", strings.Join(append(way, t.Name()), " -> "))
}

func (f *files) parse(from *Template, name string) (*Template, error) {
	if t := f.parsed[name]; t != nil {
		return t, nil
	}
	real, err := f.workspace.Resolve(name)
	if t := f.parsed[real]; err == nil && t != nil {
		return t, nil
	}
	var source []byte
	if err == nil {
		source, err = f.workspace.ReadFile(real)
	}
	if beside := path.Join(path.Dir(from.Name()), name); err != nil {
		if _, besideErr := f.workspace.Stat(beside); besideErr == nil && beside != path.Clean(name) {
			return nil, fmt.Errorf("%w: paths start at the workspace's root, so write %s", err, beside)
		}
		return nil, fmt.Errorf("%w: name a .dag file in the workspace, from its root", err)
	}
	t, err := Parse(real, source)
	if err != nil {
		return nil, err
	}
	f.parsed[name], f.parsed[real] = t, t
	return t, f.includes.AddVertex(real)
}

// handed is what `graph` nodes, and the keys at the top of their files, give to the nodes inside.
type handed struct {
	env, path []string
	on, pool  string
	// conditions are the members whose `when` holds for them too.
	conditions []*member
}

// handedValues returns the variables of the `graph` nodes around s, and of their files.
func (s *scope) handedValues() variables {
	if s.parent == nil {
		return nil
	}
	return append(append(s.parent.scope.handedValues(), s.parent.own()...), s.variables[1:]...)
}

// graphNodeKeys are the keys of a `graph` node.
var graphNodeKeys = []string{"description", "each", "env", "file", "on", "path", "pool", "when", "with"}

// include expands the file of a `graph` node's member. It reports false if it has no nodes
// to give, and the member must stand in for them.
func (c *compilation) include(m *member) bool {
	s := c.innerScope(m)
	if s == nil {
		if m.placeholder == "" {
			m.placeholder = "its file is not known yet"
		}
		return false
	}
	if c.expand(s); c.stopped {
		return false
	}
	if len(s.families) == 0 {
		c.faults.add(m.keyAt("file"), "file: %s has no nodes: add one, or remove this node", s.Name())
		return false
	}
	m.inner = s
	last := make([]bool, len(s.families))
	for _, n := range slices.Backward(s.Outline.Order()) {
		last[n.Index] = last[n.Index] || len(n.Succs) == 0
		// A last node that is skipped must not take all that follows the file with it.
		if last[n.Index] && slices.ContainsFunc(n.Source.Keys, func(key dagmodel.Key) bool { return key.Name == "when" || key.Name == "on" || key.Name == "undoes" }) {
			for _, pred := range n.Preds {
				last[pred.Index] = true
			}
		}
	}
	for i, f := range s.families {
		for _, inner := range f.members {
			if len(f.Preds) == 0 {
				m.entries = append(m.entries, inner.entries...)
			}
			if last[i] {
				m.exits = append(m.exits, inner.exits...)
			}
		}
	}
	return true
}

// keyAt returns where the member's node has a key, or else where it is declared.
func (m *member) keyAt(name string) location {
	if key := findKey(m.Source.Keys, name); key != nil {
		return m.scope.at(key.Pos)
	}
	return m.scope.at(m.Source.Pos)
}

func (c *compilation) innerScope(m *member) *scope {
	for _, key := range m.Source.Keys {
		if !slices.Contains(graphNodeKeys, key.Name) && !strings.HasPrefix(key.Name, "x-") {
			c.faults.add(m.scope.at(key.Pos), "unknown key %.60q for a `graph` node: did you mean %q? (there are %s)",
				key.Name, text.Nearest(key.Name, graphNodeKeys), strings.Join(graphNodeKeys, ", "))
		}
	}
	t := c.openFile(m)
	if t == nil {
		return nil
	}
	params, err := m.arguments(t)
	if err != nil {
		c.faults.add(m.keyAt("with"), "with: %v", err)
		return nil
	}
	s := &scope{Template: t, parent: m, variables: append(m.scope.variables[:1:1], params...), handed: m.scope.handed}
	if findKey(m.Source.Keys, "when") != nil {
		s.handed.conditions = append(slices.Clip(s.handed.conditions), m)
	}
	c.hand(s, m.scope, m.Source.Keys, m.splicer())
	for _, v := range params {
		c.hold(m.family, v.value)
	}
	c.hand(s, s, t.Outline.File.Keys, &splicer{variables: s.variables, plain: t.plain})
	for _, key := range t.Outline.File.Keys {
		if key.Name == "default" {
			c.warnings.add(m.keyAt("file"), "file: %s brings in all its nodes, whatever its `default` says: to run only some, name them in this file's `default`", t.Name())
		}
		if !slices.Contains([]string{"template", "params", "title", "description", "default", "pools", "env", "path"}, key.Name) && !strings.HasPrefix(key.Name, "x-") {
			c.faults.add(t.at(key.Pos), "unknown graph key %.60q: remove it, or move it under its node", key.Name)
		}
	}
	return s
}

// openFile returns nil after a fault, and for a file that cannot be known yet.
func (c *compilation) openFile(m *member) *Template {
	sp := m.splicer()
	name, err := sp.text(keyText(m.Source.Keys, "file"))
	var t *Template
	switch {
	case err != nil:
	case name == "":
		err = errors.New("name the .dag file whose nodes it brings in, as in `file = docs/build.dag`")
	case len(m.origin) > maxDepth:
		err = fmt.Errorf("files are included more than %d deep: flatten some", maxDepth)
	case !sp.metUnknown && c.workspace != nil:
		t, err = c.open(m.scope.Template, name)
	}
	if inside, is := errors.AsType[dagmodel.Errors](err); is {
		for _, fault := range inside {
			c.faults.add(location{fault.File, fault.Pos}, "%s", fault.Cause)
		}
	} else if err != nil {
		c.faults.add(m.keyAt("file"), "file: %v", err)
	}
	return t
}

// arguments binds the parameters of the member's file to its `with`.
func (m *member) arguments(t *Template) (variables, error) {
	var pairs []string
	unknown := map[string]bool{}
	if key := findKey(m.Source.Keys, "with"); key != nil {
		words, err := pairsOf(key)
		if err != nil {
			return nil, err
		}
		for _, word := range words {
			sp := m.splicer()
			pair, err := sp.text(word)
			if err != nil {
				return nil, err
			}
			if !IsAssignment(word) { // a value may not choose its name
				return nil, fmt.Errorf("%.60q is not NAME=VALUE; quote a value that has spaces", word)
			}
			pairs, unknown[word[:nameLength(word)]] = append(pairs, pair), sp.metUnknown
		}
	}
	given, err := ParseValues(pairs)
	if err != nil {
		return nil, err
	}
	params, err := t.bind(given, false)
	for i := range params {
		params[i].unknown = unknown[params[i].name]
	}
	return params, err
}

// hand adds to what s hands to its nodes. The inner of two settings wins.
func (c *compilation) hand(s, from *scope, keys []dagmodel.Key, sp *splicer) {
	for i := range keys {
		var words []string
		var err error
		switch key := &keys[i]; key.Name {
		case "env":
			words, err = sp.list(key)
			s.handed.env = slices.Concat(s.handed.env, words)
		case "path":
			words, err = sp.list(key)
			s.handed.path = slices.Concat(words, s.handed.path)
		case "on":
			s.handed.on, err = sp.text(key.Value)
		case "pool":
			s.handed.pool, err = sp.text(key.Value)
		}
		if c.hold(s.parent.family, words...); err != nil {
			c.faults.add(from.at(keys[i].Pos), "%s: %v", keys[i].Name, err)
		}
	}
}
