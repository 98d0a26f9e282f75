package pal

import (
	"context"
	"crypto/rand"
	"errors"
	"iter"
	"strings"
	"sync"
)

// Runs gives an adapter its run ids, its Abort and the shape of its stream. The
// zero value is ready, and must not be copied once used.
type Runs struct {
	cancels sync.Map // run id -> context.CancelCauseFunc
}

// Stream turns one attempt into the sequence that Provider.Run returns.
//
// The attempt passes pieces of the reply to emit, from its own goroutine and no
// other, and returns what belongs on the Done response; Kind and RunID are
// filled in. Its context ends on Abort and when the reader leaves. If it then
// fails, its error is replaced by ErrAborted or by the error of ctx.
func (r *Runs) Stream(ctx context.Context, attempt func(ctx context.Context, emit func(text string)) (Response, error)) iter.Seq2[Response, error] {
	return func(yield func(Response, error) bool) {
		id := "run-" + strings.ToLower(rand.Text()[:16])
		if err := ctx.Err(); err != nil {
			yield(Response{RunID: id}, err)
			return
		}
		runCtx, cancel := context.WithCancelCause(ctx)
		defer cancel(nil)
		r.cancels.Store(id, cancel)
		defer r.cancels.Delete(id)

		reading := true
		last, err := attempt(runCtx, func(text string) {
			if reading && text != "" && !yield(Response{Kind: Text, RunID: id, Text: text}, nil) {
				reading = false
				cancel(ErrAborted)
			}
		})
		if !reading {
			return
		}
		if err == nil {
			last.Kind, last.RunID = Done, id
			yield(last, nil)
			return
		}
		if errors.Is(context.Cause(runCtx), ErrAborted) {
			err = ErrAborted
		} else if ctx.Err() != nil {
			err = ctx.Err()
		}
		yield(Response{RunID: id, Usage: last.Usage}, err)
	}
}

// Abort ends the run with that id, if it is still going.
func (r *Runs) Abort(runID string) {
	if cancel, ok := r.cancels.Load(runID); ok {
		cancel.(context.CancelCauseFunc)(ErrAborted)
	}
}
