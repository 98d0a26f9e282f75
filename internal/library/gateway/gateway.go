// Package gateway stands between a confined coding agent and its provider. It passes on
// the agent's own requests, untranslated, each as one call of a pal.Client, which records
// it and holds it to the budgets. The agent has only a throwaway key.
package gateway

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/b3ubot/b3u/pal"
)

const (
	// maxRequestBytes is the most that Anthropic's API takes.
	maxRequestBytes = 32 << 20
	// countsPerTurn bounds token counting, which costs nothing.
	countsPerTurn = 20
)

// Options belong to one run of an agent.
type Options struct {
	// Client must have a Forwarder.
	Client *pal.Client
	Meters []*pal.Meter
	Origin pal.Origin
	// Turns bounds the requests for a reply.
	Turns int
	// Idle is how long the agent may go without a request.
	Idle time.Duration

	// These are called one at a time. Charge gets each attempt that was sent, a zero one before it
	// leaves, and with both an estimate for all that are under way. Refused gets each request that was not sent.
	Charge  func(a pal.Attempt, underWay pal.Spend) error
	Refused func(route string, why error) error
	// Stop asks for the agent to be ended.
	Stop func(cause error)
}

// The causes that Stop gets, beside the errors of pal.
var (
	ErrOutOfTurns = errors.New("it used all its turns")
	ErrIdle       = errors.New("it seems to hang")
)

// Gateway is the http.Handler for one run of an agent.
type Gateway struct {
	Options
	forwarder  pal.Forwarder
	api, model string
	key        string
	threads    threads
	idle       *time.Timer

	mu            sync.Mutex // guards the callbacks, and:
	turns, counts int
	open          int
	underWay      map[*exchange]pal.Spend
	stopped       error
	lastFailure   error
}

// New returns a gateway, which the caller must close.
func New(o Options) *Gateway {
	g := &Gateway{Options: o, key: "b3u-" + rand.Text(), underWay: map[*exchange]pal.Spend{}}
	g.forwarder, _ = o.Client.Forwarder()
	g.api, g.model = g.forwarder.Target()
	g.idle = time.AfterFunc(o.Idle, func() { g.stop(fmt.Errorf("%w: it has sent no request for %s", ErrIdle, o.Idle)) })
	return g
}

// Key is the throwaway key.
func (g *Gateway) Key() string { return g.key }

// Close returns how many turns were used, and the provider's error if the last request
// ended in one. Call it once no request is being served.
func (g *Gateway) Close() (turns int, lastFailure error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.idle.Stop()
	return g.turns, g.lastFailure
}

func (g *Gateway) stop(cause error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.stopped == nil {
		g.stopped = cause
		g.Stop(cause)
	}
}

// busy keeps the idle timer from running while requests are open.
func (g *Gateway) busy(change int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.open += change; g.open == 0 {
		g.idle.Reset(g.Idle)
	} else {
		g.idle.Stop()
	}
}

// ServeHTTP implements http.Handler.
func (g *Gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	route, known := routeOf(g.api, r)
	switch {
	case !known && r.Method != http.MethodPost: // agents look for lists of models and the like, and do without
		answerError(w, http.StatusNotFound, errNoRoute)
	case !g.hasKey(r):
		g.refuse(w, r, http.StatusUnauthorized, errors.New("it lacks the key that the agent was given"))
	case !known:
		g.refuse(w, r, http.StatusNotFound, errNoRoute)
	default:
		g.busy(1)
		defer g.busy(-1)
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequestBytes))
		if _, large := errors.AsType[*http.MaxBytesError](err); large {
			g.refuse(w, r, http.StatusRequestEntityTooLarge, fmt.Errorf("it is larger than %d MiB", maxRequestBytes>>20))
		} else if err == nil {
			g.pass(w, r, route, body)
		}
	}
}

var errNoRoute = errors.New("only requests for a reply or a count of tokens are passed on")

func (g *Gateway) hasKey(r *http.Request) bool {
	bearer := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	return subtle.ConstantTimeCompare([]byte(bearer), []byte(g.key))|subtle.ConstantTimeCompare([]byte(r.Header.Get("X-Api-Key")), []byte(g.key)) == 1
}

func (g *Gateway) pass(w http.ResponseWriter, r *http.Request, route route, body []byte) {
	req, err := parseRequest(route, g.model, r, body)
	if err != nil {
		g.refuse(w, r, http.StatusBadRequest, err)
		return
	}
	if err := g.takeTurn(route); err != nil {
		g.stop(err)
		g.refuse(w, r, http.StatusBadRequest, err)
		return
	}
	thread := g.threads.take(req.entries)
	defer g.threads.release(thread)
	options := pal.CallOptions{Thread: &thread.Thread}
	x := &exchange{forwarder: g.forwarder, request: req, agent: w, can: g.Client.Capabilities(), prepay: func(pal.Spend) error { return nil }}
	if !route.counts {
		x.prepay = func(estimate pal.Spend) error { return g.charge(x, pal.Attempt{}, estimate) }
		options.Meters, options.OnAttempt = g.Meters, func(a pal.Attempt) error { return g.charge(x, a, pal.Spend{}) }
	}
	call := pal.Request{Context: req.entries, Origin: g.Origin, Cache: true, Budget: pal.Budget{MaxOutputTokens: req.maxTokens}}
	_, err = g.Client.With(x).Call(r.Context(), call, options)
	if !route.counts && r.Context().Err() == nil {
		g.ended(x, err)
	}
	x.finish(err)
}

func (g *Gateway) takeTurn(route route) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	switch {
	case g.stopped != nil:
		return g.stopped
	case route.counts && g.counts < countsPerTurn*g.Turns:
		g.counts++
	case !route.counts && g.turns < g.Turns:
		g.turns++
	default:
		return fmt.Errorf("%w (%d)", ErrOutOfTurns, g.Turns)
	}
	return nil
}

// charge reports an attempt of x's, and sets the estimate for what x has under way.
func (g *Gateway) charge(x *exchange, a pal.Attempt, estimate pal.Spend) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.underWay[x] = estimate; estimate == (pal.Spend{}) {
		delete(g.underWay, x)
	}
	var all pal.Spend
	for _, s := range g.underWay {
		all = all.Add(s)
	}
	return g.Charge(a, all)
}

// ended stops the agent after a failure that it can do nothing about. It can shorten a
// request that the provider found fault with, and ask again for a reply that broke off.
func (g *Gateway) ended(x *exchange, err error) {
	g.mu.Lock()
	if g.lastFailure = err; !x.sent { // as when the budget refused it
		g.turns--
	}
	g.mu.Unlock()
	_, fromProvider := errors.AsType[*pal.Error](err)
	if mendable := fromProvider && (x.began || x.faultOfRequest()); err != nil && !mendable && !errors.Is(err, context.Canceled) {
		g.stop(err)
	}
}

func (g *Gateway) refuse(w http.ResponseWriter, r *http.Request, status int, why error) {
	g.mu.Lock()
	err := g.Refused(r.Method+" "+r.URL.Path, why)
	g.mu.Unlock()
	if err != nil {
		g.stop(err)
	}
	answerError(w, status, why)
}

// answerError writes an error in a shape that clients of both APIs read.
func answerError(w http.ResponseWriter, status int, err error) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Should-Retry", "false")
	w.WriteHeader(status)
	detail := map[string]string{"type": "invalid_request_error", "message": "b3u did not pass the request on: " + err.Error()}
	_ = json.NewEncoder(w).Encode(map[string]any{"type": "error", "error": detail}) // the agent may have gone
}
