package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/dagmodel"
	"github.com/b3ubot/b3u/internal/console"
	"github.com/b3ubot/b3u/scheduler/runfile"
)

const (
	exitDone    = 0
	exitFailed  = 1
	exitRefused = 2 // any error that names no other code
	exitWaiting = 3
	exitLocked  = 4
	exitSignal  = 128
)

// exitError gives an error its exit code. With no error, all has been said already.
type exitError struct {
	code int
	err  error
}

func (e exitError) Unwrap() error { return e.err }

func (e exitError) Error() string {
	if e.err == nil {
		return ""
	}
	return e.err.Error()
}

// exitFor is the outcome of a run that ended with the given status and error.
func exitFor(status dag.Status, err error) error {
	switch {
	case err == nil && status == dag.Done:
		return nil
	case err == nil && status == dag.Waiting:
		return exitError{code: exitWaiting}
	}
	return exitError{exitFailed, err}
}

// exit reports err, and returns the exit code.
func (a *app) exit(err error) int {
	if a.engine != nil {
		if closeErr := a.engine.Close(); closeErr != nil && err == nil {
			err = exitError{exitFailed, closeErr}
		}
	}
	if err == nil {
		return exitDone
	}
	code := exitRefused
	if stop, is := errors.AsType[stopSignal](err); is {
		code = exitSignal + int(stop)
	} else if errors.Is(err, runfile.ErrLocked) {
		code = exitLocked
	} else if coded, is := errors.AsType[exitError](err); is {
		code = coded.code
	}
	if _, located := errors.AsType[dagmodel.Errors](err); located {
		a.Err.Printf("%s\n", err) // editors jump to file:line:col at the start of a line
	} else if err.Error() != "" {
		a.Err.Printf("%s %s\n", console.Red("b3u:"), err)
	}
	if a.json && !a.answered {
		_ = a.printJSON(map[string]string{"status": "error", "error": err.Error()}) // the exit code still tells
	}
	return code
}

// stopSignal is the cause of a context that a signal ended.
type stopSignal syscall.Signal

func (s stopSignal) Error() string {
	return "stopped by a signal (" + syscall.Signal(s).String() + "); run the same command again to resume"
}

// interruptible returns a context that the first signal ends. The second ends
// children's grace periods, and a third ends b3u itself.
func (a *app) interruptible(parent context.Context) (ctx context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(parent)
	signals, stopped := make(chan os.Signal, 2), make(chan struct{})
	for _, sig := range []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		if sig != syscall.SIGHUP || !signal.Ignored(sig) { // nohup means it
			signal.Notify(signals, sig)
		}
	}
	brokenPipe := make(chan os.Signal, 1)
	signal.Notify(brokenPipe, syscall.SIGPIPE) // a reader that leaves must not end a run
	go func() {
		defer signal.Stop(signals)
		select {
		case sig := <-signals:
			cancel(stopSignal(sig.(syscall.Signal)))
			a.Log(a.Err.Sprintf("%s\n", console.Yellow("stopping; interrupt again to kill what still runs")))
		case <-stopped:
			return
		}
		select {
		case <-signals:
			close(a.kill)
		case <-stopped:
		}
	}()
	return ctx, func() {
		close(stopped)
		cancel(nil)
	}
}
