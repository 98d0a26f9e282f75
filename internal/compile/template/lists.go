package template

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/b3ubot/b3u/dag"
)

// list gives the values of one line of `each`, for a member that has those before it.
func (c *compilation) list(m *member, e each) (l list) {
	var err error
	switch {
	case e.form == formMatching:
		l, err = c.matchedValues(m, e)
	case e.column > 0:
		l.values = m.rows.next(m, e)
	case e.form == formIn:
		l, err = listedValues(m, e)
	default:
		l, err = c.producedValues(m, e)
	}
	if err == nil && len(e.row) > 1 && e.column == 0 && e.form != formMatching && len(l.values) > 0 {
		m.rows, err = newRows(e.row, l.values)
		l.values = m.rows.next(m, e)
	}
	if err != nil {
		c.faults.add(e.at, "each: %v", err)
		return list{lacking: err.Error()}
	}
	if len(l.values) == 0 && l.lacking == "" {
		l.lacking = noValues
	}
	l.values = distinct(slices.Clone(l.values))
	return l
}

const notKnownYet = "its values are not known yet"

func listedValues(m *member, e each) (list, error) {
	sp := m.splicer()
	sp.variables = sp.variables[:len(m.scope.variables)+len(m.values)]
	values, err := sp.words(e.words)
	if err != nil || sp.metUnknown {
		return list{lacking: notKnownYet}, err
	}
	return checked(e.name, values)
}

func checked(name string, values []string) (list, error) {
	for _, value := range values {
		if err := checkValue(name, value); err != nil {
			return list{}, err
		}
	}
	return list{values: values}, nil
}

// producedValues reads a parameter, or the outputs of an ancestor's members.
func (c *compilation) producedValues(m *member, e each) (list, error) {
	id, output, isOutput := strings.Cut(e.words[0], ".out.")
	if !isOutput || output == "" {
		v, known := append(m.scope.variables[1:len(m.scope.variables):len(m.scope.variables)], m.values...).find(e.words[0])
		if !known {
			return list{}, fmt.Errorf("%.60q is neither NODE.out.OUTPUT nor the name of a parameter", e.words[0])
		} else if v.unknown {
			return list{lacking: notKnownYet}, nil
		}
		return splitValues(e.name, v.value)
	}
	r, err := m.refer(id)
	if err == nil && !m.scope.Outline.IsAncestor(r.family.Node, m.Node) {
		err = fmt.Errorf("%s is not an ancestor of %s: add the edge `%[1]s -> %[2]s`", r.family.ID, m.ID)
	}
	if err != nil || r.unknown {
		return list{lacking: notKnownYet}, err
	}
	m.lists = slices.Clip(m.lists)
	for _, source := range r.nodes {
		m.lists = append(m.lists, source.id+".out."+output)
	}
	if len(r.nodes) == 1 {
		return c.output(r.nodes[0].id, output, e.name), nil
	}
	var all list
	for _, source := range r.nodes {
		l := c.output(source.id, output, e.name)
		if all.values = append(all.values, l.values...); all.lacking == "" {
			all.lacking = l.lacking
		}
	}
	if all.lacking != "" {
		return list{lacking: all.lacking}, nil
	}
	return all, nil
}

// output returns the list that a node has set. What is wrong with it is no fault of the
// template, so it fails the placeholder.
func (c *compilation) output(id, output, name string) list {
	key := id + ".out." + output
	l, seen := c.lists[key]
	if seen {
		return l
	}
	c.awaited[id] = true
	switch value, status, err := c.run.output(id, output); {
	case err != nil:
		l.lacking = err.Error()
	case status == dag.Done:
		if l, err = splitValues(name, value); err != nil {
			l.lacking = key + ": " + err.Error()
		}
	case status != dag.Skipped:
		// It may be running again in place, while its members stay done.
		if values, kept := c.run.found[key]; kept {
			l.values = values
		} else {
			l.lacking = "its values come from " + key + ", which is not set yet"
		}
	}
	if len(l.values) > 0 && c.run.isRefused(key, l.values) {
		l = list{lacking: "the values of " + key + " do not compile: " + c.run.refusal}
	}
	return c.keep(key, l)
}

// keep has a list used for the rest of the compilation, and stored in the graph.
func (c *compilation) keep(key string, l list) list {
	if c.lists[key] = l; l.lacking == "" {
		c.found = append(c.found, append([]string{key}, l.values...))
	}
	return l
}

// splitValues reads a JSON array, or else words between white space.
func splitValues(name, text string) (list, error) {
	if !strings.HasPrefix(strings.TrimSpace(text), "[") {
		return checked(name, strings.Fields(text))
	}
	var elements []json.RawMessage
	if err := json.Unmarshal([]byte(text), &elements); err != nil {
		return list{}, fmt.Errorf("it starts with [ but is no JSON array (%w); write one on a single line, as `jq -c` does", err)
	}
	values := make([]string, len(elements))
	for i, element := range elements {
		var err error
		if values[i], err = jsonText(element); err != nil {
			return list{}, err
		}
	}
	return checked(name, values)
}

// jsonText returns a string's text. Any other value stays JSON.
func jsonText(value json.RawMessage) (text string, err error) {
	if value[0] == '"' {
		err = json.Unmarshal(value, &text)
		return text, err
	}
	var compact bytes.Buffer
	err = json.Compact(&compact, value)
	return compact.String(), err
}

// noValues is what a list lacks that is known, and empty.
const noValues = "its list is empty"
