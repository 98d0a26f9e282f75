package runfile

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// Locks on an open file description exclude goroutines of one process too, and
// can be looked at without being taken.
const getLock = unix.F_OFD_GETLK

func setLock(f *os.File, held bool) error {
	request := syscall.Flock_t{Type: syscall.F_UNLCK}
	if held {
		request.Type = syscall.F_WRLCK
	}
	return syscall.FcntlFlock(f.Fd(), unix.F_OFD_SETLK, &request)
}
