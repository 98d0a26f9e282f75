package runfile

import (
	"bytes"
	"errors"
	"fmt"
	"os"

	"github.com/b3ubot/b3u/dagmodel"
	"github.com/b3ubot/b3u/internal/sys/disk"
)

// ResolveConflict resolves a git conflict that lies only in evidence. Each node on which the two
// sides disagree becomes pending; ResolveConflict returns their ids. It does nothing to a file
// with no such conflict, and so none to one whose authored lines are in conflict.
func (p Place) ResolveConflict() (cleared []string, err error) {
	current, err := p.Source()
	if err != nil {
		return nil, nil //nolint:nilerr // reading the graph says what is wrong
	}
	next, cleared := withoutConflict(p.Path, current)
	if next == nil {
		return nil, nil
	}
	held, err := p.lock()
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, held.release()) }()
	info, err := os.Stat(p.File())
	if err != nil {
		return nil, err
	}
	if err = disk.Update(p.File(), current, next, info.Mode().Perm()); errors.Is(err, disk.ErrSaved) || errors.Is(err, disk.ErrOpen) {
		return nil, fmt.Errorf("%s %w, so it was left as it is; run the command again", p.Path, err)
	}
	return cleared, err
}

// withoutConflict returns nil unless src has a conflict whose sides differ only in evidence.
func withoutConflict(name string, src []byte) (next []byte, cleared []string) {
	oursText, theirsText, found := conflictSides(src)
	if !found {
		return nil, nil
	}
	if _, err := dagmodel.Parse(name, src); err == nil { // the markers are text in a block
		return nil, nil
	}
	ours, oursErr := dagmodel.Parse(name, oursText)
	theirs, theirsErr := dagmodel.Parse(name, theirsText)
	if oursErr != nil || theirsErr != nil || !bytes.Equal(ours.Authored(), theirs.Authored()) {
		return nil, nil
	}
	for i, n := range ours.Nodes {
		if other := theirs.Nodes[i].Evidence(); !n.Evidence().Equal(other) {
			// The attempt stays, so that a `once` node still counts as having started.
			n.SetEvidence(dagmodel.Evidence{{Key: "status", Value: "pending"}}.With("attempt", max(n.Evidence().Get("attempt"), other.Get("attempt"))))
			cleared = append(cleared, n.ID)
		}
	}
	return ours.Bytes(), cleared
}

// conflictSides returns the two versions in a file with git's conflict markers, of any style.
func conflictSides(src []byte) (ours, theirs []byte, found bool) {
	if !bytes.Contains(src, []byte("\n<<<<<<<")) {
		return nil, nil, false
	}
	var section byte // the last marker, or 0 outside a conflict
	for line := range bytes.Lines(src) {
		switch marker := line[0]; {
		case !bytes.HasPrefix(line, bytes.Repeat(line[:1], 7)):
		case marker == '<' && section == 0, marker == '|' && section == '<', marker == '=' && (section == '<' || section == '|'):
			section = marker
			continue
		case marker == '>' && section == '=':
			section, found = 0, true
			continue
		}
		if section == 0 || section == '<' {
			ours = append(ours, line...)
		}
		if section == 0 || section == '=' {
			theirs = append(theirs, line...)
		}
	}
	return ours, theirs, found && section == 0
}
