package runfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/evidence"
	"github.com/b3ubot/b3u/scheduler"
)

// Snapshot is a graph as it stood when it was read: the file, with whatever the
// journal knows beyond it.
type Snapshot struct {
	Place
	Graph *dag.Graph
	// Running says that an executor held the graph. Without one, a node that is
	// recorded as running was interrupted.
	Running bool
	// unsettled counts the journal's records since its last checkpoint.
	unsettled int

	kinds   []dag.Kind
	source  []byte
	journal fs.FileInfo // as it was before it was read; nil if there is none
	tail    *evidence.Tail
	notes   map[string]string
}

// Read loads a graph and its state. It writes nothing, and never holds up a run.
func Read(p Place, kinds []scheduler.Kind) (*Snapshot, error) {
	return p.Preview(nil, kinds)
}

// Preview is Read of the file as Author would leave it; with nil, as it is. Lock
// goes by the file as it is.
func (p Place) Preview(authored []byte, kinds []scheduler.Kind) (*Snapshot, error) {
	return read(p, authored, scheduler.Syntax(kinds))
}

func read(p Place, authored []byte, kinds []dag.Kind) (*Snapshot, error) {
	s := &Snapshot{Place: p, Running: p.Live(), kinds: kinds}
	err := s.readFiles()
	if p.Template && errors.Is(err, fs.ErrNotExist) {
		s.source, err = p.blankRecord(), s.readJournal()
	} else if authored != nil && errors.Is(err, fs.ErrNotExist) {
		s.source, err = nil, s.readJournal()
	}
	if authored != nil && err == nil {
		s.source, err = p.reauthor(s.source, authored)
	}
	if err != nil {
		return nil, err
	}
	s.Running = s.Running || p.Live()
	if s.Graph, err = dag.Load(p.Path, s.source, kinds); err != nil && p.Template {
		return nil, errRecord(p, err)
	} else if err != nil {
		return nil, err
	}
	if !s.Graph.File.EqualBytes(s.source) {
		return nil, errRoundTrip(p)
	}
	if err := s.replay(); err != nil {
		return nil, errJournal(p, fmt.Errorf("%s: %w", p.Journal(), err))
	}
	return s, nil
}

// readFiles reads the file before the journal, which is never behind it. Only a
// checkpoint in between could hide records, and then the file was replaced.
func (s *Snapshot) readFiles() error {
	for tries := 3; ; tries-- {
		opened, err := openSource(s.StateFile(), nil)
		if err != nil {
			return err
		}
		s.source, err = opened.data, s.readJournal()
		same := opened.stillAt(s.StateFile().File())
		if err = errors.Join(err, opened.Close()); err != nil || same || tries == 0 {
			return err
		}
	}
}

func (s *Snapshot) readJournal() (err error) {
	s.journal, _ = os.Stat(s.Journal()) // ReadTail reports what is wrong with it
	if s.tail, err = evidence.ReadTail(s.Journal(), string(Checkpoint)); err != nil {
		return errJournal(s.Place, err)
	}
	return nil
}

func errJournal(p Place, err error) error {
	return fmt.Errorf("%w; nothing was changed. Restore the journal from a copy, or move it aside: %s still says what is done, and approvals are asked again", err, p.Path)
}

func errRoundTrip(p Place) error {
	return fmt.Errorf("%s does not print back byte for byte, so it was left as it is; this is a fault in b3u, please report it with the file", p.Path)
}

// State implements scheduler.Store.
func (s *Snapshot) State() *scheduler.State { return scheduler.NewState(s.Graph, s.notes) }

// Clean reports whether the last executor left nothing for Lock to repair.
func (s *Snapshot) Clean() bool { return s.unsettled == 0 && len(s.tail.Torn) == 0 }
