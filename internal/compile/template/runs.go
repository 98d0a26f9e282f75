package template

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/evidence"
	"github.com/b3ubot/b3u/internal/sys/text"
	"github.com/b3ubot/b3u/nodes"
	"github.com/b3ubot/b3u/scheduler"
	"github.com/b3ubot/b3u/scheduler/runfile"
)

// Request is what is asked of a template.
type Request struct {
	Values map[string]string
	// Nodes are the chosen nodes, as they were named.
	Nodes []string
	// Resume goes on with the last run and its values, and never starts another.
	Resume bool
	// LeaveFinished starts no new run for the same values.
	LeaveFinished bool
	// Kinds are those beside the five.
	Kinds []scheduler.Kind
}

// Runs decides which run of a template a request means, and compiles its graph. It
// implements nodes.Compiler.
type Runs struct {
	compiler
	place   runfile.Place
	request Request
}

// Load parses the template at place. source, if not nil, is the text that it is to have.
func Load(place runfile.Place, source []byte) (t *Template, err error) {
	if source == nil {
		if source, err = place.Source(); err != nil {
			return nil, err
		}
	}
	return Parse(place.Path, source)
}

// Runs returns the runs of the template at place.
func (t *Template) Runs(place runfile.Place, r Request) *Runs {
	kinds := scheduler.Syntax(append(nodes.Kinds(), r.Kinds...))
	return &Runs{compiler{template: t, files: newFiles(t), root: place.Workspace, kinds: kinds}, place, r}
}

// Compile implements nodes.Compiler.
func (r *Runs) Compile(ctx context.Context, last *runfile.Snapshot, fresh bool) (g *dag.Graph, anew bool, err error) {
	given := r.request.Values
	if r.chosen = slices.Compact(slices.Sorted(slices.Values(r.request.Nodes))); r.request.Resume {
		given, r.chosen = r.template.ValuesOf(last.Graph), last.Graph.Chosen()
	}
	if r.params, err = r.template.bind(given, false); err != nil {
		if last.Graph.Values() != nil && len(given) == 0 && underWay(last) != "" {
			err = fmt.Errorf("%w\nTo go on with the run that has %s: b3u resume %s", err, Describe(last.Graph), text.ShellWord(r.place.Path))
		}
		return nil, false, err
	}
	if anew, err = r.startsAnew(last, fresh); err != nil {
		return nil, false, err
	}
	run := new(progress)
	if !anew {
		run = stored(r.place, last.State())
	}
	g, err = r.compile(ctx, run)
	return g, anew, err
}

func (r *Runs) startsAnew(last *runfile.Snapshot, fresh bool) (bool, error) {
	switch {
	case fresh:
		return true, nil
	case len(last.Graph.Nodes) == 0: // it has no record, but may have a history
		_, err := os.Stat(r.place.Journal())
		return err == nil, nil
	case r.asksFor(last.Graph):
		return !r.request.Resume && !r.request.LeaveFinished && HasEnded(r.place, last.State()), nil
	case last.Running:
		return false, fmt.Errorf("%s: %w, so nothing was changed; wait for it to end, or stop it", r.place.Path, runfile.ErrLocked)
	}
	if status := underWay(last); status != "" && r.request.LeaveFinished {
		return false, fmt.Errorf("%s has a run with %s that %s, and %w; give those again to go on with it, or add --fresh", r.place.Path, Describe(last.Graph), status, ErrOtherRun)
	} else if status != "" {
		return false, fmt.Errorf("%s has a run with %s that %s, and %w, so nothing ran", r.place.Path, Describe(last.Graph), status, ErrOtherRun)
	}
	return true, nil
}

// asksFor reports whether the request has the values and nodes of the run with that graph.
// A parameter that the template has gained or lost since is only an edit.
func (r *Runs) asksFor(g *dag.Graph) bool {
	for name, value := range r.template.ValuesOf(g) {
		if v, _ := r.params.find(name); v.value != value {
			return false
		}
	}
	return slices.Equal(r.chosen, g.Chosen())
}

// Continues reports whether a compiled graph has a run, with each value that the request gives.
func (r *Runs) Continues(g *dag.Graph) bool {
	for name, value := range r.template.ValuesOf(g) {
		if given, has := r.request.Values[name]; has && given != value {
			return false
		}
	}
	return len(g.Nodes) > 0
}

// underWay says how a run stands that a new one must not replace unasked, or is "".
func underWay(last *runfile.Snapshot) (status string) {
	s := last.State()
	if !slices.ContainsFunc(s.Graph.Nodes, func(n *dag.Node) bool { return len(s.Evidence(n)) > 0 }) {
		return ""
	}
	for _, n := range s.Graph.Nodes {
		switch now := s.Status(n); {
		case now == dag.Waiting:
			return "waits for a person"
		case now == dag.Running || s.Cause(n) == scheduler.CauseInterrupted || now == dag.Pending && !last.Clean():
			status = "was interrupted"
		}
	}
	return status
}

// ErrOtherRun refuses a request whose values or nodes are not those of the unfinished run.
var ErrOtherRun = errors.New("other arguments would drop it")

// Describe words the values and chosen nodes of a compiled graph's run.
func Describe(g *dag.Graph) string {
	var words []string
	for _, pair := range g.Values() {
		words = append(words, text.ShellWord(text.Head(pair, 200)))
	}
	if chosen := g.Chosen(); len(chosen) > 0 {
		words = slices.Concat(chosen, words)
	}
	return cmp.Or(strings.Join(words, " "), "no arguments")
}

// ValuesOf returns the values that a compiled graph has for the template's parameters.
func (t *Template) ValuesOf(g *dag.Graph) map[string]string {
	values, _ := ParseValues(g.Values()) // a record that was spoilt by hand has none
	maps.DeleteFunc(values, func(name, _ string) bool { return !t.hasParam(name) })
	return values
}

// Awaits implements scheduler.Grower.
func (r *Runs) Awaits(n *dag.Node) bool { return r.awaited[n.ID] }

// Grow implements scheduler.Grower.
func (r *Runs) Grow(ctx context.Context, s *scheduler.State) (*dag.Graph, error) {
	before := r.graph
	g, err := r.compile(ctx, newProgress(r.place, s))
	if err != nil || g == before {
		return s.Graph, err
	}
	return g, nil
}

// Outdated implements scheduler.Grower: it reports whether matching the files again would
// give other members.
func (r *Runs) Outdated(ctx context.Context, s *scheduler.State) bool {
	return len(r.files.patterns) > 0 && r.Differs(ctx, s)
}

// Differs reports whether the template and the files now give another graph than a run has.
func (r *Runs) Differs(ctx context.Context, s *scheduler.State) bool {
	again, run := r.compiler, newProgress(r.place, s)
	params, err := r.template.bind(r.template.ValuesOf(s.Graph), true)
	if err != nil {
		return true
	}
	again.params, again.chosen, run.resuming = params, s.Graph.Chosen(), true
	g, err := again.compile(ctx, run)
	return err != nil || !slices.EqualFunc(g.Nodes, s.Graph.Nodes, func(a, b *dag.Node) bool {
		return a.ID == b.ID && len(a.Preds) == len(b.Preds) && (a.Placeholder() != "" || bytes.Equal(a.AppendIdentity(nil), b.AppendIdentity(nil)))
	})
}

// Files implements nodes.Compiler.
func (r *Runs) Files() []string { return slices.Sorted(maps.Keys(r.files.parsed)) }

// Preview compiles a new run's graph, in which {{NAME}} stands for each missing value.
func (r *Runs) Preview(ctx context.Context) (_ *dag.Graph, err error) {
	if r.params, err = r.template.bind(r.request.Values, true); err != nil {
		return nil, err
	}
	return r.compile(ctx, new(progress))
}

// Look returns the last run as a resume would find it. If there is none, or the request
// has other values, it returns a new one.
func (r *Runs) Look(ctx context.Context, last *runfile.Snapshot) (_ *scheduler.State, err error) {
	s := last.State()
	if !r.Continues(s.Graph) {
		g, err := r.Preview(ctx)
		if err != nil {
			return nil, err
		}
		return scheduler.Blank(g), nil
	}
	if last.Running || HasEnded(r.place, s) {
		return s, nil
	}
	if r.params, err = r.template.bind(r.template.ValuesOf(s.Graph), true); err != nil {
		return nil, err
	}
	r.chosen = s.Graph.Chosen()
	g, err := r.compile(ctx, stored(r.place, s))
	if err != nil {
		return nil, err
	}
	return s.ForGraph(g), nil
}

// A run has ended once it was reported as done. That is noted after the report, when the
// executor has let go of the journal, so it is a file of its own. The file holds a digest
// of the evidence, so a reset takes the end back.

func endedPath(place runfile.Place) string { return filepath.Join(place.Dir(), "ended") }

// MarkEnded notes that a run has been reported as done.
func MarkEnded(place runfile.Place, s *scheduler.State) error {
	if len(s.Graph.Nodes) == 0 || HasEnded(place, s) {
		return nil
	}
	if err := evidence.WriteFile(endedPath(place), []byte(evidenceDigest(s)), 0o644); err != nil {
		return fmt.Errorf("cannot note that the run of %s has ended, so the next execute will report it again: %w", place.Path, err)
	}
	return nil
}

// HasEnded reports whether the run in that state was reported as done.
func HasEnded(place runfile.Place, s *scheduler.State) bool {
	noted, err := text.ReadFile(endedPath(place), 1<<10)
	return err == nil && string(noted) == evidenceDigest(s)
}

func evidenceDigest(s *scheduler.State) string {
	h := sha256.New()
	var line []byte
	for _, n := range s.Graph.Nodes {
		line = append(line[:0], n.ID...)
		for _, key := range [...]string{"status", "attempt", "started", "digest"} {
			line = append(append(line, ' '), s.Evidence(n).Get(key)...)
		}
		h.Write(append(line, '\n'))
	}
	return hex.EncodeToString(h.Sum(nil)) + "\n"
}
