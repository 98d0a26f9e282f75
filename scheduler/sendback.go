package scheduler

import (
	"maps"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/dagmodel"
)

// SendBack returns the record of a Rewind that is asked for between runs, not by a node.
func SendBack(s *State, r Rewind) Record {
	target := map[*dag.Node]bool{}
	for _, n := range r.To {
		target[n] = true
	}
	rec := Record{Type: Rewound}
	for _, n := range s.Graph.Descendants(r.To...) {
		old := s.Evidence(n)
		change, next := Change{Node: n.ID, From: s.Status(n)}, newDraft(dag.Pending).carry(old, keyAttempt, keyRound)
		if target[n] {
			change.Why, next = r.Why, next.add(keyFeedback, r.Feedback)
		} else if len(old) == 0 {
			continue
		}
		change.Evidence = dagmodel.Evidence(next)
		rec.Changes = append(rec.Changes, change)
	}
	return rec
}

// After returns the state that a record would lead to, and leaves s as it is.
func (s *State) After(rec Record) *State {
	next := Blank(s.Graph)
	copy(next.evidence, s.evidence)
	maps.Copy(next.notes, s.notes)
	rec.ApplyNotes(next.notes)
	for _, c := range rec.Changes {
		next.evidence[s.Graph.Node(c.Node).Index] = c.Evidence
	}
	return next
}
