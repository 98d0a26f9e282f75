package config

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/b3ubot/b3u/internal/sys/yamlfile"
)

// Agent is one entry of `agents`.
type Agent struct {
	Command []string
	API     string
	// Env holds NAME=value pairs.
	Env []string
}

// readAgent needs the providers, so that it can keep their keys from the agent.
func readAgent(f *yamlfile.File, entry yamlfile.Pair, keys []string) (a Agent) {
	what := "agent " + entry.Name
	for _, field := range f.Fields(entry.Value, what, "command", "api", "env") {
		switch field.Name {
		case "command":
			a.Command = readCommand(f, field)
		case "api":
			a.API = yamlfile.Value(f, field, agentAPI)
		case "env":
			k := key{strict: true, split: func(r rune) bool { return r == '\n' }, item: func(s string) (string, error) { return agentVariable(s, keys) }}
			pairs, _ := readValue(f, k, field).([]string)
			a.Env = slices.DeleteFunc(pairs, func(pair string) bool { return pair == "" })
		}
	}
	if len(a.Command) == 0 || a.API == "" {
		f.Fault(entry.Key, "%s needs both `command: [PROGRAM, ARG]` and `api: anthropic` or `api: openai`", what)
		return a
	}
	for i := 1; i < len(a.Command); i++ {
		a.Command[i] = besideFile(f.Name, expandTilde(a.Command[i]))
	}
	return a
}

// besideFile returns the absolute path of an argument that names another file beside the
// configuration file, and else the argument. An agent runs in a copy of the workspace.
func besideFile(file, arg string) string {
	path, err := filepath.Abs(filepath.Join(filepath.Dir(file), arg))
	if err != nil || filepath.IsAbs(arg) {
		return arg
	}
	own, _ := os.Stat(file) // no agent is to be handed the configuration
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || os.SameFile(info, own) {
		return arg
	}
	return path
}

func agentAPI(s string) (string, error) {
	if s = strings.ToLower(s); s != TypeAnthropic && s != TypeOpenAI {
		return "", errors.New("must be anthropic or openai")
	}
	return s, nil
}

// agentVariable reads NAME=value, or a NAME whose value is b3u's own. It gives "" for one
// that is not set.
func agentVariable(s string, keys []string) (string, error) {
	name, written, given := strings.Cut(s, "=")
	name, err := variableName(name)
	switch value, set := os.LookupEnv(name); {
	case err != nil:
		return "", errors.New("must hold NAME=value, or the NAME of a variable to pass on")
	case given:
		return name + "=" + written, nil
	case slices.Contains(keys, name):
		return "", errors.New("must not pass on " + name + ", which holds a provider's key; the agent gets a throwaway one")
	case set:
		return name + "=" + value, nil
	}
	return "", nil
}
