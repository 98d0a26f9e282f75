package lifecycle

import (
	"context"
	"os"
	"slices"
	"time"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/scheduler"
)

// Purpose is what a command that names no target wants one for.
type Purpose int

// The purposes.
const (
	ToResume Purpose = iota // a run that has work left, or is outdated
	ToDecide                // a run that waits for a person
	ToReview                // that, or else as ToRead
	ToRead                  // the last ask if it ran last, or else any run but an earlier ask
	ToUndo                  // as ToRead, but of the others only those that have applied something
)

// Implied returns the targets that a command without one can mean, and whether any run was
// started at all. A run that cannot be read may be meant, unless by a decision.
func Implied(ctx context.Context, root string, p Purpose) (meant []Target, anyStarted bool, err error) {
	targets, err := List(root)
	lastAsk, _ := LastAsk(targets)
	var waiting []Target
	for _, t := range targets {
		earlierAsk := t.IsAsk() && t.Path != lastAsk.Path
		if earlierAsk && (p == ToRead || p == ToUndo) {
			continue
		}
		st, err := Look(t)
		if err == nil && !st.Started() || err != nil && !t.HasJournal() {
			continue
		}
		if anyStarted = true; err == nil && st.waits() {
			waiting = append(waiting, t)
		}
		fits := !earlierAsk
		switch p {
		case ToResume:
			fits = err != nil || st.Unfinished() && !st.Undone() || t.Step == nil && !t.Template && st.MarkOutdated(ctx)
		case ToUndo:
			fits = err != nil || t.IsAsk() || st.Undoable() || st.Undoing()
		}
		if fits {
			meant = append(meant, t)
		}
	}
	if p == ToDecide || p == ToReview && len(waiting) > 0 {
		meant = waiting
	} else if last, _ := lastRun(meant); p != ToResume && last.IsAsk() {
		meant = []Target{last}
	}
	return meant, anyStarted, err
}

// waits reports whether the run has a question that nobody has ever answered.
func (st *Status) waits() bool {
	return slices.ContainsFunc(st.Undecided(), func(q scheduler.Question) bool { return st.Status(q.Node) == dag.Waiting })
}

// LastAsk returns the ask among targets that ran most recently.
func LastAsk(targets []Target) (last Target, found bool) {
	return lastRun(slices.DeleteFunc(slices.Clone(targets), func(t Target) bool { return !t.IsAsk() }))
}

func lastRun(targets []Target) (last Target, found bool) {
	var latest time.Time
	for _, t := range targets {
		if info, err := os.Stat(t.Journal()); err == nil && !info.ModTime().Before(latest) {
			last, latest, found = t, info.ModTime(), true
		}
	}
	return last, found
}
