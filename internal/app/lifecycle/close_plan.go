package lifecycle

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/b3ubot/b3u/internal/repo/tools"
	"github.com/b3ubot/b3u/internal/repo/workspace"
	"github.com/b3ubot/b3u/internal/sys/text"
	"github.com/b3ubot/b3u/nodes"
)

// SharedFile is a file that another run has changed on top of the step's work.
type SharedFile struct{ Path, With string }

// plan works out what the work commit holds, and refuses what a person has not meant it to.
func (c *closer) plan(ctx context.Context) error {
	names, err := localPaths(c.surface.Files, c.options.Include)
	if err != nil {
		return err
	}
	included := workspace.NewPathSet(names)
	c.Work = union(c.step.Execution().Files, names)
	if err := c.findEdits(included); err != nil || !c.Git {
		return err
	}
	pending, err := c.surface.Uncommitted(ctx, append([]string{"."}, c.Work...)) // named, a file cannot hide
	if err != nil {
		return err
	}
	wanted := workspace.NewPathSet(c.Work)
	c.Work = nil
	for _, name := range pending {
		switch {
		case slices.Contains(c.records, name):
		case wanted.Covers(name):
			c.Work = append(c.Work, name)
		default:
			c.Left = append(c.Left, name)
		}
	}
	work := workspace.NewPathSet(c.Work)
	unnamed := slices.DeleteFunc(c.written(), func(f nodes.Written) bool { return !work[f.Path] || included.Covers(f.Path) })
	var applied []tools.AppliedFile
	for _, file := range unnamed {
		applied = append(applied, tools.AppliedFile(file))
	}
	dirty, err := c.surface.DirtyBefore(ctx, applied)
	if err != nil {
		return err
	} else if len(dirty) > 0 {
		return fmt.Errorf("cannot close %s: %s had uncommitted changes before the step wrote there, and the commit would hold them too; nothing was changed; to accept that, add%s",
			c.Name(), strings.Join(dirty, ", "), includeFlags(dirty))
	}
	return c.findShared(unnamed)
}

func includeFlags(names []string) (flags string) {
	for _, name := range names {
		flags += " --include " + text.ShellWord(name)
	}
	return flags
}

// findEdits notes the files that hold more than the step wrote, and refuses a step
// whose work is all gone, as after a stash.
func (c *closer) findEdits(included workspace.PathSet) error {
	changed := slices.DeleteFunc(c.written(), func(f nodes.Written) bool { return f.Hash == f.Base })
	var undone []string
	between := c.editedBetween()
	for _, file := range changed {
		now := hashes(c.surface, []string{file.Path})[0]
		if now != file.Hash || slices.Contains(between, file.Path) {
			c.Edited = append(c.Edited, file.Path)
		}
		if now == file.Base && !included.Covers(file.Path) {
			undone = append(undone, file.Path)
		}
	}
	if len(undone) == 0 || len(undone) < len(changed) {
		return nil
	}
	return fmt.Errorf("cannot close %s: none of its work is there, as its changes to %s have been undone; nothing was changed; bring them back, perhaps with `git stash pop`, and verify again, or to close without them add%s",
		c.Name(), text.FirstFew(undone), includeFlags(undone[:1]))
}

// findShared notes the files in which another step, ask or graph wrote after this step.
func (c *closer) findShared(files []nodes.Written) error {
	ours := map[string]nodes.Written{}
	for _, f := range files {
		ours[f.Path] = f
	}
	targets, err := List(c.Workspace)
	if err != nil || len(ours) == 0 {
		return err
	}
	for _, other := range targets {
		if other.Path == c.Path || !other.HasJournal() {
			continue
		}
		st, err := Look(other)
		if err != nil {
			continue // its fault is reported where it is used
		}
		for _, theirs := range written(st.history, nodes.WrittenFiles(st.State)) {
			f, common := ours[theirs.Path]
			if !common || theirs.Hash == theirs.Base {
				continue
			}
			now := hashes(c.surface, []string{f.Path})[0]
			onOurs := theirs.Base != f.Base && (theirs.Base == f.Hash && now != f.Hash || slices.Contains(f.Earlier, theirs.Base))
			if onOurs || now == theirs.Hash && now != f.Hash {
				c.Shared = append(c.Shared, SharedFile{f.Path, other.Name()})
			}
		}
	}
	return nil
}
