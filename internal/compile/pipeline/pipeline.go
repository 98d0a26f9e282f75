// Package pipeline writes the graph that steps and asks both compile to: branches from
// context to apply, and gates after them.
package pipeline

import (
	"bytes"
	"fmt"
	"path"
	"strconv"
	"strings"

	"github.com/b3ubot/b3u/dagmodel"
	"github.com/b3ubot/b3u/internal/sys/text"
)

const (
	defaultMaxFiles = 8 // of a context_assembly node
	maxCandidates   = 16
	// baselineTimeout ends a first try that hangs, which may be the very fault to mend.
	baselineTimeout = "10m"
)

// GateScript is the workspace's own gate.
const GateScript = "scripts/oracle_gate.sh"

// Options say how a plan is carried out.
type Options struct {
	GateScript bool     // the workspace has GateScript
	Rehearse   bool     // run the gates on each proposal before its review
	Repairs    int      // how often a red gate may send the work back
	Candidates int      // above 1: that many proposals compete for each review
	Providers  []string // the candidates take these in turn
	Agent      string   // if set, this coding agent makes each proposal
	Explore    bool     // the model may look anywhere, and a branch that names no file is searched for
	Baseline   bool     // try the gates on the untouched files first
}

// A Gate is one check. With neither Run nor Script, it is GateScript.
type Gate struct {
	ID, Description string
	Run             []string
	Script          string
}

// A Branch takes one piece of work from context to apply.
type Branch struct {
	Suffix, Comment string
	Intent, Prompt  string
	Details         string
	Reads, Writes   []string
	After           []int // indexes of earlier branches
}

// A Pipeline writes branches, and gates after them all, as .dag text.
type Pipeline struct {
	Comment, Title string
	Branches       []Branch // each after those that it follows
	Gates          []Gate
	Options        Options

	baselines []string
	out       bytes.Buffer
}

// Text writes the graph. addGate says how its user can supply a gate.
func (p *Pipeline) Text(addGate string) ([]byte, error) {
	o := p.Options
	switch {
	case o.Repairs < 0 || o.Candidates < 0 || o.Candidates > maxCandidates:
		return nil, fmt.Errorf("cannot compile with %d repairs and %d candidates; neither may be negative, and candidates stop at %d", o.Repairs, o.Candidates, maxCandidates)
	case len(p.Gates) == 0 && o.Rehearse:
		return nil, fmt.Errorf("there is no gate to rehearse with; %s, or pass --rehearse=false", addGate)
	case len(p.Gates) == 0 && o.Repairs > 0:
		return nil, fmt.Errorf("there is no gate to call for a repair; %s, or pass --repairs 0", addGate)
	}
	fmt.Fprintf(&p.out, "dag 1\ntitle = %s\n\n# %s\n", dagmodel.QuoteText(p.Title), p.Comment)

	last, joined := len(p.Branches)-1, p.lastFollowsAll()
	if o.Baseline {
		tried := p.Gates
		if len(tried) == 0 && o.GateScript { // an ask that has stopped rehearsing keeps its first try
			tried = []Gate{{}}
		}
		for _, gate := range tried {
			p.baselines = append(p.baselines, p.gate("try", gate))
			p.key("baseline", "true")
			p.key("timeout", baselineTimeout)
		}
	}
	var applies []string
	for i, b := range p.Branches {
		p.branch(b, i == last && joined)
		applies = append(applies, "apply"+b.Suffix)
	}
	// Repairs happen before review where a rehearsal sees the whole work.
	repair := ""
	if o.Candidates <= 1 && (!o.Rehearse || !joined) {
		repair = "propose" + p.Branches[last].Suffix
	}
	var oracles []string
	for _, gate := range p.Gates {
		oracles = append(oracles, p.gate("oracle", gate))
		p.repair(repair)
	}
	if len(oracles) > 0 {
		p.edges(applies, oracles)
	}
	return p.out.Bytes(), nil
}

// lastFollowsAll reports whether every other branch precedes the last one.
func (p *Pipeline) lastFollowsAll() bool {
	followed := map[int]bool{}
	for _, b := range p.Branches {
		for _, earlier := range b.After {
			followed[earlier] = true
		}
	}
	return len(followed) == len(p.Branches)-1
}

// branch writes one branch. Only one that completes the work can be expected
// to pass the gates.
func (p *Pipeline) branch(b Branch, completes bool) {
	if b.Comment != "" {
		fmt.Fprintf(&p.out, "\n# %s\n", b.Comment)
	}
	context := p.node("context"+b.Suffix, "context_assembly")
	p.key("intent", b.Intent)
	p.list("files", b.Reads)
	if room := roomFor(b.Reads); room >= defaultMaxFiles {
		p.key("max_files", strconv.Itoa(room+defaultMaxFiles))
	}

	o, author := p.Options, "provider_run"
	if o.Agent != "" { // it finds the code itself
		o.Explore, author = false, "tool_call"
	}
	if o.Explore && len(b.Reads) == 0 {
		p.key("search", "true")
	}
	competing := o.Candidates > 1
	// A review offers only green candidates, and a part of the work may have none.
	rehearsed := len(p.Gates) > 0 && (competing && completes || !competing && o.Rehearse)
	var proposals []string
	var rehearsals [][]string
	for n := 1; n <= max(o.Candidates, 1); n++ {
		suffix, details, provider := b.Suffix, b.Details, ""
		if competing {
			suffix += "-c" + strconv.Itoa(n)
			details = text.Paragraphs(details, fmt.Sprintf(candidateMark+"%d of %d.", n, o.Candidates))
			if len(o.Providers) > 0 {
				provider = o.Providers[(n-1)%len(o.Providers)]
			}
		}
		propose := p.node("propose"+suffix, author)
		p.key("agent", o.Agent)
		p.key("provider", provider)
		p.key("prompt", b.Prompt)
		p.key("details", details)
		p.list("files", b.Writes)
		if o.Explore {
			p.key("explore", "true")
		}
		proposals = append(proposals, propose)
		if rehearsed {
			rehearsals = append(rehearsals, p.rehearse(suffix, competing || !completes, completes))
		}
	}

	review := p.node("review"+b.Suffix, "human_gate")
	if rehearsed || competing || b.Suffix != "" {
		p.list("proposal", proposals)
	}
	apply := p.node("apply"+b.Suffix, "tool_call")
	p.key("tool", "apply")

	var before []string
	for _, earlier := range b.After {
		before = append(before, "apply"+p.Branches[earlier].Suffix)
	}
	switch {
	case !rehearsed:
		p.edges(before, []string{context}, proposals, []string{review}, []string{apply})
	case !competing:
		p.edges(before, []string{context}, proposals, rehearsals[0], []string{review}, []string{apply})
	default:
		p.edges(before, []string{context}, proposals)
		for i := range proposals {
			p.edges(proposals[i:i+1], rehearsals[i], []string{review})
		}
		p.edges([]string{review}, []string{apply})
	}
	if len(b.After) == 0 && len(p.baselines) > 0 {
		p.edges(p.baselines, proposals)
	}
}

const candidateMark = "This is candidate "

// WithoutCandidate returns a branch's Details, given the `details` of one of its nodes.
func WithoutCandidate(details string) string {
	details = strings.TrimSpace(details)
	if last := strings.LastIndexByte(details, '\n') + 1; strings.HasPrefix(details[last:], candidateMark) {
		return strings.TrimSpace(details[:last])
	}
	return details
}

// roomFor is how many files a context should expect for these entries.
func roomFor(files []string) int {
	room := 0
	for _, file := range files {
		if strings.ContainsAny(file, "*?[{") {
			room += defaultMaxFiles
		} else {
			room++
		}
	}
	return room
}

func (p *Pipeline) rehearse(suffix string, advisory, repairs bool) (ids []string) {
	for _, gate := range p.Gates {
		ids = append(ids, p.gate("rehearse"+suffix, gate))
		p.key("proposal", "propose"+suffix)
		if advisory {
			p.key("advisory", "true")
		}
		if repairs {
			p.repair("propose" + suffix)
		}
	}
	return ids
}

func (p *Pipeline) gate(id string, gate Gate) string {
	if gate.ID != "" {
		id += "-" + gate.ID
	}
	p.node(id, "oracle_gate")
	p.key("description", gate.Description)
	if gate.Run == nil && gate.Script == "" {
		p.key("gate", path.Base(GateScript))
		return id
	}
	p.key("script", gate.Script)
	p.run(gate.Run)
	return id
}

func (p *Pipeline) repair(propose string) {
	if propose != "" && p.Options.Repairs > 0 {
		p.key("repair", propose)
		p.key("repairs", strconv.Itoa(p.Options.Repairs))
	}
}

func (p *Pipeline) node(id, kind string) string {
	fmt.Fprintf(&p.out, "\nnode %s %s\n", id, kind)
	return id
}

func (p *Pipeline) key(name, value string) {
	if strings.Contains(value, "\n") {
		value += "\n" // whole lines are written as a block
	}
	if value != "" {
		fmt.Fprintf(&p.out, "  %s = %s\n", name, dagmodel.QuoteText(value))
	}
}

func (p *Pipeline) list(name string, words []string) {
	if len(words) > 0 {
		fmt.Fprintf(&p.out, "  %s = %s\n", name, dagmodel.QuoteList(words))
	}
}

// run also quotes a *, which draws a warning where it is bare.
func (p *Pipeline) run(argv []string) {
	words := make([]string, len(argv))
	for i, word := range argv {
		if words[i] = dagmodel.QuoteList(argv[i : i+1]); words[i] == word && strings.Contains(word, "*") {
			words[i] = "'" + word + "'"
		}
	}
	if len(words) > 0 {
		fmt.Fprintf(&p.out, "  run = %s\n", strings.Join(words, " "))
	}
}

// edges writes one line that puts each group before the next.
func (p *Pipeline) edges(groups ...[]string) {
	var parts []string
	for _, group := range groups {
		if len(group) > 0 {
			parts = append(parts, strings.Join(group, ", "))
		}
	}
	fmt.Fprintf(&p.out, "\n%s\n", strings.Join(parts, " -> "))
}
