package dag

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/b3ubot/b3u/dagmodel"
	"github.com/b3ubot/b3u/internal/sys/glob"
	"github.com/b3ubot/b3u/internal/sys/text"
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
			return nil, fmt.Errorf("%s has no node %.60q: %s", g.File.Name, name, g.nodeHint(name))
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

// nodeHint is for a name that no node has. People who come from make name the file that they want.
func (g *Graph) nodeHint(name string) string {
	var names []string
	for _, n := range g.Nodes {
		if n.Has("outputs") && covers(n.List("outputs"), path.Clean(name)) {
			return "that is an output of " + n.ID + ", so name that node"
		}
		names = append(names, n.Origin().Name())
	}
	if text.Guess(name, g.ids()) == "" { // so members are not listed
		return hint(name, slices.Compact(names))
	}
	return hint(name, g.ids())
}

// covers reports whether one of the globs takes a file in, and none with a ! takes it away.
func covers(globs []string, file string) (covered bool) {
	for _, written := range globs {
		pattern, takesAway := strings.CutPrefix(written, "!")
		expanded, _ := glob.Expand(pattern) // a malformed one covers nothing
		if glob.Compile(expanded).Covers(file) {
			if covered = true; takesAway {
				return false
			}
		}
	}
	return covered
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
