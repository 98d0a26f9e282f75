package nodes

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/scheduler"
	"github.com/b3ubot/b3u/scheduler/runfile"
)

// Reader shows people what a run holds. It writes nothing. The text that it
// returns comes from files, commands and models: escape it for its medium.
type Reader struct {
	store   store
	wirings *wirings
	state   *scheduler.State
	place   runfile.Place
}

// NewReader returns a Reader of the run at place, in the given state.
func NewReader(place runfile.Place, s *scheduler.State) *Reader {
	return &Reader{store: newStore(place), wirings: new(wirings), state: s, place: place}
}

// Review is a question in the form that a person needs to answer it.
type Review struct {
	// Question is empty where the diffs are the whole question.
	Question string `json:"question,omitempty"`
	// Options are what can be approved. Only a gate that chooses has several.
	Options []Option `json:"options"`
	// Redraftable says that a rejection can ask for a new proposal.
	Redraftable bool `json:"redraftable"`
	// Rejections are the gate's earlier ones in this run, oldest first.
	Rejections []scheduler.Decision `json:"rejections,omitempty"`
}

// Option is one thing that can be approved.
type Option struct {
	// Content is the digest that a Decision names.
	Content string `json:"content"`
	// The rest is set for a proposal. Proposal is its digest, which is also Content
	// unless the question covers values too.
	Proposal string    `json:"-"`
	From     string    `json:"from,omitempty"`
	Files    []string  `json:"files,omitempty"`
	Diff     string    `json:"diff,omitempty"`
	Verdicts []Verdict `json:"verdicts,omitempty"`
	// Explanation is what the model or the agent said beside its change.
	Explanation string `json:"explanation,omitempty"`
	// Warnings say what a reviewer could miss in the diff.
	Warnings []string `json:"warnings,omitempty"`
	// EditedBy names the person who last changed the proposal by hand.
	EditedBy string `json:"edited_by,omitempty"`
}

// Verdict is what a rehearsal said of a proposal.
type Verdict struct {
	Node    string `json:"node"`
	Command string `json:"command"`
	Passed  bool   `json:"passed"`
	Exit    string `json:"exit"`
	// Outdated is for a caller that has compared the verdict with the files; see [Outdated].
	Outdated bool `json:"outdated,omitempty"`
}

// verdicts returns those on the proposal that source holds now.
func (w *wiring) verdicts(s *scheduler.State, source *dag.Node) (verdicts []Verdict) {
	digest := s.Evidence(source).Get("proposal")
	for _, author := range slices.Compact(append(w.authors(source), source)) {
		for _, n := range w.rehearsals[author] {
			if e := s.Evidence(n); e.Get("proposal") == digest && e.Get("verdict") != "" {
				verdicts = append(verdicts, Verdict{Node: n.ID, Command: Action(n), Passed: e.Get("verdict") == "pass", Exit: e.Get("exit")})
			}
		}
	}
	return verdicts
}

// Review describes q. What it shows is read from the digests that q asks about.
func (r *Reader) Review(q scheduler.Question) (*Review, error) {
	n, content := q.Node, q.Contents[0]
	review := &Review{Options: []Option{{Content: content}}}
	sources, values := r.wirings.of(r.state.Graph).sources[n], coveredBy(r.state, n)
	switch {
	case content == scheduler.AskOnce:
		review.Question = fmt.Sprintf("%s (%s) is marked once, and has been started before. Start it again?", n.ID, Action(n))
		values = nil
	case toolOf(n) != nil: // a destructive one
		operation, err := r.store.blobs.Get(content)
		if err != nil {
			return nil, missing(n, err)
		}
		review.Question, values = strings.TrimSpace(string(operation)), nil
	case len(sources) == 0:
		if review.Question = questionOf(n); len(values) > 0 && values.content(plainQuestion(n)) != content {
			return nil, fmt.Errorf("the values that %s asks about have changed; run the graph again", n.ID)
		}
	default:
		review = &Review{Question: strings.TrimSpace(n.Text("question")), Redraftable: true}
		for _, content := range q.Contents {
			i := slices.IndexFunc(sources, func(source *dag.Node) bool {
				return values.content(r.state.Evidence(source).Get("proposal")) == content
			})
			if i < 0 {
				return nil, fmt.Errorf("%s asks about a proposal that is no longer on offer; run the graph again", n.ID)
			}
			option, err := r.Proposal(sources[i])
			if err != nil {
				return nil, err
			}
			option.Content = content
			review.Options = append(review.Options, option)
		}
	}
	review.Rejections = r.rejections(n)
	var err error
	if review.Question, err = values.show(r.store, review.Question); err != nil {
		return nil, err
	}
	return review, nil
}

// Proposal describes the proposal that n's evidence names.
func (r *Reader) Proposal(n *dag.Node) (Option, error) {
	digest := r.state.Evidence(n).Get("proposal")
	if digest == "" {
		return Option{}, fmt.Errorf("%s holds no proposal", n.ID)
	}
	p, err := r.store.proposal(digest)
	if err != nil {
		return Option{}, missing(n, err)
	}
	w, source := r.wirings.of(r.state.Graph), n
	if !chooses(n) && len(w.sources[n]) == 1 && r.state.Evidence(w.sources[n][0]).Get("proposal") == digest {
		source = w.sources[n][0]
	}
	o := Option{Content: digest, Proposal: digest, From: source.ID, Files: p.Paths(), Diff: p.Diff(), Verdicts: w.verdicts(r.state, source)}
	r.brief(&o, p)
	return o, nil
}

// Proposers returns the nodes that hold a proposal of their own.
func (r *Reader) Proposers() []*dag.Node {
	return slices.DeleteFunc(slices.Clone(r.state.Graph.Nodes), func(n *dag.Node) bool {
		return !proposes(n) || r.state.Evidence(n).Get("proposal") == ""
	})
}

// Output returns what a node that has ended produced: a command's log, a
// provider's reply, or the context as a provider sees it.
func (r *Reader) Output(n *dag.Node) ([]byte, error) {
	digest := productOf(n, r.state.Evidence(n))
	if digest == "" && isService(n) { // it is still up, or its executor was killed
		log, _ := os.ReadFile(r.LiveLog(n)) // there is none before its first output
		return log, nil
	} else if digest == "" {
		return nil, nil
	}
	if portsOf(n).product != contextProduct {
		output, err := r.store.blobs.Get(digest)
		return output, missing(n, err)
	}
	probe, err := r.store.probe(digest)
	if err != nil {
		return nil, missing(n, err)
	}
	return []byte(probe.Text()), nil
}

// LiveLog returns the file that a running node's output goes to. It exists from
// the first output until the attempt ends, only grows, and ends equal to Output.
func (r *Reader) LiveLog(n *dag.Node) string {
	attempt := strings.Map(func(r rune) rune {
		if r < '0' || r > '9' {
			return -1
		}
		return r
	}, r.state.Evidence(n).Get("attempt"))
	return r.store.liveLog(n, attempt)
}

func missing(n *dag.Node, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("what %s produced cannot be read from .b3u (%w); reset it to have it rebuilt", n.ID, err)
}
