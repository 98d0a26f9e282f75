package template

import (
	"strings"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/dagmodel"
)

const tooMany = dagmodel.MaxNodes + 1

// leastNodes returns how many nodes one member of n makes, whatever its values. So files
// that multiply one another are refused from their text, before any member is made.
func (c *compilation) leastNodes(in *Template, n *dag.Node, depth int) int {
	name := keyText(n.Source.Keys, "file")
	if n.Kind != graphKind || name == "" || strings.Contains(name, "{{") || c.workspace == nil || depth > maxDepth {
		return 1
	}
	t, err := c.open(in, name)
	if err != nil { // including it reports that
		return 1
	}
	if least, known := c.least[t]; known {
		return least
	}
	least := 0
	for i, inner := range t.Outline.Nodes {
		members, _ := leastMembers(t.each[i])
		least = min(least+members*c.leastNodes(t, inner, depth+1), tooMany)
	}
	c.least[t] = least
	return least
}

// leastMembers returns how many members the lines make at least, and the last line that it counted.
func leastMembers(lines []each) (least int, at location) {
	least = 1
	for _, e := range lines {
		if e.form != formIn || len(e.words) == 0 || len(e.row) > 1 || least == tooMany { // one placeholder may stand for all the rest
			break
		}
		least, at = min(least*max(e.literals, 1), tooMany), e.at
	}
	return least, at
}

// hold counts values that the graph will have to print, so that they cannot fill the memory first.
func (c *compilation) hold(f *family, values ...string) {
	for _, value := range values {
		c.valueBytes += len(value)
	}
	c.checkBytes(f, c.valueBytes)
}

func (c *compilation) checkBytes(f *family, size int) {
	if size > dagmodel.MaxAuthoredBytes {
		c.stop(f.outermost(), "the compiled graph would be larger than %d MiB: move long scripts and values to files, or use fewer values", dagmodel.MaxAuthoredBytes>>20)
	}
}
