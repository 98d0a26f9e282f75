// Package dag gives a .dag file its meaning: a checked, acyclic graph of typed
// nodes, with its order, ancestry, frontier and drawings. It is handed the
// node kinds and runs nothing.
package dag

import (
	"sync"

	"github.com/b3ubot/b3u/dagmodel"
)

// Graph is a .dag file that passed every check. Its fields, and the slices
// that Order and Node.List return, are for reading only; any number of
// goroutines may use it.
type Graph struct {
	File        *dagmodel.File
	Title       string
	Nodes       []*Node        // as declared
	Annotations []Annotation   // as written, without repeats
	Pools       map[string]int // slots by pool name
	Warnings    dagmodel.Errors
	Compiled    string // the template that it was compiled from, if any

	order    []*Node
	ancestry func() *ancestry
	handlers func() []*Node

	defaults       []string // the nodes to run when none is named; nil for all
	env, path      []string // for every command
	values         []string
	valuesSum      []byte
	chosen         []string
	environmentSum []byte
}

// Annotation is an edge that does not order work.
type Annotation struct {
	From, To *Node
	Kind     string
}

func newGraph(file *dagmodel.File) *Graph {
	g := &Graph{File: file, Nodes: make([]*Node, len(file.Nodes))}
	nodes := make([]Node, len(file.Nodes))
	for i, source := range file.Nodes {
		nodes[i] = Node{Index: i, ID: source.ID, Kind: source.Kind, Source: source, graph: g}
		g.Nodes[i] = &nodes[i]
	}
	g.ancestry = sync.OnceValue(func() *ancestry { return newAncestry(g.order) })
	g.handlers = sync.OnceValue(g.findHandlers)
	return g
}

// Node returns the node with that id, or nil.
func (g *Graph) Node(id string) *Node {
	if source := g.File.Node(id); source != nil {
		return g.Nodes[source.Index]
	}
	return nil
}

// Counterpart returns the node of g that has n's id, or nil. A graph that grows during a run is
// replaced by a new one, and n may belong to an earlier one.
func (g *Graph) Counterpart(n *Node) *Node {
	if n.graph == g {
		return n
	}
	return g.Node(n.ID)
}

// Order returns every node after its predecessors, in an order that depends
// only on the edges and on the order of the node lines.
func (g *Graph) Order() []*Node { return g.order }

// Frontier returns, as declared, the nodes that are neither done nor skipped
// although all their predecessors are.
func (g *Graph) Frontier(status func(*Node) Status) []*Node {
	passed := make([]bool, len(g.Nodes))
	for i, n := range g.Nodes {
		s := status(n)
		passed[i] = s == Done || s == Skipped
	}
	var frontier []*Node
	for i, n := range g.Nodes {
		ready := !passed[i]
		for _, pred := range n.Preds {
			ready = ready && passed[pred.Index]
		}
		if ready {
			frontier = append(frontier, n)
		}
	}
	return frontier
}
