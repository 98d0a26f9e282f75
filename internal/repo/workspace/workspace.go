// Package workspace confines file access to one folder and changes its files
// all together or not at all.
//
// Every path is resolved when it is used and then opened through an os.Root, so
// no link leads outside. Nothing named .git or .b3u is read, listed or written.
package workspace

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
)

const stateDir = ".b3u"

// Errors that explain why a path was refused. They arrive wrapped with the path.
var (
	ErrOutside    = errors.New("leads outside the workspace")
	ErrReserved   = errors.New("is in .git or .b3u, which are off limits")
	ErrNotRegular = errors.New("is not a regular file")
	ErrTooLarge   = fmt.Errorf("is larger than the limit of %d MiB", MaxFileSize>>20)
)

// Workspace is an open workspace folder. It is safe for concurrent use.
type Workspace struct {
	root    *os.Root
	top     *os.File // the same folder, for peek
	dir     string   // absolute, links resolved
	spelled string   // absolute, as the caller named it

	turn chan struct{} // holds one token while a goroutine has or is taking the lock

	listings sync.Map // of listing, by folder
}

// Open opens the workspace at dir. It writes nothing.
func Open(dir string) (*Workspace, error) {
	spelled, err := filepath.Abs(dir)
	if err != nil {
		return nil, fmt.Errorf("workspace %s: %w", dir, err)
	}
	real, err := filepath.EvalSymlinks(spelled)
	if err != nil {
		return nil, fmt.Errorf("workspace %s: %w", dir, cause(err))
	}
	// The trailing dot fails on a FIFO, where a plain open would block.
	root, err := os.OpenRoot(real + "/.")
	if err != nil {
		return nil, fmt.Errorf("workspace %s: %w", dir, cause(err))
	}
	top, _ := root.Open(".") // without it, peek knows nothing
	return &Workspace{root: root, top: top, dir: real, spelled: spelled, turn: make(chan struct{}, 1)}, nil
}

// Root returns the workspace's absolute path, with links resolved.
func (w *Workspace) Root() string { return w.dir }

// Close releases the workspace's folder.
func (w *Workspace) Close() error {
	_ = w.top.Close() // it was only read
	return w.root.Close()
}

// StateDir returns the absolute path of .b3u. It makes the folder, and the
// .gitignore with which it ignores itself, whenever they are missing.
func (w *Workspace) StateDir() (string, error) {
	dir := filepath.Join(w.dir, stateDir)
	if err := w.makeStateDir(); err != nil {
		return "", fmt.Errorf("cannot keep state in %s: %w", dir, cause(err))
	}
	return dir, nil
}

// cause drops the system call's name and path from err, for messages that name the path themselves.
func cause(err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return e.Err
	}
	if e, ok := errors.AsType[*os.LinkError](err); ok {
		return e.Err
	}
	return err
}
