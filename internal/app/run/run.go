// Package run carries out a request. The command line, batches and the fleet all
// start, resume and reset runs here.
package run

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/dagmodel"
	"github.com/b3ubot/b3u/internal/app/decide"
	"github.com/b3ubot/b3u/internal/app/events"
	"github.com/b3ubot/b3u/internal/app/lifecycle"
	"github.com/b3ubot/b3u/internal/app/metrics"
	"github.com/b3ubot/b3u/internal/app/request"
	"github.com/b3ubot/b3u/internal/app/setup"
	"github.com/b3ubot/b3u/internal/app/view"
	"github.com/b3ubot/b3u/nodes"
	"github.com/b3ubot/b3u/pal"
	"github.com/b3ubot/b3u/scheduler"
	"github.com/b3ubot/b3u/scheduler/runfile"
)

// Run is a request that has been matched to its workspace and target.
type Run struct {
	Request   request.Request
	Workspace *setup.Workspace
	Target    lifecycle.Target
	// Options start from the request. A front end adds Ask, Begin and Observe.
	Options nodes.Options
	// Follow, if set, is given the run's events on a goroutine of its own.
	Follow func(events.Event)

	user *setup.User
}

// Open reads the configuration and finds the target. It writes nothing.
func Open(user *setup.User, req request.Request) (*Run, error) {
	r, err := open(user, req)
	if err != nil {
		return r, err
	}
	if completed, differs := r.completed(); differs {
		return open(user, completed)
	}
	return r, nil
}

func open(user *setup.User, req request.Request) (*Run, error) {
	user, err := user.With(req)
	if err != nil {
		return nil, err
	}
	r := &Run{Request: req, user: user}
	if r.Workspace, err = user.Workspace(req.Workspace); err != nil {
		return nil, err
	}
	r.Options = r.Workspace.Options()
	r.Options.Wait, r.Options.KeepGoing, r.Options.Fresh = req.Wait, req.KeepGoing, req.Fresh
	r.Options.Nodes = req.Nodes
	r.Options.Ignored = append(r.Options.Ignored, r.Workspace.Inside(req.MetricsFile)...)
	if err := r.findTarget(); err != nil {
		return nil, err
	}
	r.Request.Target = r.Target.Name()
	return r, r.openTemplate()
}

func (r *Run) findTarget() (err error) {
	switch req := r.Request; {
	case req.Ask != nil:
		r.Target, err = lifecycle.PrepareAsk(r.Workspace, *req.Ask, &r.Options)
	case req.Template != nil:
		r.Options.Authored = req.Template
		r.Target.Place, err = runfile.Locate(req.Workspace, req.Target)
		r.Target.Template = dagmodel.IsTemplate(bytes.NewReader(req.Template))
	default:
		r.Target, err = lifecycle.Resolve(req.Workspace, req.Target)
	}
	return err
}

// Share makes the run draw on a batch's budget, which may be nil. The request's
// limits then bound the batch, so they do not lift the workspace's own.
func (r *Run) Share(budget *pal.Meter) {
	r.Options.Shared = budget
	own, limit := r.Workspace.Config.OwnLimit, &r.Options.Limit
	if own.Tokens > 0 && (limit.Tokens == 0 || own.Tokens < limit.Tokens) {
		limit.Tokens, r.Request = own.Tokens, r.Request.WithFlag("max-tokens", strconv.FormatInt(own.Tokens, 10))
	}
	if own.Cost > 0 && (limit.Cost == 0 || own.Cost < limit.Cost) {
		limit.Cost, r.Request = own.Cost, r.Request.WithFlag("max-cost", strconv.FormatFloat(own.Cost, 'f', -1, 64))
	}
}

// leftToBatch refuses every provider to a run that goes on outside its batch. Only the
// batch knows how much of the limit is left.
func (r *Run) leftToBatch(byName func(string) (*pal.Client, error)) func(string) (*pal.Client, error) {
	return func(name string) (*pal.Client, error) {
		client, _ := byName(name) // the batch reports a fault
		return client, fmt.Errorf("%s shares its batch's budget, so alone it calls no provider; give `b3u resume` a --max-tokens or --max-cost of its own, or go on with the batch: %s",
			r.Target.Name(), cmp.Or(r.Request.Batch.Again, "run it again"))
	}
}

// DryRun returns what Execute would do, having written nothing.
func (r *Run) DryRun(ctx context.Context) (*scheduler.Plan, map[*dag.Node]nodes.Egress, error) {
	return lifecycle.DryRun(ctx, r.Workspace, r.Target, r.Options)
}

// Execute runs or resumes the target. The exporter may be nil.
func (r *Run) Execute(ctx context.Context, exporter *metrics.Exporter) Outcome {
	o := r.Options
	if r.Request.Yes {
		o.Ask = decide.Yes(o.Ask)
	}
	if r.Request.SharesBudget() && o.Shared == nil {
		o.Provider = r.leftToBatch(o.Provider)
	}
	exporter.Watch(r.Workspace, &o)
	end := r.connect(&o)
	// The request is stored only once the graph is locked and has work, so a command
	// that is refused does not replace that of the run that it failed to join.
	result, err := lifecycle.Execute(ctx, r.Workspace, r.Target, o, r.starting)
	outcome := classify(ctx, result, err)
	end(outcome)
	exporter.End(r.Workspace.Root, outcome.Status, outcome.State)
	return outcome
}

func (r *Run) starting() error {
	if r.Target.Template && r.Request.Template != nil {
		if err := lifecycle.Install(r.Target, r.Request.Template); err != nil {
			return err
		}
	}
	// A run that only waits needs no provider, so it would not refuse a mistyped one.
	if c := r.Workspace.Config; c.Overridden("provider") && c.Providers[c.Provider].Type == "" {
		return nil
	}
	return request.Save(r.Target.Place, r.Request)
}

// Outcome is how a run ended. Its Status may also be view.Interrupted, and its State
// is nil if nothing ran.
type Outcome struct {
	lifecycle.Result
	// Err is what stopped the run, other than a node's failure.
	Err error
	// Warning is a fault that lost nothing.
	Warning error
}

func classify(ctx context.Context, result lifecycle.Result, err error) Outcome {
	o := Outcome{Result: result, Err: err}
	switch {
	case ctx.Err() != nil && result.State == nil:
		o.Status, o.Err = view.Interrupted, context.Cause(ctx)
	case ctx.Err() != nil && result.Status != dag.Done:
		o.Status = view.Interrupted
	case result.State != nil && errors.Is(err, runfile.ErrLeftAlone):
		o.Err, o.Warning = nil, err
	case err != nil:
		o.Status = dag.Failed
	}
	return o
}
