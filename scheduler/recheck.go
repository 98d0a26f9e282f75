package scheduler

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/dagmodel"
)

// A recheck runs a done node again in place. Unfinished work below it waits for the
// result, and finished work stays done. The node's @recheck keeps the attempt and
// start of the run that its successors followed, so their digests do not change. If its
// own digest has changed while its result stood, @recheck keeps the old one too.

// followed is the run of a node that its successors' digests cover.
type followed struct{ attempt, started, digest string }

func followedRun(e dagmodel.Evidence) followed {
	attempt, rest, rechecked := strings.Cut(e.Get(keyRecheck), "@")
	if !rechecked {
		return followed{e.Get(keyAttempt), e.Get(keyStarted), e.Get(keyDigest)}
	}
	started, digest, pinned := strings.Cut(rest, "@")
	if !pinned {
		digest = e.Get(keyDigest)
	}
	return followed{attempt, started, digest}
}

func (f followed) pinned() string { return f.attempt + "@" + f.started + "@" + f.digest }

// Recheck returns the record that has done nodes run again in place, each for the
// given reason. It is for use between runs; an attempt sets Result.Recheck.
func Recheck(s *State, why map[*dag.Node]string) Record { return reopening(s, why, awaitingRecheck) }

func reopening(s *State, why map[*dag.Node]string, pending func(old dagmodel.Evidence) draft) Record {
	rec := Record{Type: Reopened}
	for _, n := range s.Graph.Order() {
		if why[n] != "" {
			next := dagmodel.Evidence(pending(s.Evidence(n)).add(keyWhy, truncate(why[n])))
			rec.Changes = append(rec.Changes, Change{Node: n.ID, From: s.Status(n), Evidence: next, Why: why[n]})
		}
	}
	return rec
}

func awaitingRecheck(old dagmodel.Evidence) draft {
	first := cmp.Or(old.Get(keyRecheck), old.Get(keyAttempt)+"@"+old.Get(keyStarted))
	return carriedOver(dag.Pending, old).carry(old, keyDigest).add(keyRecheck, first)
}

// requestRecheck takes back the start of the node that asked. It will be ready
// again after the recheck, and find the same decision under the same ticket.
func (r *run) requestRecheck(a *attempt) {
	n, next := a.Node, draft(a.Prior)
	if _, asked := QuestionOf(n, a.Prior); !asked {
		next = carriedOver(dag.Pending, a.Prior)
	}
	rec := Record{Type: Reopened, Changes: []Change{r.change(n, next, "")}, Notes: a.Notes}
	if n.Once {
		rec.Notes = merged(rec.Notes, map[string]string{onceNote(n): a.onceBefore})
	}
	r.record(rec)
	r.enter(n, blocked)
	r.states[n.Index].decisionRecorded = a.answer != nil
	if r.rewind.recheck == nil {
		r.rewind.recheck = map[*dag.Node]string{}
	}
	var roots []*dag.Node
	for root, why := range a.Recheck {
		r.rewind.recheck[root], roots = why, append(roots, root)
	}
	r.hold(roots)
}

// takeRecheck reopens the nodes to be rechecked among held, none of which is
// running. It returns those that must now wait for their predecessors again.
func (r *run) takeRecheck(held []*dag.Node, why map[*dag.Node]string, repeats map[*dag.Node]repeat) (open []*dag.Node) {
	var changes []Change
	below := map[*dag.Node]bool{}
	if len(r.Graph.Handlers()) > 0 {
		for _, n := range r.Graph.Descendants(slices.AppendSeq(slices.Collect(maps.Keys(why)), maps.Keys(repeats))...) {
			below[n] = true
		}
	}
	for _, n := range held {
		s := &r.states[n.Index]
		if s.held, s.answer = false, nil; s.phase == failed || s.phase == declined {
			continue
		}
		again, repeated := repeats[n]
		if n.On != "" && below[n] && !repeated {
			again, repeated = ancestorRepeats(n), true
		}
		switch old := r.evidence[n.Index]; {
		case !succeeded(old) || !r.Chosen(n):
		case why[n] != "":
			changes = append(changes, r.change(n, awaitingRecheck(old), why[n]))
		case repeated:
			changes = append(changes, r.change(n, again.evidence(old), again.why))
		}
		r.enter(n, blocked)
		r.steps[n.Index].deferred, open = true, append(open, n)
	}
	if len(changes) > 0 {
		r.record(Record{Type: Reopened, Changes: changes})
	}
	return open
}

// stillHolds judges a deferred node now that its predecessors have finished, and
// drops its evidence if that is stale.
func (r *run) stillHolds(n *dag.Node) bool {
	if r.mayStand(n) { // its Reuser will say
		return false
	} else if r.behind(n) && r.Status(n) == dag.Skipped { // an on node, above which something has failed since
		return false
	}
	step := r.judgeOwn(n, &r.digests)
	if doubt := r.kinds[n.Kind].Doubt; doubt != nil && step.why == "" && r.Status(n) == dag.Done {
		if step.why = doubt(r.Plan, n); step.why != "" {
			r.record(Record{Type: Reopened, Changes: []Change{r.change(n, awaitingRecheck(r.evidence[n.Index]), step.why)}})
		}
	}
	if r.steps[n.Index] = step; step.stale {
		next := newDraft(dag.Pending).carry(r.evidence[n.Index], keyAttempt)
		r.record(Record{Type: Reopened, Changes: []Change{r.replace(n, next, step.why)}})
	}
	return step.why == ""
}

// Reopen returns the record that has done nodes, and so all that follows them, run
// again, each for the given reason. It is for use between runs.
func Reopen(s *State, why map[*dag.Node]string) Record {
	return reopening(s, why, func(old dagmodel.Evidence) draft { return newDraft(dag.Pending).carry(old, keyAttempt) })
}
