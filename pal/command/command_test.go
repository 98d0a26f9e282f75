package command_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/b3ubot/b3u/pal"
	"github.com/b3ubot/b3u/pal/command"
	"github.com/b3ubot/b3u/pal/paltest"
)

func script(text string) *command.Provider {
	return command.New(command.Options{Argv: []string{"bash", "-c", text}, APIKeyEnv: "GIVEN_KEY"})
}

func TestContract(t *testing.T) {
	paltest.Run(t, paltest.Subject{
		Replying: func(t *testing.T, _ pal.Request, reply string) pal.Provider {
			dir := t.TempDir()
			if err := os.WriteFile(filepath.Join(dir, "reply"), []byte(reply), 0o600); err != nil {
				t.Fatal(err)
			}
			return command.New(command.Options{Argv: []string{"cat", "reply"}, Dir: dir})
		},
		Failing: func(*testing.T, pal.Request) pal.Provider {
			return command.New(command.Options{Argv: []string{"/no/such/program"}})
		},
		Stalling: func(*testing.T, pal.Request) pal.Provider { return script("echo half; exec sleep 600") },
	})
}

func TestWhatTheProgramIsGiven(t *testing.T) {
	t.Setenv("GIVEN_KEY", "given-dummy")
	t.Setenv("OTHER_KEY", "other-dummy")
	long := strings.Repeat("x", 1<<20)
	req := pal.Request{Context: []pal.Entry{{Role: pal.User, Text: "Do it"}, {Role: pal.System, Text: long + "\n"}}, Budget: pal.Budget{MaxOutputTokens: 9}}
	reply, err := pal.Collect(t.Context(), script(`echo noise >&2; echo "$GIVEN_KEY,$OTHER_KEY,$B3U_REPLY_LIMIT"; cat`), req)
	if err != nil || reply.Text != "given-dummy,,9\n[user]\nDo it\n\n[system]\n"+long+"\n" {
		t.Errorf("got %.80q, %v", reply.Text, err)
	}
	if reply, err := pal.Collect(t.Context(), script("echo unread"), req); err != nil || reply.Text != "unread\n" {
		t.Errorf("a program that ignores its input: got %q, %v", reply.Text, err)
	}
}

func TestFailures(t *testing.T) {
	for text, want := range map[string]pal.Error{
		`echo partial; printf 'no \033[2Jmodel\n' >&2; exit 3`: {Cause: "bash exited with status 3: no "},
		"seq 100000 >&2; exit 1":                               {Cause: "99999\n100000"},
		"exit 75":                                              {Cause: "status 75 and printed no error", Transient: true},
	} {
		reply, err := pal.Collect(t.Context(), script(text), pal.Request{})
		got, ok := errors.AsType[*pal.Error](err)
		if !ok || !strings.Contains(got.Cause, want.Cause) || got.Transient != want.Transient || len(got.Cause) > 2100 || strings.Contains(got.Cause, "\x1b") || reply.Text != "" {
			t.Errorf("%s: got %q, %v", text, reply.Text, err)
		}
	}
	if _, err := pal.Collect(t.Context(), script("exec cat /dev/zero"), pal.Request{}); !errors.Is(err, pal.ErrReplyTooLarge) {
		t.Errorf("endless output: %v", err)
	}
}
