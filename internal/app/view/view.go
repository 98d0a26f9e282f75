// Package view reads a run as it stood at one moment, for every front end. It writes
// nothing.
package view

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/nodes"
	"github.com/b3ubot/b3u/pal"
	"github.com/b3ubot/b3u/scheduler"
	"github.com/b3ubot/b3u/scheduler/runfile"
)

// Interrupted is shown for a running node whose executor is gone.
const Interrupted dag.Status = "interrupted"

// NotChosen is shown, in text only, for a pending node that the run leaves out.
const NotChosen dag.Status = "not chosen"

// View is one run, and what a resume would make of it.
type View struct {
	*scheduler.Plan
	*nodes.Reader
	Place runfile.Place
	// Live says that an executor holds the graph.
	Live bool
	// Past is set for an earlier run.
	Past *Past

	outdated map[*dag.Node]string // set by CheckVerdicts
	next     *scheduler.Plan      // likewise, if a command is outdated: the plan that follows from that
}

// Load reads the run at place.
func Load(place runfile.Place) (*View, error) {
	s, err := Read(place)
	if err != nil {
		return nil, err
	}
	v := New(place, s.State())
	v.Live = s.Running
	return v, nil
}

// New returns the view of a state that no executor holds.
func New(place runfile.Place, s *scheduler.State) *View {
	plan, err := scheduler.NewPlan(s, append(nodes.Kinds(), StandIns(s.Graph.File)...))
	if err != nil {
		panic(err) // every kind is there
	}
	return &View{Plan: plan, Reader: nodes.NewReader(place, s), Place: place}
}

// Node finds a node that a person named.
func (v *View) Node(id string) (*dag.Node, error) { return FindNode(v.Graph, id) }

// FindNode is FindNodes where only one can be meant.
func FindNode(g *dag.Graph, id string) (*dag.Node, error) {
	named, err := FindNodes(g, id)
	if err != nil {
		return nil, err
	} else if len(named) > 1 {
		return nil, fmt.Errorf("%s stands for %d nodes; name one, such as %s", id, len(named), named[0].ID)
	}
	return named[0], nil
}

// FindNodes finds a node that a person named, or all its members, or suggests the nearest.
func FindNodes(g *dag.Graph, id string) ([]*dag.Node, error) {
	if named := g.Named(id); len(named) > 0 {
		return named, nil
	}
	if len(g.Nodes) == 0 {
		return nil, fmt.Errorf("%s has no nodes", g.File.Name)
	}
	if _, err := g.Choose(id); err != nil {
		return nil, err
	}
	return nil, fmt.Errorf("%s has no node %q yet, since the list that it may come from is not known", g.File.Name, id)
}

// Shown returns a node's status as people are told it.
func (v *View) Shown(n *dag.Node) dag.Status {
	if status := v.Status(n); status != dag.Running || v.Live {
		return status
	}
	return Interrupted
}

// Superseded reports whether the next run drops n's evidence. A run that is going
// on keeps to the graph that it opened, whatever the file says now.
func (v *View) Superseded(n *dag.Node) bool { return v.Stale(n) && !v.Live && v.Past == nil }

// effective is Shown, but pending for evidence that no longer holds, and done for a
// failure that holds nothing up.
func (v *View) effective(n *dag.Node) dag.Status {
	if v.Superseded(n) {
		return dag.Pending
	} else if v.Tolerated(n) {
		return dag.Done
	}
	return v.Shown(n)
}

// Tolerated reports whether n has failed, and is advisory.
func (v *View) Tolerated(n *dag.Node) bool { return scheduler.Tolerated(v.Evidence(n)) }

// Questions returns what the waiting and declined nodes ask.
func (v *View) Questions() (open []scheduler.Question) {
	for _, n := range v.Graph.Nodes {
		if status := v.effective(n); status == dag.Waiting || status == dag.Declined {
			if q, asked := scheduler.QuestionOf(n, v.Evidence(n)); asked {
				open = append(open, q)
			}
		}
	}
	return open
}

// Decided returns the decision on q that no executor has taken in yet, or nil.
func (v *View) Decided(q scheduler.Question) *scheduler.Decision {
	if v.Past != nil {
		return nil
	}
	d, _ := v.Place.Decide(q.Ticket, nil) // the executor reports one that cannot be read
	return d
}

// Undecided returns the Questions that nobody has answered yet.
func (v *View) Undecided() []scheduler.Question {
	return slices.DeleteFunc(v.Questions(), func(q scheduler.Question) bool { return v.Decided(q) != nil })
}

// HasEvidence reports whether any node has run.
func (v *View) HasEvidence() bool {
	return slices.ContainsFunc(v.Graph.Nodes, func(n *dag.Node) bool { return len(v.Evidence(n)) > 0 })
}

// OverBudget reports whether a budget refused a call.
func (v *View) OverBudget() bool {
	return slices.ContainsFunc(v.Graph.Nodes, func(n *dag.Node) bool { return v.Cause(n) == nodes.CauseBudget && !v.Tolerated(n) })
}

// BudgetNeeded returns the least limits that would have let through the calls that
// a budget refused. It is zero if there were none.
func (v *View) BudgetNeeded() (need pal.Limit) {
	for _, n := range v.Graph.Nodes {
		if v.Cause(n) == nodes.CauseBudget && !v.Superseded(n) {
			tokens, _ := strconv.ParseInt(v.Evidence(n).Get("needs_tokens"), 10, 64) // only one of the two is there
			cost, _ := strconv.ParseFloat(v.Evidence(n).Get("needs_cost"), 64)
			need = pal.Limit{Tokens: max(need.Tokens, tokens), Cost: max(need.Cost, cost)}
		}
	}
	return need
}
