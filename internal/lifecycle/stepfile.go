package lifecycle

import (
	"context"
	"fmt"

	"github.com/b3ubot/b3u/internal/step"
	"github.com/b3ubot/b3u/internal/workspace"
)

// LoadStep reads the target's step.
func (t Target) LoadStep() (*step.Step, error) {
	if t.Step == nil {
		return nil, fmt.Errorf("%s is a graph, and this command takes a step, such as step.1", t.Path)
	}
	ws, err := workspace.Open(t.Workspace)
	if err != nil {
		return nil, err
	}
	defer ws.Close()
	return t.readStep(ws)
}

func (t Target) readStep(ws *workspace.Workspace) (*step.Step, error) {
	src, err := ws.ReadFile(t.Step.File())
	if err != nil {
		return nil, err
	}
	return step.Parse(t.Step.File(), src)
}

// editStep stamps the step as it is on disk now, under the workspace's lock.
func (t Target) editStep(ctx context.Context, edit func(*step.Step) (*step.Step, error)) (*step.Step, error) {
	ws, err := workspace.Open(t.Workspace)
	if err != nil {
		return nil, err
	}
	defer ws.Close()
	unlock, err := ws.Lock(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	before, err := t.readStep(ws)
	if err != nil {
		return nil, err
	}
	after, err := edit(before)
	if err != nil || after == before {
		return after, err
	}
	return after, ws.Write([]workspace.File{{Path: t.Step.File(), Content: after.Bytes()}})
}

// stateOf reads the stamps, and tells a step that has begun to run from one that has not.
func (t Target) stateOf(s *step.Step) step.State {
	state, _ := s.State()
	if state == step.Ratified && exists(t.Journal()) {
		return step.Executing
	}
	return state
}
