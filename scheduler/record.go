package scheduler

import (
	"strings"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/dagmodel"
)

// Store keeps a run. Its methods are called from the scheduling goroutine.
type Store interface {
	// State returns the state that all records so far lead to, for the caller to keep.
	State() *State
	// Commit makes the records durable, in order, before it returns. It must not
	// keep the slice.
	Commit(records []Record) error
	// Decide returns the first decision made on a ticket, or nil. If there is none
	// yet and offer is not nil, offer becomes that decision.
	Decide(ticket string, offer *Decision) (*Decision, error)
}

// RecordType says what a Record is about.
type RecordType string

// The types of record.
const (
	Claimed  RecordType = "claimed"  // nodes may start as soon as they get a slot
	Started  RecordType = "started"  // a node is running
	Parked   RecordType = "parked"   // a node waits for a decision
	Finished RecordType = "finished" // a node is done, failed, declined or skipped
	Retrying RecordType = "retrying" // an attempt failed, and another will follow
	Reopened RecordType = "reopened" // a resume found evidence that no longer holds
	Rewound  RecordType = "rewound"  // a Rewind took effect
	Stopped  RecordType = "stopped"  // a service was stopped
	Noted    RecordType = "noted"    // an attempt called Task.Record
	Cleared  RecordType = "cleared"  // Reset
	Renewed  RecordType = "renewed"  // Fresh
)

// Record is one step of a run, which takes effect whole or not at all.
type Record struct {
	Type    RecordType `json:"-"`
	Node    string     `json:"node,omitempty"` // for Noted, which changes no node
	Changes []Change   `json:"changes,omitempty"`
	// Nodes are those that a Claimed names. It changes none of them.
	Nodes []string `json:"nodes,omitempty"`
	// Ended lists the attempts that this record ends.
	Ended    []Ending  `json:"ended,omitempty"`
	Decision *Decision `json:"decision,omitempty"`
	// Notes sets notes; an empty value removes one.
	Notes map[string]string `json:"notes,omitempty"`
	Fact  map[string]string `json:"fact,omitempty"`
}

// ApplyNotes brings notes up to date with the record.
func (r Record) ApplyNotes(notes map[string]string) {
	for key, value := range r.Notes {
		if value == "" {
			delete(notes, key)
		} else {
			notes[key] = value
		}
	}
}

// Change replaces one node's evidence.
type Change struct {
	Node     string            `json:"node"`
	From     dag.Status        `json:"from"`
	Evidence dagmodel.Evidence `json:"evidence,omitempty"`
	Why      string            `json:"why,omitempty"`
}

// Ending sums up an attempt that is over.
type Ending struct {
	Node    string     `json:"node"`
	Kind    string     `json:"kind"`
	Status  dag.Status `json:"status"`
	Seconds float64    `json:"seconds"`
	Queued  float64    `json:"queued"` // seconds between ready and started
	// Evidence is set when a rewind keeps it from reaching the node.
	Evidence dagmodel.Evidence `json:"evidence,omitempty"`
}

// Reset returns the record that clears the named nodes and their descendants,
// or every node if none is named. For a node that is not named, a person's
// rejections still stand, and if it is once it still counts as having started.
func Reset(s *State, named ...*dag.Node) Record {
	nodes := s.Graph.Nodes
	if len(named) > 0 {
		nodes = s.Graph.Descendants(named...)
	}
	rec := clearing(Cleared, s, nodes)
	cleared := make(map[string]bool, len(nodes))
	for _, n := range nodes {
		cleared[n.ID] = true
		if n.Once && s.Evidence(n).Get(keyAttempt) != "" {
			rec.Notes[onceNote(n)] = "started"
		}
	}
	for key := range s.notes {
		if id, _, own := strings.Cut(key, "/"); own && cleared[id] {
			rec.Notes[key] = ""
		}
	}
	for _, n := range named {
		if n.Once {
			rec.Notes[onceNote(n)] = ""
			for _, hash := range s.earlierRuns() {
				rec.Notes[ranOnceNote(hash, n.ID)] = ""
			}
		}
		for key := range s.notes {
			if key == ticketNote(n) || strings.HasPrefix(key, rejectedNote(n, "")) {
				rec.Notes[key] = ""
			}
		}
	}
	return rec
}

// Fresh returns the record that begins a new run: no evidence and no notes. Only a
// template's once nodes are remembered, with the values that they ran with.
func Fresh(s *State) Record {
	rec := clearing(Renewed, s, s.Graph.Nodes)
	for key := range s.notes {
		if !strings.HasPrefix(key, ranOncePrefix) {
			rec.Notes[key] = ""
		}
		if id, once := strings.CutPrefix(key, "once:"); once && s.Graph.Compiled != "" {
			rememberOnce(rec.Notes, s.Graph, id)
		}
	}
	return rec
}

func clearing(typ RecordType, s *State, nodes []*dag.Node) Record {
	rec := Record{Type: typ, Notes: map[string]string{}}
	for _, n := range nodes {
		if len(s.Evidence(n)) > 0 {
			rec.Changes = append(rec.Changes, Change{Node: n.ID, From: s.Status(n)})
		}
	}
	return rec
}
