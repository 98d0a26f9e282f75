package nodes

import (
	"context"
	"slices"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/internal/repo/tree"
	"github.com/b3ubot/b3u/internal/repo/workspace"
	"github.com/b3ubot/b3u/internal/sys/text"
	"github.com/b3ubot/b3u/scheduler"
)

// mayRemoveOutputs reports whether n can take away what other nodes have made, unnoticed.
// A node with `outputs` has said what it changes, and a clean-up is meant to remove things.
func mayRemoveOutputs(n *dag.Node) bool {
	return (portsOf(n).writes || worksInPlace(n)) && len(outputGlobs(n)) == 0 && n.On == ""
}

// goneRecord names the outputs that are missing at the end of a run that is done. It looks
// only if a node that may remove them has run.
func (x *executor) goneRecord(ctx context.Context, s *scheduler.State) (rec scheduler.Record, due bool) {
	if !x.mayHaveRemoved.Swap(false) || len(x.wirings.of(s.Graph).outputs().all) == 0 {
		return rec, false
	}
	files, err := x.builds.contents.Open()
	if err != nil {
		return rec, false // the next run meets the same fault
	}
	defer files.Close()
	chosen, _ := s.Graph.Choose(x.Nodes...) // the run has checked the names
	cleanedUp := make([]bool, len(s.Graph.Nodes))
	for _, n := range slices.Backward(s.Graph.Order()) {
		cleansUp := n.On != "" && s.Status(n) == dag.Done
		if cleansUp && n.Undoes != nil {
			cleanedUp[n.Undoes.Index] = true
		}
		cleanedUp[n.Index] = cleanedUp[n.Index] || cleansUp || slices.ContainsFunc(n.Succs, func(below *dag.Node) bool { return cleanedUp[below.Index] })
	}
	var gone, makers []string
	for _, n := range s.Graph.Nodes {
		if chosen != nil && !chosen[n.Index] || cleanedUp[n.Index] || s.Status(n) != dag.Done || s.Evidence(n).Get("exit") != "0" {
			continue
		}
		if missing := x.builds.missingOutputs(ctx, files, n); len(missing) > 0 {
			gone, makers = append(gone, missing...), append(makers, n.Origin().Name())
		}
	}
	if len(gone) == 0 {
		return rec, false
	}
	return scheduler.Record{Type: scheduler.Noted, Fact: warning("outputs have gone since their nodes were done: " + text.FirstFew(gone) +
		"; nodes that no edge orders run side by side, so give one that removes files a command of its own, and then run " + text.FirstFew(slices.Compact(makers)) + " again")}, true
}

// missingOutputs returns the names and globs among n's `outputs` that no file answers to.
func (b *builds) missingOutputs(ctx context.Context, files *tree.Reading, n *dag.Node) (missing []string) {
	for _, output := range outputGlobs(n) {
		if name, is := spelledOut(output); is {
			if _, err := b.files.Lstat(name); workspace.IsMissing(err) {
				missing = append(missing, name)
			}
		} else if includes(output) {
			if found, err := files.Snapshot(ctx, tree.Selection{Globs: []string{output}, Links: true}); err == nil && len(found.Entries) == 0 {
				missing = append(missing, output)
			}
		}
	}
	return missing
}
