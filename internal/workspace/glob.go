package workspace

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"

	"github.com/bmatcuk/doublestar/v4"
)

// Glob returns, sorted, the regular files that match pattern, in which **
// stands for any number of folders. A link to a workspace file matches under
// its own name. Wildcards enter neither linked folders nor .git and .b3u.
func (w *Workspace) Glob(pattern string) ([]string, error) {
	rel, ok := w.relative(pattern)
	if rel = path.Clean(rel); !ok || Within(rel, "..") {
		return nil, fmt.Errorf("%s %w", pattern, ErrOutside)
	}
	if !doublestar.ValidatePattern(rel) {
		return nil, fmt.Errorf("%s: %w", pattern, doublestar.ErrBadPattern)
	}
	var files []string
	err := doublestar.GlobWalk(globView{w}, rel, func(name string, entry fs.DirEntry) error {
		mode := entry.Type()
		if mode&fs.ModeSymlink != 0 {
			if info, err := w.Stat(name); err == nil {
				mode = info.Mode()
			}
		}
		if mode.IsRegular() {
			files = append(files, name)
		}
		return nil
	}, doublestar.WithNoFollow())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", pattern, err)
	}
	slices.Sort(files)
	return slices.Compact(files), nil
}

// globView shows doublestar only what the workspace lets anyone see.
type globView struct{ w *Workspace }

func (v globView) Open(string) (fs.File, error)               { return nil, errors.ErrUnsupported }
func (v globView) Stat(name string) (fs.FileInfo, error)      { return v.w.Stat(name) }
func (v globView) ReadDir(name string) ([]fs.DirEntry, error) { return v.w.readDir(name) }
