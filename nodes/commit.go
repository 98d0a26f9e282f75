package nodes

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/evidence"
	"github.com/b3ubot/b3u/internal/repo/refusal"
	"github.com/b3ubot/b3u/internal/repo/tools"
	"github.com/b3ubot/b3u/internal/repo/tree"
	"github.com/b3ubot/b3u/internal/repo/workspace"
	"github.com/b3ubot/b3u/internal/sys/text"
	"github.com/b3ubot/b3u/scheduler"
)

// This note holds, by path, the run's last writes that a commit has covered.
const committedNote = "committed"

// runCommit commits on the branch that the run chose, and only bytes that the gates
// above have judged. A commit that holds others waits off the branch while they do.
func runCommit(ctx context.Context, x *executor, t *scheduler.Task, call tools.Call) scheduler.Result {
	if why := x.rechecks.once(ctx, t, "commit", time.Time{}); len(why) > 0 {
		return scheduler.Result{Recheck: why}
	}
	surface, headNote, backNote := x.tools(t.Node), scheduler.NodeNote(t.Node, "head"), scheduler.NodeNote(t.Node, "taken-back")
	applied, edits := appliedFiles(t.State)
	if len(edits) > 0 { // a commit that a crash hid before those edits lacks the writes after them
		headNote += ":" + evidence.Sum([]byte(toNote(edits)))
	}
	call.Applied, call.Branch, call.Before, call.TakenBack = applied, chosenBranch(t), t.Note(headNote), t.Note(backNote)
	covered := fromNote[map[string]string](t.Note(committedNote))
	for _, file := range call.Applied {
		if hash, known := covered[file.Path]; known && hash == file.Hash {
			call.Committed = append(call.Committed, file.Path)
		}
	}
	// HEAD is noted first, so that a commit which a crash hid is not made twice.
	if call.Before == "" {
		if head, noRepository := surface.Head(ctx); noRepository == nil { // else Do refuses, on the trail
			if err := t.Record(map[string]string{headNote: head}, nil); err != nil {
				return scheduler.Result{Err: err}
			}
		}
	}
	ran, err := surface.Do(ctx, call)
	result := x.commands.result(t, ran, err)
	if ctx.Err() != nil {
		return result
	}
	if result.Err != nil {
		if len(ran.Log) == 0 && call.Before != "" { // it did not get as far as looking for the hidden commit
			return result
		}
		result.Notes = map[string]string{headNote: ""}
		return result
	}
	commit := ran.Outputs[0].Value
	if held, isHeld := holdUnjudged(ctx, x, t, commit, ran, backNote); isHeld {
		return held
	}
	result.Evidence = append(result.Evidence, fields("altered", text.FirstFew(ran.Altered))...)
	result.Notes = map[string]string{headNote: "", backNote: "", committedNote: toNote(nowCovered(covered, call))}
	if len(ran.Files) > 0 {
		result.Notes[madeCommitNote] = "true"
	}
	return result
}

func nowCovered(earlier map[string]string, call tools.Call) map[string]string {
	covered, paths := map[string]string{}, workspace.NewPathSet(call.Args)
	maps.Copy(covered, earlier)
	for _, file := range call.Applied {
		if len(call.Args) == 0 || paths.Covers(file.Path) {
			covered[file.Path] = file.Hash
		}
	}
	return covered
}

// chosenBranch returns the branch of the last git_branch above the task, or "".
func chosenBranch(t *scheduler.Task) string {
	var last *dag.Node
	for _, n := range t.Graph.Order() {
		if portsOf(n).effect != tools.SwitchesBranch || t.Status(n) != dag.Done || !t.Graph.IsAncestor(n, t.Node) {
			continue
		}
		if last == nil || t.Graph.IsAncestor(last, n) || t.Evidence(n).Get("started") >= t.Evidence(last).Get("started") {
			last = n
		}
	}
	if last == nil {
		return ""
	}
	return last.List("args")[0]
}

// holdUnjudged takes back a commit that holds bytes which a gate above has not judged.
// The result has that gate run again or, if that cannot help, fails the node.
func holdUnjudged(ctx context.Context, x *executor, t *scheduler.Task, commit string, ran tools.Result, backNote string) (_ scheduler.Result, held bool) {
	gate, files, err := x.verdicts.unjudged(ctx, t.State, x.rechecks.above(t), commit, ran)
	if err != nil || gate == nil {
		return scheduler.Result{Err: err}, err != nil
	}
	if err := t.Record(map[string]string{backNote: commit}, nil); err != nil {
		return scheduler.Result{Err: err}, true
	}
	takenBack, err := x.tools(t.Node).TakeBack(ctx, commit)
	if err != nil {
		return scheduler.Result{Err: err}, true
	}
	if why := x.rechecks.once(ctx, t, "committed", time.Time{}); len(why) > 0 {
		for gate := range why {
			if len(ran.Altered) > 0 {
				why[gate] = "a git hook changed or added " + text.FirstFew(ran.Altered)
			}
		}
		return scheduler.Result{Recheck: why}, true
	}
	if !takenBack { // others have built on it, and the gates have judged the files as they are now
		return scheduler.Result{}, false
	}
	return scheduler.Result{Final: true, Err: refusal.New("if a hook stages bytes that the working files lack, mend it; then run again",
		"the commit held %s as %s has not judged, so it was taken back", text.FirstFew(files), gate.ID)}, true
}

// unjudged returns one of gates whose verdict is about other bytes than a commit has
// brought, and those files. The gate is nil if there is none.
func (v verdicts) unjudged(ctx context.Context, s *scheduler.State, gates []*dag.Node, commit string, ran tools.Result) (*dag.Node, []string, error) {
	brought, altered := workspace.NewPathSet(slices.Concat(ran.Files, ran.Altered)), workspace.NewPathSet(ran.Altered)
	if gates = v.watched(s, gates); len(gates) == 0 || len(brought) == 0 {
		return nil, nil, nil
	}
	overtaken, made, commits := overtakenByEvidence(s), v.byProducts(s), map[string]*tree.Snapshot{}
	for _, gate := range gates {
		if overtaken[gate] {
			continue
		}
		sel := v.judgedSelection(s, gate)
		committed := commits[selectionKey(sel)]
		var err error
		if committed == nil {
			if committed, err = v.tree.Commit(ctx, commit, sel); err != nil {
				return nil, nil, fmt.Errorf("commit %s was made, but could not be checked: %w", commit, err)
			}
			commits[selectionKey(sel)] = committed
		}
		differing := ran.Altered // of a verdict in a clone, no more is known
		if _, judged := v.judgedFiles(s, gate); judged != nil {
			differing = tree.CompareInGit(judged, committed).Paths()
		}
		differing = slices.DeleteFunc(slices.Clone(differing), func(path string) bool {
			_, byProduct := made[path]
			e := committed.Find(path) // among `inputs`, a link stands for its target
			return !brought[path] || byProduct && !altered[path] || gate.Has("inputs") && e != nil && e.Mode == tree.Link
		})
		if len(differing) > 0 {
			return gate, differing, nil
		}
	}
	return nil, nil, nil
}
