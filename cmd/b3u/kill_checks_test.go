package main

import (
	"fmt"
	"strings"
)

// inspect checks what an executor left, and notes what its journal shows.
func (v *victim) inspect(life int) {
	if authoredPart(v.read("run.dag")) != v.authored {
		v.Fatalf("the authored lines have changed:\n%s", v.read("run.dag"))
	}
	statuses := v.journalStatuses()
	for id := range v.doneIn {
		if statuses[id] != "done" {
			v.Fatalf("life %d: %s was done, and is now %q", life, id, statuses[id])
		}
	}
	for id, status := range statuses {
		if status == "done" && v.doneIn[id] == 0 {
			v.doneIn[id] = life
		}
	}
	if v.bought == 0 && strings.Contains(v.read(runJournal), `"propose/reply:1":"{`) {
		v.bought = len(v.api.Requests())
	}
	fresh := v.freshRecords()
	v.journalSize += len(fresh)
	if statuses["commit"] == "running" && strings.Contains(fresh, `"node":"commit"`) {
		v.kills.midCommit++
	} else if statuses["propose"] == "running" && strings.Contains(fresh, `"node":"propose"`) {
		v.kills.midProvider++
	}
	if v.renewed()%appliedFiles != 0 {
		v.kills.midApply++
		v.expect(0, "b3u", "execute", "other.dag", "--fresh") // any run settles it
		if n := v.renewed(); n%appliedFiles != 0 {
			v.Fatalf("%d of %d files are new", n, appliedFiles)
		}
	}
}

func (v *victim) renewed() (count int) {
	for i := range appliedFiles {
		switch text := v.read(fmt.Sprintf("src/%02d.txt", i)); text {
		case "new\n":
			count++
		case "old\n":
		default:
			v.Fatalf("file %d holds %q", i, text)
		}
	}
	return count
}

// judgeWork goes by what the commands themselves wrote.
func (v *victim) judgeWork() {
	latest, leftBy, starts, ended := 0, 0, map[string]int{}, map[string]bool{}
	for line := range strings.Lines(v.read("../work")) {
		var life int
		var id, event string
		_, err := fmt.Sscan(line, &life, &id, &event)
		v.check(err)
		if latest = max(latest, life); life < latest || life > v.doneIn[id] {
			v.Fatalf("%q comes after life %d began; the node was done in life %d", line, latest, v.doneIn[id])
		}
		switch event {
		case "start":
			starts[id]++
			for _, pred := range v.preds[id] {
				if !ended[pred] || v.doneIn[pred] > life {
					v.Fatalf("%s started before %s was done", id, pred)
				}
			}
		case "end":
			ended[id] = true
		case "left":
			if life > leftBy {
				leftBy = life
				v.kills.survivors++
			}
		}
	}
	if len(ended) != len(v.preds) || starts["n5"] > 1+v.approvals {
		v.Fatalf("%d of %d commands ended; the once node started %d times on %d approvals", len(ended), len(v.preds), starts["n5"], v.approvals)
	}
}
