package nodes

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/dagmodel"
	"github.com/b3ubot/b3u/internal/sys/text"
	"github.com/b3ubot/b3u/scheduler"
	"github.com/b3ubot/b3u/scheduler/runfile"
)

const mostFaults = 20

func faultAt(file string, n *dag.Node, err error) *dagmodel.Error {
	return &dagmodel.Error{File: cmp.Or(n.Text("included"), file), Pos: n.Source.Pos, Cause: "node " + n.ID + ": " + err.Error()}
}

// Refusals returns the faults for which Execute would refuse nodes of g under a
// policy, up to twenty. It writes nothing.
func Refusals(place runfile.Place, g *dag.Graph, policy Policy) (faults dagmodel.Errors, err error) {
	x, err := newExecutor(place, Options{Policy: policy})
	if err != nil {
		return nil, err
	}
	refused := newRefusals(x)
	for _, n := range g.Nodes {
		if !refused.full() {
			refused.allows(n)
		}
	}
	return refused.list(), x.surface.Close()
}

// preflight refuses a plan that policy, configuration or a missing blob would
// stop half way.
func preflight(x *executor, plan *scheduler.Plan) error {
	refused := newRefusals(x)
	var lost []string
	checked := map[string]bool{} // providers, by name
	for _, n := range plan.Graph.Nodes {
		if !plan.Runs(n) || refused.full() {
			continue
		}
		var err error
		allowed := refused.allows(n)
		edited := !plan.Stale(n) && strings.HasPrefix(plan.Evidence(n).Get("feedback"), editPrefix)
		if allowed && isAgent(n) && !edited {
			_, err = x.agentFor(n)
		} else if name := n.Text("provider"); allowed && portsOf(n).prompt && !checked[name] && !edited {
			checked[name] = true
			_, err = x.providers.client(n)
		}
		if err != nil && x.Context.Generated { // the fault is in the set-up, not in the node
			return fmt.Errorf("%w\nnothing ran", err)
		}
		refused.add(n, err)
		lost = appendLost(x, lost, plan, n)
	}
	if faults := refused.list(); len(faults) > 0 && x.Context.Generated { // nobody wrote those lines
		var causes strings.Builder
		for _, fault := range faults {
			causes.WriteString(text.VisibleLine(fault.Cause) + "\n")
		}
		return errors.New(causes.String() + "nothing ran")
	} else if len(faults) > 0 {
		return fmt.Errorf("%w\nnothing ran", faults)
	}
	rebuilt := map[string]bool{}
	for ; len(lost) > 0; lost = lost[1:] { // a node that is to be rebuilt may need lost blobs too
		if id := lost[0]; !rebuilt[id] {
			rebuilt[id], lost = true, appendLost(x, lost, plan, plan.Graph.Node(id))
		}
	}
	if len(rebuilt) > 0 {
		ids := strings.Join(slices.Sorted(maps.Keys(rebuilt)), " ")
		return errors.New("unfinished nodes need what " + ids + " produced, which is missing from .b3u or damaged, so nothing ran; " +
			"rebuild it with: b3u reset " + text.ShellWord(x.graph) + " " + ids)
	}
	return nil
}

// appendLost appends the finished nodes whose blobs n needs and cannot have.
func appendLost(x *executor, lost []string, plan *scheduler.Plan, n *dag.Node) []string {
	consumes := portsOf(n)
	need := func(from *dag.Node, digest string) {
		if !x.store.blobs.Has(digest) {
			lost = append(lost, from.ID)
		}
	}
	kept := func(from *dag.Node) bool { return !plan.Runs(from) && plan.Status(from) == dag.Done }
	for _, pred := range n.Preds {
		if !kept(pred) {
			continue
		}
		for _, f := range plan.Evidence(pred) {
			if digest, long := longOutput(f); long && consumes.command {
				need(pred, digest)
			} else if consumes.prompt && f.Key == string(portsOf(pred).product) {
				need(pred, f.Value)
			}
		}
	}
	if consumes.prompt && !plan.Stale(n) {
		for digest := range strings.FieldsSeq(plan.Evidence(n).Get("feedback")) {
			if !x.rewinds.revision.is(digest) {
				need(n, strings.TrimPrefix(digest, editPrefix))
			}
		}
	}
	if consumes.proposal.takesProposal() {
		w := x.wirings.of(plan.Graph)
		for _, author := range w.authors(w.sources[n]...) {
			if kept(author) && plan.Evidence(author).Get("reason") == "" { // else it dropped out
				need(author, plan.Evidence(author).Get("proposal"))
			}
		}
	}
	return lost
}

// hasUnresolvedValue reports whether {{NAME}} may stand for a part of n that policy judges. Policy
// is applied again when a node starts.
func hasUnresolvedValue(n *dag.Node) bool {
	argv := argvOf(n)
	judged := slices.Concat(argv[:min(len(argv), 1)], n.List("args"), []string{n.Text("dir")})
	return slices.ContainsFunc(judged, func(word string) bool { return strings.Contains(word, "{{") }) &&
		(n.Placeholder() != "" || slices.ContainsFunc(n.Variables(), func(pair string) bool { return strings.HasSuffix(pair, "}}") }))
}
