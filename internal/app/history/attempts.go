// Package history answers questions about earlier runs, from the event stream.
package history

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/dagmodel"
	"github.com/b3ubot/b3u/internal/app/events"
	"github.com/b3ubot/b3u/internal/app/view"
	"github.com/b3ubot/b3u/scheduler"
	"github.com/b3ubot/b3u/scheduler/runfile"
)

// Attempt is a node's attempt that has ended, or a result that was reused in place of one.
type Attempt struct {
	Run    int    `json:"run"`
	Node   string `json:"node"`
	Kind   string `json:"kind,omitempty"`
	Number int    `json:"attempt,omitempty"`
	// Status is done, failed, declined, skipped or view.Interrupted.
	Status  dag.Status `json:"status"`
	Ended   time.Time  `json:"ended"`
	Seconds float64    `json:"seconds"`
	// Cached is "up-to-date" or "restored" if nothing ran.
	Cached   string            `json:"cached,omitempty"`
	Evidence dagmodel.Evidence `json:"evidence"`
}

// AttemptsIn returns the attempts that an event ends.
func AttemptsIn(e events.Event) (attempts []Attempt) {
	for _, end := range e.Ended {
		a := Attempt{Run: e.Run, Node: end.Node, Kind: end.Kind, Status: end.Status, Ended: e.Time, Seconds: end.Seconds, Evidence: e.EvidenceOf(end)}
		a.Number, _ = strconv.Atoi(a.Evidence.Get("attempt")) // a plain rejection may have none
		if view.WasInterrupted(a.Evidence) {
			a.Status = view.Interrupted
		}
		attempts = append(attempts, a)
	}
	if e.Type == scheduler.Finished && len(e.Ended) == 0 {
		for _, c := range e.Changes {
			if cached := c.Evidence.Get("cached"); cached != "" {
				attempts = append(attempts, Attempt{Run: e.Run, Node: c.Node, Status: dag.Done, Ended: e.Time, Cached: cached, Evidence: c.Evidence})
			}
		}
	}
	return attempts
}

// OfNode returns a node's last attempts over all runs, at most limit, oldest first.
func OfNode(place runfile.Place, node string, limit int) (attempts []Attempt, err error) {
	_, err = events.Read(place, events.Cursor{}, func(e events.Event) {
		for _, a := range AttemptsIn(e) {
			if a.Node == node {
				attempts = append(attempts, a)
				attempts = attempts[max(len(attempts)-limit, 0):]
			}
		}
	})
	return attempts, err
}

// Earlier is what a node did before its present evidence.
type Earlier struct {
	// Ran is the last of the earlier runs in which it ran or was reused, or 0.
	Ran int
	// Failure is its last failed attempt, up to the run that is viewed.
	Failure Attempt
}

// Before returns that for some nodes, and the number of v's run. Of a damaged journal it
// tells what can be read.
func Before(v *view.View, ids []string) (found map[string]Earlier, run int) {
	var attempts []Attempt
	_, _ = events.Read(v.Place, events.Cursor{}, func(e events.Event) {
		if v.Past == nil || e.Run <= v.Past.Number {
			run = e.Run
			attempts = append(attempts, slices.DeleteFunc(AttemptsIn(e), func(a Attempt) bool { return !slices.Contains(ids, a.Node) })...)
		}
	})
	found = map[string]Earlier{}
	for _, a := range attempts {
		e := found[a.Node]
		if a.Run < run && a.Status != dag.Skipped {
			e.Ran = a.Run
		}
		if a.Status == dag.Failed {
			e.Failure = a
		}
		found[a.Node] = e
	}
	return found, run
}

// failed counts a red advisory gate, which the first release recorded as done.
func (a Attempt) failed() bool {
	return a.Status == dag.Failed || a.Status == dag.Done && a.Evidence.Get("verdict") == "fail"
}

// subject is what is known of the things that an attempt worked on.
type subject struct {
	run                     int
	digest, files, proposal string
}

func (a Attempt) subject() subject {
	e := a.Evidence
	return subject{a.Run, e.Get("digest"), cmp.Or(e.Get("key"), e.Get("tree")), e.Get("proposal")}
}

// differs reports whether the record shows a change between two attempts. A digest covers
// the predecessors' start times, so it can be compared only within a run.
func (s subject) differs(other subject) bool {
	return s.run == other.run && s.digest != other.digest || s.proposal != other.proposal ||
		s.files != "" && other.files != "" && s.files != other.files
}
