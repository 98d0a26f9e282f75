package dagmodel

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	listSpace      = " \t\n"
	shellOperators = "|&;<>()`"
	curlyQuotes    = "“”„‘’"
)

// splitWords splits s as a POSIX shell would, without any expansion. What a
// shell or a reader would take differently is refused.
func splitWords(s string, command bool) ([]string, error) {
	words := make([]string, 0, min(strings.Count(s, " ")+1, 16))
	newLine := false
	for s != "" {
		switch {
		case strings.HasPrefix(s, "\\\n"):
			s = s[2:]
		case strings.IndexByte(listSpace, s[0]) >= 0:
			newLine = newLine || s[0] == '\n' && len(words) > 0
			s = s[1:]
		case s[0] == '#':
			return nil, errors.New("a comment takes a whole line: move it, or quote a word that starts with #")
		case command && newLine:
			return nil, errors.New("a second line would be a second command, and no shell runs here: use `script`, or end the line before with \\")
		default:
			word, rest, err := cutShellWord(s, command)
			if err != nil {
				return nil, err
			}
			words, s = append(words, word), rest
		}
	}
	return words, nil
}

func cutShellWord(s string, command bool) (word, rest string, err error) {
	var quoted []byte // the word up to s[0]; nil while it is a plain substring
	for i := 0; ; {
		i += nameLength(s[i:])
		if i == len(s) || strings.IndexByte(listSpace, s[i]) >= 0 {
			return string(quoted) + s[:i], s[i:], nil
		}
		r, size := utf8.DecodeRuneInString(s[i:])
		switch {
		case r == '\'' || r == '"' || r == '\\' || strings.HasPrefix(s[i:], "$'"):
			if quoted, s, err = appendQuoted(append(quoted, s[:i]...), s[i:]); err != nil {
				return "", "", err
			}
			i, size = 0, 0
		case command && strings.ContainsRune(shellOperators, r):
			operator := s[i : len(s)-len(strings.TrimLeft(s[i:], shellOperators))]
			return "", "", fmt.Errorf("%.4q is a shell operator, and no shell runs here: use `script`, or quote it", operator)
		case strings.ContainsRune(curlyQuotes, r):
			return "", "", fmt.Errorf("the curly quote %c quotes nothing: type a straight ' or \", or put the word inside them", r)
		case unicode.IsSpace(r) || r >= utf8.RuneSelf && unicode.Is(unicode.Cf, r):
			return "", "", fmt.Errorf("a non-breaking space or invisible character (%U): type a plain space, or quote the word", r)
		}
		i += size
	}
}

// appendQuoted appends the text of the quotation or escape at the start of s.
func appendQuoted(word []byte, s string) (_ []byte, rest string, _ error) {
	switch s[0] {
	case '\\':
		if len(s) == 1 {
			return nil, "", errors.New("a backslash ends the line: a value goes on over several lines only in a <<END block")
		}
		_, size := utf8.DecodeRuneInString(s[1:])
		if s[1] != '\n' {
			word = append(word, s[1:1+size]...)
		}
		return word, s[1+size:], nil
	case '\'':
		if inside, rest, closed := strings.Cut(s[1:], "'"); closed {
			return append(word, inside...), rest, nil
		}
	case '"':
		for i := 1; i < len(s); i++ {
			if s[i] == '"' {
				return word, s[i+1:], nil
			}
			if s[i] == '\\' && i+1 < len(s) && strings.IndexByte("$`\"\\\n", s[i+1]) >= 0 {
				if i++; s[i] == '\n' {
					continue
				}
			}
			word = append(word, s[i])
		}
	case '$':
		return appendEscaped(word, s[len("$'"):])
	}
	return nil, "", fmt.Errorf("the quote %c is never closed: close it, or write \\%[1]c", s[0])
}

// appendEscaped appends the inside of $'…'.
func appendEscaped(word []byte, s string) (_ []byte, rest string, _ error) {
	for !strings.HasPrefix(s, "'") {
		r, multibyte, tail, err := strconv.UnquoteChar(s, '\'')
		switch {
		case err != nil:
			return nil, "", errors.New(`a $'…' word is never closed or has an unknown escape: use \n, \t, \xHH, \' or \\`)
		case multibyte:
			word = utf8.AppendRune(word, r)
		default:
			word = append(word, byte(r))
		}
		s = tail
	}
	return word, s[1:], nil
}
