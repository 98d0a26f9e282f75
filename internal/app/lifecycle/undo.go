package lifecycle

import (
	"context"
	"fmt"
	"slices"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/internal/compile/step"
	"github.com/b3ubot/b3u/nodes"
	"github.com/b3ubot/b3u/scheduler"
)

// Undo reverses what the target's run has applied, as nodes.Undo does.
func Undo(ctx context.Context, t Target, o nodes.Options, confirm func(nodes.Option) (*scheduler.Decision, error)) error {
	if t.Step != nil {
		st, err := t.stepStatus()
		if err != nil {
			return err
		}
		if st.state == step.Closed {
			return fmt.Errorf("%s is closed, and its work is committed, so nothing was undone; take that commit back with `git revert`", t.Name())
		}
		// A repair that is owed would replace whatever the person approves or edits next.
		if o.Revision, err = st.revision(0, true); err != nil {
			return err
		}
	}
	if !t.HasJournal() {
		return fmt.Errorf("%s has not run in this copy of the workspace, so there is nothing to undo", t.Name())
	}
	return nodes.Undo(ctx, t.Place, o, confirm)
}

// Undone reports whether the run is over because its work was undone: nothing has been
// run or decided since, and nothing else in it has failed or waits.
func (st *Status) Undone() bool {
	waits := func(q scheduler.Question) bool { return st.Status(q.Node) == dag.Waiting || st.Decided(q) != nil }
	if !slices.ContainsFunc(st.Graph.Nodes, func(n *dag.Node) bool { return st.Evidence(n).Get("undone") != "" }) ||
		st.Live || st.Past != nil || st.Overall() == dag.Failed || slices.ContainsFunc(st.Questions(), waits) {
		return false
	}
	history, _ := st.Place.History() // one that cannot be read shows no undo
	for _, e := range slices.Backward(history) {
		if len(e.Changes) > 0 {
			return e.Notes["undone"] != ""
		}
	}
	return false
}

// Undoing reports whether an undo has begun and not ended.
func (st *Status) Undoing() bool {
	return slices.ContainsFunc(st.Graph.Nodes, func(n *dag.Node) bool {
		return st.Status(n) == dag.Failed && st.Evidence(n).Get("undone") == "interrupted"
	})
}
