package lifecycle

import (
	"os"
	"path/filepath"

	"github.com/b3ubot/b3u/internal/app/config"
)

// Above returns the workspace that root is only a sub-folder of, or "". A folder that has
// settings or a repository of its own is no sub-folder.
func Above(root string) string {
	has := func(dir, name string) bool {
		_, err := os.Lstat(filepath.Join(dir, name))
		return err == nil
	}
	for _, mark := range []string{config.WorkspaceFile, askDir} {
		dir := root
		for !has(dir, mark) && !has(dir, ".git") && dir != filepath.Dir(dir) {
			dir = filepath.Dir(dir)
		}
		if has(dir, mark) && dir == root {
			break
		} else if has(dir, mark) {
			return dir
		}
	}
	return ""
}
