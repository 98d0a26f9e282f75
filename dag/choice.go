package dag

import (
	"fmt"
	"slices"

	"github.com/b3ubot/b3u/dagmodel"
)

// Choose returns, by Node.Index, what a run of the named nodes takes in: those nodes,
// their ancestors, and the `on` nodes that lie directly below any of them or undo one. With
// no name it goes by the graph's `default`. A nil result means every node.
func (g *Graph) Choose(names ...string) ([]bool, error) {
	if len(names) == 0 {
		names = g.chosen
	}
	if len(names) == 0 {
		names = g.defaults
	}
	if len(names) == 0 {
		return nil, nil
	}
	chosen := make([]bool, len(g.Nodes))
	for _, name := range names {
		named := g.Named(name)
		if len(named) == 0 { // it may be a member that is not known yet
			named = slices.DeleteFunc(slices.Clone(g.Nodes), func(n *Node) bool { return !n.mayBecome(name) })
		}
		if len(named) == 0 {
			return nil, fmt.Errorf("%s has no node %.60q: %s", g.File.Name, name, hint(name, g.ids()))
		}
		for _, n := range named {
			chosen[n.Index] = true
		}
	}
	isChosen := func(n *Node) bool { return chosen[n.Index] }
	for _, n := range slices.Backward(g.order) {
		chosen[n.Index] = chosen[n.Index] || slices.ContainsFunc(n.Succs, isChosen)
	}
	for _, n := range g.order {
		chosen[n.Index] = chosen[n.Index] || n.On != "" && slices.ContainsFunc(n.Preds, isChosen) || n.Undoes != nil && isChosen(n.Undoes)
	}
	return chosen, nil
}

func (g *Graph) ids() []string {
	ids := make([]string, 0, len(g.Nodes))
	for _, n := range g.Nodes {
		ids = append(ids, n.Origin().Name(), n.ID)
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// checkDefault runs once the nodes are read, since a name may stand for members.
func (l *loader) checkDefault() {
	i := slices.IndexFunc(l.File.Keys, func(key dagmodel.Key) bool { return key.Name == "default" })
	if i < 0 {
		return
	}
	for _, name := range l.defaults {
		if len(l.Named(name)) == 0 {
			l.errorf(l.File.Keys[i].Pos, "default: %v", l.undeclared(name))
		}
	}
}
