package runfile

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"syscall"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/dagmodel"
	"github.com/b3ubot/b3u/evidence"
	"github.com/b3ubot/b3u/internal/sys/disk"
	"github.com/b3ubot/b3u/scheduler"
)

// A template is never written to. Its evidence goes in a compiled graph among its
// belongings, which has no nodes until the first run.

const recordName = "compiled.dag"

// StateFile returns the place of the file that holds the evidence: the graph itself or, for
// a template, what it was last compiled to.
func (p Place) StateFile() Place {
	if !p.Template {
		return p
	}
	return Place{Workspace: p.Workspace, Path: path.Join(runsDir, p.Path, recordName)}
}

// placeAt looks at the top of the file. Without one, a record says that it was a template.
func placeAt(workspace, path string) Place {
	p := Place{Workspace: workspace, Path: path, Template: true}
	f, err := os.OpenFile(p.File(), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		_, err := os.Lstat(p.StateFile().File())
		p.Template = err == nil
		return p
	}
	defer f.Close()
	info, err := f.Stat()
	p.Template = err == nil && info.Mode().IsRegular() && dagmodel.IsTemplate(f)
	return p
}

func (p Place) blankRecord() []byte {
	return []byte("dag 1\ncompiled = " + dagmodel.QuoteText(p.Path) + "\n")
}

// makeRecord gives a template its first record. The caller holds the lock.
func (p Place) makeRecord() error {
	if _, err := os.Lstat(p.StateFile().File()); !p.Template || !errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return evidence.CreateFile(p.StateFile().File(), p.blankRecord(), 0o644)
}

func errRecord(p Place, err error) error {
	return fmt.Errorf("%w\nThese lines are those of %s, the record of the template's last run. Delete that file to start a new run", err, p.StateFile().Path)
}

// Revise implements scheduler.Reviser. The file gets g's lines, and nodes that it has
// already keep their evidence. g belongs to the File from then on.
func (f *File) Revise(g *dag.Graph) error {
	defer f.exclusive()()
	if f.err == nil && g != f.Graph {
		f.err = f.revise(g)
	}
	return f.stopped()
}

func (f *File) revise(g *dag.Graph) error {
	// Replay must never give a node that comes back the evidence that it had before it left.
	dropped := scheduler.Record{Type: scheduler.Reopened}
	for _, n := range f.Graph.Nodes {
		if e := n.Source.Evidence(); len(e) > 0 && g.Node(n.ID) == nil {
			dropped.Changes = append(dropped.Changes, scheduler.Change{Node: n.ID, From: dag.StatusOf(e)})
		}
	}
	if len(dropped.Changes) > 0 {
		if err := f.commit([]scheduler.Record{dropped}); err != nil {
			return err
		}
	}
	if err := f.sync(); err != nil { // the file must never be ahead of the journal
		return err
	}
	for _, n := range g.Nodes {
		n.Source.SetEvidence(nil)
	}
	copyEvidence(g.File, f.Graph.File)
	f.Graph, f.printed = g, g.File
	text := g.File.Bytes()
	if bytes.Equal(text, f.source) {
		return nil
	}
	if err := f.begin(); err != nil {
		return err
	}
	if err := f.checkJournal(); err != nil {
		return err
	}
	current, err := openSource(f.StateFile(), f.source)
	if err != nil {
		return err
	}
	defer current.Close()
	if err := f.put(current.data, text, current.info.Mode().Perm(), f.awaitSync); err != nil {
		return err
	}
	f.source, f.behind = text, false
	if err := disk.For(current.Name()).SyncDir(path.Dir(current.Name())); err != nil { // before any new node is recorded
		return err
	}
	revised := f.describe(Revised)
	revised.Graph = g
	if err := f.append(revised, nil); err != nil {
		return err
	}
	return f.sync()
}
