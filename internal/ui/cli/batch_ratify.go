package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/internal/app/batch"
	"github.com/b3ubot/b3u/internal/sys/text"
	"github.com/b3ubot/b3u/internal/ui/batchui"
	"github.com/b3ubot/b3u/internal/ui/console"
	"github.com/b3ubot/b3u/internal/ui/exit"
)

func (a *app) batchRatifyCommand() *cobra.Command {
	var yes bool
	b := batchui.NewArgs(a.Program)
	cmd := batchCommand(b, &cobra.Command{
		Use:   "ratify STEP [DIR...] [--workspaces FILE]",
		Short: "Agree to a step in many workspaces, once for each distinct plan",
		Long: `Agree to each workspace's own step, with every LEAN as the answer. Identical plans
are shown once, and steps that are ratified already are left alone.

A terminal gets a prompt for each plan. Without one the plans are printed, nothing
is ratified, and b3u exits 3; --yes ratifies them all.`,
		Example: `  b3u batch ratify step.1 'repos/*'
  b3u batch step.1 'repos/*'`,
	}, func(cmd *cobra.Command) error { return a.ratifyBatch(cmd.Context(), b, yes) })
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "accept every plan and every LEAN")
	return cmd
}

func (a *app) ratifyBatch(ctx context.Context, b *batchui.Args, yes bool) error {
	start := b.Resume(b.Job.LastRequest(b.List).Command())
	if b.Job.Template != nil {
		return fmt.Errorf("%s is a graph, which needs no ratification; run it with: %s", b.Typed[0], start)
	}
	r := batch.NewRatification(b.Job, b.List)
	for _, plan := range r.Plans {
		if yes || a.agreesToPlan(ctx, r, plan) {
			r.Ratify(ctx, plan)
		}
	}
	report := batch.NewReport(r.Results)
	if a.JSON {
		return exit.For(report.Status, a.PrintJSON(report))
	}
	batchui.Summary{}.PrintCauses(a.Out, report)
	a.Out.Printf("%s is ratified in %d of %s.\n", b.Job.Name, report.Counts[dag.Done], text.Count(len(b.List), "workspace"))
	if report.Counts[dag.Waiting] > 0 {
		a.Out.Printf("To accept the rest: %s\n", b.Verb("ratify", "--yes"))
	} else if report.Counts[dag.Done] > 0 {
		a.Out.Printf("Next: %s\n", start)
	}
	return exit.For(report.Status, nil)
}

// agreesToPlan shows a plan, and asks if there is somebody to ask.
func (a *app) agreesToPlan(ctx context.Context, r *batch.Ratification, plan *batch.Plan) bool {
	t, s := r.Load(plan.Members[0])
	if a.JSON || s == nil || s.PlanDigest() != plan.Digest {
		return false
	}
	out := a.Out
	if a.Interactive {
		a.Forget()
		out = a.Err
	}
	out.Printf("%s %s\n\n", console.Yellow("The plan in "+text.Count(len(plan.Members), "workspace")+":"),
		batchui.Some(len(plan.Members), func(k int) string { return r.Results[plan.Members[k]].Path }))
	a.printPlan(out, t, s)
	if !a.Interactive {
		return false
	}
	reply, _ := a.ReadLine(ctx, "Ratify it, with its LEANs? [y]es, [l]ater:") // no answer is later
	return strings.EqualFold(reply, "y") || strings.EqualFold(reply, "yes")
}
