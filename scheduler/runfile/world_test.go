package runfile_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"sync"
	"testing"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/dagmodel"
	"github.com/b3ubot/b3u/evidence"
	"github.com/b3ubot/b3u/internal/sys/disk"
	"github.com/b3ubot/b3u/internal/sys/disk/disktest"
	"github.com/b3ubot/b3u/scheduler"
	"github.com/b3ubot/b3u/scheduler/runfile"
)

// world is one graph on a faulty disk, and a witness that outlives every crash:
// it remembers what the engine acknowledged, and holds it to that.
type world struct {
	model
	random    *rand.Rand
	disk      *disktest.Faulty
	place     runfile.Place
	kinds     []scheduler.Kind
	jobs      int
	pipelined bool
	blobs     *evidence.Blobs // those of the present executor
	end       func()

	mu       sync.Mutex // guards all below
	journal  journalReader
	done     map[string]string // node -> its blob, if it has one
	notes    map[string]bool
	decided  map[string]string // node -> the ticket whose decision it has not used yet
	offered  map[string]map[string]bool
	starts   map[string]int
	rewinds  map[string]int // by node, those that this executor has appended and not yet reported
	ahead    int            // starts that had only a claim on the disk
	finished bool
	broken   error // the first broken promise
}

// newWorld mounts wrap(disk), or the disk itself if wrap is nil.
func newWorld(t *testing.T, seed uint64, size int, wrap func(disk.FS) disk.FS) *world {
	random := rand.New(rand.NewPCG(seed, 1))
	w := &world{
		model: newModel(random, size), random: random, jobs: 1, journal: journalReader{statuses: map[string]string{}, claimed: map[string]bool{}},
		done: map[string]string{}, notes: map[string]bool{}, decided: map[string]string{},
		offered: map[string]map[string]bool{}, starts: map[string]int{},
	}
	for _, name := range []string{"job", "gate", "check"} {
		kind := dag.Kind{Name: name, Keys: map[string]dag.KeyType{"back": dag.NodeRef}, Evidence: []string{"blob", "odd"}}
		w.kinds = append(w.kinds, scheduler.Kind{Kind: kind, Run: w.handle})
	}
	w.place = newPlace(t, string(w.authored))
	var err error
	if w.disk, err = disktest.NewFaulty(w.place.Workspace, seed); err != nil {
		t.Fatal(err)
	}
	var fsys disk.FS = w.disk
	if wrap != nil {
		fsys = wrap(fsys)
	}
	unmount := disk.Mount(w.place.Workspace, fsys)
	w.end = func() {
		unmount()
		_ = os.RemoveAll(w.place.Workspace) // early, since a soak makes thousands
	}
	return w
}

func (w *world) must(holds bool, format string, args ...any) {
	if !holds && w.broken == nil {
		w.broken = fmt.Errorf(format, args...)
	}
}

func (w *world) mustNotFail(err error) { w.must(err == nil, "%w", err) }

func (w *world) locked(f func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	f()
}

func (w *world) handle(_ context.Context, t *scheduler.Task) scheduler.Result {
	id := t.Node.ID
	n := w.nodes[id]
	w.locked(func() { w.witnessStart(id) })
	switch {
	case n.kind == "gate" && !t.Approves("it"):
		return scheduler.Result{Wait: &scheduler.Wait{Contents: []string{"it"}}}
	case n.kind == "gate":
		w.locked(func() { w.must(len(w.offered[id]) > 0, "%s passed without a decision", id) })
	case n.kind == "check" && t.Round == 1:
		return scheduler.Result{Rewind: &scheduler.Rewind{To: []*dag.Node{t.Graph.Node(n.preds[0])}, Feedback: "again"}}
	case t.Node.Index%8 == 0:
		note := scheduler.NodeNote(t.Node, strconv.Itoa(t.Attempt))
		blob, err := w.place.Blobs().Put([]byte(id))
		if err == nil {
			err = t.Record(map[string]string{note: "noted"}, nil)
		}
		if err == nil {
			w.locked(func() { w.notes[note] = true })
		}
		return scheduler.Result{Err: err, Evidence: dagmodel.Evidence{{Key: "blob", Value: blob}, {Key: "odd", Value: " \"\xff\n"}}}
	case t.Node.Index%2 == 1:
		blob, err := w.blobs.Spool([]byte(id))
		return scheduler.Result{Err: err, Evidence: dagmodel.Evidence{{Key: "blob", Value: blob}}}
	}
	return scheduler.Result{}
}

func (w *world) witnessStart(id string) {
	n := w.nodes[id]
	w.starts[id]++
	_, done := w.done[id]
	w.must(!done, "%s was finished, and runs again", id)
	w.must(!n.once || w.starts[id] <= 1+len(w.offered[id]), "%s is a once node, and starts again unasked", id)
	w.mustNotFail(w.journal.advance(w.disk.Durable(w.place.Journal())))
	if w.journal.statuses[id] != "running" {
		w.ahead++
		w.must(w.journal.claimed[id] && !n.once && len(w.decided[id]) == 0, "%s starts before that is durable", id)
	}
	for _, pred := range n.preds {
		w.must(w.journal.statuses[pred] == "done", "%s starts before %s is durably done", id, pred)
	}
	if n.once || len(w.nodes) <= 64 {
		file, _ := os.ReadFile(w.place.File())
		_, statuses := splitFile(file)
		w.must(statuses[id] == "running", "%s starts before the file says so", id)
	}
}

// witnessed is a store that tells the world what it is asked and what it answers.
type witnessed struct {
	scheduler.Store
	w *world
}

func (s witnessed) Commit(records []scheduler.Record) error {
	err := s.Store.Commit(records)
	s.w.witnessRecords(records, err == nil)
	return err
}

// witnessedPipeline acknowledges nothing itself: the file's Observe does.
type witnessedPipeline struct {
	scheduler.Store
	scheduler.Pipeline
	w *world
}

func (s witnessedPipeline) Append(records []scheduler.Record) (bool, error) {
	s.w.witnessRecords(records, false)
	return s.Pipeline.Append(records)
}

func (w *world) observe(events []runfile.Event) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, e := range events {
		for _, c := range e.Changes {
			// A rewind that has been appended since has the last word.
			if c.Evidence.Get("status") == "done" && w.rewinds[c.Node] == 0 {
				w.done[c.Node] = c.Evidence.Get("blob")
			} else if e.Type == scheduler.Rewound {
				w.rewinds[c.Node]--
			}
		}
	}
}

func (w *world) witnessRecords(records []scheduler.Record, acknowledged bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, rec := range records {
		for _, c := range rec.Changes {
			w.witnessChange(rec.Type, c, acknowledged)
		}
	}
}

// witnessChange allows for a change that was not acknowledged to have come about.
func (w *world) witnessChange(typ scheduler.RecordType, c scheduler.Change, acknowledged bool) {
	switch {
	case typ == scheduler.Rewound:
		asked := false
		for _, n := range w.nodes {
			asked = asked || n.kind == "check" && w.follows(c.Node, n.preds[0])
		}
		w.must(asked, "%s is rewound, and no node asks for that", c.Node)
		w.rewinds[c.Node]++
		delete(w.done, c.Node)
		delete(w.decided, c.Node)
	case typ == scheduler.Started && w.nodes[c.Node].once:
		delete(w.decided, c.Node)
	case typ == scheduler.Parked && w.decided[c.Node] != "":
		w.must(false, "%s asks again, though it has a decision", c.Node)
	case acknowledged && c.Evidence.Get("status") == "done":
		w.done[c.Node] = c.Evidence.Get("blob")
	}
}

// execute is one process that runs the graph until it is done or needs a decision.
func (w *world) execute() error {
	file, err := runfile.Open(w.place, w.kinds)
	if err != nil {
		return err
	}
	w.blobs, w.rewinds = w.place.Blobs(), map[string]int{}
	file.SpoolBlobs(w.blobs)
	var store scheduler.Store = witnessed{file, w}
	if pipeline := file.Pipelined(); w.pipelined {
		store, file.Observe = witnessedPipeline{pipeline, pipeline.(scheduler.Pipeline), w}, w.observe
	}
	outcome, err := scheduler.Run(context.Background(), store, scheduler.Options{Kinds: w.kinds, Jobs: w.jobs})
	if err = errors.Join(err, file.Close()); err == nil && outcome.Status == dag.Failed {
		err = errors.New("a node failed")
	}
	w.finished = err == nil && outcome.Status == dag.Done
	return err
}

// approve is one process that approves all that waits.
func (w *world) approve() error {
	s, err := runfile.Read(w.place, w.kinds)
	if err != nil {
		return err
	}
	state := s.State()
	for _, n := range s.Graph.Nodes {
		q, asked := scheduler.QuestionOf(n, state.Evidence(n))
		if !asked || state.Status(n) != dag.Waiting {
			continue
		}
		if w.offered[n.ID] == nil {
			w.offered[n.ID] = map[string]bool{}
		}
		w.offered[n.ID][q.Ticket] = true
		if _, err := w.place.Decide(q.Ticket, &scheduler.Decision{Content: q.Contents[0], Approved: true}); err != nil {
			return err
		}
		w.decided[n.ID] = q.Ticket
	}
	return nil
}

// live runs the processes in turn under one fault, until that strikes or the
// graph is done, and reports whether it struck.
func (w *world) live(fault disktest.Fault, at int, processes ...func() error) bool {
	w.disk.Restart(fault, at)
	for turn := 0; !w.finished && !w.disk.Struck() && w.broken == nil; turn++ {
		err := processes[turn%len(processes)]()
		w.must(err == nil || w.disk.Struck(), "with nothing wrong with the disk: %w", err)
		w.must(turn < 200, "the run does not end")
	}
	struck := w.disk.Struck()
	w.disk.Restart(fault, 0)
	w.inspect()
	return struck
}

func (w *world) losePower() {
	w.mustNotFail(w.disk.LosePower())
	w.inspect()
}

// inspect checks what must hold whenever no process is running.
func (w *world) inspect() {
	w.mustNotFail(w.journal.advance(w.disk.Durable(w.place.Journal())))
	file, _ := os.ReadFile(w.place.File())
	authored, statuses := splitFile(file)
	whole := bytes.Equal(authored, w.authored)
	if w.must(whole, "the authored bytes have changed to %q", authored); !whole {
		return // it may lack nodes
	}
	_, err := evidence.Verify(w.place.Journal(), nil)
	w.mustNotFail(err)
	s, err := runfile.Read(w.place, w.kinds)
	if w.mustNotFail(err); err != nil {
		return
	}
	state, blobs := s.State(), w.place.Blobs()
	for id, blob := range w.done {
		w.must(state.Status(s.Graph.Node(id)) == dag.Done, "%s is no longer done", id)
		if blob != "" {
			data, _ := blobs.Get(blob)
			w.must(string(data) == id, "the blob of %s is lost", id)
		}
	}
	for note := range w.notes {
		w.must(state.Note(note) != "", "the note %s is lost", note)
	}
	for id, ticket := range w.decided {
		d, err := w.place.Decide(ticket, nil)
		w.must(d != nil && err == nil, "the decision on %s is lost", id)
	}
	for id := range w.nodes {
		w.must(!w.finished || statuses[id] == "done" && w.starts[id] > 0, "the run is done, and %s is not", id)
	}
}

// finish runs to the end on a sound disk, and returns the first broken promise.
func (w *world) finish() error {
	defer w.end()
	w.live(disktest.Failure, 0, w.execute, w.approve)
	w.losePower()
	return w.broken
}
