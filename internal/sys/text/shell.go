package text

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// ScanQuotes returns where s has the first of stops outside quotes, or else its length, and
// the quote that is open there: ', " or, for $'…', $.
func ScanQuotes(s, stops string) (end int, quote byte) {
	for i := 0; i < len(s); i++ {
		switch c := s[i]; {
		case c == '\\' && quote != '\'':
			i++
		case quote == '$' && c == '\'', quote != '$' && c == quote:
			quote = 0
		case quote != 0:
		case c == '\'' || c == '"':
			quote = c
		case strings.HasPrefix(s[i:], "$'"):
			quote, i = '$', i+1
		case strings.IndexByte(stops, c) >= 0:
			return i, 0
		}
	}
	return len(s), quote
}

// Unexpanded returns a warning about the first word of a `run` that only a shell would
// expand, or "". line is as it was written, and argv its words.
func Unexpanded(line string, argv []string) string {
	if len(argv) < 2 || !strings.ContainsAny(line, "*$") { // a single word has lost its quotes
		return ""
	}
	line = strings.ReplaceAll(line, "\\\n", "")
	for i := 0; i < len(argv) && !handsToShell(argv[:i]); i++ {
		line = strings.TrimLeft(line, " \t\n")
		end, _ := ScanQuotes(line, " \t\n")
		forRecipes := path.Base(argv[0]) == "make" && strings.Contains(argv[i], "=")
		if expands(line[:end]) && !forRecipes {
			return fmt.Sprintf("no shell runs here, so %.60q is passed on as it stands; use `script` to have it expanded, or put it in single quotes", argv[i])
		}
		line = line[end:]
	}
	return ""
}

// expands reports whether a word has an unquoted * or $NAME.
func expands(word string) bool {
	for {
		at, _ := ScanQuotes(word, "*$")
		if at == len(word) {
			return false
		}
		name := strings.TrimPrefix(word[at+1:], "{")
		if word[at] == '*' || name != "" && (name[0] == '_' || 'a' <= name[0]|0x20 && name[0]|0x20 <= 'z') {
			return true
		}
		word = word[at+1:]
	}
}

// handsToShell reports whether a command that begins so gives its further words to a shell.
func handsToShell(start []string) bool {
	isShell := false
	for _, word := range start {
		switch name := path.Base(word); {
		case name == "ssh" || name == "watch" || name == "parallel":
			return true
		case isShell && strings.HasPrefix(word, "-") && !strings.HasPrefix(word, "--") && strings.Contains(word, "c"):
			return true
		case slices.Contains([]string{"bash", "sh", "dash", "zsh", "ksh", "fish", "su"}, name):
			isShell = true
		}
	}
	return false
}
