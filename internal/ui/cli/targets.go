package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"text/tabwriter"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/internal/app/config"
	"github.com/b3ubot/b3u/internal/app/lifecycle"
	"github.com/b3ubot/b3u/internal/compile/step"
	"github.com/b3ubot/b3u/internal/ui/console"
)

// listedTarget is a row of bare status.
type listedTarget struct {
	Target string     `json:"target"`
	Title  string     `json:"title,omitempty"`
	Status dag.Status `json:"status"`
	State  step.State `json:"state,omitempty"`
	// Outdated says that files have changed under a finished node.
	Outdated bool `json:"outdated,omitempty"`
	// Undone says that the run is over, because its work was taken back.
	Undone bool   `json:"undone,omitempty"`
	Next   string `json:"next,omitempty"`
	Error  string `json:"error,omitempty"`

	worded dag.Status // Status, for people's eyes
}

// listTargets prints the workspace's steps and graphs, its unfinished asks and its last one.
func (a *app) listTargets(ctx context.Context) error {
	root, err := a.root()
	if err != nil {
		return err
	}
	targets, err := lifecycle.List(root)
	if err != nil {
		return err
	}
	rows := []listedTarget{}
	last, _ := lifecycle.LastAsk(targets)
	for _, t := range targets {
		if row := a.listed(ctx, t); !t.IsAsk() || row.Status != dag.Done && !row.Undone || t.Path == last.Path {
			rows = append(rows, row)
		}
	}
	if a.JSON {
		return a.PrintJSON(map[string]any{"targets": rows})
	}
	if len(rows) == 0 {
		a.printFirstMoves(root)
		return nil
	}
	table := tabwriter.NewWriter(a.Out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "TARGET\tSTATE\tTITLE\tNEXT")
	for _, row := range rows {
		state := cmp.Or(string(row.State), string(row.worded))
		if row.State == step.Executing && row.Status != dag.Done {
			state += ", " + string(row.worded)
		}
		if row.Outdated {
			state += ", outdated"
		}
		fmt.Fprint(table, a.Out.Sprintf("%s\t%s\t%.40s\t%s\n", row.Target, state, cmp.Or(row.Title, "-"), cmp.Or(row.Next, "-")))
	}
	return table.Flush()
}

// printFirstMoves says how to begin in a workspace that has no target.
func (a *app) printFirstMoves(root string) {
	_, err := os.Stat(filepath.Join(root, config.WorkspaceFile))
	switch hint := a.hintAbove(); {
	case hint != "":
		a.Out.Printf("There is no step or graph here, and %s\n", console.Lines(hint))
	case err == nil:
		a.Out.Printf("There is no step or graph here. Start with one of:\n  %s\n  %s\n",
			a.Command("ask", "INSTRUCTION"), a.Command("draft", "UOW", "TITLE", "INTENT"))
	default:
		a.Out.Printf("There is no step or graph here. Start with one of:\n  %s            # for the project in this folder\n  %s  # in an empty folder\n",
			a.Command("init"), a.Command("init", "--example"))
	}
}

func (a *app) listed(ctx context.Context, t lifecycle.Target) listedTarget {
	name := t.Name()
	st, err := lifecycle.Look(t)
	if err != nil {
		return listedTarget{Target: name, Status: "unreadable", worded: "unreadable", Next: a.Command("status", name), Error: err.Error()}
	}
	row := listedTarget{Target: name, Title: st.Graph.Title, Status: st.Overall(), worded: st.WordedOverall(), State: st.StepState, Outdated: st.MarkOutdated(ctx)}
	if st.Step != nil {
		row.Title = st.Step.UoW + ": " + st.Step.Title
	}
	open := st.Undecided()
	switch row.Undone = st.Undone(); {
	case row.Undone:
	case st.Step != nil && st.StepState != step.Executing, !st.Live && len(open) == 0:
		row.Next = a.Spell(st.Next())
	case len(open) == 1 && len(st.Questions()) == 1 && len(open[0].Contents) == 1:
		row.Next = a.Command("diff", name, open[0].Node.ID) + ", then " + a.Command("approve", name, open[0].Node.ID)
	default:
		row.Next = a.Command("status", name) // which spells out each decision
	}
	return row
}

// printHistory lists the moves that a step has made.
func (a *app) printHistory(arg string) error {
	t, err := a.target(arg)
	if err != nil {
		return err
	}
	s, err := t.LoadStep()
	if err != nil {
		return err
	}
	history, err := t.History(s)
	if err != nil {
		return err
	}
	if a.JSON {
		return a.PrintJSON(map[string]any{"uow": s.UoW, "history": append([]lifecycle.Entry{}, history...)})
	}
	for _, entry := range history {
		a.Out.Printf("%s\n", entry.String())
	}
	if len(history) == 0 {
		a.Out.Printf("%s has made no move in this copy of the workspace.\n", t.Name())
	}
	return nil
}
