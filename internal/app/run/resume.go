package run

import (
	"fmt"

	"github.com/b3ubot/b3u/internal/app/lifecycle"
	"github.com/b3ubot/b3u/internal/app/request"
)

// Resumed returns the request that repeats a target's last one, with what was given
// now on top. It refuses a target that has no run to go on with.
func Resumed(t lifecycle.Target, given request.Request) (request.Request, error) {
	st, err := lifecycle.Look(t)
	if err != nil {
		return given, err
	}
	if !st.Started() {
		return given, fmt.Errorf("%s has not been started, so there is nothing to resume; a batch goes on with its own `b3u batch` command, and this starts it here: %s", t.Name(), given.Execute(t.Name()))
	}
	r, err := Inherit(t, given)
	r.Workspace, r.Target, r.Resume = t.Workspace, t.Name(), true
	if r.SharesBudget() && given.Flags["max-tokens"]+given.Flags["max-cost"] != "" { // that limit is the run's own
		r.Batch.Shared = false
	}
	if t.Template {
		r.Values, r.Nodes = st.Values(r.Values), st.Graph.Chosen()
	}
	return r, err
}

// Reopened returns a target's last request, for a command that acts on its run
// with the same configuration.
func Reopened(t lifecycle.Target, given request.Request) (request.Request, error) {
	given.Workspace, given.Target, given.Yes = t.Workspace, t.Name(), false
	if !t.HasJournal() || request.Plantable(t.Place) {
		return given, nil
	}
	return Resumed(t, given)
}

// FollowUp returns the request for an ask that goes on from the workspace's last one.
// It keeps that one's provider and limits, with what was given now on top.
func FollowUp(root string, a request.Ask, given request.Request) (request.Request, error) {
	targets, err := lifecycle.List(root)
	if err != nil {
		return given, err
	}
	earlier, found := lifecycle.LastAsk(targets)
	if !found {
		return given, fmt.Errorf("there is no earlier ask in %s to follow up, so nothing was sent; leave --continue out", root)
	}
	r, err := Inherit(earlier, given)
	a.Follows = earlier.Path
	r.Ask, r.Fresh = &a, given.Fresh
	return r, err
}

// Inherit returns a target's last request, with what was given now on top.
func Inherit(t lifecycle.Target, given request.Request) (request.Request, error) {
	last, err := request.Last(t.Place)
	if err != nil {
		return given, err
	}
	r := last.Overridden(given)
	spelled := r
	spelled.Batch = nil // so that the command shows all of the request
	if command := spelled.Execute(t.Name()).String(); request.Plantable(t.Place) && command != given.Execute(t.Name()).String() {
		return given, fmt.Errorf("B3U_HOME lies inside the workspace, so the repository could have supplied the last request, and nothing ran; if this is yours, run it: %s", command)
	}
	return r, nil
}

// completed adds what a request that goes on with a run has left unsaid: the options that a
// repeated ask began with, or the provider of a run whose request is lost.
func (r *Run) completed() (req request.Request, differs bool) {
	req, t := r.Request, r.Target
	if req.Ask != nil && !r.Options.Fresh && t.HasJournal() && !request.Plantable(t.Place) {
		if last, err := request.Last(t.Place); err == nil {
			inherited := last.Overridden(req)
			req.Flags, req.Variables = inherited.Flags, inherited.Variables
			return req, true
		}
	}
	if !req.Resume || r.Workspace.Config.Overridden("provider") {
		return req, false
	}
	st, err := lifecycle.Look(t)
	if err != nil {
		return req, false // the run says what is wrong
	}
	for _, n := range st.Graph.Nodes {
		if used := st.Evidence(n).Get("provider"); used != "" && !n.Has("provider") && used != r.Workspace.Config.Provider {
			return req.WithFlag("provider", used), true
		}
	}
	return req, false
}
