package dag

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/b3ubot/b3u/dagmodel"
)

// userPrefix starts the keys that are the user's own, and are never checked.
const userPrefix = "x-"

func (l *loader) readGraphKeys() {
	if i := slices.IndexFunc(l.File.Keys, func(key dagmodel.Key) bool { return key.Name == "compiled" }); i >= 0 {
		l.Compiled = l.File.Keys[i].Value
	}
	l.common = l.nodeKeys()
	for i := range l.File.Keys {
		key := &l.File.Keys[i]
		typ, known := graphKeys[key.Name]
		if !known {
			if !strings.HasPrefix(key.Name, userPrefix) && !l.readCompiled(key) && !l.full() {
				l.errorf(key.Pos, "unknown graph key %.60q (a node's keys follow its node line): %s", key.Name, hint(key.Name, sortedKeys(graphKeys)))
			}
			continue
		}
		switch v, ok := l.readValue(key, typ); {
		case ok && key.Name == "title":
			l.Title = key.Value
		case ok && key.Name == "default":
			l.defaults = v.words
		case ok && key.Name == "pools":
			l.readPools(v)
		case ok && key.Name == "env":
			l.readEnvironment(v)
			l.env = v.words
		case ok && key.Name == "path":
			l.readEnvironment(v)
			l.path = v.words
		}
	}
	l.sumEnvironment()
}

func (l *loader) readPools(v value) {
	l.Pools = make(map[string]int, len(v.words))
	for _, word := range v.words {
		name, size, _ := strings.Cut(word, ":")
		slots, err := strconv.ParseUint(size, 10, 31)
		if name == "" || err != nil || slots == 0 {
			l.errorf(v.key.Pos, "pools: write %.60q as NAME:SLOTS with at least 1 slot, as in `pools = db:1 net:4`", word)
		} else if _, repeated := l.Pools[name]; repeated {
			l.errorf(v.key.Pos, "pools: %.60q is repeated: keep one", name)
		}
		l.Pools[name] = int(slots)
	}
}

// readKeys types a node's keys. With a nil kind it reads only the common ones.
func (l *loader) readKeys(n *Node, kind *Kind) {
	for i := range n.Source.Keys {
		key := &n.Source.Keys[i]
		typ, known := l.common[key.Name]
		if !known && kind != nil {
			if typ, known = kind.Keys[key.Name]; !known {
				typ, known = flowKeys[key.Name]
			}
		}
		switch {
		case l.full():
		case known:
			if v, ok := l.readValue(key, typ); ok && (l.Compiled == "" || key.Name != "values" || l.checkPairs(v)) {
				n.values = append(n.values, v)
			}
		case strings.HasPrefix(key.Name, userPrefix):
			n.values = append(n.values, value{name: key.Name, key: key, typ: Text})
		case key.Name == "each":
			l.errorf(key.Pos, "%s", needsTemplate("`each`"))
		case kind != nil:
			l.errorf(key.Pos, "unknown key %.60q for kind %s: %s", key.Name, kind.Name, hint(key.Name, sortedKeys(commonKeys, flowKeys, kind.Keys)))
		}
	}
	slices.SortFunc(n.values, func(a, b value) int { return strings.Compare(a.name, b.name) })
}

func (l *loader) readCommonKeys(n *Node) {
	n.Timeout, n.Retries, n.Pool, n.Once = n.Duration("timeout"), n.Count("retries", 0), n.Text("pool"), n.Bool("once")
	if n.Once && n.Retries > 0 {
		l.errorf(n.pos("retries"), "retries: a `once` node never starts again by itself: remove one of the two keys")
	}
	if _, declared := l.Pools[n.Pool]; !declared && n.Has("pool") {
		advice := "declare it before the first node, as in `pools = db:1`"
		if len(l.Pools) > 0 && len(l.errs) < maxHints {
			advice = hint(n.Pool, sortedKeys(l.Pools))
		}
		l.errorf(n.pos("pool"), "pool: undeclared pool %.60q: %s", n.Pool, advice)
	}
	if n.Has("when") {
		var err error
		if n.When, err = l.readCondition(n, n.Text("when")); err != nil {
			l.errorf(n.pos("when"), "when: %v", err)
		}
	}
}

// readValue reads a key as its type, and reports a fault.
func (l *loader) readValue(key *dagmodel.Key, typ KeyType) (value, bool) {
	v := value{name: key.Name, key: key, typ: typ}
	var err error
	switch typ {
	case Text:
		_, err = key.Text()
	case List:
		v.words, err = key.Words()
	case Argv:
		if v.words, err = key.Argv(); err == nil && (len(v.words) == 0 || v.words[0] == "") {
			err = errors.New("the command is empty: name a program")
		}
	case NodeRef:
		v.words = []string{key.Value}
		err = l.checkRefs(v.words)
	case NodeRefs:
		if v.words, err = key.Words(); err == nil {
			err = l.checkRefs(v.words)
		}
	default:
		v.number, err = readNumber(key.Value, typ)
	}
	if err != nil {
		l.errorf(key.Pos, "%s: %v", key.Name, err)
	}
	return v, err == nil
}

func (l *loader) checkRefs(ids []string) error {
	if len(ids) == 0 || ids[0] == "" {
		return errors.New("name a node, or remove the key")
	}
	seen := make(map[string]bool, len(ids))
	for _, id := range ids {
		switch {
		case strings.Contains(id, " #"):
			return errors.New(commentAdvice)
		case l.Node(id) == nil:
			return l.undeclared(id)
		case seen[id]:
			return fmt.Errorf("node %.60q is named twice: keep one", id)
		}
		seen[id] = true
	}
	return nil
}

const commentAdvice = "a comment takes a whole line: move it to a line of its own"

func readNumber(s string, typ KeyType) (int64, error) {
	switch {
	case strings.Contains(s, "#"):
		return 0, errors.New(commentAdvice)
	case typ == Count:
		if n, err := strconv.ParseUint(s, 10, 31); err == nil {
			return int64(n), nil
		}
		return 0, fmt.Errorf("%.60q is not a whole number from 0 to %d", s, 1<<31-1)
	case typ == Duration:
		if d, err := time.ParseDuration(strings.ToLower(s)); err == nil && d > 0 {
			return int64(d), nil
		}
		return 0, fmt.Errorf("%.60q is not a time above zero with its unit: write it like 90s, 10m or 1h30m", s)
	case strings.EqualFold(s, "true"):
		return 1, nil
	case strings.EqualFold(s, "false"):
		return 0, nil
	}
	return 0, fmt.Errorf("write true or false, not %.60q", s)
}
