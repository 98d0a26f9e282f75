package nodes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/dagmodel"
	"github.com/b3ubot/b3u/internal/repo/cache"
	"github.com/b3ubot/b3u/internal/repo/tree"
	"github.com/b3ubot/b3u/internal/sys/text"
	"github.com/b3ubot/b3u/scheduler"
)

// builds runs a node with `inputs` only when its content has changed. This file records
// what a run was about, reuse.go spares a run, and outdated.go finds what has changed
// since the graph last ran.
type builds struct {
	commands
	contents  *tree.Contents
	successes *successes
	cache     *cache.Cache // nil if there is none
	records   []string     // as in Options

	fingerprints sync.Map // by nodeRun
}

func newBuilds(x *executor, files *tree.Tree) *builds {
	b := &builds{
		commands: x.commands, contents: files.Contents(x.graph), records: x.Ignored,
		successes: &successes{path: filepath.Join(x.place.Dir(), "successes")},
	}
	if x.Cache.Dir != "" {
		b.cache = cache.Open(x.Cache.Dir, x.Cache.MaxSize)
	}
	return b
}

// close tidies the records and the cache. Neither is needed, so no fault fails the run.
func (b *builds) close(g *dag.Graph) {
	_ = b.successes.close(func(id string) bool { return g.Node(id) != nil })
	if b.cache != nil {
		_ = b.cache.Settle()
	}
}

// now reads a task's content.
func (b *builds) now(ctx context.Context, t *scheduler.Task) (content, error) {
	files, err := b.contents.Open()
	if err != nil {
		return content{}, err
	}
	defer files.Close()
	return b.read(ctx, files, t.State, t.Node, b.records)
}

// around adds to an attempt the checks and the record of its inputs and outputs.
func (b *builds) around(ctx context.Context, t *scheduler.Task, run func() scheduler.Result) scheduler.Result {
	n := t.Node
	if !keyed(n) && len(outputGlobs(n)) == 0 {
		return run()
	}
	b.forgetFingerprints(t)
	var before content
	var err error
	if keyed(n) {
		if before, err = b.now(ctx, t); err == nil {
			err = b.checkInputs(n, before)
		}
	}
	if err != nil {
		return scheduler.Result{Err: err, Cause: CauseFiles}
	}
	result := run()
	if result.Err != nil || result.Rewind != nil || result.Wait != nil || len(result.Recheck) > 0 {
		result.Evidence = append(result.Evidence, fields(keyKey, before.key, exceptKey, b.except(result.Evidence))...)
		return result
	}
	after, err := b.now(ctx, t)
	passed := result.Evidence.Get("exit") == "0" // an advisory gate is done either way
	if err == nil && passed {
		err = b.checkOutputs(n, after)
	}
	if err != nil {
		result.Err, result.Cause = err, CauseFiles
		return result
	}
	result.Evidence = append(result.Evidence, fields(outputsKey, after.outputsDigest())...)
	if after.key != "" {
		result.Evidence, result.Err = b.record(ctx, t, result.Evidence, before, after, passed)
	}
	return result
}

// except lets a later look at the files leave out the same records. It is "" if there are
// none, or e lists them already.
func (b *builds) except(e dagmodel.Evidence) string {
	if len(b.records) == 0 || e.Get(exceptKey) != "" {
		return ""
	}
	return toNote(b.records)
}

func (b *builds) checkInputs(n *dag.Node, c content) error {
	for _, input := range n.List("inputs") {
		if name, is := spelledOut(input); is && !c.files.Holds(name) {
			if _, err := b.files.Stat(name); err != nil && !slices.Contains(outputGlobs(n), input) {
				return fmt.Errorf("its input is missing, so it did not run: %w; create it, or correct `inputs`", err)
			}
		}
	}
	return nil
}

func (b *builds) checkOutputs(n *dag.Node, c content) error {
	for _, output := range outputGlobs(n) {
		name, is := spelledOut(output)
		if !includes(output) || is && (c.outputs.Holds(name) || b.isFolder(name)) {
			continue
		}
		if selects, err := b.contents.Selects(tree.Selection{Globs: []string{output}}); err != nil {
			return err
		} else if !slices.ContainsFunc(c.outputs.Entries, func(e tree.Entry) bool { return selects(e.Path) }) {
			return fmt.Errorf("it did not make its output %s; outputs are named from the workspace's root, so correct the command or `outputs`", output)
		}
	}
	return nil
}

func (b *builds) isFolder(name string) bool {
	info, err := b.files.Stat(name)
	return err == nil && info.IsDir()
}

// record adds the content key to the evidence of an attempt, as far as the key can vouch
// for it, and keeps the result for reuse.
func (b *builds) record(ctx context.Context, t *scheduler.Task, e dagmodel.Evidence, before, after content, passed bool) (dagmodel.Evidence, error) {
	n := t.Node
	e = append(e, fields(exceptKey, b.except(e))...)
	// A file that holds the same bytes again may have held others meanwhile. If it was
	// written last time too, that is the command's own work.
	saved, sameBytes := tree.Saved(before.files, after.files), before.key == after.key
	earlier := b.successes.of(n.ID)
	habit := len(saved) > 0 && slices.Equal(saved, earlier.Saved)
	sure := after.matched && sameBytes && (len(saved) == 0 || habit)
	switch {
	case !after.matched:
		e = e.With(unsureKey, "its `inputs` match no file")
	case !sure:
		e = e.With(unsureKey, cmp.Or(text.FirstFew(saved), "an input")+" changed while it ran")
	}
	if sure || habit || !after.matched {
		e = e.With(keyKey, after.key)
	}
	if !passed {
		return e, nil
	}
	last := after.success(e, rerunID(t.State, n))
	sure = sure && !slices.ContainsFunc(e, b.isMasked) // a secret value is gone when this process ends
	left := untouched(n, before.outputs, after.outputs)
	if last.Saved, last.Foreign = saved, earlier.foreign(left, after.outputs); !sure {
		last.Evidence = e.With(keyKey, "")
	}
	// What a command without outputs did cannot be checked, so an older success must
	// not come back after a power cut.
	if err := b.successes.add(n.ID, last, !portsOf(n).verdict && len(outputGlobs(n)) == 0); err != nil {
		return e, fmt.Errorf("cannot record its inputs: %w", err)
	}
	if sure && n.Bool("cache") && !sandboxed(n) && b.cache != nil {
		if err := b.put(ctx, n, e, after, left); err != nil && ctx.Err() == nil {
			e = append(e, fields("warning", "its result was not cached: "+err.Error())...)
		}
	}
	return e, nil
}

func (b *builds) put(ctx context.Context, n *dag.Node, e dagmodel.Evidence, c content, untouched []string) error {
	if len(untouched) > 0 { // a run in a clean workspace might not make them
		return errors.New("it did not write " + text.FirstFew(untouched) + " among its outputs; have the command clear them first, or take that out of `outputs` with !")
	}
	result := cache.Result{Key: c.key, Evidence: []byte(toNote(reusableFields(e))), Root: b.files.Root(), Outputs: c.outputs, Folders: b.emptyFolders(n, c.outputs)}
	for _, digest := range blobsOf(e) {
		blob, err := b.blobs.Open(digest)
		if err != nil {
			return err
		}
		defer blob.Close()
		size, err := blob.Seek(0, io.SeekEnd)
		if err == nil {
			_, err = blob.Seek(0, io.SeekStart)
		}
		if err != nil {
			return err
		}
		result.Texts = append(result.Texts, cache.Text{Sum: digest, Size: size, Content: blob})
	}
	return b.cache.Put(ctx, result)
}

// untouched returns the outputs that a run has not written, but for those named in full.
func untouched(n *dag.Node, before, after *tree.Snapshot) (names []string) {
	for i := range after.Entries {
		e := &after.Entries[i]
		if old := before.Find(e.Path); old != nil && !e.SavedSince(old) && !slices.Contains(outputGlobs(n), e.Path) {
			names = append(names, e.Path)
		}
	}
	return names
}

// emptyFolders returns those among n's outputs, which no list of files can stand for.
func (b *builds) emptyFolders(n *dag.Node, files *tree.Snapshot) (empty []string) {
	var search func(dir string)
	search = func(dir string) {
		entries, err := b.files.List(dir)
		if err == nil && len(entries) == 0 {
			empty = append(empty, dir)
		}
		for _, entry := range entries {
			if below := dir + "/" + entry.Name; entry.IsDir() && takesIn(outputGlobs(n), ".", below) {
				search(below)
			}
		}
	}
	for _, output := range outputGlobs(n) {
		if name, is := spelledOut(strings.TrimSuffix(output, "/**")); is && files.Find(name) == nil {
			search(name)
		}
	}
	return empty
}

// warning is the fact for something that a person should know, and that stops nothing.
func warning(text string) map[string]string { return map[string]string{"warning": text} }
