package config

import (
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"unicode"

	"github.com/bmatcuk/doublestar/v4"
	"go.yaml.in/yaml/v3"

	"github.com/b3ubot/b3u/internal/sys/proxy"
	"github.com/b3ubot/b3u/internal/sys/text"
	"github.com/b3ubot/b3u/internal/sys/yamlfile"
)

// setting is a checked value, and where it was set.
type setting struct {
	value  any        // string, bool, int64, float64 or []string
	source string     // a file, a variable or a flag
	node   *yaml.Node // in a file
}

// layer is the settings of one source, by key.
type layer map[string]setting

// key is a setting's name and syntax, which is the same in every source.
type key struct {
	name  string
	value func(string) (any, error)               // for a single value
	item  func(string) (string, error)            // for a list
	split func(rune) bool                         // separates the items of a list written as one text
	read  func(*yamlfile.File, yamlfile.Pair) any // for a value that only a file can hold
	// strict refuses a space within an item of one text in a file, where it may be meant to part two.
	strict bool
	// spaced is for lists that always took such a space. It returns what the item may stand for.
	spaced func(item string) []string
}

func commaOrSpace(r rune) bool { return r == ',' || unicode.IsSpace(r) }

func keys() []key {
	comma := func(r rune) bool { return r == ',' || r == '\n' }
	return []key{
		{name: "provider", value: single(lowerCase)},
		{name: "agent", value: single(lowerCase)},
		{name: "jobs", value: single(yamlfile.Count(1))},
		{name: "max_tokens", value: single(yamlfile.Count(0))},
		{name: "max_cost", value: single(yamlfile.Dollars)},
		{name: "shell_allowlist", item: programName, split: commaOrSpace},
		{name: "pass_env", item: variableName, split: commaOrSpace},
		{name: "secret_files", item: glob, split: comma, spaced: wholeAndWords},
		{name: "protect", item: workspaceGlob, split: comma, strict: true},
		{name: "sandbox.write", item: absolutePath, split: comma, spaced: absolutePaths},
		{name: "sandbox.read", item: absolutePath, split: comma, spaced: absolutePaths},
		{name: "sandbox.ports", item: port, split: commaOrSpace},
		{name: "sandbox.hosts", item: proxy.ParseHost, split: commaOrSpace},
		{name: "sandbox.unconfined", value: single(yamlfile.Bool)},
		{name: "cache.dir", value: single(cachePath)},
		{name: "notify", read: readHooks},
		{name: "max_log", value: single(yamlfile.Size)},
		{name: "cache.max_size", value: single(yamlfile.Size)},
		{name: "mock_fixtures", value: single(anyPath)},
		{name: "ledger", value: single(anyPath)},
		{name: "max_files", value: single(yamlfile.Count(1))},
		{name: "max_chars", value: single(yamlfile.Count(1))},
		{name: "explore", value: single(yamlfile.Bool)},
		{name: "rehearse", value: single(yamlfile.Bool)},
		{name: "repairs", value: single(yamlfile.Count(0))},
		{name: "candidates", value: single(yamlfile.Count(1))},
		{name: "candidate_providers", item: lowerCase, split: commaOrSpace},
	}
}

func single[T any](parse func(string) (T, error)) func(string) (any, error) {
	return func(s string) (any, error) { return parse(s) }
}

// parse reads the key's value from one text.
func (k key) parse(s string) (any, error) {
	if k.item == nil {
		return k.value(strings.TrimSpace(s))
	}
	items := []string{}
	var word string
	for part := range strings.FieldsFuncSeq(s, k.split) {
		if word == "" && strings.TrimSpace(part) == "" {
			continue
		}
		if word += part; strings.Count(word, "{") > strings.Count(word, "}") { // a comma within a glob's braces
			word += ","
			continue
		}
		words := []string{strings.TrimSpace(word)}
		if word = ""; k.spaced != nil {
			words = k.spaced(words[0])
		}
		for _, written := range words {
			item, err := k.item(written)
			if err != nil {
				return nil, err
			}
			items = append(items, item)
		}
	}
	if word != "" {
		return nil, errors.New("has a { that is never closed")
	}
	return items, nil
}

func lowerCase(s string) (string, error) { return strings.ToLower(s), nil }

func anyPath(s string) (string, error) {
	if s == "" {
		return "", errors.New("must be a path")
	}
	return expandTilde(s), nil
}

// wholeAndWords takes `a b` in both ways, since hiding a file too many does no harm.
func wholeAndWords(item string) []string {
	all := []string{item}
	for word := range strings.FieldsSeq(item) {
		if _, err := glob(word); err == nil && word != item && strings.Trim(word, "*/") != "" {
			all = append(all, word)
		}
	}
	return all
}

var nextPath = text.Pattern(` +(~?/)`)

// absolutePaths parts `/a /b`, and keeps `/a b`.
func absolutePaths(item string) []string {
	return strings.Split(nextPath().ReplaceAllString(item, "\n$1"), "\n")
}

// cachePath refuses what a shell would expand, which would make a folder of that very name.
func cachePath(s string) (string, error) {
	if path := expandTilde(s); strings.HasPrefix(path, "~") || strings.Contains("/"+s, "/$") {
		return "", fmt.Errorf("must be a path that is written out or starts with ~/, since nothing else is expanded, not %q", s)
	}
	return anyPath(s)
}

func absolutePath(s string) (string, error) {
	path := expandTilde(s)
	if !filepath.IsAbs(path) {
		return "", fmt.Errorf("must hold paths that start with / or ~/, not %q", s)
	}
	return filepath.Clean(path), nil
}

func programName(s string) (string, error) {
	if s == "" || strings.ContainsAny(s, "/ \t") {
		return "", fmt.Errorf("must hold bare program names, such as make, not %q", s)
	}
	return s, nil
}

// variableName never quotes s, which may be a key written in place of its name.
func variableName(s string) (string, error) {
	s = strings.TrimSuffix(strings.TrimPrefix(strings.TrimPrefix(s, "$"), "{"), "}")
	invalid := func(r rune) bool {
		return r > unicode.MaxASCII || r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r)
	}
	looksLikeKey := len(s) >= 32 && strings.ContainsFunc(s, unicode.IsLower) && strings.ContainsFunc(s, unicode.IsDigit)
	if s == "" || strings.ContainsFunc(s, invalid) || looksLikeKey {
		return "", errors.New("takes the name of an environment variable, such as MY_API_KEY, and never its value")
	}
	return s, nil
}

func glob(s string) (string, error) {
	if s == "" || !doublestar.ValidatePattern(s) {
		return "", fmt.Errorf("must hold glob patterns, such as \"*.pem\", not %q", s)
	}
	return s, nil
}

var (
	windowsPath = text.Pattern(`\\\w`)
	bracketed   = text.Pattern(`\{.*\}|\[.*\]`)
)

// workspaceGlob refuses what would match nothing, and so silently protect nothing.
func workspaceGlob(s string) (string, error) {
	s = strings.TrimSpace(s)
	switch {
	case s != "" && !filepath.IsLocal(s), strings.HasPrefix(s, "~/"), windowsPath().MatchString(s):
		return "", fmt.Errorf("must hold globs from the workspace's root, such as \"tests/**\", not %q", s)
	case strings.HasPrefix(s, "!"):
		return "", fmt.Errorf("has no exceptions such as %q; name only what is protected, or write \\! for the character", s)
	case strings.ContainsAny(bracketed().ReplaceAllString(s, ""), ",;"):
		return "", fmt.Errorf("takes %q as one glob; make each an item of a list, or write [,] or [;] for the character", s)
	}
	return glob(s)
}

func port(s string) (string, error) {
	n, err := strconv.ParseUint(s, 10, 16)
	if err != nil {
		return "", fmt.Errorf("must hold port numbers up to 65535 (0 for any that the system picks), not %q", s)
	}
	return strconv.FormatUint(n, 10), nil
}
