package nodes

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/internal/library/rejection"
	"github.com/b3ubot/b3u/internal/repo/proposal"
	"github.com/b3ubot/b3u/internal/repo/reply"
	"github.com/b3ubot/b3u/internal/sys/text"
	"github.com/b3ubot/b3u/scheduler"
	"github.com/b3ubot/b3u/scheduler/runfile"
)

// What a reviewer is told beside a diff.

const (
	maxExplanation = 8_000
	agentsLines    = 20 // of the end of an agent's output, where it sums up
)

// brief adds to an option what is known of how its proposal came about.
func (r *Reader) brief(o *Option, p *proposal.Proposal) {
	o.EditedBy = p.Edit.By
	w := r.wirings.of(r.state.Graph)
	if author := authorOf(r.state, w.authors(r.state.Graph.Node(o.From)), o.Proposal); author != nil {
		o.Explanation = r.explanation(author, p)
		for _, doubt := range doubtsOf(r.state.Evidence(author)) {
			o.Warnings = append(o.Warnings, "doubtful: "+doubt)
		}
	}
	o.Warnings = slices.Concat(o.Warnings, p.Warnings(), gateWarnings(r.state, r.place.Workspace, p))
	for _, v := range o.Verdicts {
		if tests := r.state.Evidence(r.state.Graph.Node(v.Node)).Get(reliesOnKey); tests != "" {
			o.Warnings = append(o.Warnings, v.Node+" passes only with the proposal's own changes to existing tests: "+tests)
		}
	}
}

// explanation returns what a model or an agent said beside its proposal.
func (r *Reader) explanation(author *dag.Node, p *proposal.Proposal) string {
	if !portsOf(author).prompt {
		return ""
	}
	output, _ := r.Output(author) // a diff can be judged without it
	if isAgent(author) {
		lines := strings.Split(strings.TrimSpace(text.Tail(output, maxExplanation)), "\n")
		if len(lines) > agentsLines {
			lines = append([]string{"..."}, lines[len(lines)-agentsLines:]...)
		}
		return strings.Join(lines, "\n")
	}
	prose := reply.Prose(string(output), p.Paths()...)
	if len(prose) > maxExplanation {
		return strings.ToValidUTF8(prose[:maxExplanation], "") + " ..."
	}
	return prose
}

// rejections returns, oldest first, what people have rejected at a gate in this run.
func (r *Reader) rejections(gate *dag.Node) []scheduler.Decision {
	if !r.state.Rejected(gate) { // spares a batch the reading of every journal
		return nil
	}
	return rejection.At(r.place, gate.ID)
}

// finishedWith returns the node and its proposal, if the event says that a node is done with one.
func finishedWith(e runfile.Event) (node, digest string) {
	if e.Type != scheduler.Finished || len(e.Changes) != 1 || len(e.Ended) != 1 || dag.StatusOf(e.Changes[0].Evidence) != dag.Done {
		return "", ""
	}
	return e.Changes[0].Node, e.Changes[0].Evidence.Get("proposal")
}

// Previous returns the digest of the draft that came before an option's proposal,
// and the diff from that draft's files to this one's.
func (r *Reader) Previous(o Option) (digest, diff string, err error) {
	if o.From == "" {
		return "", "", errors.New("what waits is no proposal, so it has no previous draft; leave out --previous")
	}
	p, err := r.store.proposal(o.Proposal)
	if err != nil {
		return "", "", err
	}
	events, err := r.place.History()
	if err != nil {
		return "", "", err
	}
	g := r.state.Graph
	author := authorOf(r.state, r.wirings.of(g).authors(g.Node(o.From)), o.Proposal)
	var drafts []string
	wasApplied := map[string]bool{}
	for _, e := range events {
		if id, made := finishedWith(e); made != "" && author != nil && id == author.ID {
			drafts = append(drafts, made)
		} else if n := g.Node(id); n != nil && applies(n) {
			wasApplied[made] = true
		}
		if !endsUndo(e) {
			continue
		}
		clear(wasApplied)
		for _, c := range e.Changes { // an undo makes one draft of several rounds
			if whole := c.Evidence.Get("proposal"); author != nil && c.Node == author.ID && whole != "" && len(drafts) > 0 && whole != drafts[len(drafts)-1] {
				drafts = []string{whole}
			}
		}
	}
	if digest = p.Edit.Of; digest == "" && len(drafts) > 1 {
		digest = drafts[len(drafts)-2]
	}
	if digest == "" {
		return "", "", fmt.Errorf("proposal %s is the first draft of %s, so there is no previous one; leave out --previous", text.ShortDigest(o.Proposal), o.From)
	}
	if wasApplied[digest] && p.Edit.Of == "" { // this one goes on from it
		return digest, o.Diff, nil
	}
	earlier, err := r.store.proposal(digest)
	if err != nil {
		return "", "", fmt.Errorf("the previous draft, %s, has been pruned or cannot be read: %w", text.ShortDigest(digest), err)
	}
	return digest, p.DiffSince(earlier), nil
}
