package conversation

import (
	"cmp"
	"context"
	"encoding/json"
	"strconv"
	"strings"
	"time"

	"github.com/b3ubot/b3u/evidence"
	"github.com/b3ubot/b3u/internal/repo/reader"
	"github.com/b3ubot/b3u/pal"
)

// Journal keeps notes durably. A *scheduler.Task is one.
type Journal interface {
	Note(key string) string
	// Record stores notes, and a fact for metrics and progress, before it returns.
	Record(notes, fact map[string]string) error
}

// SpentPrefix, with a node's id, is the key of the note that has its spending in a run.
const SpentPrefix = "spent:"

// Log is where a conversation's turns and spending are kept.
type Log struct {
	Journal Journal
	Blobs   *evidence.Blobs
	// Prefix starts the keys of the turns' notes, and SpentNote is that of the spending.
	Prefix, SpentNote string
}

// recordedReply is the note of a reply.
type recordedReply struct {
	Provider  string `json:"provider"`
	Request   string `json:"request"`
	RunID     string `json:"run_id"`
	Blob      string `json:"blob"`
	Truncated bool   `json:"truncated,omitempty"`
	// Calls is the blob of its tool calls and of the provider's state, if it has any.
	Calls string `json:"calls,omitempty"`

	turn pal.Turn
}

// recordedResults is the note of what answered a reply's looks.
type recordedResults struct {
	Reply recordedReply `json:"reply"`
	Blob  string        `json:"blob"`
}

func (l Log) replyNote(turn int) string   { return l.Prefix + "reply:" + strconv.Itoa(turn) }
func (l Log) resultsNote(turn int) string { return l.Prefix + "results:" + strconv.Itoa(turn) }

func note[T any](l Log, key string) (v T) {
	_ = json.Unmarshal([]byte(l.Journal.Note(key)), &v) // one that is absent is the zero value
	return v
}

func encode(v any) string {
	data, _ := json.Marshal(v) // plain structs cannot fail
	return string(data)
}

// Spent returns what has been spent under the log's SpentNote.
func (l Log) Spent() pal.Spend { return note[pal.Spend](l, l.SpentNote) }

// firstRequest returns the digest of the request that the first recorded reply
// answers, or "".
func (l Log) firstRequest() string { return note[recordedReply](l, l.replyNote(1)).Request }

// Forget returns the notes that make the next conversation ask anew.
func (l Log) Forget() map[string]string {
	notes := map[string]string{}
	for turn := 1; l.Journal.Note(l.replyNote(turn)) != ""; turn++ {
		if notes[l.replyNote(turn)] = ""; l.Journal.Note(l.resultsNote(turn)) != "" {
			notes[l.resultsNote(turn)] = ""
		}
	}
	return notes
}

// reply returns the recorded reply to req, or else gets one and records it.
func (l Log) reply(ctx context.Context, c *Conversation, req pal.Request, turn int) (recordedReply, error) {
	digest := req.Digest()
	if r := note[recordedReply](l, l.replyNote(turn)); r.Request == digest && r.Provider == c.Client.Name() && l.load(&r) == nil {
		return r, nil
	}
	var last *pal.Attempt // recorded together with its reply
	reply, err := c.Client.Call(ctx, req, pal.CallOptions{Meters: c.Meters, Thread: &c.thread, OnAttempt: func(a pal.Attempt) error {
		if a.Outcome == pal.OutcomeOK {
			last = &a
			return nil
		}
		return l.charge(a, map[string]string{})
	}})
	r := recordedReply{Provider: c.Client.Name(), Request: digest, RunID: reply.RunID, Truncated: reply.Truncated, turn: reply.Turn()}
	notes := map[string]string{}
	if err != nil {
		err = CallError{err}
	} else if err = l.store(&r); err == nil {
		notes[l.replyNote(turn)] = encode(r)
	}
	if last != nil {
		err = cmp.Or(l.charge(*last, notes), err)
	}
	return r, err
}

func (l Log) store(r *recordedReply) (err error) {
	if len(r.turn.ToolCalls) > 0 || r.turn.State != "" {
		if r.Calls, err = l.Blobs.Put([]byte(encode(pal.Turn{ToolCalls: r.turn.ToolCalls, State: r.turn.State}))); err != nil {
			return err
		}
	}
	r.Blob, err = l.Blobs.Put([]byte(r.turn.Text))
	return err
}

func (l Log) load(r *recordedReply) error {
	if r.Calls != "" {
		if err := l.getJSON(r.Calls, &r.turn); err != nil {
			return err
		}
	}
	text, err := l.Blobs.Get(r.Blob)
	r.turn.Text = pal.Verbatim(text)
	return err
}

func (l Log) getJSON(digest string, v any) error {
	data, err := l.Blobs.Get(digest)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, v)
}

// Charge records an attempt that was made outside a Conversation, and all that is spent
// with it. An attempt with no outcome only sets that sum.
func (l Log) Charge(a pal.Attempt, spent pal.Spend) error {
	notes := map[string]string{l.SpentNote: encode(spent)}
	if a.Outcome == "" {
		return l.Journal.Record(notes, nil)
	}
	return l.record(a, notes)
}

// charge records an attempt, and adds it to what is spent.
func (l Log) charge(a pal.Attempt, notes map[string]string) error {
	notes[l.SpentNote] = encode(l.Spent().Add(a.Spend))
	return l.record(a, notes)
}

// record stores notes, with the fact of an attempt that metrics and progress read.
func (l Log) record(a pal.Attempt, notes map[string]string) error {
	fact := map[string]string{
		"provider": a.Provider, "outcome": a.Outcome, "model": a.Model, "seconds": strconv.FormatFloat(a.Duration.Seconds(), 'f', 6, 64),
		"tokens_in": strconv.FormatInt(a.Spend.TokensIn, 10), "tokens_out": strconv.FormatInt(a.Spend.TokensOut, 10),
	}
	if a.RetryIn > 0 {
		fact["cause"], fact["retry_in"] = a.Cause, a.RetryIn.Round(time.Millisecond).String()
	}
	return l.Journal.Record(notes, fact)
}

// results returns what answered a reply's looks before, or else answers them now and
// records that. A resume must send the same results even if files have changed, or
// every later turn would have to be bought again.
func (l Log) results(turn int, r recordedReply, looks []look, answer func() ([]reader.Result, error)) (results []reader.Result, err error) {
	before := note[recordedResults](l, l.resultsNote(turn))
	if encode(before.Reply) == encode(r) && l.getJSON(before.Blob, &results) == nil && len(results) == len(looks) {
		return results, nil
	}
	if results, err = answer(); err != nil {
		return nil, err
	}
	blob, err := l.Blobs.Put([]byte(encode(results)))
	if err != nil {
		return nil, err
	}
	var shown, refused []string
	for i, result := range results {
		if line := looks[i].String() + ": " + result.Summary; result.Refused {
			refused = append(refused, line)
		} else {
			shown = append(shown, line)
		}
	}
	fact := map[string]string{"looks": strings.Join(shown, "\n"), "refused_looks": strings.Join(refused, "\n")}
	return results, l.Journal.Record(map[string]string{l.resultsNote(turn): encode(recordedResults{r, blob})}, fact)
}
