package batch

import (
	"os"
	"slices"
	"strings"
	"time"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/internal/engine"
	"github.com/b3ubot/b3u/scheduler/runfile"
)

// parking is all that is kept of a workspace that waits: enough to see, without
// opening its graph, that there is something to do.
type parking struct {
	place       runfile.Place
	tickets     []string
	journalSize int64
	awake       bool // it is queued or runs
}

func park(v *engine.View) parking {
	p := parking{place: v.Place, journalSize: journalSize(v.Place)}
	for _, q := range v.Questions() {
		if v.Status(q.Node) == dag.Waiting {
			p.tickets = append(p.tickets, strings.Clone(q.Ticket))
		}
	}
	return p
}

func journalSize(place runfile.Place) int64 {
	info, err := os.Stat(place.Journal())
	if err != nil {
		return -1
	}
	return info.Size()
}

// pollInterval grows with the number that wait, so that polling stays a small
// share of one processor.
func pollInterval(parked int) time.Duration {
	return 100*time.Millisecond + time.Duration(parked)*200*time.Microsecond
}

// wake marks and returns the workspaces that have something to do, in order.
func wake(parked map[int]parking) (woken []int) {
	for i, p := range parked {
		if p.awake {
			continue
		}
		if p.awake = p.decided() || p.changed(); p.awake {
			woken = append(woken, i)
		}
		parked[i] = p
	}
	slices.Sort(woken)
	return woken
}

func (p *parking) decided() bool {
	return slices.ContainsFunc(p.tickets, func(ticket string) bool {
		d, err := p.place.Decide(ticket, nil)
		return d != nil || err != nil // the run reports a decision that cannot be read
	})
}

// changed reports whether another process has reset the run or asked anew.
func (p *parking) changed() bool {
	size := journalSize(p.place)
	if size == p.journalSize {
		return false
	}
	v, err := engine.Look(p.place)
	if err != nil || !slices.Equal(park(v).tickets, p.tickets) {
		return true
	}
	p.journalSize = size
	return false
}
