package batch

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/internal/app/view"
	"github.com/b3ubot/b3u/internal/compile/step"
	"github.com/b3ubot/b3u/internal/repo/clone"
	"github.com/b3ubot/b3u/internal/repo/git"
	"github.com/b3ubot/b3u/nodes"
	"github.com/b3ubot/b3u/pal"
	"github.com/b3ubot/b3u/scheduler/runfile"
)

// Result is how one workspace ended or stands. It stays small, whatever the graph.
type Result struct {
	Path string `json:"path"`
	// Status is done, failed, declined or waiting; pending if it was not started;
	// or interrupted or running.
	Status dag.Status `json:"status"`
	// Node is the first node that failed, was declined or waits.
	Node string `json:"node,omitempty"`
	// Error says why it failed, was declined or was held back. It may quote a model.
	Error string `json:"error"`
	// Changed says that its run has written or committed a change, or has a pull request.
	Changed bool `json:"changed"`
	// URL is that of its pull request. Only LookRemote sets Remote.
	URL string `json:"url,omitempty"`
	// Earlier says that the request is an earlier run's, and that this run has not reached it.
	Earlier bool `json:"earlier,omitempty"`
	Remote
	// Note says why a repository has no run, or a run that changed it no open request.
	Note string `json:"note,omitempty"`
	// Cause is Error without what differs between workspaces, for grouping.
	Cause string `json:"cause,omitempty"`
	// Locked says that it failed only because another executor holds the graph.
	Locked bool `json:"locked,omitempty"`
	// Unratified says that it failed only because its step is not ratified.
	Unratified bool `json:"unratified,omitempty"`
	// OverBudget says that the shared budget stopped it.
	OverBudget bool `json:"over_budget,omitempty"`
	// These are the least budget that would have let its refused call through.
	NeedsTokens int64   `json:"needs_tokens,omitempty"`
	NeedsCost   float64 `json:"needs_cost,omitempty"`
	// Decided says that it waits or was declined, but a decision is ready to be taken in.
	Decided bool `json:"decided,omitempty"`
	// Outdated names the gates whose files have changed since their verdicts.
	Outdated []string `json:"outdated,omitempty"`
	// Spent is what its run has spent, over all resumes.
	Spent pal.Spend `json:"spent,omitzero"`
	// Ran counts the nodes that this batch considered, or in a dry run would.
	Ran int `json:"ran,omitempty"`
	// Replaced says that its instance held lines that no batch had put there.
	Replaced bool `json:"replaced,omitempty"`
	// WouldRun and WouldSend, an estimate in tokens, are set by a dry run.
	WouldRun  []string `json:"would_run,omitempty"`
	WouldSend int64    `json:"would_send_tokens,omitempty"`

	// Parking is set by Runner.Run for a workspace that waits.
	Parking Parking `json:"-"`

	request *git.Request // that URL names
}

// Failed reports whether the workspace counts as failed.
func (r Result) Failed() bool { return r.Status == dag.Failed || r.Status == dag.Declined }

// Failure is the result of a workspace that err stopped.
func Failure(w Workspace, err error) Result {
	r := Result{Path: w.Path, Status: dag.Failed, Locked: errors.Is(err, runfile.ErrLocked) || errors.Is(err, clone.ErrBusy)}
	if move, is := errors.AsType[*step.IllegalMove](err); is {
		r.Unratified = move.State == step.Skeleton
	}
	r.setError(w, err.Error())
	return r
}

// describe sums up a run that has the given status.
func describe(w Workspace, v *view.View, status dag.Status) Result {
	r := Result{Path: w.Path, Status: status, Spent: nodes.Spent(v.State), Outdated: outdatedGates(v)}
	outcome := OutcomeOf(v)
	r.Changed, r.URL, r.Note, r.request = outcome.Changed, outcome.URL, outcome.Skipped, requestOf(outcome)
	if !r.Failed() && status != dag.Waiting {
		return r
	}
	r.Decided = status != dag.Failed && len(v.Undecided()) < len(v.Questions())
	i := slices.IndexFunc(v.Graph.Nodes, func(n *dag.Node) bool { return v.Status(n) == status && !v.Tolerated(n) && (v.Live || !v.Stale(n)) })
	if i < 0 {
		return r
	}
	n := v.Graph.Nodes[i]
	switch r.Node = strings.Clone(n.ID); status { // a part of the file would keep all of it alive
	case dag.Failed:
		r.setError(w, n.ID+" failed: "+v.Evidence(n).Get("error"))
		need := v.BudgetNeeded()
		if r.NeedsTokens, r.NeedsCost = need.Tokens, need.Cost; v.Cause(n) == nodes.CauseBudget { // each error has figures of its own
			r.Cause = n.ID + " failed: " + pal.ErrBudget.Error() + "; run again with a higher --max-tokens or --max-cost"
		}
	case dag.Declined:
		r.setError(w, n.ID+" was declined: "+cmp.Or(v.Evidence(n).Get("reason"), "no reason given"))
	}
	return r
}

func outdatedGates(v *view.View) (ids []string) {
	for _, gate := range v.Outdated() {
		ids = append(ids, strings.Clone(gate.ID))
	}
	return ids
}

// varying matches digests, commits and process ids, which would keep like errors apart.
var varying = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\b(sha256:)?[0-9a-f]{12,}\b|\bpid \d+`)
})

func (r *Result) setError(w Workspace, message string) {
	const longest = 1000
	if len(message) > longest {
		message = strings.ToValidUTF8(message[:longest], "") + "..."
	}
	if r.Error = message; w.Root != "" {
		message = strings.ReplaceAll(message, w.Root, "WORKSPACE")
	}
	r.Cause = varying().ReplaceAllString(message, "...")
}

// Report is the JSON form of a batch.
type Report struct {
	// Status is failed if any workspace failed or was declined; else the first of
	// running, interrupted, waiting and pending that any has; else done.
	Status     dag.Status         `json:"status"`
	Counts     map[dag.Status]int `json:"counts"`
	Spent      pal.Spend          `json:"spent,omitzero"`
	Workspaces []Result           `json:"workspaces"`
}

// NewReport sums results up.
func NewReport(results []Result) *Report {
	r := &Report{Status: dag.Done, Counts: map[dag.Status]int{}, Workspaces: results}
	for _, result := range results {
		r.Counts[result.Status]++
		r.Spent = r.Spent.Add(result.Spent)
	}
	for _, status := range []dag.Status{dag.Pending, dag.Waiting, view.Interrupted, dag.Running} {
		if r.Counts[status] > 0 {
			r.Status = status
		}
	}
	if slices.ContainsFunc(results, func(result Result) bool { return result.Failed() || result.OverBudget }) {
		r.Status = dag.Failed
	}
	return r
}

// Causes groups the workspaces that have a cause by it, the commonest first.
func (r *Report) Causes() (groups [][]Result) {
	index := map[string]int{}
	for _, result := range r.Workspaces {
		if result.Cause == "" {
			continue
		}
		if _, known := index[result.Cause]; !known {
			index[result.Cause], groups = len(groups), append(groups, nil)
		}
		groups[index[result.Cause]] = append(groups[index[result.Cause]], result)
	}
	slices.SortStableFunc(groups, func(a, b []Result) int { return len(b) - len(a) })
	return groups
}

// Needs returns the least budget that would have let every refused call through.
func (r *Report) Needs() (need pal.Limit) {
	for _, result := range r.Workspaces {
		need = pal.Limit{Tokens: max(need.Tokens, result.NeedsTokens), Cost: max(need.Cost, result.NeedsCost)}
	}
	return need
}
