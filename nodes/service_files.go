package nodes

import (
	"context"
	"path"
	"slices"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/internal/repo/tree"
	"github.com/b3ubot/b3u/scheduler"
)

// A service goes on writing its log or its data after the gates below it have ended.
// Those files are by-products, or every verdict would be outdated as soon as it is given.
// They are the untracked files that appear before it is ready, and later ones in the
// folders that it made by then. Any other file could be a person's.

// serviceFiles follows the workspace from the start of a service to its end.
type serviceFiles struct {
	x         *executor
	task      *scheduler.Task
	selection tree.Selection
	last      *tree.Snapshot
	folders   map[string]bool // those that it made
}

// runWatchedService is runService in a graph whose gates may judge the service's files.
func runWatchedService(ctx context.Context, x *executor, t *scheduler.Task) scheduler.Result {
	gates := x.rechecks.gates()
	i := slices.IndexFunc(gates, func(gate *dag.Node) bool { return !gate.Has("inputs") })
	if i < 0 {
		return runService(ctx, x.commands, t)
	}
	f := &serviceFiles{x: x, task: t, selection: x.verdicts.selection(t.State, gates[i], x.Ignored)}
	f.last, _ = x.verdicts.tree.Snapshot(ctx, f.selection) // the gate meets the same fault, and fails with it
	result := runService(ctx, x.commands, t)
	if stay := result.Stay; stay != nil && f.last != nil {
		f.record(ctx)
		result.Stay = func(ctx context.Context) scheduler.Result {
			defer f.record(context.WithoutCancel(ctx))
			return stay(ctx)
		}
	}
	return result
}

// record notes what the service has written since the last call. If that fails, a gate
// runs once too often.
func (f *serviceFiles) record(ctx context.Context) {
	x := f.x
	now, err := x.verdicts.tree.Snapshot(ctx, f.selection)
	if err != nil {
		return
	}
	starting, changed := f.folders == nil, tree.Compare(f.last, now).Paths()
	x.writers.mu.Lock() // they record by-products too
	defer x.writers.mu.Unlock()
	made, left := x.store.byProducts(f.task.State), false
	if starting {
		f.folders = newFolders(f.last, changed, made)
	}
	for _, name := range changed {
		old, file := f.last.Find(name), now.Find(name)
		_, known := made[name]
		if old != nil && old.Tracked || file != nil && file.Tracked {
			continue
		}
		if known || old == nil && (starting || f.inOwnFolder(name)) {
			made[name], left = byProduct{Hash: hashOf(file)}, true
		}
	}
	if f.last = now; !left {
		return
	}
	if digest, err := x.store.putByProducts(made, x.files); err == nil {
		_ = f.task.Record(map[string]string{byProductsNote: digest}, nil)
	}
}

// newFolders returns the folders of the given files that held nothing but by-products before.
func newFolders(before *tree.Snapshot, files []string, made byProducts) map[string]bool {
	folders := map[string]bool{}
	for _, name := range files {
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			folders[dir] = true
		}
	}
	for i := 0; i < len(before.Entries) && len(folders) > 0; i++ {
		if _, known := made[before.Entries[i].Path]; known {
			continue
		}
		for dir := path.Dir(before.Entries[i].Path); dir != "."; dir = path.Dir(dir) {
			delete(folders, dir)
		}
	}
	return folders
}

func (f *serviceFiles) inOwnFolder(name string) bool {
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if f.folders[dir] {
			return true
		}
	}
	return false
}
