package main

import (
	"context"
	"encoding/json"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// agentSite is a workspace with a model, a gate and a node that does not end.
func agentSite(t *testing.T) site {
	s := newSite(t)
	s.write("../config/b3u/config.yaml", "provider: mock")
	s.write("b3u.fixtures.yaml", `Lengthen the greeting: {reply: "=== FILE greet.txt\nhello there\n=== END\n", usage: {tokens_in: 100, tokens_out: 7}}`)
	s.write("greet.txt", "hello\n")
	s.write("gate.dag", "dag 1\nnode say tool_call\n  script = seq 5000\nnode ok human_gate\n  question = Go?\nnode ship tool_call\n  script = touch shipped\nsay -> ok -> ship\n")
	s.write("slow.dag", "dag 1\nnode slow tool_call\n  script = sleep 600\n")
	return s
}

type agent struct {
	site
	*mcp.ClientSession
	progress chan string
}

func connectAgent(s site) agent {
	a := agent{site: s, progress: make(chan string, 1000)}
	client := mcp.NewClient(&mcp.Implementation{Name: "test"}, &mcp.ClientOptions{
		ProgressNotificationHandler: func(_ context.Context, r *mcp.ProgressNotificationClientRequest) { a.progress <- r.Params.Message },
	})
	var err error
	a.ClientSession, err = client.Connect(s.Context(), &mcp.CommandTransport{Command: s.command("b3u", "mcp")}, nil)
	s.check(err)
	s.Cleanup(func() { _ = a.Close() })
	return a
}

// uses calls a tool, and demands those texts. The first is "error" for a call that must fail.
func (a agent) uses(tool, arguments string, wants ...string) (said string) {
	a.Helper()
	result, err := a.CallTool(a.Context(), &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(arguments)})
	if said = "error: "; err != nil {
		said += err.Error()
	} else if text := result.Content[0].(*mcp.TextContent).Text; result.IsError {
		said += text
	} else {
		said = text
	}
	if strings.HasPrefix(said, "error: ") != (wants[0] == "error") {
		a.Errorf("%s %s gave %s", tool, arguments, said)
	}
	for _, want := range wants {
		says(a.site, said, want)
	}
	return said
}

func TestMCPTakesAChangeUpToAPerson(t *testing.T) {
	t.Parallel()
	a := connectAgent(agentSite(t))
	a.uses("list", `{}`, `"target":"gate.dag"`, `"nodes":["say","ok","ship"]`)
	a.uses("validate", `{"target":"gate.dag"}`, `"valid":true`)
	a.uses("search", `{"text":"hello greet"}`, `"path":"greet.txt"`)
	var asked struct{ Target string }
	a.check(json.Unmarshal([]byte(a.uses("ask", `{"instruction":"Lengthen the greeting","files":["greet.txt"]}`, `"status":"waiting"`, "A person must decide")), &asked))
	target := `{"target":"` + asked.Target + `"}`
	a.uses("diff", target, "+hello there")
	a.uses("execute", target, `"status":"waiting"`)
	if a.read("greet.txt") != "hello\n" {
		t.Fatal("the file changed with no approval")
	}
	a.expect(0, "b3u", "approve", asked.Target)
	a.uses("execute", target, `"frontier":[]`)
	says(a.site, a.read("greet.txt"), "hello there")

	a.uses("execute", `{"target":"gate.dag"}`, `"status":"waiting"`)
	a.uses("status", `{"target":"gate.dag","run":1}`, `"frontier":["ok"]`)
	a.uses("logs", `{"target":"gate.dag","node":"say","bytes":10}`, `"output":"4999\n5000\n"`, `"omitted_bytes":23883`)
}

func TestMCPStaysWithinItsBounds(t *testing.T) {
	t.Parallel()
	s := agentSite(t)
	s.write("../outside.dag", "dag 1\nnode a tool_call\n  script = touch escaped\n")
	s.write(".env", "PASSWORD=swordfish\n")
	s.write("paid.dag", "dag 1\nnode draft provider_run\n  prompt = Lengthen the greeting\n")
	s.write("once.dag", "dag 1\nnode pay tool_call\n  once = true\n  script = true\n")
	s.check(os.Symlink("../outside.dag", s.path("link.dag")))
	s.check(os.Symlink(".env", s.path("env.dag")))
	s.expect(1, "b3u", "execute", "paid.dag", "--max-tokens", "1")
	a := connectAgent(s)
	a.uses("execute", `{"target":"../outside.dag"}`, "error", "outside the workspace")
	a.uses("execute", `{"target":"link.dag"}`, "error", "outside the workspace")
	a.uses("validate", `{"target":".env"}`, "error", "neither a .dag file nor a step")
	a.uses("validate", `{"target":"env.dag"}`, "error", "neither a .dag file nor a step")
	a.uses("ask", `{"instruction":"greeting","files":["../outside.dag"]}`, "error")
	a.uses("execute", `{"target":"gate.dag","yes":true}`, "error", "yes")
	a.uses("approve", `{"target":"gate.dag"}`, "error")
	a.uses("execute", `{"target":"gate.dag"}`, `"status":"waiting"`)
	a.uses("execute", `{"target":"gate.dag","fresh":true}`, "error", "a person's to decide")
	a.uses("execute", `{"target":"paid.dag"}`, `"cause":"budget"`)
	a.uses("execute", `{"target":"paid.dag","fresh":true}`, "error", "budget")
	a.uses("execute", `{"target":"once.dag"}`, `"status":"done"`)
	a.uses("execute", `{"target":"once.dag","fresh":true}`, "error", "`once`")
}

func TestMCPLeavesASharedBudgetToItsBatch(t *testing.T) {
	t.Parallel()
	s := agentSite(t)
	s.write("../paid.dag", "dag 1\nnode draft provider_run\n  prompt = Lengthen the greeting\n")
	s.expect(1, "b3u", "batch", "../paid.dag", ".", "--max-tokens", "1")
	a := connectAgent(s)
	for range 2 { // the first call must not make the limit the run's own
		a.uses("execute", `{"target":"steps/paid.dag"}`, "error", "shares its batch's budget")
	}
}

func TestMCPKeepsToATemplatesRun(t *testing.T) {
	t.Parallel()
	s := agentSite(t)
	s.write("paid.dag", "dag 1\ntemplate = true\nparams = tone=warm\nnode first tool_call\n  script = echo {{tone}}\nnode draft provider_run\n  prompt = Lengthen the greeting\nfirst -> draft\n")
	s.write("ship.dag", "dag 1\ntemplate = true\nparams = to\nnode ok human_gate\n  question = To {{to}}?\n")
	s.expect(1, "b3u", "execute", "paid.dag", "tone=cold", "--max-tokens", "1")
	a := connectAgent(s)
	a.uses("execute", `{"target":"paid.dag","nodes":["first"],"values":{"tone":"cold"}}`, "error", "budget")
	a.uses("execute", `{"target":"paid.dag","values":{"tone":"warm"}}`, "error", "budget")
	a.uses("execute", `{"target":"paid.dag","values":{"tone":"cold"}}`, `"cause":"budget"`)
	a.uses("execute", `{"target":"paid.dag"}`, `"cause":"budget"`)
	a.uses("status", `{"target":"paid.dag","run":2}`, "error", "no run 2")

	a.uses("execute", `{"target":"ship.dag","values":{"to":"test"}}`, "call execute with this target")
	a.uses("execute", `{"target":"ship.dag"}`, `"status":"waiting"`)
	a.expect(0, "b3u", "approve", "ship.dag")
	a.uses("execute", `{"target":"ship.dag"}`, `"frontier":[]`)
	a.uses("execute", `{"target":"ship.dag","values":{"to":"live"}}`, `"status":"waiting"`)
}

func TestMCPReportsProgressAndIsCancelled(t *testing.T) {
	t.Parallel()
	a := connectAgent(agentSite(t))
	ctx, cancel := context.WithCancel(t.Context())
	params := &mcp.CallToolParams{Name: "execute", Arguments: map[string]any{"target": "slow.dag"}}
	params.SetProgressToken("p")
	go a.CallTool(ctx, params) //nolint:errcheck // it is cancelled
	for <-a.progress != "0 of 1 node done; running slow" {
	}
	cancel()
	awaitOutput(a.site, `"status":"interrupted"`, "runs", "slow.dag", "--json")
	a.uses("status", `{"target":"slow.dag"}`, `"cause":"interrupted"`)
}

func TestMCPStopsWhenItsClientLeaves(t *testing.T) {
	t.Parallel()
	s := agentSite(t)
	server := s.command("b3u", "mcp")
	stdin, err := server.StdinPipe()
	s.check(err)
	s.check(server.Start())
	_, err = stdin.Write([]byte(`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}
{"jsonrpc":"2.0","method":"notifications/initialized"}
{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"execute","arguments":{"target":"slow.dag"}}}
`))
	s.check(err)
	awaitOutput(s, `"status":"running"`, "runs", "slow.dag", "--json")
	s.check(stdin.Close())
	s.check(server.Wait())
	s.prints("status slow.dag --json", `"cause":"interrupted"`)
}

func awaitOutput(s site, want string, args ...string) {
	s.Helper()
	for deadline := time.Now().Add(time.Minute); !strings.Contains(s.expect(0, append([]string{"b3u"}, args...)...), want); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.Fatalf("%v never printed %s", args, want)
		}
	}
}
