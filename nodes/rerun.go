package nodes

import (
	"crypto/rand"
	"slices"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/scheduler"
)

// Reset is scheduler.Reset for the five kinds. The named nodes, or all if none is named,
// then run even if they are up to date or in the cache.
func Reset(s *scheduler.State, named ...*dag.Node) scheduler.Record {
	return forceRerun(scheduler.Reset(s, named...), s.Graph, named...)
}

// Fresh is scheduler.Fresh for the five kinds. No node is then up to date, or restored from the cache.
func Fresh(s *scheduler.State) scheduler.Record { return forceRerun(scheduler.Fresh(s), s.Graph) }

// rerunNote holds a random id for each reset. A success keeps the id of the reset that
// forced it, so a node runs once for each.
const rerunNote = "rerun"

func rerunID(s *scheduler.State, n *dag.Node) string {
	return s.Note(rerunNote) + s.Note(scheduler.NodeNote(n, rerunNote))
}

func forceRerun(rec scheduler.Record, g *dag.Graph, named ...*dag.Node) scheduler.Record {
	id := rand.Text()[:8]
	if len(named) == 0 && slices.ContainsFunc(g.Nodes, keyed) {
		rec.Notes[rerunNote] = id
	}
	for _, n := range named {
		if keyed(n) {
			rec.Notes[scheduler.NodeNote(n, rerunNote)] = id
		}
	}
	return rec
}
