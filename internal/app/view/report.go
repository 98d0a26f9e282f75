package view

import (
	"cmp"
	"slices"
	"strings"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/dagmodel"
	"github.com/b3ubot/b3u/nodes"
	"github.com/b3ubot/b3u/scheduler"
)

// Report is the JSON form of a run.
type Report struct {
	Status dag.Status `json:"status"`
	// State is a step's; a plain graph has none.
	State    string       `json:"state,omitempty"`
	Graph    string       `json:"graph"`
	Frontier []string     `json:"frontier"`
	Nodes    []NodeReport `json:"nodes"`
	Error    string       `json:"error,omitempty"`
	// Outdated says that files have changed since a step's green verification.
	Outdated bool `json:"outdated,omitempty"`
}

// NodeReport is the JSON form of a node.
type NodeReport struct {
	ID       string            `json:"id"`
	Kind     string            `json:"kind"`
	Status   dag.Status        `json:"status"`
	Evidence dagmodel.Evidence `json:"evidence"`
	// Stale says why the next run drops this evidence.
	Stale string `json:"stale,omitempty"`
	// MayRun says that the next run looks at its inputs again, and WhyMayRun why.
	MayRun    bool   `json:"may_run,omitempty"`
	WhyMayRun string `json:"why_may_run,omitempty"`
	// Outdated says that its inputs, its outputs or the files of its verdict have changed, and WhyOutdated which.
	Outdated    bool   `json:"outdated,omitempty"`
	WhyOutdated string `json:"why_outdated,omitempty"`
	// Decided is a decision that the next run takes in.
	Decided *scheduler.Decision `json:"decided,omitempty"`
	Rounds  []nodes.Round       `json:"rounds,omitempty"`
}

// Overall sums the run up in one status.
func (v *View) Overall() dag.Status {
	if v.Past != nil {
		return v.Past.Status
	}
	has := map[dag.Status]bool{}
	for _, n := range v.Graph.Nodes {
		if !v.unasked(n) {
			has[v.effective(n)] = true
		}
	}
	for _, status := range []dag.Status{dag.Running, Interrupted, dag.Failed, dag.Declined, dag.Waiting} {
		if has[status] {
			return status
		}
	}
	switch {
	case !has[dag.Pending]:
		return dag.Done
	case v.Live:
		return dag.Running
	}
	return dag.Pending
}

// Stopped reports whether a signal ended the run's work, and no node has failed by itself.
// Overall is failed then, as the nodes are.
func (v *View) Stopped() (stopped bool) {
	for _, n := range v.Graph.Nodes {
		switch status := v.effective(n); {
		case status == dag.Failed && WasInterrupted(v.Evidence(n)):
			stopped = true
		case status == dag.Failed || status == dag.Declined:
			return false
		}
	}
	return stopped
}

// Worded returns a node's status for people's eyes: the record has a stopped attempt as failed.
func Worded(status dag.Status, e dagmodel.Evidence) dag.Status {
	if status == dag.Failed && WasInterrupted(e) {
		return Interrupted
	}
	return status
}

// WasInterrupted reports whether the evidence is of an attempt that was stopped, and so
// did not fail by itself. The first release recorded no causes.
func WasInterrupted(e dagmodel.Evidence) bool {
	return cmp.Or(e.Get("cause"), e.Get("error")) == string(scheduler.CauseInterrupted)
}

// Frontier returns the unfinished nodes whose predecessors have all finished.
func (v *View) Frontier() []*dag.Node {
	return slices.DeleteFunc(v.Graph.Frontier(v.effective), v.unasked)
}

// unasked reports whether n is pending only because the graph's `default` leaves it out.
func (v *View) unasked(n *dag.Node) bool { return !v.Chosen(n) && v.effective(n) == dag.Pending }

// Report describes the run and every node.
func (v *View) Report() *Report {
	r := &Report{Status: v.Overall(), Graph: v.Place.Path, Frontier: []string{}, Nodes: make([]NodeReport, len(v.Graph.Nodes))}
	for _, n := range v.Frontier() {
		r.Frontier = append(r.Frontier, n.ID)
	}
	for i, n := range v.Graph.Nodes {
		r.Nodes[i] = v.NodeReport(n)
	}
	return r
}

// NodeReport describes one node.
func (v *View) NodeReport(n *dag.Node) NodeReport {
	r := NodeReport{ID: n.ID, Kind: n.Kind, Status: v.Shown(n), Evidence: v.Evidence(n)}
	r.Outdated, r.WhyOutdated = v.outdated[n] != "", v.outdated[n]
	if v.Superseded(n) {
		r.Stale = v.Why(n)
	} else if q, asked := scheduler.QuestionOf(n, r.Evidence); asked {
		r.Decided = v.Decided(q)
	}
	if next := cmp.Or(v.next, v.Plan); r.Stale == "" && !v.Live && v.Past == nil && next.Runs(n) {
		switch {
		case r.Outdated:
		case next.Stale(n):
			r.Stale = next.Why(n)
		case next.MayRun(n):
			r.MayRun, r.WhyMayRun = true, next.Why(n)
		}
	}
	if n.Has("repair") {
		r.Rounds = nodes.Rounds(v.State, n)
	}
	return r
}

// Remark says why a node stands where it does: what a resume will do with it, its
// error or its decision. It may have several lines, and is empty for most nodes.
func (r NodeReport) Remark() string {
	remark := r.mainRemark()
	if scheduler.Tolerated(r.Evidence) && r.Stale == "" {
		remark = "advisory: " + remark
	}
	for warning := range strings.Lines(r.Evidence.Get("warning")) {
		remark += "\nwarning: " + strings.TrimSpace(warning)
	}
	return strings.TrimPrefix(remark, "\n")
}

func (r NodeReport) mainRemark() string {
	switch e := r.Evidence; {
	case r.Stale != "":
		return "will run again: " + r.Stale
	case r.Outdated && e.Get("verdict") == "":
		return "will run again: " + r.WhyOutdated
	case r.MayRun:
		return "may run again: " + r.WhyMayRun
	case r.Outdated:
		return "verdict " + e.Get("verdict") + ", but outdated: " + r.WhyOutdated
	case e.Get("why") != "":
		return e.Get("why")
	case r.Decided != nil:
		return DecisionInWords(r.Decided) + "; the next execute takes it in"
	case e.Get("error") != "":
		return e.Get("error")
	case e.Get("decision") != "":
		return strings.TrimSuffix(e.Get("decision")+" by "+e.Get("by")+": "+e.Get("reason"), ": ")
	}
	return Notice(r.Evidence)
}

// Notice says what a person should know of a node that succeeded, or is "".
func Notice(e dagmodel.Evidence) string {
	switch e.Get("cached") {
	case "up-to-date":
		return "up to date"
	case "restored":
		return "restored from the cache"
	}
	if why := e.Get("unsure"); why != "" {
		return "not up to date, as " + why
	}
	if files := e.Get("altered"); files != "" {
		return "a git hook changed or added " + files
	}
	if files := e.Get("shortened"); files != "" {
		return "longer than max_chars, so sent in parts: " + files
	}
	return ""
}

// DecisionInWords says who decided what, where and why.
func DecisionInWords(d *scheduler.Decision) string {
	return strings.TrimSuffix(d.Verb()+" by "+d.By+" via "+d.Source+": "+d.Reason, ": ")
}
