package scheduler_test

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/scheduler"
)

// memory is a Store whose state lies in the graph's own file.
type memory struct {
	graph   *dag.Graph
	notes   map[string]string
	inbox   sync.Map
	records []scheduler.Record
	commits int
	fail    func(scheduler.Record) error
}

func (m *memory) State() *scheduler.State { return scheduler.NewState(m.graph, m.notes) }

func (m *memory) Commit(records []scheduler.Record) error {
	m.commits++
	for _, rec := range records {
		if m.fail != nil {
			if err := m.fail(rec); err != nil {
				return err
			}
		}
		for _, c := range rec.Changes {
			m.graph.Node(c.Node).Source.SetEvidence(c.Evidence)
		}
		rec.ApplyNotes(m.notes)
		m.records = append(m.records, rec)
	}
	return nil
}

func (m *memory) Decide(ticket string, offer *scheduler.Decision) (*scheduler.Decision, error) {
	if offer != nil {
		m.inbox.LoadOrStore(ticket, offer)
	}
	d, _ := m.inbox.Load(ticket)
	decision, _ := d.(*scheduler.Decision)
	return decision, nil
}

type handler func(context.Context, *scheduler.Task) scheduler.Result

// bench runs graphs of the kinds "job" and "gate", and logs what starts.
type bench struct {
	*memory
	t        testing.TB
	handlers map[string]handler
	options  scheduler.Options

	mu      sync.Mutex
	started []string
}

var errBroken = errors.New("broken")

func failing(context.Context, *scheduler.Task) scheduler.Result {
	return scheduler.Result{Err: errBroken}
}

// newBench reads a graph in which ";" ends a line and "a:" stands for "node a job".
func newBench(t testing.TB, text string) *bench {
	b := &bench{t: t, memory: &memory{notes: map[string]string{}}, handlers: map[string]handler{}}
	job := func(ctx context.Context, task *scheduler.Task) scheduler.Result {
		b.mu.Lock()
		b.started = append(b.started, task.Node.ID)
		h := b.handlers[task.Node.ID]
		b.mu.Unlock()
		switch {
		case h != nil:
			return h(ctx, task)
		case task.Node.Kind == "gate" && !task.Approves("it"):
			return scheduler.Result{Wait: &scheduler.Wait{Contents: []string{"it"}}}
		}
		return scheduler.Result{}
	}
	b.options = scheduler.Options{Jobs: 1, Kinds: []scheduler.Kind{
		{Kind: dag.Kind{Name: "job", Keys: map[string]dag.KeyType{"arg": dag.Text}, Evidence: []string{"out."}}, Run: job},
		{Kind: dag.Kind{Name: "gate"}, Run: job, Guards: true},
	}}
	lines := []string{"dag 1"}
	for line := range strings.SplitSeq(text, ";") {
		if ids, short := strings.CutSuffix(strings.TrimSpace(line), ":"); short {
			line = "node " + strings.Join(strings.Fields(ids), " job\nnode ") + " job"
		}
		lines = append(lines, line)
	}
	b.load(strings.Join(lines, "\n"))
	return b
}

func (b *bench) load(text string) {
	b.t.Helper()
	var err error
	if b.graph, err = dag.Load("test.dag", []byte(text), scheduler.Syntax(b.options.Kinds)); err != nil {
		b.t.Fatal(err)
	}
}

// edit changes the file as a person would.
func (b *bench) edit(old, new string) {
	b.t.Helper()
	text := string(b.graph.File.Bytes())
	if !strings.Contains(text, old) {
		b.t.Fatalf("no %q in\n%s", old, text)
	}
	b.load(strings.Replace(text, old, new, 1))
}

func (b *bench) run() dag.Status {
	b.t.Helper()
	b.started = nil
	outcome, err := scheduler.Run(b.t.Context(), b, b.options)
	if err != nil {
		b.t.Fatal(err)
	}
	return outcome.Status
}

// expect runs the graph and checks how it ends and what started, in order.
func (b *bench) expect(status dag.Status, started string) {
	b.t.Helper()
	if got := b.run(); got != status || strings.Join(b.started, " ") != started {
		b.t.Fatalf("%s after %v, want %s after [%s]\n%s", got, b.started, status, started, b.graph.File.Bytes())
	}
}

func (b *bench) evidence(id, key string) string { return b.graph.Node(id).Source.Evidence().Get(key) }

func (b *bench) expectEvidence(id, key, want string) {
	b.t.Helper()
	if got := b.evidence(id, key); got != want {
		b.t.Fatalf("%s has @%s = %q, want %q\n%s", id, key, got, want, b.graph.File.Bytes())
	}
}

// decide answers a node's question as another process would.
func (b *bench) decide(id string, d scheduler.Decision) {
	d.Content = b.evidence(id, "asks")
	b.inbox.LoadOrStore(b.evidence(id, "ticket"), &d)
}

func (b *bench) commit(rec scheduler.Record) {
	if err := b.Commit([]scheduler.Record{rec}); err != nil {
		b.t.Fatal(err)
	}
}

func sayYes(_ context.Context, _ *scheduler.State, q scheduler.Question) *scheduler.Decision {
	return &scheduler.Decision{Content: q.Contents[0], Approved: true, Automatic: true, By: "test", Source: "--yes"}
}
