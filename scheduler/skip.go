package scheduler

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/dagmodel"
)

const conditionIsFalse = "its condition is false"

// skips gives the reason to skip a node whose ancestors are all over. failure says that
// one of them failed or was declined. With an error, the node cannot start.
func (p *Plan) skips(n *dag.Node, failure bool) (why string, skipsBelow bool, err error) {
	guarded := p.belowSkippedGate(n)
	switch {
	case n.On == "" && guarded:
		why = "it lies below a skipped gate"
	case n.On == "" && len(n.Preds) > 0 && !slices.ContainsFunc(n.Preds, func(pred *dag.Node) bool { return dag.StatusOf(p.evidence[pred.Index]) != dag.Skipped }):
		why = "all its predecessors were skipped"
	case n.On == dag.OnFailure && !failure:
		why = "nothing above it failed"
	case n.Undoes != nil && !p.needsUndoing(n):
		why = n.Undoes.ID + ", which it undoes, never started"
	case n.When != nil:
		var holds bool
		if holds, err = p.holds(n.When); !holds {
			why = conditionIsFalse
		}
	}
	if lacking := n.Placeholder(); lacking != "" && why == "" && err == nil {
		if n.Bool("empty") || failure {
			why = lacking
		} else {
			err = errors.New(lacking)
		}
	}
	return why, guarded || why != "" && p.kinds[n.Kind].Guards, err
}

func (p *Plan) belowSkippedGate(n *dag.Node) bool {
	return slices.ContainsFunc(n.Preds, func(pred *dag.Node) bool { return p.steps[pred.Index].skipsBelow })
}

func (p *Plan) holds(when *dag.Condition) (holds bool, err error) {
	holds = when.Evaluate(func(c *dag.Condition) string {
		value := c.Operand(p.evidence[c.Node.Index])
		if whole := p.kinds[c.Node.Kind].ResolveValue; whole != nil && err == nil && (c.Value != "" || c.Pattern != nil) {
			value, err = whole(c.Node, dagmodel.Field{Key: c.Key, Value: value})
		}
		return value
	})
	return holds && err == nil, err
}

// warnings joins those that an attempt gave as evidence, after one for each output that
// n's condition reads and that a done node never set.
func (p *Plan) warnings(n *dag.Node, given dagmodel.Evidence) string {
	var all []string
	for _, c := range n.When.Comparisons() {
		if c.Node == nil || !strings.HasPrefix(c.Key, "out.") || p.Status(c.Node) != dag.Done {
			continue
		}
		var set []string
		for _, f := range p.evidence[c.Node.Index] {
			if strings.HasPrefix(f.Key, "out.") {
				set = append(set, f.Key)
			}
		}
		warning := fmt.Sprintf("`when` reads %s.%s, which %[1]s never set, so it counts as empty", c.Node.ID, c.Key)
		if len(set) > 0 {
			warning += "; it set " + truncate(strings.Join(set, ", "))
		}
		if !slices.Contains(set, c.Key) && !slices.Contains(all, warning) {
			all = append(all, warning)
		}
	}
	for _, f := range given {
		if f.Key == keyWarning {
			all = append(all, f.Value)
		}
	}
	return strings.Join(all, "\n")
}
