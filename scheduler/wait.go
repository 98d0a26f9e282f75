package scheduler

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/dagmodel"
)

// answer is a decision on its way into the record.
type answer struct {
	Decision
	// earlier marks one made before this run began. Such a rejection does not halt
	// the run, so branches that were approved at the same time still go on.
	earlier bool
}

func newTicket() string { return strings.ToLower(rand.Text()[:16]) }

// startedOnce reports whether starting n now would start a once node again.
func (r *run) startedOnce(n *dag.Node) bool {
	if !n.Once {
		return false
	}
	old := r.evidence[n.Index]
	if q, asked := QuestionOf(n, old); asked && r.consumed(q) {
		return true
	}
	if dag.StatusOf(old) == dag.Waiting {
		return old.Get(keyAsks) == AskOnce // otherwise the same attempt goes on
	}
	return r.notes[onceNote(n)] != "" || r.ranInEarlierRun(n) || count(old, keyAttempt) > 0
}

// consumed reports whether a once node has already acted on q. That happens when an
// older version of the file is restored. The old answer must not start it again.
func (r *run) consumed(q Question) bool {
	if !q.Node.Once {
		return false
	}
	latest := r.notes[onceNote(q.Node)]
	return latest != "" && latest != q.Ticket
}

// superseded reports whether a node has asked a newer question than q. That happens
// when an older version of the file is restored. The old answer no longer counts.
func (r *run) superseded(q Question) bool {
	latest := r.notes[ticketNote(q.Node)]
	return latest != "" && latest != q.Ticket || r.consumed(q)
}

// withQuestion adds to notes which question is a node's latest.
func withQuestion(notes map[string]string, q Question) map[string]string {
	latest := map[string]string{ticketNote(q.Node): q.Ticket}
	if q.Node.Once {
		latest[onceNote(q.Node)] = q.Ticket
	}
	return merged(latest, notes)
}

// lateRejection returns a note if the node's previous question was rejected. An edit
// to the file can drop a question before any executor has read its answer.
func (r *run) lateRejection(q Question) map[string]string {
	last := r.notes[ticketNote(q.Node)]
	if last == "" || last == q.Ticket {
		return nil
	}
	d, err := r.store.Decide(last, nil)
	if r.fail(err); d == nil || d.Approved {
		return nil
	}
	return map[string]string{rejectedNote(q.Node, d.Content): "rejected"}
}

func (r *run) askOnce(n *dag.Node) {
	old := r.evidence[n.Index]
	next := newDraft(dag.Waiting).add(keyAttempt, strconv.Itoa(attemptNumber(old))).
		add(keyDigest, r.digests.of(n, r.State)).carry(old, keyRound, keyFeedback)
	r.ask(n, next, Wait{Contents: []string{AskOnce}, NeedsPerson: true}, old, nil)
}

func (r *run) park(a *attempt) {
	old := r.evidence[a.Node.Index]
	next := newDraft(dag.Waiting).carry(old, keyAttempt, keyStarted, keyDigest).
		add(keyWarning, r.warnings(a.Node, a.Result.Evidence)).addAll(a.Result.Evidence).carry(old, keyRound, keyFeedback)
	asked := a.Prior
	if a.answer != nil {
		asked = nil // its ticket is spent
	}
	r.ask(a.Node, next, *a.Wait, asked, a.Notes)
}

// ask parks a node. A question that has not changed keeps its ticket, so that an
// answer given while it was being asked again still counts.
func (r *run) ask(n *dag.Node, next draft, w Wait, asked dagmodel.Evidence, notes map[string]string) {
	q := Question{Wait: w, Node: n, Ticket: newTicket()}
	if before, ok := QuestionOf(n, asked); ok && slices.Equal(before.Contents, w.Contents) && !r.superseded(before) {
		q.Ticket, q.NeedsPerson = before.Ticket, q.NeedsPerson || before.NeedsPerson
	}
	notes = merged(r.lateRejection(q), notes)
	for _, content := range w.Contents {
		key := rejectedNote(n, content)
		q.NeedsPerson = q.NeedsPerson || r.notes[key] != "" || notes[key] != ""
	}
	r.record(Record{Type: Parked, Changes: []Change{r.change(n, next.addQuestion(q), "")}, Notes: withQuestion(notes, q)})
	r.enter(n, waiting)
	s := &r.states[n.Index]
	if s.held || r.abandoned(n) {
		return
	}
	r.open[n] = q
	if r.Ask == nil {
		return
	}
	parent := r.ctx
	if n.On != "" {
		parent = r.interrupt
	}
	ctx, cancel := context.WithCancel(parent)
	s.cancel = cancel
	r.afterCommit = append(r.afterCommit, func() {
		if ctx.Err() == nil {
			state := r.State
			r.spawn(func() func() {
				offer := r.Ask(ctx, state, q)
				return func() { r.offer(q, offer) }
			})
		}
	})
}

func (d draft) addQuestion(q Question) draft {
	d = d.add(keyAsks, strings.Join(q.Contents, " "))
	if q.NeedsPerson {
		d = d.add(keyNeeds, "person")
	}
	return d.add(keyTicket, q.Ticket)
}

func (r *run) offer(q Question, offer *Decision) {
	if q.Node = r.Graph.Counterpart(q.Node); offer == nil || offer.Automatic && q.NeedsPerson || r.open[q.Node].Ticket != q.Ticket {
		return
	}
	if d := r.decision(q, offer); d != nil {
		r.decide(q.Node, &answer{Decision: *d})
	}
}

// decision returns the first decision on a question, which may be offer.
func (r *run) decision(q Question, offer *Decision) *Decision {
	d, err := r.store.Decide(q.Ticket, offer)
	if err == nil && d != nil && !slices.Contains(q.Contents, d.Content) {
		err = fmt.Errorf("the decision on %s is about %s, which it does not ask; reset the node to be asked again", q.Node.ID, d.Content)
	}
	if r.fail(err); err != nil {
		return nil
	}
	return d
}

func (r *run) decide(n *dag.Node, a *answer) {
	if !a.earlier && r.outgrown(a) {
		return
	}
	if a.Approved || a.Redraft && a.Content != AskOnce {
		r.states[n.Index].answer = a
		r.enqueue(n)
	} else {
		r.decline(n, r.evidence[n.Index], a)
	}
}

// decline keeps the question in the evidence, under a new ticket, so that it can
// still be approved.
func (r *run) decline(n *dag.Node, asked dagmodel.Evidence, a *answer) {
	q, _ := QuestionOf(n, asked)
	q.Ticket, q.NeedsPerson = newTicket(), true
	next := newDraft(dag.Declined).carry(r.evidence[n.Index], keyAttempt, keyStarted).add(keyFinished, timestamp(time.Now())).
		carry(r.evidence[n.Index], keyDigest).addAll(a.evidence()).addQuestion(q)
	for _, f := range asked {
		if f.Key != keyReason {
			next = next.add(f.Key, f.Value)
		}
	}
	notes := withQuestion(r.decisionNotes(n, a), q)
	r.record(Record{
		Type: Finished, Changes: []Change{r.change(n, next, "")}, Decision: &a.Decision, Notes: notes,
		Ended: []Ending{{Node: n.ID, Kind: n.Kind, Status: dag.Declined}},
	})
	r.stop(n, declined, !a.earlier)
}

// decisionNotes remembers an approval of one content, or a rejection of all that
// the node offers.
func (r *run) decisionNotes(n *dag.Node, a *answer) map[string]string {
	e := r.evidence[n.Index]
	if a.Approved {
		return map[string]string{approvedNote(n, a.Content): e.Get(keyDigest), rejectedNote(n, a.Content): ""}
	}
	notes := map[string]string{}
	for _, content := range strings.Fields(e.Get(keyAsks)) {
		notes[approvedNote(n, content)], notes[rejectedNote(n, content)] = "", "rejected"
	}
	return notes
}
