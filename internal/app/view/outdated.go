package view

import (
	"context"
	"maps"
	"slices"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/dagmodel"
	"github.com/b3ubot/b3u/nodes"
	"github.com/b3ubot/b3u/scheduler"
)

// CheckVerdicts compares the run's verdicts, inputs and outputs with the workspace's files,
// so that the view marks the nodes that are outdated. It reads every such file that has changed.
func (v *View) CheckVerdicts(ctx context.Context) error {
	if v.Past != nil {
		return nil
	}
	busy := v.Live && slices.ContainsFunc(v.Graph.Nodes, func(n *dag.Node) bool { return v.Status(n) == dag.Running })
	if busy || !v.DependsOnFiles() { // running nodes may be changing the files
		return nil
	}
	reopen, recheck, err := nodes.Outdated(ctx, v.Place, v.Plan)
	if v.outdated = recheck; len(reopen) > 0 {
		maps.Copy(v.outdated, reopen)
		v.next = New(v.Place, v.After(scheduler.Reopen(v.State, reopen))).Plan
	}
	return err
}

// DependsOnFiles reports whether a change of the workspace's files could change the view.
func (v *View) DependsOnFiles() bool { return hasEvidence(v.State, "tree", "key", "unsure") }

// HasVerdicts reports whether any gate has judged files.
func HasVerdicts(s *scheduler.State) bool { return hasEvidence(s, "tree") }

func hasEvidence(s *scheduler.State, keys ...string) bool {
	return slices.ContainsFunc(s.Graph.Nodes, func(n *dag.Node) bool {
		return slices.ContainsFunc(s.Evidence(n), func(f dagmodel.Field) bool { return slices.Contains(keys, f.Key) })
	})
}

// Outdated returns the nodes that CheckVerdicts has marked.
func (v *View) Outdated() []*dag.Node {
	return slices.SortedFunc(maps.Keys(v.outdated), func(a, b *dag.Node) int { return a.Index - b.Index })
}

// Review is the Reader's, with outdated rehearsals marked.
func (v *View) Review(q scheduler.Question) (*nodes.Review, error) {
	review, err := v.Reader.Review(q)
	if err == nil {
		for _, option := range review.Options {
			v.mark(option.Verdicts)
		}
	}
	return review, err
}

// Proposal is the Reader's, with outdated rehearsals marked.
func (v *View) Proposal(n *dag.Node) (nodes.Option, error) {
	option, err := v.Reader.Proposal(n)
	v.mark(option.Verdicts)
	return option, err
}

func (v *View) mark(verdicts []nodes.Verdict) {
	for i := range verdicts {
		verdicts[i].Outdated = v.outdated[v.Graph.Node(verdicts[i].Node)] != ""
	}
}
