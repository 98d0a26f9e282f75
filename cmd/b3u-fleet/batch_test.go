//go:build integration

package main

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"go.temporal.io/api/temporalproto"
	"google.golang.org/protobuf/proto"

	"github.com/b3ubot/b3u/dag"
)

var record = flag.String("record", "", "write the histories of a batch to `PREFIX`-N.json, for the replay test")

const reviewed = `dag 1
# planted-template
node context context_assembly
  files = a.txt
node propose provider_run
  prompt = change
node review human_gate
node apply tool_call
  tool = apply
node planted-check oracle_gate
  script = echo planted-output; echo ran >> log; [ ! -e broken ]
context -> propose -> review -> apply -> planted-check
`

func (s *site) awaitEnd(id string) {
	s.t.Helper()
	if err := s.server.api.GetWorkflow(s.t.Context(), id, "").Get(s.t.Context(), nil); err != nil {
		s.t.Fatal(err)
	}
}

// keepsSecrets demands that nothing planted is in a batch's history.
func (s *site) keepsSecrets(id string) {
	s.t.Helper()
	var all []byte
	for _, h := range s.server.histories(s.t, id) {
		all = append(all, must(proto.Marshal(h))...)
	}
	if !bytes.Contains(all, []byte(`"window":`)) {
		s.t.Fatal("payloads cannot be searched this way")
	}
	if found := regexp.MustCompile(`planted.{0,40}`).Find(all); found != nil {
		s.t.Errorf("the history holds %q", found)
	}
}

func approval(t *testing.T, server *server) {
	s := newSite(t, server, 3, reviewed)
	s.worker("-p 1")
	const line = command + " -p 1 --fresh"
	id := s.run(line).exits(3, "3 waiting", "b3u batch approve change.dag").id()

	// Waiting is polled by retries, which leave the history as it is.
	polled := func(times int32) int64 {
		var length int64
		eventually(t, "the watcher has looked again", func() bool {
			now := must(server.api.DescribeWorkflow(t.Context(), id, "")).RawResponse
			length = now.WorkflowExecutionInfo.HistoryLength
			return len(now.PendingActivities) == 1 && now.PendingActivities[0].Attempt > times
		})
		return length
	}
	if before, after := polled(1), polled(2); after != before {
		t.Errorf("the history grew from %d to %d events while all waited", before, after)
	}

	s.run("b3u -C w/0 approve steps/change.dag").exits(0)
	eventually(t, "the approved workspace carries on", func() bool { return s.read("w/0/log") != "" })
	s.run(line).exits(3, "1 done, 2 waiting") // it attaches, so it does not start over
	patient := s.run(line + " --wait")
	patient.id()
	s.run("b3u -C w/1 approve steps/change.dag").exits(0)
	s.run("b3u -C w/2 reject steps/change.dag --reason planted-reason").exits(0)
	patient.exits(1, "2 done, 1 declined", "planted-reason")
	if got := s.read("w/0/log") + s.read("w/1/a.txt") + s.read("w/2/a.txt"); got != "ran\ntwo\none\n" {
		t.Errorf("the workspaces hold %q", got)
	}
	s.keepsSecrets(id)
}

func failures(t *testing.T, server *server) {
	s := newSite(t, server, 4, reviewed)
	s.write("replies.yaml", `change: [{reply: "a.txt\nplanted-diff\n"}, {contains: planted-source, error: planted-refusal}]`)
	s.write("w/1/broken", "")
	s.write("w/2/a.txt", "planted-source "+workerKey+"\n")
	s.write("w/3/b3u.yaml", "planted-key: 1\n")
	s.worker("")
	const line = " change.dag w/* planted-missing --yes --json"

	dry := s.run("b3u-fleet batch change.dag w/0 --dry-run").exits(0, "1 workspace would run: context")
	if s.read("w/0/steps/change.dag") != "" {
		t.Error("a dry run wrote the instance")
	}
	s.keepsSecrets(dry.id())
	first := s.run("b3u-fleet batch"+line).exits(1, "planted-refusal", "planted-key", "planted-check failed")
	if got := first.report().Counts; got[dag.Done] != 1 || got[dag.Failed] != 4 || s.read("w/1/log") != "ran\n" {
		t.Errorf("counts %v; the red check ran %q", got, s.read("w/1/log"))
	}
	s.keepsSecrets(first.id())

	// From the same state, both programs give the same document.
	remote := s.run("b3u-fleet batch" + line).exits(1).report()
	local := s.in(s.root, "b3u batch"+line, "B3U_PROVIDER=mock", "B3U_MOCK_FIXTURES="+filepath.Join(s.root, "replies.yaml")).exits(1).report()
	if !reflect.DeepEqual(remote, local) {
		t.Errorf("b3u-fleet:\n%+v\nb3u:\n%+v", remote, local)
	}

	s.write("w/4/a.txt", "one\n")
	s.run("b3u-fleet batch change.dag w/1 w/4 w/0 --yes --fail-fast -p 1").exits(1, "1 done, 1 failed, 1 pending")
	s.remove("w/1/broken")
	s.run("b3u-fleet batch change.dag w/1 w/4 w/0 --yes").exits(0, "3 done")

	outside := t.TempDir()
	if err := os.Symlink(outside, filepath.Join(s.root, "link")); err != nil {
		t.Fatal(err)
	}
	s.run("b3u-fleet batch change.dag w/0 link").exits(1, "outside the worker's --root", "1 done, 1 failed")
	if left := must(os.ReadDir(outside)); len(left) > 0 {
		t.Errorf("outside the root, the worker wrote %v", left)
	}
}

func sharedBudget(t *testing.T, server *server) {
	const call, workers = 1000, 2
	s := newSite(t, server, 12, held)
	for range workers {
		s.worker("-p 1")
	}
	spent := func() int64 {
		return s.run("b3u batch status change.dag w/* --json").exits(0).report().Spent.Charged
	}
	s.run(command+" --max-tokens 4000").exits(1, "budget")
	first := spent()
	if first < 4000 || first > 4000+(workers-1)*call {
		t.Errorf("%d of 4000 tokens were spent", first)
	}
	s.run(command+" --max-tokens 4000").exits(1, "budget")
	if again := spent(); again != first {
		t.Errorf("a resume took the spending from %d to %d", first, again)
	}
	s.run(command+" --max-tokens 20000").exits(0, "12 done", "12000 tokens")
	s.finished(1)
}

func onWorker(t *testing.T, server *server) {
	s, laptop := newSite(t, server, 3, held), t.TempDir()
	s.write("list", "w/0\r\nw/1\r\n")
	s.write("bad.dag", "dag 1\nnode a planted-kind\n")
	write(t, filepath.Join(laptop, "outside.dag"), held)
	s.worker("")
	s.in(laptop, "b3u-fleet batch change.dag w/2 --workspaces list --on-worker").exits(0, "3 done")
	s.finished(1)
	s.keepsSecrets(s.in(laptop, "b3u-fleet batch bad.dag w/* --on-worker").exits(2, "bad.dag:2:", "planted-kind").id())
	s.in(laptop, "b3u-fleet batch "+filepath.Join(laptop, "outside.dag")+" w/* --on-worker").exits(2, "under its --root")
	if left := must(os.ReadDir(laptop)); len(left) != 1 {
		t.Errorf("the client wrote %v", left)
	}
}

// recording takes one batch through every branch of the workflow: a survey, a new
// run, a decision, a new request and a cancellation. It names no absolute path.
func recording(t *testing.T, server *server) {
	s := newSite(t, server, 8, strings.ReplaceAll(reviewed, "planted-", ""))
	s.write("w/7/b3u.yaml", "unknown: 1\n")
	s.worker("-p 2")
	const line = command + " --on-worker -p 3 --max-tokens 100000"
	id := s.run(line+" --fresh").exits(1, "1 failed, 7 waiting").id()
	s.run("b3u -C w/0 approve steps/change.dag").exits(0)
	eventually(t, "the approved workspace carries on", func() bool { return s.read("w/0/log") != "" })
	s.run(line + " --fail-fast --wait").exits(1)
	s.run("b3u-fleet cancel "+id).exits(0, "is cancelled")
	runs := server.histories(t, id)
	s.remove("w/7/b3u.yaml")
	s.run(line + " --yes --detach").exits(0)
	s.awaitEnd(id)
	s.run("b3u-fleet status "+id).exits(0, "8 done")
	if *record == "" {
		return
	}
	host := regexp.QuoteMeta(must(os.Hostname()))
	local := regexp.MustCompile(`"(\d+@` + host + `@|` + host + `:)[^"]*"`) // identities and sticky queues
	for i, h := range append(runs, server.histories(t, id)...) {
		data := must(temporalproto.CustomJSONMarshalOptions{}.Marshal(h))
		write(t, fmt.Sprintf("%s-%d.json", *record, i+1), local.ReplaceAllString(string(data), `"host"`)+"\n")
	}
}
