package nodes

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/internal/sys/proc"
	"github.com/b3ubot/b3u/pal"
	"github.com/b3ubot/b3u/scheduler"
	"github.com/b3ubot/b3u/scheduler/runfile"
)

// Execute runs or resumes the graph at place. It first checks everything that can
// be checked; if that fails, the Outcome has no State and nothing has run.
// Otherwise it returns as scheduler.Run does.
func Execute(ctx context.Context, place runfile.Place, o Options) (outcome scheduler.Outcome, err error) {
	for {
		if outcome, err = execute(ctx, place, o); err != nil || !outcome.Outdated || outcome.Status != dag.Waiting {
			return outcome, err
		}
		o.Fresh, o.Begin = false, nil // files came or went during a wait, so the same run is compiled again
	}
}

func execute(ctx context.Context, place runfile.Place, o Options) (outcome scheduler.Outcome, err error) {
	if o.ToolTrail == nil {
		return outcome, errNoTrail
	}
	x, err := newExecutor(place, o)
	if err != nil {
		return outcome, err
	}
	defer func() { err = errors.Join(err, x.surface.Close()) }()
	opened, err := x.preview(ctx)
	if err != nil {
		return outcome, err
	}
	if (x.Fresh || len(opened.renewal) > 0) && (x.Authored != nil || len(opened.snapshot.Graph.Handlers()) > 0) {
		x.renewing = true
		if err := CleanUp(ctx, place, o); err != nil {
			return outcome, err
		}
	}
	if x.Authored != nil {
		authored := x.Authored
		x.Authored = nil
		if wrote, err := place.Author(authored); err != nil {
			return outcome, err
		} else if wrote {
			if opened, err = x.preview(ctx); err != nil {
				return outcome, err
			}
		}
	}
	if opened.plan.Left() == 0 && x.Compiler == nil && opened.snapshot.Clean() && !opened.snapshot.Running {
		x.builds.contents.Save()
		return scheduler.Outcome{Status: dag.Done, State: opened.plan.State}, nil
	}
	var saving sync.WaitGroup
	defer saving.Wait()
	file, err := opened.snapshot.Lock()
	if err != nil {
		return outcome, err
	}
	defer func() {
		if err == nil {
			file.Outcome = outcome.Status
		}
		err = errors.Join(err, file.Close())
	}()
	defer func() {
		saving.Go(x.builds.contents.Save) // beside the rewriting of the file, as it needs no lock
		x.builds.close(file.Graph)
	}()
	file.Observe = o.Observe
	file.SpoolBlobs(x.store.blobs)
	if file.Snapshot != opened.snapshot {
		if opened, err = x.plan(ctx, file.Snapshot); err != nil {
			return outcome, err
		}
	}
	ctx = proc.With(ctx, x.surface.Procs)
	if err := x.begin(ctx, file, opened); err != nil {
		return outcome, err
	}
	if x.Duration == nil && opened.plan.Left() > 1 {
		took := x.readDurations(file.Graph)
		x.Duration = took.of
		defer func() {
			if outcome.State != nil {
				x.saveDurations(took, outcome.State)
			}
		}()
	}
	if err := opened.commit(x, file); err != nil {
		return outcome, err
	}
	if outcome, err = x.schedule(ctx, file); err != nil || outcome.Status != dag.Done || !x.rechecks.waitEnded.Load() {
		return outcome, err
	}
	// The end of a wait rechecks the gates above it. The others' turn is now, when
	// nothing else is changing the files.
	why := reasons(x.verdicts.outdated(ctx, outcome.State, x.rechecks.gates()))
	if len(why) == 0 {
		return outcome, nil
	}
	if err := file.Commit([]scheduler.Record{scheduler.Recheck(outcome.State, why)}); err != nil {
		return outcome, err
	}
	considered := outcome.Considered
	outcome, err = x.schedule(ctx, file)
	outcome.Considered = considered
	return outcome, err
}

// schedule runs the graph, and then records what its last writers did.
func (x *executor) schedule(ctx context.Context, file *runfile.File) (scheduler.Outcome, error) {
	outcome, err := scheduler.Run(ctx, file.Pipelined(), x.Options.Options)
	if outcome.State == nil {
		return outcome, err
	}
	recordErr := x.writers.compare(ctx, outcome.State, func(notes map[string]string) error {
		rec := scheduler.Record{Type: scheduler.Noted, Notes: notes}
		outcome.State = outcome.State.After(rec)
		return file.Commit([]scheduler.Record{rec})
	})
	if err = cmp.Or(err, recordErr); err == nil && outcome.Status == dag.Done {
		if rec, due := x.goneRecord(ctx, outcome.State); due {
			err = file.Commit([]scheduler.Record{rec})
		}
	}
	if err != nil {
		return outcome, err
	}
	return outcome, x.verdicts.sweep(outcome.State, x.rechecks.gates())
}

// begin clears away what a killed executor left, before any new attempt starts.
func (x *executor) begin(ctx context.Context, file *runfile.File, opened opening) error {
	plan := opened.plan
	if err := errors.Join(x.surface.Recover(ctx), x.store.keepKilled(file, opened)); err != nil {
		return err
	}
	x.setGraph(plan.State)
	x.providers.meter = pal.NewMeter(x.Limit)
	x.providers.meter.Add(Spent(plan.State))
	if x.Begin != nil && plan.Left() > 0 {
		x.Begin(plan)
	}
	return nil
}
