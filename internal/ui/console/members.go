package console

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/internal/app/view"
	"github.com/b3ubot/b3u/internal/sys/text"
	"github.com/b3ubot/b3u/scheduler"
)

// members folds the progress of a node's members into two lines: one when the first
// starts, and one when the last has ended. Failures and questions keep their own lines.
type members map[string]*family // by each member's id

type family struct {
	name     string
	statuses map[string]dag.Status // by id
	counts   map[dag.Status]int
	reused   map[string]string // by id, how those that are done without running came to be
	started  bool
}

// regroup returns the families of g. Those that m knows go on from where they were.
func (m members) regroup(g *dag.Graph, status func(*dag.Node) dag.Status) members {
	if g.Compiled == "" {
		return nil
	}
	next := members{}
	groups, _ := g.Groups()
	chosen, _ := g.Choose() // the run has checked the names
	for _, group := range groups {
		if chosen != nil {
			group.Nodes = slices.DeleteFunc(slices.Clone(group.Nodes), func(n *dag.Node) bool { return !chosen[n.Index] })
		}
		if len(group.Nodes) < 2 {
			continue
		}
		f := &family{name: group.Name, statuses: map[string]dag.Status{}, counts: map[dag.Status]int{}, reused: map[string]string{}}
		for _, n := range group.Nodes {
			next[n.ID], f.statuses[n.ID] = f, status(n)
			f.counts[status(n)]++
			if before := m[n.ID]; before != nil {
				f.started, f.reused[n.ID] = before.started, before.reused[n.ID]
			}
		}
	}
	return next
}

func (m members) follow(c scheduler.Change) {
	if f := m[c.Node]; f != nil {
		f.counts[f.statuses[c.Node]]--
		f.statuses[c.Node] = view.Worded(dag.StatusOf(c.Evidence), c.Evidence)
		f.counts[f.statuses[c.Node]]++
		if delete(f.reused, c.Node); c.Evidence.Get("cached") != "" {
			f.reused[c.Node] = view.Notice(c.Evidence)
		}
	}
}

func (f *family) size() string { return text.Count(len(f.statuses), "member") }

// tally counts the members by how they ended.
func (f *family) tally() string {
	counts, reused := maps.Clone(f.counts), map[string]int{}
	for id, how := range f.reused {
		if how != "" && f.statuses[id] == dag.Done {
			reused[how]++
			counts[dag.Done]--
		}
	}
	said := Tally(counts)
	for _, how := range slices.Sorted(maps.Keys(reused)) {
		said += fmt.Sprintf(", %d %s", reused[how], how)
	}
	return strings.TrimPrefix(said, ", ")
}

// ended returns how the family ended, or "" while a member is still to end.
func (f *family) ended() dag.Status {
	if f.counts[dag.Pending]+f.counts[dag.Running]+f.counts[dag.Waiting] > 0 {
		return ""
	}
	for _, status := range []dag.Status{dag.Failed, view.Interrupted, dag.Declined, dag.Done} {
		if f.counts[status] > 0 {
			return status
		}
	}
	return dag.Skipped
}

// fold names running nodes, and a family once with how far it is.
func (m members) fold(running map[string]bool) []string {
	names := map[string]bool{}
	for id := range running {
		if f := m[id]; f != nil {
			id = fmt.Sprintf("%s(%d/%d)", f.name, f.counts[dag.Done]+f.counts[dag.Skipped], len(f.statuses))
		}
		names[id] = true
	}
	return slices.Sorted(maps.Keys(names))
}
