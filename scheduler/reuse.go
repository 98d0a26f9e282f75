package scheduler

import (
	"context"
	"time"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/dagmodel"
)

// Reuser lets a kind finish a node with an earlier result, in place of an attempt.
//
// Such a node stays done when something above it runs again, and is asked about once
// it is ready. If its result still stands, so does all that is done below it.
type Reuser interface {
	// Reusable reports whether Reuse applies to n. It must be quick.
	Reusable(n *dag.Node) bool
	// Reuse is called on a goroutine of its own, before a node would start. It holds
	// a slot, but counts as no attempt, and may be called again after a crash.
	Reuse(ctx context.Context, t *Task) Reuse
}

// Reuse is a Reuser's answer.
type Reuse struct {
	// Evidence makes the node done. Without any, the node runs.
	Evidence dagmodel.Evidence
	// Stands says that the node's present result is the one that is reused. Evidence
	// is then added to what it has.
	Stands bool
	// Why says what has changed since the node's last result, if it had one.
	Why string
}

func (p *Plan) reusable(n *dag.Node) bool {
	reuser := p.kinds[n.Kind].Reuser
	if reuser == nil || !reuser.Reusable(n) {
		return false
	}
	// These run for what they do outside the files, which no earlier result has kept.
	return n.On == "" && len(n.UndoneBy) == 0 && !p.isService(n) && p.evidence[n.Index].Get(keyRepeat) == ""
}

// mayStand reports whether n has a result that its Reuser could uphold.
func (p *Plan) mayStand(n *dag.Node) bool {
	return p.reusable(n) && dag.StatusOf(p.evidence[n.Index]) == dag.Done
}

// begin gives a slot to a node that has been taken from the queue.
func (r *run) begin(n *dag.Node) {
	claimed := r.isClaimed(n)
	if s := &r.states[n.Index]; s.answer != nil || s.retries > 0 || !r.reusable(n) {
		r.start(n, claimed)
		return
	}
	r.enter(n, running)
	t := &Task{State: r.State, Node: n, Prior: r.evidence[n.Index], run: r}
	reuser := r.kinds[n.Kind].Reuser
	r.spawn(func() func() {
		found := reuser.Reuse(r.ctx, t)
		return func() { r.handleReuse(r.Graph.Counterpart(n), found, claimed) }
	})
}

func (r *run) handleReuse(n *dag.Node, found Reuse, claimed bool) {
	old := r.evidence[n.Index]
	if found.Evidence != nil {
		r.release(n)
		r.record(Record{Type: Finished, Changes: []Change{r.replace(n, r.reused(n, found), unsaid(old, found.Why))}})
		r.ready(r.finish(n, nil))
		return
	}
	if status := dag.StatusOf(old); r.ctx.Err() == nil && (status == dag.Done || status == dag.Pending && found.Why != "") {
		next := old
		if status == dag.Done {
			next = dagmodel.Evidence(newDraft(dag.Pending).carry(old, keyAttempt))
		}
		next = next.With(keyStatus, string(dag.Pending)).With(keyWhy, truncate(found.Why))
		if !next.Equal(old) {
			r.record(Record{Type: Reopened, Changes: []Change{r.replace(n, draft(next), unsaid(old, found.Why))}})
			claimed = false // its old result must be gone for good before it runs
		}
	}
	switch {
	case r.states[n.Index].held || r.halted():
		r.release(n)
		r.enter(n, blocked)
	case r.startedOnce(n):
		r.release(n)
		r.askOnce(n)
	default:
		r.start(n, claimed)
	}
}

// unsaid drops a reason if the node's reopening has given one.
func unsaid(old dagmodel.Evidence, why string) string {
	if old.Get(keyWhy) != "" {
		return ""
	}
	return why
}

// reused is the evidence of a node that is done without an attempt.
func (r *run) reused(n *dag.Node, found Reuse) draft {
	old, digest := r.evidence[n.Index], r.digests.of(n, r.State)
	if !found.Stands {
		now := timestamp(time.Now())
		next := newDraft(dag.Done).carry(old, keyAttempt).add(keyStarted, now).add(keyFinished, now).add(keyDigest, digest).addAll(found.Evidence)
		if dag.StatusOf(old) != dag.Done { // this ends a recheck, if there is one
			next = next.carry(old, keyRecheck)
		}
		return next
	}
	next := old.With(keyDigest, digest)
	if digest != old.Get(keyDigest) {
		next = next.With(keyRecheck, followedRun(old).pinned())
	}
	for _, f := range found.Evidence {
		next = next.With(f.Key, f.Value)
	}
	return draft(next)
}
