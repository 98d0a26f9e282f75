package dag

// KeyType says how a key's value is read and checked.
type KeyType int

// The types of value, each with the Node method that reads it.
const (
	Text     KeyType = iota // any text: Node.Text
	List                    // words with shell quoting: Node.List
	Argv                    // a List that is not empty and has no unquoted shell operator
	Bool                    // true or false: Node.Bool
	Count                   // a whole number from 0: Node.Count
	Duration                // a positive time such as 90s: Node.Duration
	NodeRef                 // the id of a declared node: Node.Text or Node.List
	NodeRefs                // one or more such ids, without repeats: Node.List
)

// Kind describes one kind of node to Load.
type Kind struct {
	// Name is the word after the id on a node line, in lower case.
	Name string
	// Keys are the kind's own keys, in lower case. Every kind also has
	// description, timeout, retries, pool, when, once and any x-… key; and on,
	// undoes, backoff and lock, unless it has a key of that name itself.
	Keys map[string]KeyType
	// Evidence, if not nil, names the evidence keys that the kind writes
	// beside the common ones, so that a `when` on any other is refused.
	// "out." stands for every key that starts so.
	Evidence []string
	// Check, if not nil, makes the kind's own checks of a node. It runs only
	// when the syntax, the edges and that node's keys are sound; a faulty key
	// of another node reads as absent. A fault is reported at the line of the
	// key, or at the node's line if the node has no such key.
	Check func(g *Graph, n *Node, report func(key, cause string))
	// Warn, if not nil, runs after Check, and reports warnings in the same way.
	Warn func(g *Graph, n *Node, report func(key, cause string))
	// Command, if not nil, reports whether a node runs a command. Such a node takes the
	// graph's env and path, and its own if the kind has those keys: see Node.Environment.
	Command func(n *Node) bool
}

var commonKeys = map[string]KeyType{
	"description": Text, "timeout": Duration, "retries": Count, "pool": Text, "when": Text, "once": Bool,
}

var graphKeys = map[string]KeyType{"title": Text, "description": Text, "pools": List, "default": List, "env": List, "path": List}

var commonEvidence = []string{statusKey, "attempt", "started", "finished", "digest", "error", "cause"}

// KeyType returns how a node of this kind reads a key. Unknown keys are Text.
func (k *Kind) KeyType(key string) KeyType {
	if typ, common := commonKeys[key]; common {
		return typ
	}
	if typ, own := k.Keys[key]; own {
		return typ
	}
	return flowKeys[key]
}

// GraphKeyType returns how a key of the graph is read. Unknown keys are Text.
func GraphKeyType(key string) KeyType { return graphKeys[key] }
