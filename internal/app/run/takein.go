package run

import (
	"context"
	"slices"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/internal/app/lifecycle"
	"github.com/b3ubot/b3u/internal/app/view"
	"github.com/b3ubot/b3u/nodes"
	"github.com/b3ubot/b3u/scheduler"
)

// TakeIn resumes the run, if all that this does is to rehearse the recorded edit
// and ask about it. It reports whether it did.
func (e *Edit) TakeIn(ctx context.Context) (bool, error) {
	v, err := view.Load(e.run.Target.Place)
	if err != nil || v.Live || !onlyRehearses(v, v.Graph.Node(e.author)) {
		return false, err
	}
	o := e.run.Options
	o.Wait = false
	_, err = lifecycle.Execute(ctx, e.run.Workspace, e.run.Target, o, func() error { return nil })
	return err == nil, err
}

// onlyRehearses reports whether a resume would run nothing but an author, its
// rehearsals, and gates that then wait: no provider, no other command, no apply.
func onlyRehearses(v *view.View, author *dag.Node) bool {
	if author == nil {
		return false
	}
	reopened, held := map[*dag.Node]bool{}, map[*dag.Node]bool{}
	for _, n := range v.Graph.Descendants(author) {
		reopened[n] = true
	}
	for _, n := range v.Graph.Order() {
		q, asked := scheduler.QuestionOf(n, v.Evidence(n))
		switch {
		case !reopened[n] && !v.Runs(n):
		case slices.ContainsFunc(n.Preds, func(pred *dag.Node) bool { return held[pred] }):
			held[n] = true
		case n.Kind == nodes.HumanGate && (reopened[n] || !asked || v.Decided(q) == nil):
			held[n] = true
		case n != author && (!reopened[n] || n.Kind != nodes.OracleGate || !n.Has("proposal")):
			return false
		}
	}
	return true
}
