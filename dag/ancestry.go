package dag

import (
	"iter"
	"slices"
	"sync"
)

// Upstream yields n's ancestors, nearest first. It does only the work needed
// for those taken, so stop at the one that you look for.
func (g *Graph) Upstream(n *Node) iter.Seq[*Node] {
	// Not a search, which pays for a whole level before it knows the level's first node.
	return func(yield func(*Node) bool) {
		seen := map[*Node]bool{}
		for queue := [][]*Node{n.Preds}; len(queue) > 0; queue = queue[1:] {
			for _, pred := range queue[0] {
				if seen[pred] {
					continue
				}
				if !yield(pred) {
					return
				}
				seen[pred] = true
				queue = append(queue, pred.Preds)
			}
		}
	}
}

// Descendants returns the roots and then all that follows them, nearest first.
func (g *Graph) Descendants(roots ...*Node) []*Node {
	return newSearch(len(g.Nodes)).run(roots, func(*Node) bool { return true }).order
}

// IsAncestor reports whether a path of precedes edges leads from a to b. No
// node is its own ancestor. On chains and trees it takes constant time, and
// questions in a row about the same a search each edge at most once.
func (g *Graph) IsAncestor(a, b *Node) bool {
	a, b = g.Counterpart(a), g.Counterpart(b)
	return a != nil && b != nil && a != b && g.ancestry().reaches(a, b)
}

// ancestry answers most questions from labels on a spanning forest, in which
// each node hangs from its deepest predecessor, and searches for the rest.
type ancestry struct {
	labels []label

	mu    sync.Mutex // guards marks
	marks []mark
}

type label struct {
	depth     int // of the longest path from a root
	first     int // the node's number; its subtree has the numbers from here on
	size      int // of its subtree
	low, high int // bounds of the numbers of all that it reaches
}

// mark remembers whether from reaches the marked node.
type mark struct {
	from    *Node
	reached bool
}

func newAncestry(order []*Node) *ancestry {
	labels := make([]label, len(order))
	forest := len(order) // stands for the parent of the roots
	parent := make([]int, len(order))
	for _, n := range order {
		parent[n.Index] = forest
		for _, pred := range n.Preds {
			if depth := labels[pred.Index].depth + 1; depth > labels[n.Index].depth {
				labels[n.Index].depth, parent[n.Index] = depth, pred.Index
			}
		}
	}
	for _, n := range slices.Backward(order) {
		labels[n.Index].size++
		if p := parent[n.Index]; p != forest {
			labels[p].size += labels[n.Index].size
		}
	}
	free := make([]int, len(order)+1) // the next unused number below each node
	for _, n := range order {
		l, p := &labels[n.Index], parent[n.Index]
		l.first = free[p]
		free[p] += l.size
		free[n.Index] = l.first + 1
	}
	for _, n := range slices.Backward(order) {
		l := &labels[n.Index]
		l.low, l.high = l.first, l.first
		for _, succ := range n.Succs {
			l.low, l.high = min(l.low, labels[succ.Index].low), max(l.high, labels[succ.Index].high)
		}
	}
	return &ancestry{labels: labels, marks: make([]mark, len(order))}
}

// lookUp answers without a search, if it can.
func (x *ancestry) lookUp(from, to *Node) (reached, known bool) {
	a, b := &x.labels[from.Index], &x.labels[to.Index]
	switch {
	case a.first <= b.first && b.first < a.first+a.size:
		return true, true
	case b.depth <= a.depth || b.low < a.low || b.high > a.high:
		return false, true
	}
	m := x.marks[to.Index]
	return m.reached, m.from == from
}

func (x *ancestry) reaches(from, to *Node) bool {
	x.mu.Lock()
	defer x.mu.Unlock()
	type step struct {
		node  *Node
		preds []*Node // not tried yet
	}
	if reached, known := x.lookUp(from, to); known {
		return reached
	}
	for path := []step{{to, to.Preds}}; len(path) > 0; {
		top := &path[len(path)-1]
		if len(top.preds) == 0 {
			x.marks[top.node.Index] = mark{from, false}
			path = path[:len(path)-1]
			continue
		}
		pred := top.preds[0]
		top.preds = top.preds[1:]
		if reached, known := x.lookUp(from, pred); !known {
			path = append(path, step{pred, pred.Preds})
		} else if reached {
			for _, s := range path {
				x.marks[s.node.Index] = mark{from, true}
			}
			return true
		}
	}
	return false
}
