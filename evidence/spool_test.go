package evidence

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

type spoolFixture struct {
	dir     string
	blobs   *Blobs
	log     *Log
	digests map[string]string // to the content
}

func (f *spoolFixture) reader() *Blobs {
	return OpenSpooledBlobs(f.dir+"/blobs", f.dir+"/log", "mark")
}

// newSpool spools and logs so many blobs of about that size.
func newSpool(t testing.TB, count, size int) *spoolFixture {
	f := &spoolFixture{dir: t.TempDir(), digests: map[string]string{}}
	f.blobs, f.log = f.reader(), must(must(ReadTail(f.dir+"/log", "mark")).Continue())
	t.Cleanup(func() { f.log.Close() })
	f.blobs.StartSpool()
	for i := range count {
		content := fmt.Sprint(i, strings.Repeat("\xff", size))
		f.digests[must(f.blobs.Spool([]byte(content)))] = content
	}
	check(errors.Join(f.blobs.Drain(f.log), f.log.Sync()))
	return f
}

func (f *spoolFixture) settle(b *Blobs) {
	check(errors.Join(b.Pack(), f.log.Append("mark", note{}), f.log.Sync()))
}

func (f *spoolFixture) expectAll(t *testing.T, when string, stores ...*Blobs) {
	t.Helper()
	for _, b := range stores {
		for digest, want := range f.digests {
			if got, err := b.Get(digest); string(got) != want {
				t.Fatalf("%s: got %.9q, %v, want %.9q", when, got, err, want)
			}
		}
		if listed := must(b.List()); len(listed) != len(f.digests) {
			t.Fatalf("%s: %d of %d are listed", when, len(listed), len(f.digests))
		}
	}
}

func TestSpooledBlobsAreThereAtEveryStage(t *testing.T) {
	for _, c := range []struct{ count, size, files int }{{1, 9, 1}, {50, 9, 1}, {1200, 4000, 3}, {3, maxSpooled, 3}} {
		f := newSpool(t, c.count, c.size)
		early := f.reader()
		f.expectAll(t, "in the log", f.blobs, early)
		f.settle(f.blobs)
		f.expectAll(t, "packed", f.blobs, early, f.reader(), OpenBlobs(f.dir+"/blobs"))
		if files := must(os.ReadDir(f.dir + "/blobs")); len(files) != c.files {
			t.Errorf("%d blobs of %d bytes take %d files", c.count, c.size, len(files))
		}
	}
}

func TestTheNextWriterPacksWhatACrashLeft(t *testing.T) {
	f := newSpool(t, 5, 9)
	f.settle(f.reader())
	f.expectAll(t, "recovered", OpenBlobs(f.dir+"/blobs"))
}

func TestPruningPacks(t *testing.T) {
	f := newSpool(t, 1200, 4000)
	f.settle(f.blobs)
	early := f.reader()
	f.expectAll(t, "packed", early)
	gone := must(early.List())[:700]
	freed := must(f.reader().Prune(func(digest string) bool { return !slices.Contains(gone, digest) }))
	for _, digest := range gone {
		freed -= int64(len(f.digests[digest]))
		if delete(f.digests, digest); f.reader().Has(digest) {
			t.Fatal("a pruned blob is still there")
		}
	}
	if f.expectAll(t, "pruned", f.reader(), early); freed != 0 {
		t.Errorf("the bytes freed are off by %d", freed)
	}
}

// A damaged pack may lose blobs, but never gives other bytes.
func FuzzPack(f *testing.F) {
	s := newSpool(f, 3, 9)
	s.settle(s.blobs)
	path := must(filepath.Glob(s.dir + "/blobs/*.zip"))[0]
	whole := must(os.ReadFile(path))
	f.Add(whole)
	f.Add(whole[:len(whole)/2])
	f.Add([]byte(strings.Replace(string(whole), "\xff\xff\xff", "abc", 1)))
	f.Fuzz(func(t *testing.T, content []byte) {
		dir := t.TempDir()
		check(os.WriteFile(filepath.Join(dir, filepath.Base(path)), content, 0o644))
		for digest, want := range s.digests {
			got, err := OpenBlobs(dir).Get(digest)
			if err == nil && string(got) != want || errors.Is(err, fs.ErrNotExist) && slices.Equal(content, whole) {
				t.Errorf("got %q, %v, want %q", got, err, want)
			}
		}
	})
}
