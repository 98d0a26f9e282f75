//go:build integration

package main

import (
	"flag"
	"fmt"
	"syscall"
	"testing"
	"time"
)

var (
	benchSize  = flag.Int("workspaces", 2000, "how many workspaces BenchmarkFleet runs")
	benchSlots = flag.Int("slots", 2, "how many each of its workers runs at once")
)

const fiveNodes = `dag 1
node context context_assembly
  files = a.txt
node propose provider_run
  prompt = change
node review human_gate
node apply tool_call
  tool = apply
node oracle oracle_gate
  script = [ "$(<a.txt)" = two ]
context -> propose -> review -> apply -> oracle
`

// BenchmarkFleet runs the five-node graph, with a provider that waits 200 ms, on
// one, two and four workers. The server and the client share their machine.
//
//	go test -tags integration ./cmd/b3u-fleet -run '^$' -bench Fleet -benchtime 1x -timeout 30m -workspaces 2000
func BenchmarkFleet(b *testing.B) {
	var alone time.Duration
	for _, workers := range []int{1, 2, 4} {
		b.Run(fmt.Sprintf("workers=%d", workers), func(b *testing.B) {
			for b.Loop() {
				took, workerCPU, serverCPU := timeFleet(b, workers)
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(took.Seconds(), "s")
				b.ReportMetric(float64(*benchSize)/took.Seconds(), "workspaces/s")
				b.ReportMetric(workerCPU.Seconds()/took.Seconds(), "worker-cores")
				b.ReportMetric(serverCPU.Seconds()/took.Seconds(), "server-cores")
				if workers == 1 {
					alone = took
				} else if alone > 0 {
					b.ReportMetric(alone.Seconds()/took.Seconds(), "x-one-worker")
				}
			}
		})
	}
}

func timeFleet(b *testing.B, workers int) (took, workerCPU, serverCPU time.Duration) {
	server := startServer(b)
	s := newSite(b, server, *benchSize, fiveNodes)
	s.write("replies.yaml", `change: {reply: "a.txt\ntwo\n", delay: 200ms}`)
	var started []*process
	for range workers {
		started = append(started, s.worker(fmt.Sprintf("-p %d", *benchSlots)))
	}
	syscall.Sync() // or the run pays for writing the workspaces
	began := time.Now()
	client := s.run(command + " --yes")
	<-client.ended
	took = time.Since(began)
	client.exits(0, fmt.Sprintf("done: %d done", *benchSize))
	cpu := func(p *process) time.Duration {
		<-p.send(syscall.SIGKILL).ended
		return p.ProcessState.UserTime() + p.ProcessState.SystemTime()
	}
	for _, w := range started {
		workerCPU += cpu(w)
	}
	return took, workerCPU, cpu(server.process)
}
