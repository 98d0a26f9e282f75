package git

import (
	"context"
	"crypto/sha1" //nolint:gosec // git names its objects by it
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/b3ubot/b3u/internal/repo/refusal"
	"github.com/b3ubot/b3u/internal/repo/workspace"
	"github.com/b3ubot/b3u/internal/sys/digest"
)

// AppliedFile is a file that a run wrote. Each hash is a digest.Sum, or ""
// where the file was absent.
type AppliedFile struct {
	Path    string
	Base    string   // before the run's first write
	Hash    string   // after its last
	Earlier []string // after each write before the last; an earlier commit of the run may hold one
}

// versions lists every content of the file that the run found or made.
func (f AppliedFile) versions() []string { return append([]string{f.Base, f.Hash}, f.Earlier...) }

// vetApplied refuses to commit, unasked, work that is not the run's, and to call the
// run's work committed when it is not.
func (r Repo) vetApplied(ctx context.Context, c CommitRequest, s staging, ignored []string) error {
	const fix = "to commit the files as they stand, name them as `args`"
	committing, staged := workspace.NewPathSet(s.files), workspace.PathSet{}
	leftOut, covered := workspace.NewPathSet(ignored), workspace.NewPathSet(c.Committed)
	for _, c := range s.changes {
		staged[c.path] = staged[c.path] || c.staged
	}
	entries, err := s.entries(ctx, c.paths())
	if err != nil {
		return err
	}
	applied := slices.DeleteFunc(slices.Clone(c.Applied), func(file AppliedFile) bool { return leftOut[file.Path] })
	same, err := s.lastWrites(ctx, applied, entries)
	if err != nil {
		return err
	}
	// What an earlier commit covered may have been reformatted by a hook, or built on.
	movedOn := map[string][]string{}
	for _, file := range applied {
		if !same[file.Path] && covered[file.Path] && !committing[file.Path] {
			movedOn[file.Path] = []string{file.Base}
		}
	}
	undone, err := s.holding(ctx, ":0", movedOn)
	if err != nil {
		return err
	}
	var edited []string
	var committed, wereStaged []AppliedFile
	for _, file := range applied {
		switch {
		case movedOn[file.Path] != nil && !undone[file.Path]:
		case !same[file.Path]:
			edited = append(edited, file.Path)
		case committing[file.Path]:
			if committed = append(committed, file); staged[file.Path] {
				wereStaged = append(wereStaged, file)
			}
		}
	}
	dirty, err := r.holdOthers(ctx, "HEAD", committed)
	if err == nil && len(dirty) == 0 {
		dirty, err = r.holdOthers(ctx, ":0", wereStaged)
	}
	if err != nil {
		return err
	}
	switch {
	case len(dirty) > 0:
		return refusal.New(fix, "%s had uncommitted changes before this run wrote there, and the commit would include them", strings.Join(dirty, ", "))
	case len(edited) > 0:
		return refusal.New(fix, "%s changed since this run wrote there", strings.Join(edited, ", "))
	}
	return nil
}

// lastWrites returns the files whose entry in the index, or lack of one, is the run's last write.
// The working file alone cannot say: it may have held other bytes while git read it.
func (r Repo) lastWrites(ctx context.Context, files []AppliedFile, entries map[string]indexEntry) (workspace.PathSet, error) {
	same, hashes := workspace.PathSet{}, map[string][]string{}
	var converted []blob
	for _, file := range files {
		object := entries[file.Path].object
		if file.Hash == "" || object == "" {
			same[file.Path] = file.Hash == object
			continue
		}
		var content []byte
		mode, now, err := workspace.Identify(r.dir, file.Path)
		if err == nil && mode.IsRegular() && now == file.Hash {
			content, err = os.ReadFile(r.abs(file.Path))
		}
		if err != nil && !workspace.IsMissing(err) {
			return nil, err
		}
		if content == nil || digest.Sum(content) != file.Hash {
			continue
		}
		if same[file.Path] = blobID(content, len(object)) == object; !same[file.Path] {
			converted, hashes[file.Path] = append(converted, blob{file.Path, object, content}), []string{file.Hash}
		}
	}
	if err := r.markStoredAs(ctx, converted, same); err != nil {
		return nil, err
	}
	maps.DeleteFunc(hashes, func(name string, _ []string) bool { return same[name] })
	held, err := r.holding(ctx, ":0", hashes)
	maps.Copy(same, held)
	return same, err
}

// blobID is git's name, of so many digits, for content that it stores as it is.
func blobID(content []byte, digits int) string {
	sum := sha256.New()
	if digits == 2*sha1.Size {
		sum = sha1.New() //nolint:gosec // git names its objects by it
	}
	fmt.Fprintf(sum, "blob %d\x00", len(content))
	sum.Write(content)
	return hex.EncodeToString(sum.Sum(nil))
}

// holdsEarlierWrite reports whether commit has, within paths, a write of the
// run that is not its last.
func (r Repo) holdsEarlierWrite(ctx context.Context, commit string, applied []AppliedFile, paths []string) (bool, error) {
	wanted, hashes := workspace.NewPathSet(paths), map[string][]string{}
	for _, file := range applied {
		earlier := slices.DeleteFunc(slices.Clone(file.Earlier), func(hash string) bool { return hash == file.Hash })
		if len(earlier) > 0 && wanted.Covers(file.Path) {
			hashes[file.Path] = earlier
		}
	}
	held, err := r.holding(ctx, commit, hashes)
	return len(held) > 0, err
}

// DirtyBefore returns those of the applied files that already held uncommitted
// work when they were first written.
func (r Repo) DirtyBefore(ctx context.Context, applied []AppliedFile) (dirty []string, err error) {
	return r.holdOthers(ctx, "HEAD", applied)
}

// holdOthers returns the files of which rev holds none of the run's versions.
func (r Repo) holdOthers(ctx context.Context, rev string, files []AppliedFile) (dirty []string, err error) {
	hashes := map[string][]string{}
	for _, file := range files {
		hashes[file.Path] = file.versions()
	}
	held, err := r.holding(ctx, rev, hashes)
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		if !held[file.Path] {
			dirty = append(dirty, file.Path)
		}
	}
	return dirty, nil
}
