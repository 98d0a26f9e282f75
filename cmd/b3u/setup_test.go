package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/b3ubot/b3u/internal/test/fakeapi"
)

// machine is a site whose PATH and model servers are the test's own, so that
// init finds nothing real.
type machine struct {
	site
	ollama, llama *fakeapi.Server
	env           []string
}

func newMachine(t *testing.T) *machine {
	m := &machine{site: newSite(t), ollama: fakeapi.Start(), llama: fakeapi.Start()}
	t.Cleanup(m.ollama.Close)
	t.Cleanup(m.llama.Close)
	m.write("Makefile", "test:\n\ttest -e Makefile\n")
	m.check(os.Mkdir(m.home+"/bin", 0o755))
	bash, err := exec.LookPath("bash")
	m.check(errors.Join(err, os.Symlink(bash, m.home+"/bin/bash")))
	m.env = append(hermetic(m.home), "PATH="+m.home+"/bin",
		"OLLAMA_HOST="+strings.TrimPrefix(m.ollama.URL, "http://127.0.0.1"), "LLAMA_ARG_PORT="+strings.TrimPrefix(m.llama.URL, "http://127.0.0.1:"))
	return m
}

func (m *machine) userFile() string { return filepath.Join(m.home, "config/b3u/config.yaml") }

func (m *machine) configure(content string) {
	writeTree(m.T, filepath.Dir(m.userFile()), map[string]string{"config.yaml": content})
}

func (m *machine) configured() string {
	data, _ := os.ReadFile(m.userFile())
	return string(data)
}

// b3u demands the exit code, and output that matches the pattern.
func (m *machine) b3u(code int, pattern string, args ...string) {
	m.Helper()
	cmd := exec.Command("b3u", args...)
	cmd.Dir, cmd.Env = m.path("."), m.env
	output, _ := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != code || !regexp.MustCompile("(?s)"+pattern).Match(output) {
		m.Fatalf("%v: %v, want %d and %q in\n%s", args, cmd.ProcessState, code, pattern, output)
	}
}

func TestInitOffersWhatTheMachineHas(t *testing.T) {
	m := newMachine(t)
	m.b3u(0, "init --yes", "init")
	if len(m.ollama.Requests())+len(m.llama.Requests()) > 0 {
		t.Error("it probed although nobody could say yes")
	}
	m.b3u(0, "found no provider", "init", "--yes")
	m.b3u(0, "--provider human", "init", "--yes")
	m.b3u(2, "nothing on this machine points to", "init", "--provider", "ollama")

	m.ollama.Publish("/v1/models", `{"data":[{"id":"nomic-embed-text:latest"},{"id":"big:cloud"},{"id":"coder:7b"}]}`)
	m.llama.Publish("/v1/models", `{"data":[{"id":"a, b: {c}.gguf","meta":{"n_ctx":8192}}]}`)
	m.check(os.WriteFile(m.home+"/bin/claude", []byte("#!/bin/sh\n: >\"$0.ran\"\n"), 0o755))
	m.env = append(m.env, "OPENAI_API_KEY=dummy-key-0123456789")
	for _, c := range [][2]string{{"n\n", ""}, {"9\n2\n", "provider: llamacpp\nproviders:\n" +
		"  llamacpp: {type: openai, model: 'a, b: {c}.gguf', base_url: '" + m.llama.URL + "/v1', context_window: 8192}\n"}} {
		s := onTerminal(t, m.path("."), m.env, "init")
		for _, offer := range []string{"1  Ollama with coder:7b", "2  llama.cpp", "3  a key in $OPENAI_API_KEY", "4  Claude Code"} {
			s.answer(offer, "")
		}
		s.answer("Use which?", c[0])
		if s.ends(0); m.configured() != c[1] || strings.Contains(s.screen, "dummy-key") {
			t.Fatalf("it wrote\n%s\nafter\n%s", m.configured(), s.screen)
		}
	}
	m.b3u(0, `"provider":"llamacpp"}`, "init", "--yes", "--json")
	m.b3u(2, "llamacpp is chosen already", "init", "--provider", "openai")
	if _, err := os.Stat(m.home + "/bin/claude.ran"); err == nil || m.ollama.Requests()[0].Header.Get("Authorization") != "" {
		t.Error("it ran a program or sent a key")
	}
}

func TestInitKeepsTheUsersFile(t *testing.T) {
	m := newMachine(t)
	m.env = append(m.env, "ANTHROPIC_API_KEY=dummy-key-0123456789", "ANTHROPIC_BASE_URL="+m.llama.URL)
	entry := "anthropic: {type: anthropic, model: claude-sonnet-5-5, base_url: '" + m.llama.URL + "', api_key_env: ANTHROPIC_API_KEY}"
	for before, after := range map[string]string{
		"# mine\njobs: 3": "# mine\njobs: 3\nprovider: anthropic\nproviders:\n  " + entry + "\n",
		"providers:\n":    "providers:\n  " + entry + "\nprovider: anthropic\n",
		"\ufeffproviders: # all\r\n    a: {type: mock}\r\n": "\ufeffproviders: # all\r\n    " + entry + "\r\n    a: {type: mock}\r\nprovider: anthropic\r\n",
	} {
		m.configure(before)
		if m.b3u(0, "added +provider anthropic", "init", "--provider", "anthropic"); m.configured() != after {
			t.Errorf("%q became %q", before, m.configured())
		}
	}
	const flow = "{providers: {a: {type: mock}}}\n"
	m.configure(flow)
	if m.b3u(2, "left as it is.*"+regexp.QuoteMeta(entry), "init", "--provider", "anthropic"); m.configured() != flow {
		t.Errorf("it became %q", m.configured())
	}
}

func TestDoctorCallsTheProviderOnce(t *testing.T) {
	m := newMachine(t)
	m.configure("provider: p\nproviders:\n  p: {type: openai, model: m, context_window: 64000, base_url: '" + m.llama.URL + "/v1',\n" +
		"    effort: low, headers: {X-Api-Key: 'Key ${GATEWAY}'}, extra_body: {top_k: 3, since: 2024-01-01}}\n")
	m.b3u(1, "FAIL  provider p: the variable GATEWAY, which its header x-api-key needs", "doctor", "--call")

	m.env = append(m.env, "GATEWAY=dummy-gate")
	m.llama.Publish("/v1/models", `{"data":[{"id":"m","max_model_len":32768}]}`)
	m.llama.Script(fakeapi.Reply{Calls: []fakeapi.Call{{ID: "1", Name: "ping", Arguments: "{}"}}, TokensIn: 31, TokensOut: 7})
	m.b3u(0, "ok    tools: the model made.*31 tokens in, 7 out.*warn  context: 32768 .*context_window: 32768", "doctor", "--call")
	sent := m.llama.Requests()
	if len(sent) != 2 || sent[0].Header.Get("X-Api-Key") != "Key dummy-gate" || !regexp.MustCompile(`effort":"low".*"since":"2024-01-01".*"top_k":3`).MatchString(sent[0].Body) {
		t.Errorf("the server got %+v", sent)
	}

	m.llama.Script(fakeapi.Reply{Status: 400, Text: "m does not support tools"}, fakeapi.Reply{Text: "PING"})
	m.b3u(0, "warn  tools: the server refused tools", "doctor", "--call")
	m.b3u(0, `request .*\[user\]\n +This is a test.*reply with the word PING.*\[reply\]\n +PING`, "trail", "egress", "--last", "2", "--full")
	m.b3u(0, `"repeat":\[0,1\].*"whole":{"entries":\[{"role":"user","text":"This is a test`, "trail", "egress", "--last", "2", "--full", "--json")

	m.llama.Script(fakeapi.Reply{Status: 429, Text: "slow down, dummy-gate"})
	m.b3u(1, `FAIL  call: .*slow down, \*\*\*`, "doctor", "--call")
}
