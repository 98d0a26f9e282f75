package template

import (
	"regexp"
	"strings"
	"unicode"

	"github.com/b3ubot/b3u/dagmodel"
	"github.com/b3ubot/b3u/internal/sys/text"
)

// condition rewrites a member's `when` for the compiled graph: ids become those of
// members, and values are spliced in. It copies all else, and leaves the grammar's
// faults to the loader. rename gives the name by which a variable is to be read.
// It returns "" if the condition reads something that is not known yet.
func (m *member) condition(authored string, rename func(variable) string) (string, error) {
	var out strings.Builder
	sp, rest := m.splicer(), authored
	take := func(in func(rune) bool) (taken string) {
		left := strings.TrimLeftFunc(rest, in)
		taken, rest = rest[:len(rest)-len(left)], left
		return taken
	}
	between := func(r rune) bool { return unicode.IsSpace(r) || r == '(' || r == ')' }
	for out.WriteString(take(between)); rest != ""; out.WriteString(take(between)) {
		operand := take(func(r rune) bool { return !between(r) && r != '=' && r != '!' })
		if isConnective(operand) && !strings.HasPrefix(strings.TrimSpace(rest), "==") && !strings.HasPrefix(strings.TrimSpace(rest), "!=") {
			out.WriteString(operand)
			continue
		}
		operand, err := m.operand(operand, sp, rename)
		if err != nil {
			return "", err
		}
		out.WriteString(operand + take(unicode.IsSpace))
		operator := take(func(r rune) bool { return r == '=' || r == '!' })
		if operator == "" {
			operator = take(unicode.IsLetter)
		}
		out.WriteString(operator + take(unicode.IsSpace))
		end, _ := text.ScanQuotes(rest, " \t\n")
		value, err := spliceValue(rest[:end], strings.EqualFold(operator, "matches"), sp)
		if rest = rest[end:]; err != nil {
			return "", err
		}
		out.WriteString(value)
	}
	if sp.metUnknown {
		return "", nil
	}
	return out.String(), nil
}

func isConnective(word string) bool {
	return strings.EqualFold(word, "and") || strings.EqualFold(word, "or")
}

// operand rewrites NODE.KEY, NAME or {{NAME}}.
func (m *member) operand(authored string, sp *splicer, rename func(variable) string) (string, error) {
	name := authored
	if len(name) > 4 && strings.HasPrefix(name, "{{") && strings.HasSuffix(name, "}}") && !sp.plain {
		name = name[2 : len(name)-2]
		if _, err := sp.value(name); err != nil {
			return "", err
		}
	}
	if v, is := sp.variables.find(name); is {
		sp.metUnknown = sp.metUnknown || v.unknown
		return rename(v), nil
	}
	id, key, isEvidence := strings.Cut(authored, ".")
	if !isEvidence {
		return authored, nil
	}
	id, err := m.one(id)
	if sp.metUnknown = sp.metUnknown || id == ""; err != nil {
		return "", err
	}
	if key, err = sp.text(key); err == nil && !sp.metUnknown {
		if _, valid := dagmodel.EvidenceKey(strings.TrimPrefix(key, "@")); !valid {
			return id + ".?", nil // which the loader refuses, whatever the value held
		}
	}
	return id + "." + key, err
}

// spliceValue keeps a value one word, and the brackets that close after it outside.
// As part of a regular expression, a value matches only itself.
func spliceValue(authored string, isPattern bool, sp *splicer) (string, error) {
	if sp.plain || !strings.Contains(authored, "{{") {
		return authored, nil
	}
	word := authored
	for strings.HasSuffix(word, ")") && strings.Count(word, ")") > strings.Count(word, "(") {
		word = word[:len(word)-1]
	}
	if whole := "{{" + strings.Trim(word, `{}'"`) + "}}"; isPattern && strings.Trim(word, `'"`) != whole {
		sp.quote = func(v variable) string { return regexp.QuoteMeta(v.text()) }
		defer func() { sp.quote = nil }()
	}
	if isPattern && !strings.ContainsAny(word[:1], `'"$`) { // unquoted, it keeps its backslashes
		spliced, err := sp.text(word)
		return "'" + strings.ReplaceAll(spliced, "'", `'\''`) + "'" + authored[len(word):], err
	}
	words, err := sp.list(&dagmodel.Key{Value: word})
	if len(words) == 1 && isPattern {
		return "''" + dagmodel.QuoteList(words) + authored[len(word):], err
	}
	return dagmodel.QuoteList(words) + authored[len(word):], err
}
