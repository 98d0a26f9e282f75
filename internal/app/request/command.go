package request

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/b3ubot/b3u/internal/sys/text"
)

// Command is a command line for a person to type next.
type Command struct {
	// Variables are NAME=VALUE pairs for its environment.
	Variables []string
	// Program is "" for b3u.
	Program string
	// Dir and ConfigFile are the values of -C and --config, or "".
	Dir, ConfigFile string
	Words           []string
}

// Command returns the command that starts with words and repeats the request.
func (r Request) Command(words ...string) Command {
	c := Command{ConfigFile: r.ConfigFile, Words: slices.Concat(words, r.valueWords(), r.flagWords())}
	for _, name := range slices.Sorted(maps.Keys(r.Variables)) {
		if _, overridden := r.Flags[name]; !overridden {
			c.Variables = append(c.Variables, variable(name)+"="+r.Variables[name])
		}
	}
	return c
}

// Execute returns the `execute` command that repeats the request for a target. For a run
// that shares a budget it is `resume`, since `execute` would give it the batch's limit as its own.
func (r Request) Execute(target string) Command {
	if r.SharesBudget() {
		return Command{Words: []string{"resume", target}}
	}
	r.Fresh = false // it has taken effect, and a second one would throw the run away
	return r.Command(append([]string{"execute", target}, r.Nodes...)...)
}

func (r Request) valueWords() (words []string) {
	for _, name := range slices.Sorted(maps.Keys(r.Values)) {
		words = append(words, name+"="+r.Values[name])
	}
	return words
}

func (r Request) flagWords() (words []string) {
	values := merged(r.Flags, nil)
	for name, value := range map[string]string{"metrics-addr": r.MetricsAddr, "metrics-file": r.MetricsFile} {
		if value != "" {
			values[name] = value
		}
	}
	for _, label := range r.MetricsLabels {
		words = append(words, "--metrics-label="+label)
	}
	if r.Parallel > 0 {
		values["parallel"] = strconv.Itoa(r.Parallel)
	}
	for name, value := range values {
		if value == "true" && (name == "explore" || name == "rehearse") {
			words = append(words, "--"+name)
		} else {
			words = append(words, "--"+name+"="+value)
		}
	}
	for name, on := range map[string]bool{"yes": r.Yes, "keep-going": r.KeepGoing, "fresh": r.Fresh, "wait": r.Wait, "stream": r.Stream, "fail-fast": r.FailFast} {
		if on {
			words = append(words, "--"+name)
		}
	}
	slices.Sort(words)
	return words
}

// String spells the command for a shell. A Command with no words gives "".
func (c Command) String() string { return c.Spell(text.ShellWord) }

// Spell is String with another way to write the paths of -C and --config.
func (c Command) Spell(path func(string) string) string {
	if len(c.Words) == 0 {
		return ""
	}
	var line []string
	add := func(words ...string) {
		for _, word := range words {
			line = append(line, text.ShellWord(word))
		}
	}
	if len(c.Variables) > 0 {
		add("env") // every shell can run this, and so can a program that only splits words
		add(c.Variables...)
	}
	add(cmp.Or(c.Program, "b3u"))
	if c.Dir != "" && c.Dir != "." {
		line = append(line, "-C", path(c.Dir))
	}
	if c.ConfigFile != "" {
		line = append(line, "--config", path(c.ConfigFile))
	}
	add(c.Words...)
	return strings.Join(line, " ")
}
