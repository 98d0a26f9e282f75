package console

import (
	"fmt"
	"maps"
	"strings"
	"sync"
	"time"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/internal/app/view"
	"github.com/b3ubot/b3u/internal/sys/text"
	"github.com/b3ubot/b3u/pal"
	"github.com/b3ubot/b3u/scheduler"
	"github.com/b3ubot/b3u/scheduler/runfile"
)

// On a terminal, a graph of more nodes than this has its successes counted, not listed.
const listedNodes = 200

// Progress shows a run as it goes: a line for each thing that happens and, on a
// terminal, a live line of counts, time and running nodes.
type Progress struct {
	// Output, if set, has each node's last line printed before its result.
	Output *Output

	console *Console
	began   time.Time
	stop    func()

	mu      sync.Mutex // guards all below
	total   int
	counts  map[dag.Status]int
	running map[string]bool
	members members
}

// NewProgress returns the progress of one run. Call Stop when it has ended.
func (c *Console) NewProgress() *Progress {
	return &Progress{console: c, began: time.Now(), stop: func() {}, counts: map[dag.Status]int{}, running: map[string]bool{}}
}

// Begin is for nodes.Options.
func (p *Progress) Begin(plan *scheduler.Plan) {
	p.total, p.members = len(plan.Graph.Nodes), p.members.regroup(plan.Graph, plan.Status)
	for _, warning := range plan.Graph.Warnings {
		p.console.Log(p.console.Err.Sprintf("%s %s\n", Yellow("warning:"), warning))
	}
	p.stop = p.console.LiveFooter(p.footer)
}

// Stop removes the live line.
func (p *Progress) Stop() { p.stop() }

func (p *Progress) footer() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	line := fmt.Sprintf("[%d/%d] %s", p.counts[dag.Done]+p.counts[dag.Skipped], p.total, time.Since(p.began).Round(time.Second))
	for _, status := range []dag.Status{dag.Failed, dag.Waiting} {
		if p.counts[status] > 0 {
			line += fmt.Sprintf(", %d %s", p.counts[status], status)
		}
	}
	if len(p.running) > 0 {
		line += ", running: " + strings.Join(p.members.fold(p.running), " ")
	}
	return line
}

// Observe is for nodes.Options.
func (p *Progress) Observe(events []runfile.Event) {
	var lines strings.Builder
	p.mu.Lock()
	for _, e := range events {
		if e.Statuses != nil {
			p.counts = maps.Clone(e.Statuses)
		}
		if e.Graph != nil {
			p.total = len(e.Graph.Nodes)
			p.members = p.members.regroup(e.Graph, func(n *dag.Node) dag.Status { return dag.StatusOf(n.Source.Evidence()) })
		}
		for _, c := range e.Changes {
			p.members.follow(c)
			to := dag.StatusOf(c.Evidence)
			if to != dag.Running {
				p.Output.End(c.Node)
			}
			p.counts[c.From]--
			p.counts[to]++
			if delete(p.running, c.Node); to == dag.Running {
				p.running[c.Node] = true
			}
		}
		p.describe(&lines, e)
	}
	p.mu.Unlock()
	p.console.Log(lines.String())
}

func (p *Progress) describe(lines *strings.Builder, e runfile.Event) {
	out := p.console.Err
	say := func(look dag.Status, word, node, detail string) {
		lines.WriteString(out.progressLine(look, word, node, detail))
	}
	if d := e.Decision; d != nil {
		say(dag.Waiting, d.Verb(), e.Changes[0].Node, " by "+d.By+" via "+d.Source)
	}
	switch e.Type {
	case scheduler.Started:
		switch f := p.members[e.Changes[0].Node]; {
		case out.Redraws || e.Decision != nil:
		case f == nil:
			say(dag.Running, "start", e.Changes[0].Node, "")
		case !f.started:
			f.started = true
			say(dag.Running, "start", f.name, " ("+f.size()+")")
		}
	case scheduler.Parked:
		say(dag.Waiting, "waiting", e.Changes[0].Node, "")
		p.warn(lines, e.Changes[0])
	case scheduler.Finished, scheduler.Retrying:
		c := e.Changes[0]
		status := dag.StatusOf(c.Evidence)
		if e.Type == scheduler.Retrying {
			status = dag.Failed
		}
		f := p.members[c.Node]
		remarkable := status == dag.Failed || status == dag.Declined || f != nil && (c.Evidence.Get("verdict") == "fail" || c.Evidence.Get("warning") != "")
		if remarkable || f == nil && (!out.Redraws || p.total <= listedNodes || p.members != nil) {
			status = view.Worded(status, c.Evidence)
			say(status, string(status), c.Node, ending(e))
		}
		p.warn(lines, c)
		if f != nil && f.ended() != "" {
			say(f.ended(), string(f.ended()), f.name, " ("+f.size()+": "+f.tally()+")")
		}
	case scheduler.Stopped:
		say(dag.Skipped, "stopped", e.Changes[0].Node, "")
	case scheduler.Reopened, scheduler.Rewound:
		for i, c := range e.Changes {
			if e.Type == scheduler.Reopened && i == 10 {
				say(dag.Running, "again", fmt.Sprintf("and %d more", len(e.Changes)-i), "")
				break
			} else if c.Why != "" {
				say(dag.Running, "again", c.Node, ": "+c.Why)
			}
		}
	case scheduler.Noted:
		lines.WriteString(out.fact(e.Node, e.Fact))
	case runfile.Opened:
		if e.TornBytes > 0 {
			say(dag.Waiting, "repaired", "the journal", fmt.Sprintf(": dropped %s of an unfinished record", text.Count(e.TornBytes, "byte")))
		}
	}
}

func (p *Progress) warn(lines *strings.Builder, c scheduler.Change) {
	for warning := range strings.Lines(c.Evidence.Get("warning")) {
		lines.WriteString(p.console.Err.Sprintf("%s %s: %s\n", Yellow("warning:"), c.Node, strings.TrimSpace(warning)))
	}
}

func (s *Stream) progressLine(look dag.Status, word, node, detail string) string {
	return s.Sprintf("%s %s%s\n", Status(look, fmt.Sprintf("%-8s", word)), node, Dim(detail))
}

// LogFact shows what a conversation outside any graph is doing.
func (c *Console) LogFact(move string, fact map[string]string) { c.Log(c.Err.fact(move, fact)) }

// fact gives a line for a wait before a retry, and for each of a model's looks.
func (s *Stream) fact(node string, fact map[string]string) (lines string) {
	if wait := fact["retry_in"]; wait != "" {
		lines = s.progressLine(dag.Waiting, "retry", node, " in "+wait+": "+fact["cause"])
	}
	if lock := fact["lock"]; lock != "" {
		lines = s.progressLine(dag.Waiting, "waiting", node, ": the lock "+lock+" is held by "+fact["held_by"])
	}
	if warning := fact["warning"]; warning != "" {
		lines += s.Sprintf("%s %s\n", Yellow("warning:"), strings.TrimPrefix(node+": "+warning, ": "))
	}
	for look := range strings.Lines(fact["looks"]) {
		lines += s.progressLine(dag.Running, "look", node, ": "+strings.TrimSpace(look))
	}
	for look := range strings.Lines(fact["refused_looks"]) {
		lines += s.progressLine(dag.Waiting, "refused", node, ": "+strings.TrimSpace(look))
	}
	return lines
}

// ending is the detail after a node's name: its time, verdict, error or reason.
func ending(e runfile.Event) (detail string) {
	c := e.Changes[0]
	if len(e.Ended) > 0 && e.Ended[0].Seconds > 0 {
		detail = " (" + Duration(time.Duration(e.Ended[0].Seconds*float64(time.Second))) + ")"
	}
	if cause, _, _ := strings.Cut(c.Evidence.Get("error"), "\n"); cause != "" && e.Type == scheduler.Retrying {
		detail += ": " + cause
	} else if scheduler.Tolerated(c.Evidence) {
		detail += ": " + cause + " (advisory)"
	} else if verdict := c.Evidence.Get("verdict"); verdict != "" {
		detail += strings.TrimSuffix(": verdict "+verdict+", "+view.Notice(c.Evidence), ", ")
	} else if said := view.Notice(c.Evidence); said != "" {
		detail += ": " + said
	}
	if c.Why != "" {
		detail += ": " + c.Why
	}
	return detail
}

// Duration rounds d to what a person cares about.
func Duration(d time.Duration) string {
	switch {
	case d < time.Second:
		return max(d.Round(time.Millisecond), time.Millisecond).String()
	case d < time.Minute:
		return d.Round(100 * time.Millisecond).String()
	}
	return d.Round(time.Second).String()
}

// Tally words counts of nodes or of workspaces: "3 done, 1 waiting".
func Tally(counts map[dag.Status]int) string {
	var parts []string
	for _, status := range []dag.Status{dag.Done, dag.Skipped, dag.Running, view.Interrupted, dag.Failed, dag.Declined, dag.Waiting, dag.Pending, view.NotChosen} {
		if counts[status] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[status], status))
		}
	}
	return strings.Join(parts, ", ")
}

// Spending words what is known of a run's or a batch's spending: "; 1200 tokens; $0.0100".
func Spending(spent pal.Spend) (said string) {
	if tokens := spent.TokensIn + spent.TokensOut; tokens > 0 {
		said = "; " + Tokens(tokens, spent.TokensKnown)
	}
	if spent.CostKnown && spent.Cost > 0 {
		said += fmt.Sprintf("; $%.4f", spent.Cost)
	}
	return said
}

// Tokens words a count, which is whole if every call reported its usage.
func Tokens(count int64, whole bool) string {
	if whole {
		return fmt.Sprintf("%d tokens", count)
	}
	return fmt.Sprintf("at least %d tokens", count)
}
