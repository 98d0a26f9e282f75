package lifecycle

import (
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/b3ubot/b3u/evidence"
	"github.com/b3ubot/b3u/internal/app/setup"
	"github.com/b3ubot/b3u/internal/compile/step"
	notes "github.com/b3ubot/b3u/internal/library/written"
	"github.com/b3ubot/b3u/internal/sys/disk"
	"github.com/b3ubot/b3u/nodes"
	"github.com/b3ubot/b3u/scheduler"
)

// HistoryDir holds a hash-chained log for each unit of work, from the workspace's root.
const HistoryDir = ".b3u/units"

const entryType = "move"

// Entry is one move in the history of a unit of work.
type Entry struct {
	At   time.Time  `json:"at"`
	Step string     `json:"step"`
	Move step.Move  `json:"move"`
	To   step.State `json:"to"`
	By   string     `json:"by"`
	Note string     `json:"note,omitempty"`
	// Written is what a run had changed when a fresh one took its place.
	Written []nodes.Written `json:"written,omitempty"`
	// Edited names those of them that somebody else had edited between two of its writes.
	Edited []string `json:"edited,omitempty"`
	// Tree is what a verification judged, and Except the records that it left out.
	Tree   string   `json:"tree,omitempty"`
	Except []string `json:"except,omitempty"`
	// Head is the commit on which close is about to make the work commit, and
	// Commit is the work commit. They let an interrupted close go on.
	Head   string `json:"head,omitempty"`
	Commit string `json:"commit,omitempty"`
	// Branch is where close commits, and Judged the files that it has seen the gates pass on.
	Branch string `json:"branch,omitempty"`
	Judged string `json:"judged,omitempty"`
}

func historyFile(root, unit string) string {
	name := url.PathEscape(unit)
	if longest := 200; len(name) > longest {
		name = name[:longest] // entries name their step, so sharing a file does no harm
	}
	return filepath.Join(root, HistoryDir, name+".jsonl")
}

// History returns the moves that were made on a step in this copy of the workspace.
func (t Target) History(s *step.Step) (entries []Entry, err error) {
	_, err = evidence.Verify(historyFile(t.Workspace, s.UoW), func(record evidence.Entry) error {
		var entry Entry
		err := record.Decode(&entry)
		if entry.Step == t.Name() {
			entries = append(entries, entry)
		}
		return err
	})
	return entries, damagedHistory(err)
}

func damagedHistory(err error) error {
	if _, damaged := errors.AsType[*evidence.DamageError](err); damaged {
		return fmt.Errorf("%w; nothing was changed; restore the file, or move it away to go on from the step's stamps", err)
	}
	return err
}

// record does a move's writes and logs it, under the workspace's lock. The log is
// opened first, so that nothing is written that could not be logged.
func (t Target) record(unit string, entry Entry, write func() error) (err error) {
	file := historyFile(t.Workspace, unit)
	if err := disk.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		return err
	}
	tail, err := evidence.ReadTail(file, entryType)
	if err != nil {
		return damagedHistory(err)
	}
	log, err := tail.Continue()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, log.Close()) }()
	if err := write(); err != nil {
		return err
	}
	entry.At, entry.Step, entry.By = time.Now().UTC(), t.Name(), setup.Who()
	if err := log.Append(entryType, entry); err != nil {
		return err
	}
	return log.Sync()
}

func latest(history []Entry) Entry {
	if len(history) == 0 {
		return Entry{}
	}
	return history[len(history)-1]
}

// written returns what a step's runs have changed, by path: the present run's
// files on top of those of the runs that it replaced.
func written(history []Entry, present []nodes.Written) []nodes.Written {
	var all []nodes.Written
	for _, entry := range history {
		all = append(all, entry.Written...)
	}
	var files []nodes.Written
	for _, next := range append(all, present...) {
		i, found := slices.BinarySearchFunc(files, next.Path, func(f nodes.Written, path string) int { return strings.Compare(f.Path, path) })
		if !found {
			files = slices.Insert(files, i, next)
			continue
		}
		f := &files[i]
		f.Earlier, f.Hash = slices.Concat(f.Earlier, []string{f.Hash}, next.Earlier), next.Hash
	}
	return files
}

// editedInRun returns the files that somebody else edited between two writes of a run.
func editedInRun(s *scheduler.State) (paths []string) {
	for _, file := range notes.Notes(s) {
		if file.Edited() {
			paths = append(paths, file.Path)
		}
	}
	return paths
}

// editedBetween is editedInRun over all of a step's runs, and between one and the next.
func (st stepStatus) editedBetween() (paths []string) {
	runs := st.history
	if st.run != nil {
		runs = append(slices.Clip(runs), Entry{Written: nodes.WrittenFiles(st.run.State), Edited: editedInRun(st.run.State)})
	}
	known := map[string][]string{} // by path, the contents that the runs so far found or made
	for _, run := range runs {
		paths = append(paths, run.Edited...)
		for _, f := range run.Written {
			if known[f.Path] != nil && !slices.Contains(known[f.Path], f.Base) {
				paths = append(paths, f.Path)
			}
			known[f.Path] = slices.Concat(known[f.Path], f.Earlier, []string{f.Base, f.Hash})
		}
	}
	return paths
}

// String gives the move on one line.
func (e Entry) String() string {
	return fmt.Sprintf("%s %-7s -> %-9s by %s: %s", e.At.Format(time.RFC3339), e.Move, e.To, e.By, strings.Join(strings.Fields(e.Note), " "))
}
