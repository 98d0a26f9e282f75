package nodes

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/dagmodel"
	"github.com/b3ubot/b3u/scheduler"
	"github.com/b3ubot/b3u/scheduler/runfile"
)

// Egress is what a provider_run would send, were it to start now.
type Egress struct {
	Provider string `json:"provider"`
	Parts    []Part `json:"parts"`
	// Files has a line for each file that was read or left out, with its size.
	Files []string `json:"files,omitempty"`
	// Later names predecessors that have yet to produce their part.
	Later  []string `json:"later,omitempty"`
	Tokens int64    `json:"estimated_tokens"`
	// MayRead says what the model could go on to read, if anything.
	MayRead string `json:"may_read,omitempty"`
	// Refusal is set if the request would not be sent.
	Refusal string `json:"refusal,omitempty"`
}

// Part is one entry of a request.
type Part struct {
	Name  string `json:"name"`
	Bytes int    `json:"bytes"`
}

// DryRun makes Execute's checks and returns its plan, with what each provider_run
// in it would send. It writes nothing, not even to the trail.
func DryRun(ctx context.Context, place runfile.Place, o Options) (plan *scheduler.Plan, egress map[*dag.Node]Egress, err error) {
	o.ToolTrail = nil
	x, err := newExecutor(place, o)
	if err != nil {
		return nil, nil, err
	}
	defer func() { err = errors.Join(err, x.surface.Close()) }()
	opened, err := x.preview(ctx)
	if err != nil {
		return nil, nil, err
	}
	if plan, err = x.foresee(ctx, opened.plan); err != nil {
		return nil, nil, err
	}
	egress = map[*dag.Node]Egress{}
	for _, n := range plan.Graph.Nodes {
		if portsOf(n).prompt && plan.Runs(n) {
			if egress[n], err = previewRequest(ctx, x, plan, n); err != nil {
				return nil, nil, err
			}
		}
	}
	return plan, egress, nil
}

// foresee returns the plan without the nodes that are up to date, and with the reason that
// others are not. It has the scheduler find them, on a store that keeps nothing and with
// Run functions that do nothing but fail.
func (x *executor) foresee(ctx context.Context, plan *scheduler.Plan) (*scheduler.Plan, error) {
	if !slices.ContainsFunc(plan.Graph.Nodes, func(n *dag.Node) bool { return keyed(n) && plan.Runs(n) }) {
		return plan, nil
	}
	o := scheduler.Options{Kinds: slices.Clone(x.Kinds), Nodes: x.Nodes, KeepGoing: true}
	for i := range o.Kinds {
		o.Kinds[i].Run = func(context.Context, *scheduler.Task) scheduler.Result {
			return scheduler.Result{Err: errStopped, Final: true}
		}
	}
	trial := &trialStore{state: plan.After(scheduler.Record{}), last: map[string]scheduler.Change{}}
	if _, err := scheduler.Run(ctx, trial, o); err != nil {
		return nil, err
	}
	for _, n := range plan.Graph.Nodes {
		unmade := slices.IndexFunc(n.Preds, func(pred *dag.Node) bool { return trial.state.Status(pred) != dag.Done })
		if _, said := trial.last[n.ID]; !said && unmade >= 0 && len(plan.Evidence(n)) == 0 && keyed(n) && x.builds.successes.of(n.ID).Files != nil {
			trial.last[n.ID] = scheduler.Change{Node: n.ID, Evidence: fields("why", "it follows "+n.Preds[unmade].ID+", which may change its inputs")}
		}
	}
	return scheduler.PlanRun(plan.After(scheduler.Record{Changes: slices.Collect(maps.Values(trial.last))}), x.Options.Options)
}

// trialStore keeps only what the Reuser has said of each node.
type trialStore struct {
	state *scheduler.State
	last  map[string]scheduler.Change
}

func (s *trialStore) State() *scheduler.State { return s.state }

func (s *trialStore) Decide(string, *scheduler.Decision) (*scheduler.Decision, error) {
	return nil, nil
}

func (s *trialStore) Commit(records []scheduler.Record) error {
	for _, rec := range records {
		for _, c := range rec.Changes {
			if c.Evidence.Get(cachedKey) != "" || c.Evidence.Get("why") != "" && rec.Type == scheduler.Reopened {
				s.last[c.Node] = c
			}
		}
	}
	return nil
}

func previewRequest(ctx context.Context, x *executor, plan *scheduler.Plan, n *dag.Node) (Egress, error) {
	client, err := x.providers.client(n)
	if err != nil {
		return Egress{}, err
	}
	out := Egress{Provider: client.Name()}
	var feedback []string
	if !plan.Stale(n) {
		feedback = strings.Fields(plan.Evidence(n).Get("feedback"))
	}
	req, err := x.requests.compose(ctx, plan.State, n, func(pred *dag.Node) (dagmodel.Evidence, bool) {
		if !plan.Runs(pred) {
			return plan.Evidence(pred), informs(plan.State, pred)
		}
		if product := portsOf(pred).product; product != noProduct && product != contextProduct { // compose reads context itself
			out.Later = append(out.Later, pred.ID)
		}
		return nil, true
	}, feedback, false)
	if err != nil {
		return out, err
	}
	for i, entry := range req.Context {
		out.Parts = append(out.Parts, Part{req.labels[i], len(entry.Text)})
	}
	for _, probe := range req.probes {
		out.Files = append(out.Files, strings.Split(strings.TrimSpace(probe.Record()), "\n")...)
	}
	if isAgent(n) {
		out.MayRead = fmt.Sprintf("any file that is not secret, ignored or binary, and what its commands print, in up to %d turns", n.Count("turns", defaultAgentTurns))
	} else if e := req.Explorer; e != nil && e.Scope.Only == nil {
		out.MayRead = fmt.Sprintf("any file that is not secret, ignored or binary, in up to %d turns", e.Turns)
	} else if e != nil && !e.Unannounced {
		out.MayRead = fmt.Sprintf("the rest of those files, in up to %d turns", e.Turns)
	}
	out.Tokens = req.Offered().EstimateTokens()
	if err := client.CheckWindow(req.Offered()); err != nil {
		out.Refusal = err.Error()
	}
	return out, nil
}
