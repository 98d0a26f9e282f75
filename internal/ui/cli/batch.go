package cli

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/internal/app/batch"
	"github.com/b3ubot/b3u/internal/app/decide"
	"github.com/b3ubot/b3u/internal/app/request"
	"github.com/b3ubot/b3u/internal/ui/batchui"
	"github.com/b3ubot/b3u/internal/ui/program"
)

// batchCommand gives cmd the arguments that every batch command takes, and has them
// read before run is called.
func batchCommand(b *batchui.Args, cmd *cobra.Command, run func(*cobra.Command) error) *cobra.Command {
	b.Register(cmd.Flags())
	b.RegisterRemotes(cmd.Flags())
	cmd.Args = program.Takes(1, -1)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := b.Read(cmd.Context(), args); err != nil {
			return err
		}
		return run(cmd)
	}
	return cmd
}

func (a *app) batchRunCommand() *cobra.Command {
	b := batchui.NewArgs(a.Program)
	cmd := &cobra.Command{
		Use:   "batch TARGET [DIR|URL...] [NAME=VALUE...] [--workspaces FILE] [--from FORGE:OWNER]",
		Short: "Run a graph or a step in many workspaces, up to pull requests",
		Long: `Run TARGET in every workspace. A step is each workspace's own. A .dag file is never
written to: each workspace runs a copy, steps/NAME.dag.

One workspace's failure stops no other, and the same command again resumes. Gates
do not prompt: they wait, and ` + "`b3u batch approve`" + ` shows each distinct diff once.
--max-tokens and --max-cost bound the whole batch, over all its resumes.

Git URLs, and the repositories that --from lists, are cloned under --clone-dir. A
batch that clones or opens pull requests asks about each review if it has a
terminal, and then carries on.

Exit codes: 1 if any workspace failed, else 3 if any waits, else 0.`,
		Example: `  b3u batch change.dag 'repos/*' -p 8
  b3u batch approve change.dag 'repos/*'
  b3u batch bump.dag --from github:acme --match 'service-*'
  b3u batch step.1 --workspaces repos.txt --max-cost 20`,
	}
	program.RunFlags(cmd)
	parallel := cmd.Flags().IntP("parallel", "p", batch.DefaultParallel(), "run `N` workspaces at once")
	cmd.Flags().Bool("fail-fast", false, "start no further workspace once one has failed")
	batchCommand(b, cmd, func(cmd *cobra.Command) error {
		if *parallel < 1 {
			return fmt.Errorf("-p is %d, so nothing ran; give 1 or more", *parallel)
		}
		return a.runBatch(cmd.Context(), b, a.Request(cmd))
	})
	cmd.AddCommand(a.batchNewCommand(), a.batchStatusCommand(), a.batchApproveCommand(), a.batchRejectCommand(), a.batchRatifyCommand())
	return cmd
}

func (a *app) runBatch(ctx context.Context, b *batchui.Args, req request.Request) (err error) {
	if err := b.Job.CheckValues(); err != nil {
		return err
	}
	req.Values = b.Job.Values
	req.Again = b.Again(req)
	pool := batch.Pool{Runner: batch.Runner{Job: b.Job, Request: req}}
	if pool.User, err = a.user(); err != nil {
		return err
	}
	if err := pool.Check(b.List); err != nil {
		return err
	}
	ctx, stop := a.Interruptible(ctx)
	defer stop()
	if !req.DryRun {
		if pool.Metrics, err = a.StartMetrics(req.MetricsAddr, req.MetricsFile, req.MetricsLabels); err != nil {
			return err
		}
		defer a.CloseMetrics(pool.Metrics)
	}
	for _, warning := range b.Job.Warnings {
		a.Warn(warning)
	}

	began, progress, hinted := time.Now(), batchui.NewProgress(a.Console, len(b.List)), false
	pool.Counts = func(counts map[dag.Status]int) { progress.Counts(counts) }
	if a.Interactive && !a.JSON && !req.Wait && !req.DryRun && (b.Job.OpensRequests() || slices.ContainsFunc(b.List, func(w batch.Workspace) bool { return w.URL != "" })) {
		pool.Review = func(waiting []batch.Workspace) {
			progress.Stop()
			r := &batchReview{app: a, batch: b, answer: decide.Answer{Approve: true}}
			if err := r.pass(ctx, waiting); err != nil {
				a.Warn(err)
			}
			progress = batchui.NewProgress(a.Console, len(b.List))
		}
	}
	pool.Ended = func(r batch.Result) {
		if progress.Ended(r); req.Wait && r.Status == dag.Waiting && !hinted {
			hinted = true
			a.Log(a.Err.Sprintf("To review, from another terminal: %s\n", b.Verb("approve")))
		}
	}
	report := pool.Run(ctx, b.List)
	progress.Stop()
	summary := b.Summary(pool.Request.Raised(report.Needs()).Command())
	summary.Took = time.Since(began)
	return b.End(ctx, summary, report, req.DryRun)
}
