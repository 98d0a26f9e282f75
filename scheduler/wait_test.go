package scheduler_test

import (
	"context"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/scheduler"
)

var (
	approval  = scheduler.Decision{Approved: true, By: "test", Source: "approve"}
	rejection = scheduler.Decision{Reason: "no", By: "test", Source: "reject"}
)

func TestAWaitingNodeHoldsNoSlotAndKeepsItsTicket(t *testing.T) {
	b := newBench(t, "node g gate; after other:; g -> after")
	b.expect(dag.Waiting, "g other")
	ticket := b.evidence("g", "ticket")
	b.expect(dag.Waiting, "g")
	b.expectEvidence("g", "ticket", ticket)
	b.decide("g", approval)
	b.expect(dag.Done, "g after")
	b.expectEvidence("g", "attempt", "1")
	b.expectEvidence("g", "by", "test via approve")
	if !b.State().Approved(b.graph.Node("g"), "it") {
		t.Error("the approval is not on record")
	}
}

func TestApprovingOneGateAndRejectingTheOther(t *testing.T) {
	b := newBench(t, "node no gate; node yes gate; never applied:; no -> never; yes -> applied")
	b.expect(dag.Waiting, "no yes")
	b.decide("no", rejection)
	b.decide("yes", approval)
	b.expect(dag.Declined, "yes applied")
	b.expectEvidence("no", "reason", "no")

	b.options.Ask = sayYes // never overrides a person
	b.expect(dag.Waiting, "no")
	b.expect(dag.Waiting, "no")
	b.decide("no", approval)
	b.expect(dag.Done, "no never")
}

func TestAnOlderFileDoesNotBringBackAnApprovalThatWasOverruled(t *testing.T) {
	b := newBench(t, "node g gate; after:; g -> after")
	b.expect(dag.Waiting, "g")
	older := string(b.graph.File.Bytes())
	b.decide("g", approval)
	b.expect(dag.Done, "g after")
	b.graph.Node("g").Source.SetEvidence(nil)
	b.expect(dag.Waiting, "g")
	b.decide("g", rejection)
	b.expect(dag.Declined, "")
	b.load(older)
	b.options.Ask = sayYes
	b.expect(dag.Waiting, "g")
}

func TestARejectionDuringTheRunHaltsIt(t *testing.T) {
	b := newBench(t, "node g gate; x slow next:; g -> x; slow -> next")
	b.options.Jobs = 2
	declined := make(chan struct{})
	b.fail = func(rec scheduler.Record) error {
		if rec.Decision != nil && !rec.Decision.Approved {
			close(declined)
		}
		return nil
	}
	b.handlers["slow"] = func(context.Context, *scheduler.Task) scheduler.Result { <-declined; return scheduler.Result{} }
	b.options.Ask = func(context.Context, *scheduler.State, scheduler.Question) *scheduler.Decision {
		return &scheduler.Decision{Content: "it"}
	}
	if status := b.run(); status != dag.Declined || slices.Contains(b.started, "next") {
		t.Fatalf("%s after %v", status, b.started)
	}
	b.decide("g", approval)
	if b.options.Ask = nil; b.run() != dag.Done {
		t.Fatal("a declined node could not be approved")
	}
}

func TestWaitStaysForADecisionFromElsewhere(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBench(t, "node g gate; after:; g -> after")
		b.options.Wait = true
		b.options.Ask = func(ctx context.Context, _ *scheduler.State, q scheduler.Question) *scheduler.Decision {
			time.AfterFunc(time.Minute, func() { b.inbox.Store(q.Ticket, &scheduler.Decision{Content: "it", Approved: true}) })
			<-ctx.Done() // a prompt is withdrawn once the question is answered
			return nil
		}
		b.expect(dag.Done, "g g after")
	})
}

func TestOnceAsksWhateverTheCause(t *testing.T) {
	b := newBench(t, "a:; node o job; once = true; arg = 1; a -> o")
	b.options.Ask = sayYes
	b.expect(dag.Done, "a o")
	for _, cause := range []func(){
		func() { b.edit("arg = 1", "arg = 2") },
		func() { b.graph.Node("o").Source.SetEvidence(nil) },
		func() { b.commit(scheduler.Reset(b.State(), b.graph.Node("a"))) },
		func() { b.commit(scheduler.Reset(b.State())) },
		func() { clear(b.notes); b.edit("arg = 2", "arg = 3") },
	} {
		cause()
		if b.run() != dag.Waiting || slices.Contains(b.started, "o") {
			t.Fatalf("started %v", b.started)
		}
		b.expect(dag.Waiting, "")
		b.decide("o", approval)
		b.expect(dag.Done, "o")
	}
	b.commit(scheduler.Reset(b.State(), b.graph.Node("o")))
	b.expect(dag.Done, "o")
	b.commit(scheduler.Fresh(b.State()))
	b.expect(dag.Done, "a o")
}

func TestConcurrentRewindsBecomeOneAndSurviveAResume(t *testing.T) {
	b := newBench(t, "top make x y:; top -> make -> x, y")
	b.options.Jobs = 2
	var both sync.WaitGroup
	both.Add(2)
	red := func(_ context.Context, task *scheduler.Task) scheduler.Result {
		if task.Round > 1 {
			return scheduler.Result{}
		}
		both.Done()
		both.Wait()
		return scheduler.Result{Rewind: &scheduler.Rewind{To: []*dag.Node{b.graph.Node("make")}, Feedback: task.Node.ID}}
	}
	var feedback []string
	b.handlers["x"], b.handlers["y"] = red, red
	b.handlers["make"] = func(_ context.Context, task *scheduler.Task) scheduler.Result {
		if feedback = append(feedback, strings.Join(task.Feedback, "+")); task.Attempt == 2 {
			return scheduler.Result{Err: errBroken}
		}
		return scheduler.Result{}
	}
	if first, second := b.run(), b.run(); first != dag.Failed || second != dag.Done || !slices.Equal(feedback, []string{"", "x+y", "x+y"}) {
		t.Fatalf("%s, then %s, with feedback %q", first, second, feedback)
	}
	rewinds := slices.DeleteFunc(b.records, func(rec scheduler.Record) bool { return rec.Type != scheduler.Rewound })
	if len(rewinds) != 1 || len(rewinds[0].Ended) != 2 {
		t.Errorf("rewinds: %+v", rewinds)
	}
	b.expectEvidence("top", "attempt", "1")
	b.expectEvidence("x", "round", "2")
}

func TestADoubtReopensANodeAndWhatFollows(t *testing.T) {
	b := newBench(t, "node g gate; x y:; g -> x, y")
	b.options.Ask = sayYes
	b.options.Kinds[1].Doubt = func(p *scheduler.Plan, n *dag.Node) string {
		if slices.ContainsFunc(n.Succs, p.Runs) && !p.Approved(n, "it") {
			return "not on record"
		}
		return ""
	}
	b.expect(dag.Done, "g g x y")
	clear(b.notes)
	b.expect(dag.Done, "")
	b.graph.Node("y").Source.SetEvidence(nil)
	b.expect(dag.Done, "g g x y")
}

func TestAnOlderFileDoesNotBringBackAOnceNodesApproval(t *testing.T) {
	b := newBench(t, "node a job; once = true")
	b.handlers["a"] = failing
	b.expect(dag.Failed, "a")
	b.expect(dag.Waiting, "")
	older := string(b.graph.File.Bytes())
	b.decide("a", scheduler.Decision{Approved: true})
	b.expect(dag.Failed, "a")
	b.load(older)
	b.expect(dag.Waiting, "")
	b.decide("a", scheduler.Decision{Approved: true})
	b.expect(dag.Failed, "a")
}

func TestAnInterruptDoesNotLoseADecision(t *testing.T) {
	b := newBench(t, "node g gate")
	b.expect(dag.Waiting, "g")
	b.decide("g", scheduler.Decision{Approved: true})
	ctx, interrupt := context.WithCancel(t.Context())
	b.fail = func(scheduler.Record) error {
		interrupt()
		return nil
	}
	if outcome, err := scheduler.Run(ctx, b, b.options); err == nil {
		t.Fatalf("%s in spite of the interrupt", outcome.Status)
	}
	b.expect(dag.Done, "g")
}
