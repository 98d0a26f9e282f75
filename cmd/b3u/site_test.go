package main

import (
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/b3ubot/b3u/dagmodel"
)

const runJournal = ".b3u/runs/run.dag/journal.jsonl"

// site is a workspace inside a home of its own, for tests that are no scripts.
type site struct {
	*testing.T
	home string
}

func newSite(t *testing.T) site { return site{t, t.TempDir()} }

func (s site) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s site) path(name string) string { return filepath.Join(s.home, "ws", name) }

func (s site) write(name, text string) { writeTree(s.T, s.path("."), map[string]string{name: text}) }

// read gives "" for a file that is missing.
func (s site) read(name string) string {
	data, _ := os.ReadFile(s.path(name))
	return string(data)
}

func (s site) command(argv ...string) *exec.Cmd {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir, cmd.Env = s.path("."), append(hermetic(s.home), "PATH="+os.Getenv("PATH"))
	return cmd
}

func (s site) exec(argv ...string) (code int, output string) {
	cmd := s.command(argv...)
	data, _ := cmd.CombinedOutput() // the code tells, and is -1 if it did not start
	return cmd.ProcessState.ExitCode(), string(data)
}

func (s site) expect(want int, argv ...string) string {
	s.Helper()
	code, output := s.exec(argv...)
	if code != want {
		s.Fatalf("%v: exit code %d, want %d\n%s", argv, code, want, output)
	}
	return output
}

// journalStatuses reads the whole lines of run.dag's journal, without the engine.
func (s site) journalStatuses() map[string]string {
	statuses := map[string]string{}
	for line := range strings.Lines(s.read(runJournal)) {
		var record struct {
			Changes []struct {
				Node     string
				Evidence dagmodel.Evidence
			}
		}
		if strings.HasSuffix(line, "\n") {
			s.check(json.Unmarshal([]byte(line), &record))
		}
		for _, c := range record.Changes {
			statuses[c.Node] = c.Evidence.Get("status")
		}
	}
	return statuses
}

func authoredPart(file string) (authored string) {
	for line := range strings.Lines(file) {
		if !strings.HasPrefix(strings.TrimSpace(line), "@") {
			authored += line
		}
	}
	return authored
}

func says(s site, output, want string) {
	s.Helper()
	if !strings.Contains(output, want) {
		s.Errorf("%q is missing from:\n%s", want, output)
	}
}

// serving runs `b3u serve` until the test ends. The token is a URL's query.
func serving(s site, b3u string) (addr, token string) {
	server := s.command(b3u, "serve", "--addr", "127.0.0.1:0", "--read-only", "--json")
	stdout, err := server.StdoutPipe()
	s.check(err)
	s.check(server.Start())
	s.Cleanup(func() { _, _ = server.Process.Signal(os.Interrupt), server.Wait() })
	var at struct{ URL, Addr string }
	s.check(json.NewDecoder(stdout).Decode(&at))
	_, token, _ = strings.Cut(at.URL, "?")
	return at.Addr, token
}

func fetch(s site, url string) string {
	s.Helper()
	response, err := http.Get(url)
	s.check(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	s.check(err)
	if response.StatusCode != http.StatusOK {
		s.Fatalf("%s: %s\n%s", url, response.Status, body)
	}
	return string(body)
}
