package lifecycle

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/b3ubot/b3u/internal/app/config"
	"github.com/b3ubot/b3u/internal/sys/text"
	"github.com/b3ubot/b3u/scheduler/runfile"
)

// Bounds on the search for graphs in a workspace's folders.
const nestedDepth, nestedFolders = 3, 500

// ListNested is List, and then the graphs that lie a few folders down and have never run.
func ListNested(root string) ([]Target, error) {
	targets, err := List(root)
	if err != nil {
		return nil, err
	}
	folders := []string{"."}
	for i := 0; i < min(len(folders), nestedFolders); i++ {
		entries, _ := os.ReadDir(filepath.Join(root, folders[i])) // one that cannot be read offers no graph
		if i > 0 && slices.ContainsFunc(entries, func(e os.DirEntry) bool { return e.Name() == ".git" || e.Name() == ".b3u" }) {
			continue // another workspace
		}
		for _, entry := range entries {
			switch name := path.Join(folders[i], entry.Name()); {
			case entry.Name()[0] == '.' || slices.Contains([]string{"node_modules", "vendor", "testdata"}, entry.Name()):
			case entry.IsDir() && strings.Count(name, "/") < nestedDepth:
				folders = append(folders, name)
			case entry.Type().IsRegular() && i > 0 && strings.EqualFold(path.Ext(name), ".dag"):
				place, err := runfile.Locate(root, name)
				if err == nil && !slices.ContainsFunc(targets, func(t Target) bool { return t.Path == place.Path }) {
					targets = append(targets, TargetAt(place))
				}
			}
		}
	}
	return targets, nil
}

// UnreadConfig returns a warning if a folder between the workspace and the target has a
// configuration file, which looks as if it applied. dir is how the person named the workspace.
func (t Target) UnreadConfig(dir string) string {
	for folder := path.Dir(t.Path); folder != "." && folder != "/" && t.Step == nil; folder = path.Dir(folder) {
		if info, err := os.Stat(filepath.Join(t.Workspace, folder, config.WorkspaceFile)); err == nil && !info.IsDir() {
			there := filepath.Join(dir, folder)
			return fmt.Sprintf("%s is not read, since the workspace is %s; to work in %s, give `-C %s` and name the graph as %s",
				filepath.Join(there, config.WorkspaceFile), t.Workspace, there, text.ShellWord(there), text.ShellWord(strings.TrimPrefix(t.Path, folder+"/")))
		}
	}
	return ""
}
