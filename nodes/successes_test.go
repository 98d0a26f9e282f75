package nodes

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestSuccessesStaySmall(t *testing.T) {
	path := filepath.Join(t.TempDir(), "successes")
	for round := range 100 {
		s := &successes{path: path}
		for _, id := range []string{"kept", "gone"} {
			if err := s.add(id, &success{Rerun: strings.Repeat("x", 5000+round)}, false); err != nil {
				t.Fatal(err)
			}
		}
		if err := s.close(func(id string) bool { return id == "kept" }); err != nil {
			t.Fatal(err)
		}
	}
	data, _ := os.ReadFile(path)
	if last := (&successes{path: path}).of("kept"); len(data) > 100_000 || len(last.Rerun) != 5099 {
		t.Errorf("the file has %d bytes, and its last success %d", len(data), len(last.Rerun))
	}
}

// Whatever a crash has left in the file, the next success is found.
func FuzzSuccesses(f *testing.F) {
	whole := successLine("a", []byte(`{"rerun":"old"}`))
	f.Add(whole)
	f.Add(whole[:len(whole)-4])
	f.Add([]byte("a {\n\x00\x00"))
	f.Fuzz(func(t *testing.T, left []byte) {
		s := &successes{path: filepath.Join(t.TempDir(), "successes")}
		if err := os.WriteFile(s.path, left, 0o644); err != nil {
			t.Fatal(err)
		}
		s.of("a")
		if err := errors.Join(s.add("a", &success{Rerun: "new"}, false), s.close(func(string) bool { return true })); err != nil {
			t.Fatal(err)
		}
		if got := (&successes{path: s.path}).of("a").Rerun; got != "new" {
			t.Errorf("found %q", got)
		}
	})
}
