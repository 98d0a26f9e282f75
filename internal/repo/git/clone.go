package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/b3ubot/b3u/internal/repo/refusal"
	"github.com/b3ubot/b3u/internal/repo/workspace"
	"github.com/b3ubot/b3u/internal/sys/proc"
	"github.com/b3ubot/b3u/internal/sys/text"
)

// In a clone that b3u made, .git/b3u/commits tells its commits from a person's. Each line
// is "ID" for one that b3u made, or "^ID" for one that it started from.
const (
	notesDir    = "b3u"
	commitsFile = "commits"
	emptyFile   = "empty" // exists while the remote was last seen without a commit
)

// Clone clones a remote into dir, which must not exist.
func Clone(ctx context.Context, procs *proc.Supervisor, remote Remote, dir string) error {
	r := Repo{procs: procs, dir: filepath.Dir(dir)}
	if _, err := r.reaching(remote).output(ctx, "clone", "--quiet", "--origin=origin", "--", remote.URL, dir); err != nil {
		return err
	}
	r.dir, r.gitDir = dir, filepath.Join(dir, ".git")
	head, err := r.objectID(ctx, "HEAD")
	if err != nil {
		return err
	}
	return r.noteStart(head)
}

// IsEmptyClone reports whether dir is a clone whose remote had no commit when last asked.
func IsEmptyClone(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, ".git", notesDir, emptyFile))
	return err == nil
}

func (r Repo) noteStart(commit string) error {
	dir := filepath.Join(r.gitDir, notesDir)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	if commit == "" {
		return os.WriteFile(filepath.Join(dir, emptyFile), nil, 0o644)
	}
	return errors.Join(os.RemoveAll(filepath.Join(dir, emptyFile)), appendLine(filepath.Join(dir, commitsFile), "^"+commit, os.O_CREATE))
}

// NoteOwn notes that b3u made a commit, if this is one of its clones. Without the note the
// commit counts as a person's, so a failure loses nothing.
func (r Repo) NoteOwn(commit string) {
	_ = appendLine(filepath.Join(r.gitDir, notesDir, commitsFile), commit, 0)
}

func appendLine(file, line string, flags int) error {
	f, err := os.OpenFile(file, os.O_WRONLY|os.O_APPEND|flags, 0o644)
	if err != nil {
		return err
	}
	_, err = f.WriteString(line + "\n")
	return errors.Join(err, f.Close())
}

// Exclude keeps an untracked file of the clone at dir out of its commits.
func Exclude(dir, name string) error {
	file := filepath.Join(dir, ".git", "info", "exclude")
	pattern := "/" + strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "\n", "?").Replace(name)
	if now, _ := os.ReadFile(file); slices.Contains(strings.Split(string(now), "\n"), pattern) {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		return err
	}
	return appendLine(file, "\n"+pattern, os.O_CREATE)
}

// Origin returns the address that origin was given, or "".
func (r Repo) Origin(ctx context.Context) string {
	return withoutCredentials(r.setting(ctx, "remote.origin.url"))
}

// Restart checks out the remote's default branch as it is now, and deletes the branches
// named, so that a run makes them anew. It drops only b3u's own commits and the files that
// are as written says. If a person's work is in the way, it changes nothing.
func (r Repo) Restart(ctx context.Context, remote Remote, branches []string, written []AppliedFile) error {
	at, err := r.readyToCommit(ctx, "")
	if err != nil {
		return err
	}
	tips, err := r.RemoteTips(ctx, remote)
	if err != nil {
		return err
	}
	tip := tips.Commits[tips.Default]
	if tip == "" {
		return r.noteStart("")
	}
	if err := r.Obtain(ctx, remote, tips.Default, tip); err != nil {
		return err
	}
	revs := []string{"refs/heads/" + tips.Default}
	for _, branch := range branches {
		revs = append(revs, "refs/heads/"+branch)
	}
	if at.branch == "" {
		revs = append(revs, "HEAD")
	}
	if err := r.refuseOthersCommits(ctx, revs, tip); err != nil {
		return err
	}
	if err := r.dropWritten(ctx, written); err != nil {
		return err
	}
	tracking := "refs/remotes/origin/" + tips.Default
	steps := [][]string{
		{"update-ref", tracking, tip}, {"symbolic-ref", "refs/remotes/origin/HEAD", tracking},
		{"switch", "--quiet", "--no-overwrite-ignore", "--force-create", tips.Default, tracking},
	}
	for _, branch := range branches {
		if branch != tips.Default {
			steps = append(steps, []string{"update-ref", "-d", "refs/heads/" + branch})
		}
	}
	for _, args := range steps {
		if _, err := r.output(ctx, args...); err != nil {
			return err
		}
	}
	return r.noteStart(tip)
}

func (r Repo) refuseOthersCommits(ctx context.Context, revs []string, tip string) error {
	notes, _ := os.ReadFile(filepath.Join(r.gitDir, notesDir, commitsFile)) // without it, none is b3u's
	lines := strings.Fields(string(notes))
	starts := slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return line[0] != '^' })
	for _, rev := range revs {
		r.stdin = []byte(strings.Join(append(starts, "^"+tip, rev), "\n") + "\n")
		listed, err := r.line(ctx, "rev-list", "--ignore-missing", "--stdin")
		if err != nil {
			return err
		}
		for commit := range strings.FieldsSeq(listed) {
			if name := strings.TrimPrefix(rev, "refs/heads/"); !slices.Contains(lines, commit) {
				return refusal.New("move it to a branch of another name, as with `git branch -m`, or delete the clone",
					"a new run would drop commit %.12s of %s, which b3u did not make", commit, name)
			}
		}
	}
	return nil
}

// dropWritten undoes a run's uncommitted writes. Other new files stay where they are.
func (r Repo) dropWritten(ctx context.Context, written []AppliedFile) error {
	changes, err := r.changes(ctx, []string{"."})
	if err != nil {
		return err
	}
	tracked, err := r.Names(ctx, "ls-files", "-z")
	if err != nil {
		return err
	}
	ownWrites, err := r.ownWrites(ctx, changes, written)
	if err != nil {
		return err
	}
	known := workspace.NewPathSet(tracked)
	var restore, remove, others []string
	for _, c := range changes {
		switch own, untracked := ownWrites[c.path], !known[c.path] && !c.staged; {
		case own && untracked:
			remove = append(remove, c.path)
		case own:
			restore = append(restore, c.path)
		case !untracked:
			others = append(others, c.path)
		}
	}
	if len(others) > 0 {
		return refusal.New("commit them to a branch of your own, or stash them", "a new run would drop the changes to %s, which b3u did not write", text.FirstFew(others))
	}
	for _, name := range remove {
		if err := os.Remove(r.abs(name)); err != nil {
			return fmt.Errorf("cannot remove what the last run wrote: %w", err)
		}
	}
	if len(restore) == 0 {
		return nil
	}
	return r.onPaths(ctx, restore, "restore", "--source=HEAD", "--staged", "--worktree")
}

// ownWrites returns the changes that are nothing but a run's write to a clean file.
func (r Repo) ownWrites(ctx context.Context, changes []change, written []AppliedFile) (workspace.PathSet, error) {
	changed, hashes := workspace.PathSet{}, map[string][]string{}
	for _, c := range changes {
		changed[c.path] = !c.staged || !c.unstaged
	}
	for _, file := range written {
		if !changed[file.Path] {
			continue
		}
		// What cannot be read is not known to be the run's.
		if _, now, err := workspace.Identify(r.dir, file.Path); (err == nil || workspace.IsMissing(err)) && now == file.Hash {
			hashes[file.Path] = file.versions()
		}
	}
	return r.holding(ctx, "HEAD", hashes)
}
