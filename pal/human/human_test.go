package human_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/creack/pty"
	"golang.org/x/term"

	"github.com/b3ubot/b3u/pal"
	"github.com/b3ubot/b3u/pal/human"
	"github.com/b3ubot/b3u/pal/paltest"
)

func reading(input string) *human.Provider {
	return human.New(human.Options{In: strings.NewReader(input), Out: io.Discard})
}

func TestContract(t *testing.T) {
	paltest.Run(t, paltest.Subject{
		Replying: func(_ *testing.T, _ pal.Request, reply string) pal.Provider {
			return reading(strings.Repeat(reply+human.EndLine+"\n", 8))
		},
		Failing: func(*testing.T, pal.Request) pal.Provider { return reading("=== FILE a\ncut off") },
		Stalling: func(t *testing.T, _ pal.Request) pal.Provider {
			in, person := io.Pipe()
			t.Cleanup(func() { person.Close() })
			return human.New(human.Options{In: in, Out: io.Discard})
		},
	})
}

func TestTheBlock(t *testing.T) {
	show := func(req pal.Request) string {
		var out strings.Builder
		turn := func(context.Context) (func(), error) {
			out.WriteString("<turn>")
			return func() { out.WriteString("</turn>") }, nil
		}
		p := human.New(human.Options{In: strings.NewReader(human.EndLine), Out: &out, Turn: turn})
		if _, err := pal.Collect(t.Context(), p, req); err != nil {
			t.Fatal(err)
		}
		return out.String()
	}
	req := pal.Request{Context: []pal.Entry{{Role: pal.User, Text: "a\r\nb"}, {Role: pal.System, Text: "\x1b[2J\u202e"}}}
	plain := show(req)
	if !strings.HasPrefix(plain, "<turn>") || !strings.HasSuffix(plain, "</turn>") || !strings.Contains(plain, "copy from here ========\n[user]\na\nb\n\n[system]\n") || strings.ContainsAny(plain, "\x1b\u202e") {
		t.Errorf("%q", plain)
	}
	req.Tools, req.Budget, req.Policy = []pal.Tool{{Name: "grep"}}, pal.Budget{MaxOutputTokens: 9}, pal.Policy{Files: []string{"a.go"}}
	full := show(req)
	for _, section := range []string{"[tools]", "[budget]", "[policy]"} {
		if strings.Contains(plain, section) || !strings.Contains(full, section) {
			t.Errorf("%s must show only when set:\n%s\n%s", section, plain, full)
		}
	}
}

func FuzzNothingIsReadPastTheEndLine(f *testing.F) {
	for n := range 20 {
		f.Add(strings.Repeat("x", n), uint8(n))
	}
	f.Add("=== END\n\n=== END OF REPLY, he said\na = b", uint8(0))
	f.Fuzz(func(t *testing.T, body string, variant uint8) {
		for line := range strings.Lines(body) {
			if strings.Contains(line, "\r") || strings.EqualFold(strings.Join(strings.Fields(line), " "), human.EndLine) {
				return
			}
		}
		end := []string{"\n=== END OF REPLY\n", "\r\n=== end of reply\r\n", "\n  ===\u00a0END OF REPLY \n"}[variant%3]
		const answer = "yes, for the next prompt\n"
		in := strings.NewReader(body + end + answer)
		reply, err := pal.Collect(t.Context(), human.New(human.Options{In: in, Out: io.Discard}), pal.Request{})
		if err != nil || reply.Text != body+"\n" || in.Len() != len(answer) {
			t.Errorf("got %q, %v, with %d bytes left", reply.Text, err, in.Len())
		}
	})
}

// atTerminal runs one request on a real terminal, where person acts once the block shows.
func atTerminal(ctx context.Context, t *testing.T, person func(keyboard io.Writer)) (reply pal.Reply, keyboard, tty *os.File, err error) {
	keyboard, tty, err = pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { tty.Close(); keyboard.Close() })
	mode := func() term.State {
		state, err := term.GetState(int(tty.Fd()))
		if err != nil {
			t.Fatal(err)
		}
		return *state
	}
	before := mode()
	go func() {
		for screen := bufio.NewScanner(keyboard); screen.Scan() && !strings.Contains(screen.Text(), human.EndLine); {
		}
		go func() { _, _ = io.Copy(io.Discard, keyboard) }()
		person(keyboard)
	}()
	reply, err = pal.Collect(ctx, human.New(human.Options{In: tty, Out: tty}), pal.Request{})
	if mode() != before {
		t.Error("the terminal's mode was not restored")
	}
	return reply, keyboard, tty, err
}

func TestAPasteAtATerminal(t *testing.T) {
	long := strings.Repeat("0123456789", 3000)
	reply, _, _, err := atTerminal(t.Context(), t, func(keyboard io.Writer) {
		fmt.Fprint(keyboard, long+"\r\tcafé\x7fe\r\x7fwrong\x15=== ENF\x7fD OF REPLY\r")
	})
	if err != nil || reply.Text != long+"\n\tcafe\n" {
		t.Errorf("got %d bytes, %v", len(reply.Text), err)
	}
}

func TestCtrlDGivesNoReply(t *testing.T) {
	_, _, _, err := atTerminal(t.Context(), t, func(keyboard io.Writer) { fmt.Fprint(keyboard, "half\r\x04") })
	if err == nil || !strings.Contains(err.Error(), "ended before the end line") {
		t.Error(err)
	}
}

func TestACancelledRunLeavesTheTerminalToTheNextPrompt(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	_, keyboard, tty, err := atTerminal(ctx, t, func(io.Writer) { cancel() })
	if !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	fmt.Fprint(keyboard, "y\r")
	if line, err := bufio.NewReader(tty).ReadString('\n'); line != "y\n" {
		t.Errorf("got %q, %v", line, err)
	}
}
