package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/internal/app/events"
	"github.com/b3ubot/b3u/internal/app/history"
	"github.com/b3ubot/b3u/internal/app/lifecycle"
	"github.com/b3ubot/b3u/internal/sys/text"
	"github.com/b3ubot/b3u/internal/ui/console"
	"github.com/b3ubot/b3u/internal/ui/exit"
	"github.com/b3ubot/b3u/internal/ui/program"
)

func (a *app) runsCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "runs [TARGET]",
		Short: "List a target's runs",
		Long: `List a target's runs, oldest first. A new run begins with --fresh, and in a template
once the last one is done; a resume goes on with the same run. status, logs and
diff show any of them with --run N. Without TARGET, take the last ask or the only run.`,
		Example: `  b3u runs nightly.dag
  b3u logs nightly.dag test --run 3`,
		SuggestFor: []string{"history"},
		Args:       program.Takes(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			name, err := a.named(cmd, args, lifecycle.ToRead)
			if err != nil {
				return err
			}
			t, err := a.target(name)
			if err != nil {
				return err
			}
			runs, damage := history.Runs(t)
			switch {
			case a.JSON:
				err = a.PrintJSON(map[string]any{"runs": append([]events.Run{}, runs...)})
			case len(runs) > 0:
				err = a.printRuns(runs)
			case damage == nil:
				a.Out.Printf("%s has not run in this copy of the workspace.\n", t.Name())
			}
			return cmp.Or(err, incomplete(damage))
		},
	}
}

// incomplete is the error of a command that has shown what it could read of a damaged journal.
func incomplete(damage error) error {
	if damage == nil {
		return nil
	}
	return exit.With(exit.Failed, fmt.Errorf("%w; this is what could be read, see `b3u audit`", damage))
}

func (a *app) printRuns(runs []events.Run) error {
	table := tabwriter.NewWriter(a.Out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "RUN\tSTARTED\tTIME\tSTATUS\tCOST\tVALUES\tFAILED")
	for _, run := range runs {
		fmt.Fprintf(table, "%d\t%s\t%s\t%s\t%s\t%s\t%s\n", run.Number, localTime(run.Started), seconds(run.Seconds), text.VisibleLine(string(run.Status)),
			cost(run.Spent), cmp.Or(arguments(run), "-"), cmp.Or(text.VisibleLine(text.FirstFew(run.Failed)), "-"))
	}
	return table.Flush()
}

func localTime(t time.Time) string { return t.Local().Format(time.DateTime) }

func seconds(s float64) string { return console.Duration(time.Duration(s * float64(time.Second))) }

func cost(s events.Spent) string {
	switch tokens := s.TokensIn + s.TokensOut; {
	case s.Cost != nil && *s.Cost > 0:
		return fmt.Sprintf("$%.4f", *s.Cost)
	case tokens > 0:
		return console.Tokens(tokens, !s.AtLeast)
	case s.Cost == nil:
		return "unknown"
	}
	return "-"
}

// arguments words the nodes and values that a template's run was given.
func arguments(run events.Run) string {
	words := slices.Clone(run.Chosen)
	for _, name := range slices.Sorted(maps.Keys(run.Values)) {
		words = append(words, text.ShellWord(name+"="+text.Head(run.Values[name], 60)))
	}
	return strings.ReplaceAll(text.VisibleLine(strings.Join(words, " ")), "\t", " ")
}

func runFlag(cmd *cobra.Command) {
	cmd.Flags().Int("run", 0, "show run `N`, as b3u runs numbers them (default the last)")
}

// lookAtRun reads the run that cmd's --run names, or else the present one.
func (a *app) lookAtRun(cmd *cobra.Command, arg string) (*lifecycle.Status, events.Run, error) {
	st, err := a.look(arg)
	if err != nil || !cmd.Flags().Changed("run") {
		return st, events.Run{}, err
	}
	number, _ := cmd.Flags().GetInt("run") // runFlag has defined it
	return history.LookAt(st, number)
}

// printPast ends the status of an earlier run.
func (a *app) printPast(st *lifecycle.Status, run events.Run) {
	unlisted := -len(st.Graph.Nodes)
	for _, count := range run.Nodes {
		unlisted += count
	}
	if unlisted > 0 {
		a.Out.Printf("  %s without a record in this run not listed; the graph has changed since\n", text.Count(unlisted, "node"))
	}
	a.Out.Printf("Run %d started %s and took %s%s.\n", run.Number, localTime(run.Started), seconds(run.Seconds), strings.TrimSuffix(", with "+arguments(run), ", with "))
	if run.Status == dag.Failed && len(run.Failed) > 0 {
		a.Out.Printf("To see why: %s\n", a.Command("logs", st.Target.Name(), run.Failed[0], "--run", fmt.Sprint(run.Number)))
	}
}
