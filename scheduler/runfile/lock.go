package runfile

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// ErrLocked means that another executor holds the graph.
var ErrLocked = errors.New("another executor holds the graph")

// lock is the kernel's, so it ends with its process. It is on a file of its own,
// because the .dag file is replaced all the time.
type lock struct {
	file *os.File
	info os.FileInfo
}

func (p Place) lockPath() string { return filepath.Join(p.Dir(), "lock") }

func (p Place) lock() (lock, error) {
	if err := p.makeDir(); err != nil {
		return lock{}, err
	}
	f, err := os.OpenFile(p.lockPath(), os.O_RDWR|os.O_CREATE|syscall.O_NOFOLLOW, 0o644)
	if err != nil {
		return lock{}, err
	}
	info, err := f.Stat()
	if err != nil {
		return lock{}, errors.Join(err, f.Close())
	}
	// A killed executor's last child shares the lock until it has started its program.
	for tries := 5; ; tries-- {
		err = setLock(f, true)
		busy := errors.Is(err, syscall.EAGAIN) || errors.Is(err, syscall.EACCES)
		switch {
		case err == nil:
			return lock{f, info}, nil
		case !busy:
			return lock{}, errors.Join(fmt.Errorf("cannot lock %s: %w", p.lockPath(), err), f.Close())
		case tries == 0:
			return lock{}, errors.Join(fmt.Errorf("%s: %w, so nothing was changed; wait for it to end, or stop it", p.Path, ErrLocked), f.Close())
		}
		time.Sleep(10 * time.Millisecond)
	}
}

func (l lock) release() error { return errors.Join(setLock(l.file, false), l.file.Close()) }

// replaced reports whether the lock's file was removed and another executor has
// made a new one.
func (l lock) replaced() bool {
	now, err := os.Stat(l.file.Name())
	return err == nil && !os.SameFile(l.info, now)
}

// Live reports whether an executor holds the graph now. It takes no lock itself.
func (p Place) Live() bool {
	f, err := os.Open(p.lockPath())
	if err != nil {
		return false
	}
	defer f.Close()
	holder := syscall.Flock_t{Type: syscall.F_RDLCK}
	return syscall.FcntlFlock(f.Fd(), getLock, &holder) == nil && holder.Type != syscall.F_UNLCK
}
