package batch

import (
	"bytes"
	"context"
	"fmt"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/internal/app/run"
	"github.com/b3ubot/b3u/internal/app/view"
	"github.com/b3ubot/b3u/internal/repo/forge"
	"github.com/b3ubot/b3u/nodes"
	"github.com/b3ubot/b3u/scheduler"
)

// revisit deals with what a plain resume of a rollout would get wrong: a change that was
// edited after it was applied, and a request that was reopened.
func (r *Runner) revisit(ctx context.Context, w Workspace) error {
	if r.Job.Template == nil || w.URL == "" && !r.Job.OpensRequests() {
		return nil
	}
	v, err := r.Job.View(w)
	if err != nil || v.Live {
		return nil //nolint:nilerr // the run reports either
	}
	n := r.editedChange(ctx, w, v)
	switch {
	case n == nil:
		return r.takeUpReopened(ctx, w, v)
	case w.URL == "":
		return fmt.Errorf("the template's %s was edited after its change was applied here, and would now work on top of that change; "+
			"take the old change out of the files and the branch, and run again with --fresh", n.ID)
	}
	return r.renew(ctx, w)
}

// editedChange returns a node that is to propose again because the template was edited,
// although the files hold what the run has applied.
func (r *Runner) editedChange(ctx context.Context, w Workspace, v *view.View) *dag.Node {
	if current, _ := v.Place.Source(); bytes.Equal(current, r.Job.Template) || len(nodes.WrittenFiles(v.State)) == 0 { // one that cannot be read is replaced
		return nil
	}
	one, err := r.open(w)
	if err != nil {
		return nil // the run reports it
	}
	plan, _, err := one.DryRun(ctx) // a view shows a finished run as it was, without the edit
	if err != nil {
		return nil
	}
	return staleProposer(plan)
}

func staleProposer(p *scheduler.Plan) *dag.Node {
	for _, apply := range p.Graph.Nodes {
		if !view.CallsTool(apply, "apply") {
			continue
		}
		for _, n := range p.Graph.Nodes {
			proposes := n.Kind == nodes.ProviderRun || n.Kind == nodes.ToolCall && (n.Has("agent") || n.Bool("propose"))
			renamed := len(p.Evidence(n)) == 0 && p.Stale(apply)
			if proposes && (p.Stale(n) || renamed) && p.Graph.IsAncestor(n, apply) {
				return n
			}
		}
	}
	return nil
}

// takeUpReopened resets the nodes that skipped a closed request, once that is open again.
func (r *Runner) takeUpReopened(ctx context.Context, w Workspace, v *view.View) error {
	var skipped []string
	for _, n := range v.Graph.Nodes {
		if v.Status(n) == dag.Skipped && view.CallsTool(n, "pull_request") {
			skipped = append(skipped, n.ID)
		}
	}
	if len(skipped) == 0 {
		return nil
	}
	if o := OutcomeOf(v); o.Skipped == "" || AskForge(ctx, r.User.Forges(), o).State != forge.Open {
		return nil
	}
	_, err := run.Reset(ctx, v.Place, skipped, func() (*run.Run, error) { return r.open(w) })
	return err
}
