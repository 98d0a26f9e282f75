// Package ledger reads and edits the Markdown table that lists a project's
// units of work. An edit changes one row and keeps every other byte. Text goes
// in and text comes out; the package touches no file.
package ledger

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/b3ubot/b3u/internal/compile/step/typed"
	"github.com/b3ubot/b3u/internal/sys/text"
)

// MaxSize is the largest ledger file, in bytes.
const MaxSize = 16 << 20

// Errors that a caller may take to mean that there is no row to keep current.
var (
	ErrNoTable = errors.New("there is no ledger table")
	ErrNoRow   = errors.New("there is no row")
)

// DefaultFiles lists where a ledger is looked for when none is named, in order.
func DefaultFiles() []string { return []string{"end_to_end.md", "plan.md"} }

// A Row is one unit of work. A cell that holds only dashes reads as empty.
type Row struct {
	UoW    string `json:"uow"`
	Title  string `json:"title"`
	Status Status `json:"status"` // in lower case; may be a word of the user's own
	Step   string `json:"step"`
	Commit string `json:"commit"`
	Line   int    `json:"line"`

	columns columns
}

// A Ledger is a parsed file. It never changes: edits return a new Ledger.
type Ledger struct {
	Rows []Row // of every table with a UoW and a Status column, in order

	name  string
	lines []line
}

type line struct{ raw, end, text string }

// Parse finds the ledger among the file's prose and other tables; name is
// used in messages. A file without one gives ErrNoTable.
func Parse(name string, src []byte) (*Ledger, error) {
	l := &Ledger{name: text.VisibleLine(name)}
	if len(src) > MaxSize {
		return nil, fmt.Errorf("%s: the file has %d bytes and a ledger may have %d; move finished rows to another file", l.name, len(src), MaxSize)
	}
	if err := text.RefuseWide(src); err != nil {
		return nil, fmt.Errorf("%s: %w", l.name, err)
	}
	for raw, end := range typed.Lines(string(src)) {
		l.lines = append(l.lines, line{raw, end, typed.Plain(raw)})
	}
	if !l.readTables() {
		return nil, fmt.Errorf("%s: %w; add a Markdown table with the headings | UoW | Title | Status | Step | Commit |", l.name, ErrNoTable)
	}
	return l, nil
}

// Bytes returns the file exactly as it was given to Parse.
func (l *Ledger) Bytes() []byte {
	var out []byte
	for _, line := range l.lines {
		out = append(append(out, line.raw...), line.end...)
	}
	return out
}

// Row returns the row of a unit of work, or ErrNoRow. Letter case counts only
// where it tells two rows apart.
func (l *Ledger) Row(unit string) (Row, error) {
	var found []Row
	var units []string
	for _, row := range l.Rows {
		units = append(units, row.UoW)
		if strings.EqualFold(row.UoW, unit) {
			found = append(found, row)
		}
	}
	if slices.Contains(units, unit) {
		found = slices.DeleteFunc(found, func(row Row) bool { return row.UoW != unit })
	}
	switch {
	case len(found) > 1:
		return Row{}, l.refuse(found[1], "it is also on line %d", "keep one of the rows", found[0].Line)
	case len(found) == 1:
		return found[0], nil
	}
	fix := "add one"
	if len(units) > 0 {
		fix += fmt.Sprintf(", or did you mean %q?", text.Nearest(unit, units))
	}
	return Row{}, fmt.Errorf("%s: %w for %q; the file is unchanged; %s", l.name, ErrNoRow, unit, fix)
}

func (l *Ledger) refuse(row Row, cause, fix string, args ...any) error {
	return fmt.Errorf("%s:%d: %s; the file is unchanged; %s",
		l.name, row.Line, text.VisibleLine(row.UoW+": "+fmt.Sprintf(cause, args...)), text.VisibleLine(fix))
}
