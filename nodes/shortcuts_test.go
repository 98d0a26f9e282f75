package nodes

import (
	"slices"
	"strings"
	"testing"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/scheduler"
)

func TestShortcutsFindWhatAWalkFinds(t *testing.T) {
	ids, source := strings.Fields("a b c d e f g"), "dag 1\n"
	for _, id := range ids {
		source += "node " + id + " human_gate\n"
	}
	g, err := dag.Load("t.dag", []byte(source+"a -> b -> c -> d, e -> f -> g\nb -> e\n"), scheduler.Syntax(Kinds()))
	if err != nil {
		t.Fatal(err)
	}
	for set := range 1 << len(ids) {
		wanted := func(n *dag.Node) bool { return set&(1<<n.Index) != 0 }
		up, down := shortcutsUp(g, wanted), shortcutsDown(g, wanted)
		for _, n := range g.Nodes {
			above, below := slices.Collect(up.from(n)), slices.Collect(down.from(n))
			for _, other := range g.Nodes {
				if slices.Contains(above, other) != (wanted(other) && g.IsAncestor(other, n)) || slices.Contains(below, other) != (wanted(other) && g.IsAncestor(n, other)) {
					t.Fatalf("with the set %b, %s is wrong about %s", set, n.ID, other.ID)
				}
			}
		}
	}
}
