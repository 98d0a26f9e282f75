package tree

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/b3ubot/b3u/internal/sys/digest"
)

// Each case leaves uncommitted work in a repository. Its digest must survive the
// commit, the loss of the cache and a clone, and be that of the commit itself.
func TestDigestSurvivesCommitAndClone(t *testing.T) {
	const rot13 = "-c filter.r.clean='tr a-z n-za-m' -c filter.r.smudge='tr a-z n-za-m'"
	for name, c := range map[string]struct{ script, clone, afterClone, from string }{
		"plain":             {script: "mkdir d; echo a > d/a; echo b > b; chmod +x b; ln -s d/a l; touch empty"},
		"CRLF on checkout":  {script: `echo '*.txt eol=crlf' > .gitattributes; printf 'a\nb\n' > a.txt`},
		"CRLF as saved":     {script: `echo '* text=auto' > .gitattributes; printf 'a\r\n' > a; printf 'b\r\n\0' > binary`},
		"CRLF as committed": {script: `printf 'a\r\n' > a; commit; echo '* text=auto' > .gitattributes; printf 'b\r\n' >> a`},
		"autocrlf":          {script: `printf 'a\n' > a`, clone: "-c core.autocrlf=true"},
		"ident":             {script: `echo 'a ident' > .gitattributes; echo '$Id$' > a`},
		"UTF-16":            {script: `echo 'a text working-tree-encoding=UTF-16LE' > .gitattributes; printf 'a\0\n\0' > a`},
		"a filter": {script: "echo 'a filter=r' > .gitattributes; git config filter.r.clean 'tr a-z n-za-m'; echo secret > a",
			clone: rot13},
		"a filter that the clone lacks": {script: "echo 'a filter=r' > .gitattributes; git config filter.r.clean 'tr a-z n-za-m'; echo secret > a"},
		"a sub-folder": {script: `mkdir s; echo '* text=auto' > .gitattributes; printf 'a\r\n' > s/a; commit; printf 'b\r\n' >> s/a; printf 'c\r\n' > s/c`,
			from: "s"},
		"a sparse checkout": {script: "mkdir in out; echo a > in/a; echo b > out/b", afterClone: "git sparse-checkout set --sparse-index in; ! test -e out"},
		"no modes or links": {script: "echo a > a; chmod +x a; ln -s a l", clone: "-c core.symlinks=false", afterClone: "git config core.fileMode false; chmod -x a"},
		"a submodule": {script: "git init -q ../s; (cd ../s; echo s > s; commit); git submodule -q add $PWD/../s sub; echo a > sub.c",
			clone: "--recurse-submodules"},
		"SHA-256": {script: "rm -rf .git; git init -q --object-format=sha256; echo a > a"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := newFolder(t, "git init -q\n"+c.script)
			before := snapshot(t, filepath.Join(dir, c.from))
			same := func(what string, s *Snapshot) {
				if changes := CompareInGit(before, s); s.Digest() != before.Digest() || !changes.empty() || len(s.Entries) == 0 {
					t.Errorf("%s differs: %s", what, changes)
				}
			}
			sh(t, dir, "commit; git clone -q "+c.clone+" . ../clone; cd ../clone; "+c.afterClone)
			same("the committed tree", snapshot(t, filepath.Join(dir, c.from)))
			must(t, os.RemoveAll(filepath.Join(dir, c.from, ".b3u")))
			same("the tree without its cache", snapshot(t, filepath.Join(dir, c.from)))
			same("the clone", snapshot(t, filepath.Join(dir, "../clone", c.from)))
			commit, err := open(t, filepath.Join(dir, c.from)).Commit(t.Context(), "HEAD", Selection{})
			must(t, err)
			same("the commit", commit)
			if status := sh(t, dir, "git status --porcelain"); status != "" {
				t.Errorf("git status says %s", status)
			}
		})
	}
}

func TestEveryChangeIsSeen(t *testing.T) {
	const start = `git init -q ../s; (cd ../s; echo s > s; commit); git init -q; git submodule -q add ../s sub
		echo '*.txt text' > .gitattributes; echo '*.log' > .gitignore; echo a > a; echo t > t.txt; ln -s a l; echo 'dag 1' > g.dag; commit; echo u > u`
	for script, want := range map[string]struct{ changes, saved string }{
		"true":                                              {"||", ""},
		"commit; echo x > x.log":                            {"||", ""},
		"echo '@status = done' >> g.dag":                    {"||", ""},
		"touch a u":                                         {"||", "a u"},
		"echo b > a; git stash -q":                          {"||", "a"},
		"echo b > a; echo n > n; rm u":                      {"a|n|u", "a n u"},
		"mv a b":                                            {"|b|a", "a b"},
		"chmod +x a; ln -sf u l":                            {"a l||", "a l"},
		`printf 't\r\n' > t.txt`:                            {"t.txt||", "t.txt"},
		"echo x > sub/s; touch sub/n":                       {"sub/s|sub/n|", "sub/n sub/s"},
		"git submodule -q deinit sub":                       {"|sub|sub/s", "sub sub/s"},
		"cp -p a ../a; echo b > a; touch -r ../a a":         {"a||", "a"},
		"git update-index --assume-unchanged a; echo b > a": {"a||", "a"},
		"git update-index --skip-worktree a; echo b > a":    {"a||", "a"},
		"git update-index --skip-worktree a; rm a":          {"a||", "a"},
		"git config filter.x.required true; echo '* filter=x' > .git/info/attributes; echo b > a": {"a||", "a"},
	} {
		t.Run(script, func(t *testing.T) {
			t.Parallel()
			dir := newFolder(t, start)
			before := snapshot(t, dir)
			sh(t, dir, script)
			after := snapshot(t, dir)
			stored, err := Decode(before.Encode())
			must(t, err)
			changes := Compare(stored, after)
			if saved := strings.Join(Saved(before, after), " "); changes.String() != want.changes || saved != want.saved {
				t.Errorf("changes %q, saved %q; want %q", changes, saved, want)
			}
			if same := stored.ExactDigest() == after.ExactDigest(); same != changes.empty() {
				t.Errorf("the exact digests are equal: %v", same)
			}
		})
	}
}

func TestGlobsSeeIgnoredFilesAndThroughLinks(t *testing.T) {
	dir := newFolder(t, "git init -q; echo '*.log' > .gitignore; echo 1 > a.log; echo 1 > real; ln -s real l; echo 1 > other; commit")
	before := snapshot(t, dir, "*.log", "l")
	sh(t, dir, "echo 2 | tee a.log real other b.log")
	after := snapshot(t, dir, "*.log", "l")
	if got := Compare(before, after).String(); got != "a.log l|b.log|" {
		t.Errorf("got %q", got)
	}
	if got := after.Find("l").Digest(); got != digest.Sum([]byte("2\n")) {
		t.Errorf("the link's digest is %s", got)
	}
}

// A forged hash in the cache shows whether a file is read.
func TestCache(t *testing.T) {
	dir := newFolder(t, "echo a > a")
	tree := open(t, dir)
	s, err := tree.newScan(Selection{})
	must(t, err)
	take := func() string {
		got, err := tree.Snapshot(t.Context(), Selection{})
		must(t, err)
		return got.Find("a").Digest()
	}
	forge := func() {
		s.entries = s.loadCache()
		s.entries[0].Sum = [32]byte{}
		next := s.beginCache()
		defer next.close()
		next.commit(s)
	}
	right := digest.Sum([]byte("a\n"))

	tree.readOnly = true
	if take(); exists(dir + "/.b3u") {
		t.Error("a read-only tree wrote")
	}
	tree.readOnly, tree.settle = false, time.Hour
	take()
	if forge(); take() != right {
		t.Error("a file that had only just been written was not read again")
	}
	for tree.settle = 0; s.loadCache()[0].version == (version{}); {
		take() // until the clock has ticked
	}
	if forge(); take() == right {
		t.Error("an unchanged file was read")
	}
	must(t, os.Truncate(filepath.Join(dir, cacheDir, s.cacheName()), 60))
	if take() != right {
		t.Error("a damaged cache was used")
	}
}

func TestEditsWithinOneTick(t *testing.T) {
	dir := t.TempDir()
	tree := open(t, dir)
	for i := range 200 {
		content := []byte{byte(i)}
		must(t, os.WriteFile(dir+"/a", content, 0o644))
		s, err := tree.Snapshot(t.Context(), Selection{})
		if must(t, err); s.Find("a").Digest() != digest.Sum(content) {
			t.Fatalf("edit %d was missed", i)
		}
	}
}

func FuzzDecode(f *testing.F) {
	seed := (&Snapshot{Entries: []Entry{
		{Path: "a/b", Mode: Regular, GitMode: Executable, Tracked: true, Object: parseID("abcd")},
		{Path: "a/c", Mode: Submodule, GitMode: Submodule, Absent: true},
	}}).Encode()
	f.Add(seed[:len(seed)-crc32.Size])
	f.Fuzz(func(t *testing.T, data []byte) {
		s, err := Decode(binary.BigEndian.AppendUint32(bytes.Clone(data), crc32.ChecksumIEEE(data)))
		if err != nil {
			return
		}
		again, err := Decode(s.Encode())
		if err != nil || !Compare(s, again).empty() || s.Digest() != again.Digest() {
			t.Errorf("it does not survive encoding: %v", err)
		}
	})
}

func (c Changes) empty() bool { return len(c.Paths()) == 0 }
