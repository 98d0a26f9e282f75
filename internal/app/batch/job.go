package batch

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/dagmodel"
	"github.com/b3ubot/b3u/internal/app/batch/roster"
	"github.com/b3ubot/b3u/internal/app/lifecycle"
	"github.com/b3ubot/b3u/internal/app/request"
	"github.com/b3ubot/b3u/internal/app/view"
	"github.com/b3ubot/b3u/internal/compile/step"
	"github.com/b3ubot/b3u/internal/sys/text"
	"github.com/b3ubot/b3u/nodes"
	"github.com/b3ubot/b3u/pal"
	"github.com/b3ubot/b3u/scheduler"
	"github.com/b3ubot/b3u/scheduler/runfile"
)

// Job is what a batch runs: each workspace's own step, or a template.
type Job struct {
	// Name is the target within a workspace: a step, or the instance's path.
	Name string
	// Template is the template's text without evidence; nil for a step.
	Template []byte
	// File is where the template lies, absolute and with links resolved.
	File string
	// Values are those for its parameters.
	Values map[string]string
	// Warnings are the template's.
	Warnings []string

	// These are filled on first use, since a fleet decodes its Job.
	parsed        sync.Once
	opensRequests bool
}

// LoadJob reads a person's TARGET; a relative path starts from base. A template
// is checked here, once and under its own name.
func LoadJob(base, target string) (*Job, error) {
	if s, isStep := step.ParseTarget(target); isStep {
		return &Job{Name: s.Name}, nil
	}
	file := roster.LocateFile(base, target)
	source, err := text.ReadFile(file, dagmodel.MaxFileBytes)
	if err != nil {
		return nil, fmt.Errorf("cannot read the graph %s, so nothing was done; TARGET comes first, and is a .dag file or a step such as step.1: %w", target, err)
	}
	j, err := NewTemplate(target, source)
	if err != nil {
		return nil, err
	}
	if file, err = filepath.Abs(file); err == nil {
		j.File, _ = filepath.EvalSymlinks(file) // a pipe lies nowhere
	}
	return j, err
}

// NewTemplate checks the text of the template at path, and returns its Job.
func NewTemplate(path string, source []byte) (*Job, error) {
	name := filepath.Base(path)
	if strings.EqualFold(filepath.Ext(name), ".txt") {
		return nil, fmt.Errorf("%s is neither a template nor a workspace's own step, so nothing was done; name a .dag file, or a step such as step.1", path)
	}
	authored, warnings, err := checkText(path, source)
	if err != nil {
		return nil, err
	}
	if !strings.EqualFold(filepath.Ext(name), ".dag") {
		name += ".dag"
	}
	j := &Job{Name: "steps/" + name, Template: authored}
	if s, isStep := step.ParseTarget(strings.TrimSuffix(j.Name, ".execution.dag") + ".txt"); isStep {
		return nil, fmt.Errorf("%s has the name of a step's own graph, so nothing was done; run %s, or give the file another name", path, s.Name)
	}
	for _, warning := range warnings {
		j.Warnings = append(j.Warnings, fmt.Sprint(warning))
	}
	return j, nil
}

func checkText(path string, source []byte) (authored []byte, warnings dagmodel.Errors, err error) {
	if dagmodel.IsTemplate(bytes.NewReader(source)) {
		warnings, err = check(path, source, nil, true)
		return source, warnings, err
	}
	g, err := dag.Load(path, source, scheduler.Syntax(nodes.Kinds()))
	if err != nil {
		return nil, nil, err
	}
	return g.File.Authored(), g.Warnings, nil
}

// Target returns the job's target in a workspace.
func (j *Job) Target(w Workspace) (lifecycle.Target, error) {
	if w.Problem != "" {
		return lifecycle.Target{}, errors.New(w.Problem)
	} else if w.Uncloned() {
		return lifecycle.Target{}, errUncloned
	}
	if j.Template == nil {
		return lifecycle.Resolve(w.Root, j.Name)
	}
	place, err := runfile.Locate(w.Root, j.Name)
	if place.Template = j.compiled(); err == nil && !place.Template && sameFile(place.File(), j.File) {
		err = fmt.Errorf("this workspace's own %s is the batch's graph, which is never written to; move it out of steps/, or run this workspace with `b3u execute`", j.Name)
	}
	return lifecycle.Target{Place: place}, err
}

func sameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}

// View reads the job's run in a workspace as the next batch would find it, so
// what a changed template outdates is pending. It writes nothing.
func (j *Job) View(w Workspace) (*view.View, error) {
	t, err := j.Target(w)
	if err != nil {
		return nil, err
	}
	if t.Template {
		st, err := lifecycle.LookAtTemplate(t, j.Template, j.Values)
		if err != nil {
			return nil, err
		}
		return st.View, nil
	}
	if j.Template == nil || t.Live() {
		st, err := lifecycle.Look(t)
		if err != nil {
			return nil, err
		}
		return st.View, nil
	}
	snapshot, err := t.Preview(j.Template, nodes.Kinds())
	if err != nil {
		return nil, err
	}
	v := view.New(t.Place, snapshot.State())
	v.Live = snapshot.Running
	return v, nil
}

// Look returns how a workspace stands. It writes nothing.
func (j *Job) Look(w Workspace) Result {
	r := j.look(w)
	if r.URL == "" {
		r = j.withEarlierRequest(w, r, j.lastOpened(w))
	}
	return r
}

func (j *Job) look(w Workspace) Result {
	if r, is := withoutRun(w); is {
		return r
	}
	v, err := j.View(w)
	if err == nil {
		err = v.CheckVerdicts(context.Background())
	}
	if err != nil {
		return Failure(w, err)
	}
	status := v.Overall()
	if status == dag.Failed && v.Stopped() { // as the batch that ran it said
		status = view.Interrupted
	}
	return describe(w, v, status)
}

// Spent returns what the job's run in a workspace has spent over all its resumes,
// even if its step or configuration has faults now.
func (j *Job) Spent(w Workspace) pal.Spend {
	t, err := j.Target(w)
	if err != nil {
		return pal.Spend{}
	}
	if t.Template { // other values start a new run, which has spent nothing
		v, err := j.View(w)
		if err != nil {
			return pal.Spend{}
		}
		return nodes.Spent(v.State)
	}
	snapshot, err := t.Preview(j.Template, nodes.Kinds())
	if err != nil {
		return pal.Spend{} // it never ran, or its next run reports why it cannot be read
	}
	return nodes.Spent(snapshot.State())
}

// LastRequest returns the request that the batch was last run with. The workspaces
// that have work left know best, since only those take part in a resume.
func (j *Job) LastRequest(list []Workspace) request.Request {
	var found request.Request
	for _, w := range list {
		t, err := j.Target(w)
		if err != nil {
			continue
		}
		if last, err := request.Last(t.Place); err == nil && last.Batch != nil {
			if found = *last.Batch; j.Look(w).Status != dag.Done {
				break
			}
		}
	}
	return found
}
