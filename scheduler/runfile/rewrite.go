package runfile

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/b3ubot/b3u/dagmodel"
	"github.com/b3ubot/b3u/internal/sys/disk"
)

// rewriteLater lets the file trail by about a second, and by longer where that
// keeps rewriting to a twentieth of the run.
func (f *File) rewriteLater() {
	if !f.behind || f.timer != nil {
		return
	}
	f.timer = time.AfterFunc(max(time.Second, 20*f.cost), func() {
		defer f.exclusive()()
		if f.timer = nil; f.err == nil {
			f.err = f.sync() // the file must never be ahead of the journal
		}
		if f.err == nil && f.rewrite(false) == nil {
			f.rewriteLater()
		} // else the journal has it all, and the next rewrite tries again and reports
	})
}

// rewrite puts the current evidence under the authored lines that are on disk.
// It leaves f.behind set if those cannot be read. The final one of a run is
// checked, and its name is made durable.
func (f *File) rewrite(final bool) error {
	if !f.behind && !final {
		return nil
	}
	if f.lock.replaced() {
		return errRemoved // and the file is another executor's by now
	}
	began := time.Now()
	defer func() { f.cost = time.Since(began) }()
	f.behind = true
	err := disk.ErrSaved
	for tries := 10; errors.Is(err, disk.ErrSaved); tries-- {
		if tries == 0 {
			return nil
		}
		err = f.replace(final)
	}
	if err == nil && final && !f.behind {
		err = disk.For(f.StateFile().File()).SyncDir(filepath.Dir(f.StateFile().File()))
	}
	return err
}

var errRemoved = errors.New("its journal in .b3u was removed or moved during the run")

// checkJournal stops a run whose records go nowhere, and saves to the file what
// it still can.
func (f *File) checkJournal() error {
	now, err := os.Stat(f.Journal())
	if err == nil && os.SameFile(f.journal, now) {
		return nil
	}
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		err = errRemoved
	}
	_ = f.rewrite(true) // the first error is the one that matters
	return err
}

func (f *File) replace(final bool) error {
	current, err := openSource(f.StateFile(), f.source)
	if err != nil {
		return nil // an editor may be half way through saving it
	}
	defer current.Close()
	if !f.adopt(current.data) {
		return nil
	}
	text := f.print()
	if final && !roundTrips(text, f.printed) {
		return errRoundTrip(f.Place)
	}
	if !bytes.Equal(text, current.data) {
		err = f.put(current.data, text, current.info.Mode().Perm(), f.awaitSync)
	}
	if kept, ok := errors.AsType[*disk.KeptError](err); ok {
		f.kept, err = append(f.kept, warning(kept.Error())), disk.ErrSaved
	}
	if errors.Is(err, disk.ErrOpen) {
		if f.heldOpen = f.heldOpen || !disk.AwaitWriters(current.File, time.Now().Add(disk.WriterPatience)); f.heldOpen {
			return nil
		}
		return disk.ErrSaved
	}
	if err == nil {
		f.source, f.behind, f.heldOpen = text, false, false
	}
	return err
}

// adopt takes up a save, and reports whether it parses.
func (f *File) adopt(saved []byte) bool {
	if bytes.Equal(saved, f.source) {
		return true
	}
	parsed, err := dagmodel.Parse(f.Path, saved)
	if err == nil {
		f.printed, f.source = parsed, saved
	}
	return err == nil
}

func (f *File) print() []byte {
	if f.printed != f.Graph.File {
		copyEvidence(f.printed, f.Graph.File)
	}
	return f.printed.Bytes()
}

func copyEvidence(to, from *dagmodel.File) {
	for _, n := range to.Nodes {
		if known := from.Node(n.ID); known != nil {
			n.SetEvidence(known.Evidence())
		}
	}
}

func roundTrips(text []byte, printed *dagmodel.File) bool {
	authored := make(chan []byte, 1)
	go func() { authored <- printed.Authored() }()
	again, err := dagmodel.Parse(printed.Name, text)
	want := <-authored
	return err == nil && again.EqualBytes(text) && bytes.Equal(again.Authored(), want)
}

// put replaces the file, provided that it still holds old, and once journalled has
// succeeded. The temporary file lies in .b3u where it can, so that no command or crash
// sees it among the user's files.
func (p Place) put(old, text []byte, perm fs.FileMode, journalled func() error) (err error) {
	file := p.StateFile().File()
	for _, temp := range []string{filepath.Join(p.Dir(), "next.dag"), file + ".b3u-tmp"} {
		// What a crash left there may be a save that had just been displaced.
		if _, err := os.Lstat(temp); err == nil && disk.For(temp).Rename(temp, filepath.Join(p.Dir(), "displaced.dag")) != nil {
			_ = disk.For(temp).Remove(temp) // if it stays, Replace reports that
		}
		if err = disk.Replace(file, temp, old, text, perm, journalled); !errors.Is(err, syscall.EXDEV) && !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	return err
}
