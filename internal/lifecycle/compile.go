package lifecycle

import (
	"bytes"
	"errors"
	"io/fs"
	"path/filepath"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/evidence"
	"github.com/b3ubot/b3u/internal/engine"
	"github.com/b3ubot/b3u/internal/step"
	"github.com/b3ubot/b3u/nodes"
	"github.com/b3ubot/b3u/scheduler"
)

// compiled is a step's graph as text, which ends with a comment that names it.
type compiled struct{ text, mark []byte }

func compileOptions(w *engine.Workspace) step.CompileOptions {
	c := w.Config
	return step.CompileOptions{
		GateScript: exists(filepath.Join(w.Root, step.GateScript)),
		Rehearse:   c.Rehearse, Repairs: max(c.Repairs, 0), Candidates: c.Candidates,
	}
}

func compile(w *engine.Workspace, s *step.Step) (compiled, error) {
	text, err := step.Compile(s, compileOptions(w))
	mark := []byte("# Compilation " + nodes.ShortDigest(evidence.Sum(text)) + ".")
	return compiled{bytes.Join([][]byte{text, mark, nil}, []byte("\n")), mark}, err
}

// pending returns the text that the target's graph is to be given, or nil if it
// is up to date. So an edit to the graph lasts until the step compiles differently.
func (t Target) pending(w *engine.Workspace, s *step.Step) ([]byte, error) {
	c, err := compile(w, s)
	if err != nil {
		return nil, err
	}
	current, err := t.Source()
	if errors.Is(err, fs.ErrNotExist) || err == nil && !bytes.Contains(current, c.mark) {
		return c.text, nil
	}
	return nil, err
}

// Compile writes a step's graph if it is missing or out of date, and reports
// whether it did. Nodes that did not change keep their evidence.
func Compile(w *engine.Workspace, t Target) (wrote bool, err error) {
	s, err := t.LoadStep()
	if err != nil {
		return false, err
	}
	text, err := t.pending(w, s)
	if text == nil {
		return false, err
	}
	return t.Author(text)
}

// Check reads a target as execute would, and returns its graph. It writes nothing.
func Check(w *engine.Workspace, t Target) (*dag.Graph, error) {
	var text []byte
	if t.Step != nil {
		s, err := t.LoadStep()
		if err != nil {
			return nil, err
		}
		if text, err = t.pending(w, s); err != nil {
			return nil, err
		}
	}
	snapshot, err := t.Preview(text, nodes.Kinds())
	if err != nil {
		return nil, err
	}
	return snapshot.Graph, nil
}

// Status is a target as it stands.
type Status struct {
	*engine.View
	Target Target
	// The rest is set for a step.
	Step      *step.Step
	StepState step.State
}

// Look reads a target. A step that was never compiled shows its default graph.
func Look(t Target) (st *Status, err error) {
	st = &Status{Target: t}
	if t.Step != nil {
		if st.Step, err = t.LoadStep(); err != nil {
			return nil, err
		}
		st.StepState = t.stateOf(st.Step)
	}
	if t.Step == nil || exists(t.File()) {
		st.View, err = engine.Look(t.Place)
		return st, err
	}
	text, err := step.Compile(st.Step, step.CompileOptions{GateScript: exists(filepath.Join(t.Workspace, step.GateScript))})
	if err != nil {
		return nil, err
	}
	g, err := dag.Load(t.Path, text, scheduler.Syntax(nodes.Kinds()))
	if err != nil {
		return nil, err
	}
	st.View = engine.NewView(t.Place, scheduler.Blank(g))
	return st, nil
}

// Report is the target's JSON form.
func (st *Status) Report() *engine.Report {
	r := st.View.Report()
	r.State = string(st.StepState)
	return r
}
