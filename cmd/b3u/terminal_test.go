package main

import (
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"
)

// session is b3u running on a terminal.
type session struct {
	t      *testing.T
	cmd    *exec.Cmd
	tty    *os.File
	output chan string
	screen string // all that was shown
	unread string
}

func onTerminal(t *testing.T, dir string, env []string, args ...string) *session {
	s := &session{t: t, cmd: exec.Command("b3u", args...), output: make(chan string, 1024)}
	s.cmd.Dir = dir
	s.cmd.Env = append(append(hermetic(t.TempDir()), "PATH="+os.Getenv("PATH"), "TERM=xterm"), env...)
	var err error
	if s.tty, err = pty.StartWithSize(s.cmd, &pty.Winsize{Rows: 24, Cols: 100}); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = s.cmd.Process.Kill(), s.tty.Close() })
	go func() {
		defer close(s.output)
		for buf := make([]byte, 4096); ; {
			n, err := s.tty.Read(buf)
			if s.output <- string(buf[:n]); err != nil {
				return
			}
		}
	}()
	return s
}

// answer waits until shown appears, and then types.
func (s *session) answer(shown, typed string) {
	s.t.Helper()
	for !strings.Contains(s.unread, shown) {
		select {
		case more, open := <-s.output:
			if !open {
				s.t.Fatalf("%q never appeared in:\n%s", shown, s.screen)
			}
			s.screen, s.unread = s.screen+more, s.unread+more
		case <-time.After(time.Minute):
			s.t.Fatalf("%q did not appear in:\n%s", shown, s.screen)
		}
	}
	_, s.unread, _ = strings.Cut(s.unread, shown)
	if _, err := s.tty.WriteString(typed); err != nil && typed != "" {
		s.t.Fatal(err)
	}
}

func (s *session) ends(code int) {
	s.t.Helper()
	for more := range s.output {
		s.screen += more
	}
	if _ = s.cmd.Wait(); s.cmd.ProcessState.ExitCode() != code {
		s.t.Fatalf("%v, want exit code %d, after:\n%s", s.cmd.ProcessState, code, s.screen)
	}
}

var gatedChange = map[string]string{
	"a.txt":    "one\n",
	"b3u.yaml": "provider: mock\n",
	"b3u.fixtures.yaml": `change:
  - reply: "a.txt\ntwo \e[2J\n"
  - {contains: plainer, reply: "a.txt\nthree\n"}`,
	"change.dag": `dag 1
node context context_assembly
  files = a.txt
node propose provider_run
  prompt = change
node review human_gate
node apply tool_call
  tool = apply
context -> propose -> review -> apply`,
}

func TestTheGateShowsAColouredDiffAndPrompts(t *testing.T) {
	dir := workspaceWith(t, gatedChange)
	s := onTerminal(t, dir, nil, "execute", "change.dag")
	s.answer("\x1b[31m-one\x1b[0m", "")
	s.answer("Approve?", "\n") // no answer is no approval
	s.answer("Approve?", "r\n")
	s.answer("What should be different?", "plainer\n")
	s.answer("\x1b[32m+three\x1b[0m", "")
	s.answer("Approve?", "Y\n")
	s.ends(0)
	fileHas(t, dir, "a.txt", "three\n")
	fileHas(t, dir, "change.dag", "via terminal")
	if strings.Contains(s.screen, "\x1b[2J") {
		t.Error("a model's escape sequence reached the terminal")
	}
}

func TestAnAnswerTypedAheadApprovesNothing(t *testing.T) {
	dir := workspaceWith(t, map[string]string{"a.dag": "dag 1\nnode first human_gate\nnode second human_gate\nfirst -> second"})
	s := onTerminal(t, dir, nil, "execute", "a.dag")
	s.answer("Approve?", "y\ny\n")
	s.answer("Approve?", "l\n")
	s.ends(3)
}

func TestLeavingThePrompt(t *testing.T) {
	for typed, code := range map[string]int{"n\n": 1, "l\n": 3, "\x04": 3, "\x03": 130} {
		dir := workspaceWith(t, gatedChange)
		s := onTerminal(t, dir, []string{"NO_COLOR=1"}, "execute", "change.dag")
		s.answer("Approve?", typed)
		s.ends(code)
		fileHas(t, dir, "a.txt", "one\n")
		if strings.Contains(s.screen, "\x1b[3") {
			t.Errorf("colour in spite of NO_COLOR:\n%q", s.screen)
		}
	}
}

func TestAPromptIsWithdrawnWhenAnotherProcessDecides(t *testing.T) {
	dir := workspaceWith(t, gatedChange)
	s := onTerminal(t, dir, nil, "execute", "change.dag")
	s.answer("Approve?", "")
	onTerminal(t, dir, nil, "approve", "change.dag").ends(0)
	s.ends(0)
	fileHas(t, dir, "a.txt", "two")
}

func TestLiveProgressNamesWhatRuns(t *testing.T) {
	dir := workspaceWith(t, map[string]string{"a.dag": "dag 1\nnode quick tool_call\n script = true\nnode slow tool_call\n script = sleep 600\nquick -> slow"})
	s := onTerminal(t, dir, nil, "execute", "a.dag")
	s.answer("[1/2]", "")
	s.answer("running: slow", "\x03")
	s.ends(130)
}

func TestParallelHumanProvidersTakeTurns(t *testing.T) {
	dir := workspaceWith(t, map[string]string{"a.dag": "dag 1\nnode a provider_run\n prompt = x\nnode b provider_run\n prompt = x\n"})
	s := onTerminal(t, dir, nil, "execute", "a.dag", "--provider", "human")
	for _, name := range []string{"first.txt", "second.txt"} {
		s.answer("[user]", "")
		s.answer("=== END OF REPLY", "=== FILE "+name+"\ntext\n=== END\n=== END OF REPLY\n")
	}
	s.ends(0)
	shown := onTerminal(t, dir, nil, "diff", "a.dag")
	if shown.ends(0); !strings.Contains(shown.screen, "b/first.txt") || !strings.Contains(shown.screen, "b/second.txt") {
		t.Errorf("each reply should be one node's proposal:\n%s", shown.screen)
	}
}
