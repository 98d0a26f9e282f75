package web

import (
	"bufio"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/internal/app/decide"
	"github.com/b3ubot/b3u/internal/app/setup"
	"github.com/b3ubot/b3u/internal/app/view"
	"github.com/b3ubot/b3u/internal/compile/step"
	"github.com/b3ubot/b3u/nodes"
)

func TestALiveLogGrowsAndThenIsKept(t *testing.T) {
	s := newSite(t)
	root := s.add("ws", graphOnly(`node say tool_call
  script = printf 'one\033\xff\n'; until test -e go; do sleep 0.01; done; echo two
`))
	s.serve()
	_, ended := s.start(root)
	got := await(s, about("output", root, "node=say"), func(o output) bool { return o.Text != "" })
	same(t, "while it runs", got, output{Text: `one\x1b\xff` + "\n", Live: true})
	same(t, "the node", get[picture](s, about("graph", root, "")).Nodes[0].Status, dag.Running)
	same(t, "its bar", get[timeline](s, about("timeline", root, "")).Lanes[0].Bars[0].Status, dag.Running)

	// A copy is what a killed executor leaves: a running node, and no lock.
	copied := filepath.Join(s.home, "copy")
	must(t, os.CopyFS(copied, os.DirFS(root)))
	s.write(root, map[string]string{"go": ""})
	<-ended
	same(t, "afterwards", get[output](s, about("output", root, "node=say")), output{Text: `one\x1b\xff` + "\ntwo\n"})
	download := s.send("GET", about("download", root, "node=say"), "")
	same(t, "the download", download.body, "one\x1b\xff\ntwo\n")
	holds(t, download.header.Get("Content-Disposition"), "attachment")

	s.roots = []string{copied}
	s.serve()
	same(t, "the attempt", get[nodeDetail](s, about("node", copied, "node=say")).Attempts[0].Status, view.Interrupted)
	same(t, "its log", get[output](s, about("output", copied, "node=say")), output{Text: `one\x1b\xff` + "\n"})
	logs, _ := filepath.Glob(filepath.Join(copied, ".b3u/runs/g.dag/live/*.log"))
	must(t, os.Remove(logs[0]))
	must(t, os.Symlink(filepath.Join(root, "g.dag"), logs[0]))
	same(t, "a log that is a link to outside", s.send("GET", about("output", copied, "node=say"), "").status, http.StatusUnprocessableEntity)
}

func TestALongOutputShowsItsEnd(t *testing.T) {
	s := newSite(t)
	files := graphOnly("node say tool_call\n  script = cat long\n")
	files["long"] = strings.Repeat("é", shownOutput) + "end"
	root := s.execute(s.add("ws", files), dag.Done)
	s.serve()
	got := get[output](s, about("output", root, "node=say"))
	if got.Skipped == 0 || got.Text != files["long"][got.Skipped:] {
		t.Errorf("got %d bytes after %d, starting %q", len(got.Text), got.Skipped, got.Text[:8])
	}
	holds(t, s.send("GET", about("node", root, "node=sya"), "").body, `did you mean "say"`)
}

func TestRepairShowsRoundsAttemptsAndCalls(t *testing.T) {
	s := newSite(t)
	files := greeting()
	files["g.dag"] += "node check oracle_gate\n  script = grep -q good greet.txt || { echo be formal; exit 1; }\n  repair = propose\napply -> check\n"
	yes := func(o *nodes.Options) { o.Ask = decide.Yes(nil) }
	root := s.execute(s.add("ws", files), dag.Done, yes)
	s.execute(s.add("other", greeting()), dag.Waiting)
	s.serve()

	check := get[nodeDetail](s, about("node", root, "node=check"))
	if len(check.Rounds) != 2 || len(check.Attempts) != 2 || check.Attempts[0].Status != dag.Failed || check.Attempts[1].Round != "2" {
		t.Fatalf("want a red round and a green one: %+v", check)
	}
	same(t, "the first log", get[output](s, about("output", root, "node=check&blob="+check.Attempts[0].Output)).Text, "be formal\n")
	same(t, "evidence", slices.Contains(check.Evidence, [2]string{"verdict", "pass"}), true)
	holds(t, get[nodeDetail](s, about("node", root, "node=propose")).Proposal.Diff, "+good day")

	first, last := get[exchanges](s, about("exchange", root, "node=propose&call=1")), get[exchanges](s, about("exchange", root, "node=propose"))
	same(t, "calls", [3]int{first.Index, last.Index, last.Total}, [3]int{1, 2, 2})
	same(t, "the prompt", first.Exchange.Sent[0], message{"user", "Greet"})
	same(t, "the reply", first.Exchange.Reply, "=== FILE greet.txt\nhi\n=== END\n")
	same(t, "tokens", first.Exchange.Usage.TokensIn, 9)
	holds(t, fmt.Sprint(last.Exchange.Sent), "be formal")
	same(t, "calls of a node that made none", get[exchanges](s, about("exchange", root, "node=check")).Total, 0)

	for _, l := range get[timeline](s, about("timeline", root, "")).Lanes {
		if slices.ContainsFunc(l.Bars, func(b bar) bool { return !b.Critical }) {
			t.Errorf("both rounds of a chain are critical, but %s has %+v", l.Node, l.Bars)
		}
	}

	// A new run, behind a damaged line of the trail.
	trail, err := os.OpenFile(s.server.egress.path, os.O_APPEND|os.O_WRONLY, 0)
	must(t, err)
	_, err = trail.WriteString("damage\n")
	must(t, err)
	must(t, trail.Close())
	s.write(root, map[string]string{"greet.txt": "hello\n"})
	s.execute(root, dag.Waiting, func(o *nodes.Options) { o.Fresh = true })
	fresh := get[exchanges](s, about("exchange", root, "node=propose"))
	same(t, "calls of the new run", fresh.Total, 1)
	holds(t, fresh.Problem, "calls may be missing")

	must(t, os.Remove(s.server.egress.path))
	s.write(s.home, map[string]string{"state/" + setup.EgressTrail: ""})
	same(t, "calls on a trail that was replaced", get[exchanges](s, about("exchange", root, "node=propose")), exchanges{})
}

func TestTimelineFindsTheCriticalPathAndCutsPausesOut(t *testing.T) {
	zero := time.Unix(1000, 0)
	at := func(id string, start, seconds float64, after *attempt) *attempt {
		return &attempt{node: &dag.Node{ID: id}, Status: dag.Done, Started: zero.Add(time.Duration(start) * time.Second), Seconds: seconds, after: after}
	}
	a := at("a", 0, 1, nil)
	quick, slow := at("quick", 1, 1, a), at("slow", 1, 3, a)
	got := timelineOf([]*attempt{a, quick, slow, at("late", 3604, 1, slow)}, zero)
	var drawn []string
	for _, l := range got.Lanes {
		drawn = append(drawn, fmt.Sprint(l.Node, " ", l.Bars[0].At, l.Bars[0].Critical))
	}
	same(t, "bars", strings.Join(drawn, ", "), "a 0 true, quick 1 false, slow 1 true, late 4 true")
	same(t, "pauses", fmt.Sprint(got.Pauses), "[{4 3600}]")
	same(t, "lengths", [2]float64{got.Seconds, got.CriticalSeconds}, [2]float64{5, 5})
	same(t, "concurrency", [3]int{got.Concurrency[20], got.Concurrency[60], got.Concurrency[120]}, [3]int{1, 2, 1})
}

func TestALargeGraphIsShownInPart(t *testing.T) {
	s := newSite(t)
	var graph strings.Builder
	graph.WriteString("node start tool_call\n  script = true\nnode bad tool_call\n  script = exit 7\nnode end human_gate\nstart -> bad -> end\n")
	for i := range 300 {
		fmt.Fprintf(&graph, "node n%d tool_call\n  tool = list_dir\n  args = .\nstart -> n%[1]d -> end\n", i)
	}
	root := s.execute(s.add("ws", graphOnly(graph.String())), dag.Failed)
	s.serve()
	outline := func(more string) (all []string) {
		for _, n := range get[picture](s, about("graph", root, more)).Nodes {
			all = append(all, fmt.Sprint(n.ID, n.After, n.Hidden))
		}
		return all
	}
	same(t, "around the frontier", fmt.Sprint(outline("")), "[start[] 300 bad[start] 0 end[bad] 300]")
	same(t, "around a node", fmt.Sprint(outline("node=n7")), "[start[] 300 end[n7] 300 n7[start] 0]")
	for query, want := range map[string]string{
		"": "303 bad", "offset=300": "303 n297", "offset=9999": "303 n297", "offset=-1": "303 bad",
		"status=frontier": "1 bad", "status=pending": "1 end", "q=N29+tool": "11 n29", "q=exit+7": "1 bad",
	} {
		list := get[nodePage](s, about("nodes", root, query))
		same(t, query, fmt.Sprint(list.Total, " ", list.Nodes[0].ID), want)
	}
	line := get[timeline](s, about("timeline", root, ""))
	same(t, "lanes left out", line.Omitted, 302-mostLanes)
	same(t, "the failure is kept", slices.ContainsFunc(line.Lanes, func(l *lane) bool { return l.Node == "bad" }), true)
}

func TestAStepShowsItsStateAndNextMove(t *testing.T) {
	s := newSite(t)
	root := s.add("ws", map[string]string{"steps/step.1.txt": "Step: 1\nParent: none\nDate: 2026-01-01\nOrigin: a test\n\n## (0) Status\n\n## (2) Deliverables\n\nGreet.\n"})
	s.serve()
	h := get[runHeading](s, "/api/run?target=step.1&workspace="+url.QueryEscape(root))
	same(t, "state", h.State, step.Skeleton)
	same(t, "command", h.Next, "b3u -C ~/ws ratify step.1")
}

func TestTheCriticalPathFollowsSlotsAndResumes(t *testing.T) {
	s := newSite(t)
	root := s.add("ws", graphOnly("node slow tool_call\n  script = sleep 0.1\nnode quick tool_call\n  script = sleep 0.05\nnode end tool_call\n  script = sleep 0.05; test -e ok\nquick -> end\n"))
	oneSlot := func(o *nodes.Options) { o.Jobs = 1 }
	s.execute(root, dag.Failed, oneSlot)
	s.write(root, map[string]string{"ok": ""})
	s.execute(root, dag.Done, oneSlot)
	s.serve()
	for _, l := range get[timeline](s, about("timeline", root, "")).Lanes {
		for _, b := range l.Bars {
			same(t, "with one slot, "+l.Node+" is critical", b.Critical, true)
		}
	}

	s.write(root, map[string]string{"g.dag": strings.Replace(s.read(root, "g.dag"), "sleep 0.1", "true", 1)})
	edited := get[runHeading](s, about("run", root, ""))
	same(t, "nodes that are still done", edited.Counts[dag.Done], 2)
	holds(t, edited.Note, "slow: will run again")
}

func TestABlockedNodeIsDrawnWithWhatFailed(t *testing.T) {
	s := newSite(t)
	graph := "node end human_gate\n"
	for i := range 100 {
		graph += fmt.Sprintf("node n%d tool_call\n  tool = list_dir\n  args = .\nn%[1]d -> end\n", i)
	}
	root := s.execute(s.add("ws", graphOnly(graph+"node bad tool_call\n  script = false\nbad -> end\n")), dag.Failed)
	s.serve()
	holds(t, fmt.Sprint(get[picture](s, about("graph", root, "node=end")).Nodes), "bad tool_call failed")
}

func TestALongLogIsWholeWhileItRunsAndAfterwards(t *testing.T) {
	s := newSite(t)
	root := s.add("ws", graphOnly("node say tool_call\n  script = seq 500000; until test -e go; do sleep 0.01; done\n"))
	s.serve()
	_, ended := s.start(root)
	await(s, about("output", root, "node=say"), func(o output) bool { return o.Live && strings.HasSuffix(o.Text, "\n500000\n") })
	s.write(root, map[string]string{"go": ""})
	<-ended
	same(t, "lines", strings.Count(s.send("GET", about("download", root, "node=say"), "").body, "\n"), 500000)
}

func TestOnlyAPullRequestOnTheWebIsALink(t *testing.T) {
	s := newSite(t)
	node := "node %s tool_call\n  %s\n  @status = done\n  @out.url = %s\n"
	root := s.add("ws", graphOnly(fmt.Sprintf(node, "open", "tool = pull_request\n  text = Greet", "https://forge.test/shop/pull/7")+
		fmt.Sprintf(node, "odd", "tool = pull_request\n  text = Greet", "file:///pull/8")+fmt.Sprintf(node, "other", "script = true", "https://other.test/")))
	s.serve()
	same(t, "links", fmt.Sprint(get[runHeading](s, about("run", root, "")).PullRequests), "[https://forge.test/shop/pull/7]")
}

func TestTheStreamTellsOfNewEvents(t *testing.T) {
	s := newSite(t)
	root := s.add("ws", graphOnly("node a tool_call\n  script = true\n"))
	s.serve()
	got, err := http.Get(s.url + about("events", root, "token="+s.server.token))
	must(t, err)
	defer got.Body.Close()
	s.execute(root, dag.Done)
	for lines := bufio.NewScanner(got.Body); lines.Scan(); {
		if strings.Contains(lines.Text(), `"type":"closed","status":"done"`) {
			return
		}
	}
	t.Error("the stream ended without the run's end")
}

func TestTheStreamTellsOfWhatNoJournalHas(t *testing.T) {
	s := newSite(t)
	root := s.add("ws", graphOnly("node say tool_call\n  script = for i in $(seq 6000); do echo $i; sleep 0.01; done\n"))
	s.serve()
	cancel, ended := s.start(root)
	listen := func(path string) (next func(event string)) {
		got, err := http.Get(s.url + path + "token=" + s.server.token)
		must(t, err)
		t.Cleanup(func() { got.Body.Close() })
		lines := bufio.NewScanner(got.Body)
		return func(event string) {
			t.Helper()
			for lines.Scan() {
				if lines.Text() == "event: "+event {
					return
				}
			}
			t.Fatalf("%s ended with no %q", path, event)
		}
	}
	listen(about("events", root, ""))("output")
	cancel()
	<-ended

	next := listen("/api/events?")
	next("runs")
	s.write(root, map[string]string{"new.dag": "dag 1\n"})
	next("runs")
	same(t, "a run that is not served", s.send("GET", about("events", s.home, ""), "").status, http.StatusNotFound)
}

func TestALiveLogGoesOnPastMaxLog(t *testing.T) {
	s := newSite(t)
	root := s.add("ws", graphOnly("node say tool_call\n  script = seq 900000; sleep 600\n"))
	s.serve()
	s.start(root, func(o *nodes.Options) { o.MaxLog = 2 << 20 })
	await(s, about("output", root, "node=say"), func(o output) bool { return o.Live && strings.HasSuffix(o.Text, "\n900000\n") })
}

// start runs a graph beside the test, which learns from the routes how it goes.
func (s *site) start(root string, change ...func(*nodes.Options)) (cancel func(), ended <-chan struct{}) {
	ctx, cancel := context.WithCancel(s.Context())
	done := make(chan struct{})
	go func() {
		defer close(done)
		_, _ = s.run(ctx, root, change...)
	}()
	s.Cleanup(func() { cancel(); <-done })
	return cancel, done
}
