package dag

import (
	"fmt"
	"slices"
	"strings"
)

// Group is an authored node with its members, or else one node alone.
type Group struct {
	Name  string
	Nodes []*Node
	// folded says that an `each` made the nodes.
	folded bool
}

// Groups returns the graph's groups as declared, and each node's by its Index.
func (g *Graph) Groups() (groups []Group, of []int) {
	groups, of = make([]Group, 0, len(g.Nodes)), make([]int, len(g.Nodes))
	byPath := map[string]int{}
	for i, n := range g.Nodes {
		var origin Origin
		if g.Compiled != "" {
			origin = n.Origin()
		}
		if !origin.isMember() {
			of[i], groups = len(groups), append(groups, Group{Name: n.ID, Nodes: g.Nodes[i : i+1 : i+1]})
			continue
		}
		path := strings.Join(origin.parts(false), " ")
		if _, known := byPath[path]; !known {
			byPath[path], groups = len(groups), append(groups, Group{Name: origin.Name(), folded: true})
		}
		of[i] = byPath[path]
		groups[of[i]].Nodes = append(groups[of[i]].Nodes, n)
	}
	return groups, of
}

// Status sums the group up in the status that most needs attention, and counts each.
func (g Group) Status(status func(*Node) Status) (overall Status, counts string) {
	count := map[Status]int{}
	order := []Status{Failed, Declined, Running, Waiting, Pending, Done, Skipped}
	for _, n := range g.Nodes {
		s := status(n)
		if count[s]++; !slices.Contains(order, s) { // such as a caller's own "interrupted"
			order = slices.Insert(order, 2, s)
		}
	}
	var parts []string
	for _, s := range order {
		if count[s] > 0 {
			if parts = append(parts, fmt.Sprint(count[s], " ", s)); overall == "" {
				overall = s
			}
		}
	}
	return overall, strings.Join(parts, ", ")
}

// drawing is a graph in which each group is one box.
type drawing struct {
	boxes []Group
	succs [][]int
	notes []drawnNote
}

type drawnNote struct {
	from, to int
	kind     string
}

func (g *Graph) drawing() (d drawing) {
	var of []int
	d.boxes, of = g.Groups()
	d.succs = make([][]int, len(d.boxes))
	joinedFrom := make([]int, len(d.boxes)) // 1 + the last box that led to each
	for i, box := range d.boxes {
		for _, n := range box.Nodes {
			for _, succ := range n.Succs {
				if to := of[succ.Index]; joinedFrom[to] != i+1 {
					joinedFrom[to], d.succs[i] = i+1, append(d.succs[i], to)
				}
			}
		}
	}
	seen := map[drawnNote]bool{}
	for _, a := range g.Annotations {
		if note := (drawnNote{of[a.From.Index], of[a.To.Index], a.Kind}); !seen[note] {
			seen[note], d.notes = true, append(d.notes, note)
		}
	}
	return d
}
