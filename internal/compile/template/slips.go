package template

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/b3ubot/b3u/internal/sys/text"
)

// Lists get typed as a shell, YAML or a spreadsheet has them. Read as plain words, those
// would give members for values that nobody meant, so they are refused.

var (
	shellBraces = text.Pattern(`\{[^{}]*(,|\.\.)[^{}]*\}`)
	shellValue  = text.Pattern(`\$[A-Za-z_({]`)
	separator   = text.Pattern(`\S*[,;|](\s|$)`)
	numberRange = text.Pattern(`^\d+\.\.\d+$`)
	joinedPair  = text.Pattern(`,[A-Z_][A-Z0-9_]*=`)
	laterName   = text.Pattern(`[,;\s\p{Zs}]([A-Za-z_]\w*)=`)
)

// checkWritten looks at the words of a line of `each` as they were typed.
func checkWritten(e each, written string) error {
	bare := outsideQuotes(written)
	switch {
	case len(e.row) > 1 && e.row[0] == "for":
		return fmt.Errorf("the line starts with its name: remove `for` before %s", e.row[1])
	case e.form == formFrom:
	case e.form == formIn && len(bare) > 1 && strings.Contains("[] ()", bare[:1]+bare[len(bare)-1:]):
		return fmt.Errorf("a list takes no brackets: write `%s in A B`, or quote a value that has them", e.row[0])
	case separator().MatchString(bare):
		at := separator().FindStringIndex(bare)
		return fmt.Errorf("spaces alone separate values: remove the last character of %.60q, or quote it", strings.TrimSpace(written[at[0]:at[1]]))
	case e.form == formMatching:
	case shellBraces().MatchString(bare) || shellValue().MatchString(bare) || numberRange().MatchString(bare) || strings.ContainsAny(bare, "*`"):
		return fmt.Errorf("`in` expands nothing in %.60q: list the values, use `matching` for files or `from` for a parameter or an output, or quote it", written)
	case len(e.words) == 1 && strings.ContainsAny(bare, ",;"):
		return fmt.Errorf("spaces alone separate values, so %.60q would be one: put spaces between them, or quote it", written)
	}
	return nil
}

// outsideQuotes returns s with an x for each byte that is quoted or escaped.
func outsideQuotes(s string) string {
	var bare strings.Builder
	for s != "" {
		end, _ := text.ScanQuotes(s, ",;|[](){}.$*` \t\n")
		plain := s[:end]
		if strings.ContainsAny(plain, `'"\`) {
			plain = strings.Repeat("x", end)
		}
		next := min(end+1, len(s))
		bare.WriteString(plain + s[end:next])
		s = s[next:]
	}
	return bare.String()
}

// checkWords looks at the words of an output or a parameter, which has no quoting.
func checkWords(words []string) error {
	i := slices.IndexFunc(words, func(word string) bool {
		if strings.HasPrefix(word, `{"`) {
			return !json.Valid([]byte(word))
		}
		return word[0] == '"' || strings.HasSuffix(word, ",") || len(words) == 1 && strings.Contains(word, ",")
	})
	if i < 0 {
		return nil
	}
	return fmt.Errorf(`only white space separates words, and quotes or commas as in %.60q would be part of a value; leave them out, or write a JSON array such as ["a b", "c"]`, words[i])
}

// checkApart catches A=1,B=2 and 'A=1 B=2', which would leave B at its default.
func (t *Template) checkApart(name string, given map[string]string) error {
	if !strings.Contains(given[name], "=") {
		return nil
	}
	for _, match := range laterName().FindAllStringSubmatch(given[name], -1) {
		if _, has := given[match[1]]; !has && t.hasParam(match[1]) {
			return fmt.Errorf("the value of %s holds %s=, and %[2]s is a parameter too; make each NAME=VALUE a word of its own or, if that belongs to %[1]s, give %[2]s as well", name, match[1])
		}
	}
	return nil
}
