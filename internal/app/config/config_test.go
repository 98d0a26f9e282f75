package config

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/spf13/pflag"

	"github.com/b3ubot/b3u/pal"
)

// setUp makes a home and a workspace, with those of the two files that are not empty.
func setUp(t testing.TB, user, workspace string) (home string, o Options) {
	home, o.Workspace = t.TempDir(), t.TempDir()
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "B3U_") || strings.HasPrefix(name, "XDG_") {
			t.Setenv(name, "")
		}
	}
	t.Setenv("HOME", home)
	for path, content := range map[string]string{home + "/.config/b3u/config.yaml": user, o.Workspace + "/b3u.yaml": workspace} {
		if content != "" {
			must(t, os.MkdirAll(filepath.Dir(path), 0o700))
			must(t, os.WriteFile(path, []byte(content), 0o600))
		}
	}
	return home, o
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func load(t testing.TB, o Options) *Config {
	t.Helper()
	cfg, err := Load(o)
	must(t, err)
	return cfg
}

func equal(t *testing.T, what string, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %#v, want %#v", what, got, want)
	}
}

func TestDefaults(t *testing.T) {
	_, o := setUp(t, "", "# only a comment\n")
	cfg := load(t, o)
	equal(t, "defaults", []any{cfg.Provider, cfg.Jobs >= 4, cfg.ShellAllowlist == nil, cfg.MockFixtures, cfg.Repairs, cfg.Candidates, len(cfg.Providers)},
		[]any{"", true, true, "b3u.fixtures.yaml", -1, 1, 4})
}

func TestPrecedence(t *testing.T) {
	_, o := setUp(t, "provider: user\njobs: 1\nrepairs: 1\ncandidates: 7\nrehearse: true\n", "provider: ws\njobs: 2\nrepairs: 0\n")
	for name, value := range map[string]string{"B3U_PROVIDER": "env", "B3U_JOBS": "3", "B3U_REPAIRS": "", "B3U_SANDBOX_PORTS": "80, 443", "B3U_OUTPUT": "x", "B3U_IN_A_B": "x", "B3U_SANDBOX": "x"} {
		t.Setenv(name, value)
	}
	o.Flags = pflag.NewFlagSet("", pflag.ContinueOnError)
	o.Flags.String("provider", "", "")
	o.Flags.IntP("jobs", "j", 99, "")
	o.Flags.Int("candidates", 99, "")
	o.Flags.Int64("max-tokens", 0, "")
	o.Flags.Float64("max-cost", 0, "")
	o.Flags.Bool("rehearse", false, "")
	must(t, o.Flags.Parse([]string{"--provider=Flag", "--max-cost=0.25", "--max-tokens=5000000000", "--rehearse=false"}))
	cfg := load(t, o)
	equal(t, "merged", []any{cfg.Provider, cfg.Jobs, cfg.Repairs, cfg.Candidates, cfg.MaxCost, cfg.MaxTokens, cfg.Rehearse, cfg.Sandbox.Ports},
		[]any{"flag", 3, 0, 7, 0.25, int64(5e9), false, []int{80, 443}})

	t.Setenv("B3U_JOBS", "many")
	must(t, o.Flags.Set("max-cost", "-1"))
	_, err := Load(o)
	equal(t, "bad overrides", err.Error(), "B3U_JOBS must be a whole number, 1 or more, not \"many\"\n--max-cost must be an amount of USD such as 2.50, not \"-1\"")
}

func TestProviders(t *testing.T) {
	home, o := setUp(t, `
Provider: GPT-4.1
providers:
  GPT-4.1: {Type: OpenAI, model: Qwen3.5, base_url: "http://127.0.0.1:1/v1", api_key_env: My_Key, context_window: 128_000,
    max_output_tokens: 9, concurrency: 2, idle_timeout: 90s, retries: 0, prices: {input: 0.5, output: $2}}
  script: {type: command, command: [./reply.sh, ~/x, 1.10], api_key_env: My_Key}
  claude-code: {model: big}
`, "")
	cfg, dir := load(t, o), home+"/.config/b3u"
	equal(t, "openai", cfg.Providers[cfg.Provider], Provider{
		Type: "openai", Model: "Qwen3.5", BaseURL: "http://127.0.0.1:1/v1", APIKeyEnv: "My_Key", Dir: dir, ContextWindow: 128000,
		MaxOutputTokens: 9, Concurrency: 2, IdleTimeout: 90 * time.Second, Prices: &pal.Prices{Input: 0.5, Output: 2},
	})
	equal(t, "command", cfg.Providers["script"].Command, []string{dir + "/reply.sh", home + "/x", "1.10"})
	equal(t, "built in", cfg.Providers["claude-code"], Provider{Type: "claude-code", Model: "big", Dir: dir, Concurrency: 8, Retries: 4})
	equal(t, "secrets", cfg.SecretEnv(), []string{"My_Key"})
}

func TestAWorkspaceOnlyTightens(t *testing.T) {
	for _, c := range []struct {
		user, workspace string
		got             func(*Config) any
		want            any
	}{
		{"", "shell_allowlist: [npm]", allowlist, []string{"npm"}},
		{"", "shell_allowlist: bash, make", allowlist, []string{"bash", "make"}},
		{"shell_allowlist: []", "", allowlist, []string{}},
		{"shell_allowlist: [bash, go]", "shell_allowlist: [go, curl]", allowlist, []string{"go"}},
		{"shell_allowlist: [bash]", "shell_allowlist: [curl]", allowlist, []string{}},
		{"shell_allowlist: [bash]", "shell_allowlist:", allowlist, []string{"bash"}},
		{"max_tokens: 100\nmax_cost: 2", "max_tokens: 200\nmax_cost: 1", budget, pal.Limit{Tokens: 100, Cost: 1}},
		{"max_tokens: 100\nmax_cost: 2", "max_tokens: 0\nmax_cost: 3", budget, pal.Limit{Tokens: 100, Cost: 2}},
		{"", "max_tokens: 200", budget, pal.Limit{Tokens: 200}},
		{"secret_files: [a]", "secret_files: [b]", func(c *Config) any { return c.SecretFiles }, []string{"a", "b"}},
		{"sandbox: {write: [/a, /b], ports: [80], unconfined: true}", "sandbox: {write: [/b/], unconfined: false}",
			func(c *Config) any { return c.Sandbox }, Sandbox{Write: []string{"/b"}, Ports: []int{80}}},
	} {
		_, o := setUp(t, c.user, c.workspace)
		equal(t, c.user+" | "+c.workspace, c.got(load(t, o)), c.want)
	}
}

func allowlist(c *Config) any { return c.ShellAllowlist }
func budget(c *Config) any    { return pal.Limit{Tokens: c.MaxTokens, Cost: c.MaxCost} }

func TestListsAsPeopleTypeThem(t *testing.T) {
	home, o := setUp(t, `
protect: ["My Docs/** ", "*.{go,py}", "a[,]b"]
secret_files: |
  *.pem
  *.key
sandbox:
  read: |
    ~/a b
    /c
agents:
  a:
    command: a
    api: openai
    env: |
      A=b,c
      $D=e
notify:
  -
  - command: [tee, ~/log]
forges: {github: {url: "https://www.github.com/"}}
`, "protect: |\n  x, \n  y")
	cfg := load(t, o)
	equal(t, "protect", cfg.Protect, []string{"My Docs/**", "*.{go,py}", "a[,]b", "x", "y"})
	equal(t, "secret_files", cfg.SecretFiles, []string{"*.pem", "*.key"})
	equal(t, "sandbox.read", cfg.Sandbox.Read, []string{home + "/a b", "/c"})
	equal(t, "env", cfg.Agents["a"].Env, []string{"A=b,c", "D=e"})
	equal(t, "notify", []any{len(cfg.Notify), cfg.Notify[0].Command}, []any{1, []string{"tee", home + "/log"}})
	equal(t, "forge", cfg.Forges[0].URL, "https://github.com")
}

func TestListsPartedBySpaces(t *testing.T) {
	home, o := setUp(t, "secret_files: db.yml *.secret\nsandbox.read: /a b ~/c /d\n", "")
	cfg := load(t, o)
	equal(t, "secret_files", cfg.SecretFiles, []string{"db.yml *.secret", "db.yml", "*.secret"})
	equal(t, "sandbox.read", cfg.Sandbox.Read, []string{"/a b", home + "/c", "/d"})
}

func TestHooksIndentedWithTabs(t *testing.T) {
	const hooks = "notify:\n  - on: [failed]\n    # why\n    command:\n      - a\n      - b\n  - url: http://h\n    on: done\njobs: 2\n"
	home, o := setUp(t, hooks, "")
	want := load(t, o)
	must(t, os.WriteFile(home+"/.config/b3u/config.yaml", []byte(strings.ReplaceAll(hooks, "  ", "\t")), 0o600))
	equal(t, "hooks", load(t, o).Notify, want.Notify)
}

func TestFaults(t *testing.T) {
	const secret = "sk-dummy-0123456789"
	for _, c := range []struct{ user, workspace, want string }{
		{"", "jobs: 2\nprovder: x", `b3u.yaml:2: unknown key "provder" in the configuration; the nearest valid key is "provider"`},
		{"", "jobs: 1.5\nrehearse: maybe", "b3u.yaml:2: rehearse must be true or false"},
		{"", "jobs: 1\nJOBS: 2", `b3u.yaml:2: "jobs" is already set on line 1`},
		{"", "provider:mock", "b3u.yaml:1: the configuration must be `key: value` lines"},
		{"", "provider: [a]", "b3u.yaml:1: provider must be a single value"},
		{"", "max_cost: NaN", "b3u.yaml:1: max_cost must be an amount"},
		{"", "providers:\n  x: {type: command, command: [sh]}", "b3u.yaml:1: a workspace cannot define providers"},
		{"", "pass_env: [AWS_KEY]", "b3u.yaml:1: a workspace cannot add AWS_KEY to pass_env"},
		{"sandbox: {write: [/a]}", "sandbox:\n  write: [/]", "b3u.yaml:2: a workspace cannot add / to sandbox.write"},
		{"", "sandbox: {read: /etc}", "cannot add /etc to sandbox.read"},
		{"", "sandbox.ports: 22", "cannot add 22 to sandbox.ports"},
		{"", "sandbox: {unconfined: yes}", "cannot set sandbox.unconfined"},
		{"", "protect: tests/** go.mod", "protect has a space that may or may not part two items"},
		{"", "protect:\n  -tests\n  -go.mod", "protect has a space"},
		{"", "protect:\n  - tests, go.mod", `takes "tests, go.mod" as one glob`},
		{"", `protect: ['tests\unit']`, "globs from the workspace's root"},
		{"", "protect: ['!tests/x']", "has no exceptions"},
		{"", "protect:\n  - *.lock", "put a value that starts with * or & in quotes"},
		{"cache: {max_size: 10}", "", "needs a unit, as in 10MB"},
		{"cache: {dir: $HOME/cache}", "", "nothing else is expanded"},
		{"agents: {a: {command: a, api: openai, env: A=b C=d}}", "", "env has a space"},
		{"agents: {a: {command: a, api: openai, env: {A: b}}}", "", "env must be a list"},
		{"forges: {github: {url: 'https://github.com/acme', token_env: T}}", "", "the server's own address, https://github.com;"},
		{"notify: {url: 'https://example.org/${HOOK}'}", "", "name that in url_env"},
		{"", "ledger: ../x", "cannot put its ledger outside"},
		{"sandbox: {ports: [70000]}", "", "config.yaml:1: sandbox.ports must hold port numbers"},
		{"providers:\n  x:\n    type: opnai", "", `config.yaml:3: type "opnai" is unknown; the nearest is "openai"`},
		{"providers:\n  x: {model: m}", "", "config.yaml:2: provider x has no type"},
		{"providers:\n  x: {type: openai}", "", "provider x has no model"},
		{"providers:\n  x: {type: command}", "", "provider x has no command"},
		{"providers:\n  x: {type: command, command: a | b}", "", "no shell reads this command"},
		{"providers:\n  mock: {base_url: 'http://h'}", "", "has no use for base_url"},
		{"providers:\n  mock: {prices: {input: 1}}", "", "prices needs both rates"},
		{"providers:\n  openai: {model: m, base_url: 'localhost:1'}", "", "base_url must start with http"},
		{"providers:\n  openai: {model: m, base_url: 'http://u:" + secret + "@h'}", "", "must not hold a user name"},
		{"providers:\n  openai: {model: m, api_key_env: " + secret + "}", "", "never its value"},
		{"providers:\n  openai: {model: m, api_key: " + secret + "}", "", `the nearest valid key is "api_key_env"`},
	} {
		_, o := setUp(t, c.user, c.workspace)
		if _, err := Load(o); err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), secret) {
			t.Errorf("%q | %q: got %v, want %q", c.user, c.workspace, err, c.want)
		}
	}
}

func TestWhereFilesAreFound(t *testing.T) {
	home, o := setUp(t, "", "providers: {x: {type: mock}}")
	o.UserFile = o.Workspace + "/b3u.yaml"
	equal(t, "a workspace's file that the user names is the user's", load(t, o).Providers["x"].Type, "mock")
	o.UserFile = home + "/missing.yaml"
	if _, err := Load(o); err == nil || !strings.Contains(err.Error(), "missing.yaml") {
		t.Errorf("a missing --config: %v", err)
	}
	for _, c := range [][3]string{{"XDG_STATE_HOME", "relative", home + "/.local/state/b3u"}, {"HOME", "", ""}, {"XDG_STATE_HOME", "/s", "/s/b3u"}, {"B3U_HOME", "/h", "/h"}} {
		t.Setenv(c[0], c[1])
		if got, err := Home(); got != c[2] || (err != nil) != (got == "") {
			t.Errorf("%s=%s: got %q, %v", c[0], c[1], got, err)
		}
	}
	equal(t, "user file without a home", load(t, Options{Workspace: home}).UserFile, "")
}

func TestWorkspacesOfABatchStayApart(t *testing.T) {
	home, o := setUp(t, "shell_allowlist: [bash, go]", "shell_allowlist: [go]")
	user, err := LoadUser(o)
	must(t, err)
	var wg sync.WaitGroup
	for range 4 {
		for workspace, want := range map[string]string{o.Workspace: "go in b3u.yaml", home: "bash go in config.yaml"} {
			wg.Go(func() {
				if cfg, err := user.For(workspace); err != nil || strings.Join(cfg.ShellAllowlist, " ")+" in "+filepath.Base(cfg.AllowlistFile) != want {
					t.Errorf("got %+v, %v; want %s", cfg, err, want)
				}
			})
		}
	}
	wg.Wait()
}

func BenchmarkLoadWithoutFiles(b *testing.B) {
	_, o := setUp(b, "", "")
	for b.Loop() {
		load(b, o)
	}
}
