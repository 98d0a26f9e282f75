package scheduler

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/b3ubot/b3u/dag"
)

// Grower lets a graph change during its run. Its methods are called from the scheduling
// goroutine, and the run's Store must be a Reviser.
type Grower interface {
	// Awaits reports whether the graph may change once n has finished. Nothing below n
	// starts before Grow has been asked.
	Awaits(n *dag.Node) bool
	// Grow returns the graph to go on with, which may be s.Graph. Nodes are matched by
	// id. Those that are running must stay, and those that have started keep their ancestors.
	// Everything that s holds is durable by then.
	Grow(ctx context.Context, s *State) (*dag.Graph, error)
	// Outdated is asked when a person's approval would end a wait. If it reports that the
	// graph should have other nodes by now, Run takes in no more decisions and ends as
	// waiting, with Outcome.Outdated set. The approval is left for the next Run.
	Outdated(ctx context.Context, s *State) bool
}

// Reviser is a Store whose graph can be replaced.
type Reviser interface {
	// Revise makes g the graph, durably. Nodes keep their evidence by id.
	Revise(g *dag.Graph) error
}

// growth is what a run knows of its Grower.
type growth struct {
	due      []*dag.Node // finished nodes that hold their successors back
	spent    time.Duration
	outdated bool
}

// awaitsGrowth holds back what follows a node that has just ended, if the graph may change.
func (r *run) awaitsGrowth(n *dag.Node) bool {
	if r.Grower == nil || !r.Grower.Awaits(n) {
		return false
	}
	r.states[n.Index].growing, r.growth.due = true, append(r.growth.due, n)
	return true
}

// outgrown reports whether an answer must be left for a run with another graph.
func (r *run) outgrown(a *answer) bool {
	if r.Grower != nil && a.Approved && !a.Automatic && !r.halted() && len(r.growth.due) == 0 {
		r.growth.outdated = r.growth.outdated || r.Grower.Outdated(r.ctx, r.State)
	}
	return r.growth.outdated && a.Approved
}

// takeGrowth asks the Grower, and reports whether it did. Growing costs as much as the
// graph is large, so while all slots are busy it gets a twentieth of the time.
func (r *run) takeGrowth() bool {
	if len(r.growth.due) == 0 || len(r.rewind.held) > 0 || r.lasting.Err() != nil ||
		r.counts[running] >= r.Jobs && r.growth.spent > time.Since(r.began)/20 {
		return false
	}
	defer func(began time.Time) { r.growth.spent += time.Since(began) }(time.Now())
	if r.durable < r.written {
		if r.syncNow(); r.err != nil {
			return true
		}
	}
	g, err := r.Grower.Grow(r.lasting, r.State)
	for _, n := range r.growth.due {
		r.states[n.Index].growing = false
	}
	if r.growth.due = nil; err == nil && g != r.Graph {
		err = r.moveTo(g)
	}
	if err != nil {
		r.fail(fmt.Errorf("the graph could not grow: %w", err))
		return true
	}
	r.recount()
	var free []*dag.Node
	for _, n := range r.Graph.Nodes {
		if s := &r.states[n.Index]; s.phase != finished {
			waited := s.blockers > 0
			if s.blockers = r.countBlockers(n); waited && s.blockers == 0 && s.phase == blocked {
				free = append(free, n)
			}
		}
	}
	r.ready(free)
	return true
}

// moveTo carries all that the run knows of each node over to the one of the same id in g.
func (r *run) moveTo(g *dag.Graph) error {
	chosen, err := g.Choose(r.Nodes...)
	if err != nil {
		return err
	}
	for _, n := range g.Nodes {
		if r.kinds[n.Kind] == nil {
			return errUnknownKind(n)
		}
	}
	if err := r.dropMissing(g); err != nil {
		return err
	}
	store, can := r.store.(Reviser)
	if !can {
		return errors.New("its store is no scheduler.Reviser")
	}
	if err := store.Revise(g); err != nil {
		return err
	}
	states, steps := make([]nodeState, len(g.Nodes)), make([]planned, len(g.Nodes))
	open, queue := make(map[*dag.Node]Question, len(r.open)), r.newQueue(g)
	r.counts = [phases]int{}
	for i, n := range g.Nodes {
		if old := r.Graph.Node(n.ID); old != nil {
			states[i], steps[i] = r.states[old.Index], r.steps[old.Index]
			if q, asks := r.open[old]; asks {
				q.Node = n
				open[n] = q
			}
		} else if chosen == nil || chosen[i] {
			states[i], steps[i] = nodeState{blockers: 1}, planned{why: unfinished(dag.Pending)}
		} else {
			states[i], steps[i] = nodeState{blockers: 1}, planned{why: unfinished(dag.Pending), leftOut: true}
		}
		r.counts[states[i].phase]++
		if states[i].phase == queued {
			queue.push(n)
		} else if p := queue.pools[n.Pool]; p != nil && states[i].phase == running {
			p.free--
		}
	}
	r.states, r.steps, r.open, r.queue, r.settling.check = states, steps, open, queue, nil
	r.State = r.grownTo(g)
	return nil
}

// dropMissing lets go of the nodes that g lacks.
func (r *run) dropMissing(g *dag.Graph) error {
	for _, n := range r.Graph.Nodes {
		if g.Node(n.ID) != nil {
			continue
		}
		if r.states[n.Index].phase == running {
			return fmt.Errorf("it would lose %s, which is running", n.ID)
		}
		if svc := r.services[n.ID]; svc != nil {
			r.stopService(svc)
		}
		r.enter(n, blocked)
	}
	return nil
}

func (s *State) grownTo(g *dag.Graph) *State {
	next := s.ForGraph(g)
	s.mu.Lock()
	defer s.mu.Unlock()
	next.lineage, s.latest = s.lineage, next
	return next
}

// follow makes an attempt that may have outlasted its graph speak of the present one.
func (a *attempt) follow(g *dag.Graph) {
	if a.Graph == g {
		return
	}
	a.Node = g.Counterpart(a.Node)
	own := func(n *dag.Node) *dag.Node { return cmp.Or(g.Counterpart(n), n) }
	if a.Rewind != nil {
		rewind := *a.Rewind
		a.Rewind, rewind.To = &rewind, slices.Clone(rewind.To)
		for i, n := range rewind.To {
			rewind.To[i] = own(n)
		}
	}
	recheck := make(map[*dag.Node]string, len(a.Recheck))
	for n, why := range a.Recheck {
		recheck[own(n)] = why
	}
	a.Recheck = recheck
}
