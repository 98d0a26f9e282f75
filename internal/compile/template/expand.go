package template

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/dagmodel"
)

// compilation is one compiling of a template.
type compilation struct {
	*files
	ctx   context.Context
	run   *progress
	kinds map[string]*dag.Kind

	faults   faults
	warnings faults
	stopped  bool // a limit was passed

	members, graphs, edgeCount int
	valueBytes                 int
	ids                        map[string]bool // that are taken
	pools                      []string
	hasPool                    map[string]bool
	lists                      map[string]list // those that were looked up, by key
	found                      [][]string      // those to be kept in the graph: a key, and its values
	globbed                    map[string][]string
	// awaited holds the ids of the nodes whose end may change a list.
	awaited map[string]bool
}

// scope is one file with one set of values: the template, or a member of a `graph` node.
type scope struct {
	*Template
	parent    *member   // nil for the template
	variables variables // what its {{NAME}} may be
	families  []*family // by node index
	handed    handed
}

// family is an authored node with its members. Without an `each` it has one.
type family struct {
	*dag.Node
	scope   *scope
	each    []each
	members []*member
	indexes map[shape]map[string][]*member
	lengths []int // the numbers of values that its members have
}

// member is a node of the compiled graph, or one use of an included file.
type member struct {
	*family
	// values has one for each line of the family's each, or fewer in a placeholder.
	values      variables
	placeholder string
	origin      dag.Origin
	// matcher is the nearest family, at or around it, that finds its values among files.
	matcher *family
	// lists names the outputs that its values, and those of the members around it, come from.
	lists []string
	// rows is the table of the line of several names that it last took a value from.
	rows rows

	id    string // of a node
	inner *scope // of an included file
	// entries and exits are the nodes that its edges lead to and from.
	entries, exits []*member
}

// stop ends the compilation with a fault, since going on would take long.
func (c *compilation) stop(at location, format string, args ...any) {
	if !c.stopped {
		c.faults.add(at, format, args...)
	}
	c.stopped = true
}

// over reports whether to stop, as it is once member after member only repeats a fault.
func (c *compilation) over() bool {
	const mostRepeats = 20
	c.stopped = c.stopped || c.faults.dropped > mostRepeats
	return c.stopped
}

// expand makes the members of every node in s, ancestors first.
func (c *compilation) expand(s *scope) {
	c.readPools(s)
	s.families = make([]*family, len(s.Outline.Nodes))
	for i, n := range s.Outline.Nodes {
		s.families[i] = &family{Node: n, scope: s, each: s.each[i]}
	}
	for _, n := range s.Outline.Order() {
		f := s.families[n.Index]
		if f.members = c.multiply(f); c.stopped {
			return
		}
		for _, m := range f.members {
			if c.place(m); c.over() {
				return
			}
		}
	}
}

// multiply makes the product of a family's lists. A list may depend on the values before it.
func (c *compilation) multiply(f *family) []*member {
	first := &member{family: f}
	if outer := f.scope.parent; outer != nil {
		first.placeholder, first.matcher, first.lists = outer.placeholder, outer.matcher, outer.lists
	}
	rows, counted := []*member{first}, &c.members
	if f.Kind == graphKind {
		counted = &c.graphs
	}
	refuse := func(at location) []*member {
		c.stop(at, "each: the members of %s would make more than %d nodes: use fewer values, or let one member handle several", f.ID, dagmodel.MaxNodes)
		return nil
	}
	if least, at := leastMembers(f.each); least == tooMany {
		return refuse(at)
	}
	for line, e := range f.each {
		lists, size := make([]list, len(rows)), 0
		for i, row := range rows {
			if len(row.values) == line {
				lists[i] = c.list(row, e)
			}
			if size += max(len(lists[i].values), 1); *counted+size > dagmodel.MaxNodes {
				return refuse(e.at)
			}
			if c.hold(f, lists[i].values...); c.over() {
				return nil
			}
		}
		rows = extend(rows, e.name, lists, size)
	}
	if *counted += len(rows); *counted > dagmodel.MaxNodes || f.Kind == graphKind && c.members+len(rows)*c.leastNodes(f.scope.Template, f.Node, 0) > dagmodel.MaxNodes {
		c.stop(f.outermost(), "the included files would make more than %d nodes: include fewer, or split the template", dagmodel.MaxNodes)
	}
	return rows
}

func extend(rows []*member, name string, lists []list, size int) []*member {
	longer, room := make([]*member, 0, size), make([]member, size)
	for i, row := range rows {
		if len(lists[i].values) == 0 {
			if row.placeholder == "" {
				row.placeholder = lists[i].lacking
			}
			longer = append(longer, row)
		}
		for _, value := range lists[i].values {
			m := &room[len(longer)]
			*m = *row
			m.values = slices.Concat(row.values, variables{{name: name, value: value}})
			longer = append(longer, m)
		}
	}
	return longer
}

// outermost returns the template's own line that f comes from.
func (f *family) outermost() location {
	for f.scope.parent != nil {
		f = f.scope.parent.family
	}
	return f.scope.at(f.Source.Pos)
}

// own returns the names of the member's `each`, whether their values are known or not.
func (m *member) own() variables {
	own := slices.Clip(m.values)
	for _, e := range m.each[len(own):] {
		own = append(own, variable{name: e.name, unknown: true})
	}
	return own
}

func (m *member) splicer() *splicer {
	return &splicer{variables: slices.Concat(m.scope.variables, m.own()), plain: m.scope.plain}
}

// originAs returns the member's origin, were it a member of the node with that id.
func (m *member) originAs(id string) dag.Origin {
	var outer dag.Origin
	if m.scope.parent != nil {
		outer = m.scope.parent.origin
	}
	return slices.Concat(outer, dag.Origin{{Name: id, Values: m.values.pairs()}})
}

// place gives a member its id, or its nodes if it stands for a file.
func (c *compilation) place(m *member) {
	if m.origin = m.originAs(m.ID); m.Kind == graphKind && c.include(m) {
		m.origin = nil // its nodes have their own, and deep files would hold many
		return
	}
	m.id = c.claimID(m)
	m.entries = []*member{m}
	m.exits = m.entries
}

// claimID returns the origin's id or, if another node has that, adds a hash to it. A
// node keeps the id that the run knows it by.
func (c *compilation) claimID(m *member) string {
	if len(m.origin) == 1 && len(m.values) == 0 {
		return m.ID
	}
	id := m.origin.ID()
	if !c.ids[id] && !c.run.givesToAnother(id, m.origin) && !c.run.hasLonger(id, m.origin) {
		c.ids[id] = true
		return id
	}
	return longerID(id, m.origin)
}

func longerID(id string, o dag.Origin) string {
	sum := sha256.Sum256([]byte(originKey(o.Words())))
	return id + "-" + hex.EncodeToString(sum[:5])
}

func originKey(words []string) string { return strings.Join(words, "\x00") }

// readPools adds a file's pools. Of those with one name the outermost counts, so files can share one.
func (c *compilation) readPools(s *scope) {
	key := findKey(s.Outline.File.Keys, "pools")
	if key == nil {
		return
	}
	sp := splicer{variables: s.variables, plain: s.plain, quote: func(v variable) string {
		if v.unknown {
			return "1"
		}
		return v.value
	}}
	words, err := sp.list(key)
	if err != nil {
		c.faults.add(s.at(key.Pos), "pools: %v", err)
	}
	for _, word := range words {
		if name, _, _ := strings.Cut(word, ":"); s.parent == nil || !c.hasPool[name] {
			c.pools, c.hasPool[name] = append(c.pools, word), true
		}
	}
}
