// Package agent finds a coding agent by its name, and its program.
package agent

import (
	"cmp"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/b3ubot/b3u/internal/sys/text"
)

// Defined is an agent as a user defines it.
type Defined = struct {
	Command []string
	API     string
	Env     []string
}

// Agent is a preset, or one that the user has defined.
type Agent struct {
	Name    string
	Command []string
	API     string
	Env     []string
	// Settings, if set, gives the arguments and variables that depend on the run.
	Settings func(url, model string) (args, env []string)

	install string
}

// Find returns the named agent. One of the user's own comes before a preset.
func Find[D ~Defined](name string, own map[string]D) (Agent, error) {
	all := presets()
	for name, defined := range own {
		d := Defined(defined)
		all[strings.ToLower(name)] = Agent{Command: d.Command, API: d.API, Env: d.Env}
	}
	a := all[strings.ToLower(name)]
	if a.Name = strings.ToLower(name); len(a.Command) == 0 {
		names := slices.Sorted(maps.Keys(all))
		return a, fmt.Errorf("unknown agent %q; the nearest is %q, of %s; to add one, define it under `agents` in your own configuration file",
			a.Name, text.Nearest(a.Name, names), strings.Join(names, ", "))
	}
	return a, nil
}

// Program returns the absolute path of the agent's program.
func (a Agent) Program() (string, error) {
	program, err := exec.LookPath(a.Command[0])
	if err != nil {
		return "", fmt.Errorf("the program %s of agent %s is missing or cannot be run; %s", a.Command[0], a.Name, cmp.Or(a.install, "correct its `command`"))
	}
	return filepath.Abs(program)
}
