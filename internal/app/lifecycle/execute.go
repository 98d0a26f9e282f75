package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/evidence"
	"github.com/b3ubot/b3u/internal/app/setup"
	"github.com/b3ubot/b3u/internal/app/view"
	"github.com/b3ubot/b3u/internal/compile/pipeline"
	"github.com/b3ubot/b3u/internal/compile/step"
	"github.com/b3ubot/b3u/internal/repo/workspace"
	"github.com/b3ubot/b3u/internal/sys/text"
	"github.com/b3ubot/b3u/nodes"
	"github.com/b3ubot/b3u/scheduler"
)

// defaultRepairs is how many red verifications are answered when `repairs` is not set.
const defaultRepairs = 2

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
	return &Status{View: view.New(r.Target.Place, r.State), Target: r.Target, Step: r.Step, StepState: r.StepState}
}

// prepare checks that the target may run, and adds to o what a step or an ask needs.
func (t Target) prepare(w *setup.Workspace, o *nodes.Options) (st stepStatus, err error) {
	o.Context.Generated = t.Step != nil || t.IsAsk()
	if o.Context.Generated && t.hasGateScript() {
		o.Protected = append(o.Protected, pipeline.GateScript) // it judges later work, even if this graph does not run it
	}
	if err := t.keepProtection(w, o); err != nil || t.Step == nil {
		return st, err
	}
	if len(o.Nodes) > 0 {
		return st, fmt.Errorf("%s is a step, which runs whole, so nothing ran; leave the nodes out", t.Name())
	}
	if st, err = t.statusFor(step.Execute); err != nil {
		return st, err
	}
	o.Protected = append(o.Protected, t.ownFiles()...)
	r, err := ownRow(w, "", st.step.UoW)
	if err != nil {
		return st, err
	}
	o.Ignored = append(o.Ignored, r.inWorkspace()...)
	c, err := t.compiler(w, o.Fresh)
	if err != nil {
		return st, err
	}
	if o.Authored, err = c.pendingStep(st.step); err != nil {
		return st, err
	}
	o.Revision, err = st.revision(c.repairs, o.Fresh)
	return st, err
}

// ownFiles are the files that b3u keeps for a step.
func (t Target) ownFiles() []string {
	s := t.Step
	return []string{s.File(), s.Graph(), s.Amendments(), s.Retro(), s.CommitDiff()}
}

// revision turns a red verdict into feedback, while the budget lasts.
func (st stepStatus) revision(budget int, fresh bool) (*nodes.Revision, error) {
	red := st.red()
	if red == nil {
		return nil, nil
	}
	if budget < 0 {
		budget = defaultRepairs
	}
	round := st.step.Execution().Repairs + 1
	if round > budget && !fresh && !st.unfinished() {
		return nil, failed(fmt.Errorf("%s is still red, and its budget of %s is spent, so nothing ran; mend it by hand and run `b3u verify %[1]s`, or allow another with `b3u resume %[1]s --repairs %[3]d`",
			st.Name(), text.Count(budget, "repair"), round))
	}
	return &nodes.Revision{
		ID:       evidence.Sum(fmt.Appendln(nil, st.step.PlanDigest(), round, red.At.Unix(), red.Tree, red.Failure)),
		Why:      fmt.Sprintf("the verification was red; repair %d of %d", round, max(budget, round)),
		Feedback: "The work failed its verification.\n" + red.Failure,
	}, nil
}

// DryRun returns what Execute would do, having written nothing.
func DryRun(ctx context.Context, w *setup.Workspace, t Target, o nodes.Options) (*scheduler.Plan, map[*dag.Node]nodes.Egress, error) {
	if _, err := t.prepare(w, &o); err != nil {
		return nil, nil, err
	}
	return nodes.DryRun(ctx, t.Place, o)
}

// Execute runs or resumes a target, with options that start from w.Options. A step
// is compiled if need be, and stamped when its run is complete. Once the graph is
// locked and has work, starting is called; if it fails, no node starts.
func Execute(ctx context.Context, w *setup.Workspace, t Target, o nodes.Options, starting func() error) (r Result, err error) {
	r.Target = t
	st, err := t.prepare(w, &o)
	if err != nil {
		return r, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var beginErr error
	begin := o.Begin
	o.Begin = func(plan *scheduler.Plan) {
		if beginErr = starting(); beginErr == nil && t.Step != nil {
			beginErr = st.begin(ctx, w, o)
		}
		if beginErr != nil {
			cancel()
		} else if begin != nil {
			begin(plan)
		}
	}
	r.Outcome, err = nodes.Execute(ctx, t.Place, o)
	if r.Step, err = st.step, cmp.Or(beginErr, err); r.State == nil || t.Step == nil {
		return r, err
	}
	if r.Status == dag.Done && st.state != step.Verifying {
		err = errors.Join(err, st.finish(context.WithoutCancel(ctx), w, r.State))
	}
	r.Step, r.StepState = st.step, st.state
	return r, err
}

// begin makes the step EXECUTING, once its graph is locked and has work to do.
func (st *stepStatus) begin(ctx context.Context, w *setup.Workspace, o nodes.Options) error {
	entry := Entry{Move: step.Execute, To: step.Executing, Note: "started"}
	switch {
	case o.Fresh && st.run != nil:
		entry.Note, entry.Written, entry.Edited = "started afresh", nodes.WrittenFiles(st.run.State), editedInRun(st.run.State)
	case o.Revision != nil:
		entry.Note = o.Revision.Why
	case latest(st.history).Move == step.Execute && latest(st.history).To == step.Executing:
		entry.Note = "resumed"
	}
	return st.advanceRun(ctx, w, entry, func(s *step.Step) (*step.Step, error) {
		if state, _ := s.State(); state == step.Verifying || state == step.Retro {
			return s.Reopen()
		}
		return s, nil
	})
}

// finish stamps a complete run.
func (st *stepStatus) finish(ctx context.Context, w *setup.Workspace, run *scheduler.State) error {
	e := step.Execution{At: time.Now(), Graph: st.Path, Summary: strings.TrimSuffix(text.Count(len(run.Graph.Nodes), "node")+" finished, "+spending(run), ", ")}
	for _, file := range written(st.history, nodes.WrittenFiles(run)) {
		e.Files = append(e.Files, file.Path)
	}
	if earlier := st.step.Execution(); earlier != nil { // a clone has the stamp, and not the journal
		e.Files = union(e.Files, earlier.Files)
	}
	err := st.advanceRun(ctx, w, Entry{Move: step.Execute, To: step.Verifying, Note: e.Summary}, func(s *step.Step) (*step.Step, error) { return s.StampExecution(e) })
	if errors.Is(err, errPlanChanged) { // to a plan that this run did not carry out
		st.state = step.Skeleton
		return nil
	}
	return err
}

// advanceRun makes a move of execute, and keeps the ledger's row active.
func (st *stepStatus) advanceRun(ctx context.Context, w *setup.Workspace, entry Entry, apply func(*step.Step) (*step.Step, error)) error {
	s, err := st.advance(ctx, st.step, entry, func(ws *workspace.Workspace, s *step.Step) (*step.Step, []workspace.File, error) {
		next, err := apply(s)
		if err != nil {
			return nil, nil, err
		}
		files, err := st.keepRow(ws, w, s.UoW, "")
		return next, files, err
	})
	if err == nil {
		st.step, st.state, st.history = s, entry.To, append(st.history, entry)
	}
	return err
}

// spending says what a run has spent, as far as that is known.
func spending(run *scheduler.State) (said string) {
	spent := nodes.Spent(run)
	if spent.TokensKnown && spent.TokensIn+spent.TokensOut > 0 {
		said = fmt.Sprintf("%d tokens in and %d out", spent.TokensIn, spent.TokensOut)
	}
	if spent.CostKnown && spent.Cost > 0 {
		said += fmt.Sprintf(" for $%.4f", spent.Cost)
	}
	return said
}

func union(lists ...[]string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))
}
