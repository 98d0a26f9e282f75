package pal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/b3ubot/b3u/evidence"
)

// The outcomes of an attempt.
const (
	OutcomeOK          = "ok"
	OutcomeTransient   = "transient"
	OutcomeRateLimited = "rate_limited"
	OutcomePermanent   = "permanent"
	OutcomeAborted     = "aborted"
)

// budgetedOutputTokens caps a reply under a budget when nothing else does: an
// attempt without a cap could not reserve anything.
const budgetedOutputTokens = 16384

// ClientOptions tune a Client. The zero value sets no limit and never retries.
type ClientOptions struct {
	Model           string   // named on the trail
	Concurrency     int      // attempts in flight at once
	Retries         int      // further attempts after a transient failure
	ContextWindow   int64    // in tokens; overrides the adapter's
	MaxOutputTokens int64    // the cap on each reply
	Prices          *Prices  // nil when unknown
	Secrets         []string // keys, kept out of the trail and of errors
}

// CallOptions belong to one call.
type CallOptions struct {
	// Meters all have to have room, and are all charged. Nil ones are skipped.
	Meters []*Meter

	// OnAttempt runs after each attempt that was sent. Its error ends the call.
	OnAttempt func(Attempt) error
}

// Attempt reports one try at a call.
type Attempt struct {
	Provider string
	Outcome  string
	Spend    Spend
	Cause    string        // why it failed
	RetryIn  time.Duration // the wait before the next attempt; 0 if there is none
}

// Client is the one wrapper around a Provider. It checks the context window,
// holds calls to their budgets and to a concurrency limit, records each attempt
// before it leaves, and retries. It is safe for concurrent use, and all of its
// callers share its limit and its rate-limit pause.
type Client struct {
	name     string
	provider Provider
	egress   *evidence.Trail
	options  ClientOptions
	secrets  secrets
	throttle *throttle
}

// NewClient wraps p. The egress trail is required.
func NewClient(name string, p Provider, egress *evidence.Trail, o ClientOptions) *Client {
	c := &Client{name: name, provider: p, egress: egress, options: o, secrets: newSecrets(o.Secrets), throttle: &throttle{}}
	if o.Concurrency > 0 {
		c.throttle.slots = make(chan struct{}, o.Concurrency)
	}
	return c
}

// With returns a Client that calls p, and shares everything else with c.
func (c *Client) With(p Provider) *Client {
	twin := *c
	twin.provider = p
	return &twin
}

// Name is the provider's name, as the user knows it.
func (c *Client) Name() string { return c.name }

// Capabilities are the adapter's, with what the options add.
func (c *Client) Capabilities() Capabilities {
	can := c.provider.Capabilities()
	can.ContextWindow = cmp.Or(c.options.ContextWindow, can.ContextWindow)
	if c.options.Prices != nil {
		can.Cost = CostPerToken
	}
	return can
}

// prices is nil when they are unknown.
func (c *Client) prices() *Prices {
	if c.Capabilities().Cost == CostFree {
		return &Prices{}
	}
	return c.options.Prices
}

// CheckLimit refuses a limit that calls to this provider cannot be held to: a
// cost, when its prices are unknown. Call checks this too.
func (c *Client) CheckLimit(limit Limit) error {
	if limit.Cost > 0 && c.prices() == nil {
		return fmt.Errorf("a cost limit cannot be kept, because the prices of provider %s are unknown; nothing was sent; "+
			"give it `prices: {input: USD, output: USD}` (per million tokens) in your configuration, or use --max-tokens in place of --max-cost", c.name)
	}
	return nil
}

// CheckWindow refuses a request that is larger than a known context window.
// Call checks this too.
func (c *Client) CheckWindow(req Request) error {
	if window, size := c.Capabilities().ContextWindow, req.EstimateTokens(); window > 0 && size >= window {
		return &Error{
			Cause: fmt.Sprintf("the request is about %d tokens and the context window of provider %s is %d, so it was not sent", size, c.name, window),
			Fix:   "name fewer files, lower max_chars, or choose a model with a larger context_window",
		}
	}
	return nil
}

// Call gets one reply, over as many attempts as that takes and the options
// allow. A reply that a budget's cap cut short is an ErrBudget.
func (c *Client) Call(ctx context.Context, req Request, o CallOptions) (Reply, error) {
	meters := slices.DeleteFunc(slices.Clone(o.Meters), func(m *Meter) bool { return m == nil })
	for _, m := range meters {
		if err := c.CheckLimit(m.limit); err != nil {
			return Reply{}, err
		}
	}
	if err := c.CheckWindow(req); err != nil {
		return Reply{}, err
	}
	head := RecordHead{Format: RecordFormat, Provider: c.name, Model: c.options.Model, Origin: req.Origin, Request: req.Digest()}
	for head.Attempt = 1; ; head.Attempt++ {
		reply, report, err := c.attempt(ctx, head, req, meters)
		if report.Outcome != "" && o.OnAttempt != nil {
			if err := o.OnAttempt(report); err != nil {
				return Reply{}, err
			}
		}
		if err == nil {
			return reply, nil
		}
		if report.RetryIn > 0 {
			if err = sleep(ctx, report.RetryIn); err == nil {
				continue
			}
		} else if head.Attempt > 1 && report.Cause != "" {
			return Reply{}, fmt.Errorf("provider %s, after %d attempts: %w", c.name, head.Attempt, err)
		}
		return Reply{}, fmt.Errorf("provider %s: %w", c.name, err)
	}
}

// attempt sends req once. The report has no outcome if nothing was sent.
func (c *Client) attempt(ctx context.Context, head RecordHead, req Request, meters []*Meter) (_ Reply, report Attempt, _ error) {
	release, err := c.throttle.acquire(ctx)
	if err != nil {
		return Reply{}, report, err
	}
	defer release()
	hold, cutByBudget, err := c.fitBudget(ctx, &req, meters)
	if err != nil {
		return Reply{}, report, err
	}
	defer func() { hold.settle(report.Spend) }()
	if err := c.throttle.awaitPause(ctx); err != nil {
		return Reply{}, report, err
	}
	if err := c.recordRequest(head, req); err != nil {
		return Reply{}, report, err
	}

	reply, failure := Collect(ctx, c.provider, req)
	reply.Text = c.secrets.absentFrom(req).mask(reply.Text)
	report, failure = c.judge(ctx, head.Attempt, c.secrets.maskError(failure))
	// A refusal costs nothing; a run that was stopped or broke midway may have.
	if failure == nil || report.Outcome == OutcomeAborted || reply.Usage.Known || reply.Text != "" {
		report.Spend = spendOf(req, reply, c.prices())
	}
	if err := c.recordResult(head, report.Outcome, reply, failure); err != nil {
		report.RetryIn = 0
		return Reply{}, report, err
	}
	if failure == nil && reply.Truncated && cutByBudget {
		failure = fmt.Errorf("%w: the reply was cut at the %d tokens that were left; run again with a higher --max-tokens or --max-cost", ErrBudget, hold.output)
	}
	return reply, report, failure
}

// fitBudget reserves room for one attempt and sets req.Budget to match. It says
// whether the meters lowered the cap on the reply.
func (c *Client) fitBudget(ctx context.Context, req *Request, meters []*Meter) (hold *reservation, lowered bool, err error) {
	input, output := req.EstimateTokens(), tighter(req.Budget.MaxOutputTokens, c.options.MaxOutputTokens)
	if output == 0 && slices.ContainsFunc(meters, func(m *Meter) bool { return m.limit != Limit{} }) {
		// Half of what the window leaves, since the input is only an estimate.
		output = tighter(budgetedOutputTokens, (c.Capabilities().ContextWindow-input+1)/2)
	}
	hold, err = reserve(ctx, meters, input, output, *cmp.Or(c.prices(), &Prices{}))
	if err != nil {
		return nil, false, err
	}
	req.Budget = Budget{MaxOutputTokens: hold.output, MaxCost: tighter(req.Budget.MaxCost, hold.costLeft)}
	return hold, hold.output < output, nil
}

// tighter is the lower of two bounds, where one that is not positive is no bound.
func tighter[T int64 | float64](a, b T) T {
	if a <= 0 || b <= 0 {
		return max(a, b, 0)
	}
	return min(a, b)
}

// judge classifies how an attempt ended, decides on a retry, and starts the
// shared pause before the attempt's slot goes to another call.
func (c *Client) judge(ctx context.Context, attempt int, failure error) (Attempt, error) {
	report := Attempt{Provider: c.name, Outcome: OutcomeOK}
	if failure == nil {
		return report, nil
	}
	report.Cause = failure.Error()
	classified, ok := errors.AsType[*Error](failure)
	switch {
	case ctx.Err() != nil:
		report.Outcome = OutcomeAborted
		return report, ctx.Err()
	case errors.Is(failure, ErrAborted):
		report.Outcome = OutcomeAborted
		return report, failure
	case ok && classified.RateLimited:
		report.Outcome = OutcomeRateLimited
	case ok && classified.Transient:
		report.Outcome = OutcomeTransient
	default:
		report.Outcome = OutcomePermanent
		return report, failure
	}
	wait := classified.RetryAfter
	if wait > maxRetryAfter {
		return report, fmt.Errorf("%w (it asks for a wait of %s; run again after that)", failure, wait.Round(time.Minute))
	}
	if wait <= 0 {
		wait = backoff(attempt)
	}
	if classified.RateLimited {
		c.throttle.pause(wait)
	}
	if attempt <= c.options.Retries {
		report.RetryIn = wait
	}
	return report, failure
}
