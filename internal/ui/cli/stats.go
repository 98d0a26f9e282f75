package cli

import (
	"cmp"
	"fmt"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/b3ubot/b3u/internal/app/history"
	"github.com/b3ubot/b3u/internal/app/lifecycle"
	"github.com/b3ubot/b3u/internal/sys/text"
	"github.com/b3ubot/b3u/internal/ui/program"
)

func (a *app) statsCommand() *cobra.Command {
	var since time.Time
	cmd := &cobra.Command{
		Use:   "stats [TARGET]",
		Short: "Show each node's failures, flakiness, time and cost over its runs",
		Long: `Show each node's runs, failed attempts, flakiness, median and worst time, and cost,
slowest first. A node is flaky in a run if it passed straight after a failure, with
no change on record between the two. Without TARGET, take the last ask or the only run.`,
		Example: `  b3u stats nightly.dag
  b3u stats nightly.dag --since 7d`,
		Args: program.Takes(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			name, err := a.named(cmd, args, lifecycle.ToRead)
			if err != nil {
				return err
			}
			t, err := a.target(name)
			if err != nil {
				return err
			}
			stats, damage := history.Statistics(t.Place, since)
			switch {
			case a.JSON:
				err = a.PrintJSON(stats)
			case len(stats.Nodes) > 0:
				err = a.printStats(stats)
			case damage == nil:
				a.Out.Printf("%s has no attempts on record for that time.\n", t.Name())
			}
			return cmp.Or(err, incomplete(damage))
		},
	}
	cmd.Flags().Var(moment{&since}, "since", "count only from `WHEN`: an age such as 7d, a date or a time")
	return cmd
}

func (a *app) printStats(stats history.Stats) error {
	table := tabwriter.NewWriter(a.Out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NODE\tRUNS\tREUSED\tFAILURES\tFLAKY\tMEDIAN\tWORST\tCOST")
	for _, n := range stats.Nodes {
		flaky, median, worst := "-", "-", "-"
		if n.Flaky > 0 {
			flaky = fmt.Sprintf("%d (%.0f%%)", n.Flaky, 100*n.Flakiness)
		}
		if n.Attempts > 0 {
			median, worst = seconds(n.MedianSeconds), seconds(n.WorstSeconds)
		}
		fmt.Fprintf(table, "%s\t%d\t%d\t%d\t%s\t%s\t%s\t%s\n", text.VisibleLine(n.ID), n.Runs, n.Reused, n.Failures, flaky, median, worst, cost(n.Spent))
	}
	fmt.Fprintf(table, "From %s.\n", text.Count(stats.Runs, "run"))
	return table.Flush()
}
