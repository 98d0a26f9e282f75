package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"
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
  run = bash check.sh
context -> propose -> review -> apply -> oracle
`

// batchCost is what it took to run the five-node graph in many workspaces.
type batchCost struct {
	wall, cpu time.Duration
	peakMiB   float64
}

// timeBatch makes n workspaces, and times a shell command that must finish them all
// with at most 1,024 open files. For `b3u execute`, each gets the graph beforehand.
func timeBatch(b *testing.B, bin string, n int, command string) batchCost {
	dir := b.TempDir()
	files := map[string]string{"change.dag": fiveNodes, "replies.yaml": `change: "a.txt\ntwo\n"`}
	var list strings.Builder
	for i := range n {
		w := fmt.Sprintf("w/%05d", i)
		fmt.Fprintln(&list, w)
		files[w+"/a.txt"], files[w+"/check.sh"] = "one\n", `[ "$(<a.txt)" = two ]`
		if strings.Contains(command, "execute") {
			files[w+"/steps/change.dag"] = fiveNodes
		}
	}
	files["list"] = list.String()
	writeTree(b, dir, files)
	syscall.Sync() // or the first run pays for writing the workspaces

	cmd := exec.Command("bash", "-c", "ulimit -n 1024 && exec "+command)
	cmd.Dir = dir
	cmd.Env = append(hermetic(filepath.Join(dir, "home")), "PATH="+bin+":"+os.Getenv("PATH"), "B3U_PROVIDER=mock", "B3U_MOCK_FIXTURES="+filepath.Join(dir, "replies.yaml"))
	began := time.Now()
	if output, err := cmd.CombinedOutput(); err != nil {
		b.Fatalf("%s: %v\n%s", command, err, output[max(len(output)-2000, 0):])
	}
	state := cmd.ProcessState
	cost := batchCost{time.Since(began), state.UserTime() + state.SystemTime(), float64(state.SysUsage().(*syscall.Rusage).Maxrss) / 1024}
	if runtime.GOOS == "darwin" { // which counts bytes
		cost.peakMiB /= 1024
	}
	for w := range strings.FieldsSeq(list.String()) {
		if graph, _ := os.ReadFile(filepath.Join(dir, w, "steps/change.dag")); !bytes.Contains(graph, []byte("@verdict = pass")) {
			b.Fatalf("%s did not finish:\n%s", w, graph)
		}
	}
	return cost
}

// BenchmarkBatch runs the real binary, four workspaces at a time:
//
//	go test ./cmd/b3u -run '^$' -bench '^BenchmarkBatch$' -benchtime 1x -timeout 30m
func BenchmarkBatch(b *testing.B) {
	const (
		batch = "b3u batch change.dag --workspaces list --yes -p 4"
		xargs = "xargs -P 4 -n 1 b3u execute steps/change.dag --yes -C < list"
	)
	bin := b.TempDir()
	if output, err := exec.Command("go", "build", "-o", bin, ".").CombinedOutput(); err != nil {
		b.Fatalf("%v\n%s", err, output)
	}
	compare := func(name, other string, n int, command string) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				base, thousand := timeBatch(b, bin, n, command), timeBatch(b, bin, 1000, batch)
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(base.wall.Seconds(), "s-"+other)
				b.ReportMetric(thousand.wall.Seconds(), "s-1000")
				b.ReportMetric(thousand.wall.Seconds()/base.wall.Seconds(), "wall-ratio")
				b.ReportMetric(thousand.cpu.Seconds()/base.cpu.Seconds(), "cpu-ratio")
			}
		})
	}
	compare("1000_over_100", "100", 100, batch)
	compare("batch_over_xargs", "xargs", 1000, xargs)
	b.Run("10000", func(b *testing.B) {
		for b.Loop() {
			cost := timeBatch(b, bin, 10_000, batch)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(cost.wall.Seconds(), "s")
			b.ReportMetric(cost.peakMiB, "peak-MiB")
		}
	})
}
