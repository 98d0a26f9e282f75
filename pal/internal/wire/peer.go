package wire

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"github.com/b3ubot/b3u/pal"
)

// Peer is the other side of a call, as far as messages need to know it.
type Peer struct {
	Name    string // a host or a program
	Model   string
	KeyFix  string   // what to do when credentials are refused
	Secrets []string // kept out of every message
}

// What providers say, in lower case, of faults that their status does not tell apart.
var (
	outOfCredit = regexp.MustCompile(`insufficient_quota|spend[_ ]limit|usage[_ ]limit|credit balance|hit your [\w -]*limit|requestsperday|tokensperday|permodelperday`)
	overflow    = regexp.MustCompile(`exceed_context_size|context_length_exceeded|maximum context length|(prompt|input) is too long|` +
		`exceeds? (the )?(available |model's )?context|exceeds the maximum number of tokens|request too large for`)
	badKey     = regexp.MustCompile(`api_key_invalid|api key not valid|pass a valid api key`)
	aboutTools = regexp.MustCompile(`(\b|_)tool(s|\b|_)|function[ _]?call`)
)

// Classify says whether a fault may pass, and what the user can do about it.
func (p Peer) Classify(f Fault) *pal.Error {
	e := &pal.Error{Cause: p.Name + " reported an error"}
	if f.Status != 0 {
		e.Cause = strings.TrimSpace(fmt.Sprintf("%s answered %d %s", p.Name, f.Status, http.StatusText(f.Status)))
	}
	if message := p.Quote(f.Message); message != "" {
		e.Cause += ": " + message
	}
	// Claude Code says this of a throttle that passes.
	said := strings.ReplaceAll(strings.ToLower(f.Codes+" "+f.Message), "not your usage limit", "rate_limit")
	model := cmp.Or(p.Model, "not set")
	switch status := f.status(); {
	// The first two are permanent even under a status that usually is not.
	case status == http.StatusPaymentRequired, outOfCredit.MatchString(said):
		e.Fix = "add credit or raise the account's spending limit, or wait until it resets"
	case status == http.StatusRequestEntityTooLarge, overflow.MatchString(said):
		e.ContextExceeded = true
		e.Fix = "send fewer or smaller files, or use a model with a larger context window"
	case status == http.StatusTooManyRequests, f.Status == 0 && strings.Contains(said, "rate_limit"):
		e.Transient, e.RateLimited, e.RetryAfter = true, true, f.delay()
		e.Fix = "try again later, or run fewer calls at once"
	case status == http.StatusUnauthorized, status == http.StatusForbidden, badKey.MatchString(said):
		e.Fix = p.KeyFix
	case status < 500 && strings.Contains(said, "v1/responses"):
		e.ToolsRefused = aboutTools.MatchString(said)
		e.Fix = "this needs OpenAI's Responses API: set `api: responses` on the provider"
	case status <= http.StatusNotImplemented && aboutTools.MatchString(said):
		e.ToolsRefused, e.Transient = true, status == http.StatusInternalServerError
		e.Fix = "set `tools: false` on the provider, and its model is asked in text"
	case status == http.StatusNotFound:
		e.Fix = fmt.Sprintf("check the provider's model (%s) and base_url, which for an OpenAI-compatible server usually ends in /v1", model)
	case status == http.StatusRequestTimeout, status == http.StatusConflict,
		status >= 500 && status != http.StatusNotImplemented:
		e.Transient, e.RetryAfter = true, f.delay()
		e.Fix = "try again later"
	default:
		e.Fix = fmt.Sprintf("check the provider's model (%s), max_output_tokens and base_url, and any effort or extra_body; a server without tool calls needs `tools: false`", model)
	}
	return e
}

// Broken is the error for a stream that did not reach its proper end. A cause
// that is already classified is returned as it is; cause may be nil.
func (p Peer) Broken(cause error) *pal.Error {
	if classified, ok := errors.AsType[*pal.Error](cause); ok {
		return classified
	}
	e := &pal.Error{Cause: "the reply from " + p.Name + " stopped before its end", Fix: "try again later", Transient: true}
	if cause != nil {
		e.Cause += ": " + p.Quote(cause.Error())
	}
	return e
}

// Finish reads the reason that a model gave for stopping, in the words of
// either API. Only a natural end, a token limit and a stop for tool calls that
// did arrive are not errors.
func (p Peer) Finish(reason string, calls int) (truncated bool, err error) {
	switch strings.ToLower(reason) {
	case "end_turn", "stop", "eos", "eos_token", "end", "complete":
		return false, nil
	case "tool_use", "tool_calls", "function_call":
		if calls > 0 {
			return false, nil
		}
	case "insufficient_system_resource", "network_error":
		return false, p.Broken(errors.New(reason))
	case "max_tokens", "max_output_tokens", "model_context_window_exceeded", "length", "model_length":
		return true, nil
	case "", "error", "abort", "aborted":
		return false, p.Broken(nil)
	case "refusal", "content_filter", "safety", "recitation", "sensitive":
		return false, p.Refused(reason)
	}
	return false, &pal.Error{
		Cause: fmt.Sprintf("the model stopped for the reason %q instead of finishing its reply", p.Quote(reason)),
		Fix:   "use a model and server that answer in plain text",
	}
}

// Refused is the error for a model that declined to answer.
func (p Peer) Refused(why string) *pal.Error {
	return &pal.Error{Cause: "the model declined to answer (" + p.Quote(why) + ")", Fix: "reword the prompt or use another model"}
}

// Quote makes a provider's words fit for a message: one short line, no secrets.
func (p Peer) Quote(words string) string {
	const limit = 400
	for _, secret := range p.Secrets {
		if secret != "" {
			words = strings.ReplaceAll(words, secret, "***")
		}
	}
	runes := []rune(strings.Join(strings.Fields(words), " "))
	if len(runes) > limit {
		return string(runes[:limit]) + "..."
	}
	return string(runes)
}
