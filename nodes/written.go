package nodes

import (
	"cmp"
	"context"
	"slices"

	"github.com/b3ubot/b3u/internal/library/written"
	"github.com/b3ubot/b3u/internal/repo/tools"
	"github.com/b3ubot/b3u/internal/repo/workspace"
	"github.com/b3ubot/b3u/scheduler"
)

// These notes belong to no node, so they outlive resets and a commit finds them all.
const (
	writtenNote = written.Prefix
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

// explains reports whether the file, with that content, holds no edit that is new to the run.
func explains(s *scheduler.State, w written.Note, hash string) bool {
	own := w.Own()
	return hash == own.Base || hash == own.Hash || slices.Contains(own.Earlier, hash) || s.Note(leftNote+w.Path) == toNote(hash)
}

func noteWrite(notes map[string]string, s *scheduler.State, path, base, hash string) {
	file := written.Note{Path: path, Base: base}
	if note := s.Note(writtenNote + path); note != "" {
		file = fromNote[written.Note](note)
		passed := func(hashes []string) []string {
			if file.Hash == hash || slices.Contains(hashes, file.Hash) {
				return hashes
			}
			return append(hashes, file.Hash)
		}
		if !explains(s, file, base) {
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
	for _, file := range written.Notes(s) {
		if applied = append(applied, file.Own()); file.Edited() {
			edits = append(edits, file.Path, file.Since[0])
		}
	}
	return applied, edits
}

// runOnWritten runs a node whose command, or whose git hooks, may change written files. It
// notes what they leave, so that the next write does not take it for a person's edit.
func runOnWritten(ctx context.Context, x *executor, t *scheduler.Task, run func(context.Context, *executor, *scheduler.Task) scheduler.Result) scheduler.Result {
	if !x.wirings.of(t.Graph).notesWrites {
		return run(ctx, x, t)
	}
	hashNow := func(path string) string {
		_, hash, _ := workspace.Identify(x.files.Root(), path) // a file that is absent has none
		return hash
	}
	before, left := map[string]string{}, map[string]string{}
	for _, file := range written.Notes(t.State) {
		if hash := hashNow(file.Path); explains(t.State, file, hash) {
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
