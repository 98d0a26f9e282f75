package dag

import (
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/b3ubot/b3u/dagmodel"
)

// link fills Preds, Succs and Annotations. Edges are bucketed by source, then
// by target, then by source again, which sorts them and brings repeats
// together in linear time.
func (l *loader) link() {
	in, out := make([]int, len(l.Nodes)), make([]int, len(l.Nodes))
	total := 0
	annotated := map[Annotation]bool{}
	for i := range l.File.Edges {
		if e := &l.File.Edges[i]; e.Kind == dagmodel.Precedes {
			out[e.From]++
			in[e.To]++
			total++
		} else if a := (Annotation{l.Nodes[e.From], l.Nodes[e.To], e.Kind}); !annotated[a] {
			annotated[a] = true
			l.Annotations = append(l.Annotations, a)
			l.checkEdgeKind(e)
		}
	}
	room := make([]*Node, 2*total)
	for i, n := range l.Nodes {
		n.Preds, room = room[:0:in[i]], room[in[i]:]
		n.Succs, room = room[:0:out[i]], room[out[i]:]
	}
	for i := range l.File.Edges {
		if e := &l.File.Edges[i]; e.Kind == dagmodel.Precedes {
			from := l.Nodes[e.From]
			from.Succs = append(from.Succs, l.Nodes[e.To])
		}
	}
	for _, n := range l.Nodes {
		for _, succ := range n.Succs {
			if last := len(succ.Preds) - 1; last < 0 || succ.Preds[last] != n {
				succ.Preds = append(succ.Preds, n)
			}
		}
		n.Succs = n.Succs[:0]
	}
	for _, n := range l.Nodes {
		for _, pred := range n.Preds {
			pred.Succs = append(pred.Succs, n)
		}
	}
}

// checkEdgeKind catches annotations that were meant to order work.
func (l *loader) checkEdgeKind(e *dagmodel.Edge) {
	from, to := l.Nodes[e.From].ID, l.Nodes[e.To].ID
	const warning = "edge kind %q is only an annotation and orders nothing: for order, write `%.60s -> %.60s`"
	switch strings.ReplaceAll(strings.ReplaceAll(e.Kind, "-", ""), "_", "") {
	case "after", "runsafter", "needs", "depends", "dependson", "requires", "follows", "succeeds", "waitsfor", "blockedby", "precededby":
		l.warnf(e.Pos, warning, e.Kind, to, from)
	case "before", "runsbefore", "then", "next", "blocks", "triggers":
		l.warnf(e.Pos, warning, e.Kind, from, to)
	default:
		if misspellsPrecedes(e.Kind) {
			l.errorf(e.Pos, "unknown edge kind %q: did you mean %q?", e.Kind, dagmodel.Precedes)
		}
	}
}

func misspellsPrecedes(kind string) bool {
	switch kind {
	case "precludes": // close, but a word of its own
		return false
	case "proceeds", "proceed", "preceding":
		return true
	}
	const slips = 2
	return len(kind) <= len(dagmodel.Precedes)+slips && levenshtein.ComputeDistance(kind, dagmodel.Precedes) <= slips
}

// sort orders the nodes by counting predecessors, and reports any cycles.
func (l *loader) sort() (acyclic bool) {
	unmet := make([]int, len(l.Nodes))
	order := make([]*Node, 0, len(l.Nodes))
	for i, n := range l.Nodes {
		if unmet[i] = len(n.Preds); unmet[i] == 0 {
			order = append(order, n)
		}
	}
	for i := 0; i < len(order); i++ {
		for _, succ := range order[i].Succs {
			if unmet[succ.Index]--; unmet[succ.Index] == 0 {
				order = append(order, succ)
			}
		}
	}
	l.order = order
	if len(order) == len(l.Nodes) {
		return true
	}
	l.reportCycles(unmet)
	return false
}
