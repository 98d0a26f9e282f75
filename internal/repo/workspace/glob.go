package workspace

import (
	"context"
	"fmt"
	"io/fs"
	"path"
	"slices"

	"github.com/b3ubot/b3u/internal/sys/glob"
)

// CheckGlob refuses a pattern that is malformed, or whose braces multiply to more
// alternatives than can be tried.
func CheckGlob(pattern string) error {
	_, err := glob.Expand(pattern)
	return err
}

// ExpandGlob returns the alternatives of pattern as patterns from the root. It
// refuses a pattern that starts outside, and drops an alternative that does.
func (w *Workspace) ExpandGlob(pattern string) ([]string, error) {
	outside := func(p string) bool { return path.IsAbs(p) || Within(p, "..") }
	rel, ok := w.relative(pattern)
	if !ok || outside(path.Clean(rel)) {
		return nil, fmt.Errorf("%s %w", pattern, ErrOutside)
	}
	patterns, err := glob.Expand(rel)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", pattern, err)
	}
	return slices.DeleteFunc(patterns, outside), nil
}

// Glob is GlobContext with no way to stop it.
func (w *Workspace) Glob(pattern string) ([]string, error) {
	return w.GlobContext(context.Background(), pattern)
}

// GlobContext returns, sorted, the regular files that match pattern, in which **
// stands for any number of folders. A link to a workspace file matches under
// its own name.
func (w *Workspace) GlobContext(ctx context.Context, pattern string) ([]string, error) {
	files, _, err := w.GlobLinks(ctx, pattern)
	return files, err
}

// GlobLinks is GlobContext, and also says which of the names go through a link.
func (w *Workspace) GlobLinks(ctx context.Context, pattern string) (files []string, linked PathSet, err error) {
	patterns, err := w.ExpandGlob(pattern)
	if err != nil {
		return nil, nil, err
	}
	linked = PathSet{}
	err = w.Walk(ctx, glob.Compile(patterns), nil, func(m Match) error {
		if m.Type.IsRegular() {
			if files = append(files, m.Name); m.Name != m.Real {
				linked[m.Name] = true
			}
		}
		return nil
	})
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", pattern, err)
	}
	slices.Sort(files)
	return slices.Compact(files), linked, nil
}

// Match is what Walk found under one name.
type Match struct {
	Name string
	// Real is where Name leads, and Type what is there. A link that leads to no
	// file or folder of the workspace stands for itself.
	Real string
	Type fs.FileMode
	// Link says that Name itself is a link.
	Link bool
}

// Walk visits everything but folders that include matches, unless exclude matches
// it or a folder above it. It reads each folder at most once, and passes over one
// that it cannot read. Wildcards enter neither linked folders nor .git and .b3u.
func (w *Workspace) Walk(ctx context.Context, include, exclude glob.Set, visit func(Match) error) error {
	return w.walk(ctx, Match{Name: ".", Real: "."}, include, exclude, visit)
}

func (w *Workspace) walk(ctx context.Context, dir Match, include, exclude glob.Set, visit func(Match) error) error {
	for _, m := range w.candidates(dir, include) {
		if err := ctx.Err(); err != nil {
			return err
		}
		name := path.Base(m.Name)
		below, matched := include.Step(name)
		excludeBelow, excluded := exclude.Step(name)
		if excluded || !matched && len(below) == 0 {
			continue
		}
		if m.Link {
			m, below = w.follow(m), include.StepLiteral(name)
		}
		var err error
		switch {
		case m.Type.IsDir() && len(below) > 0:
			err = w.walk(ctx, m, below, excludeBelow, visit)
		case matched && (m.Link || !m.Type.IsDir()):
			err = visit(m)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// candidates returns the entries of dir that include might match. It reads the
// folder only for a wildcard.
func (w *Workspace) candidates(dir Match, include glob.Set) (found []Match) {
	add := func(name, real string, kind fs.FileMode) {
		if name = child(dir.Name, name); real == "" {
			real = name
		}
		found = append(found, Match{name, real, kind, kind == fs.ModeSymlink})
	}
	names, whole := include.Names()
	if whole {
		for _, name := range names {
			if real, err := w.resolveEntry(path.Join(dir.Real, name)); err == nil && name != "." {
				if info, err := w.root.Lstat(real); err == nil {
					add(name, real, info.Mode().Type())
				}
			}
		}
		return found
	}
	entries := w.startingWith(dir.Real, names)
	found = make([]Match, 0, len(entries))
	for _, entry := range entries {
		if dir.Real == dir.Name {
			add(entry.Name(), "", entry.Type())
		} else {
			add(entry.Name(), child(dir.Real, entry.Name()), entry.Type())
		}
	}
	return found
}

// child is path.Join for a clean folder and one name.
func child(dir, name string) string {
	if dir == "." {
		return name
	}
	return dir + "/" + name
}

func (w *Workspace) follow(link Match) Match {
	if real, err := w.ResolveForWrite(link.Real); err == nil {
		if info, err := w.root.Lstat(real); err == nil {
			link.Real, link.Type = real, info.Mode().Type()
		}
	}
	return link
}
