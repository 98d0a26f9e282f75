package nodes

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/internal/proposal"
)

// protection keeps proposals away from whatever judges them.
func (e *env) protection(g *dag.Graph) proposal.Rules {
	rules := proposal.Rules{ProtectedFiles: append(slices.Clone(e.Protected), e.place.Path)}
	for _, n := range g.Nodes {
		if n.Kind != OracleGate {
			continue
		}
		rules.Protected = append(rules.Protected, n.List("protect")...)
		commands := [][]string{argvOf(n)}
		for command := range strings.FieldsFuncSeq(n.Text("script"), func(r rune) bool { return strings.ContainsRune("\n;&|()`", r) }) {
			commands = append(commands, strings.Fields(strings.NewReplacer(`"`, "", "'", "").Replace(command)))
		}
		for _, argv := range commands {
			if script := scriptOf(argv); path.IsAbs(script) {
				rules.ProtectedFiles = append(rules.ProtectedFiles, script)
			} else if script != "" {
				rules.ProtectedFiles = append(rules.ProtectedFiles, path.Join(n.Text("dir"), script))
			}
		}
	}
	return rules
}

// scriptOf returns the file that a command runs as its program, or "".
func scriptOf(argv []string) string {
	prelude := func(word string) bool {
		return strings.Contains(word, "=") || slices.Contains([]string{"if", "then", "else", "do", "!", "exec", "env", "time"}, word)
	}
	for len(argv) > 0 && prelude(argv[0]) {
		argv = argv[1:]
	}
	if len(argv) == 0 {
		return ""
	}
	if !slices.Contains([]string{"bash", "sh", "zsh", "source", ".", "python", "python3", "node", "ruby", "perl"}, path.Base(argv[0])) {
		if strings.Contains(argv[0], "/") && !strings.HasPrefix(argv[0], "#") {
			return argv[0]
		}
		return ""
	}
	for i := 1; i < len(argv); i++ {
		switch arg := argv[i]; {
		case arg == "-c" && i+1 < len(argv):
			return scriptOf(strings.Fields(strings.Join(argv[i+1:], " ")))
		case arg == "-m":
			return ""
		case !strings.HasPrefix(arg, "-"):
			return arg
		case strings.HasSuffix(arg, "o"):
			i++ // as in -euo pipefail
		}
	}
	return ""
}

func checkGlobs(n *dag.Node, key string, fault report) {
	for _, glob := range n.List(key) {
		if !doublestar.ValidatePattern(glob) {
			fault(key, "`"+glob+"` is not a valid glob; close its brackets, or escape them with a backslash")
		}
	}
}
