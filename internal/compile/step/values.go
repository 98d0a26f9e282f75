package step

import (
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/b3ubot/b3u/dagmodel"
)

var (
	// A word in quotes, a remark in brackets or after a dash, or a bare word.
	listWord = pattern(`"([^"\n]*)"|'([^'\n]*)'|\x60([^\x60\n]*)\x60|\([^()\n]*\)(?:[\s,;.]|$)|(?:--|[–—#])(?:[ \t].*|\n|$)|((?:\{[^{}\s]*\}|[^\s,;])+)`)
	quoted   = pattern(`(?s)\\.|'[^']*'|"(?:[^"\\$\x60]|\\.)*"`)
	// What only a shell understands: operators, expansions, globs, NAME=value.
	shellSyntax = pattern(`[|&;<>()$\x60*?\[{]|(?:^|\s)[~#!]|^\w+=`)
	typedDash   = pattern(`(?:^|\s)[–—]`)
)

// straightQuotes undoes a word processor's quotation marks.
func straightQuotes(s string) string {
	return strings.NewReplacer("“", `"`, "”", `"`, "„", `"`, "‘", "'", "’", "'").Replace(s)
}

// listWords splits the value of Files: or After:, written with spaces or commas.
func listWords(value string) []string {
	if meansNothing(value) && !strings.ContainsAny(value, "*.") || strings.EqualFold(value, "none.") {
		return nil
	}
	var words []string
	for _, m := range listWord().FindAllStringSubmatch(straightQuotes(value), -1) {
		word := m[1] + m[2] + m[3]
		if bare := m[4]; bare != "and" && bare != "" && (bare != "." || len(words) == 0) {
			word = bare
			if strings.Trim(bare, "./") != "" {
				word = strings.TrimSuffix(bare, ".")
			}
			if inner := strings.TrimSuffix(strings.TrimPrefix(word, "**"), "**"); len(inner) == len(word)-4 && !strings.HasPrefix(inner, "/") {
				word = strings.Trim(inner, "`")
			}
		}
		if word != "" {
			words = append(words, word)
		}
	}
	return words
}

// cleanFile turns a typed path into a glob from the workspace's root.
func cleanFile(word string) (string, error) {
	slashed := strings.ReplaceAll(word, `\`, "/")
	file := path.Clean(slashed)
	switch {
	case path.IsAbs(file) || file == ".." || strings.HasPrefix(file, "../"):
		return "", fmt.Errorf("%s is outside the workspace; give a path from the workspace's root", word)
	case !doublestar.ValidatePattern(file):
		return "", fmt.Errorf("%s is not a valid glob; close its bracket", word)
	case file == "." || strings.HasSuffix(slashed, "/"):
		return path.Join(file, "**"), nil
	}
	return file, nil
}

// command reads the value of Run:, which goes on over lines as in a shell.
func (k keyed) command() (string, error) {
	parts := []string{k.value}
	for _, l := range k.following {
		last := len(parts) - 1
		previous, escaped := strings.CutSuffix(parts[last], `\`)
		if !escaped && previous != "" && !strings.HasSuffix(previous, "&&") && !strings.HasSuffix(previous, "|") {
			if l.indent() > k.column {
				return "", fmt.Errorf(`line %d may or may not be part of the command; end the line above it with \ if it is, else indent it no further than Run`, l.number)
			}
			break
		}
		parts[last] = strings.TrimSpace(previous)
		parts = append(parts, strings.TrimSpace(l.text))
	}
	command := straightQuotes(strings.TrimSpace(strings.Join(parts, " ")))
	if strings.HasPrefix(command, "`") {
		inner, remark, _ := strings.Cut(strings.TrimLeft(command, "`"), "`")
		if strings.Contains(strings.TrimLeft(remark, "`"), "`") {
			return "", errors.New("there are several commands in backticks; join them with &&, or give each a gate of its own")
		}
		command = strings.TrimSpace(inner)
	}
	switch {
	case command == "":
		return "", errors.New("there is no command; write it on this line, or remove the line")
	case meansNothing(command):
		return "", nil
	case typedDash().MatchString(unquoted(command)):
		return "", errors.New("the command has a typographic dash; type - or -- in its place")
	case !needsShell(command):
		if words, err := argv(command); err != nil {
			return "", err
		} else if len(words) == 0 || words[0] == "" {
			return "", errors.New("the command starts with an empty word; name a program")
		}
	}
	return command, nil
}

// unquoted blanks out the parts of a command that a shell takes literally.
func unquoted(command string) string { return quoted().ReplaceAllString(command, "%") }

// needsShell tells bash text from a program and its arguments.
func needsShell(command string) bool { return shellSyntax().MatchString(unquoted(command)) }

// argv splits a command as a .dag file would.
func argv(command string) ([]string, error) { return dagmodel.Key{Value: command}.Argv() }
