package nodes

import (
	"cmp"
	"context"
	"slices"

	"github.com/b3ubot/b3u/internal/repo/tools"
	"github.com/b3ubot/b3u/internal/repo/workspace"
	"github.com/b3ubot/b3u/scheduler"
)

// These notes belong to no node, so they outlive resets and a commit finds them all.
const (
	writtenNote = "written:"
	leftNote    = "left:" // a written file as one of the run's commands has left it
)

// Written is a file that a run has changed. Hashes are evidence.Sum of the
// content, and empty where there is no file.
type Written struct {
	Path    string   `json:"path"`
	Base    string   `json:"base,omitempty"`    // before the run first wrote it
	Hash    string   `json:"hash,omitempty"`    // after the run last wrote it
	Earlier []string `json:"earlier,omitempty"` // after the writes before that
}

// WrittenFiles returns, by path, what a run has changed over all its resumes and rounds.
func WrittenFiles(s *scheduler.State) []Written {
	var files []Written
	for _, note := range s.Notes(writtenNote) {
		files = append(files, fromNote[Written](note))
	}
	return files
}

// writes is the note of a written file.
type writes struct {
	Written
	// Since is set once the run has written on top of somebody else's edit. It has the
	// latest such edit, and then the run's writes since, but for the last.
	Since []string `json:"since,omitempty"`
}

// own returns the writes that follow each other with nobody else's edit between them.
func (w writes) own() Written {
	if len(w.Since) == 0 {
		return w.Written
	}
	return Written{Path: w.Path, Base: w.Since[0], Hash: w.Hash, Earlier: w.Since[1:]}
}

// explains reports whether the file, with that content, holds no edit that is new to the run.
func (w writes) explains(s *scheduler.State, hash string) bool {
	own := w.own()
	return hash == own.Base || hash == own.Hash || slices.Contains(own.Earlier, hash) || s.Note(leftNote+w.Path) == toNote(hash)
}

func noteWrite(notes map[string]string, s *scheduler.State, path, base, hash string) {
	file := writes{Written: Written{Path: path, Base: base}}
	if note := s.Note(writtenNote + path); note != "" {
		file = fromNote[writes](note)
		passed := func(hashes []string) []string {
			if file.Hash == hash || slices.Contains(hashes, file.Hash) {
				return hashes
			}
			return append(hashes, file.Hash)
		}
		if !file.explains(s, base) {
			file.Since, notes[leftNote+path] = []string{base}, ""
		} else if file.Since != nil {
			file.Since = passed(file.Since)
		}
		file.Earlier = passed(file.Earlier)
	}
	file.Hash = hash
	notes[writtenNote+path] = toNote(file)
}

// appliedFiles returns the written files for a commit. One that was edited between two writes
// starts at that edit, like one that was edited before the first, and is listed in edits.
func appliedFiles(s *scheduler.State) (applied []tools.AppliedFile, edits []string) {
	for _, note := range s.Notes(writtenNote) {
		file := fromNote[writes](note)
		if applied = append(applied, tools.AppliedFile(file.own())); file.Since != nil {
			edits = append(edits, file.Path, file.Since[0])
		}
	}
	return applied, edits
}

// runOnWritten runs a node whose command, or whose git hooks, may change written files. It
// notes what they leave, so that the next write does not take it for a person's edit.
func runOnWritten(ctx context.Context, x *executor, t *scheduler.Task, run func(context.Context, *executor, *scheduler.Task) scheduler.Result) scheduler.Result {
	if !x.wirings.of(t.Graph).commitsWritten {
		return run(ctx, x, t)
	}
	hashNow := func(path string) string {
		_, hash, _ := workspace.Identify(x.files.Root(), path) // a file that is absent has none
		return hash
	}
	before, left := map[string]string{}, map[string]string{}
	for _, note := range t.Notes(writtenNote) {
		file := fromNote[writes](note)
		if hash := hashNow(file.Path); file.explains(t.State, hash) {
			before[file.Path] = hash
		}
	}
	result := run(ctx, x, t)
	for path, was := range before {
		if hash := hashNow(path); hash != was {
			left[leftNote+path] = toNote(hash)
		}
	}
	if len(left) > 0 {
		result.Err = cmp.Or(result.Err, t.Record(left, nil))
	}
	return result
}

func wroteFile(s *scheduler.State, path string) bool { return s.Note(writtenNote+path) != "" }
