package nodes

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/internal/repo/tree"
	"github.com/b3ubot/b3u/internal/sys/text"
	"github.com/b3ubot/b3u/scheduler"
)

// listVerdicts writes, in Markdown, what the gates above a request said. It says so where
// one of them judged other bytes than the commit has. Only the warnings name those files,
// since they are not published.
func listVerdicts(ctx context.Context, x *executor, t *scheduler.Task, commit string) (body string, warnings []string, err error) {
	var list strings.Builder
	overtaken := overtakenByEvidence(t.State)
	for _, gate := range t.Graph.Order() {
		e := t.Evidence(gate)
		verdict, judged := map[string]string{"pass": "passed", "fail": "failed"}[e.Get("verdict")]
		if !judged || !portsOf(gate).verdict || isBaseline(gate) || !t.Graph.IsAncestor(gate, t.Node) {
			continue
		}
		if rehearses(gate) {
			if t.Note(appliedNote+e.Get("proposal")) == "" {
				continue
			}
			verdict += " in a rehearsal"
		}
		uncommitted, other, err := x.verdicts.beyondCommit(ctx, t.State, gate, commit)
		switch {
		case err != nil:
			return "", nil, fmt.Errorf("cannot tell whether %s judged commit %.12s: %w", gate.ID, commit, err)
		case len(uncommitted) > 0:
			verdict = "did not judge this commit; it " + verdict + " with uncommitted changes"
			warnings = append(warnings, gate.ID+" judged uncommitted changes to "+text.FirstFew(uncommitted)+", which are not pushed; commit them or take them out, and run again")
		case !rehearses(gate) && (overtaken[gate] || overtakenHere(t.State, gate)):
			verdict += ", before later changes"
		case len(other) > 0:
			verdict += ", but on other files than these"
			warnings = append(warnings, gate.ID+" did not judge "+text.FirstFew(other)+" as in this commit; to have that done, put a gate after the last change")
		}
		fmt.Fprintf(&list, "\n- %s %s: %s", codeSpan(gate.ID), verdict, codeSpan(text.Head(Action(gate), 200)))
	}
	if list.Len() == 0 {
		return "", nil, nil
	}
	return "Checks run by b3u:\n" + list.String(), warnings, nil
}

// beyondCommit returns the files that a gate judged otherwise than a commit has them: those
// that are still uncommitted, and the others. By-products, outputs and what git ignores
// do not count.
func (v verdicts) beyondCommit(ctx context.Context, s *scheduler.State, gate *dag.Node, commit string) (uncommitted, other []string, err error) {
	sel := v.judgedSelection(s, gate)
	committed, err := v.tree.Commit(ctx, commit, sel)
	if err != nil || committed.Digest() == s.Evidence(gate).Get("tree") && !rehearses(gate) {
		return nil, nil, err
	}
	now, err := v.tree.Snapshot(ctx, sel)
	if err != nil {
		return nil, nil, err
	}
	_, judged := v.judgedFiles(s, gate)
	if judged == nil { // a verdict that is not outdated is about the present files
		judged = now
	}
	differing, dirty := tree.CompareInGit(judged, committed).Paths(), tree.CompareInGit(now, committed).Paths()
	if rehearses(gate) { // its list of files is from before the proposal
		written := func(path string) bool { return wroteFile(s, path) }
		differing = slices.DeleteFunc(differing, written)
		differing = append(differing, slices.DeleteFunc(slices.Clone(dirty), func(path string) bool { return !written(path) })...)
	}
	made, outputs := v.byProducts(s), v.wirings.of(s.Graph).outputs()
	var added []string
	for _, path := range differing {
		_, isDirty := slices.BinarySearch(dirty, path)
		switch e := committed.Find(path); {
		case gate.Has("inputs") && e != nil && e.Mode == tree.Link: // there, a link stands for its target
		case made.explain(s, gate, path, now.Find(path)) && (e == nil || !isDirty), e == nil && outputs.declares(path):
		case !isDirty:
			other = append(other, path)
		default:
			if uncommitted = append(uncommitted, path); e == nil && gate.Has("inputs") {
				added = append(added, path)
			}
		}
	}
	ignored, err := v.tree.Ignored(ctx, added) // only `inputs` take such files in
	slices.Sort(ignored)
	return slices.DeleteFunc(uncommitted, func(path string) bool {
		_, is := slices.BinarySearch(ignored, path)
		return is
	}), other, err
}

// codeSpan keeps one line from being read as Markdown, or as a mention of somebody.
func codeSpan(line string) string {
	fence, space := "`", ""
	for strings.Contains(line, fence) {
		fence, space = fence+"`", " "
	}
	return fence + space + text.VisibleLine(line) + space + fence
}
