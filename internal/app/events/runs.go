package events

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/dagmodel"
	"github.com/b3ubot/b3u/internal/app/view"
	"github.com/b3ubot/b3u/internal/compile/template"
	"github.com/b3ubot/b3u/internal/library/conversation"
	"github.com/b3ubot/b3u/pal"
	"github.com/b3ubot/b3u/scheduler"
	"github.com/b3ubot/b3u/scheduler/runfile"
)

// Run sums up one run, over all its resumes.
type Run struct {
	Number  int        `json:"number"`
	Status  dag.Status `json:"status"`
	Started time.Time  `json:"started"`
	// Updated is the time of its last record.
	Updated time.Time `json:"updated"`
	// Seconds is how long executors were at work on it.
	Seconds float64 `json:"seconds"`
	// Values and Chosen are a template's parameters, and the nodes that were named.
	Values map[string]string `json:"values,omitempty"`
	Chosen []string          `json:"chosen,omitempty"`
	// Nodes counts the nodes by status, and Failed names the first few that failed or were declined.
	Nodes  map[dag.Status]int `json:"nodes"`
	Failed []string           `json:"failed,omitempty"`
	Spent
	// Pruned says that only this summary is left.
	Pruned bool `json:"pruned,omitempty"`

	last int64 // the Seq of its last record
}

// Spent is what providers were paid. Cost is in USD, and nil if any price is unknown.
type Spent struct {
	TokensIn  int64    `json:"tokens_in"`
	TokensOut int64    `json:"tokens_out"`
	Cost      *float64 `json:"cost"`
	// AtLeast says that some call reported no usage, so the tokens are too few.
	AtLeast bool `json:"tokens_at_least,omitempty"`
}

// SpentOf returns what is known of a spend.
func SpentOf(s pal.Spend) Spent {
	spent := Spent{TokensIn: s.TokensIn, TokensOut: s.TokensOut, AtLeast: !s.TokensKnown && s != pal.Spend{}}
	if s.CostKnown || s == (pal.Spend{}) {
		spent.Cost = &s.Cost
	}
	return spent
}

// Spending sets, by node, what e says that nodes have spent in its run so far.
func (e Event) Spending(spent map[string]pal.Spend) {
	for key, note := range e.Notes {
		var s pal.Spend
		if node, is := strings.CutPrefix(key, conversation.SpentPrefix); is && json.Unmarshal([]byte(note), &s) == nil {
			spent[node] = s
		}
	}
}

// EvidenceOf returns the evidence of one of the attempts that e ends.
func (e Event) EvidenceOf(end scheduler.Ending) dagmodel.Evidence {
	if end.Evidence == nil && len(e.Changes) == 1 {
		return e.Changes[0].Evidence
	}
	return end.Evidence
}

// mostFailed bounds Run.Failed.
const mostFailed = 10

// Tally follows the stream, and sums up the run that it has come to.
type Tally struct {
	run    Run
	opened *Event    // an executor that has yet to show which run it works on
	clock  time.Time // up to which Seconds counts; zero between executors
	spent  map[string]pal.Spend
	// troubled has the nodes that are failed, declined or interrupted now.
	troubled map[string]dag.Status
}

// Take follows one event. If that begins a new run, it returns the one before.
func (t *Tally) Take(e Event) (over Run, ended bool) {
	if e.Type == runfile.Opened {
		t.opened, t.clock = &e, time.Time{}
		return over, false
	}
	if e.Run != t.run.Number {
		over, ended = t.Run(false), t.run.Number > 0
		t.run, t.spent, t.troubled = Run{Number: e.Run, Values: t.run.Values, Chosen: t.run.Chosen, Nodes: map[dag.Status]int{}}, map[string]pal.Spend{}, map[string]dag.Status{}
		maps.Copy(t.run.Nodes, over.Nodes)
	}
	began := e.Time
	if t.opened != nil {
		t.describe(*t.opened)
		if began = t.opened.Time; e.Type != runfile.Checkpoint { // which would only be the repair after a crash
			t.clock = began
		}
		t.opened = nil
	}
	if t.run.Started.IsZero() && begins(e.Type) {
		t.run.Started, t.run.Seconds = cmp.Or(t.clock, began), 0
	}
	if !t.clock.IsZero() {
		t.run.Seconds += max(e.Time.Sub(t.clock).Seconds(), 0)
		t.run.Updated, t.run.Status, t.clock = e.Time, dag.Running, e.Time
	}
	t.run.last = e.Cursor.Seq
	e.Spending(t.spent)
	for _, c := range e.Changes {
		t.change(c)
	}
	switch e.Type {
	case runfile.Revised:
		t.describe(e)
	case runfile.Checkpoint:
		if !t.clock.IsZero() || t.run.Status == dag.Running {
			t.count(e.Statuses)
			t.run.Status, t.clock = cmp.Or(e.Outcome, t.guess()), time.Time{}
		}
	}
	return over, ended
}

func (t *Tally) describe(e Event) {
	t.count(e.Statuses)
	t.run.Values, _ = template.ParseValues(e.Values) // a record that was spoilt by hand has none
	t.run.Chosen = e.Chosen
}

func (t *Tally) count(statuses map[dag.Status]int) {
	clear(t.run.Nodes)
	maps.Copy(t.run.Nodes, statuses)
}

func (t *Tally) change(c scheduler.Change) {
	status := dag.StatusOf(c.Evidence)
	if t.run.Nodes[c.From]--; t.run.Nodes[c.From] <= 0 {
		delete(t.run.Nodes, c.From)
	}
	t.run.Nodes[status]++
	switch {
	case status != dag.Failed && status != dag.Declined:
		delete(t.troubled, c.Node)
	case view.WasInterrupted(c.Evidence):
		t.troubled[c.Node] = view.Interrupted
	case scheduler.Tolerated(c.Evidence):
		t.troubled[c.Node] = dag.Done
	default:
		t.troubled[c.Node] = status
	}
}

// guess gives the status of a run whose executor did not record one.
func (t *Tally) guess() dag.Status {
	counts := maps.Clone(t.run.Nodes)
	for _, status := range t.troubled {
		if status == view.Interrupted || status == dag.Done {
			counts[dag.Failed]--
			counts[status]++
		}
	}
	counts[view.Interrupted] += counts[dag.Running]
	for _, status := range []dag.Status{view.Interrupted, dag.Failed, dag.Declined, dag.Waiting, dag.Pending} {
		if counts[status] > 0 {
			return status
		}
	}
	return dag.Done
}

// Run returns the summary so far. live says that an executor holds the graph.
func (t *Tally) Run(live bool) Run {
	run := t.run
	run.Nodes, run.Seconds = maps.Clone(run.Nodes), float64(int64(run.Seconds*1e6))/1e6
	if run.Status == dag.Running && !live {
		run.Status = view.Interrupted
	}
	var total pal.Spend
	for _, node := range slices.Sorted(maps.Keys(t.spent)) { // so that the sum's rounding never varies
		total = total.Add(t.spent[node])
	}
	run.Spent = SpentOf(total)
	for node, status := range t.troubled {
		if status == dag.Failed || status == dag.Declined {
			run.Failed = append(run.Failed, node)
		}
	}
	slices.Sort(run.Failed)
	run.Failed = slices.Clone(run.Failed[:min(len(run.Failed), mostFailed)])
	return run
}

// Summaries lists a graph's runs. Each further Read takes only the records that are new.
type Summaries struct {
	at    Cursor
	tally Tally
	over  []Run
}

// Runs returns a graph's runs, oldest first. With a damaged journal, it returns what
// can be read, and the error.
func Runs(place runfile.Place) ([]Run, error) { return new(Summaries).Read(place) }

// Read is Runs.
func (s *Summaries) Read(place runfile.Place) (runs []Run, err error) {
	live := place.Live()
	if s.at, err = Read(place, s.at, func(e Event) { s.take(place, e) }); errors.Is(err, ErrGone) {
		*s = Summaries{}
		return s.Read(place)
	}
	runs = slices.Clone(s.over)
	if last := s.tally.Run(live || place.Live()); !last.Started.IsZero() {
		runs = append(runs, last)
	}
	return runs, err
}

func (s *Summaries) take(place runfile.Place, e Event) {
	if first := s.tally.run.Number == 0 && s.tally.opened == nil && s.over == nil; first && e.Cursor.Seq > 1 {
		if p, _ := readPruned(place, e.Cursor.Chain); p != nil { // Read reports a fault
			begin := int64(1)
			for _, kept := range p.Runs {
				kept.last, kept.Pruned, begin = kept.Last, begin < e.Cursor.Seq, kept.Last+1
				s.over = append(s.over, kept.Run)
			}
		}
	}
	if over, ended := s.tally.Take(e); ended && (len(s.over) == 0 || over.Number > s.over[len(s.over)-1].Number) {
		s.over = append(s.over, over)
	}
}
