package tree

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/b3ubot/b3u/internal/repo/workspace"
	"github.com/b3ubot/b3u/internal/sys/glob"
)

// scan is one reading of a selection.
type scan struct {
	*Tree
	selection        Selection
	include, exclude glob.Set // include is empty unless globs narrow the selection
	without          map[string]bool
	temp             string // a private folder for git, made on first use

	repos   []*repo // each after the one around it
	entries []Entry

	mu        sync.Mutex
	uncertain map[string]bool // files that could not be read or converted, and are not cached
}

func (t *Tree) newScan(sel Selection) (*scan, error) {
	var include, exclude []string
	for _, pattern := range sel.Globs {
		pattern, negated := strings.CutPrefix(pattern, "!")
		patterns, err := t.ws.ExpandGlob(pattern)
		if err != nil {
			return nil, err
		}
		if negated {
			exclude = append(exclude, patterns...)
			continue
		}
		for _, p := range patterns {
			if _, plain := glob.Literal(path.Base(p)); plain {
				include = append(include, path.Join(p, "**"))
			}
		}
		include = append(include, patterns...)
	}
	s := &scan{
		Tree: t, selection: sel, include: glob.Compile(include), exclude: glob.Compile(exclude),
		without: map[string]bool{}, uncertain: map[string]bool{},
	}
	for _, name := range sel.Without {
		s.without[path.Clean(name)] = true
	}
	return s, nil
}

func (s *scan) close() {
	if s.temp != "" {
		_ = os.RemoveAll(s.temp)
	}
}

func (s *scan) narrowed() bool { return len(s.include) > 0 }

func (s *scan) checkCount(files int) error {
	if files > s.maxFiles {
		return &LimitError{fmt.Sprint(s.maxFiles, " files")}
	}
	return nil
}

// find fills entries with the selected files, each with its mode and version.
func (s *scan) find(ctx context.Context, markIgnored bool) (err error) {
	if s.narrowed() {
		s.entries, err = s.matches(ctx, markIgnored)
	} else {
		s.entries, err = s.listWorkspace(ctx, listing{untracked: true, stat: s.wasLarge()})
	}
	if err != nil {
		return err
	}
	// Entries are large, so they are dropped by clearing Mode and then removed in one pass.
	err = s.each(ctx, len(s.entries), func(r *reader, i int) error {
		e := &s.entries[i]
		if s.leavesOut(r, e) {
			e.Mode = 0
		} else if e.Mode == 0 { // else the listing has looked at it
			return r.stat(e)
		}
		return nil
	})
	s.compact()
	return err
}

func (s *scan) compact() {
	kept := 0
	for i := range s.entries {
		if s.entries[i].Mode != 0 {
			if kept != i {
				s.entries[kept] = s.entries[i]
			}
			kept++
		}
	}
	s.entries = s.entries[:kept]
}

// matches walks the disk for the globs, and adds what git knows of each match.
func (s *scan) matches(ctx context.Context, markIgnored bool) ([]Entry, error) {
	tops, whole := s.include.Names()
	if !whole {
		tops = nil
	}
	known, err := s.listWorkspace(ctx, listing{untracked: markIgnored, tops: tops})
	if err != nil {
		return nil, err
	}
	var found []Entry
	for _, e := range known {
		if e.Absent && s.include.Match(e.Path) {
			found = append(found, e)
		}
	}
	err = s.ws.Walk(ctx, s.include, s.exclude, func(m workspace.Match) error {
		if m.Type.IsDir() { // a link to a folder stands for itself
			m.Real = m.Name
		}
		e := Entry{ignored: markIgnored, repo: s.repoAround(m.Real)}
		if k := lookUp(known, m.Real); k != nil {
			e = *k
		} else if top, _, _ := strings.Cut(m.Real, "/"); markIgnored && tops != nil && !slices.Contains(tops, top) {
			ignored, err := s.Ignored(ctx, []string{m.Real}) // a link leads out of what git was asked about
			if e.ignored = len(ignored) > 0; err != nil {
				return err
			}
		}
		if e.Path = m.Name; m.Real != m.Name {
			e = Entry{Path: m.Name, real: m.Real, Tracked: e.Tracked, ignored: e.ignored}
		}
		found = append(found, e)
		return s.checkCount(len(found))
	})
	return sorted(found), err
}

func sorted(entries []Entry) []Entry {
	for i := 1; i < len(entries); i++ {
		if entries[i-1].Path >= entries[i].Path {
			slices.SortStableFunc(entries, func(a, b Entry) int { return strings.Compare(a.Path, b.Path) })
			return slices.CompactFunc(entries, func(a, b Entry) bool { return a.Path == b.Path })
		}
	}
	return entries
}

func (s *scan) leavesOut(r *reader, e *Entry) bool {
	return s.excludes(e.Path) || strings.HasSuffix(e.Path, ".dag") && isGraph(r.head(e))
}

func (s *scan) excludes(file string) bool {
	for name := file; len(s.without) > 0; {
		if s.without[name] {
			return true
		}
		slash := strings.LastIndexByte(name, '/')
		if slash < 0 {
			break
		}
		name = name[:slash]
	}
	return isOwn(file) || len(s.exclude) > 0 && s.exclude.Covers(file)
}

// isOwn reports whether a path is in .b3u, or is a temporary file of b3u's.
func isOwn(name string) bool {
	if !strings.Contains(name, ".b3u") {
		return false
	}
	name = "/" + name + "/"
	return strings.Contains(name, "/.b3u/") || strings.Contains(name, "/.b3u-") || strings.HasSuffix(name, ".b3u-tmp/")
}

// isGraph tells a graph from another program's .dag file by how it starts. Where
// that is unclear it is a graph, so that b3u's own writes never count as changes.
func isGraph(head []byte) bool {
	for line := range bytes.Lines(bytes.TrimPrefix(head, []byte("\uFEFF"))) {
		if line = bytes.TrimSpace(line); len(line) > 0 && line[0] != '#' {
			return bytes.HasPrefix(line, []byte("dag")) || bytes.IndexByte(head, 0) >= 0
		}
	}
	return true
}
