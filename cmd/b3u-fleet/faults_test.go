//go:build integration

package main

import (
	"io"
	"net/http"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.temporal.io/api/enums/v1"
)

const command = "b3u-fleet batch change.dag w/* --lost-after=12s"

func TestFleet(t *testing.T) {
	s := startStrictServer(t)
	for name, test := range map[string]func(*testing.T, *server){
		"KilledWorker": killedWorker, "FrozenWorker": frozenWorker, "KilledClient": killedClient,
		"RestartedServer": restartedServer, "Drain": drain, "Cancel": cancel,
		"Approval": approval, "Failures": failures, "Budget": sharedBudget, "OnWorker": onWorker, "Recording": recording, "Clones": clones,
		"Manual": manual,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, s)
		})
	}
}

// The kill comes in a --fresh batch, where a retry must not start over.
func killedWorker(t *testing.T, server *server) {
	s := newSite(t, server, 6, held)
	victim := s.worker("-p 2")
	s.run(command).exits(0, "6 done")
	s.write("hold", "")
	client := s.run(command + " --fresh")
	s.awaitHeld(6 + 2)
	s.worker("-p 6")
	s.awaitHeld(6 + 6)
	victim.send(syscall.SIGKILL)
	killed := time.Now()
	s.awaitHeld(6 + 6 + 2)
	t.Logf("its workspaces ran again after %s", time.Since(killed).Round(time.Second))
	s.remove("hold")
	client.exits(0, "6 done")
	s.finished(2)
}

func frozenWorker(t *testing.T, server *server) {
	s := newSite(t, server, 1, held)
	s.write("hold", "")
	frozen, client := s.worker("-p 1"), s.run(command)
	s.awaitHeld(1)
	frozen.send(syscall.SIGSTOP)
	s.worker("-p 1").says("locked; it will be tried again")
	client.says("w/0: another executor holds it")
	if n := s.started("hold"); n != 1 {
		t.Fatalf("the node has started %d times while its first worker holds the lock", n)
	}
	frozen.send(syscall.SIGCONT)
	s.awaitHeld(2)
	s.remove("hold")
	client.exits(0, "1 done")
	s.finished(1)
}

func restartedServer(t *testing.T, _ *server) {
	server := startStrictServer(t)
	s := newSite(t, server, 12, held)
	s.write("hold", "")
	s.worker("-p 2")
	s.worker("-p 2")
	client := s.run(command + " -p 6")
	s.awaitHeld(4)
	server.send(syscall.SIGKILL)
	<-server.ended
	s.remove("hold")
	eventually(t, "runs go on without the server", func() bool { return s.started("last") == 4 })
	server.start(t)
	client.exits(0, "12 done")
	s.finished(1)
}

func killedClient(t *testing.T, server *server) {
	s := newSite(t, server, 20, held)
	s.write("hold", "")
	s.worker("-p 2")
	const line = command + " --fresh -p 3"
	first := s.run(line)
	s.awaitHeld(2)
	id := first.id()
	first.send(syscall.SIGKILL).exits(-1)
	second := s.run(line)
	second.id()
	second.send(syscall.SIGINT).exits(130, "b3u-fleet cancel "+id)
	third := s.run(line)
	if third.id() != id {
		t.Fatalf("the same command began %s beside %s", third.id(), id)
	}
	s.remove("hold")
	third.exits(0, "20 done")
	s.finished(1)
	if lines := strings.Count(third.stderr.String(), "done "); lines < 1 || lines > 20 {
		t.Errorf("progress told of %d workspaces", lines)
	}
	if runs := len(server.histories(t, id)); runs < 2 {
		t.Errorf("the workflow had %d runs, so it never continued as new", runs)
	}
	s.run(command).exits(0, "nothing ran")
}

func drain(t *testing.T, server *server) {
	s := newSite(t, server, 4, held)
	s.write("hold", "")
	patient, hasty := s.worker("-p 1"), s.worker("-p 1 --drain 0s")
	client := s.run(command)
	s.awaitHeld(2)
	hasty.send(syscall.SIGTERM).exits(0, "interrupted")
	patient.send(syscall.SIGTERM).says("draining")
	s.remove("hold")
	patient.exits(0, "done")
	if n := s.started("last"); n != 1 {
		t.Fatalf("%d workspaces ended on the draining workers, want the one that was running", n)
	}
	last := s.worker("--metrics-addr 127.0.0.1:0")
	client.exits(0, "4 done")
	s.finished(1)
	response, err := http.Get("http://" + regexp.MustCompile(`127\.0\.0\.1:\d+/metrics`).FindString(last.stderr.String()))
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if page := string(must(io.ReadAll(response.Body))); !strings.Contains(page, `b3u_workspaces{status="done"} 3`) {
		t.Errorf("metrics:\n%s", page)
	}
}

func cancel(t *testing.T, server *server) {
	s := newSite(t, server, 4, held)
	s.write("hold", "")
	id := strings.TrimSpace(s.run(command + " --detach").exits(0).stdout.String()) // no worker is up yet
	s.worker("-p 1")
	client := s.run(command + " -p 256")
	s.awaitHeld(1)
	client.id()
	elsewhere := t.TempDir()
	eventually(t, "the batch is listed", func() bool {
		return strings.Contains(s.in(elsewhere, "b3u-fleet status").exits(0).stdout.String(), id)
	})
	s.in(elsewhere, "b3u-fleet status "+id).exits(0, "running", "w/3")
	s.in(elsewhere, "b3u-fleet cancel "+id).exits(0, "is cancelled")
	client.exits(1, "was cancelled", "interrupted")
	events := server.histories(t, id)[0].Events
	if end := events[len(events)-1].EventType; end != enums.EVENT_TYPE_WORKFLOW_EXECUTION_CANCELED {
		t.Errorf("the workflow ended with %s", end)
	}
	s.run("b3u batch status change.dag w/*").exits(0, "3 pending")
	s.run("b3u-fleet batch cancel change.dag w/*").exits(0, "is cancelled")
	s.in(elsewhere, "b3u-fleet cancel b3u-nothing").exits(2, "no such batch")
	s.remove("hold")
	s.run(command).exits(0, "4 done")
	s.finished(1)
}
