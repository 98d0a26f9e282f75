package forge

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/b3ubot/b3u/internal/sys/text"
)

const (
	callTimeout   = 2 * time.Minute
	maxReplyBytes = 64 << 20
	maxPages      = 5000
	readRetries   = 2
)

// The causes that callers tell apart.
var (
	ErrToken       = errors.New("the token was not accepted")
	ErrNotFound    = errors.New("not found")
	ErrNotRecorded = errors.New("a write to the forge could not be recorded")
)

// Recorder is told of a write once it has ended, however it ended.
type Recorder func(method, url string, began time.Time, err error) error

// client makes the calls of all three APIs.
type client struct {
	server     Server
	api, token string
	gap        time.Duration // between two writes
	record     Recorder
	pace       *pace
	http       *http.Client
}

// newHTTPClient follows only redirects that keep the token at its host, and a write a write.
func newHTTPClient() *http.Client {
	return &http.Client{Timeout: callTimeout, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		if first := via[0]; len(via) > 5 || next.URL.Host != first.URL.Host || next.URL.Scheme != first.URL.Scheme || next.Method != first.Method {
			return http.ErrUseLastResponse
		}
		return nil
	}}
}

// refused is an answer other than success.
type refused struct {
	status  int
	message string
}

func (e *refused) Error() string { return e.message }

func (e *refused) Is(target error) bool {
	return target == ErrToken && e.status == http.StatusUnauthorized || target == ErrNotFound && e.status == http.StatusNotFound
}

type object = map[string]any

func (c *client) get(ctx context.Context, route string, into any) error {
	_, err := c.call(ctx, http.MethodGet, route, nil, into)
	return err
}

// write sends one change, when no other of this process is on its way to the server.
func (c *client) write(ctx context.Context, method, route string, body object, into any) error {
	data, err := json.Marshal(body)
	if err != nil {
		return err
	}
	release, err := c.pace.turn(ctx, c.gap)
	if err != nil {
		return err
	}
	began := time.Now()
	_, err = c.call(ctx, method, route, data, into)
	if release(); c.record != nil {
		if recordErr := c.record(method, c.api+route, began, err); recordErr != nil {
			return fmt.Errorf("%w: %w", ErrNotRecorded, recordErr)
		}
	}
	return err
}

// pages reads a list until visit returns false. The route has a query already. It counts
// the pages itself, so that no link from the server says where the token goes.
func pages[T any](ctx context.Context, c *client, route string, visit func(T) bool) error {
	for page := 1; page <= maxPages; page++ {
		var reply T
		header, err := c.call(ctx, http.MethodGet, fmt.Sprintf("%s&page=%d", route, page), nil, &reply)
		if err != nil || !visit(reply) || !strings.Contains(strings.Join(header.Values("Link"), ","), `rel="next"`) {
			return err
		}
	}
	return fmt.Errorf("%s has more than %d pages of one list; name a smaller owner", c.server.URL, maxPages)
}

// repositories reads a whole list.
func repositories[T interface{ repository() Repository }](ctx context.Context, c *client, route string) (all []Repository, err error) {
	err = pages(ctx, c, route, func(page []T) bool {
		for _, r := range page {
			all = append(all, r.repository())
		}
		return true
	})
	return all, err
}

// call waits out rate limits. It repeats a read that failed, but never a write, which may
// have taken effect.
func (c *client) call(ctx context.Context, method, route string, body []byte, into any) (http.Header, error) {
	for failures, limits := 0, 0; ; {
		if err := c.pace.wait(ctx, c.server); err != nil {
			return nil, err
		}
		reply, data, err := c.send(ctx, method, route, body) //nolint:bodyclose // send has closed it
		if err == nil {
			if pause, limited := limitOf(reply, data, limits); limited && limits < mostLimits {
				limits++
				c.pace.pause(ctx, c.server, pause)
				continue
			}
		}
		if (err != nil || reply.StatusCode >= http.StatusInternalServerError) && method == http.MethodGet && failures < readRetries && ctx.Err() == nil {
			failures++
			if err := sleep(ctx, time.Duration(failures*failures)*250*time.Millisecond); err != nil {
				return nil, err
			}
			continue
		}
		switch {
		case err != nil:
			return nil, fmt.Errorf("no answer from %s: %w; run again", c.server.URL, cmp.Or(errors.Unwrap(err), err))
		case reply.StatusCode >= http.StatusMultipleChoices:
			return nil, &refused{reply.StatusCode, c.explain(reply, data)}
		case into != nil && json.Unmarshal(data, into) != nil:
			return nil, fmt.Errorf("%s does not answer as %s does; check the `type` and `url` of the forge %s", c.server.URL, c.server.Type, c.server.Name)
		}
		return reply.Header, nil
	}
}

func (c *client) send(ctx context.Context, method, route string, body []byte) (*http.Response, []byte, error) {
	req, err := http.NewRequestWithContext(ctx, method, c.api+route, bytes.NewReader(body))
	if err != nil {
		return nil, nil, err
	}
	req.Header.Set("User-Agent", "b3u")
	req.Header.Set("Accept", "application/json")
	if body != nil {
		req.Header.Set("Content-Type", "application/json")
	}
	if c.token != "" {
		req.Header.Set("Authorization", "Bearer "+c.token)
	}
	reply, err := c.http.Do(req)
	if err != nil {
		return nil, nil, err
	}
	defer reply.Body.Close()
	data, err := io.ReadAll(io.LimitReader(reply.Body, maxReplyBytes))
	return reply, data, err
}

// explain leaves the route out, so that a batch can count like failures as one.
func (c *client) explain(reply *http.Response, data []byte) string {
	s := c.server
	switch status := reply.StatusCode; {
	case c.token == "" && (status == http.StatusUnauthorized || status == http.StatusForbidden || status == http.StatusNotFound):
		return fmt.Sprintf("%s shows no such owner or repository without a token, and %s is not set; put a token there, or check the name", s.URL, s.TokenEnv)
	case status == http.StatusUnauthorized:
		return fmt.Sprintf("%s does not accept the token in %s, which may be wrong or expired; put a valid one there, and run again", s.URL, s.TokenEnv)
	case status == http.StatusNotFound:
		return fmt.Sprintf("%s has no such owner or repository, or the token in %s may not see it; check both", s.URL, s.TokenEnv)
	case status < http.StatusBadRequest:
		return fmt.Sprintf("%s redirects to %s, where the token does not follow; correct the address", s.URL, c.quote(reply.Header.Get("Location")))
	case status == http.StatusForbidden:
		return fmt.Sprintf("%s forbids it (%s); check the rights of the token in %s", s.URL, c.quote(complaint(data)), s.TokenEnv)
	}
	return fmt.Sprintf("%s answered %d (%s)", s.URL, reply.StatusCode, c.quote(cmp.Or(complaint(data), http.StatusText(reply.StatusCode))))
}

func (c *client) quote(said string) string {
	if c.token != "" {
		said = strings.ReplaceAll(said, c.token, "[token]")
	}
	return text.VisibleLine(text.Head(said, 400))
}

// complaint gathers the words of an error, which each forge nests in its own way.
func complaint(data []byte) string {
	var fields map[string]json.RawMessage
	_ = json.Unmarshal(data, &fields) // a proxy's page has none
	var parts []string
	for _, name := range []string{"message", "error", "error_description", "errors"} {
		said := string(fields[name])
		_ = json.Unmarshal(fields[name], &said) // a list or an object is shown as it came
		if said != "" && said != "null" && said != "[]" {
			parts = append(parts, said)
		}
	}
	return strings.Join(parts, ": ")
}
