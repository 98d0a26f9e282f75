package ledger

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

const plan = "# Café\n\n| Risk | Status |\n|---|---|\n| B2 | todo |\n\n" +
	"```\n| UoW | Status |\n|---|---|\n| B2 | done |\n```\n\n" + `Prose with a | in it.

| UoW | Title         | Status | Step   | Commit  |
|-----|---------------|--------|--------|---------|
| B1  | Shelves       | done   | step.1 | 0a1b2c3 |
| B2  | Loans \| café | todo   | --     | --      |
| B3  | Fines         | parked | --     | --      |

The end | of it.`

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func listed(l *Ledger) string {
	var b strings.Builder
	for _, r := range l.Rows {
		fmt.Fprintf(&b, "%s;%s;%s;%s;%s\n", r.UoW, r.Title, r.Status, r.Step, r.Commit)
	}
	return b.String()
}

func TestSavedVariantsReadAndEditAlike(t *testing.T) {
	for name, save := range map[string]*strings.Replacer{
		"clean":   strings.NewReplacer(),
		"crlf":    strings.NewReplacer("\n", "\r\n"),
		"cr":      strings.NewReplacer("\n", "\r"),
		"bom":     strings.NewReplacer("# C", "\ufeff# C"),
		"latin-1": strings.NewReplacer("é", "\xe9"),
		"nbsp":    strings.NewReplacer("| B", "|\u00a0B", "| Status", "|\u00a0Status"),
		"case":    strings.NewReplacer("UoW", "UOW", "Status", "**status**"),
		"colours": strings.NewReplacer("| B", "\x1b[1m| B"),
		"gaps":    strings.NewReplacer("\n", "\n\n"),
	} {
		t.Run(name, func(t *testing.T) {
			l := must(Parse("plan.md", []byte(save.Replace(plan))))
			if got, want := listed(l), "B1;Shelves;done;step.1;0a1b2c3\nB2;Loans | café;todo;;\nB3;Fines;parked;;\n"; got != want {
				t.Fatalf("rows:\n%s", got)
			}
			l = must(must(must(l.Transition("b2", Active, "step.2")).Close("B2", "pending")).Close("B2", "feed123"))
			want := save.Replace(strings.Replace(plan, "todo   | --     | --      |", "done   | step.2 | feed123 |", 1))
			if got := string(l.Bytes()); got != want {
				t.Errorf("got\n%s\nwant\n%s", got, want)
			}
			if again := must(l.Close("B2", "feed1234567")); string(again.Bytes()) != want {
				t.Error("closing again changed the file")
			}
		})
	}
}

func TestTableStyles(t *testing.T) {
	for _, c := range []struct{ head, row, want string }{
		{"Commit | STATE | Unit of work | step\n:-:|--|--|--\n", "- | TODO | A | -", "PENDING | done | A | step.10"},
		{"|UoW|Status|Step|Commit|\n|-|-|-|-|\n", "|**A**|`todo`|||", "|**A**|`done`| step.10 | PENDING |"},
		{"| UoW | Status | Step | Commit |\n|-|-|-|-|\n", "| [A](a.md) | **To do** |", "| [A](a.md) | **done**   | step.10 | PENDING |"},
		{"\ufeff| UoW | Status |\n|-|-|\n", "|\tA\t|\ttodo\t|", "|\tA\t|\tdone\t|"},
	} {
		l := must(Parse("plan.md", []byte(c.head+c.row)))
		l = must(must(l.Transition("A", Active, "step.10")).Transition("A", Done, ""))
		if got := string(l.Bytes()); strings.Join(strings.Fields(got), " ") != strings.Join(strings.Fields(c.head+c.want), " ") {
			t.Errorf("got %q, want %q", got, c.head+c.want)
		}
	}
}

func TestRefusals(t *testing.T) {
	l := must(Parse("plan.md", []byte(plan)))
	twice := must(Parse("plan.md", []byte(strings.Replace(plan, "B3", "B2", 1))))
	cause := func(_ *Ledger, err error) error { return err }
	for want, err := range map[string]error{
		"plan.md:18: B2: it cannot go from \"todo\" to \"done\"": cause(l.Transition("B2", Done, "")),
		"needs a new row":                 cause(l.Transition("B1", Active, "")),
		"by hand":                         cause(l.Transition("B3", Active, "")),
		"not a step's name":               cause(l.Transition("B2", Active, "a | b")),
		`did you mean "B2"`:               cause(l.Transition("B22", Active, "")),
		"also on line 18":                 cause(twice.Transition("B2", Active, "")),
		"b3u ledger transition B2 active": cause(l.Close("B2", Pending)),
		"already closed":                  cause(l.Close("B1", "fffffff")),
		"not a commit's hash":             cause(l.Close("B1", "HEAD")),
		"UTF-16":                          cause(Parse("plan.md", []byte("\xff\xfe|\x00"))),
		"a ledger may have":               cause(Parse("plan.md", make([]byte, MaxSize+1))),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if _, err := l.Row("B9"); !errors.Is(err, ErrNoRow) {
		t.Errorf("unknown row: %v", err)
	}
	if _, err := Parse("plan.md", []byte("| A | Status |\n|-|-|\n")); !errors.Is(err, ErrNoTable) {
		t.Errorf("no table: %v", err)
	}
	if _, err := ParseStatus("finished"); err == nil {
		t.Error("an unknown status was accepted")
	}
}

func FuzzParse(f *testing.F) {
	f.Add(plan)
	f.Add("Step|status|uow|commit\r\n-|-\r\n-|`todo`|A\\")
	f.Fuzz(func(t *testing.T, src string) {
		l, err := Parse("plan.md", []byte(src))
		if err != nil {
			return
		}
		if string(l.Bytes()) != src {
			t.Fatal("bytes changed")
		}
		for i, row := range l.Rows {
			active, err := l.Transition(row.UoW, Active, "step.1")
			if err != nil {
				continue
			}
			closed := must(active.Close(row.UoW, "abcdef0"))
			got := closed.Rows[i]
			if got.UoW != row.UoW || got.Title != row.Title || got.Status != Done || got.columns[stepColumn] >= 0 && got.Step != "step.1" || got.columns[commitColumn] >= 0 && got.Commit != "abcdef0" {
				t.Fatalf("row %+v became %+v", row, got)
			}
			closed.lines[row.Line-1].raw = l.lines[row.Line-1].raw
			if string(closed.Bytes()) != src {
				t.Fatal("another line changed")
			}
		}
	})
}
