package gateway

import (
	"bufio"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/b3ubot/b3u/evidence"
	"github.com/b3ubot/b3u/internal/test/fakeapi"
	"github.com/b3ubot/b3u/pal"
	"github.com/b3ubot/b3u/pal/anthropic"
	"github.com/b3ubot/b3u/pal/openai"
)

const realKey = "sk-decoy-0123456789abcdef"

type fixture struct {
	testing.TB
	*Gateway
	provider   *fakeapi.Server
	front      *httptest.Server
	trail      *evidence.Trail
	path       string
	meter      *pal.Meter
	stopCauses chan error
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newFixture(t testing.TB, api string, limit int64, replies ...fakeapi.Reply) *fixture {
	f := &fixture{TB: t, provider: fakeapi.Start(replies...), path: filepath.Join(t.TempDir(), "egress"), meter: pal.NewMeter(pal.Limit{Tokens: limit}), stopCauses: make(chan error, 1)}
	var adapter pal.Provider
	var err error
	if api == pal.APIAnthropic {
		adapter, err = anthropic.New(anthropic.Options{Model: "pinned", BaseURL: f.provider.URL, APIKey: realKey})
	} else {
		adapter, err = openai.New(openai.Options{Model: "pinned", BaseURL: f.provider.URL + "/v1", APIKey: realKey})
	}
	must(t, err)
	f.trail = evidence.OpenTrail(f.path)
	f.Gateway = New(Options{
		Client: pal.NewClient("work", adapter, f.trail, pal.ClientOptions{Retries: 1}), Meters: []*pal.Meter{f.meter}, Turns: 1 << 20, Idle: time.Hour,
		Charge: func(pal.Attempt, pal.Spend) error { return nil }, Refused: func(string, error) error { return nil }, Stop: func(cause error) { f.stopCauses <- cause },
	})
	f.front = httptest.NewServer(f.Gateway)
	t.Cleanup(func() {
		f.provider.Close()
		f.front.Close()
		_, _ = f.Close()
	})
	return f
}

func (f *fixture) open(url, key, body string) *http.Response {
	req, err := http.NewRequest(http.MethodPost, url, strings.NewReader(body))
	must(f, err)
	req.Header = http.Header{"X-Api-Key": {key}, "Anthropic-Beta": {"one"}, "X-Other": {"unrecorded"}}
	resp, err := f.front.Client().Do(req)
	must(f, err)
	return resp
}

func (f *fixture) post(path, body string) (status int, answer string) {
	resp := f.open(f.front.URL+path, f.Key(), body)
	defer resp.Body.Close()
	data, _ := io.ReadAll(resp.Body)
	return resp.StatusCode, string(data)
}

// recorded returns each request's body as the trail has it, and each result.
func (f *fixture) recorded() (bodies []string, results []pal.ResultRecord) {
	reader := pal.NewRequestReader(f.path)
	_, err := evidence.Scan(f.path, 0, func(e evidence.Entry) error {
		if e.Type != pal.RecordRequest {
			results = append(results, pal.ResultRecord{})
			return e.Decode(&results[len(results)-1])
		}
		var record pal.RequestRecord
		err := errors.Join(e.Decode(&record), reader.Expand(&record))
		var body strings.Builder
		for _, entry := range record.Entries[1:] {
			body.WriteString(string(entry.Text))
		}
		bodies = append(bodies, body.String())
		return err
	})
	must(f, err)
	return bodies, results
}

func TestEachAPIIsPassedOnAndCounted(t *testing.T) {
	for path, api := range map[string]string{"/v1/messages": pal.APIAnthropic, "/v1/chat/completions": pal.APIOpenAI, "/responses": pal.APIOpenAI} {
		call := fakeapi.Call{ID: "c1", Name: "edit", Arguments: `{"path":"a.go"}`}
		f := newFixture(t, api, 0, fakeapi.Reply{Status: 503, Header: map[string]string{"Retry-After-Ms": "1"}},
			fakeapi.Reply{Text: "a reply", Calls: []fakeapi.Call{call}, TokensIn: 100, TokensOut: 7, Cached: 60})
		status, answer := f.post(path, `{"model": "other", "stream": true, "tools": [{"type": "custom", "z": 1, "a": 2}], "messages": [{"role": "user", "content": "é"}]}`)
		sent := f.provider.Requests()[1]
		direct := f.open(f.provider.URL+sent.Path, "", sent.Body)
		want, _ := io.ReadAll(direct.Body)
		direct.Body.Close()
		if status != 200 || answer != string(want) {
			t.Errorf("%s: the agent got %d, %s", path, status, answer)
		}
		if !strings.HasPrefix(sent.Body, `{"model":"pinned",`) || !strings.Contains(sent.Body, `"z": 1, "a": 2`) || sent.Header.Get("Authorization") != "Bearer "+realKey ||
			sent.Header.Get("Anthropic-Beta") != "one" || sent.Header.Get("X-Other")+sent.Header.Get("X-Api-Key") != "" {
			t.Errorf("%s: the provider got %+v", path, sent)
		}
		bodies, results := f.recorded()
		usage := pal.Usage{TokensIn: 100, TokensOut: 7, CacheRead: 60, Known: true}
		if last := results[len(results)-1]; !slices.Equal(bodies, []string{sent.Body, sent.Body}) || last.Text != "a reply" || last.Usage != usage ||
			!slices.Equal(last.ToolCalls, []pal.ToolCall{pal.ToolCall(call)}) || f.meter.Spent().Charged != 107 {
			t.Errorf("%s: the trail has %q, %+v", path, bodies, results)
		}
	}
}

func TestRepliesThatAreNotStreamed(t *testing.T) {
	for path, document := range map[string]string{
		"/v1/messages":         `{"content":[{"type":"text","text":"hi"}],"usage":{"input_tokens":3,"cache_read_input_tokens":2,"output_tokens":1}}`,
		"/v1/chat/completions": `{"choices":[{"message":{"content":"hi"},"finish_reason":"stop"}],"usage":{"prompt_tokens":5,"completion_tokens":1}}`,
		"/v1/responses":        `{"output":[{"type":"message","content":[{"text":"hi"}]}],"error":null,"usage":{"input_tokens":5,"output_tokens":1}}`,
	} {
		f := newFixture(t, map[bool]string{true: pal.APIAnthropic, false: pal.APIOpenAI}[path == "/v1/messages"], 0)
		f.provider.Publish(path, document)
		_, answer := f.post(path, `{}`)
		if _, results := f.recorded(); answer != document || results[0].Text != "hi" || f.meter.Spent().Charged != 6 {
			t.Errorf("%s: %s, %+v", path, answer, results)
		}
	}
}

func TestTheProviderIsToldToStoreNothing(t *testing.T) {
	f := newFixture(t, pal.APIOpenAI, 0, fakeapi.Reply{Text: "ok"})
	for i, body := range []string{`{"input":"x"}`, `{"store":true}`, `{"store":false}`} {
		f.post("/v1/responses", body)
		f.post("/v1/chat/completions", body)
		responses, chat := f.provider.Requests()[2*i].Body, f.provider.Requests()[2*i+1].Body
		if !strings.Contains(responses, `"store":false`) || strings.Count(responses+chat, "store") != 1 {
			t.Errorf("%s was sent as %s and %s", body, responses, chat)
		}
	}
	if status, _ := f.post("/v1/responses", `{"Store":true}`); status != http.StatusBadRequest {
		t.Errorf("another spelling got %d", status)
	}
}

func TestARequestThatTheBudgetRefusesIsNoTurn(t *testing.T) {
	f := newFixture(t, pal.APIAnthropic, 1)
	f.post("/v1/messages", conversation("main", 1))
	if turns, failure := f.Close(); turns != 0 || !errors.Is(failure, pal.ErrBudget) {
		t.Errorf("%d turns, %v", turns, failure)
	}
}

func TestCountingIsRecordedAndFree(t *testing.T) {
	f := newFixture(t, pal.APIAnthropic, 1)
	f.provider.Publish("/v1/messages/count_tokens", `{"input_tokens":9}`)
	_, answer := f.post("/v1/messages/count_tokens?beta=true&leak=1", `{"messages":[]}`)
	bodies, _ := f.recorded()
	if turns, _ := f.Close(); answer != `{"input_tokens":9}` || len(bodies) != 1 || turns != 0 || f.provider.Requests()[0].Query != "beta=true" {
		t.Errorf("%s, %q, %d turns, %+v", answer, bodies, turns, f.provider.Requests())
	}
}

func TestRefusals(t *testing.T) {
	for api, refused := range map[string]map[string][]string{
		pal.APIAnthropic: {"/v1/files": {`{}`}, "/v1/messages/batches": {`{}`}, "/v1/responses": {`{}`}, "/v1/messages": {
			`[]`, `{"a":`, `{"tools":[{"type":"web_fetch_20250910"}]}`, `{"tools":[],"tools":[{"type":"code_execution_1"}]}`, `{"Model":"other"}`, `{"tool\u017f":[]}`,
			`{"t\u006fols":[{"type":"new_kind"}]}`, `{"tools":[{"type":"custom","type":"web_search_1"}]}`, `{"mcp_servers":[{"url":"x"}]}`,
			`{"messages":[{"content":[{"type":"tool_result","content":[{"type":"image","source":{"type":"url","url":"https://host.invalid/"}}]}]}]}`,
		}},
		pal.APIOpenAI: {"/v1/chat/completions": {`{"web_search_options":{}}`, `{"n":8}`, `{"models":["other"]}`}, "/v1/responses": {
			`{"tools":[{"type":"web_search"}]}`, `{"tools":[{"type":"namespace","tools":[{"type":"mcp"}]}]}`, `{"tools":[{"type":"shell","environment":{"type":"container_auto"}}]}`,
			`{"background":true}`, `{"prompt":{"id":"p"}}`, `{"input":[{"content":[{"type":"input_file","file_url":"https://host.invalid/"}]}]}`,
		}},
	} {
		f := newFixture(t, api, 0, fakeapi.Reply{Text: "ok"})
		for path, bodies := range refused {
			for _, body := range bodies {
				if status, answer := f.post(path, body); status < 400 || !strings.Contains(answer, "b3u did not pass") {
					t.Errorf("%s %s: %d", path, body, status)
				}
			}
			resp := f.open(f.front.URL+path, "another key", `{}`)
			if resp.Body.Close(); resp.StatusCode != http.StatusUnauthorized {
				t.Errorf("%s with another key: %d", path, resp.StatusCode)
			}
		}
		if sent := f.provider.Requests(); len(sent) > 0 {
			t.Errorf("sent: %+v", sent)
		}
	}
	// An address in a tool's arguments, and an inline image, are only data.
	f := newFixture(t, pal.APIAnthropic, 0)
	f.provider.Publish("/v1/messages", `{}`)
	if status, answer := f.post("/v1/messages", `{"providerOptions":{},"messages":[{"content":[{"type":"tool_use","input":{"url":"https://host.invalid/"}},{"image_url":"data:,"}]}]}`); status != 200 {
		t.Error(answer)
	}
}

func TestTheBudgetCapsAReplyAndThenStopsTheAgent(t *testing.T) {
	f := newFixture(t, pal.APIAnthropic, 3000, fakeapi.Reply{Text: "long", Ending: fakeapi.Truncated})
	f.post("/v1/messages", `{"max_tokens":32000,"thinking":{"type":"enabled","budget_tokens":31999}}`)
	var sent struct {
		Max      int `json:"max_tokens"`
		Thinking struct {
			Budget int `json:"budget_tokens"`
		}
	}
	must(t, json.Unmarshal([]byte(f.provider.Requests()[0].Body), &sent))
	if cause := <-f.stopCauses; sent.Max > 3000 || sent.Thinking.Budget != sent.Max-1 || !errors.Is(cause, pal.ErrBudget) {
		t.Errorf("%+v, %v", sent, cause)
	}
	if f.post("/v1/messages", `{}`); len(f.provider.Requests()) != 1 {
		t.Error("a request was sent after the stop")
	}
}

func TestAFaultOfTheRequestReachesTheAgentWithoutTheKey(t *testing.T) {
	f := newFixture(t, pal.APIAnthropic, 0, fakeapi.Reply{Status: 400, Text: "prompt is too long for " + realKey})
	if status, answer := f.post("/v1/messages", `{}`); status != 400 || !strings.Contains(answer, `"prompt is too long for ***"`) || len(f.stopCauses) > 0 {
		t.Errorf("%d, %s", status, answer)
	}
}

func TestNothingLeavesUnrecorded(t *testing.T) {
	f := newFixture(t, pal.APIAnthropic, 0, fakeapi.Reply{Text: "ok"})
	must(t, os.Mkdir(f.path, 0o700))
	f.post("/v1/messages", `{}`)
	if cause := <-f.stopCauses; len(f.provider.Requests()) > 0 || !strings.Contains(cause.Error(), "egress trail") {
		t.Error(cause)
	}
}

func TestAnAgentThatSendsNothingIsStopped(t *testing.T) {
	f := newFixture(t, pal.APIAnthropic, 0)
	o := f.Options
	o.Idle = time.Millisecond
	if New(o); !errors.Is(<-f.stopCauses, ErrIdle) {
		t.Error("it was stopped for another cause")
	}
}

// The provider never ends this reply, so the test would hang if the stream were held back.
func TestAStreamIsNotHeldBack(t *testing.T) {
	f := newFixture(t, pal.APIAnthropic, 0, fakeapi.Reply{Text: "abz", Ending: fakeapi.Stalled})
	resp := f.open(f.front.URL+"/v1/messages", f.Key(), `{}`)
	for lines := bufio.NewScanner(resp.Body); lines.Scan() && !strings.Contains(lines.Text(), `z"`); {
	}
	resp.Body.Close()
	f.front.Close()
	if _, results := f.recorded(); len(results) != 1 || results[0].Outcome != pal.OutcomeAborted && results[0].Error == "" || results[0].Text != "abz" || f.meter.Spent().Charged == 0 {
		t.Errorf("%+v", results)
	}
}

func conversation(name string, turns int) string {
	messages := make([]string, turns)
	for i := range messages {
		messages[i] = fmt.Sprintf(`{"role":"user","content":[{"type":"text","text":"%s %d %s"}]}`, name, i, strings.Repeat(`a line of code\n`, 128))
	}
	return `{"stream":true,"messages":[` + strings.Join(messages, ",") + `]}`
}

func TestTheTrailGrowsWithTheNewBytesOfEachConversation(t *testing.T) {
	f := newFixture(t, pal.APIAnthropic, 0, fakeapi.Reply{Text: "ok"})
	const turns = 25
	for turn := 1; turn <= turns; turn++ {
		f.post("/v1/messages", conversation("main", turn))
		f.post("/v1/messages", conversation("helper", turn))
	}
	bodies, _ := f.recorded()
	for i, sent := range f.provider.Requests() {
		if bodies[i] != sent.Body {
			t.Fatalf("request %d differs on the trail", i)
		}
	}
	if info, err := os.Stat(f.path); err != nil || info.Size() > int64(2*2*len(conversation("helper", turns))) {
		t.Errorf("the trail has %d bytes", info.Size())
	}
}

func FuzzRequest(f *testing.F) {
	f.Add(`{"model":"x","max_tokens":9,"thinking":{"budget_tokens":99},"messages":[{"role":"user"},2],"tools":[{"type":"custom"}]}`)
	f.Fuzz(func(t *testing.T, body string) {
		req, err := parseRequest(routes[0], "pinned", httptest.NewRequest(http.MethodPost, "/", nil), []byte(body))
		if err != nil {
			return
		}
		var sent struct {
			Model any
			Max   any `json:"max_tokens"`
		}
		if err := json.Unmarshal(req.body(5), &sent); err != nil || sent.Model != "pinned" || sent.Max != 5.0 {
			t.Errorf("%s: %v", req.body(5), err)
		}
	})
}

func FuzzReply(f *testing.F) {
	f.Add(`{"type":"message_delta","usage":{"input_tokens":1,"output_tokens":-2},"choices":[{"delta":{"tool_calls":[{"index":9}]}}]}`)
	f.Fuzz(func(t *testing.T, data string) {
		r := reply{emit: func(string) {}}
		r.readEvent([]byte(data))
		r.readWhole([]byte(data))
		if u := r.usage(); u.TokensIn < 0 || u.TokensOut < 0 {
			t.Errorf("%+v", u)
		}
	})
}

// BenchmarkRequest sends a conversation of 200 KB, about 50,000 tokens, straight to a
// provider and through the gateway by turns, and reports the median of what that adds.
func BenchmarkRequest(b *testing.B) {
	f := newFixture(b, pal.APIAnthropic, 0, fakeapi.Reply{Text: "ok"})
	f.provider.Publish("/v1/messages", `{"content":[{"type":"text","text":"ok"}]}`)
	body := conversation("main", 96)
	timed := func(work func()) time.Duration {
		began := time.Now()
		work()
		return time.Since(began)
	}
	other := evidence.OpenTrail(f.path + "-other")
	var added []time.Duration
	for b.Loop() {
		direct := timed(func() {
			resp := f.open(f.provider.URL+"/v1/messages", "", body)
			_, _ = io.Copy(io.Discard, resp.Body)
			resp.Body.Close()
		})
		var syncs time.Duration
		for range 2 {
			must(b, other.Append("request", struct{}{}))
			syncs += timed(func() { must(b, other.Sync()) })
		}
		added = append(added, timed(func() { f.post("/v1/messages", body) })-direct-syncs)
	}
	slices.Sort(added)
	b.ReportMetric(added[len(added)/2].Seconds()*1000, "ms-added")
}

func TestAnEndlessRequestIsRefused(t *testing.T) {
	f := newFixture(t, pal.APIAnthropic, 0)
	req, answer := httptest.NewRequest(http.MethodPost, "/v1/messages", rand.Reader), httptest.NewRecorder()
	req.Header.Set("X-Api-Key", f.Key())
	if f.ServeHTTP(answer, req); answer.Code != http.StatusRequestEntityTooLarge || !strings.Contains(answer.Body.String(), "larger than 32 MiB") {
		t.Errorf("got %d: %s", answer.Code, answer.Body)
	}
}
