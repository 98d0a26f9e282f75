package nodes

import (
	"context"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/internal/sys/proc"
	"github.com/b3ubot/b3u/scheduler"
	"github.com/b3ubot/b3u/scheduler/runfile"
)

// opening is what a run does before its first node, and the plan that follows.
type opening struct {
	snapshot *runfile.Snapshot
	// records are still to be committed: a fresh start, or the Revision and then the
	// reopening of what changed files have outdated.
	records []scheduler.Record
	revises bool
	// renewal, if set, ends a template's last run, before its record gets the plan's graph.
	renewal []scheduler.Record
	plan    *scheduler.Plan
}

// preview reads the graph as Execute would leave it, and plans its run.
func (x *executor) preview(ctx context.Context) (opening, error) {
	if x.place.Template && x.Compiler == nil {
		return opening{}, errNoCompiler(x.place)
	}
	defer x.builds.contents.Prefetch()()
	snapshot, err := x.place.Preview(x.Authored, x.Kinds)
	if err != nil {
		return opening{}, err
	}
	return x.plan(ctx, snapshot)
}

// plan records nothing. It refuses a run that would stop half way.
func (x *executor) plan(ctx context.Context, snapshot *runfile.Snapshot) (o opening, err error) {
	o.snapshot = snapshot
	state := snapshot.State()
	add := func(rec scheduler.Record) { o.records, state = append(o.records, rec), state.After(rec) }
	if x.Compiler != nil {
		g, anew, err := x.Compiler.Compile(ctx, snapshot, x.Fresh || x.renewing)
		if err != nil {
			return o, err
		}
		if anew {
			add(x.freshRecord(state, g))
		}
		o.renewal, o.records, state = o.records, nil, state.ForGraph(g)
	} else if x.Fresh {
		add(x.freshRecord(state, state.Graph))
	} else if rec, due := x.rewinds.revision.record(state); due {
		add(rec)
		o.revises = true
	}
	if o.plan, err = scheduler.PlanRun(state, x.Options.Options); err != nil {
		return o, err
	}
	if o.plan.Left() == 0 && x.LeaveFinished {
		return o, nil
	}
	ctx = proc.With(ctx, x.surface.Procs)
	found := x.findOutdated(ctx, o.plan)
	if records := found.records(state); len(records) > 0 {
		for _, rec := range records {
			add(rec)
		}
		if o.plan, err = scheduler.PlanRun(state, x.Options.Options); err != nil {
			return o, err
		}
	}
	if o.plan.Left() > 0 {
		if rec, due := x.keptRecord(ctx, o.plan, found); due {
			o.records = append(o.records, rec)
		}
	}
	if ctx.Err() != nil {
		return o, context.Cause(ctx)
	}
	return o, preflight(x, o.plan)
}

// freshRecord begins a new run, of the graph next.
func (x *executor) freshRecord(s *scheduler.State, next *dag.Graph) scheduler.Record {
	rec := scheduler.Fresh(s)
	if x.Fresh { // a template's next run comes by itself, and leaves what is up to date
		rec = forceRerun(rec, next)
	}
	delete(rec.Notes, byProductsNote)
	if x.Revision != nil {
		rec.Notes[revisedNote] = x.Revision.ID
	}
	return rec
}

// commit makes the opening durable.
func (o opening) commit(x *executor, file *runfile.File) error {
	if o.revises {
		if _, err := x.store.blobs.Put(x.rewinds.revision.blob()); err != nil {
			return err
		}
	}
	if len(o.renewal) > 0 {
		if err := file.Commit(o.renewal); err != nil {
			return err
		}
	}
	if x.Compiler != nil {
		if err := file.Revise(o.plan.Graph); err != nil {
			return err
		}
	}
	if len(o.records) == 0 {
		return nil
	}
	return file.Commit(o.records)
}
