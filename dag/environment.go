package dag

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/b3ubot/b3u/dagmodel"
	"github.com/b3ubot/b3u/internal/sys/text"
)

// Environment returns the variables and the folders for PATH that the node's command
// gets from the graph and from its own keys. Later variables and earlier folders win.
func (n *Node) Environment() (env, path []string) {
	if !n.command {
		return nil, nil
	}
	return slices.Concat(n.graph.env, n.List("env")), slices.Concat(n.List("path"), n.graph.path)
}

// readEnvironment checks an `env` or a `path`, of the graph or of a command.
func (l *loader) readEnvironment(v value) {
	for i, word := range v.words {
		name, value, assigned := strings.Cut(word, "=")
		switch pos := v.key.Pos; {
		case v.key.Name == "path" && (!filepath.IsLocal(word) || strings.ContainsAny(word, ":$") || word[0] == '~' || strings.HasSuffix(word, ",")):
			l.errorf(pos, "path: %.60q is not a folder inside the workspace: name each from its root, with spaces between them; they go before PATH", word)
		case v.key.Name == "path":
		case !assigned || name == "":
			l.errorf(pos, "`%s` is not of the form NAME=value; quote a value that has spaces", text.VisibleLine(word))
		case strings.HasSuffix(value, ",") && i < len(v.words)-1 && !strings.Contains(v.key.Value, `,"`) && !strings.Contains(v.key.Value, ",'"):
			l.warnf(pos, "env: %.60q ends in a comma, but spaces alone separate a list: remove it, or quote the value if it belongs there", word)
		case looksExpanded(value):
			l.warnf(pos, "env: %s", unexpanded(name, value))
		}
	}
}

// looksExpanded reports whether a value starts, or has a part after a separator that
// starts, as if a shell were to expand it. A password such as pa$word does not.
func looksExpanded(value string) bool {
	for i := range len(value) - 1 {
		begins, next := i == 0 || strings.IndexByte(":/= ,-@", value[i-1]) >= 0, value[i+1]
		if value[i] == '$' && (next == '{' || begins && (next == '(' || next == '_' || 'A' <= next && next <= 'Z')) {
			return true
		}
	}
	return strings.HasPrefix(value, "~/")
}

func unexpanded(name, value string) string {
	advice := "to compute a value, export it in `script`"
	if name == "PATH" {
		advice = "to put folders before PATH, write `path = DIR`"
	}
	return fmt.Sprintf("nothing is expanded, so %.60q is %.60q as it stands: %s", name, value, advice)
}

// appendEnvironmentIdentity adds nothing in a graph without env and path, so stored digests hold.
func (n *Node) appendEnvironmentIdentity(b []byte) []byte {
	if !n.command {
		return b
	}
	return append(b, n.graph.environmentSum...)
}

func (l *loader) sumEnvironment() {
	if len(l.env)+len(l.path) > 0 {
		sum := sha256.Sum256([]byte(dagmodel.QuoteList(l.env) + "\x00" + dagmodel.QuoteList(l.path)))
		l.environmentSum = sum[:]
	}
}
