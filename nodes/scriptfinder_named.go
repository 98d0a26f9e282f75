package nodes

import (
	"path"
	"slices"
	"strings"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/internal/repo/workspace"
)

// A script that is sourced, or whose output is captured, is no judge, but it may still read a
// variable. So for variables the finder adds every script that is so much as named. Stored
// digests cover those variables, so this must find neither more nor less.

type scriptFile struct {
	text   string
	shared bool // it is a makefile, or one leads to it
}

// scriptFiles reads the workspace's scripts that n's command starts, and those that they name in turn.
func scriptFiles(n *dag.Node, ws *workspace.Workspace) (files []scriptFile) {
	const mostFiles, largest = 64, 1 << 20
	_, folders := n.Environment()
	f := newScriptFinder(n, ws)
	f.node(n)
	seen := map[string]bool{}
	read := func(name string, shared bool) {
		if seen[name] || len(files) == mostFiles {
			return
		}
		seen[name] = true
		if text, ok := f.read(name, largest); ok && !strings.Contains(text, "\x00") {
			files = append(files, scriptFile{text, shared || strings.HasSuffix(strings.ToLower(name), "makefile") || path.Ext(name) == ".mk"})
		}
	}
	follow := func(file scriptFile, own bool) {
		for word := range strings.FieldsFuncSeq(file.text, func(r rune) bool { return strings.ContainsRune(" \t\r\n\"'`();|&<>=@", r) }) {
			if _, rest, found := strings.Cut(word, "/"); found && word[0] == '$' { // as in "$root/lib.sh"
				word = rest
			}
			switch {
			case word == "make":
				for _, name := range makefileNames {
					read(path.Join(n.Text("dir"), name), true)
				}
			case strings.HasPrefix(word, "./") || slices.Contains(scriptEndings, path.Ext(word)):
				read(path.Join(n.Text("dir"), word), file.shared)
			}
			for i := 0; own && i < len(folders); i++ {
				read(path.Join(folders[i], word), false)
			}
		}
	}
	for _, name := range f.found {
		read(name, false)
	}
	follow(scriptFile{text: commandText(n)}, true)
	for i := 0; i < len(files); i++ {
		follow(files[i], false)
	}
	return files
}

var scriptEndings = []string{".sh", ".bash", ".py", ".js", ".mjs", ".ts", ".rb", ".pl", ".mk", ".go"}
