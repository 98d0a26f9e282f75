package template

import (
	"slices"
	"strconv"
	"strings"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/dagmodel"
	"github.com/b3ubot/b3u/internal/sys/text"
)

// writeScope prints the members of s as they are declared.
func (c *compilation) writeScope(out *printer, s *scope) {
	for _, f := range s.families {
		for _, m := range f.members {
			switch {
			case c.over():
				return
			case m.inner != nil:
				c.writeScope(out, m.inner)
			default:
				c.writeNode(out, m)
			}
			c.checkBytes(f, out.Len())
		}
	}
}

func (c *compilation) writeNode(out *printer, m *member) {
	at := m.scope.at(m.Source.Pos)
	if m.Kind == graphKind { // it stands for nodes that are not known yet
		out.node(m.id, "tool_call", at)
		out.key("script", "false", at)
	} else {
		out.node(m.id, m.Kind, at)
		c.writeKeys(out, m)
	}
	when, values := c.conditions(m)
	if when != "" {
		out.key("when", dagmodel.QuoteText(when), m.conditionAt())
	}
	if origin := m.origin.Words(); len(origin) > 1 {
		out.key("origin", dagmodel.QuoteList(origin), at)
	}
	if values = append(m.scope.handedValues(), values...); len(values) > 0 {
		out.key("values", dagmodel.QuoteList(values.pairs()), at)
	}
	if len(m.lists) > 0 {
		out.key("lists", dagmodel.QuoteList(m.lists), at)
	}
	if m.scope.parent != nil {
		out.key("included", dagmodel.QuoteText(m.scope.Name()), at)
	}
	if m.placeholder != "" {
		out.key("placeholder", dagmodel.QuoteText(m.placeholder), at)
		if m.placeholder == noValues {
			out.key("empty", "true", at)
		}
	}
}

func (c *compilation) writeKeys(out *printer, m *member) {
	kind, handed := c.kinds[m.Kind], m.scope.handed
	if kind == nil { // the loader says so
		return
	}
	variables := m.splicer().variables
	for i := range m.Source.Keys {
		key := &m.Source.Keys[i]
		if key.Name == "each" || key.Name == "when" || key.Name == "once" && m.placeholder != "" {
			continue
		}
		at := m.scope.at(key.Pos)
		written, keep, err := m.rewrite(key, kind.KeyType(key.Name), &splicer{variables: variables, plain: m.scope.plain})
		if err != nil {
			c.faults.add(at, "%s: %v", key.Name, err)
		} else if keep {
			out.key(key.Name, written, at)
		}
		if !m.scope.plain && m == m.members[0] {
			c.warnOfBraces(key, variables, at)
		}
		if key.Name == "run" && m == m.members[0] {
			c.warnOfUnexpanded(key, at)
		}
	}
	if m.scope.parent == nil {
		return
	}
	_, runs := kind.Keys["env"]
	if runs = runs && findKey(m.Source.Keys, "tool") == nil; !runs {
		handed.env, handed.path = nil, nil
	}
	for _, key := range [][2]string{
		{"env", dagmodel.QuoteList(handed.env)}, {"path", dagmodel.QuoteList(handed.path)}, {"on", handed.on}, {"pool", handed.pool},
	} {
		if name, written := key[0], key[1]; written != "" && findKey(m.Source.Keys, name) == nil {
			if kind.KeyType(name) == dag.Text {
				written = dagmodel.QuoteText(written)
			}
			out.key(name, written, m.scope.parent.keyAt(name))
		}
	}
}

func (c *compilation) warnOfBraces(key *dagmodel.Key, variables variables, at location) {
	switch name := variables.unspliced(key.Value, key.Name != "script"); {
	case name == "":
	case key.Name != "script":
		c.warnings.add(at, "%s: with spaces inside them, the braces around %s are only text: write {{%[2]s}}", key.Name, name)
	case name == workspaceName:
		c.warnings.add(at, `script: nothing is spliced into a script, so {{%s}} is only text: write "$PWD", or pass it in `+"`env`", name)
	default:
		c.warnings.add(at, `script: nothing is spliced into a script, so {{%s}} is only text: write "$%[1]s"`, name)
	}
}

func (c *compilation) warnOfUnexpanded(key *dagmodel.Key, at location) {
	if !strings.ContainsAny(key.Value, "*$") {
		return
	}
	argv, _ := key.Argv() // a fault has been reported
	if cause := text.Unexpanded(key.Value, argv); cause != "" {
		c.warnings.add(at, "run: %s", cause)
	}
}

// checkedText names the keys of text that are checked, so that no {{NAME}} can stand in them.
var checkedText = map[string]bool{"pool": true, "expect": true, "on": true, "provider": true, "lock": true, "agent": true}

// rewrite returns what to write for a key. It is not kept if it cannot do without a value
// that is not known yet.
func (m *member) rewrite(key *dagmodel.Key, typ dag.KeyType, sp *splicer) (written string, keep bool, err error) {
	switch typ {
	case dag.NodeRef, dag.NodeRefs:
		return m.rewriteIDs(key, typ, sp)
	case dag.List, dag.Argv:
		words, err := spliceList(key, typ, sp)
		switch key.Name {
		case "env":
			words = slices.Concat(m.scope.handed.env, words)
		case "path":
			words = append(words, m.scope.handed.path...)
		}
		return dagmodel.QuoteList(words), true, err
	}
	if key.Name == "ready" {
		sp.quote = sp.quoteShell
	}
	text, err := key.Text()
	if err == nil && key.Name != "script" {
		text, err = sp.text(text)
	}
	return dagmodel.QuoteText(text), !sp.metUnknown || typ == dag.Text && !checkedText[key.Name], err
}

func spliceList(key *dagmodel.Key, typ dag.KeyType, sp *splicer) ([]string, error) {
	split := key.Words
	if typ == dag.Argv {
		split = key.Argv
	}
	words, err := split()
	if err != nil {
		return nil, err
	}
	if globKeys[key.Name] {
		sp.quote = quoteGlob
	}
	return sp.words(words)
}

func (m *member) rewriteIDs(key *dagmodel.Key, typ dag.KeyType, sp *splicer) (written string, keep bool, err error) {
	authored, err := sp.list(key)
	if err != nil || sp.metUnknown {
		return "", false, err
	}
	if typ == dag.NodeRef && len(authored) == 1 {
		id, err := m.one(authored[0])
		return id, id != "", err
	}
	var ids []string
	for _, id := range authored {
		r, err := m.refer(id)
		if err != nil || r.unknown {
			return "", false, err
		}
		for _, other := range r.nodes {
			ids = append(ids, other.id)
		}
	}
	return strings.Join(ids, " "), true, nil
}

// conditions joins the member's `when` with those of the `graph` nodes around it. Theirs
// read copies of their variables, which a file's own may hide.
func (c *compilation) conditions(m *member) (when string, copies variables) {
	var all []string
	for depth, owner := range append(slices.Clip(m.scope.handed.conditions), m) {
		key := findKey(owner.Source.Keys, "when")
		if key == nil {
			continue
		}
		text, err := key.Text()
		if err == nil {
			text, err = owner.condition(text, func(v variable) string {
				if owner != m {
					v.name = "B3U_WHEN" + strconv.Itoa(depth+1) + "_" + v.name
					copies = append(copies, v)
				}
				return v.name
			})
		}
		if err != nil {
			c.faults.add(owner.scope.at(key.Pos), "when: %v", err)
		} else if text != "" {
			all = append(all, strings.TrimSpace(text))
		}
	}
	if len(all) > 1 {
		return "( " + strings.Join(all, " ) and ( ") + " )", copies
	}
	return strings.Join(all, ""), copies
}

// conditionAt returns where the innermost `when` that holds for m is written.
func (m *member) conditionAt() location {
	if outer := m.scope.handed.conditions; findKey(m.Source.Keys, "when") == nil {
		return outer[len(outer)-1].keyAt("when")
	}
	return m.keyAt("when")
}

// writeHeader prints the keys of the graph.
func (c *compilation) writeHeader(out *printer, s *scope, chosen []string) {
	top := s.at(dagmodel.Pos{Line: 1, Col: 1})
	out.line(top, "dag 1")
	out.graphKey("compiled", dagmodel.QuoteText(s.Name()), top)
	if params := s.variables[1:]; len(params) > 0 {
		out.graphKey("values", dagmodel.QuoteList(params.pairs()), top)
	}
	if len(chosen) > 0 {
		out.graphKey("chosen", dagmodel.QuoteList(chosen), top)
	}
	poolsAt := top
	for i := range s.Outline.File.Keys {
		key := &s.Outline.File.Keys[i]
		sp, at := &splicer{variables: s.variables}, s.at(key.Pos)
		var written string
		var err error
		switch typ := dag.GraphKeyType(key.Name); {
		case key.Name == "pools":
			poolsAt = at
			continue
		case key.Name == "template" && strings.Contains(key.Value, "#"):
			c.faults.add(at, "a comment takes a whole line: move it to a line of its own")
		case key.Name == "template" || key.Name == "params":
			continue
		case typ == dag.List || typ == dag.NodeRefs:
			var words []string
			words, err = sp.list(key)
			written = dagmodel.QuoteList(words)
		default:
			if written, err = key.Text(); err == nil {
				written, err = sp.text(written)
			}
			written = dagmodel.QuoteText(written)
		}
		if err != nil {
			c.faults.add(at, "%s: %v", key.Name, err)
		}
		out.graphKey(key.Name, written, at)
	}
	if len(c.pools) > 0 {
		out.graphKey("pools", dagmodel.QuoteList(c.pools), poolsAt)
	}
	if len(c.found) > 0 {
		var lines strings.Builder
		for _, words := range c.found {
			lines.WriteString(dagmodel.QuoteList(words) + "\n")
		}
		out.graphKey("found", dagmodel.QuoteText(lines.String()), top)
	}
}
