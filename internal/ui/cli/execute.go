package cli

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/internal/app/metrics"
	"github.com/b3ubot/b3u/internal/app/request"
	"github.com/b3ubot/b3u/internal/app/run"
	"github.com/b3ubot/b3u/internal/app/view"
	"github.com/b3ubot/b3u/internal/compile/template"
	"github.com/b3ubot/b3u/internal/ui/exit"
	"github.com/b3ubot/b3u/internal/ui/program"
	"github.com/b3ubot/b3u/scheduler"
)

func (a *app) executeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "execute TARGET [NODE...] [NAME=VALUE...]",
		Short: "Run a graph or a step, or resume it",
		Long: `Run a graph or a step. The same command again resumes: what is done stays done,
unless its ` + "`inputs`" + ` have changed. With NODEs, only they and what they need are run.

A template takes values, and starts a new run once its last one is done.
` + "`b3u execute FILE --help`" + ` lists its parameters and nodes.

At a gate, a terminal gets the diff and a prompt. Without one the gate waits, other
branches finish, and b3u exits 3 with the command to type next.`,
		Example: `  b3u execute step.1
  b3u execute ci.dag -j 8 --keep-going
  b3u execute ci.dag test --watch --stream
  b3u execute release.dag VERSION=1.2.3
  b3u execute step.1 --dry-run`,
		SuggestFor: []string{"run", "start", "apply"},
		Args:       program.Takes(1, -1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			req := a.Request(cmd)
			req.Target = args[0]
			if req.Nodes, req.Values, err = template.SplitArgs(args[1:]); err != nil {
				return err
			}
			return a.execute(cmd.Context(), req)
		},
	}
	program.RunFlags(cmd)
	program.StreamFlag(cmd)
	cmd.Flags().Bool("watch", false, "run again whenever an input changes")
	cmd.MarkFlagsMutuallyExclusive("watch", "dry-run")
	return a.withTargetHelp(cmd)
}

// openRun matches a request to the workspace.
func (a *app) openRun(req request.Request) (r *run.Run, err error) {
	if req.Workspace, err = a.root(); err != nil {
		return nil, err
	}
	user, err := a.user()
	if err != nil {
		return nil, err
	}
	return run.Open(user, req)
}

// execute carries out a request in the workspace, with progress, and reports how it ended.
func (a *app) execute(ctx context.Context, req request.Request) error {
	r, err := a.openRun(req)
	if err != nil {
		return err
	}
	if warning := r.Target.UnreadConfig(a.Dir); warning != "" {
		a.Warn(warning)
	}
	ctx, stop := a.Interruptible(ctx)
	defer stop()
	if req.DryRun {
		return a.waysOn(r.Request, a.dryRun(ctx, r))
	}
	exporter, err := a.StartMetrics(req.MetricsAddr, req.MetricsFile, req.MetricsLabels)
	if err != nil {
		return err
	}
	defer a.CloseMetrics(exporter)
	if req.Watch {
		return a.watch(ctx, r, exporter)
	}
	_, err = a.carryOut(ctx, r, exporter)
	return err
}

func (a *app) carryOut(ctx context.Context, r *run.Run, exporter *metrics.Exporter) (run.Outcome, error) {
	began, progress := time.Now(), a.NewProgress()
	if r.Request.Stream {
		to := a.Out
		if a.JSON {
			to = a.Err
		}
		progress.Output = a.NewOutput(to)
		r.Options.Stream = progress.Output.Write
	}
	r.Options.Ask, r.Options.Begin, r.Options.Observe = a.Asker(r.Target.Place, a.promptEditor(r)), progress.Begin, progress.Observe
	if !r.Request.Watch {
		collect := program.PrepareHeap(r.Target.StateFile().File())
		r.Options.Begin = func(plan *scheduler.Plan) {
			if plan.Left() > 100 || r.Request.Wait { // a run that goes on makes garbage
				collect()
			}
			progress.Begin(plan)
		}
	}
	a.announceDropped(r)
	ended := r.Execute(ctx, exporter)
	progress.Stop()
	return ended, a.report(ctx, r, ended, time.Since(began))
}

func (a *app) report(ctx context.Context, r *run.Run, ended run.Outcome, took time.Duration) error {
	if ended.State == nil {
		return a.waysOn(r.Request, ended.Err)
	}
	if ended.Warning != nil {
		a.Warn(ended.Warning)
	}
	look := sync.OnceValue(ended.Look)
	if ended.Status != dag.Done && ended.Status != view.Interrupted {
		a.printFailures(look())
	} else if ended.Status == dag.Done && ended.Considered > 0 && view.HasVerdicts(ended.State) && look().CheckVerdicts(ctx) == nil {
		a.warnOfOutdated(look())
	}
	if !a.JSON {
		a.printSummary(r.Request, ended, took)
		return exit.For(ended.Status, errors.Join(ended.Err, ended.Reported()))
	}
	report := look().Report()
	if report.Status = ended.Status; ended.Err != nil {
		report.Error = ended.Err.Error()
	}
	return exit.For(ended.Status, errors.Join(ended.Err, a.PrintJSON(report), ended.Reported()))
}
