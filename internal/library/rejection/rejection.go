// Package rejection reads from a journal what people have rejected.
package rejection

import (
	"errors"
	"slices"

	"github.com/b3ubot/b3u/evidence"
	"github.com/b3ubot/b3u/scheduler"
	"github.com/b3ubot/b3u/scheduler/runfile"
)

// At returns, oldest first, the rejections at a node: all of this run, and of earlier runs
// those of the given contents. It passes over what cannot be read, since a question can be
// judged without them.
func At(place runfile.Place, node string, contents ...string) (rejected []scheduler.Decision) {
	take := func(entry evidence.Entry) error {
		if scheduler.RecordType(entry.Type) == scheduler.Renewed {
			rejected = slices.DeleteFunc(rejected, func(d scheduler.Decision) bool { return !slices.Contains(contents, d.Content) })
		}
		e, err := runfile.ParseEvent(entry)
		// An attempt that a crash cut short records its decision again.
		if err == nil && rejects(e, node) && !slices.ContainsFunc(rejected, func(known scheduler.Decision) bool { return known.At.Equal(e.Decision.At) }) {
			rejected = append(rejected, *e.Decision)
		}
		return nil
	}
	if len(contents) == 0 {
		if tail, err := evidence.ReadTail(place.Journal(), string(scheduler.Renewed)); err == nil {
			for _, entry := range tail.Entries {
				_ = take(entry)
			}
		}
		return rejected
	}
	for from, damaged := int64(0), true; damaged; {
		var err error
		from, err = evidence.Scan(place.Journal(), from, take)
		_, damaged = errors.AsType[*evidence.DamageError](err)
	}
	return rejected
}

func rejects(e runfile.Event, node string) bool {
	d := e.Decision
	return d != nil && !d.Approved && d.Edited == "" && (slices.ContainsFunc(e.Ended, func(end scheduler.Ending) bool { return end.Node == node }) ||
		slices.ContainsFunc(e.Changes, func(c scheduler.Change) bool { return c.Node == node && len(c.Evidence) > 0 }))
}
