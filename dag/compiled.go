package dag

import (
	"crypto/sha256"
	"maps"
	"slices"
	"strings"

	"github.com/b3ubot/b3u/dagmodel"
)

// A graph that was compiled from a template says so with the key `compiled`. Only such
// a graph has the keys below, so elsewhere their names stay free for a program's kinds.
var (
	compiledGraphKeys = map[string]KeyType{"compiled": Text, "values": List, "chosen": List, "found": Text}
	compiledNodeKeys  = map[string]KeyType{"origin": List, "values": List, "included": Text, "lists": List, "placeholder": Text, "empty": Bool}
)

// Values returns the parameters that a compiled graph was given, as NAME=value.
func (g *Graph) Values() []string { return g.values }

// Chosen returns the nodes that were named for the run that a graph was compiled for.
func (g *Graph) Chosen() []string { return g.chosen }

// Variables returns, as NAME=value, what the node's commands get from a template: the
// graph's parameters, those of the file that the node came from, and its `each` values.
func (n *Node) Variables() []string {
	if n.graph == nil || n.graph.Compiled == "" {
		return nil
	}
	all := slices.Clone(n.graph.values)
	own := n.List("values")
	if origin := n.Origin(); len(origin) > 0 {
		own = slices.Concat(own, origin[len(origin)-1].Values)
	}
	for _, pair := range own {
		name := pair[:strings.IndexByte(pair, '=')+1]
		all = append(slices.DeleteFunc(all, func(outer string) bool { return strings.HasPrefix(outer, name) }), pair)
	}
	return all
}

// Variable returns the value of one of the node's Variables.
func (n *Node) Variable(name string) (value string, set bool) {
	for _, pair := range n.Variables() {
		if value, set = strings.CutPrefix(pair, name+"="); set {
			return value, true
		}
	}
	return "", false
}

// Placeholder is set on a node that stands for members which do not exist, and says
// why. Such a node never runs: it fails with these words, or is skipped if its key
// `empty` says that there are to be no members.
func (n *Node) Placeholder() string {
	if n.graph == nil || n.graph.Compiled == "" {
		return ""
	}
	return n.Text("placeholder")
}

// appendValuesIdentity adds nothing outside a compiled graph, so stored digests hold.
func (n *Node) appendValuesIdentity(b []byte) []byte {
	if n.graph == nil {
		return b
	}
	return append(b, n.graph.valuesSum...)
}

// readCompiled reads what a compiled graph says of itself, and reports whether key is
// one of the keys that have to do with templates.
func (l *loader) readCompiled(key *dagmodel.Key) bool {
	switch typ, known := compiledGraphKeys[key.Name]; {
	case key.Name == "template":
		if v, _ := l.readValue(key, Bool); v.number != 0 {
			l.errorf(key.Pos, "this is a template, and only the graph that it compiles to can be loaded: see `b3u compile`")
		}
	case key.Name == "params":
		l.errorf(key.Pos, "%s", needsTemplate("`params`"))
	case !known || l.Compiled == "":
		return false
	default:
		if v, ok := l.readValue(key, typ); key.Name == "chosen" {
			l.chosen = v.words
		} else if ok && key.Name == "values" && l.checkPairs(v) && len(v.words) > 0 {
			sum := sha256.Sum256([]byte(dagmodel.QuoteList(slices.Sorted(slices.Values(v.words)))))
			l.values, l.valuesSum = v.words, sum[:]
		}
	}
	return true
}

func needsTemplate(what string) string {
	return what + " needs a template: put `template = true` under `dag 1`. The file is then never written to"
}

func (l *loader) checkPairs(v value) bool {
	i := slices.IndexFunc(v.words, func(pair string) bool { return strings.IndexByte(pair, '=') < 1 })
	if i >= 0 {
		l.errorf(v.key.Pos, "%s: write %.60q as NAME=value", v.key.Name, v.words[i])
	}
	return i < 0
}

// nodeKeys returns the keys that every node of the graph may have.
func (l *loader) nodeKeys() map[string]KeyType {
	if l.Compiled == "" {
		return commonKeys
	}
	keys := maps.Clone(commonKeys)
	maps.Copy(keys, compiledNodeKeys)
	return keys
}
