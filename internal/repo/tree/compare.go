package tree

import "slices"

// Changes names, each sorted, the paths in which two snapshots differ.
type Changes struct {
	Changed, Added, Deleted []string
}

// Paths returns all of them, sorted.
func (c Changes) Paths() []string {
	paths := slices.Concat(c.Changed, c.Added, c.Deleted)
	slices.Sort(paths)
	return paths
}

// Compare goes by the bytes on the disk, so it sees a change of line endings that
// git would not, and a file that enters or leaves a sparse checkout.
func Compare(before, after *Snapshot) Changes {
	return compare(before, after, func(a, b *Entry) bool {
		if a.Absent && b.Absent {
			return sameInGit(a, b)
		}
		return a.Absent == b.Absent && a.Mode == b.Mode && a.Sum == b.Sum
	})
}

// Fingerprint is the same for two snapshots just if Compare finds no change.
func (s *Snapshot) Fingerprint() string {
	return s.digest("b3u fingerprint 1\n", func(e *Entry) (Mode, []byte) {
		if e.Absent {
			return e.GitMode | absentBit, e.Object.bytes[:e.Object.size]
		}
		return e.Mode, e.Sum[:]
	})
}

// CompareInGit goes by what git would store, as Digest does. Use it to hold a
// snapshot against a commit.
func CompareInGit(before, after *Snapshot) Changes { return compare(before, after, sameInGit) }

func sameInGit(a, b *Entry) bool { return a.GitMode == b.GitMode && a.Object == b.Object }

func compare(before, after *Snapshot, same func(a, b *Entry) bool) (c Changes) {
	pair(before.Entries, after.Entries, func(a, b *Entry) {
		switch {
		case a == nil:
			c.Added = append(c.Added, b.Path)
		case b == nil:
			c.Deleted = append(c.Deleted, a.Path)
		case !same(a, b):
			c.Changed = append(c.Changed, a.Path)
		}
	})
	return c
}

// Saved names the files that were written, replaced, added or removed between two
// snapshots, even if they hold the same bytes again, as after `git stash` and `git
// stash pop`. Both must come from Tree.Snapshot, not from Decode.
func Saved(before, after *Snapshot) (paths []string) {
	pair(before.Entries, after.Entries, func(a, b *Entry) {
		switch {
		case a == nil:
			paths = append(paths, b.Path)
		case b == nil || b.SavedSince(a):
			paths = append(paths, a.Path)
		}
	})
	return paths
}

// pair visits each path of two sorted lists, with nil for the side that lacks it.
func pair(left, right []Entry, visit func(a, b *Entry)) {
	for len(left) > 0 || len(right) > 0 {
		switch {
		case len(left) > 0 && len(right) > 0 && left[0].Path == right[0].Path:
			visit(&left[0], &right[0])
			left, right = left[1:], right[1:]
		case len(right) == 0 || len(left) > 0 && left[0].Path < right[0].Path:
			visit(&left[0], nil)
			left = left[1:]
		default:
			visit(nil, &right[0])
			right = right[1:]
		}
	}
}
