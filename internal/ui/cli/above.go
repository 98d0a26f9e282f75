package cli

import (
	"errors"
	"os"
	"strings"

	"github.com/b3ubot/b3u/dagmodel"
	"github.com/b3ubot/b3u/internal/app/lifecycle"
	"github.com/b3ubot/b3u/internal/sys/text"
	"github.com/b3ubot/b3u/internal/ui/console"
	"github.com/b3ubot/b3u/internal/ui/exit"
)

// hintAbove spells the command line out for the workspace above, the first time that it is
// called in a sub-folder of one. Otherwise it returns "".
func (a *app) hintAbove() string {
	root, err := a.root()
	if err != nil || a.hinted {
		return ""
	}
	above := lifecycle.Above(root)
	if above == "" {
		return ""
	}
	a.hinted = true
	words := []string{"b3u", "-C", text.ShellWord(above)}
	for args := os.Args[1:]; len(args) > 0; args = args[1:] {
		if (args[0] == "-C" || args[0] == "--directory") && len(args) > 1 {
			args = args[1:]
		} else if !strings.HasPrefix(args[0], "-C") && !strings.HasPrefix(args[0], "--directory=") {
			words = append(words, text.ShellWord(args[0]))
		}
	}
	return "b3u does not look upward. For the workspace above:\n  " + strings.Join(words, " ")
}

// warnOfAbove is for a command that takes a sub-folder as its workspace.
func (a *app) warnOfAbove() {
	if hint := a.hintAbove(); hint != "" {
		a.Warn(console.Lines("this folder is taken as the workspace, as " + hint))
	}
}

// warnAfter follows a refusal that the wrong folder may have caused.
func (a *app) warnAfter(err error, code int) {
	if _, inFile := errors.AsType[dagmodel.Errors](err); a.rooted && code == exit.Refused && !inFile {
		a.warnOfAbove()
	}
}
