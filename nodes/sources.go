package nodes

import (
	"context"
	"errors"
	"fmt"

	"github.com/b3ubot/b3u/internal/repo/tree"
	"github.com/b3ubot/b3u/scheduler"
	"github.com/b3ubot/b3u/scheduler/runfile"
)

// ErrNoSources means that no change of a file could make a node run again.
var ErrNoSources = errors.New("none of the nodes has `inputs` or is an oracle_gate")

// Sources returns the files on which the chosen nodes depend, each with a fingerprint of
// its content. It leaves out what the run itself has made, and writes nothing.
func Sources(ctx context.Context, place runfile.Place, s *scheduler.State, o Options) (sources map[string]string, err error) {
	chosen, err := s.Graph.Choose(o.Nodes...)
	if err != nil {
		return nil, err
	}
	x, err := newExecutor(place, Options{})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, x.surface.Close()) }()
	files, err := x.builds.contents.Open()
	if err != nil {
		return nil, err
	}
	defer files.Close()
	outputs, byProducts := x.wirings.of(s.Graph).outputs(), x.store.byProducts(s)
	read := map[string]bool{} // by selectionKey
	for _, n := range s.Graph.Nodes {
		var found *tree.Snapshot
		switch {
		case chosen != nil && !chosen[n.Index]:
			continue
		case (reuser{}).Reusable(n):
			found, err = files.Snapshot(ctx, tree.Selection{Globs: inputGlobs(s, n, x.files), Without: x.builds.ownRecords(o.Ignored)})
		case !portsOf(n).verdict:
			continue
		default:
			sel := x.verdicts.selection(s, n, o.Ignored)
			if read[selectionKey(sel)] {
				continue
			}
			read[selectionKey(sel)] = true
			found, err = x.verdicts.tree.Snapshot(ctx, sel)
		}
		if err != nil {
			return nil, err
		} else if sources == nil {
			sources = map[string]string{}
		}
		for i := range found.Entries {
			if e := &found.Entries[i]; sources[e.Path] == "" && byProducts[e.Path].Hash != e.Digest() && !outputs.declares(e.Path) {
				sources[e.Path] = fmt.Sprint(e.Digest(), e.Mode)
			}
		}
	}
	if sources == nil {
		return nil, ErrNoSources
	}
	return sources, nil
}
