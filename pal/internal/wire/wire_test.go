package wire

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"github.com/b3ubot/b3u/pal"
)

func TestMessages(t *testing.T) {
	system, messages, err := Messages(pal.Request{Context: []pal.Entry{
		{Role: pal.User, Text: "a"}, {Role: pal.System, Text: "s"}, {Role: pal.Assistant, Text: " \n"}, {Role: pal.User, Text: "b"},
	}}, "")
	if err != nil || system != "s" || !reflect.DeepEqual(messages, []Message{{Role: pal.User, Text: "a\n\nb"}}) {
		t.Errorf("got %q, %v, %v", system, messages, err)
	}
	if _, _, err := Messages(pal.Request{}, ""); err == nil {
		t.Error("an empty request was accepted")
	}
}

func TestWatchdogCountsOnlyWaiting(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, watchdog := Watch(t.Context(), "peer", time.Minute)
		defer watchdog.Stop()
		r, w := io.Pipe()
		context.AfterFunc(ctx, func() { w.Close() })
		timed := watchdog.Reader(r)
		for range 10 {
			time.AfterFunc(59*time.Second, func() { _, _ = w.Write([]byte("x")) })
			if _, err := timed.Read(make([]byte, 1)); err != nil {
				t.Fatal(watchdog.Err())
			}
			time.Sleep(time.Hour)
		}
		start := time.Now()
		if _, err := timed.Read(make([]byte, 1)); err == nil || time.Since(start) != time.Minute || watchdog.Err() == nil {
			t.Errorf("got %v and %v after %s", err, watchdog.Err(), time.Since(start))
		}
	})
}

func TestRetryAfter(t *testing.T) {
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	at := func(d time.Duration) []string { return []string{now.Add(d).Format(http.TimeFormat)} }
	for _, c := range []struct {
		header http.Header
		want   time.Duration
	}{
		{http.Header{}, 0},
		{http.Header{"Retry-After": {"1.5"}}, 1500 * time.Millisecond},
		{http.Header{"Retry-After": {"9"}, "Retry-After-Ms": {"20"}}, 20 * time.Millisecond},
		{http.Header{"Retry-After": at(time.Minute)}, time.Minute},
		{http.Header{"Retry-After": at(-time.Minute)}, 0},
		{http.Header{"Retry-After": at(time.Hour + time.Second), "Date": at(time.Hour)}, time.Second},
		{http.Header{"Retry-After": {"-3"}}, 0},
		{http.Header{"Retry-After": {"NaN"}}, 0},
		{http.Header{"Retry-After": {"1e30"}}, 365 * 24 * time.Hour},
	} {
		if got := retryAfter(c.header, now); got != c.want {
			t.Errorf("%v: got %s, want %s", c.header, got, c.want)
		}
	}
}

func TestLastingFaultsUnderPassingStatuses(t *testing.T) {
	for _, c := range []struct {
		status    int
		body, fix string
	}{
		{429, `{"error":{"type":"insufficient_quota","message":"no"}}`, "credit"},
		{429, `{"error":{"type":"rate_limit_error","message":"no","details":{"error_code":"enforced_spend_limit_reached"}}}`, "spending limit"},
		{500, `{"error":{"code":500,"type":"exceed_context_size_error","message":"no"}}`, "smaller files"},
	} {
		got := Peer{}.Classify(ParseFault(c.status, []byte(c.body)))
		if got.Transient || got.RateLimited || !strings.Contains(got.Fix, c.fix) || !strings.HasSuffix(got.Cause, ": no") {
			t.Errorf("%s: got %+v", c.body, *got)
		}
	}
}

func TestFaultsInEachProvidersWords(t *testing.T) {
	const google = `[{"error":{"code":429,"message":"Quota exceeded.","status":"RESOURCE_EXHAUSTED","details":[{"violations":[{"quotaId":"GenerateRequestsPer%sPerProjectPerModel"}]},{"retryDelay":"41s"}]}}]`
	limited := func(wait time.Duration) pal.Error {
		return pal.Error{Transient: true, RateLimited: true, RetryAfter: wait}
	}
	for _, c := range []struct {
		status          int
		body, said, fix string
		want            pal.Error
	}{
		{429, fmt.Sprintf(google, "Minute"), "Requests: Quota exceeded.", "later", limited(41 * time.Second)},
		{429, fmt.Sprintf(google, "Day"), "Requests: Quota exceeded.", "until it resets", pal.Error{}},
		{400, `[{"error":{"message":"API key not valid."}}]`, "not valid.", "the key", pal.Error{}},
		{429, `{"error":{"message":"Please try again in 1m2.5s."}}`, "2.5s.", "later", limited(62500 * time.Millisecond)},
		{429, `{"error":{"code":"429","message":"Please retry after 6 seconds."}}`, "seconds.", "later", limited(6 * time.Second)},
		{429, `{"error":{"message":"Request too large for m on tokens per min"}}`, "per min", "smaller files", pal.Error{ContextExceeded: true}},
		{400, `{"error":{"message":"Provider returned error","metadata":{"raw":"prompt is too long"}}}`, "too long", "smaller files", pal.Error{ContextExceeded: true}},
		{404, `{"error":{"message":"This model is only supported in v1/responses and not in v1/chat/completions."}}`, "completions.", "api: responses", pal.Error{}},
		{404, `{"error":{"message":"model toolbox not found"}}`, "not found", "check the provider's model", pal.Error{}},
	} {
		got := *Peer{KeyFix: "check the key"}.Classify(ParseFault(c.status, []byte(c.body)))
		c.want.Cause, c.want.Fix = got.Cause, got.Fix
		if got != c.want || !strings.HasSuffix(got.Cause, c.said) || !strings.Contains(got.Fix, c.fix) {
			t.Errorf("%s: got %#v", c.body, got)
		}
	}
}

func TestNoResponse(t *testing.T) {
	serve := func(start func(*httptest.Server), handler http.HandlerFunc) string {
		server := httptest.NewUnstartedServer(handler)
		server.Config.ErrorLog = log.New(io.Discard, "", 0)
		start(server)
		t.Cleanup(server.Close)
		return server.URL
	}
	hangUp := serve((*httptest.Server).Start, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	silent := serve((*httptest.Server).Start, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	for _, c := range []struct {
		url, fix  string
		idle      time.Duration
		transient bool
	}{
		{hangUp, "server is running", 0, true},
		{silent, "idle_timeout", 20 * time.Millisecond, true},
		{strings.Replace(hangUp, "http:", "https:", 1), "does not speak TLS", 0, false},
		{serve((*httptest.Server).StartTLS, http.NotFound), "certificate", 0, false},
	} {
		endpoint, err := NewEndpoint(Settings{Model: "m", BaseURL: c.url, IdleTimeout: c.idle})
		if err != nil {
			t.Fatal(err)
		}
		req, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, c.url, nil)
		resp, err := endpoint.Do(req)
		if err == nil {
			resp.Body.Close()
		}
		if got, ok := errors.AsType[*pal.Error](err); !ok || got.Transient != c.transient || !strings.Contains(got.Fix, c.fix) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func FuzzFault(f *testing.F) {
	const key = "dummy-key"
	f.Add(401, `{"error":{"message":"bad dummy\u002dkey"}}`)
	f.Add(0, `{"error":{"code":429,"details":[]}}`)
	f.Add(502, strings.Repeat("\xff", 395)+key+"\n")
	f.Fuzz(func(t *testing.T, status int, body string) {
		e := Peer{Name: "peer", KeyFix: "fix", Secrets: []string{key}}.Classify(ParseFault(status, []byte(body)))
		if strings.Contains(e.Cause, key) || strings.Contains(e.Cause, "\n") || !utf8.ValidString(e.Cause) ||
			utf8.RuneCountInString(e.Cause) > 500 || e.Fix == "" || (e.RateLimited && !e.Transient) {
			t.Errorf("got %+v", *e)
		}
	})
}
