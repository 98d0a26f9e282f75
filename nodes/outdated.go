package nodes

import (
	"cmp"
	"context"
	"maps"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/dagmodel"
	"github.com/b3ubot/b3u/internal/repo/tree"
	"github.com/b3ubot/b3u/internal/sys/text"
	"github.com/b3ubot/b3u/scheduler"
	"github.com/b3ubot/b3u/scheduler/runfile"
)

// findings say which done nodes no longer fit the workspace's files, each with the reason.
type findings struct {
	// reopen run again with all below them, and recheck, which are gates, in place.
	reopen, recheck map[*dag.Node]string
}

// records returns what must be committed for the findings to take effect.
func (f findings) records(s *scheduler.State) (records []scheduler.Record) {
	if len(f.reopen) > 0 {
		records = append(records, scheduler.Reopen(s, f.reopen))
	}
	if len(f.recheck) > 0 {
		records = append(records, scheduler.Recheck(s, f.recheck))
	}
	return records
}

// findOutdated compares the chosen nodes that are done with the files as they are.
func (x *executor) findOutdated(ctx context.Context, plan *scheduler.Plan) findings {
	found := findings{map[*dag.Node]string{}, map[*dag.Node]string{}}
	changed := x.builds.changed(ctx, plan.State, slices.DeleteFunc(slices.Clone(plan.Graph.Nodes), func(n *dag.Node) bool { return !plan.Chosen(n) || plan.Stale(n) }))
	overtaken := sync.OnceValue(func() map[*dag.Node]bool { return overtakenByEvidence(plan.State) })
	var gates []*dag.Node                       // those for their verdicts to settle
	busy := make([]bool, len(plan.Graph.Nodes)) // it, or a node above it, is going to run
	for _, n := range plan.Graph.Order() {
		c, differs := changed[n]
		below := slices.ContainsFunc(n.Preds, func(pred *dag.Node) bool { return busy[pred.Index] })
		switch gate := portsOf(n).verdict; {
		case !plan.Chosen(n):
		case !differs:
			if gate && !plan.Runs(n) && !below && plan.Evidence(n).Get(keyKey) == "" {
				gates = append(gates, n)
			}
		case below && !x.builds.ownChange(plan.Graph, c):
			// The nodes above may yet make it up to date.
		case !gate || below || plan.Runs(n):
			found.reopen[n] = c.why
		case c.files != nil || c.unsure:
			gates = append(gates, n)
		case !overtakenHere(plan.State, n) && !overtaken()[n]:
			found.recheck[n] = c.why
		}
		busy[n.Index] = below || plan.Runs(n) || found.reopen[n] != ""
	}
	maps.Copy(found.recheck, reasons(x.verdicts.outdated(ctx, plan.State, gates)))
	return found
}

// ownChange reports whether a file has changed that no node is going to make again.
func (b *builds) ownChange(g *dag.Graph, c changes) bool {
	return slices.ContainsFunc(c.files, func(name string) bool { return !b.wirings.of(g).outputs().declares(name) })
}

// changed returns those of the nodes that are done, and whose evidence is not about their
// present content.
func (b *builds) changed(ctx context.Context, s *scheduler.State, nodes []*dag.Node) map[*dag.Node]changes {
	done := slices.DeleteFunc(nodes, func(n *dag.Node) bool {
		// A node that was marked done by hand has no digest, and is taken at its word.
		e := s.Evidence(n)
		return !(reuser{}).Reusable(n) || dag.StatusOf(e) != dag.Done && !scheduler.Tolerated(e) || e.Get("digest") == ""
	})
	found := map[*dag.Node]changes{}
	var mu sync.Mutex
	var workers sync.WaitGroup
	for share := range slices.Chunk(done, max(len(done)/runtime.GOMAXPROCS(0)+1, 64)) {
		workers.Go(func() {
			files, err := b.contents.Open()
			if err != nil {
				return // nor can anything run
			}
			defer files.Close()
			for _, n := range share {
				if c, differs := b.change(ctx, files, s, n); differs && ctx.Err() == nil {
					mu.Lock()
					found[n] = c
					mu.Unlock()
				}
			}
		})
	}
	workers.Wait()
	return found
}

func (b *builds) change(ctx context.Context, files *tree.Reading, s *scheduler.State, n *dag.Node) (c changes, differs bool) {
	if ctx.Err() != nil {
		return c, false
	}
	e := s.Evidence(n)
	now, err := b.read(ctx, files, s, n, exceptions(e))
	if err != nil {
		return changes{why: err.Error()}, true
	}
	// To run a node that is never up to date would drop a question below it at every
	// resume, so that no answer could ever count.
	unsure := e.Get(unsureKey)
	if now.standsFor(e) && (unsure == "" || slices.ContainsFunc(s.Graph.Descendants(n), func(n *dag.Node) bool { return s.Status(n) == dag.Waiting })) {
		return c, false
	}
	if last := b.successes.of(n.ID); last.Evidence.Get(keyKey) == e.Get(keyKey) || unsure != "" {
		c = last.changes(now)
	}
	c.unsure = unsure != "" && (c.why == "" || c.why == unsure)
	c.why = cmp.Or(c.why, unsure, "its inputs or outputs have changed since it ran")
	return c, true
}

func exceptions(e dagmodel.Evidence) []string {
	if except := e.Get(exceptKey); except != "" {
		return fromNote[[]string](except)
	}
	return nil
}

// keptRecord names the commands that stay done for want of `inputs`, if files are known
// to have changed. Only gates and `inputs` can tell that, so other graphs pay nothing.
func (x *executor) keptRecord(ctx context.Context, plan *scheduler.Plan, found findings) (rec scheduler.Record, due bool) {
	var kept []string
	var red []*dag.Node
	for _, n := range plan.Graph.Nodes {
		switch p := portsOf(n); {
		case !plan.Chosen(n):
		case p.verdict && plan.Status(n) == dag.Failed && plan.Evidence(n).Get("tree") != "":
			red = append(red, n)
		case p.writes && worksInPlace(n) && !keyed(n) && !n.Once && !plan.Runs(n) && plan.Status(n) == dag.Done && !mayFollowABuild(plan, n):
			kept = append(kept, n.ID)
		}
	}
	if len(kept) == 0 || len(found.reopen)+len(found.recheck) == 0 && !x.verdicts.filesChanged(ctx, plan.State, red) {
		return rec, false
	}
	const most = 10
	again := "b3u reset " + text.ShellWord(x.graph) + " " + strings.Join(kept, " ")
	if len(kept) > most {
		again = "--fresh"
	}
	return scheduler.Record{Type: scheduler.Noted, Fact: warning("files have changed, but what has no `inputs` stays done: " +
		text.FirstFew(kept) + "; to run that again, use " + again)}, true
}

// mayFollowABuild reports whether n runs again should a node directly above it do so.
func mayFollowABuild(plan *scheduler.Plan, n *dag.Node) bool {
	return slices.ContainsFunc(n.Preds, func(pred *dag.Node) bool { return plan.Runs(pred) && plan.MayRun(pred) })
}

// Outdated returns the done nodes that no longer fit the workspace's files, each with the
// reason. Execute runs those in reopen again with all below them, and those in recheck,
// which are gates, alone. It writes nothing.
func Outdated(ctx context.Context, place runfile.Place, plan *scheduler.Plan) (reopen, recheck map[*dag.Node]string, err error) {
	x, err := newExecutor(place, Options{})
	if err != nil {
		return nil, nil, err
	}
	found := x.findOutdated(ctx, plan)
	return found.reopen, found.recheck, cmp.Or(x.surface.Close(), ctx.Err())
}
