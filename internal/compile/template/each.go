package template

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/b3ubot/b3u/dagmodel"
)

// The forms of a line of `each`.
const (
	formIn       = "in"
	formMatching = "matching"
	formFrom     = "from"
)

// each is one name of a node's `each`, from a line NAME... FORM WORD...
type each struct {
	name, form string
	words      []string
	at         location
	// literals counts the distinct words that hold no {{NAME}}.
	literals int
	// row has all the names of its line, among which it is number column.
	row    []string
	column int
}

func (e each) equal(other each) bool {
	return e.name == other.name && e.form == other.form && slices.Equal(e.words, other.words)
}

func (t *Template) readEach(key *dagmodel.Key, faults *faults) (lines []each) {
	pos := key.Pos
	var pending strings.Builder
	for line := range strings.Lines(key.Value) {
		if strings.HasSuffix(key.Value, "\n") { // a block, whose lines follow the key's
			pos.Line++
		}
		if trimmed := strings.TrimRight(line, " \t\n"); strings.HasSuffix(trimmed, `\`) && strings.HasSuffix(line, "\n") {
			pending.WriteString(trimmed + "\n")
			continue
		}
		line = strings.TrimSpace(pending.String() + line)
		if pending.Reset(); line == "" || line[0] == '#' {
			continue
		}
		e, err := parseEach(line)
		for e.at = t.at(pos); err == nil && e.column < len(e.row); e.column++ {
			e.name = e.row[e.column]
			err, lines = t.checkEach(e, lines), append(lines, e)
		}
		if err != nil {
			faults.add(e.at, "each: %v", err)
			return nil
		}
	}
	if len(lines) == 0 || pending.Len() > 0 {
		faults.add(t.at(key.Pos), "each: %v", errEachForm)
	}
	return lines
}

func (t *Template) checkEach(e each, before []each) error {
	switch {
	case t.hasParam(e.name):
		return fmt.Errorf("%s is a parameter already: choose another name", e.name)
	case slices.ContainsFunc(before, func(earlier each) bool { return earlier.name == e.name }):
		return fmt.Errorf("%s is named twice: put its values on one line, or end the first with \\", e.name)
	case len(before) == maxEachLines:
		return fmt.Errorf("more than %d names: use fewer", maxEachLines)
	}
	return checkName(e.name)
}

// maxEachLines lets a set of a node's names be the bits of a word.
const maxEachLines = 32

var errEachForm = errors.New("write `NAME in A B`, `NAME matching PATTERN` or `NAME from NODE.out.OUTPUT`")

func cutWord(s string) (word, rest string) {
	if i := strings.IndexFunc(s, unicode.IsSpace); i >= 0 {
		return s[:i], strings.TrimSpace(s[i:])
	}
	return s, ""
}

func parseEach(line string) (e each, err error) {
	name, rest := cutWord(line)
	for ; len(e.row) == 0 || !slices.Contains([]string{formIn, formMatching, formFrom}, strings.ToLower(name)); name, rest = cutWord(rest) {
		if name == "" {
			return e, fmt.Errorf("%w, not %.60q", errEachForm, line)
		}
		e.row = append(e.row, name)
	}
	e.form = strings.ToLower(name)
	if e.words, err = (dagmodel.Key{Value: rest}).Words(); err != nil {
		return e, err
	}
	if e.form == formFrom && len(e.words) != 1 || e.form == formMatching && len(e.words) == 0 {
		return e, errEachForm
	}
	e.literals = len(slices.DeleteFunc(distinct(e.words), func(word string) bool { return strings.Contains(word, "{{") }))
	return e, checkWritten(e, rest)
}

// list is what one line of `each` comes to: values, or the reason that it has none.
type list struct {
	values []string
	// lacking is a Placeholder's text.
	lacking string
}

// distinct drops repeats, and stops once it has more values than a graph has room for.
func distinct(values []string) (kept []string) {
	seen := make(map[string]bool, min(len(values), tooMany))
	for _, value := range values {
		if !seen[value] && len(kept) < tooMany {
			seen[value], kept = true, append(kept, value)
		}
	}
	return kept
}
