package pal

import (
	"context"
	"math/rand/v2"
	"sync"
	"time"
)

const (
	maxBackoff = 30 * time.Second

	// maxRetryAfter is the longest wait that is sat out; a longer one fails the call.
	maxRetryAfter = time.Hour
)

// throttle is what all calls to one provider share: slots and a pause.
type throttle struct {
	slots chan struct{} // nil without a limit

	mu          sync.Mutex
	pausedUntil time.Time
}

func (t *throttle) acquire(ctx context.Context) (release func(), err error) {
	if t.slots == nil {
		return func() {}, nil
	}
	select {
	case t.slots <- struct{}{}:
		return func() { <-t.slots }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (t *throttle) pause(d time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if until := time.Now().Add(d); until.After(t.pausedUntil) {
		t.pausedUntil = until
	}
}

// awaitPause loops because a call still in flight may lengthen the pause.
func (t *throttle) awaitPause(ctx context.Context) error {
	for {
		t.mu.Lock()
		left := time.Until(t.pausedUntil)
		t.mu.Unlock()
		if left <= 0 {
			return ctx.Err()
		}
		if err := sleep(ctx, left); err != nil {
			return err
		}
	}
}

// backoff is the wait after the given attempt: up to 1 s, then doubling, with jitter.
func backoff(attempt int) time.Duration {
	ceiling := min(time.Second<<min(attempt-1, 8), maxBackoff)
	return ceiling/2 + rand.N(ceiling/2)
}

func sleep(ctx context.Context, d time.Duration) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
