package web

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/b3ubot/b3u/internal/app/lifecycle"
	"github.com/b3ubot/b3u/scheduler/runfile"
)

// version tells, from a few stat calls, whether files are as they were when they
// were read. Take it before reading them.
type version struct {
	paths []string
	stats []fileStat
	// racy says that a file was so new that its next write might get the same time.
	racy bool
}

type fileStat struct{ size, modified int64 }

func statOf(path string) fileStat {
	info, err := os.Stat(path)
	if err != nil {
		return fileStat{}
	}
	return fileStat{info.Size(), info.ModTime().UnixNano()}
}

func versionOf(paths ...string) version {
	s := version{paths: paths, stats: make([]fileStat, len(paths))}
	for i, path := range paths {
		s.stats[i] = statOf(path)
		tick := 20 * time.Millisecond
		if s.stats[i].modified%int64(time.Second) == 0 {
			tick = 2 * time.Second // a file system that keeps whole seconds
		}
		s.racy = s.racy || time.Since(time.Unix(0, s.stats[i].modified)).Abs() < tick
	}
	return s
}

func (s version) current() bool {
	return !s.racy && len(s.paths) > 0 && slices.EqualFunc(s.paths, s.stats, func(path string, m fileStat) bool { return statOf(path) == m })
}

// runVersion is the version of a run. An executor that is killed changes no file, so
// one that was there is looked for again.
type runVersion struct {
	version
	target lifecycle.Target
	live   bool
	// expires is when its verdicts are next compared with the files; zero for never.
	expires time.Time
}

func (r runVersion) current() bool {
	return r.version.current() && (!r.live || r.target.Live()) && (r.expires.IsZero() || time.Now().Before(r.expires))
}

// checkVerdicts marks the run's outdated verdicts. No cheap test tells when a workspace
// changes, so the result is kept for a time that leaves the server mostly idle.
func (r *runVersion) checkVerdicts(st *lifecycle.Status) error {
	if !st.DependsOnFiles() && st.Step == nil {
		return nil
	}
	began := time.Now()
	err := st.CheckVerdicts(context.Background())
	r.expires = time.Now().Add(max(2*time.Second, 100*time.Since(began)))
	return err
}

// changed returns when the run's files were last written.
func (r runVersion) changed() (latest time.Time) {
	for _, m := range r.stats {
		if at := time.Unix(0, m.modified); m.modified != 0 && at.After(latest) {
			latest = at
		}
	}
	return latest
}

// look reads a target, provided that none of its files leads out of its workspace.
func look(t lifecycle.Target) (*lifecycle.Status, runVersion, error) {
	paths := []string{t.File(), t.Journal(), filepath.Join(t.Dir(), "inbox")}
	if t.Step != nil {
		paths = append(paths, filepath.Join(t.Workspace, t.Step.File()))
	} else if t.Template {
		paths = append(paths, t.StateFile().File())
	}
	r := runVersion{version: versionOf(paths...), target: t}
	for _, path := range paths {
		if _, err := runfile.Locate(t.Workspace, path); err != nil {
			return nil, r, fmt.Errorf("%s leads out of the workspace through a link, so it is not shown; move the file inside", path)
		}
	}
	st, err := lifecycle.Look(t)
	r.live = err == nil && st.Live
	return st, r, err
}
