package proc

import (
	"strings"
	"testing"
)

func bash(script string) Command { return Command{Argv: []string{"bash", "-c", script}} }

func mustRun(t *testing.T, s *Supervisor, command Command) Result {
	t.Helper()
	result, err := s.Run(t.Context(), command)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestExitAndOutput(t *testing.T) {
	s := New(Options{StateDir: t.TempDir()})
	defer s.Close()
	for _, c := range []struct {
		script, log string
		exit        int
	}{
		{"echo a; echo b >&2; echo c >/dev/stdout", "a\nb\nc\n", 0},
		{"cat; exit 7", "", 7},
		{"kill -9 $$", "", 137},
		{"exec >&- 2>&-; sleep 0.05; exit 3", "", 3},
		{"exec > >(sleep 0.01; cat); echo late", "late\n", 0},
	} {
		got := mustRun(t, s, bash(c.script))
		if got.Exit != c.exit || string(got.Log) != c.log || got.Bytes != int64(len(c.log)) || got.TimedOut || got.Interrupted {
			t.Errorf("%s: got %+v, log %q", c.script, got, got.Log)
		}
	}
}

func TestStdinAndSeparateStdout(t *testing.T) {
	input := strings.Repeat("0123456789", 300_000)
	var out strings.Builder
	command := bash("cat; echo note >&2")
	command.Stdin, command.Stdout = []byte(input), &out
	if got := mustRun(t, New(Options{}), command); out.String() != input || string(got.Log) != "note\n" {
		t.Errorf("stdout has %d bytes, log %q", out.Len(), got.Log)
	}
	command.Argv = []string{"true"}
	if got := mustRun(t, New(Options{}), command); got.Exit != 0 {
		t.Errorf("a child that ignores its input: %+v", got)
	}
}
