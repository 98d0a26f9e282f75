package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/internal/engine"
	"github.com/b3ubot/b3u/internal/step"
	"github.com/b3ubot/b3u/nodes"
	"github.com/b3ubot/b3u/scheduler"
)

// Result is how an execution ended. Its State is nil if it was refused before
// anything ran.
type Result struct {
	scheduler.Outcome
	Target    Target
	Step      *step.Step
	StepState step.State
}

// Look returns the target as the execution left it.
func (r Result) Look() *Status {
	return &Status{View: engine.NewView(r.Target.Place, r.State), Target: r.Target, Step: r.Step, StepState: r.StepState}
}

// prepare checks that the target may run, and adds to o what a step needs.
func (t Target) prepare(w *engine.Workspace, o *nodes.Options) (s *step.Step, err error) {
	if t.Step == nil {
		return nil, nil
	}
	if s, err = t.LoadStep(); err != nil {
		return nil, err
	}
	if err := s.Allow(step.Execute); err != nil {
		return nil, err
	}
	if o.Protected = append(o.Protected, t.Step.File()); exists(filepath.Join(t.Workspace, step.GateScript)) {
		o.Protected = append(o.Protected, step.GateScript) // verify runs it, even if the graph does not
	}
	o.Authored, err = t.pending(w, s)
	return s, err
}

// DryRun returns what Execute would do, having written nothing.
func DryRun(ctx context.Context, w *engine.Workspace, t Target, o nodes.Options) (*scheduler.Plan, map[*dag.Node]nodes.Egress, error) {
	if _, err := t.prepare(w, &o); err != nil {
		return nil, nil, err
	}
	return nodes.DryRun(ctx, t.Place, o)
}

// Execute runs or resumes a target, with options that start from w.Options. A
// step is compiled if need be, and stamped when its run is complete.
func Execute(ctx context.Context, w *engine.Workspace, t Target, o nodes.Options) (r Result, err error) {
	r.Target = t
	if r.Step, err = t.prepare(w, &o); err != nil {
		return r, err
	}
	r.Outcome, err = nodes.Execute(ctx, t.Place, o)
	if r.Step == nil || r.State == nil {
		return r, err
	}
	if state := t.stateOf(r.Step); r.Status == dag.Done && (state != step.Verifying || r.Considered > 0) {
		stamped, stampErr := t.editStep(context.WithoutCancel(ctx), func(s *step.Step) (*step.Step, error) {
			if s.PlanDigest() != r.Step.PlanDigest() {
				return s, nil // another plan now, which this run did not carry out
			}
			return s.StampExecution(execution(t, r.State))
		})
		if err = errors.Join(err, stampErr); stampErr == nil {
			r.Step = stamped
		}
	}
	r.StepState = t.stateOf(r.Step)
	return r, err
}

func execution(t Target, s *scheduler.State) step.Execution {
	e := step.Execution{At: time.Now(), Graph: t.Path, Summary: fmt.Sprintf("%d nodes finished", len(s.Graph.Nodes))}
	if spent := nodes.Spent(s); spent.TokensKnown {
		e.Summary += fmt.Sprintf(", %d tokens in and %d out", spent.TokensIn, spent.TokensOut)
	}
	for _, file := range nodes.WrittenFiles(s) {
		e.Files = append(e.Files, file.Path)
	}
	return e
}
