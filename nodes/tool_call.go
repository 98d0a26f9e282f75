package nodes

import (
	"cmp"
	"context"
	"fmt"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/internal/repo/proposal"
	"github.com/b3ubot/b3u/internal/repo/scratch"
	"github.com/b3ubot/b3u/internal/repo/tools"
	"github.com/b3ubot/b3u/scheduler"
)

// toolCall runs a command or a built-in tool.
type toolCall struct{}

func (toolCall) ports(n *dag.Node) ports {
	p := ports{product: logProduct, command: !n.Has("tool"), prompt: isAgent(n)}
	if tool := toolOf(n); tool != nil {
		p.effect = tool.Effect
	}
	if p.effect == tools.AppliesProposal {
		p.proposal = applier
	} else if n.Bool("propose") || isAgent(n) {
		p.proposal = proposer
	}
	p.writes = p.command && p.proposal != proposer || p.effect == tools.WritesFile || p.proposal == applier
	return p
}

func (toolCall) action(n *dag.Node) string {
	return cmp.Or(toolAction(n), commandAction(n), n.Text("prompt"))
}

func (toolCall) preflight(x *executor, n *dag.Node) error {
	if n.Has("tool") {
		return x.tools(n).CheckCall(builtinCall(n))
	}
	return x.commands.check(n)
}

func (toolCall) declare(w *wirings) scheduler.Kind {
	return scheduler.Kind{Reuser: reuser{}, Kind: dag.Kind{
		Keys: commandKeys(map[string]dag.KeyType{
			"tool": dag.Text, "args": dag.List, "text": dag.Text, "proposal": dag.NodeRef, "propose": dag.Bool,
			"advisory": dag.Bool, "service": dag.Bool, "ready": dag.Text,
			"agent": dag.Text, "prompt": dag.Text, "details": dag.Text, "provider": dag.Text, "files": dag.List, "turns": dag.Count,
			"draft": dag.Bool, "labels": dag.List, "reviewers": dag.List, "fork": dag.Bool,
		}),
		Evidence: []string{"exit", "log", "out.", "proposal", "files", "conflict", "decision", "overtook", "altered", keyKey, outputsKey, cachedKey, unsureKey, exceptKey, doubtsKey, editedByKey, undoneKey,
			"provider", "turns", "tokens_in", "tokens_out", "cost", "needs_tokens", "needs_cost", "feedback"},
		Check: func(g *dag.Graph, n *dag.Node, fault report) { checkToolCall(w, g, n, fault) },
	}}
}

func checkToolCall(w *wirings, g *dag.Graph, n *dag.Node, fault report) {
	if given := present(n, "run", "script", "tool", "agent"); len(given) != 1 {
		fault("", n.ID+" needs exactly one of `run`, `script` and `tool`, or `agent`")
		return
	}
	checkAgent(n, fault)
	checkRequestKeys(n, fault)
	if !n.Has("tool") {
		for _, key := range present(n, "args", "text", "proposal") {
			fault(key, "`"+key+"` goes with `tool`; a command's arguments belong in `run`")
		}
		checkCommandKeys(n, fault)
		checkFileKeys(w, g, n, fault)
		checkService(n, fault)
		return
	}
	for _, key := range present(n, "dir", "env", "path", "sandbox", "network", "propose", "service", "ready", "inputs", "outputs", "cache") {
		fault(key, "`"+key+"` goes with `run` or `script`, not with `tool`")
	}
	checkBuiltin(w, g, n, fault)
}

func (toolCall) run(ctx context.Context, x *executor, t *scheduler.Task) scheduler.Result {
	switch {
	case applies(t.Node):
		return runApply(ctx, x, t)
	case portsOf(t.Node).effect == tools.Commits:
		return runOnWritten(ctx, x, t, runBuiltin)
	case t.Node.Has("tool"):
		return runBuiltin(ctx, x, t)
	case isAgent(t.Node):
		return runAgent(ctx, x, t)
	case proposes(t.Node):
		return runProposer(ctx, x, t)
	case isService(t.Node):
		return runWatchedService(ctx, x, t)
	}
	return runOnWritten(ctx, x, t, runCommand)
}

// runCommand runs a command in the workspace.
func runCommand(ctx context.Context, x *executor, t *scheduler.Task) scheduler.Result {
	ran, err := x.commands.run(ctx, t, nil)
	return x.commands.result(t, ran, err)
}

// runProposer runs a command in a scratch copy, and offers what it changed there.
func runProposer(ctx context.Context, x *executor, t *scheduler.Task) scheduler.Result {
	copied, err := x.commands.scratchCopy(ctx, t.Node)
	if err != nil {
		return scheduler.Result{Err: err}
	}
	defer copied.Remove() //nolint:errcheck // the next run sweeps what is left
	feedback, err := x.rewinds.feedbackText(t)
	if err != nil {
		return scheduler.Result{Err: err}
	}
	ran, err := x.commands.runWith(ctx, t, copied, feedback)
	result := x.commands.result(t, ran, err)
	if result.Err != nil {
		return result
	}
	return offerChanges(x, copied, x.rules(), result)
}

// offerChanges adds to a result the proposal of what was changed in a copy.
func offerChanges(x *executor, copied *scratch.Copy, rules proposal.Rules, result scheduler.Result) scheduler.Result {
	var p *proposal.Proposal
	files, err := copied.Changes()
	if err == nil {
		p, err = proposal.FromFiles(x.files, files, rules)
	}
	if err != nil {
		result.Err = fmt.Errorf("its changes cannot be proposed, so nothing was written: %w", err)
		result.Cause = CauseInvalid
		return result
	}
	offered, err := x.store.putProposal(p)
	result.Evidence, result.Err = append(result.Evidence, offered...), err
	return result
}
