package nodes

import (
	"strings"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/internal/repo/workspace"
)

// mention says where a command names a $B3U_IN_ variable. The greater it is, the surer
// that the command needs a value.
type mention int

const (
	optional     mention = iota + 1 // with a default, or in a makefile, which serves other commands too
	inScriptFile                    // in a file that it runs
	inKeys                          // in the node's own keys
)

// mentions returns the variables that n's command names. Given a workspace, that
// includes the script files which it runs.
func mentions(n *dag.Node, ws *workspace.Workspace) map[string]mention {
	found := addMentions(nil, commandText(n), inKeys)
	if ws == nil {
		return found
	}
	for _, file := range scriptFiles(n, ws) {
		how := inScriptFile
		if file.shared {
			how = optional
		}
		found = addMentions(found, file.text, how)
	}
	return found
}

func commandText(n *dag.Node) string {
	return strings.Join(argvOf(n), " ") + "\n" + n.Text("script") + "\n" + n.Text("ready")
}

func addMentions(found map[string]mention, text string, how mention) map[string]mention {
	for {
		before, rest, more := strings.Cut(text, inputPrefix)
		if !more {
			return found
		}
		text = strings.TrimLeft(rest, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_")
		name, this := rest[:len(rest)-len(text)], how
		line := strings.TrimSpace(before[strings.LastIndexByte(before, '\n')+1:])
		hasDefault := strings.HasSuffix(before, "${") && strings.IndexAny(strings.TrimPrefix(text, ":"), "-+=") == 0
		if hasDefault || strings.HasPrefix(line, "#") || strings.HasPrefix(text, "=") {
			this = optional
		}
		if name != "" && !strings.HasSuffix(name, "_") { // else it is a prefix, as in a search of the environment
			if found == nil {
				found = map[string]mention{}
			}
			found[inputPrefix+name] = max(found[inputPrefix+name], this)
		}
	}
}
