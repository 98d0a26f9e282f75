package gateway

import (
	"slices"
	"sync"

	"github.com/b3ubot/b3u/pal"
)

// mostThreads bounds the conversations whose last request is remembered.
const mostThreads = 16

// threads finds the conversation that a request continues. An agent may hold several at
// once, and the trail records only what a request adds to its own.
type threads struct {
	mu   sync.Mutex
	idle []*thread // the least recently used first
}

type thread struct {
	pal.Thread
	last map[string]bool // the entries of its last request
	size int             // and their length
}

// take returns the idle thread that shares most with entries, or a new one.
func (ts *threads) take(entries []pal.Entry) *thread {
	ts.mu.Lock()
	best, most := -1, 0
	for i, t := range ts.idle {
		shared := 0
		for _, e := range entries {
			if t.last[e.Text] {
				shared += len(e.Text)
			}
		}
		// A short request on the side must not displace a long conversation.
		if shared > most && 2*shared >= t.size {
			best, most = i, shared
		}
	}
	t := new(thread)
	if best >= 0 {
		t = ts.idle[best]
		ts.idle = slices.Delete(ts.idle, best, best+1)
	}
	ts.mu.Unlock()

	t.last, t.size = make(map[string]bool, len(entries)), 0
	for _, e := range entries {
		t.last[e.Text], t.size = true, t.size+len(e.Text)
	}
	return t
}

func (ts *threads) release(t *thread) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	if ts.idle = append(ts.idle, t); len(ts.idle) > mostThreads {
		ts.idle = slices.Delete(ts.idle, 0, 1)
	}
}
