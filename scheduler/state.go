package scheduler

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/dagmodel"
)

// State is all that a run knows: each node's evidence, and notes.
//
// Notes are what a run remembers beside the evidence, such as approvals and
// money spent. They last until Fresh, except that Reset drops a node's own,
// which are those named by [NodeNote]. State is safe for concurrent reading.
type State struct {
	Graph *dag.Graph

	evidence []dagmodel.Evidence
	*lineage
}

// lineage is what the States of one run share. Each time its graph grows it gets a new
// State, and an attempt that began before reads on through the old one.
type lineage struct {
	mu     sync.RWMutex // only the scheduling goroutine writes
	notes  map[string]string
	latest *State
}

// NewState takes the evidence that g's file holds now, and a copy of notes.
func NewState(g *dag.Graph, notes map[string]string) *State {
	s := Blank(g)
	for i, n := range g.Nodes {
		s.evidence[i] = n.Source.Evidence()
	}
	maps.Copy(s.notes, notes)
	return s
}

// Blank returns the state of a run that has not begun.
func Blank(g *dag.Graph) *State {
	s := &State{Graph: g, evidence: make([]dagmodel.Evidence, len(g.Nodes))}
	s.lineage = &lineage{notes: map[string]string{}, latest: s}
	return s
}

// ForGraph returns a copy of the state for another graph. Nodes keep their evidence by id.
func (s *State) ForGraph(g *dag.Graph) *State {
	next := Blank(g)
	for i, n := range g.Nodes {
		next.evidence[i] = s.Evidence(n)
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	maps.Copy(next.notes, s.notes)
	return next
}

// Evidence returns a node's evidence.
func (s *State) Evidence(n *dag.Node) dagmodel.Evidence {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if n = s.latest.Graph.Counterpart(n); n == nil {
		return nil
	}
	return s.latest.evidence[n.Index]
}

// Status returns a node's status.
func (s *State) Status(n *dag.Node) dag.Status { return dag.StatusOf(s.Evidence(n)) }

// NodeNote returns the key of a note that belongs to a node.
func NodeNote(n *dag.Node, name string) string { return n.ID + "/" + name }

// Note returns a note, or "".
func (s *State) Note(key string) string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.notes[key]
}

// Notes returns the values of the notes whose keys start with prefix, in the
// order of their keys.
func (s *State) Notes(prefix string) []string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	var found []string
	for key := range s.notes {
		if strings.HasPrefix(key, prefix) {
			found = append(found, key)
		}
	}
	slices.Sort(found)
	for i, key := range found {
		found[i] = s.notes[key]
	}
	return found
}

// Approved reports whether the record holds an approval of content at node n,
// given for the run of n that its evidence describes.
func (s *State) Approved(n *dag.Node, content string) bool {
	digest := s.Note(approvedNote(n, content))
	return digest != "" && digest == s.Evidence(n).Get(keyDigest)
}

// Rejected reports whether a rejection of some content stands at node n.
func (s *State) Rejected(n *dag.Node) bool { return len(s.Notes(rejectedNote(n, ""))) > 0 }

func (s *State) setEvidence(n *dag.Node, e dagmodel.Evidence) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.evidence[n.Index] = e
}

func (s *State) setNotes(notes map[string]string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	Record{Notes: notes}.ApplyNotes(s.notes)
}

func approvedNote(n *dag.Node, content string) string { return NodeNote(n, "approved:"+content) }

// These are not the node's own notes, so that they outlive a Reset of an ancestor.
func ticketNote(n *dag.Node) string                   { return "ticket:" + n.ID }
func rejectedNote(n *dag.Node, content string) string { return "rejected:" + n.ID + ":" + content }

// onceNote is set once a node has started: to the ticket of its open question, if
// it has one. It outlives such a Reset too.
func onceNote(n *dag.Node) string { return "once:" + n.ID }
