//go:build models

package main

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"strings"
	"testing"

	"github.com/b3ubot/b3u/evidence"
	"github.com/b3ubot/b3u/pal"
	"github.com/b3ubot/b3u/pal/anthropic"
	"github.com/b3ubot/b3u/pal/openai"
	"github.com/b3ubot/b3u/pal/paltest"
)

// TestModels checks the wire, the usage and the cut against real servers, one at a
// time. The model is too small to be asked for more.
func TestModels(t *testing.T) {
	home := t.TempDir()
	var gguf string
	t.Run("Ollama", func(t *testing.T) {
		var s modelServer
		s, gguf = startOllama(t, home)
		s.adapters(t)
		s.commands(t, "ollama", "model: ask, extra_body: {temperature: 0}", "OLLAMA_HOST="+s.url, "LLAMA_ARG_PORT="+freePort(t))
	})
	t.Run("llama.cpp", func(t *testing.T) {
		if gguf == "" {
			t.Fatal("Ollama has not converted the model")
		}
		s := startLlama(t, home, gguf)
		s.adapters(t)
		s.commands(t, "llamacpp", `model: tools, tools: false, extra_body: {grammar: 'root ::= "=== FILE a.txt\nhello\n=== END\n"'}`,
			"OLLAMA_HOST=127.0.0.1:"+freePort(t), "LLAMA_ARG_PORT="+s.port)
	})
}

func (s modelServer) adapters(t *testing.T) {
	for _, api := range []string{"chat", "responses", "messages"} {
		r := realAPI{s.url, api}
		t.Run(api, func(t *testing.T) {
			t.Run("contract", r.contract)
			t.Run("a tool call and its result", r.toolCall)
			t.Run("an oversized prompt", r.oversized)
		})
	}
	t.Run("a conversation that outgrows the context", realAPI{s.url, "chat"}.longConversation)
}

func (s modelServer) commands(t *testing.T, name, entry string, env ...string) {
	t.Run("init, doctor and ask", func(t *testing.T) {
		m := newMachine(t)
		m.env = append(m.env, env...)
		m.b3u(0, "added +provider "+name, "init", "--provider", name)
		m.b3u(0, "ok    provider "+name, "doctor")
		m.configure("provider: p\nproviders:\n  p: {type: openai, max_output_tokens: 40, base_url: '" + s.url + "/v1', " + entry + "}\n")
		m.b3u(0, fmt.Sprintf(`explores in text.*usage: \d+ tokens in.*context: %d tokens`, serverContext), "doctor", "--call")
		m.write("a.txt", "old\n")
		if m.b3u(0, `\d+ tokens`, "ask", "Say hello", "a.txt", "--yes"); m.read("a.txt") != "hello\n" {
			t.Errorf("a.txt holds %q", m.read("a.txt"))
		}
		m.b3u(0, "", "audit")
	})
}

type realAPI struct{ url, api string }

func (r realAPI) provider(t *testing.T, model string) (p pal.Provider) {
	var err error
	const extra = `{"temperature":0}`
	if r.api == "messages" {
		p, err = anthropic.New(anthropic.Options{Model: model, BaseURL: r.url, ExtraBody: extra})
	} else {
		p, err = openai.New(openai.Options{Model: model, BaseURL: r.url + "/v1", ExtraBody: extra, Responses: r.api == "responses"})
	}
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func prompt(text string, replyTokens int64) pal.Request {
	return pal.Request{Context: []pal.Entry{{Role: pal.User, Text: text}}, Budget: pal.Budget{MaxOutputTokens: replyTokens}}
}

// steered caps each reply, and may put another prompt in the request's place.
type steered struct {
	pal.Provider
	prompt string
	tokens int64
}

func (s steered) Run(ctx context.Context, req pal.Request) iter.Seq2[pal.Response, error] {
	if req.Budget.MaxOutputTokens = s.tokens; s.prompt != "" {
		req = prompt(s.prompt, s.tokens)
	}
	return s.Provider.Run(ctx, req)
}

func (r realAPI) contract(t *testing.T) {
	asking := func(r realAPI, text string, tokens int64) func(*testing.T, pal.Request) pal.Provider {
		return func(t *testing.T, _ pal.Request) pal.Provider { return steered{r.provider(t, "tools"), text, tokens} }
	}
	const story = "Write a very long story about a lighthouse."
	paltest.Run(t, paltest.Subject{
		Live:       true,
		Replying:   func(t *testing.T, req pal.Request, _ string) pal.Provider { return asking(r, "", 30)(t, req) },
		Failing:    asking(realAPI{r.url + "/nowhere", r.api}, "", 30),
		Stalling:   asking(r, story, 1000),
		Truncating: asking(r, story, 16),
	})
}

func reading(text string) pal.Request {
	req := prompt(text, 60)
	req.Tools = []pal.Tool{{Name: "read", Description: "Read a file.", Schema: `{"type":"object","properties":{"path":{"type":"string","enum":["a.txt"]}},"required":["path"]}`}}
	req.ToolsInText = "To read a file, say READ."
	return req
}

func (r realAPI) toolCall(t *testing.T) {
	req := reading("Read a.txt")
	first, err := pal.Collect(t.Context(), r.provider(t, "tools"), req)
	if err != nil || len(first.ToolCalls) == 0 || first.ToolCalls[0].Name != "read" || !strings.Contains(first.ToolCalls[0].Arguments, `"a.txt"`) {
		t.Fatalf("got %+v, %v", first, err)
	}
	const words = 200
	turn := first.Turn()
	turn.Results = []pal.Result{{Text: pal.Verbatim(strings.Repeat(" word", words))}}
	req.Turns, req.Budget.MaxOutputTokens = []pal.Turn{turn}, 16
	second, err := pal.Collect(t.Context(), r.provider(t, "tools"), req)
	if err != nil || !first.Usage.Known || first.Usage.TokensOut == 0 || second.Usage.TokensIn < first.Usage.TokensIn+words {
		t.Errorf("the result was not read: %+v, then %+v, %v", first.Usage, second, err)
	}
	t.Logf("%+v, then %+v", first.Usage, second.Usage)
}

// oversized sends JSON whose bytes would fit, at four a token.
func (r realAPI) oversized(t *testing.T) {
	reply, err := pal.Collect(t.Context(), r.provider(t, "tools"), prompt(strings.Repeat(`{"a":[1,2,3]},`, 400), 16))
	if e, ok := errors.AsType[*pal.Error](err); !ok || !e.ContextExceeded || e.Transient {
		t.Errorf("got %+v, %v", reply, err)
	}
	t.Log(err)
}

// longConversation starts, as after a resume, with more than fits. Ollama's model
// "plain" refuses tools too.
func (r realAPI) longConversation(t *testing.T) {
	trail := evidence.OpenTrail(t.TempDir() + "/egress.jsonl")
	defer trail.Close()
	req := reading("Find the bug.")
	for i := range 8 {
		req.Turns = append(req.Turns, pal.Turn{Text: "READ", Results: []pal.Result{{Text: pal.Verbatim(strings.Repeat(fmt.Sprint(" word", i), 200))}}})
	}
	req.Budget.MaxOutputTokens = 8
	var causes []string
	reply, err := pal.NewClient("p", r.provider(t, "plain"), trail, pal.ClientOptions{}).Call(t.Context(), req, pal.CallOptions{
		OnAttempt: func(a pal.Attempt) error { causes = append(causes, a.Cause); return nil },
	})
	if err != nil || !strings.Contains(fmt.Sprint(causes), "fewer results") || reply.Usage.TokensIn >= serverContext {
		t.Errorf("got %+v, %v", reply, err)
	}
	t.Logf("%q, then %+v", causes, reply.Usage)
}
