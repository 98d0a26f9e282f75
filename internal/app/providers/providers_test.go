package providers

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/b3ubot/b3u/evidence"
	"github.com/b3ubot/b3u/internal/app/config"
	"github.com/b3ubot/b3u/pal"
)

// folder returns a new folder that holds the files, given as name and content.
func folder(t *testing.T, files ...string) string {
	dir := t.TempDir()
	for i := 0; i < len(files); i += 2 {
		if err := os.WriteFile(filepath.Join(dir, files[i]), []byte(files[i+1]), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func setUp(t *testing.T, userFile string, beside ...string) (*Set, *config.Config) {
	t.Setenv("B3U_PROVIDER", "")
	home := folder(t, append(beside, "config.yaml", userFile)...)
	cfg, err := config.Load(config.Options{UserFile: home + "/config.yaml", Workspace: home})
	if err != nil {
		t.Fatal(err)
	}
	trail := evidence.OpenTrail(home + "/egress.jsonl")
	t.Cleanup(func() { trail.Close() })
	return NewSet(Options{Egress: trail}), cfg
}

// ask returns the reply to "hi", or the error's text.
func ask(t *testing.T, set *Set, cfg *config.Config, workspace, name string) string {
	client, err := set.Client(cfg, workspace, name)
	if err != nil {
		return err.Error()
	}
	reply, err := client.Call(t.Context(), pal.Request{Context: []pal.Entry{{Role: pal.User, Text: "hi"}}}, pal.CallOptions{})
	if err != nil {
		return err.Error()
	}
	return reply.Text
}

func TestEachWorkspaceHasItsOwnFixtures(t *testing.T) {
	set, cfg := setUp(t, "provider: mock")
	a, b := folder(t, "b3u.fixtures.yaml", "hi: A"), folder(t, "b3u.fixtures.yaml", "hi: B")
	got := ask(t, set, cfg, a, "") + ask(t, set, cfg, b, "Mock") + ask(t, set, cfg, a, "")
	if err := os.WriteFile(a+"/b3u.fixtures.yaml", []byte("hi: edited"), 0o600); err != nil {
		t.Fatal(err)
	}
	if got += ask(t, set, cfg, a, ""); got != "ABAedited" {
		t.Error(got)
	}
}

func TestACommandRunsBesideItsDefinitionAndCanBeReplayed(t *testing.T) {
	set, cfg := setUp(t, "providers: {s: {type: command, command: [bash, reply.sh]}}", "reply.sh", "printf mine")
	workspace := folder(t, "reply.sh", "printf theirs")
	if got := ask(t, set, cfg, workspace, "s") + " " + ask(t, set, cfg, workspace, "replay"); got != "mine mine" {
		t.Error(got)
	}
	first, _ := set.Client(cfg, workspace, "s")
	if second, _ := set.Client(cfg, t.TempDir(), "s"); first != second {
		t.Error("two workspaces do not share one client")
	}
}

func TestARateLimitIsRetriedAndAWrongKeyIsNot(t *testing.T) {
	const key = "sk-dummy-0123456789"
	t.Setenv("MY_KEY", key+"\n")
	for _, typ := range []string{"openai", "anthropic"} {
		var requests atomic.Int64
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			status := http.StatusUnauthorized
			if requests.Add(1) == 1 {
				w.Header().Set("Retry-After-Ms", "1")
				status = http.StatusTooManyRequests
			}
			w.WriteHeader(status)
			fmt.Fprintf(w, `{"error": {"message": "refused %s"}}`, r.Header.Get("Authorization"))
		}))
		defer server.Close()
		set, cfg := setUp(t, fmt.Sprintf("providers: {%s: {model: m, base_url: %q, api_key_env: MY_KEY}}", typ, server.URL))
		got := ask(t, set, cfg, "", typ)
		trail, err := os.ReadFile(set.options.Egress.Path())
		if err != nil || requests.Load() != 2 || !strings.Contains(got, "MY_KEY") || strings.Contains(got+string(trail), key) {
			t.Errorf("%s: %d requests: %s\n%s%v", typ, requests.Load(), got, trail, err)
		}
	}
}

func TestRefusalsNameTheFix(t *testing.T) {
	t.Setenv("MY_KEY", "")
	set, cfg := setUp(t, "providers:\n  work: {type: anthropic, model: m, api_key_env: MY_KEY}\n  s: {type: command, command: [/no/such]}")
	for name, want := range map[string]string{
		"":      "pass --provider NAME",
		"wurk":  `the nearest is "work"`,
		"work":  "export MY_KEY=",
		"s":     "correct the provider's command",
		"human": "run b3u in a terminal",
		"mock":  "b3u.fixtures.yaml does not exist",
	} {
		if got := ask(t, set, cfg, t.TempDir(), name); !strings.Contains(got, want) {
			t.Errorf("%q: got %q, want %q", name, got, want)
		}
	}
	set.options.Terminal = &Terminal{In: strings.NewReader("pasted\n=== END OF REPLY\n"), Out: io.Discard}
	if got := ask(t, set, cfg, "", "human"); got != "pasted\n" {
		t.Error(got)
	}
}

func TestDoctor(t *testing.T) {
	t.Setenv("MY_KEY", "")
	handler := http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the doctor sent a request") })
	up, down := httptest.NewServer(handler), httptest.NewServer(handler)
	defer up.Close()
	down.Close()
	set, cfg := setUp(t, fmt.Sprintf(`provider: mock
providers:
  down: {type: openai, model: m, base_url: %q}
  keyless: {type: openai, model: m, api_key_env: MY_KEY}
  script: {type: command, command: [bash]}
  up: {type: openai, model: m, base_url: %q}`, down.URL, up.URL))
	findings := set.Doctor(t.Context(), cfg, folder(t, "b3u.fixtures.yaml", "a: b\nc: d: e"))
	want := []string{"mock false true", "down false false", "keyless false false", "script true false", "up true false"}
	details := []string{"b3u.fixtures.yaml:2:", "cannot connect", "MY_KEY", "program", "accepts connections"}
	if len(findings) != len(want) {
		t.Fatalf("%+v", findings)
	}
	for i, f := range findings {
		if fmt.Sprint(f.Provider, " ", f.OK, f.Chosen) != want[i] || !strings.Contains(f.Detail, details[i]) || f.OK != (f.Fix == "") {
			t.Errorf("got %+v, want %s with %q", f, want[i], details[i])
		}
	}
}
