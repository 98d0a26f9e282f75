package scheduler

import (
	"context"
	"slices"

	"github.com/b3ubot/b3u/dag"
)

// A node with `on` (here, an on node) starts once all its ancestors are over: they have
// ended, or can no longer run. While nothing has gone wrong, over is the same as
// finished, so it is tracked only from the first failure or halt. An on node that ends
// below unfinished work enters the phase handled, which frees no successor.

// settling is the state of that tracking.
type settling struct {
	wanted   bool // the graph has on nodes or services
	counted  bool // nodeState.over and nodeState.live are up to date
	check    []*dag.Node
	windDown bool // the run has halted, and from now on starts only on nodes
}

// settle finds the nodes that are over, and readies the on nodes that this frees.
func (r *run) settle() {
	t := &r.settling
	if r.mustWindDown() {
		t.windDown, t.counted = true, false
		r.abandonWork()
	}
	if !t.wanted || !t.windDown && !t.counted && r.counts[failed]+r.counts[declined] == 0 {
		return
	}
	if !t.counted {
		t.counted, t.check = true, t.check[:0]
		for _, n := range r.Graph.Nodes {
			r.states[n.Index].over, r.states[n.Index].live = false, int32(len(n.Preds))
			if len(n.Preds) == 0 {
				t.check = append(t.check, n)
			}
		}
	}
	for ; len(t.check) > 0; t.check = t.check[1:] {
		r.settleNode(t.check[0])
	}
}

func (r *run) settleNode(n *dag.Node) {
	s := &r.states[n.Index]
	if s.over || s.held || s.growing || s.live > 0 {
		return
	}
	switch s.phase {
	case blocked:
		if n.On != "" && r.mayStart(n) {
			r.ready([]*dag.Node{n})
			return
		}
	case waiting:
		if !r.abandoned(n) {
			return
		}
	case queued, running, backingOff, rewinding:
		return
	}
	s.over = true
	for _, succ := range n.Succs {
		if r.states[succ.Index].live--; r.states[succ.Index].live == 0 {
			r.settling.check = append(r.settling.check, succ)
		}
	}
}

// recount must follow any change that reopens nodes or adds some.
func (r *run) recount() {
	r.settling.counted = false
	r.settling.wanted = len(r.Graph.Handlers()) > 0 || len(r.services) > 0
	for _, svc := range r.services {
		svc.users = nil
		if n := r.Graph.Counterpart(svc.node); n != nil {
			svc.users = r.Graph.Descendants(n)[1:]
		}
	}
}

func (r *run) mustWindDown() bool { return r.settling.wanted && !r.settling.windDown && r.halted() }

// abandoned reports whether the run has given n up in order to wind down.
func (r *run) abandoned(n *dag.Node) bool { return r.settling.windDown && n.On == "" }

func (r *run) abandonWork() {
	for _, n := range r.Graph.Nodes {
		switch phase := r.states[n.Index].phase; {
		case n.On != "":
		case phase == queued || phase == backingOff:
			r.enter(n, blocked)
		case phase == waiting:
			r.enter(n, waiting) // which withdraws its question
		}
	}
	r.queue.remove(r.abandoned)
}

// mayStart reports whether n can still start in this run.
func (r *run) mayStart(n *dag.Node) bool {
	if n.On != "" {
		return r.lasting.Err() == nil
	}
	return !r.halted()
}

// contextOf returns the context that ends n's attempts.
func (r *run) contextOf(n *dag.Node) context.Context {
	if n.On != "" {
		return r.lasting
	}
	return r.ctx
}

// behind reports whether n runs although some ancestor is unfinished.
func (r *run) behind(n *dag.Node) bool { return r.states[n.Index].blockers > 0 }

// failedAbove returns the ancestors of an on node that failed or were declined in this run.
func (r *run) failedAbove(n *dag.Node) []*dag.Node {
	if n.On == "" || !r.behind(n) {
		return nil
	}
	above := r.ancestors(n, func(a *dag.Node) bool { return r.states[a.Index].phase != finished })
	return slices.DeleteFunc(above, func(a *dag.Node) bool {
		phase := r.states[a.Index].phase
		return phase != failed && phase != declined
	})
}

// ancestors returns, as declared, those of n that are reached through nodes that within accepts.
func (p *Plan) ancestors(n *dag.Node, within func(*dag.Node) bool) (found []*dag.Node) {
	if len(p.seen) != len(p.steps) {
		p.seen = make([]bool, len(p.steps))
	}
	for i := 0; ; i++ {
		for _, pred := range n.Preds {
			if !p.seen[pred.Index] && within(pred) {
				p.seen[pred.Index], found = true, append(found, pred)
			}
		}
		if i == len(found) {
			break
		}
		n = found[i]
	}
	for _, a := range found {
		p.seen[a.Index] = false
	}
	slices.SortFunc(found, func(a, b *dag.Node) int { return a.Index - b.Index })
	return found
}
