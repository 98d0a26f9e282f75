package run

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/internal/app/lifecycle"
	"github.com/b3ubot/b3u/internal/app/view"
	"github.com/b3ubot/b3u/nodes"
	"github.com/b3ubot/b3u/scheduler"
	"github.com/b3ubot/b3u/scheduler/runfile"
)

// Reset clears the evidence of the named nodes and their descendants, or of all
// nodes if none is named, and returns the ids of those that had any. It first mends a
// merge conflict that is only in evidence. If a handler or a clean-up would be forgotten, it
// calls open for the run, and first runs those that are still to come, as a new run does.
func Reset(ctx context.Context, place runfile.Place, ids []string, open func() (*Run, error)) (cleared []string, err error) {
	mended, err := place.ResolveConflict()
	if err != nil {
		return nil, err
	}
	snapshot, err := view.Read(place)
	if err != nil {
		return nil, err
	}
	if place.Template && len(snapshot.Graph.Nodes) == 0 { // it has never run
		return []string{}, nil
	}
	named, err := findNodes(snapshot.Graph, ids) // before the lock, which writes
	if err != nil {
		return nil, err
	}
	// Evidence that came with a clone is about another machine.
	if owed := forgotten(snapshot.State(), named); owed != nil && !snapshot.Running && (lifecycle.Target{Place: place}).HasJournal() {
		r, err := open()
		if err == nil {
			err = nodes.CleanUp(ctx, place, r.Options)
		}
		if err != nil {
			return nil, fmt.Errorf("%s is still to run, so nothing was cleared: %w", owed.ID, err)
		}
	}
	file, err := snapshot.Lock()
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	if named, err = findNodes(file.Graph, ids); err != nil {
		return nil, err
	}
	rec := nodes.Reset(file.State(), named...)
	cleared = []string{}
	for _, c := range rec.Changes {
		cleared = append(cleared, c.Node)
	}
	for _, id := range mended {
		if len(ids) > 0 && !slices.Contains(cleared, id) {
			cleared = append(cleared, id)
		}
	}
	return cleared, file.Commit([]scheduler.Record{rec})
}

// forgotten returns an on node that is still to come, and would not be after a reset, or nil.
func forgotten(s *scheduler.State, named []*dag.Node) *dag.Node {
	if len(s.Graph.Handlers()) == 0 {
		return nil
	}
	o := scheduler.Options{Kinds: nodes.Kinds()}
	before, _ := scheduler.PlanCleanUp(s, o) // what cannot be planned cannot be run
	if before == nil {
		return nil
	}
	after, _ := scheduler.PlanCleanUp(s.After(scheduler.Reset(s, named...)), o)
	for _, n := range s.Graph.Handlers() {
		if before.Owed(n) && (after == nil || !after.Owed(n)) {
			return n
		}
	}
	return nil
}

func findNodes(g *dag.Graph, ids []string) (found []*dag.Node, err error) {
	for _, id := range ids {
		named, err := view.FindNodes(g, id)
		if err != nil {
			return nil, err
		}
		found = append(found, named...)
	}
	return found, nil
}

// Renew begins a new run, as Fresh does, but runs nothing. Like Fresh, it leaves a
// target alone that would be refused.
func (r *Run) Renew(ctx context.Context) error {
	r.Options.Fresh = true
	if _, _, err := r.DryRun(ctx); err != nil {
		return err
	}
	if r.Target.Template && !r.Target.HasJournal() {
		return nil
	}
	if err := nodes.CleanUp(ctx, r.Target.Place, r.Options); err != nil {
		return err
	}
	file, err := runfile.Open(r.Target.Place, nodes.Kinds())
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return errors.Join(file.Commit([]scheduler.Record{nodes.Fresh(file.State())}), file.Close())
}
