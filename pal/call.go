package pal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// defaultReplyTokens caps a reply under a budget when nothing else does: an
// attempt without a cap could not reserve anything.
const defaultReplyTokens = 16384

// call is the state of one Call, over its attempts.
type call struct {
	*Client
	req    Request
	head   RecordHead
	meters []*Meter
	thread *Thread // nil outside a conversation

	retries int           // how many have been used
	waited  time.Duration // for rate limits
}

// prepaid is a Provider that is told, just before a request leaves, what that is charged if
// no reply comes. OnAttempt follows with the real figure, unless the process dies first.
type prepaid interface{ Prepay(Spend) error }

// Call gets one reply, over as many attempts as that takes and the options
// allow. A reply that a budget's cap cut short is an ErrBudget.
func (c *Client) Call(ctx context.Context, req Request, o CallOptions) (Reply, error) {
	k := &call{
		Client: c, req: req,
		head:   RecordHead{Format: RecordFormat, Provider: c.name, Model: c.options.Model, Origin: req.Origin, Request: req.Digest()},
		meters: slices.DeleteFunc(slices.Clone(o.Meters), func(m *Meter) bool { return m == nil }),
	}
	if req.isConversation() || req.Cache && o.Thread != nil {
		k.thread = cmp.Or(o.Thread, new(Thread))
	}
	for _, m := range k.meters {
		if err := c.CheckLimit(m.limit); err != nil {
			return Reply{}, err
		}
	}
	if err := c.CheckWindow(req); err != nil {
		return Reply{}, err
	}
	for k.head.Attempt = 1; ; k.head.Attempt++ {
		reply, report, err := k.attempt(ctx)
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
		} else if k.head.Attempt > 1 && report.Cause != "" {
			return Reply{}, fmt.Errorf("provider %s, after %d attempts: %w", c.name, k.head.Attempt, err)
		}
		return Reply{}, fmt.Errorf("provider %s: %w", c.name, err)
	}
}

// attempt sends the request once. The report has no outcome if nothing was sent.
func (k *call) attempt(ctx context.Context) (_ Reply, report Attempt, _ error) {
	release, err := k.throttle.acquire(ctx)
	if err != nil {
		return Reply{}, report, err
	}
	defer release()
	req := k.adapt(k.req, k.thread)
	hold, cutByBudget, err := k.fitBudget(ctx, &req)
	if err != nil {
		return Reply{}, report, err
	}
	defer func() { hold.settle(report.Spend) }()
	if err := k.throttle.awaitPause(ctx); err != nil {
		return Reply{}, report, err
	}
	if err := k.recordRequest(k.head, req, k.thread); err != nil {
		return Reply{}, report, err
	}
	if p, is := k.provider.(prepaid); is {
		if err := p.Prepay(spendOf(req, Reply{}, k.prices())); err != nil {
			return Reply{}, report, err
		}
	}

	began := time.Now()
	reply, failure := Collect(ctx, k.provider, req)
	reply = k.secrets.absentFrom(req).maskReply(reply)
	k.thread.observe(req, reply.Usage)
	answered := failure == nil
	if answered && !cutByBudget {
		failure = checkAnswerBegan(reply)
	}
	report, failure = k.classify(ctx, req, k.secrets.maskError(failure))
	report.Model, report.Duration = k.options.Model, time.Since(began)
	// A refusal costs nothing; a run that was stopped or broke midway may have.
	if answered || report.Outcome == OutcomeAborted || reply.Usage.Known || reply.Text != "" {
		report.Spend = spendOf(req, reply, k.prices())
	}
	if err := k.recordResult(k.head, report.Outcome, reply, failure); err != nil {
		report.RetryIn = 0
		return Reply{}, report, err
	}
	if failure == nil && reply.Truncated && cutByBudget {
		failure = &BudgetError{hold.retryLimit, fmt.Sprintf("the reply was cut at the %d tokens that were left; run again with a higher --max-tokens or --max-cost", hold.output)}
	}
	return reply, report, failure
}

// checkAnswerBegan refuses a reply that the token limit cut while the model was
// still thinking. Asking again for a shorter one would end the same way.
func checkAnswerBegan(reply Reply) error {
	text := strings.TrimSpace(reply.Text)
	thinking := text == "" || strings.HasPrefix(text, "<think>") && !strings.Contains(text, "</think>")
	if !reply.Truncated || !thinking || len(reply.ToolCalls) > 0 {
		return nil
	}
	return &Error{
		Cause: "the model was still thinking when it reached the token limit, so it gave no answer",
		Fix:   "raise the provider's max_output_tokens, or lower its effort",
	}
}

// fitBudget reserves room for one attempt and sets req.Budget to match. It says
// whether the meters lowered the cap on the reply.
func (k *call) fitBudget(ctx context.Context, req *Request) (hold *reservation, lowered bool, err error) {
	input, output := k.thread.estimate(*req), tighter(req.Budget.MaxOutputTokens, k.options.MaxOutputTokens)
	if output == 0 && slices.ContainsFunc(k.meters, func(m *Meter) bool { return m.limit != Limit{} }) {
		// Half of what the window leaves, since the input is only an estimate.
		can := k.Capabilities()
		output = tighter(cmp.Or(can.ReplyTokens, defaultReplyTokens), (can.ContextWindow-input+1)/2)
	}
	prices := *cmp.Or(k.prices(), &Prices{})
	if req.Cache { // all of the input may be written to the cache
		prices.Input = max(prices.Input, prices.cacheWrite())
	}
	hold, err = reserve(ctx, k.meters, input, output, prices)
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

// classify reports how an attempt ended, and decides on a retry.
func (k *call) classify(ctx context.Context, sent Request, failure error) (Attempt, error) {
	report := Attempt{Provider: k.name, Outcome: OutcomeOK}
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
	case ok && classified.ToolsRefused && len(sent.Tools) > 0 && sent.ToolsInText != "":
		k.noTools.Store(true)
		report.Outcome, report.RetryIn = OutcomeTransient, time.Millisecond
		report.Cause = classified.Cause + "; going on in text, without tool calls"
		return report, failure
	case ok && classified.ContextExceeded && k.shrink(sent):
		report.Outcome, report.RetryIn = OutcomeTransient, time.Millisecond
		report.Cause = classified.Cause + "; going on with fewer results"
		return report, failure
	case ok && classified.RateLimited:
		report.Outcome = OutcomeRateLimited
	case ok && classified.Transient:
		report.Outcome = OutcomeTransient
	default:
		report.Outcome = OutcomePermanent
		return report, failure
	}
	if wait := classified.RetryAfter; wait > maxRetryAfter {
		return report, fmt.Errorf("%w (it asks for a wait of %s; run again after that)", failure, wait.Round(time.Minute))
	}
	report.RetryIn = k.nextWait(classified)
	return report, failure
}

// shrink lowers the thread's window below a request that overflowed, and reports
// whether that makes the next one smaller.
func (k *call) shrink(sent Request) bool {
	if len(k.req.Turns) == 0 {
		return false
	}
	k.thread.window = tighter(k.thread.window*3/4, sent.EstimateTokens())
	return k.adapt(k.req, k.thread).EstimateTokens() < sent.EstimateTokens()
}

// nextWait is the wait before the next attempt, or 0 if there is to be none. It
// starts the shared pause before this attempt's slot goes to another call.
func (k *call) nextWait(failure *Error) time.Duration {
	wait := failure.RetryAfter
	if wait <= 0 || failure.RateLimited && k.head.Attempt > k.options.Retries {
		// A server that keeps asking for short waits is not asked ever more often.
		wait = max(wait, backoff(k.head.Attempt))
	}
	if failure.RateLimited {
		k.throttle.pause(wait)
		if k.waited < k.options.RateLimitWait {
			k.waited += wait
			return wait
		}
		k.retries = max(k.retries, k.head.Attempt-1)
	}
	if k.retries++; k.retries > k.options.Retries {
		return 0
	}
	return wait
}
