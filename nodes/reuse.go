package nodes

import (
	"cmp"
	"context"
	"errors"
	"hash/crc32"
	"io"
	"slices"
	"strings"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/dagmodel"
	"github.com/b3ubot/b3u/internal/repo/cache"
	"github.com/b3ubot/b3u/internal/repo/tree"
	"github.com/b3ubot/b3u/internal/sys/text"
	"github.com/b3ubot/b3u/scheduler"
)

// reuser is the scheduler.Reuser of commands. Without builds it is only for planning.
type reuser struct {
	*builds
	// dry keeps it from writing.
	dry bool
}

func (reuser) Reusable(n *dag.Node) bool {
	return keyed(n) && slices.ContainsFunc(n.List("inputs"), includes)
}

// Reuse looks at the node's evidence, then at its last success, and then in the cache.
func (r reuser) Reuse(ctx context.Context, t *scheduler.Task) scheduler.Reuse {
	n, status := t.Node, dag.StatusOf(t.Prior)
	if r.builds == nil {
		return scheduler.Reuse{}
	}
	r.forgetFingerprints(t)
	now, err := r.now(ctx, t)
	if err != nil { // the attempt meets the same fault, and fails with it
		return scheduler.Reuse{Why: err.Error()}
	}
	if status == dag.Done && now.standsFor(t.Prior) && t.Prior.Get(unsureKey) == "" {
		return scheduler.Reuse{Evidence: fields(cachedKey, upToDate), Stands: true}
	}
	last, rerun := r.successes.of(n.ID), rerunID(t.State, n)
	mustRun := !now.matched || rerun != "" && rerun != last.Rerun || status == dag.Failed && t.Prior.Get(keyKey) == now.key
	if !mustRun && now.standsFor(last.Evidence) && !slices.ContainsFunc(blobsOf(last.Evidence), func(digest string) bool { return !r.blobs.Has(digest) }) {
		return scheduler.Reuse{Evidence: last.Evidence.With("warning", "").With(cachedKey, upToDate)}
	}
	miss := scheduler.Reuse{Why: last.changes(now).why}
	var entry *cache.Entry
	if !mustRun && n.Bool("cache") && r.cache != nil {
		entry = r.cache.Get(now.key)
	}
	switch {
	case r.dry && entry != nil:
		miss.Why = cmp.Or(miss.Why, "it has not run yet") + "; the cache has its result"
	case r.dry:
	case entry != nil:
		e, err := r.restore(ctx, t, entry, now, last)
		if err == nil {
			return scheduler.Reuse{Evidence: e.With(cachedKey, restored), Why: miss.Why}
		} else if ctx.Err() == nil {
			_ = t.Record(nil, warning("its cached result was not used: "+err.Error())) // a journal that fails ends the run
		}
		fallthrough
	default:
		_ = nameReplaced(t, tree.Compare(last.made(), now.outputs).Changed)
	}
	return miss
}

// nameReplaced warns of outputs that may hold a person's work.
func nameReplaced(t *scheduler.Task, names []string) error {
	if len(names) == 0 {
		return nil
	}
	return t.Record(nil, warning("about to replace "+text.FirstFew(names)+", which is not as this node last left it"))
}

func (r reuser) restore(ctx context.Context, t *scheduler.Task, entry *cache.Entry, now content, last *success) (dagmodel.Evidence, error) {
	n, e := t.Node, reusableFields(fromNote[dagmodel.Evidence](string(entry.Evidence)))
	for _, digest := range blobsOf(e) {
		if !slices.Contains(entry.Texts, digest) {
			return nil, errors.New("its entry is incomplete")
		}
		if err := r.putSmallOrLarge(func(w io.Writer) error { return r.cache.CopyText(ctx, w, digest) }); err != nil {
			return nil, err
		}
	}
	outputs := outputSelection(n, r.ownRecords(r.records))
	declared, err := r.contents.Selects(outputs)
	if err != nil {
		return nil, err
	}
	err = r.tools(n).Restore(ctx, r.cache, entry, cache.Target{
		Staging: r.liveDir, Declared: declared, Present: now.outputs, Made: last.made(),
		Replacing: func(names []string) error { return nameReplaced(t, names) },
	})
	if err != nil {
		return nil, err
	}
	after, err := r.now(ctx, t)
	if err != nil {
		return nil, err
	} else if !after.standsFor(e) || e.Get("exit") != "0" {
		return nil, errors.New("its files changed meanwhile")
	}
	if r.stream != nil {
		r.replay(n, e.Get("log"))
	}
	e = append(e, fields(exceptKey, r.except(e))...)
	return e, r.successes.add(n.ID, after.success(e, last.Rerun), false)
}

// replay streams a restored log, if there is one.
func (r reuser) replay(n *dag.Node, digest string) {
	log, err := r.blobs.Open(digest)
	if err != nil {
		return
	}
	defer log.Close()
	for piece := make([]byte, 64<<10); ; {
		size, err := log.Read(piece)
		if err != nil {
			return
		}
		r.stream(n.ID, piece[:size])
	}
}

// reusableFields are those of a command's result that hold in any workspace.
func reusableFields(e dagmodel.Evidence) dagmodel.Evidence {
	return slices.DeleteFunc(slices.Clone(e), func(f dagmodel.Field) bool {
		key, valid := dagmodel.EvidenceKey(f.Key)
		return !valid || key != f.Key ||
			!strings.HasPrefix(key, outputPrefix) && !slices.Contains([]string{"exit", "verdict", "log", "tree", keyKey, outputsKey}, key)
	})
}

// blobsOf returns the digests of a command's log and long values.
func blobsOf(e dagmodel.Evidence) (digests []string) {
	for _, f := range e {
		if digest, long := longOutput(f); long {
			digests = append(digests, digest)
		} else if f.Key == "log" {
			digests = append(digests, f.Value)
		}
	}
	return digests
}

// changes is how a node's content differs from that of its last success.
type changes struct {
	why string
	// files are the inputs concerned, if nothing else has changed.
	files []string
	// unsure says that nothing has changed, but that its key cannot vouch for it.
	unsure bool
}

// changes gives no reason if there has been no success.
func (s *success) changes(now content) changes {
	if s.Files == nil {
		return changes{}
	}
	if i := slices.IndexFunc(now.values, func(pair string) bool { return !slices.Contains(s.Values, pair) }); i >= 0 {
		name, _, _ := strings.Cut(now.values[i], "=")
		return changes{why: "the value of " + name + " changed"}
	}
	if s.Parts[0] != crc32.ChecksumIEEE(now.parts[0]) {
		return changes{why: "its keys changed"}
	}
	files, outputs := tree.Compare(snapshot(s.Files), now.files), tree.Compare(snapshot(s.Outputs), now.outputs)
	said := append(describe("", files), describe("its output ", outputs)...)
	for i, part := range [...]string{1: "a value that it is given changed", 2: "a node above it changed"} {
		if s.Parts[i] != crc32.ChecksumIEEE(now.parts[i]) {
			said = append(said, part)
		}
	}
	if len(said) == 0 {
		return changes{why: s.Evidence.Get(unsureKey)}
	} else if len(said) > len(describe("", files)) {
		return changes{why: strings.Join(said, "; ")}
	}
	return changes{why: strings.Join(said, "; "), files: files.Paths()}
}

func describe(what string, c tree.Changes) (said []string) {
	for i, paths := range [...][]string{c.Changed, c.Added, c.Deleted} {
		if len(paths) > 0 {
			said = append(said, what+text.FirstFew(paths)+[...]string{" changed", " appeared", " disappeared"}[i])
		}
	}
	return said
}
