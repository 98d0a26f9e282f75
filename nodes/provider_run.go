package nodes

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/dagmodel"
	"github.com/b3ubot/b3u/internal/library/conversation"
	"github.com/b3ubot/b3u/internal/repo/proposal"
	"github.com/b3ubot/b3u/internal/repo/reply"
	"github.com/b3ubot/b3u/internal/sys/text"
	"github.com/b3ubot/b3u/pal"
	"github.com/b3ubot/b3u/scheduler"
)

// providerRun asks a model, and turns its reply into a proposal.
type providerRun struct{}

func (providerRun) ports(n *dag.Node) ports {
	p := ports{product: replyProduct, prompt: true}
	if !strings.EqualFold(n.Text("expect"), "text") && !expectsJSON(n) {
		p.proposal = proposer
	}
	return p
}

func (providerRun) action(n *dag.Node) string { return n.Text("prompt") }

// preflight leaves providers to be checked once for the whole plan.
func (providerRun) preflight(x *executor, n *dag.Node) error { return x.allowExploring(n, "explore") }

// allowExploring refuses a node that has the key, if that is forbidden.
func (o Options) allowExploring(n *dag.Node, key string) error {
	if !n.Bool(key) || o.ExploreForbiddenBy == "" {
		return nil
	}
	return fmt.Errorf("%s says `explore: false`, which forbids `%s = true`; name the files that the model needs and drop that key, or change that line", o.ExploreForbiddenBy, key)
}

func (providerRun) declare(*wirings) scheduler.Kind {
	return scheduler.Kind{Feeds: true, Kind: dag.Kind{
		Keys:     map[string]dag.KeyType{"prompt": dag.Text, "details": dag.Text, "provider": dag.Text, "expect": dag.Text, "advisory": dag.Bool, "files": dag.List, "explore": dag.Bool, "turns": dag.Count},
		Evidence: []string{"provider", "run_id", "request", "reply", "proposal", "files", "tokens_in", "tokens_out", "cost", "needs_tokens", "needs_cost", "feedback", doubtsKey, editedByKey, "turns", "transcript", outputPrefix},
		Check:    checkProvider,
	}}
}

func checkProvider(_ *dag.Graph, n *dag.Node, fault report) {
	if strings.TrimSpace(n.Text("prompt")) == "" {
		fault("prompt", n.ID+" needs a `prompt`")
	}
	switch expect := strings.ToLower(n.Text("expect")); {
	case n.Has("expect") && expect != "text" && expect != "json" && expect != "proposal":
		fault("expect", "expect is `proposal` (the default), `text` or `json`")
	case !proposes(n) && n.Has("files"):
		fault("files", "`files` limits a proposal, and `expect = "+expect+"` makes none; to show files, name them on a context_assembly")
	}
	if n.Has("turns") && !n.Bool("explore") {
		fault("turns", "`turns` bounds exploring, so it needs `explore = true`")
	} else if n.Count("turns", 1) == 0 {
		fault("turns", "turns must be at least 1")
	}
	checkGlobs(n, "files", fault)
}

func (k providerRun) run(ctx context.Context, x *executor, t *scheduler.Task) scheduler.Result {
	client, err := x.providers.client(t.Node)
	if err != nil {
		return scheduler.Result{Err: err, Final: true}
	}
	var transcript bytes.Buffer
	c := conversation.Conversation{
		Client: client, Meters: []*pal.Meter{x.providers.meter, x.providers.shared}, Log: conversationLog(t, x.store),
		Transcript: io.MultiWriter(&transcript, appendTo(x.store.logPath(t))),
	}
	done := func(pred *dag.Node) (dagmodel.Evidence, bool) { return t.Evidence(pred), informs(t.State, pred) }
	compose := func(original bool) (conversation.Prompt, error) {
		r, err := x.requests.compose(ctx, t.State, t.Node, done, t.Feedback, original)
		if err != nil {
			return conversation.Prompt{}, err
		}
		return r.Prompt, nil
	}
	var made dagmodel.Evidence
	var first doubtful
	answer, err := c.Run(ctx, compose, func(a conversation.Answer) (err error) {
		made, err = k.accept(ctx, x, t, a, &first)
		return err
	})
	if first.stands(err) {
		answer = first.answer
		made, err = x.store.putDoubted(first.proposal, first.doubts)
	}

	result := k.result(x, t, c.Log, answer, err)
	result.Evidence = slices.Concat(fields("provider", client.Name()), result.Evidence, made, spendEvidence(c.Log.Spent()))
	if transcript.Len() > 0 {
		digest, err := x.store.blobs.Put(transcript.Bytes())
		result.Evidence = append(result.Evidence, fields("turns", strconv.Itoa(answer.Turns), "transcript", digest)...)
		result.Err = cmp.Or(result.Err, err)
	}
	return result
}

// informs reports whether a prompt gets what a predecessor produced. The output of a
// failed command counts, for a handler or after an advisory failure.
func informs(s *scheduler.State, pred *dag.Node) bool {
	return s.Status(pred) == dag.Done || s.Status(pred) == dag.Failed && portsOf(pred).product == logProduct
}

// result classes how a conversation ended.
func (providerRun) result(x *executor, t *scheduler.Task, log conversation.Log, a conversation.Answer, err error) scheduler.Result {
	if is[conversation.CallError](err) { // the turns so far stay on record for the next attempt
		failure, classified := errors.AsType[*pal.Error](err)
		return scheduler.Result{
			Evidence: budgetNeeded(err, x.Limit), Err: err, Cause: cmp.Or(causeOf(err), CauseProvider),
			Final: errors.Is(err, pal.ErrBudget) || classified && !failure.Transient,
		}
	}
	result := scheduler.Result{Evidence: fields("run_id", a.RunID, "request", a.Request, "reply", a.Blob), Err: err}
	invalid, isInvalid := errors.AsType[*proposal.InvalidError](err)
	outOfTurns := errors.Is(err, conversation.ErrOutOfTurns)
	if err == nil || isInvalid || outOfTurns || is[*proposal.ConflictError](err) {
		result.Notes = log.Forget()
	}
	switch {
	case isInvalid && x.wirings.of(t.Graph).competes(t.Node): // it drops out, and the others go on
		result.Evidence, result.Err = result.Evidence.With("reason", "invalid twice: "+firstLine(invalid.Reason)), nil
	case outOfTurns && x.wirings.of(t.Graph).competes(t.Node):
		result.Evidence, result.Err = result.Evidence.With("reason", err.Error()), nil
	case outOfTurns || isInvalid && invalid.NoChange:
		result.Cause, result.Err = CauseNoChange, fmt.Errorf("%s\n%w", noChangeAdvice(x, t.Node, a, outOfTurns), err)
	}
	return result
}

// noChangeAdvice says why a model made no change, and what the person can do.
func noChangeAdvice(x *executor, n *dag.Node, a conversation.Answer, outOfTurns bool) string {
	wanted := a.Barred
	if !x.Context.Generated && !n.Bool("explore") {
		for _, r := range reply.Requests(a.Text) {
			wanted = append(wanted, text.VisibleLine(r.Verb+" "+r.Argument))
		}
	}
	allow := ", or let it look with `explore = true` on " + n.ID
	switch {
	case n.Bool("explore") || x.ExploreForbiddenBy != "":
		allow = ""
	case x.Context.Generated:
		allow = ", or let it look with --explore"
	}
	switch {
	case len(wanted) > 0:
		return fmt.Sprintf("the model asked for what it may not see (%.200s); name the files that it needs%s", strings.Join(wanted, ", "), allow)
	case outOfTurns:
		return "the model made no change; name the files that it needs, or say more about where the fault lies"
	}
	return "the model answered without a change; tell it more, or name the files that it needs" + allow
}

// accept judges an answer, and stores the proposal that it makes.
func (providerRun) accept(ctx context.Context, x *executor, t *scheduler.Task, a conversation.Answer, first *doubtful) (dagmodel.Evidence, error) {
	if expectsJSON(t.Node) {
		made, err := replyFields(a.Text)
		if err != nil {
			return nil, err
		}
		masked := x.surface.MaskOutputs(made)
		return x.commands.outputs.save(nil, t.Node, masked.Outputs, masked.Unmasked)
	} else if !proposes(t.Node) {
		return nil, nil
	}
	rules := x.rules()
	rules.Seen = a.Seen
	rules.Allowed, _ = x.rewinds.revision.scope(t.State, t.Node, t.Feedback)
	p, err := proposal.FromReply(x.files, a.Text, rules)
	if err != nil {
		return nil, err
	}
	return first.weigh(ctx, x.store, a, p)
}
