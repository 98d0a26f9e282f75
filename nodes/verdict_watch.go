package nodes

import (
	"context"
	"errors"
	"slices"

	"github.com/b3ubot/b3u/dagmodel"
	"github.com/b3ubot/b3u/internal/repo/tree"
	"github.com/b3ubot/b3u/internal/sys/text"
	"github.com/b3ubot/b3u/scheduler"
)

// watch follows a gate's files while the gate runs.
type watch struct {
	x         *executor
	task      *scheduler.Task
	selection tree.Selection
	before    *tree.Snapshot
}

func startWatch(ctx context.Context, x *executor, t *scheduler.Task) (w watch, err error) {
	w = watch{x: x, task: t, selection: x.verdicts.selection(t.State, t.Node, x.Ignored)}
	w.before, err = x.verdicts.tree.Snapshot(ctx, w.selection)
	return w, err
}

// end records what the gate judged, and returns the evidence of that. A rehearsal
// ends its watch as soon as it has its copy.
func (w watch) end(ctx context.Context) (dagmodel.Evidence, error) {
	x, t := w.x, w.task
	after, err := x.verdicts.tree.Snapshot(ctx, w.selection)
	if errors.Is(err, context.DeadlineExceeded) { // a gate that timed out has a verdict too
		after, err = w.before, nil
	}
	if err != nil {
		return nil, err
	}
	x.writers.mu.Lock() // they record by-products too
	defer x.writers.mu.Unlock()
	made, notes := x.store.byProducts(t.State), map[string]string{}
	note, left := w.sortWrites(after, made)
	if len(left) > 0 {
		for path := range left {
			made.add(path, byProduct{Hash: hashOf(after.Find(path))})
		}
		if notes[byProductsNote], err = x.store.putByProducts(made, x.files); err != nil {
			return nil, err
		}
		after = after.Filter(func(e *tree.Entry) bool { return !left[e.Path] })
	}
	if note.Files, err = x.store.trees.Put(after.Encode()); err != nil {
		return nil, err
	}
	note.Fingerprint = after.Fingerprint()
	notes[judgedNote(t.Node)] = toNote(note)
	evidence := fields("tree", after.Digest(), "saved", text.FirstFew(note.Saved))
	if len(x.Ignored) > 0 {
		evidence = evidence.With(exceptKey, toNote(x.Ignored))
	}
	return evidence, t.Record(notes, nil)
}

// sortWrites tells the files that were saved while the gate ran from those that it
// left behind.
func (w watch) sortWrites(after *tree.Snapshot, made byProducts) (note judged, left map[string]bool) {
	t := w.task
	earlier := fromNote[judged](t.Note(judgedNote(t.Node)))
	note.Started, left = t.Evidence(t.Node).Get("started"), map[string]bool{}
	for _, path := range tree.Saved(w.before, after) {
		old, now := w.before.Find(path), after.Find(path)
		_, known := made[path]
		// Without git, every file that was there before counts as tracked.
		source := old != nil && (old.Tracked || !after.InRepo && !known) || now != nil && now.Tracked || wroteFile(t.State, path)
		switch {
		case !source && !rehearses(t.Node):
			left[path] = true
		case !source && known: // another gate's
		case old == nil || now == nil || old.Sum != now.Sum || old.Mode != now.Mode:
			note.Saved = append(note.Saved, path)
		default:
			// It may have held other bytes meanwhile, as after a stash and a pop. If that
			// happened last time too, it is a generator's work.
			if note.Rewritten = append(note.Rewritten, path); !slices.Contains(earlier.Rewritten, path) {
				note.Saved = append(note.Saved, path)
			}
		}
	}
	return note, left
}
