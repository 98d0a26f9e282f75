//go:build integration

package claudecode

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

const (
	programVariable = "B3U_TEST_CLAUDE"
	insideVariable  = "B3U_TEST_IN_NAMESPACE"
)

// isolate runs the calling test again, with an empty environment and in a
// network namespace of its own. It returns the program's path there, and ""
// here, once that run has ended.
func isolate(t *testing.T) (program string) {
	program = os.Getenv(programVariable)
	if !filepath.IsAbs(program) {
		t.Fatalf("set %s to the full path that scripts/install-claude-code.sh prints", programVariable)
	}
	if os.Getenv(insideVariable) != "" {
		raiseLoopback(t)
		return program
	}
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), self, "-test.v", "-test.timeout=5m", "-test.run=^"+t.Name()+"$")
	cmd.Env = []string{programVariable + "=" + program, insideVariable + "=1", "HOME=" + t.TempDir(), "TMPDIR=" + t.TempDir(), "PATH=/usr/bin:/bin"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET}
	if os.Geteuid() != 0 {
		cmd.SysProcAttr.Cloneflags |= syscall.CLONE_NEWUSER
		cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}
		cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}}
	}
	output, err := cmd.CombinedOutput()
	t.Logf("%s", output)
	if err != nil {
		t.Fatalf("in a new network namespace: %v", err)
	}
	return ""
}

func raiseLoopback(t *testing.T) {
	interfaces, err := net.Interfaces()
	if err != nil {
		t.Fatal(err)
	}
	for _, i := range interfaces {
		if i.Flags&net.FlagUp != 0 {
			t.Fatalf("%s is up, so this is not a new network namespace", i.Name)
		}
	}
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer unix.Close(socket)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		t.Fatal(err)
	}
	request.SetUint16(unix.IFF_UP)
	if err := unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request); err != nil {
		t.Fatal(err)
	}
}
