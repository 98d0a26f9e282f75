package wire

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"time"

	"github.com/b3ubot/b3u/pal"
)

// DefaultIdleTimeout is long because a model may think, or a local server read
// its prompt, for minutes without a byte.
const DefaultIdleTimeout = 5 * time.Minute

// Watchdog ends a context when a provider stays silent for too long. Only time
// spent waiting counts, so neither a long reply nor a slow reader trips it.
type Watchdog struct {
	ctx     context.Context
	cancel  context.CancelCauseFunc
	timeout time.Duration
	timer   *time.Timer
}

// Watch derives the context to make a call with, and starts the wait for its
// first byte. A zero timeout means DefaultIdleTimeout.
func Watch(ctx context.Context, who string, timeout time.Duration) (context.Context, *Watchdog) {
	w := &Watchdog{timeout: cmp.Or(timeout, DefaultIdleTimeout)}
	w.ctx, w.cancel = context.WithCancelCause(ctx)
	w.timer = time.AfterFunc(w.timeout, func() {
		w.cancel(&pal.Error{
			Cause:     fmt.Sprintf("%s sent nothing for %s", who, w.timeout),
			Fix:       "raise the provider's idle_timeout if the model is just slow",
			Transient: true,
		})
	})
	return w.ctx, w
}

// Err says why the context ended, and is nil while it has not.
func (w *Watchdog) Err() error { return context.Cause(w.ctx) }

// Stop ends the context.
func (w *Watchdog) Stop() {
	w.timer.Stop()
	w.cancel(nil)
}

// Reader times each Read of r, which must return once the context has ended.
func (w *Watchdog) Reader(r io.Reader) io.Reader { return timedReader{r, w} }

type timedReader struct {
	r io.Reader
	w *Watchdog
}

func (t timedReader) Read(p []byte) (int, error) {
	t.w.timer.Reset(t.w.timeout)
	defer t.w.timer.Stop()
	return t.r.Read(p)
}
