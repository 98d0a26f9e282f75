package scheduler

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/b3ubot/b3u/dag"
)

// Plan says which nodes a run of some state would consider, and why.
type Plan struct {
	*State
	kinds   map[string]*Kind
	steps   []planned
	left    int
	anyOwed bool
	repeats map[*dag.Node]repeat
	seen    []bool // for ancestors
}

type planned struct {
	why        string // empty for a node that is kept
	repeatOf   string // the node for whose sake it is repeated
	stale      bool   // its evidence describes work that no longer holds
	skipsBelow bool   // skipped, and everything below it must be too
	recheck    bool   // it runs again in place, so its successors need not
	owed       bool   // it is an on node that runs before all else
	afterRun   bool   // it is left out, and lies below a node that runs
	leftOut    bool   // it is not among the chosen nodes, so the run leaves it as it is
	deferred   bool   // it is a recheck or lies below one, and is judged again when it is ready
}

// NewPlan judges the evidence in s against its graph. It changes nothing.
func NewPlan(s *State, kinds []Kind) (*Plan, error) { return PlanRun(s, Options{Kinds: kinds}) }

// PlanRun is NewPlan for a run with these options.
func PlanRun(s *State, o Options) (*Plan, error) {
	g, kinds := s.Graph, o.Kinds
	chosen, err := g.Choose(o.Nodes...)
	if err != nil {
		return nil, err
	}
	p := &Plan{State: s, kinds: map[string]*Kind{}, steps: make([]planned, len(g.Nodes))}
	for i := range kinds {
		p.kinds[kinds[i].Name] = &kinds[i]
	}
	for _, n := range g.Nodes {
		if p.kinds[n.Kind] == nil {
			return nil, errUnknownKind(n)
		}
	}
	p.judgeAll(chosen)
	if p.left > 0 {
		if p.repeats = p.planRepeats(); len(p.repeats) > 0 {
			p.judgeAll(chosen)
		}
		p.anyOwed = !o.owedPaid && p.findOwed(false)
	}
	return p, nil
}

func errUnknownKind(n *dag.Node) error {
	return fmt.Errorf("node %s is of kind %s, which was not handed to the scheduler", n.ID, n.Kind)
}

func (p *Plan) judgeAll(chosen []bool) {
	var digests digester
	p.left = 0
	for _, n := range p.Graph.Order() {
		leftOut := chosen != nil && !chosen[n.Index]
		step := p.judge(n, leftOut, &digests)
		step.leftOut, step.afterRun = leftOut, leftOut && slices.ContainsFunc(n.Preds, p.unsettled)
		if p.steps[n.Index] = step; p.Runs(n) {
			p.left++
		}
	}
	for p.left > 0 && p.reopenDoubted() {
	}
}

// Runs reports whether a run would consider n, rather than keep it.
func (p *Plan) Runs(n *dag.Node) bool { return p.steps[n.Index].why != "" && p.Chosen(n) }

// Chosen reports whether n is among the nodes that the run is asked for.
func (p *Plan) Chosen(n *dag.Node) bool { return !p.steps[n.Index].leftOut }

// MayRun reports whether n is finished, and runs again only if the nodes above it
// turn out to have changed something.
func (p *Plan) MayRun(n *dag.Node) bool {
	status := p.Status(n)
	return p.steps[n.Index].deferred && p.Chosen(n) && !p.Stale(n) && p.steps[n.Index].repeatOf == "" && (status == dag.Done || status == dag.Skipped)
}

// Why gives the reason that n is considered, or would be if it were chosen. It is ""
// for a node that is kept.
func (p *Plan) Why(n *dag.Node) string { return p.steps[n.Index].why }

// Stale reports whether n's evidence is out of date, so that a run drops it.
func (p *Plan) Stale(n *dag.Node) bool { return p.steps[n.Index].stale }

// Left counts the nodes that a run would consider.
func (p *Plan) Left() int { return p.left }

// unsettled reports whether n or a chosen node above it may run.
func (p *Plan) unsettled(n *dag.Node) bool {
	step := p.steps[n.Index]
	return step.afterRun || !step.leftOut && (step.why != "" || step.deferred)
}

func (p *Plan) judge(n *dag.Node, leftOut bool, digests *digester) planned {
	if e := p.evidence[n.Index]; dag.StatusOf(e) == dag.Pending && e.Get(keyTicket) == "" && e.Get(keyRecheck) == "" {
		return planned{why: cmp.Or(e.Get(keyWhy), unfinished(dag.Pending))}
	}
	again, repeats := p.repeats[n]
	deferred := false
	for _, pred := range n.Preds {
		above := p.steps[pred.Index]
		if above.leftOut && !leftOut { // n is an on node, and follows only what is chosen
			if above.afterRun {
				return planned{why: "a node above it runs again", stale: true}
			}
			continue
		}
		if above.why != "" && !above.recheck && p.mayStand(n) && !repeats {
			return planned{why: "it follows " + pred.ID + ", which may change its inputs", recheck: true, deferred: true}
		} else if above.why != "" && !above.recheck {
			return follows(pred)
		}
		deferred = deferred || above.deferred
	}
	if deferred && p.Status(n) == dag.Skipped { // its condition may read the result to come
		return planned{deferred: true}
	}
	step := p.judgeOwn(n, digests)
	if n.On != "" && deferred && !repeats {
		again, repeats = ancestorRepeats(n), true
	}
	if repeats && step.why == "" {
		return planned{why: again.why, recheck: true, deferred: true, repeatOf: again.of}
	}
	if step.stale && p.mayStand(n) && !repeats {
		step.stale, step.recheck = false, true
	}
	step.deferred = deferred || step.recheck
	return step
}

// judgeOwn judges n's evidence against its predecessors' as that is now.
func (p *Plan) judgeOwn(n *dag.Node, digests *digester) planned {
	e := p.evidence[n.Index]
	status := dag.StatusOf(e)
	// A node marked done by hand has no digest, and is taken at its word.
	if digest := e.Get(keyDigest); digest != "" && !p.kinds[n.Kind].Opaque && digest != digests.of(n, p.State) {
		return planned{why: "its keys or its predecessors changed since it ran", stale: true}
	}
	switch status {
	case dag.Done, dag.Failed:
		if status == dag.Done || Tolerated(e) && !p.starves(n) {
			return planned{skipsBelow: n.On != "" && p.belowSkippedGate(n)}
		}
	case dag.Skipped:
		if why, skipsBelow, _ := p.skips(n, false); why != "" {
			return planned{skipsBelow: skipsBelow}
		}
		if e.Get(keyFinished) != "" { // it ran, and skipped itself
			return planned{skipsBelow: p.kinds[n.Kind].Guards || p.belowSkippedGate(n)}
		}
		return planned{why: "the reason to skip it no longer holds", stale: true}
	}
	if e.Get(keyRecheck) != "" && status == dag.Pending {
		return planned{why: cmp.Or(e.Get(keyWhy), "its result is outdated"), recheck: true}
	}
	return planned{why: unfinished(status), recheck: e.Get(keyRecheck) != ""}
}

func follows(pred *dag.Node) planned {
	return planned{why: "it follows " + pred.ID + ", which runs again", stale: true}
}

func unfinished(status dag.Status) string {
	switch status {
	case dag.Running:
		return "it was interrupted"
	case dag.Waiting:
		return "it waits for a decision"
	case dag.Failed:
		return "it failed"
	case dag.Declined:
		return "it was declined"
	}
	return "it has not run yet"
}

// reopenDoubted lets kinds reopen done nodes, and reports whether any did, since
// one node reopened can be a reason to doubt another.
func (p *Plan) reopenDoubted() (raised bool) {
	for _, n := range slices.Backward(p.Graph.Order()) {
		doubt := p.kinds[n.Kind].Doubt
		if doubt == nil || p.Runs(n) || !p.Chosen(n) || p.Status(n) != dag.Done {
			continue
		}
		why := doubt(p, n)
		if why == "" {
			continue
		}
		p.steps[n.Index], raised = planned{why: why, stale: true}, true
		for queue := []*dag.Node{n}; len(queue) > 0; queue = queue[1:] {
			p.left++
			for _, succ := range queue[0].Succs {
				if !p.Chosen(succ) {
					continue
				}
				if !p.Runs(succ) {
					queue = append(queue, succ)
				}
				if !p.Stale(succ) && p.Status(succ) != dag.Pending {
					p.steps[succ.Index] = follows(queue[0])
				}
			}
		}
	}
	return raised
}
