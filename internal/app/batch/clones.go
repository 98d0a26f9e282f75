package batch

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/dagmodel"
	"github.com/b3ubot/b3u/internal/app/view"
	"github.com/b3ubot/b3u/internal/library/written"
	"github.com/b3ubot/b3u/internal/repo/forge"
	"github.com/b3ubot/b3u/internal/repo/git"
	"github.com/b3ubot/b3u/scheduler/runfile"
)

var errUncloned = errors.New("it has not been cloned yet; `b3u batch` does that")

// withoutRun returns the result of a repository that has nothing to run in: it has no
// clone yet, or no commit.
func withoutRun(w Workspace) (r Result, is bool) {
	switch {
	case w.Uncloned():
		return Result{Path: w.Path, Status: dag.Pending, Note: "not cloned yet"}, true
	case w.URL != "" && git.IsEmptyClone(w.Root):
		return Result{Path: w.Path, Status: dag.Done, Note: "the repository is empty"}, true
	}
	return r, false
}

// prepare clones a repository. In a clone that is there already, a template's new run
// starts from the remote's default branch, and not from what another run left.
func (r *Runner) prepare(ctx context.Context, w Workspace) error {
	if w.URL == "" {
		return r.revisit(ctx, w)
	}
	if w.Uncloned() {
		c, err := r.User.Clone(w.URL, w.Root)
		if err == nil {
			err = c.Make(ctx)
		}
		if err != nil {
			return err
		}
	} else if git.IsEmptyClone(w.Root) || r.Job.startsAnew(w) {
		if err := r.restart(ctx, w); err != nil {
			return err
		}
	} else if err := r.revisit(ctx, w); err != nil {
		return err
	}
	if r.Job.Template == nil {
		return nil
	}
	return git.Exclude(w.Root, r.Job.Name)
}

// startsAnew reports whether the job is a template whose next run is a new one. Other values
// look like that too, but are refused while the last run waits or is interrupted.
func (j *Job) startsAnew(w Workspace) bool {
	next, err := j.View(w)
	if err != nil || j.Template == nil || next.HasEvidence() {
		return false
	}
	last, err := view.Load(next.Place)
	return err != nil || len(last.Questions()) == 0 && last.Overall() != view.Interrupted && !last.Stopped() || last.Overall() == dag.Declined
}

// restart takes out of a clone what the job's last run did there.
func (r *Runner) restart(ctx context.Context, w Workspace) error {
	t, err := r.Job.Target(w)
	if err != nil {
		return err
	} else if t.Live() {
		return runfile.ErrLocked
	}
	var branches []string
	var own []git.AppliedFile
	if v, err := r.Job.View(w); err == nil { // else the run reports why
		branches = branchesOf(v.Graph)
	}
	if last, err := view.Load(t.Place); err == nil { // else there was none
		for _, file := range written.Notes(last.State) {
			own = append(own, file.Own())
		}
	}
	c, err := r.User.Clone(w.URL, w.Root)
	if err != nil {
		return err
	}
	return c.Restart(ctx, branches, own)
}

func branchesOf(g *dag.Graph) (names []string) {
	for _, n := range g.Nodes {
		if args := n.List("args"); view.CallsTool(n, "git_branch") && len(args) == 1 && git.IsPlainName(args[0]) {
			names = append(names, args[0])
		}
	}
	return names
}

// OpensRequests reports whether the job is a template with a pull_request node.
func (j *Job) OpensRequests() bool {
	j.parsed.Do(func() { j.opensRequests = opensRequests(j.Name, j.Template) })
	return j.opensRequests
}

func opensRequests(name string, template []byte) bool {
	file, err := dagmodel.Parse(name, template)
	if err != nil {
		return false
	}
	for _, n := range file.Nodes {
		if slices.ContainsFunc(n.Keys, func(k dagmodel.Key) bool { return k.Name == "tool" && strings.EqualFold(k.Value, "pull_request") }) {
			return true
		}
	}
	return false
}

// checkTokens saves cloning and changing repositories whose requests could not be opened.
func (r *Runner) checkTokens(list []Workspace) error {
	if r.Request.DryRun || !r.Job.OpensRequests() {
		return nil
	}
	for _, w := range list {
		if !w.Uncloned() {
			continue
		}
		address, _ := forge.ParseAddress(w.URL) // the list has checked it
		if server := r.User.Forges().Locate(address).Server; server.URL != "" {
			if err := server.NeedToken(); err != nil {
				return fmt.Errorf("nothing ran: %w", err)
			}
		}
	}
	return nil
}
