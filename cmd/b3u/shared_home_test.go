package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

func TestManyProcessesOnOneHomeLoseNothing(t *testing.T) {
	const processes = 64
	env := append(hermetic(t.TempDir()), "PATH="+os.Getenv("PATH"))
	b3u := func(dir string, args ...string) []byte {
		cmd := exec.Command("b3u", args...)
		cmd.Dir, cmd.Env = dir, env
		out, err := cmd.Output()
		if err != nil {
			t.Errorf("b3u %v: %v\n%s", args, err, out)
		}
		return out
	}
	dirs := make([]string, processes)
	for i := range dirs {
		dirs[i] = t.TempDir()
		for name, content := range map[string]string{
			"b3u.fixtures.yaml": "Read: fine\n",
			"long.txt":          strings.Repeat("Each request is far longer than a page of the disk.\n", 350),
			"g.dag": "dag 1\nnode read tool_call\n tool = read_file\n args = long.txt\nnode list tool_call\n tool = list_dir\n args = .\n" +
				"node ask provider_run\n prompt = Read\n expect = text\nread, list -> ask\n",
		} {
			if err := os.WriteFile(filepath.Join(dirs[i], name), []byte(content), 0o644); err != nil {
				t.Fatal(err)
			}
		}
	}
	var all sync.WaitGroup
	for _, dir := range dirs {
		all.Go(func() { b3u(dir, "execute", "g.dag", "--provider", "mock") })
	}
	all.Wait()

	b3u(dirs[0], "audit")
	for _, trail := range []string{"egress", "tools"} {
		var read struct{ Records []struct{ Workspace string } }
		if err := json.Unmarshal(b3u(dirs[0], "trail", trail, "--json"), &read); err != nil {
			t.Fatal(err)
		}
		records := map[string]int{}
		for _, r := range read.Records {
			if records[r.Workspace]++; records[r.Workspace] > 2 {
				t.Errorf("the %s trail has more than 2 records of %s", trail, r.Workspace)
			}
		}
		if len(records) != processes || len(read.Records) != 2*processes {
			t.Errorf("the %s trail has %d records of %d workspaces, want 2 of each of %d", trail, len(read.Records), len(records), processes)
		}
	}
}
