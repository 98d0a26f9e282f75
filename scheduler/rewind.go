package scheduler

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/dagmodel"
)

// pendingRewind gathers rewinds until no node that they reopen is running. So a
// running node never sees an ancestor change, and concurrent requests become one.
type pendingRewind struct {
	held     []*dag.Node
	running  int // how many of held
	feedback map[*dag.Node][]string
	why      map[*dag.Node]string
	rounds   map[*dag.Node]int // the next round of each node that asked
	ended    []Ending
	notes    map[string]string
	recheck  map[*dag.Node]string // rechecks, which also wait until nothing below them runs
	repeats  map[*dag.Node]repeat
}

func (r *run) requestRewind(a *attempt, status dag.Status) {
	w := &r.rewind
	if w.rounds == nil {
		w.feedback, w.why, w.rounds = map[*dag.Node][]string{}, map[*dag.Node]string{}, map[*dag.Node]int{}
	}
	r.enter(a.Node, rewinding)
	ending := a.ending(status)
	ending.Evidence = dagmodel.Evidence(r.outcome(a, status))
	w.ended, w.notes, w.rounds[a.Node] = append(w.ended, ending), merged(w.notes, a.Notes), a.Round+1
	for _, to := range a.Rewind.To {
		w.feedback[to] = append(w.feedback[to], a.Rewind.Feedback)
		w.why[to] = strings.TrimPrefix(w.why[to]+"; "+a.Rewind.Why, "; ")
	}
	r.hold(a.Rewind.To)
}

// hold keeps roots and all below them from starting.
func (r *run) hold(roots []*dag.Node) {
	w := &r.rewind
	for _, n := range r.Graph.Descendants(roots...) {
		s := &r.states[n.Index]
		if s.held {
			continue
		}
		s.held, w.held = true, append(w.held, n)
		switch s.phase {
		case running:
			w.running++
		case queued, waiting, backingOff:
			r.enter(n, blocked)
		}
	}
	r.queue.remove(func(n *dag.Node) bool { return r.states[n.Index].held })
}

// takeRewind reopens the held nodes, in one record, once none of them is running.
func (r *run) takeRewind() {
	if len(r.rewind.held) == 0 || r.rewind.running > 0 {
		return
	}
	below := map[*dag.Node]bool{}
	for _, n := range r.Graph.Descendants(slices.Collect(maps.Keys(r.rewind.feedback))...) {
		below[n] = true
	}
	if r.holdRepeats(below); r.rewind.running > 0 {
		return
	}
	w := r.rewind
	rec := Record{Type: Rewound, Ended: w.ended, Notes: w.notes}
	var rewound, others []*dag.Node
	for _, n := range w.held {
		if !below[n] {
			others = append(others, n)
			continue
		}
		rewound = append(rewound, n)
		r.enter(n, blocked)
		r.states[n.Index] = nodeState{}
		old := r.evidence[n.Index]
		if len(old) == 0 {
			continue
		}
		next := newDraft(dag.Pending).carry(old, keyAttempt)
		if round, asked := w.rounds[n]; asked {
			next = next.add(keyRound, strconv.Itoa(round))
		}
		slices.Sort(w.feedback[n])
		next = next.add(keyFeedback, strings.TrimSpace(strings.Join(slices.Compact(w.feedback[n]), " "))).carry(old, keyRound, keyFeedback)
		rec.Changes = append(rec.Changes, r.replace(n, next, w.why[n]))
	}
	if len(rewound) > 0 {
		r.record(rec)
	}
	r.rewind = pendingRewind{}
	r.recount()
	r.unblock(append(rewound, r.takeRecheck(others, w.recheck, w.repeats)...))
}
