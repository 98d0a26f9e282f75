package nodes

import (
	"context"
	"errors"
	"strings"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/dagmodel"
	"github.com/b3ubot/b3u/internal/library/conversation"
	"github.com/b3ubot/b3u/internal/repo/proposal"
	"github.com/b3ubot/b3u/pal"
	"github.com/b3ubot/b3u/scheduler"
)

// doubtsKey is the evidence of a proposal that may not be what its author meant,
// one reason a line. Only a person can approve such a proposal.
const doubtsKey = "doubts"

// doubtful is a reply that was sent back although it made a proposal.
type doubtful struct {
	answer   conversation.Answer
	proposal *proposal.Proposal
	doubts   []string
}

// weigh stores a proposal, or sends it back if it is doubtful and there is a retry left.
func (d *doubtful) weigh(ctx context.Context, s store, a conversation.Answer, p *proposal.Proposal) (dagmodel.Evidence, error) {
	doubts := p.Doubts(ctx)
	if len(doubts) > 0 && !a.Corrected {
		*d = doubtful{a, p, doubts}
		return nil, &proposal.InvalidError{Reason: strings.Join(doubts, "\n") + "\nIf that is what you meant, send the same reply again."}
	}
	if ctx.Err() != nil { // an interpreter may have been stopped before it could tell
		return nil, ctx.Err()
	}
	return s.putDoubted(p, doubts)
}

// stands reports whether the doubtful reply is the best there will be, given how its retry failed.
func (d *doubtful) stands(err error) bool {
	failure, classified := errors.AsType[*pal.Error](err)
	return d.proposal != nil && (is[*proposal.InvalidError](err) || errors.Is(err, conversation.ErrOutOfTurns) || classified && failure.NotRecorded)
}

func (s store) putDoubted(p *proposal.Proposal, doubts []string) (dagmodel.Evidence, error) {
	made, err := s.putProposal(p)
	return append(made, fields(doubtsKey, strings.Join(doubts, "\n"))...), err
}

// doubted reports whether the proposal that a source offers has doubts on record.
func (w *wiring) doubted(s *scheduler.State, source *dag.Node, digest string) bool {
	author := authorOf(s, w.authors(source), digest)
	return author != nil && s.Evidence(author).Get(doubtsKey) != ""
}

func doubtsOf(e dagmodel.Evidence) []string {
	return strings.FieldsFunc(e.Get(doubtsKey), func(r rune) bool { return r == '\n' })
}
