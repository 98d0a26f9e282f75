package disk

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// MkdirAll makes a folder and its parents, durably.
func MkdirAll(dir string, perm fs.FileMode) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	parent := filepath.Dir(dir)
	if err := MkdirAll(parent, perm); err != nil {
		return err
	}
	if err := For(dir).Mkdir(dir, perm); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return For(dir).SyncDir(parent)
}

// Stage writes a temporary file with exactly the given mode and syncs it, ready
// to be renamed or linked into place. It leaves nothing behind on failure.
func Stage(temp string, perm fs.FileMode, write func(File) error) error {
	fsys := For(temp)
	f, err := fsys.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if err = write(f); err == nil {
		if err = f.Chmod(perm); err == nil {
			err = f.Sync()
		}
	}
	if err = errors.Join(err, f.Close()); err != nil {
		_ = fsys.Remove(temp) // the first error is the one that matters
	}
	return err
}

// Content is the write function for Stage that writes data.
func Content(data []byte) func(File) error {
	return func(f File) error {
		_, err := f.Write(data)
		return err
	}
}
