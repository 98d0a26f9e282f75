package workspace

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestAPatternsStartNarrowsAFolder(t *testing.T) {
	w := build(t, tree{"d/a": "", "d/ab": "", "d/abc": "", "d/b1": "", "d/b*": "", "d/c/x": "", "d/cafe\u0301": ""})
	for pattern, want := range map[string]string{
		"d/a*": "a ab abc", "d/{ab*,a?,b?}": "ab abc b* b1", `d/b\**`: "b*", "d/[ab]": "a", "d/{*1,ab*}": "ab abc b1",
		"d/{caf\u00e9,b?}": "b* b1 cafe\u0301", "d/c*/x": "c/x", "d/z*": "",
	} {
		files, err := w.Glob(pattern)
		if got := strings.ReplaceAll(strings.Join(files, " "), "d/", ""); err != nil || got != want {
			t.Errorf("%s matches %q, %v; want %q", pattern, got, err, want)
		}
	}
}

func TestAKeptFolderIsReadAgainOnceItChanges(t *testing.T) {
	files := tree{}
	for i := range leastKept {
		files[fmt.Sprint("d/", i)] = ""
	}
	w := build(t, files)
	w.listings.Store("d", listing{version: folderVersion{changed: 1}})
	for i := range 20 {
		must(t, os.WriteFile(filepath.Join(w.dir, fmt.Sprint("d/new", i)), nil, 0o644))
		if found, err := w.Glob("d/new*"); err != nil || len(found) != i+1 {
			t.Fatalf("got %q, %v; want %d files", found, err, i+1)
		}
	}
	if (folderVersion{changed: time.Now().Add(time.Hour).UnixNano()}).settled() || (folderVersion{}).settled() || !(folderVersion{changed: 1}).settled() {
		t.Error("only a folder that was changed in the past is settled")
	}
}
