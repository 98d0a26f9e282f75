package nodes

import (
	"iter"
	"slices"

	"github.com/b3ubot/b3u/dag"
)

// shortcuts lead from a node to the wanted ones above or below it, and leap over rows of
// others. Without them, each gate of a long chain would walk all of it.
type shortcuts struct {
	next   [][]*dag.Node // by index
	wanted func(*dag.Node) bool
}

func shortcutsUp(g *dag.Graph, wanted func(*dag.Node) bool) shortcuts {
	s := shortcuts{make([][]*dag.Node, len(g.Nodes)), wanted}
	for _, n := range g.Order() {
		s.link(n, n.Preds)
	}
	return s
}

func shortcutsDown(g *dag.Graph, wanted func(*dag.Node) bool) shortcuts {
	s := shortcuts{make([][]*dag.Node, len(g.Nodes)), wanted}
	for _, n := range slices.Backward(g.Order()) {
		s.link(n, n.Succs)
	}
	return s
}

func (s shortcuts) link(n *dag.Node, next []*dag.Node) {
	if len(next) == 1 && !s.wanted(next[0]) {
		next = s.next[next[0].Index]
	}
	s.next[n.Index] = next
}

// from yields the wanted nodes that n leads to.
func (s shortcuts) from(n *dag.Node) iter.Seq[*dag.Node] {
	return func(yield func(*dag.Node) bool) {
		seen := map[*dag.Node]bool{}
		for queue := []*dag.Node{n}; len(queue) > 0; queue = queue[1:] {
			for _, next := range s.next[queue[0].Index] {
				if seen[next] {
					continue
				}
				if s.wanted(next) && !yield(next) {
					return
				}
				seen[next], queue = true, append(queue, next)
			}
		}
	}
}
