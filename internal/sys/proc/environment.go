package proc

import (
	"os"
	"slices"
	"strings"
	"sync"
	"unicode"
)

const (
	// A shorter value, such as "1" or "false", would mask ordinary output.
	shortestSecret = 6
	// One line of a key file is masked by itself from this length.
	shortestSecretLine = 32
)

// environment is what children inherit, and the values to keep out of logs.
type environment struct {
	inherited   []string
	withheld    []string // by name
	namedSecret []string

	mu      sync.Mutex
	secrets [][]byte // only appended to, so a reader may keep its slice
	known   map[string]bool
}

func scrubEnvironment(options Options) *environment {
	e := &environment{namedSecret: options.SecretEnv, known: map[string]bool{}}
	for _, pair := range os.Environ() {
		if !e.noteSecret(pair) || slices.Contains(options.PassEnv, nameOf(pair)) {
			e.inherited = append(e.inherited, pair)
		} else {
			e.withheld = append(e.withheld, nameOf(pair))
		}
	}
	return e
}

// noteSecret reports whether a NAME=value pair is secret, and if so has its
// value masked from now on.
func (e *environment) noteSecret(pair string) bool {
	name, value, _ := strings.Cut(pair, "=")
	if !secretShaped(name) && !slices.Contains(e.namedSecret, name) {
		return false
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	add := func(secret string, shortest int) {
		if secret = strings.TrimSpace(secret); len(secret) >= shortest && !e.known[secret] {
			e.known[secret] = true
			e.secrets = append(e.secrets, []byte(secret))
		}
	}
	add(value, shortestSecret)
	for line := range strings.Lines(value) {
		add(line, shortestSecretLine)
	}
	return true
}

func (e *environment) secretValues() [][]byte {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.secrets
}

// with returns the inherited variables less unset, plus added. Of two pairs
// with one name the later wins.
func (e *environment) with(added, unset []string) []string {
	const laterAdditions = 8
	env := append(make([]string, 0, len(e.inherited)+len(added)+laterAdditions), e.inherited...)
	for _, name := range unset {
		env = unsetEnv(env, name)
	}
	last := make(map[string]int, len(added))
	for i, pair := range added {
		e.noteSecret(pair)
		last[nameOf(pair)] = i
	}
	env = slices.DeleteFunc(env, func(pair string) bool {
		_, replaced := last[nameOf(pair)]
		return replaced
	})
	for i, pair := range added {
		if last[nameOf(pair)] == i {
			env = append(env, pair)
		}
	}
	return env
}

func nameOf(pair string) string {
	name, _, _ := strings.Cut(pair, "=")
	return name
}

func defines(pair, name string) bool {
	return len(pair) > len(name) && pair[len(name)] == '=' && pair[:len(name)] == name
}

func unsetEnv(env []string, name string) []string {
	return slices.DeleteFunc(env, func(pair string) bool { return defines(pair, name) })
}

func setEnv(env []string, pair string) []string {
	return append(unsetEnv(env, nameOf(pair)), pair)
}

func getEnv(env []string, name string) string {
	for _, pair := range env {
		if defines(pair, name) {
			return pair[len(name)+1:]
		}
	}
	return ""
}

// SecretName reports whether a variable's name marks its value as secret.
func SecretName(name string) bool { return secretShaped(name) }

// secretShaped judges a name word by word, so that KEYBOARD is no key.
func secretShaped(name string) bool {
	// These name git settings, and git fails if one of a counted set is missing.
	if strings.HasPrefix(name, "GIT_CONFIG_KEY_") {
		return false
	}
	for i, word := range words(name) {
		switch word {
		case "KEY", "KEYS":
			return true
		case "PASS", "PWD": // DB_PASS and MYSQL_PWD, but not PWD or PASS_COUNT
			if i > 0 {
				return true
			}
		}
		for _, ending := range [...]string{
			"TOKEN", "SECRET", "SECRETS", "PASSWORD", "PASSWORDS", "PASSWD", "PASSPHRASE", "CREDENTIAL",
			"CREDENTIALS", "APIKEY", "ACCESSKEY", "SECRETKEY", "PRIVATEKEY", "AUTHKEY", "SSHKEY",
		} {
			if strings.HasSuffix(word, ending) {
				return true
			}
		}
	}
	return false
}

// words splits a name at every non-letter and camelCase hump, in upper case.
func words(name string) []string {
	var spaced strings.Builder
	var previous rune
	for _, r := range name {
		if unicode.IsUpper(r) && unicode.IsLower(previous) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToUpper(r))
		previous = r
	}
	return strings.FieldsFunc(spaced.String(), func(r rune) bool { return !unicode.IsLetter(r) })
}
