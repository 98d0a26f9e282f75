package history

import (
	"slices"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/internal/app/events"
	"github.com/b3ubot/b3u/internal/app/view"
	"github.com/b3ubot/b3u/scheduler"
)

// decisionAt returns the decision that an event takes in at a node, or nil.
func decisionAt(e events.Event, node string) *scheduler.Decision {
	if e.Decision != nil && (slices.ContainsFunc(e.Ended, func(end scheduler.Ending) bool { return end.Node == node }) ||
		slices.ContainsFunc(e.Changes, func(c scheduler.Change) bool { return c.Node == node && len(c.Evidence) > 0 })) {
		return e.Decision
	}
	return nil
}

// DecisionOn returns the decision that was made on one asking of a node, or nil.
func DecisionOn(v *view.View, n *dag.Node, ticket string) (made *scheduler.Decision) {
	var asked *scheduler.Question
	open := false
	_, _ = events.Read(v.Place, events.Cursor{}, func(e events.Event) { // what cannot be read is not known
		if open && made == nil {
			made = decisionAt(e, n.ID)
		}
		for _, c := range e.Changes {
			if c.Node != n.ID {
				continue
			}
			if q, asks := scheduler.QuestionOf(n, c.Evidence); asks {
				if open = q.Ticket == ticket; open {
					asked = &q
				}
			}
		}
	})
	if made == nil && asked != nil {
		return v.Decided(*asked)
	}
	return made
}
