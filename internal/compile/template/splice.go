package template

import (
	"errors"
	"fmt"
	"strings"

	"github.com/b3ubot/b3u/dagmodel"
	"github.com/b3ubot/b3u/internal/sys/glob"
	"github.com/b3ubot/b3u/internal/sys/text"
)

// maxSplicedBytes bounds what values add to one key, before the whole graph's limit does.
const maxSplicedBytes = 16 << 20

// splicer puts values in the place of {{NAME}}. It reads the authored text once, so
// nothing in a value is ever taken for a name.
type splicer struct {
	variables variables
	// plain is set for a file that is no template, in which all braces are text.
	plain bool
	// quote, if set, writes a value so that it is only text to the key's own syntax.
	quote func(variable) string
	// metUnknown is set once {{NAME}} was left standing for a value that is not known yet.
	metUnknown bool
	// before is the text so far, for quote.
	before string
	added  int
}

func (s *splicer) text(authored string) (string, error) {
	if s.plain || !strings.Contains(authored, "{{") {
		return authored, nil
	}
	var out strings.Builder
	for {
		before, rest, found := strings.Cut(authored, "{{")
		if out.WriteString(before); !found {
			return out.String(), nil
		}
		n := nameLength(rest)
		switch {
		case strings.HasPrefix(rest, "{{"):
			out.WriteString("{{")
			authored = rest[2:]
		case n == 0 || !strings.HasPrefix(rest[n:], "}}"):
			out.WriteByte('{') // and the second may open a name, as in {"a":{{{N}}}}
			authored = authored[len(before)+1:]
		default:
			s.before = out.String()
			value, err := s.value(rest[:n])
			if err != nil {
				return "", err
			}
			out.WriteString(value)
			authored = rest[n+2:]
		}
	}
}

func (s *splicer) value(name string) (string, error) {
	v, known := s.variables.find(name)
	if !known {
		names := make([]string, len(s.variables))
		for i, v := range s.variables {
			names[i] = v.name
		}
		return "", fmt.Errorf("{{%.60s}} is no parameter and no name of this node's `each`: did you mean {{%s}}? For the braces themselves, write {{{{%.60[1]s}}",
			name, text.Nearest(name, names))
	}
	if s.added += len(v.value); s.added > maxSplicedBytes {
		return "", errors.New("the values make it longer than 16 MiB: put them in files, and pass the paths")
	}
	if s.metUnknown = s.metUnknown || v.unknown; s.quote != nil {
		return s.quote(v), nil
	}
	return v.text(), nil
}

// words splices into a list that is split already, so a value stays within its word.
func (s *splicer) words(authored []string) (words []string, err error) {
	words = make([]string, len(authored))
	for i, word := range authored {
		if words[i], err = s.text(word); err != nil {
			return nil, err
		}
	}
	return words, nil
}

func (s *splicer) list(key *dagmodel.Key) ([]string, error) {
	authored, err := key.Words()
	if err != nil {
		return nil, err
	}
	return s.words(authored)
}

// globKeys are the keys whose words are patterns.
var globKeys = map[string]bool{"files": true, "inputs": true, "outputs": true, "protect": true}

// quoteGlob makes a value match itself alone.
func quoteGlob(v variable) string {
	quoted := glob.Quote(v.text())
	if strings.HasPrefix(quoted, "!") {
		return `\` + quoted
	}
	return quoted
}

// quoteShell writes a value into a line for the shell as the variable that holds it, so
// that the shell never reads the value as code.
func (s *splicer) quoteShell(v variable) string {
	word := `"${` + v.name + `}"`
	if v.name == workspaceName {
		word = text.ShellWord(v.text())
	}
	switch _, quote := text.ScanQuotes(s.before, ""); quote {
	case 0:
		return word
	case '$':
		return "'" + word + "$'"
	default:
		return string(quote) + word + string(quote)
	}
}

// unspliced returns a variable that s names in braces which splice nothing, or "".
// Unless spaced is set, it also finds {{NAME}} itself.
func (vs variables) unspliced(s string, spaced bool) string {
	for {
		var found bool
		if _, s, found = strings.Cut(s, "{{"); !found {
			return ""
		}
		inside := strings.TrimLeft(s, " ")
		name := inside[:nameLength(inside)]
		_, known := vs.find(name)
		if known && strings.HasPrefix(strings.TrimLeft(inside[len(name):], " "), "}}") && (!spaced || !strings.HasPrefix(s, name+"}}")) {
			return name
		}
	}
}
