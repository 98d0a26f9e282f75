package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/internal/app/setup"
	"github.com/b3ubot/b3u/internal/app/view"
	"github.com/b3ubot/b3u/internal/compile/ask"
	"github.com/b3ubot/b3u/internal/compile/pipeline"
	"github.com/b3ubot/b3u/internal/repo/proposal"
	"github.com/b3ubot/b3u/internal/repo/tools"
	"github.com/b3ubot/b3u/internal/sys/proc"
	"github.com/b3ubot/b3u/internal/sys/text"
	"github.com/b3ubot/b3u/nodes"
)

// maxEarlier bounds what a follow-up tells of the asks before it.
const maxEarlier = 40_000

// followUp is an ask that goes on from an earlier one.
type followUp struct {
	ask.Ask
	// repeats says that the earlier ask is this very follow-up, unfinished.
	repeats bool
	// kept and explores are the earlier ask's options.
	kept     choices
	explores bool
}

// newFollowUp reads what the earlier ask was asked and shown, and what came of it.
func newFollowUp(w *setup.Workspace, earlier Target, a ask.Ask) (f followUp, err error) {
	run, err := view.Load(earlier.Place)
	if err != nil {
		return f, err
	}
	c, err := earlier.compiler(w, false)
	if err != nil {
		return f, err
	}
	asked := slices.IndexFunc(run.Graph.Nodes, nodes.CallsProvider)
	shown, review, apply := run.Graph.Node("context"), run.Graph.Node("review"), run.Graph.Node("apply")
	if asked < 0 || shown == nil || review == nil || apply == nil {
		return f, fmt.Errorf("%s has been edited, so it cannot be followed up; leave --continue out", earlier.Path)
	}
	author := run.Graph.Nodes[asked]
	instruction, history := strings.TrimSpace(author.Text("prompt")), pipeline.WithoutCandidate(author.Text("details"))
	f = followUp{Ask: a, kept: c.kept, explores: author.Bool("explore"), repeats: history != "" && instruction == a.Instruction && run.Left() > 0}

	outcome, changed, err := askOutcome(w, run, author, review, apply)
	f.Earlier = text.Tail([]byte(text.Paragraphs(history, "This request follows up an earlier one, which was:\n"+instruction, outcome)), maxEarlier)
	f.Files = union(a.Files, shown.List("files"), changed)
	return f, err
}

// askOutcome tells a model what came of an ask, and returns the files that it changed.
func askOutcome(w *setup.Workspace, run *view.View, author, review, apply *dag.Node) (outcome string, changed []string, err error) {
	digest := cmp.Or(run.Evidence(apply).Get("proposal"), run.Evidence(review).Get("proposal"), run.Evidence(author).Get("proposal"))
	if digest == "" {
		said, _ := run.Output(author) // it may have failed before any reply
		return strings.TrimSpace("It led to no change. Your reply was:\n" + cmp.Or(text.Tail(said, maxEarlier/4), "(none)")), nil, nil
	}
	stored, err := run.Place.Blobs().Get(digest)
	if err != nil {
		return "", nil, err
	}
	p, err := proposal.Decode(stored)
	if err != nil {
		return "", nil, err
	}
	surface, err := tools.Open(w.Root, nil, tools.Policy(w.Options().Policy), nil)
	if err != nil {
		return "", nil, err
	}
	defer func() { err = errors.Join(err, surface.Close()) }()
	outcome = "Its change was NOT applied, so propose all that is needed, against the files as shown."
	if run.Status(apply) == dag.Done {
		outcome = "Its change was applied, so propose only what is still needed."
	} else if reason := run.Evidence(review).Get("reason"); reason != "" && run.Status(review) == dag.Declined {
		outcome += " A reviewer rejected it: " + reason + "."
	}
	diff, changed, err := surface.Reader().Diff(proc.With(context.Background(), surface.Procs), p)
	return outcome + " The change was:\n" + text.Head(diff, maxEarlier/2), changed, err
}
