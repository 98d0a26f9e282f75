package step

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/b3ubot/b3u/internal/compile/pipeline"
)

//go:embed testdata/step.4.txt
var sample string

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func cause[T any](_ T, err error) error { return err }

func parse(src string) (*Step, error) { return Parse("step.4.txt", []byte(src)) }

// altered is the sample with each old text replaced by the new one after it.
func altered(pairs ...string) string {
	for i := 0; i < len(pairs); i += 2 {
		if !strings.Contains(sample, pairs[i]) {
			panic("the sample has no " + pairs[i])
		}
	}
	return strings.NewReplacer(pairs...).Replace(sample)
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got error %v, want %q in it", err, part)
		}
	}
}

// meaning is what the engine acts on.
func meaning(s *Step) string {
	out := fmt.Sprintln(s.Name, s.UoW, s.Title, s.Date, s.Check())
	for _, d := range s.Deliverables {
		out += fmt.Sprintln(d.ID, d.Files, d.After)
	}
	for _, g := range s.Gates {
		out += fmt.Sprintf("%s %q\n", g.ID, g.Run)
	}
	for _, q := range s.Questions {
		out += fmt.Sprintln(q.ID, q.Text, "=", q.Lean)
	}
	for _, c := range s.Acceptance {
		out += fmt.Sprintln(c.Done, c.Text)
	}
	return out
}

const sampleMeaning = `step.4 L2.1 charge fines for late books 2026-03-09 <nil>
2.1 [fine.go fine_test.go] []
2.2 [loan.go] [2.1]
2.3 [docs/**] []
G1 "go test -run 'Fine|Loan' ./..."
G2 "test -z \"$(gofmt -l .)\""
G3 ""
Q-4-A Is there a ceiling? = yes, ten euros.
Q-4-B Do holidays count? = no.
false Fine(3) is 60 (2.1, G1).
false The manual has an example (2.3, G3).
`

// saved holds the sample as editors save it.
func saved() map[string]string {
	return map[string]string{
		"clean":        sample,
		"crlf":         altered("\n", "\r\n"),
		"cr":           altered("\n", "\r"),
		"mixed":        altered(".\n", ".\r\n"),
		"bom":          "\ufeff" + sample,
		"latin-1":      altered("é", "\xe9", "[ ]", "[\xa0]"),
		"nbsp":         altered(" ", "\u00a0"),
		"colours":      altered("Origin:", "\x1b[1mOrigin:\x1b[0m", "- [", "\x1b[32m- ["),
		"trailing":     altered("\n", " \t\n"),
		"unterminated": strings.TrimSuffix(sample, "\n"),
	}
}

func TestSavedVariantsAreTheSamePlan(t *testing.T) {
	clean := must(parse(sample))
	for name, src := range saved() {
		s := must(parse(src))
		if string(s.Bytes()) != src || s.PlanDigest() != clean.PlanDigest() {
			t.Errorf("%s: bytes or digest changed", name)
		}
		if got, want := must(json.Marshal(s)), must(json.Marshal(clean)); string(got) != string(want) {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

func TestTypedVariantsMeanTheSame(t *testing.T) {
	for name, src := range map[string]string{
		"clean":  sample,
		"banner": "# Town library\n\nDate: founded 1902\n\n" + sample,
		"title":  altered("step.4.txt -- library L2.1:", "#"),
		"case":   altered("Step: ", "STEP: ", "UoW", "uow", "Files:", "files:", "Run:", "RUN:", "LEAN", "Lean", "G1 ", "g1 ", "Status", "STATUS"),
		"tabs":   altered("\n         ", "\n\t", "\n      ", "\n\t", "\n    ", "\n\t", "\n   ", "\n\t", ":    ", ":\t"),
		"curly":  altered("'Fine|Loan'", "‘Fine|Loan’", "loan.go\n", "“loan.go”\n", " -- ", " — "),
		"markdown": altered("Step:    4", "**Step:** step.4", "\n2.", "\n- 2.", "\nG1 ", "\n- **G1**: ", "Files: loan.go", "- **Files:** `loan.go` (changed)",
			"go test -run 'Fine|Loan' ./...", "`go test -run 'Fine|Loan' ./...` (fast).", "LEAN: no", "**LEAN:** no"),
		"inline":     altered(".\n   Run:", ". Run:", "loan.go\n    After: 2.1", "loan.go; After: 2.1."),
		"wrapped":    altered("fine.go, ", "fine.go,\n    ", "-run 'F", "\\\n      -run 'F", "Files: docs/", "Files:\n    - ./docs/"),
		"unindented": altered("    Files: docs/", "\nFiles: docs\\", "   Run:", "Run:"),
		"code":       altered("explains fines.\n", "explains fines.\n```\n2.9 x\nFiles: no.go\n## 3. Fines\n```\n"),
		"none":       altered("reads well.", "reads well.\n   Run: n/a", "docs/\n", "docs/ -- all of it\n    After: none\n"),
	} {
		s, err := parse(src)
		if err != nil {
			t.Errorf("%s: %v", name, err)
		} else if got := meaning(s); got != sampleMeaning {
			t.Errorf("%s:\n%s", name, got)
		}
	}
}

func TestFaultsOfFormComeTogether(t *testing.T) {
	_, err := parse(altered("Step:    4", "Step: four", "Date:    2026-03-09", "Parent: again", "(0) Status", "(0) Aim", "## (3) V", "### (3) V", "## (6)", "## (5)"))
	wantError(t, err, "step.4.txt:3:1: Step: must start", ":3:1: the header has no Date:", ":7:1: the field Parent: is already on line 4",
		":10:1: the first section must be", ":33:1: this looks like the heading of section (3)", ":52:1: section (5) follows section (5) of line 45")
	wantError(t, cause(parse("")), "no section", "no Step:")
	wantError(t, cause(parse("\xff\xfeS\x00")), "UTF-16")
	wantError(t, cause(parse(strings.Repeat("\n", MaxSize+1))), "split the plan")
}

func TestCheck(t *testing.T) {
	for want, src := range map[string]string{
		":26:1: After: names 2.7":                            altered("After: 2.1", "After: 2.7"),
		":26:1: After: makes a cycle, 2.1 after 2.2 after 2": altered("fine_test.go", "a.go; After: 2.2"),
		":28:1: 2.2 is already on line 23":                   altered("2.3 The", "2.2 The"),
		":29:1: Files: ../docs/ is outside":                  altered("docs/", "../docs/"),
		":35:1: this line belongs to no item":                altered("G1 The tests pass.\n", ""),
		"starts with an empty word":                          altered("Run: go", "Run: '' go"),
		":37:1: G1 has a second Run:":                        altered("G2 The code is formatted.\n", ""),
		"line 37 may or may not be":                          altered("./...\n", "./...\n        -v\n"),
		"typographic dash":                                   altered("-run", "–run"),
		"never closed":                                       altered("'Fine|Loan'", "'Fine"),
		"a step may have 200":                                altered("G3 The manual reads well.", strings.Repeat("G3 x\n", 200)),
	} {
		wantError(t, must(parse(src)).Check(), want)
	}
}

func TestTargets(t *testing.T) {
	for _, arg := range []string{"3", "step.3", "step.3.txt", "steps/step.3.txt", "./steps/step.3.txt"} {
		if got, ok := ParseTarget(arg); !ok || got != TargetFor(3) || got.File() != "steps/step.3.txt" || got.Graph() != "steps/step.3.execution.dag" {
			t.Errorf("%s: %v", arg, got)
		}
	}
	for _, arg := range []string{"", "ci.dag", "steps/step.3.execution.dag", "steps/step.3.diff.txt", "other/step.3.txt", "-1"} {
		if _, ok := ParseTarget(arg); ok {
			t.Errorf("%q was taken for a step", arg)
		}
	}
	got := []Target{NextTarget(nil), NextTarget([]string{"step.9.txt", "steps/step.10.txt", "step.11a.txt", "step.12.diff.txt", "step.13.gdiff.txt"})}
	if !reflect.DeepEqual(got, []Target{TargetFor(1), TargetFor(11)}) {
		t.Errorf("next: %v", got)
	}
}

func FuzzParse(f *testing.F) {
	for _, src := range saved() {
		f.Add(src, "yes\n## (9) é")
	}
	f.Add("Step:1\nParent:a\nDate:b\nOrigin:c\n## (0) Status\n## (2)\n2.1 File: a\n## (3)\nG1 Run: a\n## (5)\nQ1 LEAN x", "")
	f.Fuzz(func(t *testing.T, src, said string) {
		s, err := parse(src)
		if err != nil {
			return
		}
		if string(s.Bytes()) != src {
			t.Fatal("bytes changed")
		}
		if compiled, err := Compile(s, pipeline.Options{GateScript: true, Rehearse: true}); err == nil {
			load(t, compiled)
		}
		ratified, err := s.StampRatification(said, noon, nil)
		if err != nil {
			return
		}
		if got := ratified.Ratification().By; got != said {
			t.Fatalf("%q read back as %q", said, got)
		}
		closed := finish(ratified)
		if state, changed := closed.State(); state != Closed || changed || closed.PlanDigest() != s.PlanDigest() {
			t.Fatalf("%s, changed %v:\n%s", state, changed, closed.Bytes())
		}
	})
}
