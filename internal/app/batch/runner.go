package batch

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/internal/app/metrics"
	"github.com/b3ubot/b3u/internal/app/request"
	"github.com/b3ubot/b3u/internal/app/run"
	"github.com/b3ubot/b3u/internal/app/setup"
	"github.com/b3ubot/b3u/internal/app/view"
	"github.com/b3ubot/b3u/nodes"
	"github.com/b3ubot/b3u/pal"
)

// Runner runs a job in one workspace at a time, on any number of goroutines.
// Gates never prompt: they park.
type Runner struct {
	User *setup.User
	Job  *Job
	// Request is the batch's own, and names no workspace.
	Request request.Request
	// Budget, if set, is shared by the runs, which add only new spending to it.
	Budget *pal.Meter
	// Metrics, if set, is told of every run.
	Metrics *metrics.Exporter
	// Adjust, if set, may add to the options of each run.
	Adjust func(*nodes.Options)
}

// Limit returns the budget that the batch's workspaces share. The error is for a
// request with a bad value.
func (r *Runner) Limit() (pal.Limit, error) {
	user, err := r.User.With(r.Request)
	if err != nil {
		return pal.Limit{}, err
	}
	return user.Limit(), nil
}

// Run runs or resumes one workspace. Whatever goes wrong is in the Result.
func (r *Runner) Run(ctx context.Context, w Workspace) Result {
	last := r.Job.lastOpened(w)
	r.keepRequest(w, last) // a batch that was killed has not noted it
	result := r.run(ctx, w)
	r.keepRequest(w, result.request)
	return r.Job.withEarlierRequest(w, result, last)
}

func (r *Runner) run(ctx context.Context, w Workspace) Result {
	if !r.Request.DryRun {
		if err := r.prepare(ctx, w); err != nil && ctx.Err() != nil {
			return Result{Path: w.Path, Status: view.Interrupted}
		} else if err != nil {
			r.Metrics.End(w.Name(), dag.Failed, nil)
			return Failure(w, err)
		}
	}
	if result, is := withoutRun(w); is {
		if result.Status == dag.Pending { // in a dry run
			result.Ran, result.WouldRun = 1, []string{"(clone, then all nodes)"}
		}
		r.Metrics.End(w.Name(), result.Status, nil)
		return result
	}
	one, err := r.open(w)
	if err == nil && r.Request.DryRun {
		return dryRun(ctx, w, one)
	}
	var replaced bool
	if err == nil {
		replaced, err = r.Job.keepReplaced(one.Target.Place)
	}
	if err != nil {
		r.Metrics.End(w.Name(), dag.Failed, nil)
		return Failure(w, err)
	}
	if r.Adjust != nil {
		r.Adjust(&one.Options)
	}
	ended := one.Execute(ctx, r.Metrics)
	result := r.result(ctx, w, one, ended)
	_ = ended.Reported() // without it, an execute in that workspace only reports the run again
	if ended.State == nil {
		result.Spent = r.Job.Spent(w)
	} else {
		r.Job.markCopied(one.Target.Place)
		result.Spent, result.Ran, result.Replaced = nodes.Spent(ended.State), ended.Considered, replaced
		if ended.Status == view.Interrupted || ended.Err != nil { // it may have opened a request first
			outcome := nodes.NewReader(one.Target.Place, ended.State).Delivery()
			result.URL, result.request = outcome.URL, requestOf(outcome)
		}
	}
	return result
}

func (r *Runner) result(ctx context.Context, w Workspace, one *run.Run, ended run.Outcome) Result {
	switch {
	case ended.Status == view.Interrupted:
		return Result{Path: w.Path, Status: ended.Status}
	case ended.Status == dag.Done:
		v := ended.Look().View
		_ = v.CheckVerdicts(ctx) // it is done all the same, and `batch status` reports the fault
		return describe(w, v, dag.Done)
	case ended.Err != nil:
		return Failure(w, ended.Err)
	}
	v := ended.Look().View
	result := describe(w, v, ended.Status)
	shared, _ := r.Limit() // run.Open has checked the request
	// A workspace's own lower limit stops no other, and no flag of the batch lifts it.
	if result.OverBudget = v.OverBudget() && r.Budget != nil && one.Options.Limit == shared; !result.OverBudget {
		result.NeedsTokens, result.NeedsCost = 0, 0
	}
	result.Parking = park(v)
	return result
}

// Renew begins a new run in a workspace, as Fresh does, but runs nothing.
func (r *Runner) Renew(ctx context.Context, w Workspace) Result {
	if !w.Uncloned() {
		last := r.Job.lastOpened(w)
		r.keepRequest(w, last)
		if err := r.renew(ctx, w); err != nil {
			return r.Job.withEarlierRequest(w, Failure(w, err), last)
		}
	}
	return Result{Path: w.Path, Status: dag.Pending}
}

func (r *Runner) renew(ctx context.Context, w Workspace) error {
	if w.URL != "" {
		if err := r.restart(ctx, w); err != nil {
			return err
		}
	}
	one, err := r.open(w)
	if err != nil {
		return err
	}
	return one.Renew(ctx)
}

// open makes the batch's request into one workspace's.
func (r *Runner) open(w Workspace) (*run.Run, error) {
	if _, err := r.Job.Target(w); err != nil {
		return nil, err
	}
	whole := r.Request
	whole.Values = r.Job.Values
	if whole.Shared = r.Budget != nil; !whole.Shared {
		whole.Again = ""
	}
	one, err := run.Open(r.User, request.Request{
		Workspace: w.Root, Target: r.Job.Name, Template: r.Job.Template, Values: r.Job.Values,
		Options: r.Request.Options, Variables: r.Request.Variables, ConfigFile: r.Request.ConfigFile, Batch: &whole,
	})
	if err != nil {
		return nil, err
	}
	one.Share(r.Budget)
	one.Options.LeaveFinished = true
	if inside, err := filepath.Rel(w.Root, r.Job.File); err == nil && filepath.IsLocal(inside) {
		one.Options.Protected = append(one.Options.Protected, inside)
	}
	return one, nil
}

// Check refuses a bad value, a missing token or a misspelt --provider once, rather than in every workspace.
func (r *Runner) Check(list []Workspace) error {
	user, err := r.User.With(r.Request)
	name := r.Request.Flags["provider"]
	i := slices.IndexFunc(list, func(w Workspace) bool { return w.Root != "" })
	if err == nil {
		err = r.checkTokens(list)
	}
	if err != nil || name == "" || i < 0 {
		return err
	}
	w, err := user.Workspace(list[i].Root)
	if err != nil {
		return nil // that workspace's own fault, which its run reports
	}
	if _, defined := w.Config.Providers[strings.ToLower(name)]; !defined {
		_, err = w.Client(name)
	}
	return err
}

func dryRun(ctx context.Context, w Workspace, one *run.Run) Result {
	plan, egress, err := one.DryRun(ctx)
	if err != nil {
		return Failure(w, err)
	}
	r := Result{Path: w.Path, Status: dag.Done, Spent: nodes.Spent(plan.State), Ran: plan.Left()}
	const mostNamed = 50
	for _, n := range plan.Graph.Order() {
		if !plan.Runs(n) {
			continue
		}
		if r.Status = dag.Pending; len(r.WouldRun) < mostNamed {
			r.WouldRun = append(r.WouldRun, strings.Clone(n.ID))
		}
		if r.WouldSend += egress[n].Tokens; egress[n].Refusal != "" && r.Error == "" {
			r.setError(w, n.ID+" would be refused: "+egress[n].Refusal)
		}
	}
	return r
}
