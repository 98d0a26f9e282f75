package runfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/dagmodel"
	"github.com/b3ubot/b3u/evidence"
	"github.com/b3ubot/b3u/internal/sys/disk"
	"github.com/b3ubot/b3u/internal/sys/watch"
	"github.com/b3ubot/b3u/scheduler"
)

// A graph of up to this many nodes is rewritten with every commit.
const smallGraph = 64

// File is a graph held by its one executor. It implements scheduler.Store.
type File struct {
	*Snapshot
	// Observe, if set before the first Commit, sees the events of each sync once
	// they are durable. It must be quick, and must not keep the slice.
	Observe func([]Event)
	// Outcome, if set before Close, goes on record as the run's status. The nodes'
	// statuses alone do not tell it, if some are advisory or were not chosen.
	Outcome dag.Status

	lock *lock

	syncing  sync.Mutex // held during a sync, and taken before mu
	mu       sync.Mutex // guards all below, the notes, and the evidence in Graph
	log      *evidence.Log
	blobs    *evidence.Blobs // set by SpoolBlobs
	events   []Event         // not durable yet
	lastSync time.Duration
	// syncResult waits for the sync that is under way, if there is one.
	syncResult func() (time.Duration, error)
	open       bool // there are records since the last checkpoint
	err        error

	printed *dagmodel.File // has the authored lines last seen on disk
	behind  bool           // the file lacks evidence that the journal has
	timer   *time.Timer    // set while a rewrite is due
	cost    time.Duration  // of the last rewrite
	// heldOpen says that another program has kept the file open for writing for too long to wait again.
	heldOpen bool
	kept     []error // saves that a rewrite displaced

	inbox *watch.Watcher // set once the run has had to wait
}

// Open is Read and then Lock.
func Open(p Place, kinds []scheduler.Kind) (*File, error) {
	s, err := Read(p, kinds)
	if err != nil {
		return nil, err
	}
	return s.Lock()
}

// Lock makes the caller the graph's executor, or fails with ErrLocked, and
// repairs what a crash left. The File's Graph is a new one if anything changed
// since s was read; s itself must not be used again.
func (s *Snapshot) Lock() (*File, error) {
	held, err := s.lock()
	if err != nil {
		return nil, err
	}
	var source []byte
	if err = s.makeRecord(); err == nil {
		source, err = s.StateFile().Source()
	}
	if journal, _ := os.Stat(s.Journal()); err == nil && (!bytes.Equal(source, s.source) || !disk.SameVersion(s.journal, journal)) {
		s, err = read(s.Place, nil, s.kinds)
	}
	if err != nil {
		return nil, errors.Join(err, held.release())
	}
	s.Running = false // the lock that a second reading saw is this one
	f := &File{Snapshot: s, lock: held, printed: s.Graph.File}
	if !s.Clean() {
		// The sync comes first, since a killed executor's last records may lack one.
		if f.behind, f.err = true, f.begin(); f.err == nil {
			f.err = f.sync()
		}
		if f.err == nil {
			f.err = f.Blobs().Pack()
		}
		if f.err == nil {
			f.err = f.settle()
		}
		if f.err != nil {
			return nil, errors.Join(f.stopped(), f.Close())
		}
	}
	return f, nil
}

// SpoolBlobs has the journal carry what is spooled in blobs, which came from Blobs.
func (f *File) SpoolBlobs(blobs *evidence.Blobs) {
	defer f.exclusive()()
	f.blobs = blobs
	blobs.StartSpool()
}

// exclusive waits for any sync under way, and keeps all others out until release.
func (f *File) exclusive() (release func()) {
	f.syncing.Lock()
	f.mu.Lock()
	return func() {
		f.mu.Unlock()
		f.syncing.Unlock()
	}
}

// State implements scheduler.Store.
func (f *File) State() *scheduler.State {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.Snapshot.State()
}

// Commit implements scheduler.Store, with one sync for all the records. After an
// error it refuses all further work.
func (f *File) Commit(records []scheduler.Record) error {
	defer f.exclusive()()
	if f.err == nil {
		f.err = f.commit(records)
	}
	return f.stopped()
}

func (f *File) stopped() error {
	if f.err == nil {
		return nil
	}
	if errors.Is(f.err, errRemoved) {
		return fmt.Errorf("cannot record the run of %s: %w; the file still says what is done, so run the same command again", f.Path, f.err)
	}
	return fmt.Errorf("cannot record the run of %s: %w; what was recorded is whole, so mend that and run the same command again", f.Path, f.err)
}

func (f *File) commit(records []scheduler.Record) error {
	if err := f.write(records); err != nil {
		return err
	}
	var rewriteErr error
	if f.urgent(records) { // the file's next version is synced beside the journal, and put in place after it
		f.startSync()
		rewriteErr = f.rewrite(false)
	}
	if err := f.sync(); err != nil {
		return err
	}
	if err := cmp.Or(f.checkJournal(), rewriteErr); err != nil {
		return err
	}
	f.rewriteLater()
	return nil
}

// urgent reports whether the file must show the records before the run goes on.
func (f *File) urgent(records []scheduler.Record) bool {
	return len(f.Graph.Nodes) <= smallGraph || slices.ContainsFunc(records, func(rec scheduler.Record) bool {
		return slices.ContainsFunc(rec.Changes, func(c scheduler.Change) bool {
			n := f.Graph.Node(c.Node)
			return n != nil && n.Once
		})
	})
}

// write applies the records, and leaves them in the journal's buffer.
func (f *File) write(records []scheduler.Record) error {
	if err := f.begin(); err != nil {
		return err
	}
	if f.blobs != nil {
		if err := f.blobs.Drain(f.log); err != nil {
			return err
		}
	}
	for _, rec := range records {
		replaces := make([]string, len(rec.Changes))
		for i, c := range rec.Changes {
			n := f.Graph.Node(c.Node)
			if n == nil {
				return fmt.Errorf("a record names %q, which is not one of its nodes", c.Node)
			}
			replaces[i] = tag(n.Source.Evidence())
			n.Source.SetEvidence(c.Evidence)
			f.behind = true
		}
		rec.ApplyNotes(f.notes)
		if err := f.append(Event{Record: rec}, replaces); err != nil {
			return err
		}
	}
	return nil
}

// begin opens the journal, so an executor with nothing to record writes nothing.
func (f *File) begin() (err error) {
	if f.open {
		return nil
	}
	opened := f.describe(Opened)
	if f.log == nil {
		if f.log, err = f.tail.Continue(); err != nil {
			return err
		}
		if f.journal, err = os.Stat(f.Journal()); err != nil {
			return err
		}
		opened.TornBytes = len(f.tail.Torn)
	}
	f.open = true
	return f.append(opened, nil)
}

func (f *File) append(e Event, replaces []string) error {
	e.Time, e.SyncSeconds, f.lastSync = time.Now(), float64(f.lastSync.Microseconds())/1e6, 0
	f.events = append(f.events, e)
	return f.log.Append(string(e.Type), stored{e, replaces})
}

func (f *File) sync() error {
	if len(f.events) == 0 {
		return nil
	}
	if f.syncResult == nil {
		f.syncResult = f.syncLog
	}
	return f.awaitSync()
}

func (f *File) syncLog() (time.Duration, error) {
	began := time.Now()
	err := f.log.Sync()
	return time.Since(began), err
}

// startSync begins a sync on another goroutine. Nothing may be appended before awaitSync.
func (f *File) startSync() {
	f.syncResult = sync.OnceValues(f.syncLog)
	go f.syncResult() //nolint:errcheck // awaitSync gets the result
}

func (f *File) awaitSync() error {
	if f.syncResult == nil {
		return nil
	}
	took, err := f.syncResult()
	if err == nil {
		f.syncResult = nil
		f.synced(len(f.events), took)
	}
	return err
}

// synced reports the first so many events, which are durable now.
func (f *File) synced(count int, took time.Duration) {
	f.lastSync = max(took, time.Microsecond)
	if f.Observe != nil {
		f.Observe(f.events[:count])
	}
	f.events = slices.Delete(f.events, 0, count)
}

// describe returns a record of what the graph is now.
func (f *File) describe(typ scheduler.RecordType) Event {
	return Event{Record: scheduler.Record{Type: typ}, Statuses: f.statuses(), Values: f.Graph.Values(), Chosen: f.Graph.Chosen()}
}

func (f *File) statuses() map[dag.Status]int {
	counts := map[dag.Status]int{}
	for _, n := range f.Graph.Nodes {
		counts[dag.StatusOf(n.Source.Evidence())]++
	}
	return counts
}

// settle makes the file exact, and then says so in the journal.
func (f *File) settle() error {
	if err := f.sync(); err != nil {
		return err
	}
	var packing errgroup.Group
	if f.blobs != nil {
		packing.Go(f.blobs.Pack)
	}
	if err := cmp.Or(f.rewrite(true), packing.Wait()); err != nil || f.behind {
		return err
	}
	f.open = false
	checkpoint := Event{Record: scheduler.Record{Type: Checkpoint, Notes: f.notes}, Statuses: f.statuses(), Outcome: f.Outcome}
	if err := f.append(checkpoint, nil); err != nil {
		return err
	}
	return f.sync()
}

// ErrLeftAlone is what Close reports when the file was deleted, or saved with
// errors, during the run. Nothing is lost: the journal carries the state.
var ErrLeftAlone = errors.New("was removed or saved with errors during the run, so it was left alone; the journal has the state, and the file gets it once it parses again")

// warning is ErrLeftAlone to errors.Is, with other words: the run itself is whole.
type warning string

func (w warning) Error() string { return string(w) }
func (warning) Unwrap() error   { return ErrLeftAlone }

func (f *File) errLeftAlone() error {
	if f.heldOpen {
		return warning(fmt.Sprintf("%s %v, so it was left alone; the journal has the state, and the next run gives it to the file", f.Path, disk.ErrOpen))
	}
	return fmt.Errorf("%s %w", f.Path, ErrLeftAlone)
}

// Close makes the file exact and gives up the lock. It does not repeat an error
// that Commit has returned.
func (f *File) Close() error {
	defer f.exclusive()()
	if f.timer != nil {
		f.timer.Stop()
	}
	var err error
	if f.err == nil && f.open {
		f.err = f.settle()
		if err = f.stopped(); err == nil && f.behind {
			err = f.errLeftAlone()
		}
	}
	err, f.kept = errors.Join(append(f.kept, err)...), nil
	if f.inbox != nil {
		f.inbox.Close()
	}
	if f.log != nil {
		err = errors.Join(err, f.log.Close())
	}
	f.err = os.ErrClosed
	return errors.Join(err, f.lock.release())
}
