//go:build integration

package main

import (
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
)

// The test runs itself again in namespaces of its own, where it may mount a small
// file system that nobody else sees.
func TestAReallyFullDisk(t *testing.T) {
	const inside, page, pages = "B3U_TEST_OWN_MOUNTS", 4096, 64
	if os.Getenv(inside) == "" {
		cmd := exec.Command(os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
		cmd.Env = append(os.Environ(), inside+"=1")
		cmd.SysProcAttr = &syscall.SysProcAttr{
			Cloneflags: syscall.CLONE_NEWUSER, Unshareflags: syscall.CLONE_NEWNS,
			UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
		}
		output, err := cmd.CombinedOutput()
		if t.Logf("%s", output); err != nil {
			t.Fatal(err)
		}
		return
	}
	for free := range pages {
		s := newSite(t)
		s.check(os.Mkdir(s.path("."), 0o755))
		s.check(syscall.Mount("tmpfs", s.path("."), "tmpfs", 0, "size=256k"))
		t.Cleanup(func() { s.check(syscall.Unmount(s.path("."), syscall.MNT_DETACH)) })
		s.write("run.dag", roomGraph())
		s.write("filler", strings.Repeat("x", (pages-1-free)*page))
		relief := func() { s.check(os.Remove(s.path("filler"))) }
		if survivesLackOfRoom(s, "no space left", []string{"b3u", "execute", "run.dag"}, relief) {
			if t.Logf("the run needs %d free pages, and recovered from every smaller number", free); free == 0 {
				t.Fatal("the disk was never full")
			}
			return
		}
	}
	t.Fatal("the run never had room")
}
