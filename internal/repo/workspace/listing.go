package workspace

import (
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// leastKept is how many entries make a folder worth keeping in memory.
const leastKept = 128

// listing is a folder's entries, sorted, as they were at one version of it.
type listing struct {
	version folderVersion
	entries []fs.DirEntry
}

type folderVersion struct {
	inode   uint64
	changed int64
}

// settled reports whether any later change must give another version, which one within
// the same tick of the file system's clock would not.
func (v folderVersion) settled() bool {
	margin := 100 * time.Millisecond
	if v.changed%int64(time.Second) == 0 {
		margin = 2 * time.Second
	}
	return v.changed != 0 && time.Since(time.Unix(0, v.changed)) > margin
}

// startingWith returns the entries of a folder that have one of the sorted prefixes.
func (w *Workspace) startingWith(dir string, prefixes []string) (found []fs.DirEntry) {
	if len(prefixes) == 0 || prefixes[0] == "" {
		found, _, _ = w.readDir(dir)
		return found
	}
	entries := w.keptEntries(dir)
	for _, prefix := range prefixes {
		i, _ := slices.BinarySearchFunc(entries, prefix, func(e fs.DirEntry, name string) int { return strings.Compare(e.Name(), name) })
		for entries = entries[i:]; len(entries) > 0 && strings.HasPrefix(entries[0].Name(), prefix); entries = entries[1:] {
			found = append(found, entries[0])
		}
	}
	return found
}

// keptEntries reads a large folder again only once it has changed, since each of many
// nodes may look for its own few files there.
func (w *Workspace) keptEntries(dir string) []fs.DirEntry {
	var stat unix.Stat_t
	_ = unix.Stat(filepath.Join(w.dir, dir), &stat) // with a zero time, nothing is kept
	now := folderVersion{stat.Ino, stat.Ctim.Nano()}
	kept, _ := w.listings.Load(dir)
	if l, is := kept.(listing); is && l.version == now {
		return l.entries
	}
	settled := now.settled()
	entries, _, _ := w.readDir(dir)
	if settled && len(entries) >= leastKept {
		w.listings.Store(dir, listing{now, entries})
	}
	return entries
}
