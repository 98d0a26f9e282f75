package nodes

import (
	"errors"
	"strconv"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/dagmodel"
	"github.com/b3ubot/b3u/internal/library/conversation"
	"github.com/b3ubot/b3u/pal"
	"github.com/b3ubot/b3u/scheduler"
)

// Spending is not a node's own note, so a reset does not give money back.
const spentNote = conversation.SpentPrefix

// Spent returns what a run has spent on providers, over all its resumes.
func Spent(s *scheduler.State) pal.Spend {
	var total pal.Spend
	for _, note := range s.Notes(spentNote) {
		total = total.Add(fromNote[pal.Spend](note))
	}
	return total
}

// providers gives nodes their clients, and holds the run's budget.
type providers struct {
	byName        func(name string) (*pal.Client, error)
	limit         pal.Limit
	meter, shared *pal.Meter
}

func (p *providers) client(n *dag.Node) (*pal.Client, error) {
	if p.byName == nil {
		return nil, errors.New("there is no provider; set Options.Provider")
	}
	client, err := p.byName(n.Text("provider"))
	if err != nil {
		return client, err
	}
	return client, client.CheckLimit(p.limit)
}

// conversationLog keeps a task's turns in its node's own notes.
func conversationLog(t *scheduler.Task, s store) conversation.Log {
	return conversation.Log{Journal: t, Blobs: s.blobs, Prefix: scheduler.NodeNote(t.Node, ""), SpentNote: spentNote + t.Node.ID}
}

// spendEvidence gives what a node has spent in this run, as far as that is known.
func spendEvidence(spent pal.Spend) (e dagmodel.Evidence) {
	if spent.TokensKnown || spent.TokensIn+spent.TokensOut > 0 { // a call without usage takes nothing from the others
		e = fields("tokens_in", strconv.FormatInt(spent.TokensIn, 10), "tokens_out", strconv.FormatInt(spent.TokensOut, 10))
	}
	if spent.CostKnown {
		e = e.With("cost", strconv.FormatFloat(spent.Cost, 'f', 6, 64))
	}
	return e
}

// budgetNeeded records the least limit that would have let a refused call through.
func budgetNeeded(err error, limit pal.Limit) dagmodel.Evidence {
	need := pal.Limit{Cost: limit.Cost} // a provider that stops itself at the limit names no other
	if refused, is := errors.AsType[*pal.BudgetError](err); is {
		need = refused.Need
	} else if !errors.Is(err, pal.ErrBudget) {
		return nil
	}
	if need.Tokens > 0 {
		return fields("needs_tokens", strconv.FormatInt(need.Tokens, 10))
	}
	return fields("needs_cost", strconv.FormatFloat(need.Cost, 'f', 6, 64))
}
