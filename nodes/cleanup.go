package nodes

import (
	"context"
	"errors"

	"github.com/b3ubot/b3u/internal/sys/proc"
	"github.com/b3ubot/b3u/scheduler"
	"github.com/b3ubot/b3u/scheduler/runfile"
)

// CleanUp runs the handlers and clean-ups that the run at place still owes, and nothing
// else. Call it before a run is given up: their nodes' outputs go with it. Execute does
// so before a new run. A clean-up that fails is recorded, and is no error.
func CleanUp(ctx context.Context, place runfile.Place, o Options) (err error) {
	if o.ToolTrail == nil {
		return errNoTrail
	}
	o.Begin, o.Compiler = nil, nil
	x, err := newExecutor(place, o)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, x.surface.Close()) }()
	snapshot, unreadable := runfile.Read(place, x.Kinds)
	if unreadable != nil || len(snapshot.Graph.Handlers()) == 0 {
		return nil //nolint:nilerr // there is no run that could owe anything
	}
	plan, err := scheduler.PlanCleanUp(snapshot.State(), x.Options.Options)
	if plan == nil {
		return err
	}
	file, err := snapshot.Lock()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	file.Observe = o.Observe
	ctx = proc.With(ctx, x.surface.Procs)
	if err := x.begin(ctx, file, opening{plan: plan}); err != nil {
		return err
	}
	return scheduler.CleanUp(ctx, file, x.Options.Options)
}

var errNoTrail = errors.New("the tool trail cannot be switched off; set Options.ToolTrail")
