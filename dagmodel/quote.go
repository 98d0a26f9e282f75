package dagmodel

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

// QuoteText returns what to write after `key = ` so that the key's text is
// exactly s: s itself where possible, a block for printable lines that end
// with a line feed, and otherwise a quoted string.
func QuoteText(s string) string {
	switch {
	case strings.HasSuffix(s, "\n") && isPrintable(s, "\n\t"):
		return quoteBlock(s)
	case s == "" || s != strings.TrimSpace(s) || s[0] == '"' || strings.HasPrefix(s, "<<") || !isPrintable(s, ""):
		return strconv.Quote(s)
	}
	return s
}

func isPrintable(s, also string) bool {
	return utf8.ValidString(s) && !strings.ContainsFunc(s, func(r rune) bool {
		return !strconv.IsPrint(r) && !strings.ContainsRune(also, r)
	})
}

func quoteBlock(s string) string {
	const indent = "    "
	var body strings.Builder
	taken := map[string]bool{}
	for line := range strings.Lines(s) {
		if line != "\n" {
			body.WriteString(indent)
		}
		body.WriteString(line)
		if trimmed := strings.TrimSpace(line); strings.HasPrefix(trimmed, "END") {
			taken[trimmed] = true
		}
	}
	word := "END"
	for n := 2; taken[word]; n++ {
		word = "END" + strconv.Itoa(n)
	}
	return "<<" + word + "\n" + body.String() + indent + word
}

// QuoteList returns what to write after `key = `, on one line, so that the
// key's Words and Argv are exactly words.
func QuoteList(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = quoteWord(word)
	}
	return strings.Join(quoted, " ")
}

func quoteWord(word string) string {
	switch {
	case !isPrintable(word, ""):
		inside := strconv.Quote(word)
		return "$'" + strings.NewReplacer(`\\`, `\\`, `\"`, `"`, `'`, `\'`).Replace(inside[1:len(inside)-1]) + "'"
	case word == "" || strings.ContainsAny(word, ` '"\#$`+shellOperators+curlyQuotes):
		return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	return word
}
