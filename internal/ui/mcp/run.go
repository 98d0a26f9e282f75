package mcp

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/internal/app/lifecycle"
	"github.com/b3ubot/b3u/internal/app/request"
	"github.com/b3ubot/b3u/internal/app/run"
	"github.com/b3ubot/b3u/internal/app/view"
)

type askInput struct {
	Instruction string   `json:"instruction" jsonschema:"the change to make"`
	Files       []string `json:"files,omitempty" jsonschema:"files to show the model; without any, b3u searches for them"`
	Rehearse    bool     `json:"rehearse,omitempty" jsonschema:"run the workspace's checks on the proposal, in a sandboxed copy, before the review"`
	Repairs     int      `json:"repairs,omitempty" jsonschema:"how often a red check may send the proposal back to the model, up to 5"`
}

const mostRepairs = 5

func (s *Server) ask(ctx context.Context, c call, in askInput) (any, error) {
	req := s.Request
	req.Ask = &request.Ask{Instruction: in.Instruction}
	for _, name := range in.Files {
		if !filepath.IsAbs(name) {
			name = filepath.Join(req.Workspace, name)
		}
		req.Ask.Files = append(req.Ask.Files, name)
	}
	if in.Repairs < 0 || in.Repairs > mostRepairs {
		return nil, fmt.Errorf("repairs must be from 0 to %d", mostRepairs)
	} else if in.Repairs > 0 {
		req = req.WithFlag("repairs", strconv.Itoa(in.Repairs))
	}
	if in.Rehearse {
		req = req.WithFlag("rehearse", "true")
	}
	return s.carryOut(ctx, c, req)
}

type executeInput struct {
	targetInput
	Nodes     []string          `json:"nodes,omitempty" jsonschema:"run only these nodes and what they need"`
	Values    map[string]string `json:"values,omitempty" jsonschema:"a template's parameters"`
	KeepGoing bool              `json:"keep_going,omitempty" jsonschema:"let independent branches go on after a failure"`
	Fresh     bool              `json:"fresh,omitempty" jsonschema:"start a new run of the whole graph"`
}

func (s *Server) execute(ctx context.Context, c call, in executeInput) (any, error) {
	t, err := s.target(in.Target)
	if err != nil {
		return nil, err
	}
	req := s.Request
	req.Target, req.Nodes, req.Values, req.KeepGoing, req.Fresh = t.Name(), in.Nodes, in.Values, in.KeepGoing, in.Fresh
	if req.Fresh || t.Template && t.HasJournal() {
		if req, err = keepRun(t, req); err != nil {
			return nil, err
		}
	}
	return s.carryOut(ctx, c, req)
}

// keepRun refuses a new run that would get round a person or a budget. In a template,
// other nodes or values start one as fresh does, and a call with neither goes on with the run.
func keepRun(t lifecycle.Target, req request.Request) (request.Request, error) {
	st, err := lifecycle.Look(t)
	if err != nil {
		return req, err
	}
	lost := atStake(st)
	switch {
	case lost == "":
	case req.Fresh:
		err = fmt.Errorf("fresh would drop %s, so nothing ran; a person can start a new run", lost)
	case !st.Unfinished():
	case len(req.Nodes)+len(req.Values) == 0:
		req.Values, req.Nodes, req.Resume = st.Values(nil), st.Graph.Chosen(), true
	case !asksFor(req, st):
		err = fmt.Errorf("other nodes or values start a new run, which would drop %s, so nothing ran; give neither to go on with the run, or a person can start a new one", lost)
	}
	return req, err
}

// atStake says what a new run would drop that only a person may, or is "".
func atStake(st *lifecycle.Status) string {
	switch {
	case len(st.Questions()) > 0:
		return "a question that is a person's to decide"
	case st.OverBudget():
		return "what the run has spent of its budget"
	case slices.ContainsFunc(st.Graph.Nodes, func(n *dag.Node) bool { return n.Once }) && st.Started():
		return "the record that keeps a `once` node from running twice"
	}
	return ""
}

// asksFor reports whether a request has the values and nodes of a template's run.
func asksFor(req request.Request, st *lifecycle.Status) bool {
	for name, value := range st.Values(req.Values) {
		if given, has := req.Values[name]; !has || given != value {
			return false
		}
	}
	return slices.Equal(slices.Compact(slices.Sorted(slices.Values(req.Nodes))), st.Graph.Chosen())
}

// open keeps the provider and the limits of the target's last request, which a person may
// have given.
func (s *Server) open(req request.Request) (*run.Run, error) {
	r, err := run.Open(s.User, req)
	if err != nil || !r.Target.HasJournal() {
		return r, err
	}
	last, err := run.Inherit(r.Target, req)
	if err != nil {
		return nil, err
	}
	if absolute, _ := filepath.Abs(req.ConfigFile); last.ConfigFile != req.ConfigFile && last.ConfigFile != absolute {
		return nil, fmt.Errorf("%s last ran with another configuration file than this server's, so nothing ran; a person can resume it", r.Target.Name())
	}
	if req.Flags, req.Variables = last.Flags, last.Variables; last.SharesBudget() {
		req.Batch = last.Batch
	}
	return run.Open(s.User, req)
}

func (s *Server) carryOut(ctx context.Context, c call, req request.Request) (any, error) {
	r, err := s.open(req)
	if err != nil {
		return nil, err
	}
	stop := c.reportProgress(ctx, r)
	ended := r.Execute(ctx, nil)
	if stop(); ended.State == nil || ended.Status == view.Interrupted {
		return nil, errors.Join(ended.Err, context.Cause(ctx))
	}
	result := reportOf(ended.Look())
	if result.Status = ended.Status; ended.Err != nil {
		result.Error = ended.Err.Error()
	}
	return result, ended.Reported()
}
