package lifecycle

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/evidence"
	"github.com/b3ubot/b3u/internal/app/setup"
	"github.com/b3ubot/b3u/internal/app/view"
	"github.com/b3ubot/b3u/internal/compile/pipeline"
	"github.com/b3ubot/b3u/internal/compile/step"
	"github.com/b3ubot/b3u/internal/sys/text"
	"github.com/b3ubot/b3u/nodes"
	"github.com/b3ubot/b3u/scheduler/runfile"
)

// choices are the compile options that a flag or a variable gave. The graph keeps
// them in a comment, so that a resume without them is still the same run.
type choices struct {
	Explore    *bool     `json:"explore,omitempty"`
	Rehearse   *bool     `json:"rehearse,omitempty"`
	Repairs    *int      `json:"repairs,omitempty"`
	Candidates *int      `json:"candidates,omitempty"`
	Providers  *[]string `json:"candidate_providers,omitempty"`
	Agent      *string   `json:"agent,omitempty"`
	Protect    *[]string `json:"protect,omitempty"`
}

const choicesPrefix = "# Options: "

// choose returns an option's value: the one given now, else the one kept, else the configured one.
func choose[T any](w *setup.Workspace, key string, kept **T, configured T) T {
	if w.Config.Overridden(key) {
		*kept = &configured
	}
	if *kept != nil {
		return **kept
	}
	return configured
}

// compiler writes one target's graph.
type compiler struct {
	current []byte // the graph as it is; nil if there is none
	kept    choices
	options pipeline.Options
	repairs int // -1 if nobody chose
	// paid is how the graph was compiled, once a provider has answered in the run that goes on.
	paid              *pipeline.Options
	exploresByDefault bool
}

// compiler reads the target's graph. With fresh, the run in it is about to be dropped.
func (t Target) compiler(w *setup.Workspace, fresh bool) (c compiler, err error) {
	if c.current, err = t.Source(); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return c, err
	}
	if c.kept, err = t.keptChoices(c.current); err != nil {
		return c, err
	}
	if !fresh && c.current != nil {
		c.paid = paidFor(t.Place)
	}
	c.options.GateScript = t.hasGateScript()
	c.configure(w)
	return c, nil
}

func (t Target) keptChoices(graph []byte) (kept choices, err error) {
	for line := range bytes.Lines(graph) {
		if encoded, found := bytes.CutPrefix(line, []byte(choicesPrefix)); found && json.Unmarshal(encoded, &kept) != nil {
			return kept, fmt.Errorf("the line %q of %s cannot be read, so nothing was changed; delete that line", bytes.TrimSpace(line), t.Path)
		}
	}
	return kept, nil
}

// configure settles the options.
func (c *compiler) configure(w *setup.Workspace) {
	cfg := w.Config
	c.repairs = choose(w, "repairs", &c.kept.Repairs, cfg.Repairs)
	choose(w, "protect", &c.kept.Protect, cfg.Given("protect")) // only to keep it; see keepProtection
	providers := choose(w, "candidate_providers", &c.kept.Providers, append([]string{}, cfg.CandidateProviders...))
	candidates := choose(w, "candidates", &c.kept.Candidates, cfg.Candidates)
	if c.kept.Candidates == nil {
		candidates = max(candidates, len(providers))
	}
	c.options = pipeline.Options{
		GateScript: c.options.GateScript, Rehearse: choose(w, "rehearse", &c.kept.Rehearse, cfg.Rehearse),
		Repairs: max(c.repairs, 0), Candidates: candidates, Providers: providers, Agent: choose(w, "agent", &c.kept.Agent, cfg.Agent),
		Explore: choose(w, "explore", &c.kept.Explore, cfg.Explore || c.exploresByDefault) && cfg.ExploreForbiddenBy == "",
	}
	c.options.Baseline = c.options.Rehearse || candidates > 1
	if c.paid != nil { // what a finished call was given stays as it is, or it would be bought again
		if c.options.Baseline = c.paid.Baseline; !cfg.Overridden("explore") {
			c.options.Explore = c.paid.Explore
		}
	}
}

// paidFor returns how a graph in which a provider has answered was compiled, or nil
// if none has.
func paidFor(place runfile.Place) *pipeline.Options {
	run, err := view.Load(place)
	if err != nil {
		return nil // there is no graph, or the run reports why it cannot be read
	}
	var o pipeline.Options
	answered := false
	for _, n := range run.Graph.Nodes {
		answered = answered || nodes.CallsProvider(n) && run.Status(n) == dag.Done
		o.Explore, o.Baseline = o.Explore || n.Bool("explore"), o.Baseline || n.Bool("baseline")
	}
	if !answered {
		return nil
	}
	return &o
}

// pending returns the text that the graph is to be given, or nil if it is up to
// date. So an edit to the graph lasts until its source compiles differently.
func (c compiler) pending(graph []byte, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	graph = append(graph, '\n')
	if c.kept != (choices{}) {
		kept, err := json.Marshal(c.kept)
		if err != nil {
			return nil, err
		}
		graph = fmt.Appendf(graph, "%s%s\n", choicesPrefix, kept)
	}
	mark := []byte("# Compilation " + text.ShortDigest(evidence.Sum(graph)) + ".")
	if bytes.Contains(c.current, mark) {
		return nil, nil
	}
	return fmt.Appendf(graph, "%s\n", mark), nil
}

func (c compiler) pendingStep(s *step.Step) ([]byte, error) {
	if !c.options.GateScript && !slices.ContainsFunc(s.Gates, func(g step.Gate) bool { return g.Run != "" }) {
		c.options.Repairs = 0 // the budget is then for a person's red verdicts alone
	}
	return c.pending(step.Compile(s, c.options))
}

func (t Target) pendingStep(w *setup.Workspace) ([]byte, error) {
	s, err := t.LoadStep()
	if err != nil {
		return nil, err
	}
	c, err := t.compiler(w, false)
	if err != nil {
		return nil, err
	}
	return c.pendingStep(s)
}

// Compile writes a step's graph if it is missing or out of date, and reports
// whether it did. Nodes that did not change keep their evidence.
func Compile(w *setup.Workspace, t Target) (wrote bool, err error) {
	text, err := t.pendingStep(w)
	if text == nil {
		return false, err
	}
	if s, err := t.LoadStep(); err == nil && s.Closure() != nil && exists(t.File()) {
		return false, &step.IllegalMove{Target: t.Name(), Move: "recompile", State: step.Closed}
	}
	return t.Author(text)
}

// Check reads a target as execute would, and returns its graph. It writes nothing.
func Check(w *setup.Workspace, t Target) (_ *dag.Graph, err error) {
	if t.Template {
		return Preview(context.Background(), t, nil)
	}
	var text []byte
	if t.Step != nil {
		if text, err = t.pendingStep(w); err != nil {
			return nil, err
		}
	}
	snapshot, err := t.Preview(text, nodes.Kinds())
	if err != nil {
		return nil, err
	}
	return snapshot.Graph, nil
}
