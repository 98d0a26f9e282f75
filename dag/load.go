package dag

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/b3ubot/b3u/dagmodel"
	"github.com/b3ubot/b3u/internal/sys/text"
)

const (
	maxFaults = 100 // errors, and also warnings, that are listed
	maxHints  = 10  // errors after which long lists are not searched for a nearest word
)

// Load parses and checks a .dag file whose nodes are of the given kinds; name
// is used in errors. The error is a dagmodel.Errors that lists every fault,
// up to a hundred.
func Load(name string, src []byte, kinds []Kind) (*Graph, error) {
	file, err := dagmodel.Parse(name, src)
	l := loader{Graph: newGraph(file), kinds: make(map[string]*Kind, len(kinds))}
	errors.As(err, &l.errs)
	for i := range kinds {
		l.kinds[kinds[i].Name] = &kinds[i]
	}
	l.readGraphKeys()
	sound := l.readNodes()
	l.checkDefault()
	l.link()
	// With an edge lost or a cycle, questions of ancestry would get misleading answers.
	if acyclic := l.sort(); acyclic && err == nil {
		l.checkAncestors()
		l.checkHandlers()
		l.checkKinds(sound)
	}
	if len(l.errs) > 0 {
		l.errs.Sort()
		return nil, l.errs
	}
	if len(l.Nodes) == 0 {
		l.warnf(dagmodel.Pos{Line: 1, Col: 1}, "the graph has no nodes, so running it does nothing")
	}
	return l.Graph, nil
}

type loader struct {
	*Graph
	kinds  map[string]*Kind
	common map[string]KeyType // the keys of every node
	errs   dagmodel.Errors
}

func (l *loader) errorf(pos dagmodel.Pos, format string, args ...any) {
	l.errs = l.appendFault(l.errs, "errors", pos, format, args...)
}

func (l *loader) warnf(pos dagmodel.Pos, format string, args ...any) {
	l.Warnings = l.appendFault(l.Warnings, "warnings", pos, format, args...)
}

func (l *loader) appendFault(list dagmodel.Errors, what string, pos dagmodel.Pos, format string, args ...any) dagmodel.Errors {
	if len(list) > maxFaults {
		return list
	}
	cause := fmt.Sprintf(format, args...)
	if len(list) == maxFaults {
		cause = "too many " + what + ": the others are not listed"
	}
	return append(list, &dagmodel.Error{File: l.File.Name, Pos: pos, Cause: cause})
}

// full reports that no further error will be listed, so checking may stop.
func (l *loader) full() bool { return len(l.errs) > maxFaults }

// hint names the valid word that word may be a slip for, and all of them if they are few.
func hint(word string, valid []string) string {
	if len(valid) == 0 {
		return "none is defined"
	}
	guess := text.Guess(word, valid)
	if guess == "" {
		if most := 40; len(valid) > most {
			valid = append(valid[:most:most], "...")
		}
		return "choose from " + strings.Join(valid, ", ")
	}
	nearest := fmt.Sprintf("did you mean %.60q?", guess)
	if len(valid) == 1 || len(valid) > 8 {
		return nearest
	}
	return nearest + " (there are " + strings.Join(valid, ", ") + ")"
}

func sortedKeys[V any](sets ...map[string]V) []string {
	var names []string
	for _, set := range sets {
		names = slices.AppendSeq(names, maps.Keys(set))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// undeclared returns the error for a reference to a node that does not exist.
func (l *loader) undeclared(id string) error {
	if len(l.errs) >= maxHints {
		return fmt.Errorf("undeclared node %.60q", id)
	}
	return fmt.Errorf("undeclared node %.60q: %s", id, hint(id, l.ids()))
}

// readNodes reads every node's keys and returns the nodes that have no fault.
func (l *loader) readNodes() (sound []*Node) {
	keys := 0
	for _, n := range l.Nodes {
		keys += len(n.Source.Keys)
	}
	values := make([]value, keys)
	sound = make([]*Node, 0, len(l.Nodes))
	for _, n := range l.Nodes {
		if l.full() {
			break
		}
		before, size := len(l.errs), len(n.Source.Keys)
		kind := l.kinds[n.Kind]
		if kind == nil && n.Kind == "graph" {
			l.errorf(n.Source.Pos, "%s", needsTemplate("a `graph` node"))
		} else if kind == nil && n.Kind != "" { // the parser has reported a missing kind
			l.errorf(n.Source.Pos, "unknown node kind %.60q: %s", n.Kind, hint(n.Kind, sortedKeys(l.kinds)))
		}
		n.values, values = values[:0:size], values[size:]
		l.readKeys(n, kind)
		l.readCommonKeys(n)
		l.readFlowKeys(n, kind)
		if status := string(StatusOf(n.Source.Evidence())); !slices.Contains(statuses, status) {
			l.errorf(l.File.EvidencePos(n.Source, statusKey), "unknown @status %.60q: %s", status, hint(status, statuses))
		}
		if kind != nil && len(l.errs) == before {
			sound = append(sound, n)
		}
		if n.command = kind != nil && kind.Command != nil && kind.Command(n); n.command {
			l.readEnvironment(*n.value("env"))
			l.readEnvironment(*n.value("path"))
		}
	}
	return sound
}

func (l *loader) checkKinds(nodes []*Node) {
	var n *Node
	report := func(key, cause string) { l.errorf(n.pos(key), "%s", cause) }
	warn := func(key, cause string) { l.warnf(n.pos(key), "%s", cause) }
	for _, n = range nodes {
		if check := l.kinds[n.Kind].Check; check != nil && !l.full() {
			check(l.Graph, n, report)
		}
		if check := l.kinds[n.Kind].Warn; check != nil && len(l.errs) == 0 && len(l.Warnings) <= maxFaults {
			check(l.Graph, n, warn)
		}
	}
}

// pos returns where the node sets key, or else where it is declared.
func (n *Node) pos(key string) dagmodel.Pos {
	if v := n.value(key); v.key != nil {
		return v.key.Pos
	}
	return n.Source.Pos
}

// Outline links and orders the nodes of a file, and reports its cycles. It reads no key.
func Outline(file *dagmodel.File) (*Graph, error) {
	l := loader{Graph: newGraph(file)}
	l.link()
	if l.sort(); len(l.errs) > 0 {
		l.errs.Sort()
		return nil, l.errs
	}
	return l.Graph, nil
}
