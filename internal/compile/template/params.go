package template

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/b3ubot/b3u/dagmodel"
	"github.com/b3ubot/b3u/internal/sys/text"
)

const (
	workspaceName = "WORKSPACE"
	// maxValueBytes keeps a value within what Linux allows one variable.
	maxValueBytes = 120 << 10
)

// Param is a parameter. One that is not Required has a Default, which may be empty.
type Param struct {
	Name, Default string
	Required      bool
}

// String writes the parameter as `params` does.
func (p Param) String() string {
	if p.Required {
		return p.Name
	}
	return p.Name + "=" + text.ShellWord(p.Default)
}

func (t *Template) readParams(key *dagmodel.Key, faults *faults) {
	words, err := pairsOf(key)
	t.named = make(map[string]bool, len(words))
	for i := 0; err == nil && i < len(words); i++ {
		name, value, optional := strings.Cut(words[i], "=")
		if err = errors.Join(checkName(name), checkValue(name, value)); err == nil && t.hasParam(name) {
			err = fmt.Errorf("%s is repeated: keep one", name)
		}
		t.Params, t.named[name] = append(t.Params, Param{name, value, !optional}), true
	}
	if err != nil {
		faults.add(t.at(key.Pos), "params: %v", err)
	}
}

// pairsOf splits a list of NAME=VALUE. It catches `A=1, B=2` and `A=1,B=2`, where A would get too much.
func pairsOf(key *dagmodel.Key) ([]string, error) {
	words, err := key.Words()
	if joined := joinedPair().FindString(outsideQuotes(key.Value)); err == nil && joined != "" {
		return nil, fmt.Errorf("spaces alone separate a list: put one in place of the comma of %q, or quote the value", joined)
	}
	if before, _, found := strings.Cut(strings.ReplaceAll(key.Value, "\n", " "), ", "); err == nil && found {
		if first, err := (dagmodel.Key{Value: before + ","}).Words(); err == nil && len(first) < len(words) && first[len(first)-1] == words[len(first)-1] {
			return nil, fmt.Errorf("spaces alone separate a list: remove the comma from %.60q, or quote it", words[len(first)-1])
		}
	}
	return words, err
}

func (t *Template) hasParam(name string) bool { return t.named[name] }

// nameLength returns how many leading bytes of s make the name of a variable.
func nameLength(s string) int {
	for i := range len(s) {
		if c := s[i]; c != '_' && (c < 'a' || c > 'z') && (c < 'A' || c > 'Z') && (c < '0' || c > '9' || i == 0) {
			return i
		}
	}
	return len(s)
}

// IsAssignment reports whether an argument has the form NAME=VALUE.
func IsAssignment(arg string) bool {
	n := nameLength(arg)
	return n > 0 && strings.HasPrefix(arg[n:], "=")
}

func checkName(name string) error {
	switch {
	case name == "" || nameLength(name) != len(name):
		return fmt.Errorf("%.60q cannot name a variable: use ASCII letters, digits and _, with spaces between names and none around =", name)
	case name == workspaceName || strings.HasPrefix(name, "B3U_"):
		return fmt.Errorf("%s is b3u's own name: choose another", name)
	case slices.Contains([]string{"PATH", "HOME", "PWD", "IFS", "UID", "EUID", "RANDOM", "SECONDS", "GROUPS", "LINENO", "BASH_ENV"}, name):
		return fmt.Errorf("every command would get it as $%s, which the shell needs for itself: choose another name", name)
	}
	return nil
}

func checkValue(name, value string) error {
	switch {
	case strings.Contains(value, "\x00"):
		return fmt.Errorf("a value of %s holds a NUL byte, which no variable can carry: remove it", name)
	case len(value) > maxValueBytes:
		return fmt.Errorf("a value of %s is longer than %d KiB, which no variable can carry: put it in a file, and pass the path", name, maxValueBytes>>10)
	}
	return nil
}

// SplitArgs takes the NAME=VALUE arguments out from among others.
func SplitArgs(args []string) (others []string, values map[string]string, err error) {
	values, err = ParseArgs(slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return !IsAssignment(arg) }))
	return slices.DeleteFunc(slices.Clone(args), IsAssignment), values, err
}

// ParseArgs is ParseValues for what a person has typed.
func ParseArgs(args []string) (map[string]string, error) {
	pairs := make([]string, len(args))
	for i, arg := range args {
		// A script or a file with CRLF line ends leaves its CR on the last word.
		if pairs[i] = strings.TrimSuffix(arg, "\r"); i < len(args)-1 && strings.HasSuffix(arg, ",") {
			return nil, fmt.Errorf("spaces alone separate values: remove the comma from %.60q or, if it belongs there, give that value last", arg)
		}
	}
	return ParseValues(pairs)
}

// ParseValues reads a list of NAME=VALUE.
func ParseValues(args []string) (values map[string]string, err error) {
	for _, arg := range args {
		name, value, _ := strings.Cut(arg, "=")
		if !IsAssignment(arg) {
			return nil, fmt.Errorf("%.60q is not NAME=VALUE; quote a value that has spaces", arg)
		}
		if earlier, repeated := values[name]; repeated && earlier != value {
			return nil, fmt.Errorf("%s is given twice, as %.60q and as %.60q; keep one", name, earlier, value)
		}
		if values == nil {
			values = map[string]string{}
		}
		values[name] = value
	}
	return values, nil
}

// variable is a parameter or a name of an `each`, with its value if that is known yet.
type variable struct {
	name, value string
	unknown     bool
}

// variables are few, so they are a list. The last of a name counts.
type variables []variable

func (vs variables) find(name string) (variable, bool) {
	for _, v := range slices.Backward(vs) {
		if v.name == name {
			return v, true
		}
	}
	return variable{}, false
}

// pairs writes NAME=value for each, with {{NAME}} standing in for an unknown value.
func (vs variables) pairs() (pairs []string) {
	for _, v := range vs {
		pairs = append(pairs, v.name+"="+v.text())
	}
	return pairs
}

func (v variable) text() string {
	if v.unknown {
		return "{{" + v.name + "}}"
	}
	return v.value
}

// bind gives every parameter its value. With partial, a missing one is left unknown.
func (t *Template) bind(given map[string]string, partial bool) (bound variables, err error) {
	var problems, missing, names, declared []string
	for _, p := range t.Params {
		value, has := given[p.Name]
		if !has {
			value = p.Default
		}
		if !has && p.Required && !partial {
			missing = append(missing, p.Name)
		} else if err := errors.Join(checkValue(p.Name, value), t.checkApart(p.Name, given)); err != nil {
			return nil, err
		}
		bound = append(bound, variable{p.Name, value, !has && p.Required})
		names, declared = append(names, p.Name), append(declared, p.String())
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		switch {
		case t.hasParam(name):
		case len(names) == 0:
			return nil, fmt.Errorf("%s has no parameters, but was given %s; declare it with `template = true` and `params = %[2]s`", t.Name(), name)
		default:
			problems = append(problems, fmt.Sprintf("has no parameter %s (did you mean %s?)", name, text.Nearest(name, names)))
		}
	}
	if len(missing) > 0 {
		problems = append(problems, "needs a value for "+strings.Join(missing, ", ")+", as in "+missing[0]+"=VALUE")
	}
	if len(problems) > 0 {
		return nil, fmt.Errorf("%s %s; its parameters are: %s", t.Name(), strings.Join(problems, ", and "), strings.Join(declared, " "))
	}
	return bound, nil
}
