package dag

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/b3ubot/b3u/dagmodel"
)

// Condition is a `when` key: a comparison with an ancestor's evidence.
type Condition struct {
	Node       *Node
	Key, Value string
	Negated    bool // written with !=
}

// Holds reports whether the evidence of c.Node meets the condition. An absent
// key compares as empty text.
func (c *Condition) Holds(e dagmodel.Evidence) bool {
	got := e.Get(c.Key)
	if c.Key == statusKey {
		got = string(StatusOf(e))
	}
	return (got == c.Value) != c.Negated
}

func (c *Condition) appendIdentity(b []byte) []byte {
	for _, part := range [...]string{c.Node.ID, c.Key, c.Value, strconv.FormatBool(c.Negated)} {
		b = appendString(b, part)
	}
	return b
}

func (l *loader) readCondition(s string) (*Condition, error) {
	at := strings.IndexAny(s, "=!")
	if at < 0 {
		at = len(s)
	}
	id, name, _ := strings.Cut(strings.TrimSpace(s[:at]), ".")
	key, isKey := dagmodel.EvidenceKey(strings.TrimPrefix(name, "@"))
	operand := strings.TrimLeft(s[at:], "=!")
	operator := s[at : len(s)-len(operand)]
	if !isKey || operator != "==" && operator != "!=" {
		return nil, fmt.Errorf("write NODE.KEY == VALUE or NODE.KEY != VALUE, not %.60q", s)
	}
	words, err := dagmodel.Key{Value: strings.TrimSpace(operand)}.Words()
	if err != nil {
		return nil, err
	}
	if len(words) != 1 {
		return nil, errors.New("compare with exactly one value, in quotes if it is empty or has spaces (there is no `and` or `or`)")
	}
	c := &Condition{Node: l.Node(id), Key: key, Value: words[0], Negated: operator == "!="}
	if c.Node == nil {
		return nil, l.undeclared(id)
	}
	if key == statusKey {
		if c.Value = strings.ToLower(c.Value); !slices.Contains(statuses, c.Value) {
			return nil, fmt.Errorf("unknown status %.60q: %s", c.Value, hint(c.Value, statuses))
		}
	}
	if kind := l.kinds[c.Node.Kind]; kind != nil && !kind.writes(key) {
		return nil, fmt.Errorf("kind %s records no evidence %.60q: %s", kind.Name, key, hint(key, slices.Concat(kind.Evidence, commonEvidence)))
	}
	return c, nil
}

// writes reports whether a node of this kind may have that evidence key.
func (k *Kind) writes(key string) bool {
	return k.Evidence == nil || slices.Contains(commonEvidence, key) || slices.ContainsFunc(k.Evidence, func(known string) bool {
		return key == known || strings.HasSuffix(known, ".") && strings.HasPrefix(key, known)
	})
}

func (l *loader) checkConditions() {
	var nodes []*Node
	for _, n := range l.Nodes {
		if n.When != nil {
			nodes = append(nodes, n)
		}
	}
	// Questions in a row about one ancestor share one search.
	slices.SortStableFunc(nodes, func(a, b *Node) int { return cmp.Compare(a.When.Node.Index, b.When.Node.Index) })
	for _, n := range nodes {
		switch on := n.When.Node; {
		case on == n:
			l.errorf(n.pos("when"), "when: a node cannot depend on its own evidence: name an ancestor")
		case !l.full() && !l.IsAncestor(on, n):
			l.errorf(n.pos("when"), "when: %.60q is not an ancestor of %.60q, so its evidence may not exist yet: add the edge `%.60[1]s -> %.60[2]s`", on.ID, n.ID)
		}
	}
}
