package lifecycle

import (
	"fmt"
	"path/filepath"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/internal/app/view"
	"github.com/b3ubot/b3u/internal/compile/pipeline"
	"github.com/b3ubot/b3u/internal/compile/step"
	"github.com/b3ubot/b3u/internal/compile/template"
	"github.com/b3ubot/b3u/nodes"
	"github.com/b3ubot/b3u/scheduler"
	"github.com/b3ubot/b3u/scheduler/runfile"
)

// Status is a target as it stands.
type Status struct {
	*view.View
	Target Target
	recipe *template.Template // set for a template that was read
	// The rest is set for a step.
	Step      *step.Step
	StepState step.State

	history    []Entry
	unverified string // why its green verification is outdated; set by CheckVerdicts
}

// Look reads a target. A step that was never compiled shows its default graph.
func Look(t Target) (*Status, error) {
	if t.Template {
		return LookAtTemplate(t, nil, nil)
	}
	if t.Step == nil {
		v, err := view.Load(t.Place)
		return &Status{View: v, Target: t}, err
	}
	st, err := t.stepStatus()
	if err != nil {
		return nil, err
	}
	if st.run == nil {
		text, err := step.Compile(st.step, pipeline.Options{GateScript: t.hasGateScript()})
		if err != nil {
			return nil, err
		}
		g, err := dag.Load(t.Path, text, scheduler.Syntax(nodes.Kinds()))
		if err != nil {
			return nil, err
		}
		st.run = view.New(t.Place, scheduler.Blank(g))
	}
	return &Status{View: st.run, Target: t, Step: st.step, StepState: st.state, history: st.history}, nil
}

// Report is the target's JSON form.
func (st *Status) Report() *view.Report {
	r := st.View.Report()
	r.Status, r.State, r.Outdated = st.Overall(), string(st.StepState), st.unverified != ""
	if st.failedVerification() != nil {
		r.Error = st.Problem()
	}
	return r
}

// Worded returns a node's status for people's eyes.
func (st *Status) Worded(n *dag.Node) dag.Status { return view.Worded(st.Shown(n), st.Evidence(n)) }

// WordedOverall is Overall for people's eyes. A run has not failed if it was only stopped,
// and is not declined if it was undone.
func (st *Status) WordedOverall() dag.Status {
	if st.Undone() {
		return "undone"
	}
	overall := st.Overall()
	if overall == dag.Failed && st.Past == nil && st.Stopped() {
		return view.Interrupted
	}
	return overall
}

func (t Target) hasGateScript() bool { return exists(filepath.Join(t.Workspace, pipeline.GateScript)) }

// stepStatus is all that decides which moves a step may make.
type stepStatus struct {
	Target
	step    *step.Step
	history []Entry
	run     *view.View // nil if the step was never compiled
	state   step.State
}

func (t Target) stepStatus() (st stepStatus, err error) {
	st.Target = t
	if st.step, err = t.LoadStep(); err != nil {
		return st, err
	}
	if st.history, err = t.History(st.step); err != nil {
		return st, err
	}
	if exists(t.File()) {
		if st.run, err = view.Load(t.Place); err != nil {
			return st, err
		}
	}
	st.state = st.currentState()
	return st, nil
}

// currentState is what the stamps say, corrected for what leaves no stamp: the
// start of a run, a reset, and a close that stopped before its second commit.
func (st stepStatus) currentState() step.State {
	state, _ := st.step.State()
	last := latest(st.history)
	switch {
	case state == step.Ratified && (last.To == step.Executing || st.history == nil && st.run != nil && st.run.HasEvidence()),
		(state == step.Verifying || state == step.Retro) && st.unfinished():
		return step.Executing
	case state == step.Closed && last.Move == step.Close && last.To == step.Retro:
		return step.Retro
	}
	return state
}

func (st stepStatus) unfinished() bool { return st.run != nil && st.run.Left() > 0 }

// red returns the verdict that awaits a repair, or nil.
func (st stepStatus) red() *step.Verification {
	if v := st.step.Verification(); v != nil && !v.Passed {
		return v
	}
	return nil
}

// written returns what the step's runs have changed.
func (st stepStatus) written() []nodes.Written {
	if st.run == nil {
		return written(st.history, nil)
	}
	return written(st.history, nodes.WrittenFiles(st.run.State))
}

// statusFor is stand, but refuses an illegal move.
func (t Target) statusFor(move step.Move) (stepStatus, error) {
	st, err := t.stepStatus()
	if err != nil {
		return st, err
	}
	if move != step.Execute && t.Live() {
		return st, fmt.Errorf("cannot %s %s: %w, so nothing was changed; wait for it to end, or stop it", move, t.Name(), runfile.ErrLocked)
	}
	allowed := st.state.Allows(move)
	if move == step.Verify {
		allowed = st.step.Allow(move) == nil && !st.unfinished()
	}
	if !allowed {
		_, changed := st.step.State()
		return st, &step.IllegalMove{Target: t.Name(), Move: move, State: st.state, Changed: changed, Next: t.Next(st.state).String()}
	}
	return st, nil
}
