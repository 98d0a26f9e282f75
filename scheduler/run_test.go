package scheduler_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/dagmodel"
	"github.com/b3ubot/b3u/scheduler"
)

const diamond = "a:; node b job; arg = 1; c d:; a -> b, c -> d"

func TestDiamondArmsRunTogether(t *testing.T) {
	b := newBench(t, diamond+"; edge d annotates a")
	b.options.Jobs = 2
	var arms sync.WaitGroup
	arms.Add(2)
	meet := func(context.Context, *scheduler.Task) scheduler.Result {
		arms.Done()
		arms.Wait()
		return scheduler.Result{}
	}
	b.handlers["b"], b.handlers["c"] = meet, meet
	if status := b.run(); status != dag.Done || b.started[0] != "a" || b.started[3] != "d" {
		t.Fatalf("%s after %v", status, b.started)
	}
	b.expect(dag.Done, "")
}

func TestLongestPathStartsFirstAndAJoinWaitsForEveryRoot(t *testing.T) {
	newBench(t, "short x y join:; x -> y -> join; short -> join").expect(dag.Done, "x short y join")
}

func TestThereAreNoLayerBarriers(t *testing.T) {
	b := newBench(t, "slow quick next:; quick -> next")
	b.options.Jobs = 2
	reached := make(chan struct{})
	b.handlers["slow"] = func(context.Context, *scheduler.Task) scheduler.Result { <-reached; return scheduler.Result{} }
	b.handlers["next"] = func(context.Context, *scheduler.Task) scheduler.Result { close(reached); return scheduler.Result{} }
	if status := b.run(); status != dag.Done {
		t.Fatal(status)
	}
}

func TestAKindThatWasNotHandedInIsRefused(t *testing.T) {
	b := newBench(t, "node g gate")
	if _, err := scheduler.Run(t.Context(), b, scheduler.Options{Kinds: b.options.Kinds[:1]}); err == nil || b.commits > 0 {
		t.Fatalf("%v after %d commits", err, b.commits)
	}
}

func TestResumeRunsOnlyTheFailedArm(t *testing.T) {
	b := newBench(t, diamond)
	b.handlers["b"] = failing
	b.expect(dag.Failed, "a b")
	b.options.KeepGoing = true
	b.expect(dag.Failed, "b c")
	b.expectEvidence("d", "status", "")
	kept := b.graph.Node("c").Source.Evidence()
	delete(b.handlers, "b")
	b.expect(dag.Done, "b d")
	b.expectEvidence("b", "attempt", "3")
	b.expectEvidence("b", "error", "")
	if !kept.Equal(b.graph.Node("c").Source.Evidence()) {
		t.Error("a finished node's evidence changed")
	}
}

func TestOnlyAChangeOfMeaningRunsANodeAgain(t *testing.T) {
	b := newBench(t, diamond)
	b.expect(dag.Done, "a b c d")
	b.edit("arg = 1", "# why\n   ARG=1\ndescription = x\ntimeout = 1h\nretries = 2\n@mine = kept")
	b.edit("b, c", "c, b")
	b.expect(dag.Done, "")
	b.edit("ARG=1", "arg = 2")
	b.expect(dag.Done, "b d")
	b.expectEvidence("b", "mine", "kept")
	b.graph.Node("a").Source.SetEvidence(nil)
	b.expect(dag.Done, "a b c d")
	b.commit(scheduler.Reset(b.State(), b.graph.Node("c")))
	b.expect(dag.Done, "c d")
}

func TestSkips(t *testing.T) {
	b := newBench(t, `a:; node no job; when = a.out.go == no; node yes job; when = a.out.go != no; below join:
		; node g gate; when = a.out.go == no; guarded:
		; a -> no, yes, g; no -> below, join; yes -> join; g, yes -> guarded`)
	b.handlers["a"] = func(context.Context, *scheduler.Task) scheduler.Result {
		return scheduler.Result{Evidence: dagmodel.Evidence{{Key: "out.go", Value: "yes"}}}
	}
	b.expect(dag.Done, "a yes join")
	for _, id := range []string{"no", "below", "g", "guarded"} {
		b.expectEvidence(id, "status", "skipped")
	}
	commits := b.commits
	if b.expect(dag.Done, ""); b.commits != commits {
		t.Error("a finished run was written to")
	}
}

func TestTimeoutsAndRetries(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBench(t, "node a job; timeout = 90s; retries = 2")
		b.handlers["a"] = func(ctx context.Context, _ *scheduler.Task) scheduler.Result {
			<-ctx.Done()
			return scheduler.Result{Err: ctx.Err()}
		}
		began := time.Now()
		b.expect(dag.Failed, "a a a")
		if took := time.Since(began); took <= 270*time.Second || !strings.HasPrefix(b.evidence("a", "error"), "timed out after 1m30s") {
			t.Fatalf("took %s, with error %q", took, b.evidence("a", "error"))
		}
		b.handlers["a"] = func(context.Context, *scheduler.Task) scheduler.Result { panic("oops") }
		b.expect(dag.Failed, "a")
	})
}

func TestNothingStartsAfterAnInterrupt(t *testing.T) {
	for _, result := range []scheduler.Result{{}, {Err: errBroken}} {
		b := newBench(t, "node a job; retries = 5; b c:; a -> b")
		ctx, interrupt := context.WithCancel(t.Context())
		b.handlers["a"] = func(context.Context, *scheduler.Task) scheduler.Result { interrupt(); return result }
		if _, err := scheduler.Run(ctx, b, b.options); !errors.Is(err, context.Canceled) || len(b.started) != 1 {
			t.Errorf("%v after %v", err, b.started)
		}
	}
}

func TestNothingStartsUnrecorded(t *testing.T) {
	b := newBench(t, "a b:; a -> b")
	b.fail = func(rec scheduler.Record) error {
		if rec.Changes[0].Node == "b" {
			return errBroken
		}
		return nil
	}
	outcome, err := scheduler.Run(t.Context(), b, b.options)
	if !errors.Is(err, errBroken) || outcome.Status == dag.Done || len(b.started) != 1 {
		t.Fatalf("%s, %v after %v", outcome.Status, err, b.started)
	}
}

// Random graphs with random failures, waits and rewinds, resumed until done.
func TestRandomGraphs(t *testing.T) {
	for seed := range uint64(300) {
		synctest.Test(t, func(t *testing.T) { checkRandomGraph(t, seed) })
	}
}

func checkRandomGraph(t *testing.T, seed uint64) {
	random := rand.New(rand.NewPCG(seed, 0))
	size, rewinds := 1+random.IntN(25), seed%2 == 1
	var nodes, edges []string
	for i := range size {
		nodes = append(nodes, fmt.Sprintf("node n%d job; retries = %d", i, random.IntN(2)))
		if random.IntN(3) == 0 {
			nodes = append(nodes, "pool = two")
		}
		for range random.IntN(min(i, 3) + 1) {
			edges = append(edges, fmt.Sprintf("n%d -> n%d", random.IntN(i), i))
		}
	}
	b := newBench(t, strings.Join(slices.Concat([]string{"pools = two:2"}, nodes, edges), ";"))
	b.options.Jobs, b.options.KeepGoing, b.options.Ask = 1+random.IntN(6), random.IntN(2) == 0, sayYes

	var mu sync.Mutex
	var inPool, inAll atomic.Int32
	clock, doneAt, reopened := 0, make([]int, size), make([]bool, size)
	for _, n := range b.graph.Nodes {
		b.handlers[n.ID] = func(_ context.Context, task *scheduler.Task) (result scheduler.Result) {
			defer inAll.Add(-1)
			if int(inAll.Add(1)) > b.options.Jobs {
				t.Errorf("seed %d: more than %d at once", seed, b.options.Jobs)
			}
			if n.Pool != "" {
				defer inPool.Add(-1)
				if inPool.Add(1) > 2 {
					t.Errorf("seed %d: the pool overflowed", seed)
				}
			}
			mu.Lock()
			if doneAt[n.Index] > 0 && !reopened[n.Index] {
				t.Errorf("seed %d: %s ran again", seed, n.ID)
			}
			doneAt[n.Index] = 0
			pause, fate := time.Duration(random.IntN(9))*time.Millisecond, random.IntN(10)
			mu.Unlock()
			time.Sleep(pause) // on synctest's clock, to shuffle the order
			mu.Lock()
			defer mu.Unlock()
			ancestors := slices.Collect(b.graph.Upstream(n))
			for _, up := range ancestors {
				if doneAt[up.Index] == 0 {
					t.Errorf("seed %d: %s runs while %s is unfinished", seed, n.ID, up.ID)
				}
			}
			switch {
			case fate < 2:
				return scheduler.Result{Err: errBroken}
			case fate == 2:
				return scheduler.Result{Wait: &scheduler.Wait{Contents: []string{"it"}}}
			case fate == 3 && rewinds && task.Round < 3 && len(ancestors) > 0:
				to := ancestors[random.IntN(len(ancestors))]
				for _, below := range b.graph.Descendants(to) {
					reopened[below.Index] = true
				}
				return scheduler.Result{Rewind: &scheduler.Rewind{To: []*dag.Node{to}}}
			}
			clock++
			doneAt[n.Index] = clock
			return result
		}
	}
	for resumes := 0; b.run() != dag.Done; resumes++ {
		if resumes > 500 {
			t.Fatalf("seed %d: never finishes\n%s", seed, b.graph.File.Bytes())
		}
	}
	for _, n := range b.graph.Nodes {
		if doneAt[n.Index] == 0 || slices.ContainsFunc(n.Preds, func(p *dag.Node) bool { return doneAt[p.Index] > doneAt[n.Index] }) {
			t.Errorf("seed %d: %s did not finish after its predecessors", seed, n.ID)
		}
	}
	b.expect(dag.Done, "")
}

func BenchmarkLayeredGraph(b *testing.B) {
	const size, width = 10_000, 100
	var text strings.Builder
	for i := range size {
		if fmt.Fprintf(&text, "n%d:;", i); i >= width {
			fmt.Fprintf(&text, "n%d, n%d -> n%d;", i-width, i/width*width-1-i%7, i)
		}
	}
	bench := newBench(b, text.String())
	bench.options.Jobs = 64
	for b.Loop() {
		bench.commit(scheduler.Fresh(bench.State()))
		bench.records = nil
		bench.run()
	}
}
