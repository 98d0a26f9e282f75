package main

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/b3ubot/b3u/internal/sys/sandbox"
	"github.com/b3ubot/b3u/internal/test/fakeapi"
)

const (
	realKey = "sk-decoy-0123456789abcdef"
	// agentTools lets a bash script speak to the gateway and the proxy.
	agentTools = `port=${ANTHROPIC_BASE_URL##*:}
send() {
	exec 3<>/dev/tcp/127.0.0.1/$port
	printf 'POST /v1/messages HTTP/1.0\r\nX-Api-Key: %s\r\nContent-Length: %d\r\n\r\n%s' "$ANTHROPIC_API_KEY" ${#1} "$1" >&3
}
ask() { send '{"model":"other","max_tokens":100,"stream":true,"messages":[{"role":"user","content":"'"$1"'"}]'"$2"'}'; cat <&3; }
tunnel() {
	local user=${HTTPS_PROXY#http://}
	exec 3<>/dev/tcp/127.0.0.1/${HTTPS_PROXY##*:}
	printf 'CONNECT %s HTTP/1.1\r\nHost: %s\r\nProxy-Authorization: Basic %s\r\n\r\n' $1 $1 $(printf %s ${user%@*} | base64) >&3
	read -r _ status _ <&3; echo "tunnel $status"
	[ $status != 200 ] || { printf 'GET / HTTP/1.0\r\n\r\n' >&3; cat <&3; }
}
`
)

// withAgent defines the agent "mine" as a script, and a provider that gives the replies.
func (s *confinedSite) withAgent(script, settings string, replies ...fakeapi.Reply) *fakeapi.Server {
	server := fakeapi.Start(replies...)
	s.Cleanup(server.Close)
	s.env = append(s.env[:len(s.env):len(s.env)], "WORK_KEY="+realKey, "DATABASE_URL=decoy-database")
	s.write("../agent.sh", agentTools+script+"\n")
	s.write("../config/b3u/config.yaml", fmt.Sprintf(`provider: work
providers:
  work: {type: anthropic, model: pinned, base_url: "%s", api_key_env: WORK_KEY, retries: 0}
agents:
  mine: {command: [bash, ~/agent.sh], api: anthropic, env: [MODE=test]}
%s
`, server.URL, settings))
	s.write("value", "1\n")
	return server
}

// standInForAgents defines what the manual's examples of agents name.
func standInForAgents(s site) {
	if err := sandbox.Available(); err != nil {
		s.Skip(err)
	}
	s.write("../config/b3u/config.yaml", `providers: {work: {type: anthropic, model: m, base_url: "http://127.0.0.1:1"}}
agents: {claude-code: {command: [bash, -c, "echo done >notes.txt"], api: anthropic}}
sandbox: {hosts: [packages.example.com]}
`)
}

func (s confinedSite) lacks(text string, unwanted ...string) {
	s.Helper()
	for _, word := range unwanted {
		if strings.Contains(text, word) {
			s.Errorf("%q is in:\n%s", word, text)
		}
	}
}

func (s confinedSite) trail(name string) string {
	s.Helper()
	return s.b3u(0, "trail", name, "--json")
}

// signalAtRequest executes run.dag, and ends that with a signal once the server has so many
// requests. From then on the site has a TMPDIR of its own, for what the run leaves behind.
func (s *confinedSite) signalAtRequest(server *fakeapi.Server, requests int, signal syscall.Signal, flag string) {
	s.Helper()
	s.check(os.Mkdir(s.path("../tmp"), 0o700))
	s.env = append(s.env, "TMPDIR="+s.path("../tmp"))
	b3u, ended := s.command(s.argv("execute", "run.dag", flag)...), make(chan struct{})
	s.check(b3u.Start())
	go func() { _ = b3u.Wait(); close(ended) }()
	until(s.site, ended, func() bool { return len(server.Requests()) == requests })
	s.check(b3u.Process.Signal(signal))
	<-ended
}

func agentGraph(keys string) string {
	return "dag 1\nnode fix tool_call\n  agent = mine\n  prompt = Raise it.\n" + keys + "\nnode review human_gate\nnode apply tool_call\n  tool = apply\nfix -> review -> apply\n"
}

func TestAnAgentIsRepairedAndRedrafted(t *testing.T) {
	onEachSandbox(t, func(s confinedSite) {
		server := s.withAgent(`set -e; cmp - "$B3U_PROMPT"; grep 'Raise it' "$B3U_PROMPT"; [ $MODE = test ]
			ask "round $(cat value)"
			case $(cat value) in
			1) [ -z "$B3U_FEEDBACK" ] ;;
			2) grep 'too low: 2' "$B3U_FEEDBACK" ;;
			3) grep 'one more' "$B3U_FEEDBACK" ;;
			esac
			echo $(($(cat value) + 1)) >value`, "", fakeapi.Reply{Text: "go on", TokensIn: 10, TokensOut: 5})
		s.write("scripts/oracle_gate.sh", `[ $(cat value) -ge 3 ] || { echo "too low: $(cat value)"; exit 1; }`+"\n")
		says(s.site, s.b3u(0, "ask", "Raise it", "--agent", "mine", "--dry-run"), "any file that is not secret")
		s.b3u(3, "ask", "Raise it", "--agent", "mine", "--rehearse", "--repairs", "1")
		graphs, _ := filepath.Glob(s.path(".b3u/asks/*.dag"))
		if len(graphs) != 1 || s.read("value") != "1\n" {
			s.Fatalf("%v, %q", graphs, s.read("value"))
		}
		s.b3u(0, "reject", graphs[0], "--redraft", "--reason", "one more")
		s.b3u(3, "resume")
		s.b3u(0, "approve", graphs[0])
		s.b3u(0, "resume")
		if s.read("value") != "4\n" || len(server.Requests()) != 3 {
			s.Errorf("value %q after %d requests", s.read("value"), len(server.Requests()))
		}
		for _, r := range server.Requests() {
			says(s.site, r.Body, `"model":"pinned"`)
			says(s.site, r.Header.Get("Authorization"), realKey)
		}
		says(s.site, s.b3u(0, "status", graphs[0], "--json"), `"tokens_in":"30"`)
		for _, command := range []string{"status", "runs", "stats"} {
			shown := s.b3u(0, command, graphs[0])
			says(s.site, shown, " 45 tokens")
			s.lacks(shown, "at least")
		}
		egress := s.trail("egress")
		says(s.site, egress, "round 3")
		says(s.site, egress, "go on")
		s.lacks(egress, realKey)
		s.b3u(0, "audit", graphs[0])
	})
}

func TestAnAgentsLastWordsExplainItsProposal(t *testing.T) {
	onEachSandbox(t, func(s confinedSite) {
		s.withAgent(`echo First steps; seq 30; echo 2 >value; echo I raised it`, "", fakeapi.Reply{Text: "Words of the model.\n\n=== FILE note\nhello\n=== END\n"})
		s.b3u(3, "ask", "Raise it")
		graphs, _ := filepath.Glob(s.path(".b3u/asks/*.dag"))
		says(s.site, s.b3u(0, "diff", graphs[0]), "Words of the model")
		s.b3u(3, "ask", "Raise it", "--agent", "mine")
		shown := s.b3u(0, "diff", graphs[0])
		says(s.site, shown, "| I raised it")
		s.lacks(shown, "Words of the model", "First steps")
	})
}

func TestAnAgentFindsItsScriptBesideTheConfiguration(t *testing.T) {
	onEachSandbox(t, func(s confinedSite) {
		s.withAgent("", "  beside: {command: [bash, beside.sh, value, config.yaml], api: anthropic}")
		s.write("../config/b3u/beside.sh", `echo "$2" >"$1"`+"\n")
		s.write("beside.sh", "exit 1\n")
		s.b3u(0, "ask", "Raise it", "--agent", "beside", "--yes")
		if got := s.read("value"); got != "config.yaml\n" {
			s.Errorf("value is %q", got)
		}
	})
}

func TestAnAgentReachesOnlyTheGateway(t *testing.T) {
	onEachSandbox(t, func(s confinedSite) {
		listed := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "a package") }))
		defer listed.Close()
		other := httptest.NewServer(http.NotFoundHandler())
		defer other.Close()
		names, err := net.ListenPacket("udp", "127.0.0.1:0") // stands in for a DNS server
		s.check(err)
		defer names.Close()
		host, otherPort := listed.Listener.Addr().String(), other.Listener.Addr().(*net.TCPAddr).Port
		server := s.withAgent(fmt.Sprintf(`env; ls -A; git log; cat .env ignored blob %[1]s/.env %[1]s/ignored %[2]s/notes ~/notes
			echo planted >%[1]s/value; echo planted >%[1]s/new; echo planted >%[2]s/common/new
			echo >/dev/tcp/127.0.0.1/%[3]d && echo "reached the server"
			echo query >/dev/udp/127.0.0.1/%[4]d
			tunnel 127.0.0.1:%[3]d; tunnel %[5]s
			ask search ',"tools":[{"type":"web_search_20250305","name":"web_search"}]'
			echo 2 >value`, s.path("."), s.home, otherPort, names.LocalAddr().(*net.UDPAddr).Port, host),
			fmt.Sprintf(`sandbox: {hosts: ["%s"], ports: [%d], write: [~/common], unconfined: true}`+"\npass_env: [WORK_KEY]", host, otherPort))
		for _, name := range []string{".env", "ignored", "../notes", "../common/file"} {
			s.write(name, "A=decoy-secret\n")
		}
		s.write("blob", "\x00decoy-secret")
		s.write(".gitignore", "ignored\n")
		s.shell("git init -q; git add value; git commit -qm decoy-history")
		s.write("run.dag", agentGraph("  network = "+host+" example.invalid"))
		says(s.site, s.b3u(2, "execute", "run.dag"), "example.invalid, which is not in sandbox.hosts")
		s.write("run.dag", agentGraph("  network = "+host))
		says(s.site, s.b3u(3, "execute", "run.dag"), fmt.Sprint("it was kept from 127.0.0.1:", otherPort))

		log := s.b3u(0, "logs", "run.dag", "fix")
		for _, want := range []string{"tunnel 403", "tunnel 200", "a package", "runs at the provider"} {
			says(s.site, log, want)
		}
		s.lacks(log, "decoy-", "WORK_KEY", "reached the server")
		if s.read("value")+s.read("new")+s.read("../common/new") != "1\n" || len(server.Requests()) > 0 {
			s.Errorf("something got through: %q, %v", s.read("value"), server.Requests())
		}
		own, err := net.Dial("udp", names.LocalAddr().String())
		s.check(err)
		defer own.Close()
		_, _ = own.Write([]byte("first"))
		first := make([]byte, len("first"))
		if _, _, err := names.ReadFrom(first); err != nil || string(first) != "first" {
			s.Errorf("the name server got %q, %v", first, err)
		}
		tools := s.trail("tools")
		says(s.site, tools, `"tool":"gateway"`)
		says(s.site, tools, fmt.Sprintf(`"args":["127.0.0.1:%d"],"outcome":"refused"`, otherPort))
		says(s.site, tools, `"sent":18,"received":`)
	})
}

func TestAnAgentsFaultsAreNamed(t *testing.T) {
	const loop = "echo 2 >value; while :; do ask again; done"
	onEachSandbox(t, func(site confinedSite) {
		for name, c := range map[string]struct {
			script, keys, flag string
			reply              fakeapi.Reply
			want               string
			requests           int
		}{
			"hangs":        {"echo 2 >value; sleep 6000", "  timeout = 1s", "", fakeapi.Reply{}, "timed out", 0},
			"turns":        {loop, "  turns = 2", "", fakeapi.Reply{Text: "more"}, "it used all its turns (2)", 2},
			"budget":       {loop, "", "--max-tokens=1000", fakeapi.Reply{Text: "more", TokensIn: 500, TokensOut: 50}, "--max-tokens", 1},
			"a wrong key":  {loop, "", "", fakeapi.Reply{Status: 401, Text: "no such key " + realKey}, "$WORK_KEY", 1},
			"killed":       {`echo 2 >value; send '{"stream":true}'; grep -m1 text_delta <&3; kill -9 $$`, "", "", fakeapi.Reply{Text: "half", Ending: fakeapi.Stalled}, "exit status 137", 1},
			"cut off":      {"ask once; exit 1", "", "", fakeapi.Reply{Text: "half", Ending: fakeapi.Dropped}, "the reply broke off", 1},
			"a tool":       {`ask x ',"mcp_servers":[{}]'; exit 1`, "", "", fakeapi.Reply{}, "tools that run at the provider", 0},
			"no change":    {"echo 'It is fine.'", "", "", fakeapi.Reply{}, "It is fine.", 0},
			"out of scope": {"echo x >other", "  files = value", "", fakeapi.Reply{}, "other", 0},
		} {
			site.Run(name, func(t *testing.T) {
				s := confinedSite{newSite(t), site.env}
				server := s.withAgent(c.script, "", c.reply)
				s.write("run.dag", agentGraph(c.keys))
				output := s.b3u(1, strings.Fields("execute run.dag --yes "+c.flag)...)
				says(s.site, output, c.want)
				if strings.Contains(s.read("run.dag"), "@cause = no-change") != (name == "no change") {
					t.Errorf("the cause is wrong in:\n%s", s.read("run.dag"))
				}
				egress := s.read("../state/egress.jsonl")
				s.lacks(output+egress, realKey)
				sent, recorded := len(server.Requests()), strings.Count(egress, `"type":"request"`)
				if ended := strings.Count(egress, `"outcome":`); sent != c.requests || recorded != sent || ended != sent || s.read("value") != "1\n" {
					t.Errorf("%d sent, %d recorded, %d ended, value %q", sent, recorded, ended, s.read("value"))
				}
			})
		}
	})
}

func TestABrokenStreamKeepsTheOtherRepliesCounts(t *testing.T) {
	onEachSandbox(t, func(s confinedSite) {
		s.withAgent("ask first; ask second; echo 2 >value", "", fakeapi.Reply{Text: "one", TokensIn: 1000, TokensOut: 500}, fakeapi.Reply{Text: "half", Ending: fakeapi.Dropped})
		s.write("run.dag", agentGraph(""))
		says(s.site, s.b3u(0, "execute", "run.dag", "--yes"), "at least 1500 tokens")
		says(s.site, s.read("run.dag"), "@tokens_in = 1000\n")
		says(s.site, s.read("run.dag"), "@tokens_out = 500\n")
	})
}

func TestAnAgentEndsWithB3uAndStartsOver(t *testing.T) {
	onEachSandbox(t, func(s confinedSite) {
		server := s.withAgent(`ask first; echo $(($(cat value) + 1)) >value; ask second | grep -q message_stop`, "",
			fakeapi.Reply{Text: "one", TokensIn: 100, TokensOut: 1}, fakeapi.Reply{Ending: fakeapi.Stalled}, fakeapi.Reply{Text: "ok", TokensIn: 10, TokensOut: 1})
		s.write("run.dag", agentGraph(""))
		s.signalAtRequest(server, 2, syscall.SIGKILL, "--yes")
		says(s.site, s.read("../state/egress.jsonl"), "second")

		s.b3u(0, "execute", "run.dag", "--yes")
		says(s.site, s.read("run.dag"), "@tokens_in = 120")
		left, _ := filepath.Glob(s.path("../tmp/b3u-*/*"))
		if s.read("value") != "2\n" || len(left) > 0 {
			s.Errorf("value %q, and left: %v", s.read("value"), left)
		}
	})
}

func TestAnAgentsRequestIsChargedHoweverB3uEnds(t *testing.T) {
	onEachSandbox(t, func(site confinedSite) {
		for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL} {
			site.Run(signal.String(), func(t *testing.T) {
				s := confinedSite{newSite(t), site.env}
				server := s.withAgent("ask "+strings.Repeat("word", 1000), "", fakeapi.Reply{Ending: fakeapi.Stalled}, fakeapi.Reply{Text: "ok", TokensIn: 10, TokensOut: 5})
				s.write("run.dag", agentGraph(""))
				s.signalAtRequest(server, 1, signal, "--max-tokens=1500")
				says(s.site, s.b3u(1, "resume"), "of 1500 tokens are spent")
				if sent := len(server.Requests()); sent != 1 {
					t.Errorf("%d requests of 1,000 tokens were sent", sent)
				}
				s.b3u(1, "resume", "--max-tokens=100000") // it changes nothing
				for _, command := range []string{"status", "runs", "stats"} {
					says(s.site, s.b3u(0, command, "run.dag"), "at least 15 tokens")
				}
			})
		}
	})
}

// until waits for a condition, and fails if the process that should bring it about ends.
func until(s site, ended <-chan struct{}, condition func() bool) {
	for !condition() {
		select {
		case <-ended:
			s.Fatal("b3u ended early")
		case <-time.After(5 * time.Millisecond):
		}
	}
}

func TestAgentsCompeteAndWorkInBatches(t *testing.T) {
	onEachSandbox(t, func(s confinedSite) {
		s.withAgent(`ask hello; case $(cat) in *"candidate 1 of"*) exit 1 ;; *"candidate 2 of"*) echo 2 >value ;; *) echo 3 >value ;; esac`, "", fakeapi.Reply{Text: "ok"})
		s.write("scripts/oracle_gate.sh", "grep -q '[3-9]' value\n")
		s.b3u(0, "ask", "Raise it", "--agent", "mine", "--candidates", "3", "--yes")
		s.write("../template.dag", agentGraph(""))
		s.write("../a/value", "1\n")
		s.write("../b/value", "1\n")
		s.b3u(0, "batch", "../template.dag", "../a", "../b", "--yes")
		if got := s.read("value") + s.read("../a/value") + s.read("../b/value"); got != "3\n3\n3\n" {
			s.Errorf("got %q", got)
		}
	})
}

func TestACommandThatProposesGetsFeedbackAndListedHosts(t *testing.T) {
	onEachSandbox(t, func(s confinedSite) {
		listed := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "a package") }))
		defer listed.Close()
		s.write("../config/b3u/config.yaml", "sandbox: {hosts: [127.0.0.1]}\n")
		s.write("bump.sh", agentTools+"tunnel "+listed.Listener.Addr().String()+` | grep 'a package' >fetched; [ -z "$B3U_FEEDBACK" ] || grep -o 'wants .*' "$B3U_FEEDBACK" >value`+"\n")
		s.write("run.dag", `dag 1
node bump tool_call
  run = bash bump.sh
  propose = true
  sandbox = true
  network = 127.0.0.1
node check oracle_gate
  script = test -e value || { printf 'want%s more\n' s; exit 1; }
  proposal = bump
  repair = bump
node review human_gate
node apply tool_call
  tool = apply
bump -> check -> review -> apply
`)
		s.b3u(0, "execute", "run.dag", "--yes")
		if got := s.read("value") + s.read("fetched"); got != "wants more\na package\n" {
			s.Errorf("got %q", got)
		}
	})
}
