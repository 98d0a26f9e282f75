package text

import (
	"os/exec"
	"strings"
	"testing"
)

func TestDecode(t *testing.T) {
	for raw, want := range map[string]string{
		"\xef\xbb\xbfa §\r\n": "a §\r\n",
		"a \xa7 \x93b\x94":    "a § “b”",
		"é and \xe9 \x81":     "é and é \u0081",
	} {
		if got, err := Decode([]byte(raw)); got != want || err != nil {
			t.Errorf("Decode(%q) = %q, %v; want %q", raw, got, err, want)
		}
	}
	for raw, name := range map[string]string{"\xff\xfed\x00": "UTF-16", "d\x00a\x00": "UTF-16", "\x00d\x00a": "UTF-16", "\xff\xfe\x00\x00": "UTF-32"} {
		if _, err := Decode([]byte(raw)); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("Decode(%q): %v; want a refusal that names %s", raw, err, name)
		}
	}
}

func TestVisibleHoweverTheWritesAreSplit(t *testing.T) {
	const in, want = "é\t\x1b[2J\r\n\u202eok\xff\u009b.", "é\t\\x1b[2J\\r\n\\u202eok\\xff\\u009b."
	for cut := range len(in) {
		var out strings.Builder
		w := VisibleWriter(&out)
		for _, part := range []string{in[:cut], in[cut:]} {
			if _, err := w.Write([]byte(part)); err != nil {
				t.Fatal(err)
			}
		}
		if out.String() != want {
			t.Errorf("cut at %d: %q, want %q", cut, out.String(), want)
		}
	}
}

func TestVisibleJSON(t *testing.T) {
	if got := VisibleJSON([]byte("\"é\u202e\u009b\U000e0041.\"\n")); string(got) != `"é\u202e\u009b\udb40\udc41."`+"\n" {
		t.Errorf("got %s", got)
	}
}

func TestShellWordSurvivesAShell(t *testing.T) {
	for _, word := range []string{"", "plain.dag", "it's $HOME; `x` *", "~", "a\nb"} {
		out, err := exec.Command("bash", "-c", "printf %s "+ShellWord(word)).Output()
		if string(out) != word || err != nil {
			t.Errorf("%q came back as %q, %v", word, out, err)
		}
	}
}

func TestGuess(t *testing.T) {
	valid := []string{"type", "url", "token_env", "clean", "test", "dry-run", "tests-all"}
	for word, want := range map[string]string{"token": "token_env", "tset": "test", "dryrun": "dry-run", "tests": "test", "cJSON.o": "", "x": "", "": ""} {
		if got := Guess(word, valid); got != want {
			t.Errorf("%q: got %q, want %q", word, got, want)
		}
	}
}

func TestNearest(t *testing.T) {
	if got := Nearest("Tool_cal", []string{"human_gate", "tool_call"}); got != "tool_call" {
		t.Errorf("got %q", got)
	}
}
