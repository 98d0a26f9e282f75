package scheduler

import (
	"context"
	"runtime"
	"sync"
	"time"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/dagmodel"
)

// Options shape a run. Only Kinds is required.
type Options struct {
	Kinds []Kind
	// Nodes names the nodes to run, as for dag.Graph.Choose. The others are left as
	// they are, and the run is done without them.
	Nodes []string
	// Jobs is how many nodes may run at once; 0 means the number of processors.
	Jobs int
	// KeepGoing lets independent branches go on after a failure or a decline.
	KeepGoing bool
	// Wait stays for decisions from elsewhere, rather than end the run as waiting.
	Wait bool
	// Ask, if set, is offered each question on a goroutine of its own. It returns a
	// decision, or nil to leave the question open, and must return when ctx ends.
	Ask func(ctx context.Context, s *State, q Question) *Decision
	// Lock, if set, shares each node's `lock` with other runs. It must not wait: it takes
	// the lock and returns its release, or says in a few words who has it.
	Lock func(n *dag.Node) (release func(), holder string, err error)
	// Abort ends the nodes that have `on`, which go on after the run's context has
	// ended, once it is closed too.
	Abort <-chan struct{}
	// Grower, if set, may change the graph during the run.
	Grower Grower
	// Duration, if set, says how long a node is likely to take, or 0. The longest path by
	// that measure then goes first, unless Jobs is 1, where no order is quicker.
	Duration func(n *dag.Node) time.Duration

	owedPaid bool // the owed nodes have had their turn in this call of Run
}

// Outcome is how a run ended.
type Outcome struct {
	// Status is done, failed, declined or waiting; or pending after an interrupt.
	Status dag.Status
	// Considered counts the nodes that were not already finished.
	Considered int
	State      *State
	// Outdated says that the run ended because its Grower found the graph outdated.
	Outdated bool
}

// phase is where a node stands within one call of Run.
type phase uint8

const (
	blocked    phase = iota // some predecessor is unfinished
	queued                  // ready, and in need of a slot
	running                 // its Run has been or is about to be called
	waiting                 // it needs a decision
	backingOff              // it pauses before a retry
	rewinding               // it asked for a rewind that has not taken effect yet
	finished                // done or skipped
	handled                 // an on node that has ended below unfinished work
	failed
	declined
	phases
)

// nodeState is the scheduler's view of one node.
type nodeState struct {
	phase phase
	held  bool // a pending rewind or recheck lies above it
	halts bool // it stops new nodes from starting
	// decisionRecorded is set while a recheck delays a decision that the journal has already.
	decisionRecorded bool
	growing          bool   // it has ended, and its successors wait for the Grower
	over             bool   // it and its ancestors have ended, or can no longer run
	live             int32  // predecessors that are not over
	lost             string // the service that ended while it ran
	blockers         int32
	retries          int32
	claim            int           // the batch that claimed it, while it is queued
	readyAt          time.Duration // since the run began
	answer           *answer
	cancel           context.CancelFunc // ends its question, its pause or, beside a service, its attempt
}

// run is owned by the goroutine that called Run. Other goroutines reach it only
// by sending on events.
type run struct {
	*Plan
	Options
	store Store
	began time.Time

	ctx         context.Context
	abort       context.CancelFunc
	interrupt   context.Context // the caller's, or ended by a failure of the store
	lasting     context.Context // that of on nodes and services, which outlives an interrupt
	abortAll    func()
	interrupted bool // await has seen the interrupt
	workers     sync.WaitGroup
	idle        chan func() (then func()) // workers that have nothing to do receive from it
	events      chan func()
	inFlight    int // goroutines that have yet to report back

	states      []nodeState
	counts      [phases]int
	halting     int
	queue       *queue
	digests     digester
	open        map[*dag.Node]Question // the waiting nodes
	inbox       inbox
	rewind      pendingRewind
	growth      growth
	earlierRuns func() []string // as earlierRuns gives them

	settling   settling
	locks      map[string]*lock
	services   map[string]*service // those that are up, by id
	staying    int                 // how many of them are not stopping; they count in inFlight too
	hadService bool
	closing    bool // only services are left, and they are being stopped

	journal
	err error // the store's first failure
}

// Run resumes a graph from the store's state, and returns when nothing more can run.
// A failed node is an Outcome, not an error. Errors come from the store, or
// from ctx ending first; no attempt is still running by then.
func Run(ctx context.Context, store Store, o Options) (Outcome, error) {
	plan, err := PlanRun(store.State(), o)
	if err != nil {
		return Outcome{}, err
	}
	outcome := Outcome{Status: dag.Done, Considered: plan.left, State: plan.State}
	if plan.left == 0 {
		return outcome, nil
	}
	for {
		resume := (*run).resume
		if plan.anyOwed {
			resume = (*run).resumeOwed
		}
		r := runPass(ctx, store, o, plan, resume)
		outcome.Status, outcome.State, outcome.Outdated = r.status(), r.State, r.growth.outdated
		if r.err == nil && outcome.Status != dag.Done {
			r.err = context.Cause(ctx)
		}
		// Work follows the owed nodes, and a wind-down whose cause a rewind has taken back.
		goesOn := r.settling.windDown && r.halting == 0
		if plan.anyOwed {
			goesOn = r.counts[waiting] == 0
		}
		if !goesOn || r.err != nil || outcome.Status == dag.Done {
			return outcome, r.err
		}
		o.owedPaid = true
		if plan, err = PlanRun(store.State(), o); err != nil {
			return outcome, err
		}
	}
}

// runPass runs from the state that resume sets up until nothing more can run.
func runPass(ctx context.Context, store Store, o Options, plan *Plan, resume func(*run)) *run {
	if o.Jobs <= 0 {
		o.Jobs = runtime.NumCPU()
	}
	g := plan.Graph
	r := &run{
		Plan: plan, Options: o, store: store, began: time.Now(),
		events: make(chan func(), min(o.Jobs, len(g.Nodes))), idle: make(chan func() func()),
		states: make([]nodeState, len(g.Nodes)), queue: o.newQueue(g), open: map[*dag.Node]Question{}, locks: map[string]*lock{},
	}
	var endInterrupt, endLasting context.CancelFunc
	r.interrupt, endInterrupt = context.WithCancel(ctx)
	r.ctx, r.abort = context.WithCancel(r.interrupt)
	r.lasting, endLasting = context.WithCancel(context.WithoutCancel(ctx))
	r.abortAll = func() {
		endInterrupt()
		endLasting()
	}
	defer r.abortAll()
	context.AfterFunc(r.interrupt, func() {
		select {
		case <-o.Abort:
			endLasting()
		case <-r.lasting.Done():
		}
	})
	r.earlierRuns = sync.OnceValue(plan.earlierRuns)
	r.counts[blocked] = len(r.states)
	r.recount()
	resume(r)
	r.loop()
	close(r.idle)
	r.workers.Wait()
	return r
}

func (r *run) status() dag.Status {
	switch {
	case r.counts[finished] == len(r.states) && r.err == nil:
		return dag.Done
	case r.counts[failed] > 0:
		return dag.Failed
	case r.counts[declined] > 0:
		return dag.Declined
	case r.counts[waiting] > 0:
		return dag.Waiting
	}
	return dag.Pending
}

// resume drops evidence that no longer holds, and finds the frontier.
func (r *run) resume() {
	var changes []Change
	var open []*dag.Node
	for _, n := range r.Graph.Order() {
		if !r.unsettled(n) {
			r.enter(n, finished)
			continue
		}
		// One that is left out still keeps the on nodes below it behind the work above it.
		if open = append(open, n); !r.Chosen(n) {
			continue
		}
		old := r.evidence[n.Index]
		next := newDraft(dag.Pending).carry(old, keyAttempt)
		if of := r.steps[n.Index].repeatOf; of != "" && !r.Stale(n) {
			next = repeat{of, r.Why(n)}.evidence(old)
		} else if !r.Stale(n) {
			if dag.StatusOf(old) != dag.Running {
				continue
			}
			next = next.carry(old, keyRound, keyFeedback)
			if old.Get(keyTicket) != "" || old.Get(keyRecheck) != "" {
				next = next.carry(old, keyDigest, keyAsks, keyNeeds, keyTicket, keyRecheck)
			}
		}
		changes = append(changes, r.replace(n, next, r.Why(n)))
	}
	if len(changes) > 0 {
		r.record(Record{Type: Reopened, Changes: changes})
	}
	r.unblock(open)
}

func (r *run) loop() {
	for {
		r.takeRewind()
		r.settle()
		r.stopUnusedServices()
		r.fillSlots()
		r.commit()
		if r.takeGrowth() {
			continue
		}
		if r.halted() && r.counts[running] == 0 {
			r.abort() // only on nodes can start any more, so others' questions and pauses are moot
		}
		if r.mustWindDown() || len(r.settling.check) > 0 && r.settling.counted {
			continue
		}
		if r.inFlight > r.staying { // more than services
			r.await()
			continue
		}
		switch {
		case r.listens() && r.poll():
		case r.listens() && r.Wait:
			r.await()
		case r.inFlight == 0:
			return
		case len(r.open) == 0 && !r.closing && r.refuseDeadlocked():
		default:
			r.closing = true
			r.stopUnusedServices()
			r.await()
		}
	}
}

func (r *run) fillSlots() {
	for r.counts[running] < r.Jobs && (!r.halted() && !r.closing || r.settling.windDown && r.lasting.Err() == nil) {
		n := r.queue.take()
		if n == nil {
			return
		}
		if r.acquire(n) {
			r.begin(n)
		}
	}
}

// listens reports whether a decision could let a node start.
func (r *run) listens() bool {
	return len(r.open) > 0 && !r.closing && !r.growth.outdated && (!r.halted() || r.settling.windDown && r.interrupt.Err() == nil)
}

func (r *run) halted() bool {
	return r.halting > 0 || r.settling.windDown || r.ctx.Err() != nil || r.interrupted
}

// await blocks until something happens, then takes in all else that has.
func (r *run) await() {
	var tick <-chan time.Time
	var woken <-chan struct{}
	var interrupted <-chan struct{}
	var syncDue <-chan time.Time
	if !r.syncing {
		syncDue = r.syncDue
	}
	if r.listens() {
		tick, woken = r.nextPoll()
	}
	if !r.interrupted {
		interrupted = r.interrupt.Done()
	}
	select {
	case event := <-r.events:
		event()
	case <-tick:
		r.poll()
	case <-syncDue:
		r.startSync()
	case <-woken:
		r.inbox.signalled = true
	case <-interrupted:
		r.interrupted = true
	}
	r.awaitGroupCommit()
	for range len(r.events) {
		(<-r.events)()
	}
}

// spawn runs work on another goroutine, then what it returns on this one.
func (r *run) spawn(work func() (then func())) {
	r.inFlight++
	select {
	case r.idle <- work:
		return
	default:
	}
	r.workers.Go(func() { // a worker stays, since a new one would have to grow its stack again
		for more := true; more; work, more = <-r.idle {
			then := work()
			r.events <- func() {
				r.inFlight--
				then()
			}
		}
	})
}

// enter is the one place where a node's phase changes.
func (r *run) enter(n *dag.Node, p phase) {
	s := &r.states[n.Index]
	if s.cancel != nil {
		s.cancel()
		s.cancel = nil
	}
	switch {
	case s.phase == waiting:
		delete(r.open, n)
	case s.phase == running && s.held:
		r.rewind.running--
	case s.halts:
		s.halts = false
		r.halting--
	}
	r.counts[s.phase]--
	r.counts[p]++
	s.phase, s.claim = p, 0
	if r.settling.counted {
		r.settling.check = append(r.settling.check, n)
	}
}

// change is replace for a step within one run of a node, so a recheck stays one.
func (r *run) change(n *dag.Node, next draft, why string) Change {
	return r.replace(n, next.carry(r.evidence[n.Index], keyRecheck), why)
}

// replace is the one place where a node's evidence changes.
func (r *run) replace(n *dag.Node, next draft, why string) Change {
	old := r.evidence[n.Index]
	e := next.finish(old, func(key string) bool { return r.kinds[n.Kind].owns(key) || r.leftByOtherKind(n, key) })
	r.setEvidence(n, e)
	return Change{Node: n.ID, From: dag.StatusOf(old), Evidence: e, Why: why}
}

// leftByOtherKind reports whether a key is some kind's, in evidence that no longer describes
// the node. So a node whose kind has changed keeps nothing of its old work.
func (r *run) leftByOtherKind(n *dag.Node, key string) bool {
	for _, k := range r.kinds {
		if k.owns(key) {
			digest := r.evidence[n.Index].Get(keyDigest)
			return digest != "" && digest != r.digests.of(n, r.State)
		}
	}
	return false
}

// carriedOver returns a draft with what a node keeps from one status to the next.
func carriedOver(status dag.Status, old dagmodel.Evidence) draft {
	return newDraft(status).carry(old, keyAttempt, keyRound, keyFeedback)
}
