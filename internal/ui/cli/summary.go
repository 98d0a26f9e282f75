package cli

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/dagmodel"
	"github.com/b3ubot/b3u/internal/app/lifecycle"
	"github.com/b3ubot/b3u/internal/app/request"
	"github.com/b3ubot/b3u/internal/app/run"
	"github.com/b3ubot/b3u/internal/app/view"
	"github.com/b3ubot/b3u/internal/compile/step"
	"github.com/b3ubot/b3u/internal/sys/disk"
	"github.com/b3ubot/b3u/internal/sys/text"
	"github.com/b3ubot/b3u/internal/ui/console"
	"github.com/b3ubot/b3u/nodes"
	"github.com/b3ubot/b3u/scheduler"
)

// A summary spells out this many failures or questions, and counts the rest.
const spelledOut = 10

// printFailures gives each failed node's cause, and the tail of its output.
func (a *app) printFailures(st *lifecycle.Status) {
	failed := slices.DeleteFunc(slices.Clone(st.Graph.Nodes), func(n *dag.Node) bool { return st.Status(n) != dag.Failed || st.Tolerated(n) })
	for _, n := range failed[:min(len(failed), spelledOut)] {
		a.Err.Printf("\n%s %s\n", console.Red(n.ID+" failed:"), console.Lines(st.Evidence(n).Get("error")))
		if console.InActions() {
			a.Err.Annotate(annotation(st, n))
		}
		output, err := st.OutputEnd(n, 256<<10)
		noChange := st.Cause(n) == nodes.CauseNoChange
		if err != nil || len(output) == 0 || n.Kind == nodes.ProviderRun && !noChange {
			continue
		}
		if noChange {
			a.Err.Printf("The model said:\n")
		}
		lines, width := 20, 400
		if console.InActions() { // the group is folded, and its workspace will be gone
			lines, width = 2000, 4000
		}
		endGroup := a.Err.Group("Output of " + n.ID)
		all := strings.Split(strings.TrimRight(string(output), "\r\n"), "\n")
		if len(all) > lines {
			a.Err.Printf("  %s\n", console.Dim("... all of it: "+a.Command("logs", st.Target.Name(), n.ID)))
		}
		for _, line := range all[max(len(all)-lines, 0):] {
			if line = strings.TrimSuffix(line, "\r"); len(line) > width {
				line = "..." + strings.ToValidUTF8(line[len(line)-width:], "")
			}
			a.Err.Printf("  | %s\n", line)
		}
		if endGroup(); noChange && st.Target.IsAsk() {
			a.Err.Printf("To answer it: %s\n", a.Command("ask", "--continue", "TEXT", "FILE..."))
		}
	}
	if len(failed) > spelledOut {
		a.Err.Printf("\n%d more failed; see %s\n", len(failed)-spelledOut, a.Command("status", st.Target.Name()))
	}
	if len(failed) > 0 {
		a.offerUndo(st)
	}
}

// annotation points at the line of a failed node, if a person wrote one.
func annotation(st *lifecycle.Status, n *dag.Node) console.Annotation {
	a := console.Annotation{Level: "error", Title: st.Target.Name() + ": " + n.ID + " failed", Message: st.Evidence(n).Get("error")}
	file, err := filepath.Rel(disk.Resolve(cmp.Or(os.Getenv("GITHUB_WORKSPACE"), st.Place.Workspace)), st.Place.File())
	if err != nil || !filepath.IsLocal(file) || st.Step != nil || st.Target.IsAsk() {
		return a
	}
	if a.File, a.Line = file, n.Source.Pos.Line; st.Target.Template {
		source, _ := st.Place.Source() // without it, the annotation is at the top
		a.Line = 1
		if authored, err := dagmodel.Parse(file, source); err == nil && authored.Node(n.Origin()[0].Name) != nil {
			a.Line = authored.Node(n.Origin()[0].Name).Pos.Line
		}
	}
	return a
}

func (a *app) printSummary(req request.Request, r run.Outcome, took time.Duration) {
	worded := func(n *dag.Node) dag.Status { return view.Worded(r.State.Status(n), r.State.Evidence(n)) }
	detail := tally(r.State, withChoice(r.State.Graph, req.Nodes, worded)) + " in " + console.Duration(took)
	if r.Status == dag.Done && r.Considered == 0 {
		detail = "nothing ran, as every node is finished; --fresh starts a new run"
		if r.Target.Template {
			detail = "nothing ran, as the last run had finished; the next execute starts a new one"
		}
	}
	if url := nodes.NewReader(r.Target.Place, r.State).Delivery().URL; url != "" {
		a.Out.Printf("%s\n", url)
	}
	a.Out.Printf("%s %s: %s%s\n", r.Target.Name(), console.Status(r.Status, string(r.Status)), detail, console.Spending(nodes.Spent(r.State)))
	switch {
	case r.Status == dag.Done && r.Step != nil:
		a.printNextForStep(r.Target, r.StepState)
	case r.Status == dag.Done && r.Target.IsAsk() && r.Look().Undoable():
		a.Out.Printf("To take it back: %s\n", a.Command("undo"))
	case r.Status != dag.Done && r.Status != view.Interrupted:
		st := r.Look()
		a.printNext(st, req.Raised(st.BudgetNeeded()).Execute(r.Target.Name()))
	}
}

// warnOfOutdated names the verdicts that a finished run's own files have moved on from.
func (a *app) warnOfOutdated(st *lifecycle.Status) {
	for _, gate := range st.Outdated() {
		a.Err.Printf("%s %s: %s; the next execute runs it again\n", console.Yellow("outdated"), gate.ID, st.NodeReport(gate).WhyOutdated)
	}
}

// withChoice tells the pending nodes that a run of the named ones leaves out from the others.
func withChoice(g *dag.Graph, named []string, status func(*dag.Node) dag.Status) func(*dag.Node) dag.Status {
	chosen, _ := g.Choose(named...) // a name that is gone leaves all nodes to count
	return func(n *dag.Node) dag.Status {
		if chosen != nil && !chosen[n.Index] && status(n) == dag.Pending {
			return view.NotChosen
		}
		return status(n)
	}
}

// tally counts nodes by status: "3 done, 1 waiting".
func tally(s *scheduler.State, status func(*dag.Node) dag.Status) string {
	counts := map[dag.Status]int{}
	for _, n := range s.Graph.Nodes {
		counts[status(n)]++
	}
	return cmp.Or(console.Tally(counts), "no nodes")
}

// printNext lists the commands that take an unfinished run further.
func (a *app) printNext(st *lifecycle.Status, resume request.Command) {
	if st.Undone() {
		a.printWayBack(st, resume)
		return
	}
	name := st.Target.Name()
	open := st.Undecided()
	for _, q := range open[:min(len(open), spelledOut)] {
		id := q.Node.ID
		if st.Status(q.Node) == dag.Declined {
			a.Out.Printf("\n%s was declined; to decide again:\n", id)
		} else {
			a.Out.Printf("\n%s waits for a person:\n", id)
		}
		if q.NeedsPerson { // so that whoever gave --yes learns why it did not answer
			if review, err := st.Review(q); err == nil && len(review.Options[0].Warnings) > 0 {
				a.Out.Warnings(review.Options[0])
			}
		}
		a.Out.Printf("  %s\n", a.Command("diff", name, id))
		if len(q.Contents) == 1 {
			a.Out.Printf("  %s\n", a.Command("approve", name, id))
		} else {
			for _, content := range q.Contents {
				a.Out.Printf("  %s\n", a.Command("approve", name, id, "--digest", text.ShortDigest(content)))
			}
		}
		reject := a.Command("reject", name, id, "--reason", "TEXT")
		if st.CanRedraft(q) {
			reject += " [--redraft]"
		}
		a.Out.Printf("  %s\n", reject)
		if st.CanEdit(q) {
			a.Out.Printf("  %s\n", a.Command("edit", name, id))
		}
	}
	if len(open) > spelledOut {
		a.Out.Printf("\n%d more wait for a person.\n", len(open)-spelledOut)
	}
	if st.Undoing() && !st.Live {
		a.Out.Printf("\nTo finish the undo: %s\n", a.Spell(st.Next()))
	} else if runner := st.Runner(); runner != "" && !st.Live {
		a.Out.Printf("\nTo resume, run %s.\n", runner)
	} else if !st.Live {
		a.Out.Printf("\nTo resume: %s\n", a.Spell(resume))
	}
}

func (a *app) printNextForStep(t lifecycle.Target, state step.State) {
	a.printStepState(t, state, t.Next(state))
}

func (a *app) printStepState(t lifecycle.Target, state step.State, command request.Command) {
	if next := a.Spell(command); next != "" {
		a.Out.Printf("%s is %s. Next: %s\n", t.Name(), string(state), next)
	} else {
		a.Out.Printf("%s is %s.\n", t.Name(), string(state))
	}
}
