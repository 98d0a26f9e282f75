package main

import (
	"fmt"
	"strings"
	"testing"
)

// survivesLackOfRoom runs a chain through confined, which must leave it too little
// room or just enough, then resumes it after relief. It reports whether the first
// run got through.
func survivesLackOfRoom(s site, cause string, confined []string, relief func()) bool {
	code, output := s.exec(confined...)
	if code != 0 && (code > 2 || code < 0 || !strings.Contains(output, cause)) {
		s.Fatalf("exit code %d, and the cause is not named:\n%s", code, output)
	}
	recorded, before := s.journalStatuses(), strings.Fields(s.read("../ran"))
	for _, id := range before {
		if recorded[id] == "" {
			s.Fatalf("%s started unrecorded", id)
		}
	}
	if authoredPart(s.read("run.dag")) != roomGraph() || code == 0 && len(before) != roomNodes {
		s.Fatalf("exit code %d after %v, and the file is:\n%s", code, before, s.read("run.dag"))
	}
	relief()
	s.expect(0, "b3u", "execute", "run.dag")
	ran := strings.Fields(s.read("../ran"))
	for _, id := range ran[len(before):] {
		if recorded[id] == "done" {
			s.Fatalf("%s ran again", id)
		}
	}
	if len(ran) < roomNodes || strings.Count(s.read("run.dag"), "@status = done") != roomNodes {
		s.Fatalf("after %v the file is:\n%s", ran, s.read("run.dag"))
	}
	return code == 0
}

const roomNodes = 6

func roomGraph() string {
	text := "dag 1\n"
	for i := range roomNodes {
		text += fmt.Sprintf("node n%d tool_call\n  script = echo n%[1]d | tee -a \"$HOME/ran\"\n", i)
	}
	return text + "n0 -> n1 -> n2 -> n3 -> n4 -> n5\n"
}

func TestEveryLimitOnFileSize(t *testing.T) {
	t.Parallel()
	for kib := 0; ; kib++ {
		s := newSite(t)
		s.write("run.dag", roomGraph())
		limited := []string{"bash", "-c", fmt.Sprintf("ulimit -f %d; exec b3u execute run.dag", kib)}
		if survivesLackOfRoom(s, "file too large", limited, func() {}) {
			if kib == 0 {
				t.Fatal("the limit has no effect")
			}
			return
		}
	}
}
