package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/internal/app/lifecycle"
	"github.com/b3ubot/b3u/internal/app/view"
	"github.com/b3ubot/b3u/internal/compile/step"
	"github.com/b3ubot/b3u/internal/sys/text"
	"github.com/b3ubot/b3u/internal/ui/console"
	"github.com/b3ubot/b3u/internal/ui/program"
	"github.com/b3ubot/b3u/nodes"
)

// A larger graph is listed only in part, unless --all is given.
const listedNodes = 200

func (a *app) statusCommand() *cobra.Command {
	var all, history bool
	cmd := &cobra.Command{
		Use:   "status [TARGET]",
		Short: "Show where a target stands, or list the workspace's targets",
		Example: `  b3u status
  b3u status step.1
  b3u status ci.dag --json`,
		Args: program.Takes(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case history && len(args) == 0:
				return errors.New("--history needs a step; the usage is: b3u status STEP --history")
			case cmd.Flags().Changed("run") && (history || len(args) == 0):
				return errors.New("--run shows one run of a target; the usage is: b3u status TARGET --run N")
			case history:
				return a.printHistory(args[0])
			case len(args) == 0:
				return a.listTargets(cmd.Context())
			}
			st, run, err := a.lookAtRun(cmd, args[0])
			if err == nil {
				err = st.CheckVerdicts(cmd.Context())
			}
			if err != nil {
				return err
			}
			if a.JSON {
				return a.PrintJSON(st.Report())
			}
			if a.printStatus(st, run.Chosen, all); st.Past != nil {
				a.printPast(st, run)
			} else if st.Outgrown(cmd.Context()) {
				a.Out.Printf("%s the template, or the files that it matches, changed after this run; the next execute starts a new one\n", console.Yellow("outdated:"))
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&all, "all", false, "list every node of a large graph")
	cmd.Flags().BoolVar(&history, "history", false, "list the moves that a step has made")
	runFlag(cmd)
	return cmd
}

func (a *app) printStatus(st *lifecycle.Status, named []string, all bool) {
	overall, frontier, shown := st.WordedOverall(), st.Frontier(), st.Worded
	if st.Past == nil || len(named) > 0 { // else the graph has a later run's choice
		shown = withChoice(st.Graph, named, st.Worded)
	}
	a.Out.Printf("%s %s: %s%s\n", st.Target.Name(), console.Status(overall, string(overall)), tally(st.State, shown), console.Spending(nodes.Spent(st.State)))
	listed := st.Graph.Nodes
	if !all && len(listed) > listedNodes {
		listed = frontier[:min(len(frontier), listedNodes)] // whatever runs, waits or failed is on it
	}
	width := 0
	for _, n := range listed {
		width = max(width, len(n.ID))
	}
	var table strings.Builder
	for _, n := range listed {
		r := st.NodeReport(n)
		r.Status = st.Worded(n)
		row := a.Out.Sprintf("  %s %-*s  %-16s  %s", console.Status(r.Status, fmt.Sprintf("%-11s", shown(n))), width, r.ID, r.Kind, remark(r))
		table.WriteString(strings.TrimRight(row, " ") + "\n")
		for _, round := range r.Rounds {
			table.WriteString(a.Out.Sprintf("  %11s %s\n", "", console.Dim(round.String())))
		}
	}
	fmt.Fprint(a.Out, table.String())
	if rest := len(st.Graph.Nodes) - len(listed); rest > 0 {
		a.Out.Printf("  %s not listed; --all lists them\n", text.Count(rest, "node"))
	}
	if st.Past != nil {
		return
	}
	if len(frontier) > 0 {
		var ids []string
		for _, n := range frontier[:min(len(frontier), spelledOut)] {
			ids = append(ids, n.ID)
		}
		if len(frontier) > len(ids) {
			ids = append(ids, fmt.Sprintf("and %d more", len(frontier)-len(ids)))
		}
		a.Out.Printf("frontier: %s\n", strings.Join(ids, " "))
	}
	if problem := st.Problem(); problem != "" {
		a.Out.Printf("%s\n", console.Lines(problem))
	}
	if len(st.Outdated()) > 0 && st.Step == nil && overall == dag.Done {
		a.Out.Printf("To judge the files as they are: %s\n", a.Spell(st.Next()))
	}
	if st.Step != nil && (st.StepState != step.Executing || st.View.Overall() == dag.Done) {
		a.printStepState(st.Target, st.StepState, st.Next())
	} else if overall != dag.Done {
		if st.Step != nil {
			a.Out.Printf("%s is %s.\n", st.Target.Name(), string(st.StepState))
		}
		a.printNext(st, st.Next())
	}
}

// remark is the one thing most worth knowing about a node.
func remark(r view.NodeReport) string {
	e := r.Evidence
	switch remark, _, _ := strings.Cut(r.Remark(), "\n"); {
	case remark == string(r.Status):
		return ""
	case remark != "":
		return remark
	case e.Get("verdict") != "":
		return "verdict " + e.Get("verdict")
	case e.Get("files") == "1":
		return "1 file"
	case e.Get("files") != "":
		return e.Get("files") + " files"
	}
	return cmp.Or(e.Get("reason"), e.Get("out.commit"))
}
