package batch

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/b3ubot/b3u/dagmodel"
	"github.com/b3ubot/b3u/evidence"
	"github.com/b3ubot/b3u/internal/repo/workspace"
	"github.com/b3ubot/b3u/internal/sys/disk"
	"github.com/b3ubot/b3u/internal/sys/text"
	"github.com/b3ubot/b3u/scheduler/runfile"
)

// replacedDir, among a graph's belongings, holds the texts that templates replaced.
const replacedDir = "replaced"

// keepReplaced saves the instance's authored lines if the template is about to
// replace them, since they may be somebody's own graph or edit. They are not edited
// if a batch has put them there.
func (j *Job) keepReplaced(place runfile.Place) (edited bool, err error) {
	if j.Template == nil {
		return false, nil
	}
	current, err := place.Source()
	if err != nil {
		return false, nil // the run reports a file that cannot be read
	}
	if file, err := dagmodel.Parse(place.Path, current); err == nil && !bytes.Equal(file.Authored(), j.Template) && !bytes.Equal(current, j.Template) {
		return !wasCopied(place, current) && !wasCopied(place, file.Authored()), keep(place, file.Authored())
	}
	return false, nil
}

// copyMark names the empty file which says that a batch has copied that text to place.
func copyMark(place runfile.Place, template []byte) string {
	return filepath.Join(place.Dir(), "copied-"+text.ShortDigest(evidence.Sum(template)))
}

func wasCopied(place runfile.Place, source []byte) bool {
	_, err := os.Lstat(copyMark(place, source))
	return err == nil
}

// markCopied is not synced, and may fail: without the mark, a summary has a line too many.
func (j *Job) markCopied(place runfile.Place) {
	if j.Template == nil {
		return
	}
	if mark, err := os.OpenFile(copyMark(place, j.Template), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644); err == nil {
		_ = mark.Close()
	}
}

func keep(place runfile.Place, authored []byte) error {
	dir := filepath.Join(place.Dir(), replacedDir)
	if real, err := runfile.Locate(place.Workspace, dir); err != nil || real.File() != dir {
		return fmt.Errorf("a link lies on the way to %s, and b3u keeps its state only in real folders; remove the link", dir)
	}
	ws, err := workspace.Open(place.Workspace)
	if err != nil {
		return err
	}
	defer ws.Close()
	if _, err = ws.StateDir(); err == nil {
		err = disk.MkdirAll(dir, 0o755)
	}
	if err == nil {
		err = evidence.CreateFile(filepath.Join(dir, text.ShortDigest(evidence.Sum(authored))+".dag"), authored, 0o644)
	}
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}
