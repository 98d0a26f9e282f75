package main

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/b3ubot/b3u/scheduler/runfile"
)

// eachRelease runs a test on what each release has stored under that name.
func eachRelease(t *testing.T, name string, test func(site)) {
	t.Parallel()
	archives, _ := filepath.Glob("../../testdata/released/v*/" + name + ".txtar") // the pattern is valid
	if len(archives) == 0 {
		t.Fatalf("no release has stored %s", name)
	}
	for _, path := range archives {
		t.Run(filepath.Base(filepath.Dir(path)), func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			s.unpack(path)
			s.expect(0, "b3u", "audit")
			test(s)
		})
	}
}

// unpack restores a workspace and its trails as scripts/store-runs.sh stored them.
func (s site) unpack(path string) {
	archive, err := txtar.ParseFile(path)
	s.check(err)
	s.check(os.Mkdir(s.path("../state"), 0o700))
	for _, file := range archive.Files {
		data := file.Data[:len(file.Data)-1]
		name, encoded := strings.CutSuffix(file.Name, ".base64")
		if encoded {
			data, err = base64.StdEncoding.DecodeString(string(data))
			s.check(err)
		} else if strings.HasPrefix(name, "state/requests/") {
			name, data = s.moveRequest(data)
		}
		s.write("../"+name, string(data))
	}
}

// moveRequest gives a stored request this site's path, from which its name comes too.
func (s site) moveRequest(stored []byte) (name string, data []byte) {
	home, err := filepath.EvalSymlinks(s.home)
	s.check(err)
	data = bytes.ReplaceAll(stored, []byte("/tmp/example"), []byte(home))
	var request struct{ Workspace, Target string }
	s.check(json.Unmarshal(data, &request))
	sum := sha256.Sum256([]byte(request.Workspace + "\x00" + request.Target))
	return fmt.Sprintf("state/requests/%x.json", sum[:16]), data
}

// prints runs b3u with the words of a command, and demands success and those texts.
func (s site) prints(command string, wants ...string) {
	s.Helper()
	output := s.expect(0, strings.Fields("b3u "+command)...)
	for _, want := range wants {
		says(s, output, want)
	}
}

func (s site) scrapes(samples ...string) {
	s.Helper()
	addr, _ := serving(s, "b3u")
	metrics := fetch(s, "http://"+addr+"/metrics")
	for _, sample := range samples {
		says(s, metrics, "\n"+sample+"\n")
	}
}

func (s site) requests() int {
	return strings.Count(s.read("../state/egress.jsonl"), `"type":"request"`)
}

func TestReleasedFinishedStep(t *testing.T) {
	eachRelease(t, "finished", func(s site) {
		s.prints("status step.1 --json", `"status":"done"`, `"state":"RETRO"`)
		s.prints("status step.1 --history", "-> RATIFIED", "-> EXECUTING", "-> VERIFYING", "-> RETRO")
		s.prints("diff step.1 propose", "+farewell() {")
		s.prints("logs step.1 oracle", "ok    farewell Ada")
		s.prints("trail egress --full", "EXECUTE U1: add a farewell", ">>>>>>> REPLACE")
		s.prints("trail tools", "apply", "oracle_gate.sh")
		s.scrapes(`b3u_nodes{status="done"} 5`, `b3u_oracle_verdicts_total{verdict="pass"} 1`,
			`b3u_provider_tokens_total{direction="in",provider="mock"} 900`)

		// The stored digests still match, and the stored verdict still covers the tree.
		if status := s.expect(0, "b3u", "status", "step.1", "--json"); strings.Contains(status, `"stale"`) {
			s.Errorf("finished nodes would run again: %s", status)
		}
		s.prints("close step.1 --yes", "CLOSED")
		s.prints("audit")
	})
}

func TestReleasedKilledRun(t *testing.T) {
	eachRelease(t, "killed", func(s site) {
		authored := authoredPart(s.read("killed.dag"))
		s.prints("status killed.dag --json", `"status":"interrupted"`, `"frontier":["fatal"]`)
		s.prints("logs killed.dag first", "no line end")
		s.scrapes(`b3u_node_runs_total{kind="tool_call",status="done"} 1`)

		s.write("spare", "")
		s.prints("execute killed.dag")
		if ran := s.read("ran"); ran != "first\nfatal kept\nfatal kept\nlast\n" {
			s.Errorf("only the interrupted node should have run twice, with its input:\n%s", ran)
		}
		file := s.read("killed.dag")
		if lines := strings.Count(file, "\n"); authoredPart(file) != authored || strings.Count(file, "\r\n") != lines {
			s.Errorf("the authored lines or the CRLF line ends were lost: %q", file)
		}
		s.prints("audit")
	})
}

func TestReleasedDecisionInTheInbox(t *testing.T) {
	eachRelease(t, "waiting", func(s site) {
		s.prints("status step.1 --json", `"frontier":["review"]`, `"decided":`)
		s.prints("diff step.1", "+farewell() {")
		s.scrapes(`b3u_nodes{status="waiting"} 1`)

		s.prints("execute step.1")
		s.expect(0, "bash", "scripts/oracle_gate.sh")
		if n := s.requests(); n != 1 {
			s.Errorf("the trail has %d requests, want only the stored one", n)
		}
		s.prints("audit")
	})
}

func TestReleasedTrailReplays(t *testing.T) {
	eachRelease(t, "waiting", func(s site) {
		s.prints("execute step.1 --fresh --yes --provider replay")
		s.expect(0, "bash", "scripts/oracle_gate.sh")
		s.prints("trail egress", "mock", "replay")
		s.prints("audit")
	})
}

func TestReleasedRepairRound(t *testing.T) {
	eachRelease(t, "repairing", func(s site) {
		s.prints("status step.1", "round 1 changed lib/greet.sh")
		s.scrapes(`b3u_oracle_verdicts_total{verdict="fail"} 1`)

		// This reply is given only to a request that carries the stored feedback.
		s.write("b3u.fixtures.yaml", `"EXECUTE U1":
  - error: the feedback was lost
  - contains: "got 'So long, Ada!'"
    reply: "=== EDIT lib/greet.sh\n<<<<<<< SEARCH\nSo long\n=======\nGoodbye\n>>>>>>> REPLACE\n=== END\n"
`)
		s.prints("execute step.1 --yes")
		s.expect(0, "bash", "scripts/oracle_gate.sh")
		says(s, s.read("steps/step.1.execution.dag"), "@round = 2")
		s.prints("audit")
	})
}

func TestReleasedAskResumesAndReplays(t *testing.T) {
	eachRelease(t, "asked", func(s site) {
		s.write("../config/b3u/config.yaml", "sandbox: {unconfined: true} # only where the system has no sandbox\n")
		ask := []string{"b3u", "ask", "Add a farewell to lib/greet.sh, as notes.sh says"}
		s.expect(3, ask...)
		if n := s.requests(); n != 1 {
			s.Errorf("the trail has %d requests, want only the stored one", n)
		}
		// The first release's request had no search, outline, conventions or first try.
		s.expect(0, append(ask, "--fresh", "--rehearse", "--yes", "--provider", "replay")...)
		s.expect(0, "bash", "scripts/oracle_gate.sh")
		s.prints("audit")
	})
}

func TestReleasedHistory(t *testing.T) {
	for name, status := range map[string]string{"finished": "done", "waiting": "waiting", "killed": "interrupted"} {
		t.Run(name, func(t *testing.T) {
			eachRelease(t, name, func(s site) {
				places, err := runfile.List(s.path("."))
				s.check(err)
				s.prints("runs --json "+places[0].Path, `{"number":1,"status":"`+status+`"`)
				s.prints("stats --json "+places[0].Path, `"runs":1,"attempts":1,"failures":0`)
				s.prints("events "+places[0].Path, `"run":1,"type":"finished"`)
			})
		})
	}
}

func TestReleasedBatch(t *testing.T) {
	eachRelease(t, "batch", func(s site) {
		s.prints("batch status change.dag repos/* --json", `"done":1`)
		says(s, s.expect(3, "b3u", "batch", "change.dag", "repos/*", "--max-tokens", "100000"), "2 done, 1 waiting")
		s.prints("batch approve change.dag repos/* --yes")
		s.prints("batch change.dag repos/* --max-tokens 100000", "3 done", "2880 tokens")
		if n := s.requests(); n != 3 {
			s.Errorf("the trail has %d requests, want only the stored ones", n)
		}
		for _, name := range []string{"a", "b", "c"} {
			says(s, s.read("repos/"+name+"/lib/greet.sh"), "farewell")
			s.prints("-C repos/" + name + " audit")
		}
	})
}

func TestReleasedTemplate(t *testing.T) {
	eachRelease(t, "template", func(s site) {
		s.prints("runs release.dag --json", `"values":{"VERSION":"1"}`, `"values":{"VERSION":"2"}`)
		s.prints("logs release.dag copy-a-file --run 1", "copying a")
		s.prints("status release.dag", "--max-tokens=5000")

		s.write("../ran", "")
		s.prints("approve release.dag")
		s.prints("resume")
		if ran := s.read("../ran"); ran != "publish 2\ndown\n" {
			s.Errorf("only the rest of the run should have run:\n%s", ran)
		}
		s.prints("audit")

		if runtime.GOOS+"/"+runtime.GOARCH != "linux/amd64" {
			return // a content key holds the platform
		}
		s.check(os.Remove(s.path("out/a.txt")))
		s.prints("execute release.dag copy VERSION=2 --json", `"cached":"restored"`, `"cached":"up-to-date"`)
		says(s, s.read("out/a.txt"), "one")
	})
}

func TestReleasedEditAndConversation(t *testing.T) {
	eachRelease(t, "edited", func(s site) {
		s.prints("trail egress --full", "=== READ lib/greet.sh", "Here it is.")
		s.prints("resume --yes")
		if says(s, s.read("lib/farewell.sh"), "Bye"); s.read("notes.txt") != "" || s.requests() != 2 {
			s.Errorf("the edit was lost, or a reply was bought again: %d requests", s.requests())
		}
		s.prints("audit")
	})
}

func TestReleasedAgentTrail(t *testing.T) {
	eachRelease(t, "agent", func(s site) {
		s.prints("trail egress --full", "from the agent", "connection refused")
		s.prints("status", "--agent=mine --provider=gone")
	})
}
