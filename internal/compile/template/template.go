// Package template compiles a .dag file that says `template = true` to a plain graph,
// and decides which run of it a request means.
//
// Compiling has three passes. The first expands each authored node into its members, and
// each member of a `graph` node into a scope of its own. The second joins members along
// the authored edges. The third prints the graph and loads it, which checks every key,
// and traces each fault back to its authored line.
//
// The result depends only on the files, the values, and the lists that the run has
// found. So a graph grows by being compiled again.
package template

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/dagmodel"
)

// graphKind is the kind of node that brings in another file. Only the compiler knows it.
const graphKind = "graph"

// Template is a parsed file: a template, or a plain graph that one includes.
type Template struct {
	// Outline has the authored nodes and edges. Their keys are in Source.
	Outline *dag.Graph
	Params  []Param

	plain bool
	each  [][]each // by node index
}

// Parse reads a file, and checks what does not depend on values or on other files.
func Parse(name string, source []byte) (*Template, error) {
	file, err := dagmodel.Parse(name, source)
	if err != nil {
		return nil, err
	}
	t := &Template{plain: !dagmodel.IsTemplate(bytes.NewReader(source)), each: make([][]each, len(file.Nodes))}
	if t.Outline, err = dag.Outline(file); err != nil {
		return nil, err
	}
	var faults faults
	t.checkKeys(file.Keys, &faults, "compiled", "values", "found", "chosen")
	if key := findKey(file.Keys, "params"); key != nil {
		t.readParams(key, &faults)
	}
	for i, n := range file.Nodes {
		t.checkKeys(n.Keys, &faults, "origin", "values", "placeholder", "empty", "included", "lists")
		if key := findKey(n.Keys, "each"); key != nil {
			t.each[i] = t.readEach(key, &faults)
		}
		if n.Kind == graphKind && t.plain {
			faults.add(t.at(n.Pos), "%s", needsTemplate("a `graph` node"))
		}
	}
	return t, faults.err()
}

func (t *Template) checkKeys(keys []dagmodel.Key, faults *faults, reserved ...string) {
	for _, name := range reserved {
		if key := findKey(keys, name); key != nil {
			faults.add(t.at(key.Pos), "`%s` is a key of compiled graphs only: remove it, or include the template itself", name)
		}
	}
	for _, name := range []string{"params", "each"} {
		if key := findKey(keys, name); key != nil && t.plain {
			faults.add(t.at(key.Pos), "%s", needsTemplate("`"+name+"`"))
		}
	}
}

func needsTemplate(what string) string {
	return what + " needs a template: put `template = true` under `dag 1`"
}

// Name returns the file's name, as errors give it.
func (t *Template) Name() string { return t.Outline.File.Name }

// Key returns the text of a key of the graph as it was written, or "".
func (t *Template) Key(name string) string { return keyText(t.Outline.File.Keys, name) }

// About describes an authored node in one line, or is "".
func (t *Template) About(n *dag.Node) string {
	about, _, _ := strings.Cut(keyText(n.Source.Keys, "description"), "\n")
	var notes []string
	for _, e := range t.each[n.Index] {
		notes = append(notes, "each "+e.name)
	}
	if n.Kind == graphKind {
		notes = append(notes, "the nodes of "+keyText(n.Source.Keys, "file"))
	}
	if len(notes) > 0 {
		about += " (" + strings.Join(notes, ", ") + ")"
	}
	return strings.TrimSpace(about)
}

func keyText(keys []dagmodel.Key, name string) string {
	if key := findKey(keys, name); key != nil {
		return strings.TrimSpace(key.Value)
	}
	return ""
}

func findKey(keys []dagmodel.Key, name string) *dagmodel.Key {
	for i := range keys {
		if keys[i].Name == name {
			return &keys[i]
		}
	}
	return nil
}

// location is a place in an authored file.
type location struct {
	file string
	pos  dagmodel.Pos
}

func (t *Template) at(pos dagmodel.Pos) location { return location{t.Name(), pos} }

// faults keeps one fault for each place, since every member repeats its node's.
type faults struct {
	list dagmodel.Errors
	seen map[location]bool
}

func (f *faults) add(at location, format string, args ...any) {
	const most = 100
	if f.seen[at] || len(f.list) == most {
		return
	}
	if f.seen == nil {
		f.seen = map[location]bool{}
	}
	f.seen[at] = true
	f.list = append(f.list, &dagmodel.Error{File: at.file, Pos: at.pos, Cause: fmt.Sprintf(format, args...)})
}

func (f *faults) err() error {
	if len(f.list) == 0 {
		return nil
	}
	f.list.Sort()
	return f.list
}
