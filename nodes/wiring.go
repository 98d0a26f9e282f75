package nodes

import (
	"slices"
	"sync"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/internal/repo/tools"
)

// wiring says where each node's proposal comes from. A source is a node whose
// @proposal names one: a node that proposes, or a gate that chooses among several.
type wiring struct {
	graph      *dag.Graph
	sources    map[*dag.Node][]*dag.Node // of gates, applies and rehearsals
	ambiguous  map[*dag.Node][2]*dag.Node
	gates      map[*dag.Node][]*dag.Node // by source
	rehearsals map[*dag.Node][]*dag.Node // by source
	applies    map[*dag.Node][]*dag.Node // by source
	once       []*dag.Node
	outputs    func() *outputIndex
	byVariable func() map[string]*namesakes // by scopedName

	notesWrites bool // a tool writes files

	// These lead up to the commands with `inputs` and to the nodes that may set an output,
	// and down to those that may read one.
	builds, setters, readers func() shortcuts
}

// wirings remembers the wiring of the last two graphs, since attempts outlast a graph that
// grows. It is safe for concurrent use.
type wirings struct {
	mu           sync.Mutex
	last, before *wiring
}

func (c *wirings) of(g *dag.Graph) *wiring {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.before != nil && c.before.graph == g {
		return c.before
	}
	if c.last == nil || c.last.graph != g {
		c.last, c.before = wire(g), c.last
	}
	return c.last
}

// nearest is the closest source upstream, and a rival that is just as close.
type nearest struct {
	source, rival *dag.Node
	distance      int
}

func (a nearest) or(b nearest) nearest {
	switch {
	case b.source == nil || a.source != nil && a.distance < b.distance:
		return a
	case a.source == nil || b.distance < a.distance:
		return b
	case b.source != a.source:
		a.rival = b.source
	case a.rival == nil:
		a.rival = b.rival
	}
	return a
}

func wire(g *dag.Graph) *wiring {
	type byNode = map[*dag.Node][]*dag.Node
	w := &wiring{graph: g, sources: byNode{}, gates: byNode{}, rehearsals: byNode{}, applies: byNode{}, ambiguous: map[*dag.Node][2]*dag.Node{}}
	w.outputs = sync.OnceValue(func() *outputIndex { return indexOutputs(g) })
	w.byVariable = sync.OnceValue(func() map[string]*namesakes { return indexByVariable(g) })
	w.builds = sync.OnceValue(func() shortcuts {
		return shortcutsUp(g, func(n *dag.Node) bool { return keyed(n) && !portsOf(n).verdict })
	})
	w.setters = sync.OnceValue(func() shortcuts { return shortcutsUp(g, maySetOutput) })
	w.readers = sync.OnceValue(func() shortcuts { return shortcutsDown(g, mayReadOutput) })
	handedOn := make([]nearest, len(g.Nodes))
	for _, n := range g.Order() {
		var found nearest
		for _, pred := range n.Preds {
			found = found.or(handedOn[pred.Index])
		}
		if n.Once {
			w.once = append(w.once, n)
		}
		ports := portsOf(n)
		w.notesWrites = w.notesWrites || ports.writes && !ports.command || ports.effect == tools.Commits
		role := ports.proposal
		if role.takesProposal() {
			w.connect(n, role, found)
		}
		switch {
		case role == proposer || role == chooser:
			found = nearest{source: n}
		case role == applier:
			found = nearest{} // a proposal that was applied is on offer no more
		case role == approver && len(w.sources[n]) == 1:
			found = nearest{source: w.sources[n][0]}
		}
		found.distance++
		handedOn[n.Index] = found
	}
	return w
}

func (w *wiring) connect(n *dag.Node, role proposalRole, found nearest) {
	switch {
	case n.Has("proposal"):
		for _, id := range n.List("proposal") {
			if source := w.graph.Node(id); source != nil {
				w.sources[n] = append(w.sources[n], source)
			}
		}
	case found.rival != nil:
		w.ambiguous[n] = [2]*dag.Node{found.source, found.rival}
	case found.source != nil:
		w.sources[n] = []*dag.Node{found.source}
	}
	users := w.applies
	switch role {
	case approver, chooser:
		users = w.gates
	case rehearser:
		users = w.rehearsals
	}
	for _, source := range w.sources[n] {
		users[source] = append(users[source], n)
	}
	if role == chooser {
		w.gates[n] = append(w.gates[n], n)
	}
}

// approvers returns the gates upstream of an apply that decide its proposal.
func (w *wiring) approvers(apply *dag.Node) []*dag.Node {
	return slices.DeleteFunc(slices.Clone(w.gates[w.sources[apply][0]]), func(gate *dag.Node) bool {
		return !w.graph.IsAncestor(gate, apply)
	})
}

// competes reports whether n's proposal goes only to gates that have others to choose from.
func (w *wiring) competes(n *dag.Node) bool {
	return len(w.gates[n]) > 0 && len(w.applies[n]) == 0 && !slices.ContainsFunc(w.gates[n], func(gate *dag.Node) bool { return !chooses(gate) })
}

// authors returns the nodes that wrote what the sources offer.
func (w *wiring) authors(sources ...*dag.Node) []*dag.Node {
	var authors []*dag.Node
	for _, source := range sources {
		if chooses(source) {
			authors = append(authors, w.authors(w.sources[source]...)...)
		} else {
			authors = append(authors, source)
		}
	}
	return authors
}

// checkSources reports a `proposal` key that is wrong, or needed and missing.
func (w *wiring) checkSources(n *dag.Node, required bool, fault report) (valid bool) {
	valid = len(w.sources[n]) > 0
	if rivals, ambiguous := w.ambiguous[n]; ambiguous && required {
		fault("", n.ID+" is equally near the proposals of "+rivals[0].ID+" and "+rivals[1].ID+"; choose with `proposal = NODE`")
	} else if !valid && required {
		fault("", n.ID+" has no proposal upstream; put a provider_run, or a tool_call with `propose = true`, before it")
	}
	for _, source := range w.sources[n] {
		switch {
		case !proposes(source) && !chooses(source):
			fault("proposal", source.ID+" makes no proposal; name a provider_run, or a tool_call with `propose = true`")
		case !w.graph.IsAncestor(source, n):
			fault("proposal", source.ID+" is not upstream of "+n.ID+"; add the edge `"+source.ID+" -> "+n.ID+"`")
		default:
			continue
		}
		valid = false
	}
	return valid
}
