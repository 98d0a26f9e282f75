package git

import (
	"context"
	"slices"
	"strings"

	"github.com/b3ubot/b3u/internal/repo/workspace"
)

// interruptedCommit finds the commit of an earlier attempt that b3u did not live to
// record. It goes by content, since hooks rewrite messages and rebases change ids.
func (r Repo) interruptedCommit(ctx context.Context, c CommitRequest, head string) (Commit, error) {
	if c.Before == "" || head == "" || head == c.Before {
		return Commit{}, nil
	}
	entry, err := r.lastLogged(ctx, reflogTag(c, head))
	if err != nil {
		return Commit{}, err
	}
	paths := c.paths()
	if entry.id != "" {
		if paths, err = r.touchedBy(ctx, entry.id); err != nil {
			return Commit{}, err
		}
	}
	candidates, err := r.touching(ctx, c.Before, paths)
	if err != nil {
		return Commit{}, err
	}
	for _, commit := range candidates {
		if same, err := r.holdsAttempt(ctx, commit, c, entry.id, paths); err != nil {
			return Commit{}, err
		} else if !same {
			continue
		}
		var found Commit
		if entry.id != "" {
			if found, err = r.describe(ctx, entry.id, entry.given); err != nil {
				return Commit{}, err
			}
		}
		found.ID, found.Note = commit, "an interrupted attempt already made commit "+commit+"\n"+found.Note
		return found, r.catchUpIndex(ctx, commit, paths)
	}
	return Commit{}, nil
}

// holdsAttempt reports whether commit holds, at paths, what an attempt committed: the
// content of logged, or without that the run's own bytes.
func (r Repo) holdsAttempt(ctx context.Context, commit string, c CommitRequest, logged string, paths []string) (bool, error) {
	if logged != "" {
		differing, err := r.differing(ctx, logged, commit)
		if err != nil || len(workspace.NewPathSet(paths).Select(differing)) > 0 {
			return false, err
		}
		// A later round of the run may have written more since that commit.
		superseded, err := r.holdsEarlierWrite(ctx, commit, c.Applied, c.paths())
		return !superseded, err
	}
	if len(c.Paths) > 0 {
		return false, nil // if they still equal HEAD, no second commit is made anyway
	}
	ignored, err := r.Ignored(ctx)
	if err != nil {
		return false, err
	}
	hashes := map[string][]string{}
	for _, file := range c.Applied {
		if !ignored.Covers(file.Path) {
			hashes[file.Path] = []string{file.Hash}
		}
	}
	held, err := r.holding(ctx, commit, hashes)
	return err == nil && len(held) == len(hashes), err
}

// touching lists, oldest first, the commits that HEAD has gained since before and that
// change any of paths.
func (r Repo) touching(ctx context.Context, before string, paths []string) ([]string, error) {
	if before != NoCommit {
		id, err := r.objectID(ctx, before+"^{commit}")
		if id == "" {
			return nil, err
		}
		r.stdin = []byte("^" + id + "\n")
	}
	r.stdin = append(r.stdin, "--\n"...)
	if !slices.ContainsFunc(paths, func(p string) bool { return strings.Contains(p, "\n") }) { // such a name fits on no line
		for _, p := range paths {
			r.stdin = append(r.stdin, literal+p+"\n"...)
		}
	}
	listed, err := r.line(ctx, "rev-list", "--reverse", "--ignore-missing", "HEAD", "--stdin")
	return strings.Fields(listed), err
}

// FirstToChange returns the first commit since before that changes a file, or "". If
// b3u died just after making it, the index is brought in step.
func (r Repo) FirstToChange(ctx context.Context, before, file string) (string, error) {
	commits, err := r.touching(ctx, before, []string{file})
	if err != nil || len(commits) == 0 {
		return "", err
	}
	return commits[0], r.catchUpIndex(ctx, commits[0], []string{"."})
}
