// Package cache keeps nodes' results under their content keys, in a folder that any
// number of workspaces and processes may share.
//
// It holds two kinds of file, each named by 64 hex digits: an entry (KEY-e), and the
// bytes that entries name by their hash (HASH-b). A file appears by a rename, and
// nothing is synced or locked. All that is read is checked against its hash, so
// whatever a crash or another process leaves is at worst a miss.
package cache

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/b3ubot/b3u/internal/sys/digest"
	"github.com/b3ubot/b3u/internal/sys/disk"
)

// DefaultMaxSize bounds a cache for which no size is given.
const DefaultMaxSize = 10 << 30

const (
	entrySuffix, blobSuffix, tempSuffix = "-e", "-b", "-t"
	maxEntrySize                        = 256 << 20
)

// Cache is one folder. It is safe for concurrent use.
type Cache struct {
	dir     string
	maxSize int64
	added   atomic.Int64 // bytes that are not yet counted in the usage file
}

// Open returns the cache in dir, which the first Put makes.
func Open(dir string, maxSize int64) *Cache {
	return &Cache{dir: filepath.Join(dir, "results-1"), maxSize: cmp.Or(maxSize, DefaultMaxSize)}
}

// Entry is one node's result.
type Entry struct {
	Key      string          `json:"key"`
	Evidence json.RawMessage `json:"evidence"`
	Files    []File          `json:"files,omitempty"`
	Folders  []string        `json:"folders,omitempty"` // those that are empty
	// Texts are the digests of the log and of long values.
	Texts []string `json:"texts,omitempty"`
}

// File is one output. The blob of a link holds its target.
type File struct {
	Path string      `json:"path"`
	Mode fs.FileMode `json:"mode"`
	Sum  string      `json:"sum"`
}

// blobs returns none for a nil entry.
func (e *Entry) blobs() []string {
	if e == nil {
		return nil
	}
	sums := slices.Clone(e.Texts)
	for _, f := range e.Files {
		sums = append(sums, f.Sum)
	}
	return sums
}

// path needs a valid digest.
func (c *Cache) path(sum, suffix string) string {
	digits := strings.TrimPrefix(sum, digest.Prefix)
	return c.dir + "/" + digits[:2] + "/" + digits + suffix
}

// Get returns the entry under key, or nil if there is none or it is damaged.
func (c *Cache) Get(key string) *Entry {
	if e := readEntry(c.path(key, entrySuffix)); e != nil && e.Key == key {
		return e
	}
	return nil
}

func readEntry(path string) *Entry {
	f, err := openFile(path)
	if err != nil {
		return nil
	}
	defer f.Close()
	if info, err := f.Stat(); err != nil || info.Size() > maxEntrySize {
		return nil
	}
	data, err := io.ReadAll(io.LimitReader(f, maxEntrySize))
	if err != nil {
		return nil
	}
	return decode(data)
}

// An entry's file is the digest of the JSON that follows it, on a line of its own.
func encode(e *Entry) ([]byte, error) {
	body, err := json.Marshal(e)
	return append([]byte(digest.Sum(body)+"\n"), body...), err
}

func decode(data []byte) *Entry {
	sum, body, _ := bytes.Cut(data, []byte("\n"))
	var e Entry
	if string(sum) != digest.Sum(body) || json.Unmarshal(body, &e) != nil ||
		slices.ContainsFunc(e.blobs(), func(sum string) bool { return !digest.Valid(sum) }) {
		return nil
	}
	return &e
}

// openFile neither follows a link nor waits for a pipe.
func openFile(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
}

// Text returns one of an entry's Texts.
func (c *Cache) Text(ctx context.Context, sum string) ([]byte, error) {
	var text bytes.Buffer
	err := c.copyBlob(ctx, &text, sum)
	return text.Bytes(), err
}

// CopyText is Text for one that is too large to hold in memory. What it has written
// when it fails must not be used.
func (c *Cache) CopyText(ctx context.Context, to io.Writer, sum string) error {
	return c.copyBlob(ctx, to, sum)
}

// copyBlob removes a blob that turns out to be damaged, so that the next Put mends it.
func (c *Cache) copyBlob(ctx context.Context, to io.Writer, sum string) error {
	path := c.path(sum, blobSuffix)
	f, err := openFile(path)
	if err != nil {
		return err
	}
	defer f.Close()
	if err = copyChecked(ctx, to, f, sum); errors.Is(err, errMismatch) {
		_ = disk.For(path).Remove(path) // in a cache that is only read, it stays a miss
		return fmt.Errorf("%s is damaged", path)
	}
	return err
}

var errMismatch = errors.New("its content has changed")

var buffers = sync.Pool{New: func() any { return new([128 << 10]byte) }}

// copyChecked streams, so that memory does not depend on the size.
func copyChecked(ctx context.Context, to io.Writer, from io.Reader, sum string) error {
	buffer, hash := buffers.Get().(*[128 << 10]byte), sha256.New()
	defer buffers.Put(buffer)
	for ctx.Err() == nil {
		n, err := from.Read(buffer[:])
		if n > 0 {
			hash.Write(buffer[:n])
			if _, err := to.Write(buffer[:n]); err != nil {
				return err
			}
		}
		switch {
		case err == nil:
		case !errors.Is(err, io.EOF):
			return err
		case digest.Format(hash.Sum(nil)) != sum:
			return errMismatch
		default:
			return nil
		}
	}
	return ctx.Err()
}

// create writes a new file, and leaves none on a failure.
func create(path string, perm fs.FileMode, write func(io.Writer) error) error {
	fsys := disk.For(path)
	f, err := fsys.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if errors.Is(err, fs.ErrNotExist) {
		if err = makeFolder(filepath.Dir(path)); err == nil {
			f, err = fsys.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
		}
	}
	if err != nil {
		return err
	}
	if err = errors.Join(write(f), f.Close()); err != nil {
		_ = fsys.Remove(path) // the first error is the one that matters
	}
	return err
}

// makeFolder is disk.MkdirAll without its syncs.
func makeFolder(dir string) error {
	err := disk.For(dir).Mkdir(dir, 0o777)
	if errors.Is(err, fs.ErrNotExist) && dir != filepath.Dir(dir) {
		if err = makeFolder(filepath.Dir(dir)); err == nil {
			err = disk.For(dir).Mkdir(dir, 0o777)
		}
	}
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}
