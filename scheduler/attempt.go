package scheduler

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/dagmodel"
)

// attempt is a call of Kind.Run, and what came of it.
type attempt struct {
	Task
	Result
	ctx               context.Context
	answer            *answer
	onceBefore        string // the once note before this start
	queued            time.Duration
	started, finished time.Time
}

// attemptNumber counts a wait as part of the attempt that asked.
func attemptNumber(old dagmodel.Evidence) int {
	if dag.StatusOf(old) == dag.Waiting {
		return max(count(old, keyAttempt), 1)
	}
	return count(old, keyAttempt) + 1
}

// start records a node as running. Its Run is called once that is durable or, if the node
// is claimed and the record says no more than that it runs, once it is written.
func (r *run) start(n *dag.Node, claimed bool) {
	s, old := &r.states[n.Index], r.evidence[n.Index]
	a := &attempt{ctx: r.contextOf(n), answer: s.answer, started: time.Now(), Task: Task{
		State: r.State, Node: n, Prior: old, run: r,
		Attempt: attemptNumber(old), Round: max(count(old, keyRound), 1), Failed: r.failedAbove(n),
	}}
	a.queued, s.answer = a.started.Sub(r.began)-s.readyAt, nil
	if feedback := old.Get(keyFeedback); feedback != "" {
		a.Feedback = strings.Fields(feedback)
	}
	next := newDraft(dag.Running).add(keyAttempt, strconv.Itoa(a.Attempt)).add(keyStarted, timestamp(a.started)).
		add(keyDigest, r.digests.of(n, r.State)).carry(old, keyRound, keyFeedback)
	// The ticket stays, so that a crash now does not lose its decision; but a once
	// node uses its decision up by starting.
	if !n.Once {
		next = next.carry(old, keyAsks, keyNeeds, keyTicket)
	}
	rec := Record{Type: Started, Changes: []Change{r.change(n, next, "")}}
	if a.answer != nil {
		rec.Decision, rec.Notes = &a.answer.Decision, r.decisionNotes(n, a.answer)
		if a.answer.Content != AskOnce {
			a.Decision = rec.Decision
		}
		if s.decisionRecorded {
			rec.Decision, s.decisionRecorded = nil, false
		}
	}
	if n.Once {
		a.onceBefore = r.notes[onceNote(n)]
		rec.Notes = merged(rec.Notes, map[string]string{onceNote(n): "started"})
	}
	rec.Notes = merged(rec.Notes, undoNotes(n))
	if n.Undoes != nil && r.services[n.Undoes.ID] != nil {
		r.services[n.Undoes.ID].undone = true
	}
	r.record(rec)
	r.enter(n, running)
	if s.lost = ""; len(r.services) > 0 {
		a.ctx, s.cancel = context.WithCancel(a.ctx)
	}
	after := &r.afterCommit
	if claimed && a.answer == nil && len(rec.Notes) == 0 {
		after = &r.afterWrite
	}
	*after = append(*after, func() {
		r.spawn(func() func() {
			a.Result = r.call(a)
			a.finished = time.Now()
			return func() { r.handleResult(a) }
		})
	})
}

var errInterrupted = errors.New("interrupted")

// call runs the node's kind. It is the only method of run that is called from
// another goroutine, and it reads nothing that changes.
func (r *run) call(a *attempt) (result Result) {
	ctx, n := a.ctx, a.Node
	if ctx.Err() != nil {
		return Result{Err: errInterrupted, Cause: CauseInterrupted}
	}
	if n.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, n.Timeout)
		defer cancel()
	}
	defer func() {
		if p := recover(); p != nil {
			result = Result{Err: fmt.Errorf("the %s handler panicked: %v", n.Kind, p), Final: true}
		}
	}()
	result = r.kinds[n.Kind].Run(ctx, &a.Task)
	switch {
	case result.Err == nil || result.Rewind != nil:
	case a.ctx.Err() != nil:
		result.Err, result.Cause = errInterrupted, CauseInterrupted
	case ctx.Err() != nil:
		result.Err = fmt.Errorf("timed out after %s; raise the node's timeout if it needs longer", n.Timeout)
		result.Cause = CauseTimeout
	}
	return result
}

// handleResult acts on an attempt's result.
func (r *run) handleResult(a *attempt) {
	a.follow(r.Graph)
	n, s := a.Node, &r.states[a.Node.Index]
	if a.Stay != nil {
		r.keepUp(n, a.Stay)
	}
	r.release(n)
	r.blameService(a)
	if err := r.checkResult(a); err != nil {
		a.Result = Result{Err: err, Final: true}
	}
	rejected := a.answer != nil && !a.answer.Approved
	switch {
	case a.Rewind != nil && rejected:
		r.requestRewind(a, dag.Declined)
	case a.Rewind != nil:
		r.requestRewind(a, dag.Failed)
	case rejected && !errors.Is(a.Err, errInterrupted):
		r.decline(n, a.Prior, a.answer)
	case len(a.Recheck) > 0 && a.Err == nil:
		r.requestRecheck(a)
	case a.Wait != nil && a.Err == nil:
		r.park(a)
	case a.Skip != "" && a.Err == nil:
		rec := r.end(a, Finished, dag.Skipped, r.outcome(a, dag.Skipped).add(keyReason, truncate(a.Skip)))
		rec.Changes[0].Why, r.steps[n.Index].skipsBelow = a.Skip, r.steps[n.Index].skipsBelow || r.kinds[n.Kind].Guards
		r.ready(r.finish(n, nil))
	case a.Err == nil:
		r.end(a, Finished, dag.Done, r.outcome(a, dag.Done))
		r.ready(r.finish(n, nil))
	case !a.Final && int(s.retries) < n.Retries && !s.held && r.mayStart(n):
		rec := r.end(a, Retrying, dag.Failed, r.outcome(a, dag.Pending))
		rec.Changes[0].Why = "retrying in " + r.backOff(n).Round(time.Millisecond).String()
	case r.advisory(n) && a.Cause != CauseInterrupted && s.lost == "":
		r.end(a, Finished, dag.Failed, r.outcome(a, dag.Failed).add(keyAdvisory, "true"))
		r.ready(r.finish(n, nil))
	default:
		r.end(a, Finished, dag.Failed, r.outcome(a, dag.Failed))
		r.stop(n, failed, true)
	}
}

// checkResult refuses results that the scheduler cannot act on.
func (r *run) checkResult(a *attempt) error {
	if a.Wait != nil && len(a.Wait.Contents) == 0 {
		return errors.New("its handler waits without naming what to decide")
	}
	for n := range a.Recheck {
		if !r.Graph.IsAncestor(n, a.Node) {
			return fmt.Errorf("its handler rechecks %s, which is not upstream of it", n.ID)
		}
	}
	if a.Rewind == nil {
		return nil
	}
	if len(a.Rewind.To) == 0 {
		return errors.New("its handler rewinds without naming a node")
	}
	for _, to := range a.Rewind.To {
		if !r.Graph.IsAncestor(to, a.Node) {
			return fmt.Errorf("its handler rewinds to %s, which is not upstream of it", to.ID)
		}
	}
	return nil
}

// outcome is the evidence of an attempt that is over.
func (r *run) outcome(a *attempt, status dag.Status) draft {
	old := r.evidence[a.Node.Index]
	next := newDraft(status).carry(old, keyAttempt, keyStarted).add(keyFinished, timestamp(a.finished)).
		carry(old, keyDigest).add(keyWarning, r.warnings(a.Node, a.Result.Evidence)).addAll(a.Result.Evidence).carry(old, keyRound, keyFeedback)
	if a.answer != nil {
		next = next.addAll(a.answer.evidence())
	}
	if errors.Is(a.Err, errInterrupted) { // keep the ticket, so that its decision still counts on a resume
		next = next.carry(old, keyAsks, keyNeeds, keyTicket)
	}
	if a.Err != nil {
		next = next.add(keyCause, string(cmp.Or(a.Cause, CauseError))).add(keyError, truncate(a.Err.Error()))
	}
	return next
}

func (a *attempt) ending(status dag.Status) Ending {
	seconds := func(d time.Duration) float64 { return float64(d.Microseconds()) / 1e6 }
	return Ending{Node: a.Node.ID, Kind: a.Node.Kind, Status: status, Seconds: seconds(a.finished.Sub(a.started)), Queued: seconds(a.queued)}
}

func (r *run) end(a *attempt, typ RecordType, status dag.Status, next draft) Record {
	rec := Record{Type: typ, Changes: []Change{r.change(a.Node, next, "")}, Ended: []Ending{a.ending(status)}, Notes: a.Notes}
	if n := a.Node; n.On != "" && typ == Finished && a.Cause != CauseInterrupted {
		rec.Notes = merged(r.handledNotes(n, status, a.Failed), a.Notes)
	}
	r.record(rec)
	return rec
}

// longestBackoff is where the doubling of a node's own `backoff` ends.
const longestBackoff = 10 * time.Minute

// backOff queues a node again after a pause, which it returns.
func (r *run) backOff(n *dag.Node) time.Duration {
	const first, longest = 200 * time.Millisecond, 30 * time.Second
	s := &r.states[n.Index]
	pause := min(first<<min(s.retries, 10), longest)
	pause = pause/2 + rand.N(pause/2)
	if n.Backoff > 0 {
		pause = n.Backoff
		for i := s.retries; i > 0 && pause < longestBackoff; i-- {
			pause = min(2*pause, longestBackoff)
		}
	}
	s.retries++
	r.enter(n, backingOff)
	ctx, cancel := context.WithCancel(r.contextOf(n))
	s.cancel = cancel
	r.spawn(func() func() {
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
		return func() {
			if ctx.Err() == nil {
				r.enqueue(r.Graph.Counterpart(n))
			}
		}
	})
	return pause
}

func merged(into, from map[string]string) map[string]string {
	for key, value := range from {
		if into == nil {
			into = map[string]string{}
		}
		into[key] = value
	}
	return into
}
