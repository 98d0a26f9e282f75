package scheduler

import (
	"context"
	"slices"
	"strings"

	"github.com/b3ubot/b3u/dag"
)

// An on node is owed if the last run ended before it could: after a crash, a second
// interrupt, or a question of its own. A resume runs those first, as a halted run would.

// handledNote lists the failures that an on node has ended for. It outlives the node's
// evidence, which a resume drops before those failures are retried.
func handledNote(n *dag.Node) string { return NodeNote(n, "handled") }

func (p *Plan) failureName(n *dag.Node) string {
	e := p.evidence[n.Index]
	return n.ID + "@" + e.Get(keyAttempt) + "@" + e.Get(keyFinished)
}

// handledNotes go with the end of an on node.
func (p *Plan) handledNotes(n *dag.Node, status dag.Status, failed []*dag.Node) map[string]string {
	names := make([]string, len(failed))
	for i, a := range failed {
		names[i] = p.failureName(p.Graph.Counterpart(a))
	}
	notes := map[string]string{handledNote(n): strings.Join(names, " ")}
	if n.Undoes != nil && status == dag.Done {
		notes[toUndoNote(n)] = ""
	}
	return notes
}

// Owed reports whether a run would run the on node n before anything else.
func (p *Plan) Owed(n *dag.Node) bool { return p.steps[n.Index].owed }

// findOwed marks the owed nodes. With allCleanUps, that includes every clean-up that is still to come.
func (p *Plan) findOwed(allCleanUps bool) (found bool) {
	if len(p.Graph.Handlers()) == 0 || !slices.ContainsFunc(p.Graph.Nodes, p.hasStarted) {
		return false
	}
	anyStopped := slices.ContainsFunc(p.Graph.Nodes, p.stopped)
	for _, n := range p.Graph.Handlers() {
		step := &p.steps[n.Index]
		if step.leftOut && !allCleanUps {
			continue
		}
		why := p.owesCleanUp(n, allCleanUps)
		if why == "" && !step.leftOut && !p.hasEnded(n) && (anyStopped || found || p.hasStarted(n)) {
			why = p.owes(n)
		}
		if why != "" {
			if !p.Runs(n) {
				p.left++
			}
			*step, found = planned{why: why, owed: true}, true
		}
	}
	return found
}

func (p *Plan) hasStarted(n *dag.Node) bool {
	e := p.evidence[n.Index]
	return e.Get(keyStarted) != "" || e.Get(keyTicket) != ""
}

// stopped reports whether n's evidence says that it failed or was declined.
func (p *Plan) stopped(n *dag.Node) bool {
	e := p.evidence[n.Index]
	status := dag.StatusOf(e)
	return status == dag.Declined || status == dag.Failed && !Tolerated(e)
}

func (p *Plan) hasEnded(n *dag.Node) bool {
	e := p.evidence[n.Index]
	status := dag.StatusOf(e)
	if status == dag.Skipped { // the skip may be older than a failure above it
		return e.Get(keyFinished) != ""
	}
	return status != dag.Pending && status != dag.Running && status != dag.Waiting && Cause(e.Get(keyCause)) != CauseInterrupted
}

// owes gives the reason that an on node which has not ended is owed, or "".
func (p *Plan) owes(n *dag.Node) (why string) {
	above := p.ancestors(n, p.unsettled)
	if len(above) > 0 && p.hasStarted(n) {
		return "the last run ended before it did"
	}
	handled := map[string]bool{}
	for name := range strings.FieldsSeq(p.notes[handledNote(n)]) {
		handled[name] = true
	}
	for _, a := range above {
		switch {
		case !p.Chosen(a):
		case a.On == "" && p.Status(a) == dag.Waiting && !p.Stale(a):
			return ""
		case why != "":
		case p.stopped(a) && !handled[p.failureName(a)]:
			why = "it has not run since " + a.ID + " ended as " + string(p.Status(a))
		case p.Owed(a) && p.Status(a) == dag.Running:
			why = "it follows " + a.ID + ", which is owed"
		}
	}
	return why
}

// owesCleanUp gives the reason that a clean-up must come before what it undoes starts again.
func (p *Plan) owesCleanUp(n *dag.Node, allCleanUps bool) string {
	switch setUp := n.Undoes; {
	case setUp == nil || n.On != dag.OnAlways || p.notes[toUndoNote(n)] == "":
	case p.evidence[setUp.Index].Get(keyStarted) == "" || p.Status(setUp) == dag.Waiting:
	case allCleanUps || p.Runs(setUp) && !p.MayRun(setUp):
		return "it has not run since " + setUp.ID + " started"
	}
	return ""
}

// resumeOwed sets up a pass in which only the owed nodes run, and all evidence stays.
func (r *run) resumeOwed() {
	r.settling.windDown = true
	for _, n := range r.Graph.Order() {
		s, step := &r.states[n.Index], &r.steps[n.Index]
		s.blockers = r.countBlockers(n)
		switch {
		case step.owed:
		case !r.unsettled(n):
			r.enter(n, finished)
		case step.leftOut:
			r.enter(n, handled)
		case r.stopped(n) && r.Status(n) == dag.Failed:
			r.enter(n, failed)
		case r.stopped(n):
			r.enter(n, declined)
		default:
			r.enter(n, handled)
		}
	}
}

// PlanCleanUp returns what CleanUp would run, or nil if that is nothing.
func PlanCleanUp(s *State, o Options) (*Plan, error) {
	o.Nodes = nil
	p, err := PlanRun(s, o)
	if err != nil || !p.findOwed(true) {
		return nil, err
	}
	return p, nil
}

// CleanUp runs the on nodes that are owed, and the clean-up of each node that has
// started and is not undone yet. It runs nothing else. Call it before Fresh.
func CleanUp(ctx context.Context, store Store, o Options) error {
	o.Grower = nil
	plan, err := PlanCleanUp(store.State(), o)
	if plan == nil {
		return err
	}
	r := runPass(ctx, store, o, plan, (*run).resumeOwed)
	if r.err != nil {
		return r.err
	}
	return context.Cause(ctx)
}
