package config

import (
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/b3ubot/b3u/internal/sys/yamlfile"
)

// Hook is one entry of `notify`. It has a Command, a URL or a URLEnv.
type Hook struct {
	// On lists the statuses that it is told of: waiting, failed or done.
	On      []string
	Command []string
	// Dir is the folder of the file that defines it.
	Dir string
	URL string
	// URLEnv and SecretEnv name the variables that hold the address and the signing secret.
	URLEnv, SecretEnv string
}

// Hooks returns the entries of `notify`.
func (u *User) Hooks() []Hook {
	hooks, _ := u.settings["notify"].value.([]Hook)
	return hooks
}

func readHooks(f *yamlfile.File, field yamlfile.Pair) any {
	var hooks []Hook
	for _, item := range yamlfile.Items(field.Value) {
		if yamlfile.IsNull(item) {
			continue
		}
		h, ways := Hook{On: hookStatuses(), Dir: filepath.Dir(f.Name)}, 0
		for _, field := range f.Fields(item, "an entry of notify", "on", "command", "url", "url_env", "secret_env") {
			switch field.Name {
			case "on":
				h.On = readStatuses(f, field)
			case "command":
				h.Command, ways = readHookCommand(f, field), ways+1
			case "url":
				h.URL, ways = yamlfile.Value(f, field, HookURL), ways+1
			case "url_env":
				h.URLEnv, ways = yamlfile.Value(f, field, variableName), ways+1
			case "secret_env":
				h.SecretEnv = yamlfile.Value(f, field, variableName)
			}
		}
		if ways != 1 && item.Kind == yaml.MappingNode {
			f.Fault(item, "an entry of notify needs one of command, url and url_env, as in `- {on: [failed], command: [./tell.sh]}`")
		} else if h.Command != nil && h.SecretEnv != "" {
			f.Fault(item, "secret_env signs what is sent to a url, and a command needs none; remove it")
		}
		hooks = append(hooks, h)
	}
	return hooks
}

func hookStatuses() []string { return []string{"waiting", "failed", "done"} }

func readStatuses(f *yamlfile.File, field yamlfile.Pair) []string {
	k := key{split: commaOrSpace, item: func(s string) (string, error) {
		if s = strings.ToLower(s); !slices.Contains(hookStatuses(), s) {
			return "", fmt.Errorf("must hold waiting, failed or done, not %q", s)
		}
		return s, nil
	}}
	statuses, _ := readValue(f, k, field).([]string)
	return statuses
}

func readHookCommand(f *yamlfile.File, field yamlfile.Pair) []string {
	command := readList(f, field, yamlfile.Text)
	if len(command) == 0 || command[0] == "" || field.Value.Kind == yaml.ScalarNode && strings.Contains(command[0], " ") {
		f.Fault(field.Key, "command is a list of a program and its arguments, as in `command: [sh, -c, 'cat >> events']`")
		return command
	}
	for i, word := range command {
		command[i] = expandTilde(word)
	}
	return command
}

// HookURL checks a hook's address. It never quotes it, since a chat hook's is a secret.
func HookURL(s string) (string, error) {
	s = strings.TrimSpace(s)
	if u, err := url.Parse(s); err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" {
		return "", errors.New("must be an address that starts with https:// or http://")
	} else if strings.Contains(s, "${") {
		return "", errors.New("expands no variable; put the whole address in one, and name that in url_env")
	}
	return s, nil
}
