// Package written reads a run's notes of the files that it has changed.
package written

import (
	"encoding/json"

	"github.com/b3ubot/b3u/internal/repo/git"
	"github.com/b3ubot/b3u/scheduler"
)

// Prefix, with a path, is the key of a file's note.
const Prefix = "written:"

// Note is what a run knows of a file. Up to Earlier, it is a nodes.Written.
type Note struct {
	Path    string   `json:"path"`
	Base    string   `json:"base,omitempty"`
	Hash    string   `json:"hash,omitempty"`
	Earlier []string `json:"earlier,omitempty"`
	// Since is set once the run has written on top of somebody else's edit. It has the
	// latest such edit, and then the run's writes since, but for the last.
	Since []string `json:"since,omitempty"`
}

// Notes returns a run's notes, by path.
func Notes(s *scheduler.State) (notes []Note) {
	for _, stored := range s.Notes(Prefix) {
		var n Note
		_ = json.Unmarshal([]byte(stored), &n) // only b3u writes them, in a journal that is checked
		notes = append(notes, n)
	}
	return notes
}

// Edited reports whether somebody else edited the file between two of the run's writes.
func (n Note) Edited() bool { return len(n.Since) > 0 }

// Own returns the writes that follow each other with nobody else's edit between them.
func (n Note) Own() git.AppliedFile {
	if n.Edited() {
		return git.AppliedFile{Path: n.Path, Base: n.Since[0], Hash: n.Hash, Earlier: n.Since[1:]}
	}
	return git.AppliedFile{Path: n.Path, Base: n.Base, Hash: n.Hash, Earlier: n.Earlier}
}
