// Package roster reads a list of workspaces from arguments, globs, a file and forges.
package roster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/text/unicode/norm"

	"github.com/b3ubot/b3u/internal/repo/forge"
	"github.com/b3ubot/b3u/internal/repo/workspace"
	"github.com/b3ubot/b3u/internal/sys/text"
)

const (
	maxListBytes = 64 << 20
	// maxProblems bounds the memory that a file takes which is no list of workspaces at all.
	maxProblems = 250_000
)

// Workspace is one entry of a list.
type Workspace struct {
	// Path is the folder as it was named, for people.
	Path string `json:"path"`
	// Root is its absolute path with links resolved, or "" if Problem is set.
	Root string `json:"root,omitempty"`
	// URL is set if Root is the place of a clone, which may not have been made yet.
	URL string `json:"url,omitempty"`
	// Problem says why the entry names no folder.
	Problem string `json:"problem,omitempty"`
}

// Name is unique in a list.
func (w Workspace) Name() string { return cmp.Or(w.Root, w.Path) }

// Sources say where a list of workspaces comes from.
type Sources struct {
	// Base is the folder that relative paths start from; "" is the current one.
	Base string
	// Dirs are paths, globs or git URLs.
	Dirs []string
	// File has one of those a line; "-" is Stdin.
	File  string
	Stdin io.Reader
	Remotes
	// Forges is called only for From and for URLs.
	Forges func() (forge.Servers, error)
}

// List returns the workspaces in the order named, each once. An entry that names
// no folder is kept, with its Problem. The error is for a list that cannot be read
// or names nothing.
func (s Sources) List(ctx context.Context) ([]Workspace, error) {
	l := lister{base: s.Base, cloneDir: cmp.Or(s.CloneDir, DefaultCloneDir), seen: map[any]bool{}}
	if s.Forges != nil {
		l.forges = sync.OnceValues(s.Forges)
	}
	for _, dir := range s.Dirs {
		l.add(dir, []string{dir})
	}
	if s.File != "" {
		raw, err := s.read()
		if err != nil {
			return nil, fmt.Errorf("cannot read the list of workspaces %s, so nothing was done: %w", s.File, err)
		}
		l.addLines(raw)
	}
	if err := cmp.Or(l.err, l.addOwners(ctx, s)); err != nil {
		return nil, err
	}
	if len(l.list) == 0 {
		return nil, errors.New("no workspace was named, so nothing was done; give folders or globs, or --workspaces FILE with one a line (- for stdin); git URLs and --from FORGE:OWNER name repositories to clone")
	}
	return l.list, nil
}

func (s Sources) read() (raw []byte, err error) {
	if s.File == "-" {
		raw, err = text.ReadAll(s.Stdin, maxListBytes)
	} else {
		raw, err = text.ReadFile(LocateFile(s.Base, s.File), maxListBytes)
	}
	return raw, cmp.Or(err, text.RefuseWide(raw))
}

type lister struct {
	base, cloneDir string
	forges         func() (forge.Servers, error)
	err            error // that refuses the whole list
	list           []Workspace
	problems       int
	seen           map[any]bool // by folderID, or by name for what is missing
}

// folderID is the same through every link, mount and letter case.
type folderID struct{ device, inode any }

func (l *lister) addLines(raw []byte) {
	spaces := strings.NewReplacer("\u00a0", " ", "\u200b", "", "\t#", " #")
	lineEnd := func(r rune) bool { return r == '\n' || r == '\r' || r == 0 }
	for line := range strings.FieldsFuncSeq(strings.TrimPrefix(string(raw), "\ufeff"), lineEnd) {
		if l.err != nil {
			return
		}
		decoded, err := text.Decode([]byte(line))
		if err != nil {
			decoded = line
		}
		if decoded = strings.TrimSpace(decoded); decoded == "" || decoded[0] == '#' {
			continue
		}
		// A folder may really have any of these marks in its name, so the line as it
		// stands is tried first.
		spaced := spaces.Replace(decoded)
		bare, _, _ := strings.Cut(spaced, " #")
		bare = unquote(strings.TrimSpace(bare))
		l.add(bare, []string{strings.TrimSpace(line), decoded, unquote(decoded), spaced, bare})
	}
}

func unquote(s string) string {
	for _, pair := range [][2]string{{`"`, `"`}, {"'", "'"}, {"\u201c", "\u201d"}, {"\u2018", "\u2019"}} {
		if inner, opens := strings.CutPrefix(s, pair[0]); opens && strings.HasSuffix(inner, pair[1]) {
			return strings.TrimSuffix(inner, pair[1])
		}
	}
	return s
}

// add takes the first of an entry's readings that exists, or else name as a glob.
func (l *lister) add(name string, readings []string) {
	for _, path := range slices.Compact(append(readings, norm.NFC.String(name), norm.NFD.String(name))) {
		if _, err := os.Lstat(Locate(l.base, path)); path != "" && err == nil {
			l.addFolder(path)
			return
		}
	}
	if forge.IsURL(name) {
		l.addTyped(name)
		return
	}
	if !strings.ContainsAny(name, "*?[{") {
		l.addMissing(name, "there is no such folder; correct the path, or take it off the list")
		return
	}
	// Only what the person typed is a pattern, not the folder that it starts from.
	start, pattern := doublestar.SplitPattern(filepath.Clean(name))
	if err := workspace.CheckGlob(pattern); err != nil {
		l.addMissing(name, "the glob cannot be expanded: "+err.Error())
		return
	}
	folder := Locate(l.base, start)
	options := []doublestar.GlobOption{doublestar.WithNoHidden()}
	if strings.Contains(pattern, "**") {
		options = append(options, doublestar.WithNoFollow()) // links may form a loop
	}
	matches, err := doublestar.Glob(os.DirFS(folder), pattern, options...)
	matches = slices.DeleteFunc(matches, func(match string) bool {
		info, err := os.Stat(filepath.Join(folder, match))
		return err == nil && !info.IsDir()
	})
	if err != nil {
		l.addProblem(name, "the glob cannot be expanded: "+err.Error())
	} else if len(matches) == 0 {
		l.addMissing(name, "the glob matches no folder; correct it, or take it off the list")
	}
	slices.Sort(matches)
	for _, match := range matches {
		l.addFolder(filepath.Join(start, match))
	}
}

func (l *lister) addFolder(path string) {
	full := Locate(l.base, path)
	info, err := os.Stat(full)
	root, rootErr := workspace.Root(full)
	if cause, is := errors.AsType[*fs.PathError](err); is {
		l.addProblem(path, "it cannot be opened ("+cause.Err.Error()+"); mend it, or take it off the list")
	} else if err != nil || rootErr != nil {
		l.addProblem(path, "it is not a folder; name a list of workspaces with --workspaces FILE")
	} else if stat := info.Sys().(*syscall.Stat_t); l.first(folderID{stat.Dev, stat.Ino}) {
		l.list = append(l.list, Workspace{Path: path, Root: root})
	}
}

func (l *lister) addProblem(path, problem string) {
	if path = userInURL().ReplaceAllString(path, "://"); l.first(path) { // the user is often a token
		l.list = append(l.list, Workspace{Path: path, Problem: problem})
		if l.problems++; l.problems > maxProblems && l.err == nil {
			l.err = fmt.Errorf("more than %d entries name no workspace, so nothing was done; check the list, and the folder that its paths start from. The last is %.80q: %s", maxProblems, path, problem)
		}
	}
}

func (l *lister) first(key any) bool {
	seen := l.seen[key]
	l.seen[key] = true
	return !seen
}

// Locate expands ~ and starts a relative path from base.
func Locate(base, path string) string {
	if path == "~" || strings.HasPrefix(path, "~/") {
		if home, err := os.UserHomeDir(); err == nil {
			return home + path[1:]
		}
	}
	if filepath.IsAbs(path) || base == "" || base == "." {
		return path
	}
	return filepath.Join(base, path)
}

// LocateFile is Locate, but falls back to the current folder, as targets do.
func LocateFile(base, path string) string {
	if _, err := os.Stat(Locate(base, path)); errors.Is(err, fs.ErrNotExist) {
		base = ""
	}
	return Locate(base, path)
}
