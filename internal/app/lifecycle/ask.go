package lifecycle

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/b3ubot/b3u/evidence"
	"github.com/b3ubot/b3u/internal/app/request"
	"github.com/b3ubot/b3u/internal/app/setup"
	"github.com/b3ubot/b3u/internal/app/view"
	"github.com/b3ubot/b3u/internal/compile/ask"
	"github.com/b3ubot/b3u/internal/repo/workspace"
	"github.com/b3ubot/b3u/internal/sys/text"
	"github.com/b3ubot/b3u/nodes"
	"github.com/b3ubot/b3u/scheduler/runfile"
)

// askDir holds the graphs of single instructions, where git does not see them.
const askDir = ".b3u/asks"

// IsAsk reports whether the target is the graph of a single instruction.
func (t Target) IsAsk() bool { return path.Dir(t.Path) == askDir }

// PrepareAsk returns the target that carries out an instruction, and adds its graph
// to o. The same instruction and files give the same target: an unfinished run of it
// is resumed, and a finished one makes way for a new change.
func PrepareAsk(w *setup.Workspace, a request.Ask, o *nodes.Options) (t Target, err error) {
	files, err := inWorkspace(w.Root, func(ws *workspace.Workspace) ([]string, error) { return localPaths(ws, a.Files) })
	if err != nil {
		return t, err
	}
	a.Instruction, a.Files = strings.TrimSpace(a.Instruction), union(files)
	f := followUp{Ask: ask.Ask{Instruction: a.Instruction, Files: a.Files}, explores: len(a.Files) == 0}
	identity := fmt.Appendf(nil, "%q %q", a.Instruction, a.Files)
	if a.Follows != "" {
		earlier := Target{Place: runfile.Place{Workspace: w.Root, Path: a.Follows}}
		if f, err = newFollowUp(w, earlier, f.Ask); err != nil || f.repeats {
			return earlier, err
		}
		identity = fmt.Appendf(identity, " %q", a.Follows)
	}
	if t.Place, err = runfile.Locate(w.Root, askDir+"/"+text.ShortDigest(evidence.Sum(identity))+".dag"); err != nil {
		return t, err
	}
	c, err := t.compiler(w, o.Fresh)
	if err != nil {
		return t, err
	}
	resuming := c.current != nil
	if resuming {
		run, err := view.Load(t.Place)
		if err != nil {
			return t, err
		}
		if run.Left() == 0 {
			o.Fresh, c.paid, resuming = true, nil, false
		}
	}
	if !resuming { // a run under way may have deleted one of its files
		if err := checkTyping(w.Root, a); err != nil {
			return t, err
		}
		c.kept = f.kept
	}
	c.exploresByDefault = f.explores
	c.configure(w)
	o.Authored, err = c.pending(ask.Compile(f.Ask, c.options))
	return t, err
}

// checkTyping catches what would buy a useless reply: an instruction that was left
// out or left unquoted, and a misspelt file.
func checkTyping(root string, a request.Ask) error {
	const usage = `the instruction comes first, in quotes: b3u ask "INSTRUCTION" FILE...`
	if info, err := os.Stat(filepath.Join(root, a.Instruction)); err == nil && info.Mode().IsRegular() {
		return fmt.Errorf("%s is a file, not an instruction, so nothing was sent; %s", a.Instruction, usage)
	}
	for _, name := range a.Files {
		isGlob := strings.ContainsAny(name, "*?[{")
		if isGlob || exists(filepath.Join(root, name)) || strings.Contains(a.Instruction, path.Base(name)) {
			continue
		}
		fix := usage
		if len(strings.Fields(a.Instruction)) > 1 {
			fix = "correct its name, or name it in the instruction to have it created"
		}
		if near := nearFile(root, name); near != "" {
			fix = "did you mean " + near + "? Else " + fix
		}
		return fmt.Errorf("there is no file %q in %s, so nothing was sent; %s", name, root, fix)
	}
	return nil
}

// nearFile returns a file beside a missing one whose name is a slip away from it, or "".
func nearFile(root, missing string) string {
	names, _ := fileNames(filepath.Join(root, path.Dir(missing)), ".") // a folder that cannot be read suggests none
	if near := text.Guess(path.Base(missing), names); near != "" {
		return path.Join(path.Dir(missing), near)
	}
	return ""
}

// localPaths turns the paths that a person typed into paths from the workspace's root.
func localPaths(ws *workspace.Workspace, typed []string) (paths []string, err error) {
	for _, name := range typed {
		local, err := ws.ResolveForWrite(fromHere(ws.Root(), name))
		if err != nil {
			return nil, fmt.Errorf("%w; nothing was changed; name files of the workspace %s", err, ws.Root())
		}
		paths = append(paths, local)
	}
	return paths, nil
}
