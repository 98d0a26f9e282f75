package nodes

import (
	"context"
	"encoding/json"
	"strconv"

	"github.com/b3ubot/b3u/dagmodel"
	"github.com/b3ubot/b3u/pal"
	"github.com/b3ubot/b3u/scheduler"
)

// Spending is not a node's own note, so a reset does not give money back.
const spentNote = "spent:"

// Spent returns what a run has spent on providers, over all its resumes.
func Spent(s *scheduler.State) pal.Spend {
	var total pal.Spend
	for _, note := range s.Notes(spentNote) {
		total = total.Add(fromNote[pal.Spend](note))
	}
	return total
}

// fromNote reads a note that toNote wrote; one that is absent is the zero value.
func fromNote[T any](note string) (v T) {
	_ = json.Unmarshal([]byte(note), &v) // the journal's hashes vouch for it
	return v
}

func toNote(v any) string {
	data, _ := json.Marshal(v) // plain structs cannot fail
	return string(data)
}

// buyer gets replies for one attempt, and keeps the books.
type buyer struct {
	*env
	task   *scheduler.Task
	client *pal.Client
}

// bought is a reply on record, so that it is never paid for twice.
type bought struct {
	Provider  string `json:"provider"`
	Request   string `json:"request"`
	RunID     string `json:"run_id"`
	Blob      string `json:"blob"`
	Truncated bool   `json:"truncated,omitempty"`
	text      string
}

func (b *buyer) replyNote(turn int) string {
	return scheduler.NodeNote(b.task.Node, "reply:"+strconv.Itoa(turn))
}

// usedUp forgets the replies, so that another attempt asks anew.
func (b *buyer) usedUp() map[string]string {
	return map[string]string{b.replyNote(1): "", b.replyNote(2): ""}
}

func (b *buyer) spent() pal.Spend {
	return fromNote[pal.Spend](b.task.Note(spentNote + b.task.Node.ID))
}

func (b *buyer) reply(ctx context.Context, req pal.Request, turn int) (bought, error) {
	got := fromNote[bought](b.task.Note(b.replyNote(turn)))
	digest := req.Digest()
	if text, err := b.blobs.Get(got.Blob); err == nil && got.Request == digest && got.Provider == b.client.Name() {
		got.text = string(text)
		return got, nil
	}
	var last *pal.Attempt // recorded together with its reply
	reply, err := b.client.Call(ctx, req, pal.CallOptions{Meters: []*pal.Meter{b.meter, b.Shared}, OnAttempt: func(a pal.Attempt) error {
		if a.Outcome == pal.OutcomeOK {
			last = &a
			return nil
		}
		return b.charge(a, map[string]string{})
	}})
	notes := map[string]string{}
	if err == nil {
		got = bought{Provider: b.client.Name(), Request: digest, RunID: reply.RunID, Truncated: reply.Truncated, text: reply.Text}
		if got.Blob, err = b.blobs.Put([]byte(reply.Text)); err == nil {
			notes[b.replyNote(turn)] = toNote(got)
		}
	}
	if last != nil {
		if err := b.charge(*last, notes); err != nil {
			return got, err
		}
	}
	return got, err
}

// charge records an attempt. Its fact is what metrics and progress are made of.
func (b *buyer) charge(a pal.Attempt, notes map[string]string) error {
	notes[spentNote+b.task.Node.ID] = toNote(b.spent().Add(a.Spend))
	fact := map[string]string{
		"provider": a.Provider, "outcome": a.Outcome,
		"tokens_in": strconv.FormatInt(a.Spend.TokensIn, 10), "tokens_out": strconv.FormatInt(a.Spend.TokensOut, 10),
	}
	if a.RetryIn > 0 {
		fact["cause"], fact["retry_in"] = a.Cause, a.RetryIn.Round(1e6).String()
	}
	return b.task.Record(notes, fact)
}

// evidence gives what the node has spent in this run, as far as that is known.
func (b *buyer) evidence() (e dagmodel.Evidence) {
	spent := b.spent()
	if spent.TokensKnown {
		e = fields("tokens_in", strconv.FormatInt(spent.TokensIn, 10), "tokens_out", strconv.FormatInt(spent.TokensOut, 10))
	}
	if spent.CostKnown {
		e = e.With("cost", strconv.FormatFloat(spent.Cost, 'f', 6, 64))
	}
	return e
}
