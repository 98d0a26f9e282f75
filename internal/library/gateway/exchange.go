package gateway

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"iter"
	"net/http"
	"strings"

	"github.com/b3ubot/b3u/pal"
)

// exchange is the pal.Provider for one request of the agent's: its Run sends that request,
// and streams the response to the agent.
type exchange struct {
	forwarder pal.Forwarder
	request   *request
	agent     http.ResponseWriter
	can       pal.Capabilities
	runs      pal.Runs
	prepay    func(pal.Spend) error

	sent    bool           // the request has left
	began   bool           // the agent has a part of the response
	whole   bool           // and its end
	refusal *http.Response // the provider's last, if it answered with an error
}

// Capabilities leaves the context window to the agent, which counts its own tokens.
func (x *exchange) Capabilities() pal.Capabilities {
	return pal.Capabilities{Streaming: true, Cost: x.can.Cost, ReplyTokens: x.can.ReplyTokens}
}

func (x *exchange) Abort(runID string) { x.runs.Abort(runID) }

// Prepay is called by the client before each Run.
func (x *exchange) Prepay(s pal.Spend) error { return x.prepay(s) }

func (x *exchange) Run(ctx context.Context, call pal.Request) iter.Seq2[pal.Response, error] {
	x.sent = true
	return x.runs.Stream(ctx, func(ctx context.Context, emit func(string)) (pal.Response, error) {
		req, limit := x.request, call.Budget.MaxOutputTokens
		resp, err := x.forwarder.Forward(ctx, req.path+req.query, req.header, req.body(limit)) //nolint:bodyclose // that of a refusal is in memory
		if x.refusal = nil; err != nil {
			x.refusal = resp
			return pal.Response{}, err
		}
		defer resp.Body.Close()
		r := reply{emit: emit}
		err = x.relay(resp, &r)
		if x.whole = r.ended; !r.ended {
			// Not transient: the agent has seen a part, so only it can ask again.
			return pal.Response{Usage: r.usage()}, &pal.Error{Cause: r.whyBroken(err)}
		} else if r.failure != "" {
			return pal.Response{Usage: r.usage()}, &pal.Error{Cause: r.whyBroken(nil)}
		}
		// The agent deals with a cut at a cap of its own.
		return pal.Response{ToolCalls: r.calls, State: r.state(), Usage: r.usage(), Truncated: r.cut && limit != req.maxTokens}, nil
	})
}

// begin sends the head of a response, with the headers that clients act on.
func (x *exchange) begin(resp *http.Response) {
	for _, name := range []string{"Content-Type", "Request-Id", "X-Request-Id"} {
		if value := resp.Header.Get(name); value != "" {
			x.agent.Header().Set(name, value)
		}
	}
	x.began = true
	x.agent.WriteHeader(resp.StatusCode)
}

// relay passes the response on as it comes, and has r read it.
func (x *exchange) relay(resp *http.Response, r *reply) error {
	x.begin(resp)
	flusher := http.NewResponseController(x.agent)
	body := io.LimitReader(resp.Body, pal.MaxReplyBytes)
	if strings.Contains(resp.Header.Get("Content-Type"), "json") {
		whole, err := io.ReadAll(body)
		if err == nil {
			r.readWhole(whole)
			_, err = x.agent.Write(whole)
		}
		return err
	}
	lines := bufio.NewReader(body)
	for err := flusher.Flush(); ; {
		if err != nil {
			return err
		}
		var line []byte
		line, err = lines.ReadBytes('\n')
		if data, found := bytes.CutPrefix(line, []byte("data:")); found {
			r.readEvent(bytes.TrimSpace(data))
		}
		_, writeErr := x.agent.Write(line)
		if waiting, _ := lines.Peek(lines.Buffered()); writeErr == nil && bytes.IndexByte(waiting, '\n') < 0 {
			writeErr = flusher.Flush()
		}
		err = errors.Join(err, writeErr)
	}
}

// faultOfRequest reports whether the provider objected to what the request says.
func (x *exchange) faultOfRequest() bool {
	return x.refusal != nil && (x.refusal.StatusCode == http.StatusBadRequest || x.refusal.StatusCode == http.StatusRequestEntityTooLarge ||
		x.refusal.StatusCode == http.StatusUnprocessableEntity || x.request.counts && x.refusal.StatusCode >= http.StatusBadRequest)
}

// finish tells the agent how a call ended, if the response has not.
func (x *exchange) finish(err error) {
	switch {
	case err == nil || x.whole:
	case x.began:
		panic(http.ErrAbortHandler) // a broken connection keeps it from taking a part for the whole
	case x.faultOfRequest():
		x.begin(x.refusal)
		_, _ = io.Copy(x.agent, x.refusal.Body) // the agent may have gone
	default:
		answerError(x.agent, http.StatusBadRequest, err)
	}
}
