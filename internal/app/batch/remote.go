package batch

import (
	"context"
	"fmt"

	"github.com/b3ubot/b3u/internal/app/view"
	"github.com/b3ubot/b3u/internal/repo/forge"
	"github.com/b3ubot/b3u/internal/repo/git"
	"github.com/b3ubot/b3u/nodes"
)

// Remote is how a pull request stands on its forge.
type Remote struct {
	// State is open, closed or merged, and Checks is none, pending, passing or failing.
	State  forge.State  `json:"state,omitempty"`
	Checks forge.Checks `json:"checks,omitempty"`
	Draft  bool         `json:"draft,omitempty"`
	// RemoteError says why the forge could not tell.
	RemoteError string `json:"remote_error,omitempty"`
}

// OutcomeOf returns what a run has done to its repository.
func OutcomeOf(v *view.View) nodes.Delivery { return nodes.NewReader(v.Place, v.State).Delivery() }

// AskForge reads the state and the checks of a run's pull request, if it has one.
func AskForge(ctx context.Context, forges forge.Servers, o nodes.Delivery) Remote {
	if o.URL == "" {
		return Remote{}
	}
	address, err := forge.ParseAddress(o.Repository)
	at := forges.Locate(address)
	if err != nil || at.Server.URL == "" {
		return Remote{RemoteError: fmt.Sprintf("%s is on no forge that b3u knows; add it under `forges` in your configuration file", o.Repository)}
	}
	r, err := at.Server.Connect(nil).Status(ctx, at.Path, o.Number)
	if err != nil {
		return Remote{RemoteError: err.Error()}
	}
	return Remote{State: r.State, Checks: r.Checks, Draft: r.Draft}
}

// LookRemote is Look, and also asks the forge about the workspace's pull request.
func (j *Job) LookRemote(ctx context.Context, forges forge.Servers, w Workspace) Result {
	r := j.Look(w)
	if r.URL == "" {
		return r
	}
	r.Remote = AskForge(ctx, forges, nodes.Delivery{URL: r.URL, Repository: r.request.Repository, Number: r.request.Number})
	return r
}

func requestOf(o nodes.Delivery) *git.Request {
	if o.URL == "" {
		return nil
	}
	return &git.Request{URL: o.URL, Repository: o.Repository, Number: o.Number}
}

// lastOpened returns the request of the workspace's latest run, whatever template and
// values that had, or nil.
func (j *Job) lastOpened(w Workspace) *git.Request {
	if !j.OpensRequests() || w.Root == "" || !git.IsTop(w.Root) {
		return nil
	}
	t, err := j.Target(w)
	if err != nil {
		return nil
	}
	last, err := view.Load(t.Place)
	if err != nil {
		return nil
	}
	return requestOf(OutcomeOf(last))
}

// keepRequest notes a request, if there is one, for the runs that follow.
func (r *Runner) keepRequest(w Workspace, request *git.Request) {
	if request != nil && !r.Request.DryRun {
		_ = git.NoteRequest(w.Root, r.Job.Name, *request) // only a link is lost, until a run finds it on the forge
	}
}

// withEarlierRequest gives a result that has no request the one that an earlier run left:
// last, which is from lastOpened, or else the one that is noted.
func (j *Job) withEarlierRequest(w Workspace, r Result, last *git.Request) Result {
	if r.URL != "" || w.Root == "" {
		return r
	}
	if r.request = last; r.request == nil {
		noted := git.LastRequest(w.Root, j.Name)
		if noted.URL == "" {
			return r
		}
		r.request = &noted
	}
	r.URL, r.Earlier = r.request.URL, true
	return r
}
