// Package conversation is the one loop in which b3u talks to a model: it asks, answers
// the model's looks at the workspace, and sends an invalid reply back once. Every reply
// and result is journalled before it is used, so a resume pays for no turn twice.
package conversation

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/b3ubot/b3u/internal/repo/proposal"
	"github.com/b3ubot/b3u/internal/repo/reader"
	"github.com/b3ubot/b3u/pal"
)

// Conversation is one request and all its turns. It is used once.
type Conversation struct {
	Client *pal.Client
	Meters []*pal.Meter
	Log    Log
	// Transcript, if set, gets each finished turn as text.
	Transcript io.Writer

	thread   pal.Thread
	explorer *Explorer
}

// Prompt is how a conversation opens.
type Prompt struct {
	pal.Request
	// Seen lists the files that the request shows.
	Seen []proposal.Seen
	// Explorer answers the model's looks. Without one, the model cannot look.
	Explorer *Explorer
}

// Compose returns a conversation's Prompt. With original set, it words the request as
// the first release did, since that release's replies are recorded under those words.
type Compose func(original bool) (Prompt, error)

// Answer is the reply in which the model stops looking.
type Answer struct {
	Text string
	// RunID, Request and Blob name the call, its request and the stored text.
	RunID, Request, Blob string
	// Turns counts the replies so far, this one included.
	Turns int
	// Corrected says that an earlier answer was sent back, so this one will not be.
	Corrected bool
	// Seen lists the files that the model was shown or has read, and Barred the looks that only
	// the Explorer's scope refused.
	Seen   []proposal.Seen
	Barred []string
}

// CallError is the error of a provider call that gave no reply.
type CallError struct{ error }

func (e CallError) Unwrap() error { return e.error }

// ErrOutOfTurns is behind the error of a model that still looks in its last turn.
var ErrOutOfTurns = errors.New("the model was still looking around in its last turn")

// Run talks until accept takes an answer. If accept returns a *proposal.InvalidError,
// its reason goes back to the model, once. Beside an error, the Answer is the last
// reply that there was.
func (c *Conversation) Run(ctx context.Context, compose Compose, accept func(Answer) error) (Answer, error) {
	prompt, err := compose(false)
	if err != nil {
		return Answer{}, err
	}
	first := c.Log.firstRequest()
	if first != "" && first != prompt.Offered().Digest() {
		if original, err := compose(true); err == nil && original.Digest() == first {
			return c.talk(ctx, original, accept)
		}
	}
	a, err := c.talk(ctx, prompt, accept)
	if failure, is := errors.AsType[*pal.Error](err); is && failure.NotRecorded && a.Turns == 0 {
		if original, err := compose(true); err == nil && original.Digest() != prompt.Offered().Digest() {
			return c.talk(ctx, original, accept)
		}
	}
	return a, err
}

func (c *Conversation) talk(ctx context.Context, prompt Prompt, accept func(Answer) error) (a Answer, err error) {
	req := prompt.Offered()
	c.explorer, c.thread, a.Seen = prompt.Explorer, pal.Thread{}, slices.Clip(prompt.Seen)
	for {
		r, err := c.Log.reply(ctx, c, req, a.Turns+1)
		if err != nil {
			return a, err
		}
		a.Text, a.RunID, a.Request, a.Blob, a.Turns = string(r.turn.Text), r.RunID, r.Request, r.Blob, a.Turns+1

		if looks := c.explorer.asked(r.turn); len(looks) > 0 {
			if req.LastTurn {
				return a, fmt.Errorf("%w, turn %d", ErrOutOfTurns, a.Turns)
			}
			if req, err = c.look(ctx, req, r, looks, &a); err != nil {
				return a, err
			}
			continue
		}
		err = judge(r, a, accept)
		invalid, isInvalid := errors.AsType[*proposal.InvalidError](err)
		if !isInvalid {
			return a, err
		} else if a.Corrected {
			return a, fmt.Errorf("the reply was invalid again after one corrective retry, so nothing was written: %w", err)
		}
		c.transcribe(a.Turns, pal.Turn{Text: r.turn.Text, Note: pal.Verbatim("That reply was refused: " + invalid.Reason)})
		req, a.Corrected = req.Correction(a.Text, invalid.Reason), true
		req.LastTurn = req.LastTurn || c.explorer != nil && a.Turns+1 >= c.explorer.turns()
	}
}

func judge(r recordedReply, a Answer, accept func(Answer) error) error {
	switch {
	case r.Truncated:
		return &proposal.InvalidError{Reason: "the reply was cut off by the token limit; send a shorter one"}
	case strings.TrimSpace(a.Text) == "":
		return &proposal.InvalidError{Reason: "the reply is empty"}
	}
	return accept(a)
}

// look answers a turn's looks, and returns the request for the next turn.
func (c *Conversation) look(ctx context.Context, req pal.Request, r recordedReply, looks []look, a *Answer) (pal.Request, error) {
	results, err := c.Log.results(a.Turns, r, looks, func() ([]reader.Result, error) { return c.explorer.answer(ctx, looks) })
	if err != nil {
		return req, err
	}
	turn := r.turn
	for i, result := range results {
		turn.Results = append(turn.Results, pal.Result{Label: looks[i].String(), Text: pal.Verbatim(result.Text), Failed: result.Refused})
		if result.Seen != nil {
			a.Seen = append(a.Seen, result.SeenFile())
		}
		if result.Barred && !slices.Contains(a.Barred, looks[i].String()) {
			a.Barred = append(a.Barred, looks[i].String())
		}
	}
	left := c.explorer.turns() - a.Turns
	if req.LastTurn = left <= 1 || insists(req.Turns, turn); req.LastTurn {
		turn.Note = lastTurnNote
	} else if left == warningTurns {
		turn.Note = pal.Verbatim(fmt.Sprintf("You have %d turns left, and the last must be your answer.", left))
	}
	c.transcribe(a.Turns, turn)
	req.Turns = append(slices.Clip(req.Turns), turn)
	return req, nil
}

const (
	lastTurnNote = "This is your last turn, and you cannot look any further. Give your answer now, from what you have seen."
	warningTurns = 3
)

// insists reports whether a turn only repeats the looks that were just refused. More
// turns like it would cost money and show nothing.
func insists(earlier []pal.Turn, turn pal.Turn) bool {
	answered := func(r pal.Result) bool { return !r.Failed }
	return len(earlier) > 0 && slices.Equal(earlier[len(earlier)-1].Results, turn.Results) && !slices.ContainsFunc(turn.Results, answered)
}

func (c *Conversation) transcribe(number int, turn pal.Turn) {
	if c.Transcript == nil {
		return
	}
	var b strings.Builder
	for i, entry := range turn.Entries() {
		switch i {
		case 0:
			fmt.Fprintf(&b, "--- turn %d\n", number)
		case 1:
			fmt.Fprintf(&b, "--- sent after turn %d\n", number)
		}
		b.WriteString(strings.TrimRight(entry.Text, "\n") + "\n")
	}
	_, _ = io.WriteString(c.Transcript, b.String()) // it is for people, and the trail has it all
}
