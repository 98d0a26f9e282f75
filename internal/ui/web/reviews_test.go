package web

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/nodes"
)

func TestApprovalIsRecordedAndNamesTheResume(t *testing.T) {
	s := newSite(t)
	root := s.execute(s.add("my ws", greeting()), dag.Waiting)
	s.serve()
	g := get[queue](s, "/api/reviews").Groups[0]
	holds(t, g.Review.Options[0].Diff, "-hello\n+hi\n")
	same(t, "the command", s.decide(decision("approve", "", g, 0), http.StatusOK)[0].Next, "b3u -C ~/'my ws' execute g.dag")
	same(t, "the file, as the page runs nothing", s.read(root, "greet.txt"), "hello\n")
	same(t, "the queue", get[queue](s, "/api/reviews").Total, 0)
	same(t, "the run", get[runHeading](s, about("run", root, "")).Status, decided)
	s.execute(root, dag.Done)
	same(t, "the file", s.read(root, "greet.txt"), "hi\n")
	holds(t, s.read(root, "g.dag"), "via web page")
	same(t, "the command", get[runHeading](s, about("run", root, "")).Next, "")
}

func TestAWaitingExecutorCarriesOn(t *testing.T) {
	s := newSite(t)
	root := s.add("ws", greeting())
	s.serve()
	ended := make(chan dag.Status, 1)
	go func() {
		status, _ := s.run(t.Context(), root, func(o *nodes.Options) { o.Wait = true })
		ended <- status
	}()
	g := await(s, "/api/reviews", func(q queue) bool { return q.Total == 1 }).Groups[0]
	same(t, "the command", s.decide(decision("approve", "", g, 0), http.StatusOK)[0].Next, "")
	same(t, "the run", <-ended, dag.Done)
	same(t, "the file", s.read(root, "greet.txt"), "hi\n")
}

func TestAStalePageIsRefused(t *testing.T) {
	s, approval := parked(t)
	root := s.roots[0]
	refused := func(body, why string) {
		t.Helper()
		o := s.decide(body, http.StatusConflict)[0]
		same(t, "stale", o.Stale, true)
		holds(t, o.Error, why)
	}
	g := get[queue](s, "/api/reviews").Groups[0]
	refused(strings.Replace(approval, g.Members[0].Contents[0], g.Members[0].Contents[0][:20], 1), "look at it again")
	s.decide(decision("reject", "not today", g, 0), http.StatusOK)
	refused(approval, "already rejected")
	s.execute(root, dag.Declined)
	refused(approval, "decided or asked anew") // the same digest, but the page never showed the rejection

	same(t, "the queue of all runs", get[queue](s, "/api/reviews").Total, 0)
	g = get[queue](s, about("reviews", root, "")).Groups[0]
	same(t, "declined", g.Members[0].Declined, true)
	s.decide(decision("redraft", "be formal", g, 0), http.StatusOK)
	s.execute(root, dag.Waiting)
	refused(decision("approve", "", g, 0), "now asks about")
	s.execute(root, dag.Waiting)
	same(t, "the file", s.read(root, "greet.txt"), "hello\n")
	holds(t, get[queue](s, "/api/reviews").Groups[0].Review.Options[0].Diff, "+good day")
}

func TestOfRacingDecisionsOneStands(t *testing.T) {
	s, approval := parked(t)
	var won atomic.Int32
	var all sync.WaitGroup
	for range 8 {
		all.Go(func() {
			if s.send("POST", "/api/decisions", approval).status == http.StatusOK {
				won.Add(1)
			}
			s.send("GET", about("timeline", s.roots[0], ""), "")
		})
	}
	all.Wait()
	same(t, "winners", won.Load(), 1)
}

func TestIdenticalDiffsAreGroupedButBoundSeparately(t *testing.T) {
	s := newSite(t)
	workspace := func(name, lastLine, check string) string {
		files := greeting()
		files["g.dag"] += "node try oracle_gate\n  run = bash check.sh\n  proposal = propose\n  advisory = true\npropose -> try -> review\n"
		files["greet.txt"], files["check.sh"] = "hello\n1\n2\n3\n4\n"+lastLine, check
		files["b3u.fixtures.yaml"] = `Greet: "=== EDIT greet.txt\n<<<<<<< SEARCH\nhello\n=======\nhi\n>>>>>>> REPLACE\n=== END\n"`
		return s.execute(s.add(name, files), dag.Waiting)
	}
	a, b := workspace("a", "a\n", "true"), workspace("b", "b\n", "true")
	workspace("red", "c\n", "exit 5")
	s.serve()
	groups := get[queue](s, "/api/reviews").Groups
	if len(groups) != 2 || len(groups[0].Members) != 2 || groups[0].Members[0].Contents[0] == groups[0].Members[1].Contents[0] {
		data, _ := json.Marshal(groups)
		t.Fatalf("want a and b together, each with its own digest, and red apart: %s", data)
	}
	same(t, "the first verdict", groups[0].Review.Options[0].Verdicts[0].Passed, true)
	same(t, "the second verdict", groups[1].Review.Options[0].Verdicts[0].Exit, "5")

	s.execute(a, dag.Waiting, func(o *nodes.Options) { o.Fresh = true })
	outcomes := s.decide(decision("approve", "", groups[0], 0), http.StatusConflict)
	same(t, "a is stale", outcomes[0].Stale, true)
	same(t, "b's error", outcomes[1].Error, "")
	s.execute(a, dag.Waiting)
	s.execute(b, dag.Done)
}

func TestTheChosenCandidateIsWritten(t *testing.T) {
	s := newSite(t)
	files := greeting()
	files["g.dag"] = strings.Replace(changeGraph, "human_gate\n", "human_gate\n  proposal = propose other\n", 1) +
		"node other provider_run\n  prompt = Greet, and be formal\ncontext -> other -> review\n"
	root := s.execute(s.add("ws", files), dag.Waiting)
	s.serve()
	g := get[queue](s, "/api/reviews").Groups[0]
	same(t, "the second option", g.Review.Options[1].From, "other")
	s.decide(decision("approve", "", g, 1), http.StatusOK)
	s.execute(root, dag.Done)
	same(t, "the file", s.read(root, "greet.txt"), "good day\n")
}

func TestARejectionIsShownInALaterRunWithTheSameChange(t *testing.T) {
	s := newSite(t)
	root := s.execute(s.add("ws", greeting()), dag.Waiting)
	s.serve()
	s.decide(decision("reject", "too curt", get[queue](s, "/api/reviews").Groups[0], 0), http.StatusOK)
	s.execute(root, dag.Declined)
	s.execute(root, dag.Waiting, func(o *nodes.Options) { o.Fresh = true })
	s.serve()
	g := get[queue](s, "/api/reviews").Groups[0]
	if len(g.Review.Rejections) != 1 || g.Review.Rejections[0].Reason != "too curt" || !g.Drafts[0].Rejected {
		t.Fatalf("got %+v", g.Review.Rejections)
	}
}

func TestAnOperationIsShownOnceWithEachDetail(t *testing.T) {
	s := newSite(t)
	for _, name := range []string{"a", "longer"} {
		files := graphOnly("node drop tool_call\n  tool = delete_file\n  args = old.txt\n")
		files["old.txt"] = name
		s.execute(s.add(name, files), dag.Waiting)
	}
	s.serve()
	g := get[queue](s, "/api/reviews").Groups[0]
	same(t, "the operation", g.Operation, "delete_file old.txt")
	if len(g.Members) != 2 || g.Members[0].Detail == g.Members[1].Detail {
		t.Fatalf("want two members with a detail each: %+v", g.Members)
	}
	holds(t, s.decide(decision("redraft", "no", g, 0), http.StatusConflict)[0].Error, "nothing to redraft")
	s.decide(decision("approve", "", g, 0), http.StatusOK)
	s.execute(s.roots[1], dag.Done)
}

func TestAQuestionThatCannotBeShownSaysWhy(t *testing.T) {
	s := newSite(t)
	root := s.execute(s.add("ws", greeting()), dag.Waiting)
	must(t, os.RemoveAll(filepath.Join(root, ".b3u/runs/g.dag/blobs")))
	s.serve()
	g := get[queue](s, "/api/reviews").Groups[0]
	holds(t, g.Problem, "cannot be read")
	same(t, "the review", g.Review, nil)
}

func TestAnEditKeepsLineEndsAndIsRefusedWhenStale(t *testing.T) {
	s := newSite(t)
	files := greeting()
	files["greet.txt"] = "hello\r\n"
	root := s.execute(s.add("ws", files), dag.Waiting)
	s.serve()
	m := get[queue](s, "/api/reviews").Groups[0].Members[0]
	edit := func(leaveOut []string, texts map[string]string) outcome {
		body, _ := json.Marshal(editRequest{seen{m.runRef, m.Node, m.Ticket, m.Contents[0]}, leaveOut, texts})
		var answer decisions
		must(t, json.Unmarshal([]byte(s.send("POST", "/api/edits", string(body)).body), &answer))
		return answer.Outcomes[0]
	}
	holds(t, edit(nil, map[string]string{"g.dag": "other"}).Error, "does not write")
	holds(t, edit([]string{"greet.txt"}, nil).Error, "no change at all")
	same(t, "the edit", edit(nil, map[string]string{"greet.txt": "one\ntwo\n"}).Error, "")
	same(t, "a second one", edit(nil, map[string]string{"greet.txt": "three\n"}).Stale, true)
	s.execute(root, dag.Waiting)
	s.decide(decision("approve", "", get[queue](s, "/api/reviews").Groups[0], 0), http.StatusOK)
	same(t, "the file", s.read(s.execute(root, dag.Done), "greet.txt"), "one\r\ntwo\r\n")
}

func TestTheSameChangedLinesShareACard(t *testing.T) {
	s := newSite(t)
	for _, name := range []string{"a", "b"} {
		files := greeting()
		files["greet.txt"] = name + "\nhello\n"
		files["b3u.fixtures.yaml"] = `Greet: "=== EDIT greet.txt\n<<<<<<< SEARCH\nhello\n=======\nhi\n>>>>>>> REPLACE\n=== END\n"`
		s.execute(s.add(name, files), dag.Waiting)
	}
	s.serve()
	g := get[queue](s, "/api/reviews").Groups[0]
	if !g.Joint || len(g.Members) != 2 || g.Members[1].Places[0].Line != 2 {
		t.Fatalf("want one joint card with each member's place: %+v", g)
	}
	s.decide(decision("approve", "", g, 0), http.StatusOK)
	same(t, "the file", s.read(s.execute(s.roots[1], dag.Done), "greet.txt"), "b\nhi\n")
}

func TestMarksCountAsABrowserDoes(t *testing.T) {
	long := strings.Repeat("x", 2000)
	got := outlineOf("diff --git a/f b/f\n--- a/f\n+++ b/f\n@@ -1,3 +1,3 @@\n-😀 one stays here\n+😀 two stays here\n same\n-" + long + "é" + long + "\n+" + long + "è" + long + "\n")
	same(t, "marks", fmt.Sprint(got.Marks), "map[4:[3 6] 5:[3 6] 7:[2000 2001] 8:[2000 2001]]")
}
