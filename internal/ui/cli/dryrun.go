package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/internal/app/run"
	"github.com/b3ubot/b3u/internal/app/view"
	"github.com/b3ubot/b3u/internal/sys/text"
	"github.com/b3ubot/b3u/internal/ui/console"
	"github.com/b3ubot/b3u/nodes"
)

// plannedNode is a node that a dry run would consider.
type plannedNode struct {
	ID     string `json:"id"`
	Action string `json:"action"`
	Why    string `json:"why"`
	When   string `json:"when,omitempty"`
	// MayRun says that it runs only if the nodes above it change its inputs.
	MayRun bool          `json:"may_run,omitempty"`
	Sends  *nodes.Egress `json:"sends,omitempty"`
}

func (a *app) dryRun(ctx context.Context, r *run.Run) error {
	plan, egress, err := r.DryRun(ctx)
	if err != nil {
		return err
	}
	planned, maybe := []plannedNode{}, 0
	for _, n := range plan.Graph.Order() {
		if !plan.Runs(n) {
			continue
		}
		p := plannedNode{ID: n.ID, Action: nodes.Action(n), Why: plan.Why(n), When: n.Text("when"), MayRun: plan.MayRun(n)}
		if p.MayRun {
			maybe++
		}
		if !plan.Stale(n) && plan.Evidence(n).Get("conflict") != "" {
			p.Why += " on a conflict; if that stands, its proposal is made and reviewed again"
		} else if plan.Status(n) == dag.Running && r.Target.Live() {
			p.Why = "another executor is running it now"
		}
		if n.On == dag.OnFailure && !plan.Owed(n) {
			p.Why += "; only after a failure above it"
		}
		if sends, ok := egress[n]; ok {
			p.Sends = &sends
		}
		planned = append(planned, p)
	}
	if a.JSON {
		return a.PrintJSON(struct {
			*view.Report
			WouldRun []plannedNode `json:"would_run"`
		}{view.New(r.Target.Place, plan.State).Report(), planned})
	}
	for _, p := range planned {
		a.printPlanned(p)
	}
	count := text.Count(len(planned)-maybe, "node") + " would run"
	if maybe > 0 {
		count += fmt.Sprintf(" and %d might", maybe)
	}
	a.Out.Printf("%s, of %d; nothing was run or written\n", count, len(plan.Graph.Nodes))
	return nil
}

func (a *app) printPlanned(p plannedNode) {
	if p.When != "" {
		p.Why += "; only if " + p.When
	}
	a.Out.Printf("%s (%s): %s\n", console.Bold(p.ID), p.Action, p.Why)
	if p.Sends == nil {
		return
	}
	a.Out.Printf("  would send about %d tokens to %s:\n", p.Sends.Tokens, p.Sends.Provider)
	for _, part := range p.Sends.Parts {
		a.Out.Printf("    %s, %s\n", part.Name, text.Count(part.Bytes, "byte"))
	}
	for _, line := range p.Sends.Files {
		a.Out.Printf("      %s\n", line)
	}
	if len(p.Sends.Later) > 0 {
		a.Out.Printf("    and the output of %s, not known yet\n", strings.Join(p.Sends.Later, ", "))
	}
	if p.Sends.MayRead != "" {
		a.Out.Printf("  the model may then read %s\n", p.Sends.MayRead)
	}
	if p.Sends.Refusal != "" {
		a.Out.Printf("  %s %s\n", console.Red("would be refused:"), p.Sends.Refusal)
	}
}
