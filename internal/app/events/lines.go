package events

import (
	"cmp"
	"strconv"
	"time"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/dagmodel"
	"github.com/b3ubot/b3u/internal/app/view"
	"github.com/b3ubot/b3u/scheduler"
	"github.com/b3ubot/b3u/scheduler/runfile"
)

// Line is an event as other programs get it. A record makes one for each node that it
// changes. No line holds a file's text, a command's output or an error's wording.
type Line struct {
	Cursor string     `json:"cursor"`
	Time   time.Time  `json:"time"`
	Run    int        `json:"run"`
	Type   string     `json:"type"`
	Node   string     `json:"node,omitempty"`
	Status dag.Status `json:"status,omitempty"`

	Kind     string  `json:"kind,omitempty"`
	Attempt  int     `json:"attempt,omitempty"`
	Seconds  float64 `json:"seconds,omitempty"`
	Cause    string  `json:"cause,omitempty"`
	Exit     *int    `json:"exit,omitempty"`
	Verdict  string  `json:"verdict,omitempty"`
	Cached   string  `json:"cached,omitempty"`
	Decision string  `json:"decision,omitempty"`
	By       string  `json:"by,omitempty"`

	Provider  string `json:"provider,omitempty"`
	Model     string `json:"model,omitempty"`
	Outcome   string `json:"outcome,omitempty"`
	TokensIn  int    `json:"tokens_in,omitempty"`
	TokensOut int    `json:"tokens_out,omitempty"`
}

// The types of line that are not a record's.
const (
	Closed = "closed" // an executor has left the run, with the line's status
	Called = "called" // a provider was called
)

// liner makes lines of events. What it makes of a record never changes, so that a
// cursor means the same to every reader.
type liner struct {
	tally  Tally
	opened *Event // held back until its run is known
}

// lines returns those of e, without their cursors.
func (l *liner) lines(e Event) (lines []Line) {
	l.tally.Take(e)
	if e.Type == runfile.Opened {
		l.opened = &e
		return nil
	}
	own := Line{Time: e.Time, Run: e.Run, Type: string(e.Type)}
	// An executor that only repairs the file after a crash opens nothing.
	if l.opened != nil && e.Type != runfile.Checkpoint {
		lines = append(lines, Line{Time: l.opened.Time, Run: e.Run, Type: string(runfile.Opened)})
	}
	switch l.opened = nil; {
	case e.Type == runfile.Checkpoint:
		own.Type, own.Status = Closed, l.tally.Run(false).Status
		return append(lines, own)
	case e.Type == scheduler.Renewed || e.Type == runfile.Revised:
		return append(lines, own)
	case e.Fact["provider"] != "":
		own.Type, own.Node, own.Provider, own.Outcome = Called, e.Node, e.Fact["provider"], e.Fact["outcome"]
		own.Model = e.Fact["model"]
		own.Seconds, _ = strconv.ParseFloat(e.Fact["seconds"], 64) // the first release recorded none
		own.TokensIn, own.TokensOut = number(e.Fact["tokens_in"]), number(e.Fact["tokens_out"])
		return append(lines, own)
	}
	plain := e.Type != scheduler.Rewound && len(e.Changes) == 1
	for _, end := range e.Ended {
		line := own.about(end.Node, e.EvidenceOf(end))
		if line.Kind, line.Status, line.Seconds = end.Kind, end.Status, end.Seconds; !plain {
			line.Type = string(scheduler.Finished)
		}
		lines = append(lines, line.decided(e.Decision))
	}
	if plain && len(e.Ended) > 0 {
		return lines
	}
	for _, c := range e.Changes {
		lines = append(lines, own.about(c.Node, c.Evidence).decided(e.Decision))
	}
	return lines
}

func (l Line) about(node string, e dagmodel.Evidence) Line {
	l.Node, l.Status, l.Attempt = node, dag.StatusOf(e), number(e.Get("attempt"))
	l.Cause, l.Verdict, l.Cached = e.Get("cause"), e.Get("verdict"), e.Get("cached")
	if view.WasInterrupted(e) {
		l.Cause = cmp.Or(l.Cause, string(scheduler.CauseInterrupted))
	}
	if exit, err := strconv.Atoi(e.Get("exit")); err == nil {
		l.Exit = &exit
	}
	return l
}

func (l Line) decided(d *scheduler.Decision) Line {
	if d != nil {
		l.Decision, l.By = d.Verb(), d.By
	}
	return l
}

// number reads a count. One that is absent is 0.
func number(s string) int {
	n, _ := strconv.Atoi(s)
	return n
}
