package pal

import (
	"errors"
	"strings"
	"time"
)

var (
	// ErrAborted ends the stream of a run that Abort stopped.
	ErrAborted = errors.New("the provider call was aborted")

	// ErrBudget is wrapped by the error of a call that a Meter has no room for.
	ErrBudget = errors.New("budget reached")

	// ErrReplyTooLarge ends a reply that passes MaxReplyBytes.
	ErrReplyTooLarge = errors.New("the reply is larger than 64 MiB and was dropped; ask for a smaller change")
)

// BudgetError is the error of a call that a Meter has no room for. It matches ErrBudget.
type BudgetError struct {
	// Need is the lowest limit that would admit the request now. Only the field
	// of the limit that was reached is set.
	Need Limit

	detail string
}

// Error says what was spent and what to do.
func (e *BudgetError) Error() string {
	return strings.TrimSuffix(ErrBudget.Error()+": "+e.detail, ": ")
}

// Unwrap returns ErrBudget.
func (e *BudgetError) Unwrap() error { return ErrBudget }

// Error is a failed attempt, classified for the Client. Any other error from an
// adapter counts as permanent. Neither text may hold a key.
type Error struct {
	Cause       string
	Fix         string        // what the user can do about it, if anything
	Transient   bool          // the same request may succeed later
	RateLimited bool          // transient, and every call to this provider should pause
	RetryAfter  time.Duration // the wait that the provider asked for, if any

	// ToolsRefused says that the fault lies with the request's tools, so that
	// the same request may succeed in text.
	ToolsRefused bool

	// ContextExceeded says that the request was too large for the model.
	ContextExceeded bool

	// NotRecorded says that a provider which only replays has no reply to the request.
	NotRecorded bool
}

// Error joins cause and fix.
func (e *Error) Error() string {
	if e.Fix == "" {
		return e.Cause
	}
	return strings.TrimSuffix(e.Cause, ".") + "; " + e.Fix
}
