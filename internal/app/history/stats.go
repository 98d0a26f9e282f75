package history

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/internal/app/events"
	"github.com/b3ubot/b3u/pal"
	"github.com/b3ubot/b3u/scheduler/runfile"
)

// Stats is how a graph's nodes have fared.
type Stats struct {
	// Runs counts the runs that the figures come from.
	Runs int `json:"runs"`
	// Nodes come slowest first.
	Nodes []*NodeStats `json:"nodes"`
}

// NodeStats is how one node has fared. An interrupted attempt counts for nothing.
type NodeStats struct {
	ID   string `json:"id"`
	Kind string `json:"kind,omitempty"`
	// Runs counts the runs in which it made an attempt, and Failures the attempts that failed.
	Runs     int `json:"runs"`
	Attempts int `json:"attempts"`
	Failures int `json:"failures"`
	// Reused counts the times that it was up to date or restored.
	Reused int `json:"reused"`
	// Flaky counts the runs in which it passed straight after a failure, with no change on
	// record between the two. Flakiness is their share of Runs.
	Flaky         int     `json:"flaky"`
	Flakiness     float64 `json:"flakiness"`
	MedianSeconds float64 `json:"median_seconds"`
	WorstSeconds  float64 `json:"worst_seconds"`
	events.Spent

	seconds           []float64
	lastRun, flakyRun int
	failure           *subject // set if its last attempt failed
	spend             pal.Spend
}

// Statistics sums up the attempts that ended at or after since, which may be zero. With
// a damaged journal, it returns what can be read, and the error.
func Statistics(place runfile.Place, since time.Time) (Stats, error) {
	c := counter{nodes: map[string]*NodeStats{}, spent: map[string]pal.Spend{}, news: map[string]pal.Spend{}, before: map[string]pal.Spend{}}
	_, err := events.Read(place, events.Cursor{}, func(e events.Event) { c.take(e, !e.Time.Before(since)) })
	c.endRun()
	stats := Stats{Runs: c.runs, Nodes: slices.AppendSeq([]*NodeStats{}, maps.Values(c.nodes))}
	for _, n := range stats.Nodes {
		n.finish()
	}
	slices.SortFunc(stats.Nodes, func(a, b *NodeStats) int {
		return cmp.Or(cmp.Compare(b.MedianSeconds, a.MedianSeconds), cmp.Compare(a.ID, b.ID))
	})
	return stats, err
}

type counter struct {
	nodes            map[string]*NodeStats
	runs             int
	run, lastCounted int
	spent, news      map[string]pal.Spend // by node: in this run so far, and as one event has it
	before           map[string]pal.Spend // and the part of that which is not counted
}

func (c *counter) node(id string) *NodeStats {
	if c.nodes[id] == nil {
		c.nodes[id] = &NodeStats{ID: id}
	}
	return c.nodes[id]
}

// endRun adds what nodes have spent in a run. Only its last figures say what is known,
// since an estimate stands for a request while that is under way.
func (c *counter) endRun() {
	for id, now := range c.spent {
		if before := c.before[id]; now != before {
			n := c.node(id)
			n.spend = n.spend.Add(pal.Spend{
				TokensIn: now.TokensIn - before.TokensIn, TokensOut: now.TokensOut - before.TokensOut, Charged: now.Charged - before.Charged,
				Cost: now.Cost - before.Cost, TokensKnown: now.TokensKnown, CostKnown: now.CostKnown,
			})
		}
	}
	clear(c.spent)
	clear(c.before)
}

func (c *counter) take(e events.Event, counts bool) {
	if e.Run != c.run {
		c.run = e.Run
		c.endRun()
	}
	clear(c.news)
	e.Spending(c.news)
	for id, now := range c.news {
		if now != c.spent[id] && (!counts || e.Type == runfile.Checkpoint) {
			c.before[id] = now
		}
		c.spent[id] = now
	}
	if !counts {
		return
	}
	for _, a := range AttemptsIn(e) {
		if a.Status != dag.Done && a.Status != dag.Failed && a.Status != dag.Declined {
			continue
		}
		if c.node(a.Node).add(a); a.Run != c.lastCounted {
			c.runs, c.lastCounted = c.runs+1, a.Run
		}
	}
}

func (n *NodeStats) add(a Attempt) {
	if a.Cached != "" {
		n.Reused++
		return
	}
	n.Kind, n.Attempts, n.seconds = a.Kind, n.Attempts+1, append(n.seconds, a.Seconds)
	if a.Run != n.lastRun {
		n.Runs, n.lastRun = n.Runs+1, a.Run
	}
	failure, subject := n.failure, a.subject()
	switch n.failure = nil; {
	case a.failed():
		n.Failures, n.failure = n.Failures+1, &subject
	case a.Status == dag.Done && failure != nil && !failure.differs(subject) && a.Run != n.flakyRun:
		n.Flaky, n.flakyRun = n.Flaky+1, a.Run
	}
}

func (n *NodeStats) finish() {
	if n.Spent = events.SpentOf(n.spend); n.Attempts == 0 {
		return
	}
	slices.Sort(n.seconds)
	n.MedianSeconds = (n.seconds[(n.Attempts-1)/2] + n.seconds[n.Attempts/2]) / 2
	n.WorstSeconds, n.Flakiness = n.seconds[n.Attempts-1], float64(n.Flaky)/float64(n.Runs)
}
