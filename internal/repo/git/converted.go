package git

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/b3ubot/b3u/internal/repo/workspace"
	"github.com/b3ubot/b3u/internal/sys/digest"
)

// Git may store a file with other line ends, or through a filter such as LFS. These
// functions ask it about any number of files with a fixed number of processes.

// blob is an object of git's at a path, and the content in question there.
type blob struct {
	path, id string
	content  []byte
}

// fitsALine reports whether git reads a name as it is from a line of its input.
func fitsALine(name string) bool {
	return !strings.ContainsAny(name, "\r\n") && strings.IndexAny(name, " \t\"") != 0
}

// holding returns the paths at which a working file with one of the path's hashes
// would be unchanged, to git, from what rev has.
func (r Repo) holding(ctx context.Context, rev string, hashes map[string][]string) (workspace.PathSet, error) {
	stored, err := r.stored(ctx, rev, hashes)
	if err != nil {
		return nil, err
	}
	held := workspace.PathSet{}
	var unsettled, variants []blob
	for _, b := range stored {
		if b.id == "" {
			held[b.path] = slices.Contains(hashes[b.path], "")
		} else if held[b.path] = slices.Contains(hashes[b.path], digest.Sum(b.content)); !held[b.path] {
			unsettled = append(unsettled, b)
		}
	}
	if err := r.checkOut(ctx, unsettled); err != nil {
		return nil, err
	}
	for _, b := range unsettled {
		known := func(content []byte) bool { return slices.Contains(hashes[b.path], digest.Sum(content)) }
		if held[b.path] = known(b.content); held[b.path] {
			continue
		}
		// Where git converts line ends, it takes a file with the other kind as unchanged too.
		lf := bytes.ReplaceAll(b.content, []byte("\r\n"), []byte("\n"))
		kinds := [][]byte{lf, bytes.ReplaceAll(lf, []byte("\n"), []byte("\r\n"))}
		if i := slices.IndexFunc(kinds, known); i >= 0 {
			variants = append(variants, blob{b.path, b.id, kinds[i]})
		}
	}
	err = r.markStoredAs(ctx, variants, held)
	maps.DeleteFunc(held, func(_ string, is bool) bool { return !is })
	return held, err
}

// stored returns what rev has at the paths, as git stores it. A blob with no id stands for no file.
func (r Repo) stored(ctx context.Context, rev string, paths map[string][]string) (blobs []blob, err error) {
	var asked []string
	batch := r
	for name := range paths {
		object := rev + ":" + name
		if !fitsALine(name) {
			if object, err = r.objectID(ctx, object); err != nil {
				return nil, err
			} else if object == "" {
				blobs = append(blobs, blob{path: name})
				continue
			}
		}
		asked, batch.stdin = append(asked, name), append(batch.stdin, object+"\n"...)
	}
	if len(asked) == 0 {
		return blobs, nil
	}
	answers, err := batch.output(ctx, "cat-file", "--batch")
	if err != nil {
		return nil, err
	}
	for _, name := range asked {
		header, rest, _ := bytes.Cut(answers, []byte("\n"))
		answers = rest
		if words := strings.Fields(string(header)); bytes.HasSuffix(header, []byte(" missing")) {
			blobs = append(blobs, blob{path: name})
		} else if len(words) == 3 { // ID TYPE SIZE
			size, err := strconv.Atoi(words[2])
			if err != nil || size < 0 || size >= len(rest) {
				return nil, errCutShort
			}
			if answers = rest[size+1:]; words[1] == "blob" {
				blobs = append(blobs, blob{name, words[0], rest[:size]})
			}
		}
	}
	return blobs, nil
}

var errCutShort = errors.New("git cat-file gave less than it was asked for")

// checkOut gives each blob the content that git would write to its path.
func (r Repo) checkOut(ctx context.Context, blobs []blob) (err error) {
	var asked []*blob
	batch := r
	for i, b := range blobs {
		if fitsALine(b.path) {
			asked, batch.stdin = append(asked, &blobs[i]), fmt.Appendf(batch.stdin, "%s %s\n", b.id, b.path)
		} else if blobs[i].content, err = r.output(ctx, "cat-file", "--filters", "--path="+b.path, b.id); err != nil {
			return err
		}
	}
	if len(asked) == 0 {
		return nil
	}
	// The usual header has the size before the conversion, so a random one parts the answers.
	header := rand.Text()
	out, err := batch.output(ctx, "cat-file", "--filters", "--batch="+header)
	if err != nil {
		return err
	}
	answers := bytes.Split(out, []byte(header+"\n"))[1:]
	if len(answers) != len(asked) {
		return errCutShort
	}
	for i, b := range asked {
		b.content = bytes.TrimSuffix(answers[i], []byte("\n"))
	}
	return nil
}

// markStoredAs marks the path of each blob whose content git would store under its id.
func (r Repo) markStoredAs(ctx context.Context, blobs []blob, marks workspace.PathSet) (err error) {
	ids := r.hashCopies(ctx, blobs)
	for _, b := range blobs {
		id := ids[b.path]
		if id != b.id { // a filter may work only in the real working tree
			r.stdin = b.content
			if id, err = r.line(ctx, "hash-object", "--stdin", "--path="+b.path); err != nil {
				return err
			}
		}
		marks[b.path] = id == b.id
	}
	return nil
}

// hashCopies returns, by path, the ids that git gives the contents, as far as it can tell
// from copies. The working files themselves may change while git reads them.
func (r Repo) hashCopies(ctx context.Context, blobs []blob) map[string]string {
	const attributes = ".gitattributes"
	blobs = slices.DeleteFunc(slices.Clone(blobs), func(b blob) bool {
		return !fitsALine(b.path) || !filepath.IsLocal(b.path) || path.Base(b.path) == attributes
	})
	if len(blobs) < 2 {
		return nil
	}
	top := filepath.Join(r.gitDir, "b3u-copies") // fixed, so the next use clears what a crash left
	err := os.RemoveAll(top)
	defer os.RemoveAll(top)
	put := func(name string, content []byte) {
		name = filepath.Join(top, name)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, content, 0o600))
	}
	copies, seen := r, map[string]bool{}
	copies.dir, copies.stdin = top, nil
	for _, b := range blobs {
		put(b.path, b.content)
		copies.stdin = append(copies.stdin, b.path+"\n"...)
		for dir := path.Dir(b.path); !seen[dir]; dir = path.Dir(dir) {
			seen[dir] = true
			if rules, absent := os.ReadFile(r.abs(path.Join(dir, attributes))); absent == nil {
				put(path.Join(dir, attributes), rules)
			}
		}
	}
	if err != nil {
		return nil
	}
	out, err := copies.line(ctx, "--git-dir="+r.gitDir, "--work-tree="+top, "hash-object", "--stdin-paths")
	lines, ids := strings.Fields(out), map[string]string{}
	for i := 0; err == nil && len(lines) == len(blobs) && i < len(blobs); i++ {
		ids[blobs[i].path] = lines[i]
	}
	return ids
}
