package nodes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/dagmodel"
	"github.com/b3ubot/b3u/internal/library/agent"
	"github.com/b3ubot/b3u/internal/library/gateway"
	"github.com/b3ubot/b3u/internal/repo/scratch"
	"github.com/b3ubot/b3u/internal/repo/tools"
	"github.com/b3ubot/b3u/internal/sys/text"
	"github.com/b3ubot/b3u/pal"
	"github.com/b3ubot/b3u/scheduler"
)

const (
	defaultAgentTurns = 100
	// agentIdle leaves an agent time for a long test run between two requests.
	agentIdle = 30 * time.Minute
)

// Agent is a coding agent that a node's `agent` can name.
type Agent struct {
	// Command is its program and arguments.
	Command []string
	// API is pal.APIAnthropic or pal.APIOpenAI.
	API string
	// Env holds further NAME=value pairs for it.
	Env []string
}

// isAgent reports whether n runs a coding agent.
func isAgent(n *dag.Node) bool { return n.Kind == ToolCall && n.Has("agent") }

// CallsProvider reports whether a node of the five kinds calls a provider, itself or
// through an agent.
func CallsProvider(n *dag.Node) bool { return portsOf(n).prompt }

// agentKeys are those of a tool_call that only an agent has.
var agentKeys = [...]string{"prompt", "details", "provider", "files", "turns"}

func checkAgent(n *dag.Node, fault report) {
	if !isAgent(n) {
		for _, key := range present(n, agentKeys[:]...) {
			fault(key, "`"+key+"` goes with `agent`, or on a provider_run")
		}
		return
	}
	if strings.TrimSpace(n.Text("prompt")) == "" {
		fault("prompt", n.ID+" needs a `prompt`, the agent's task")
	}
	for _, key := range present(n, "sandbox", "propose") {
		if !n.Bool(key) {
			fault(key, "an agent always works in the sandbox, and its work is always a proposal; remove `"+key+"`")
		}
	}
	for _, key := range present(n, "service", "inputs", "outputs", "cache") {
		fault(key, "`"+key+"` goes with `run` or `script`, not with `agent`")
	}
	if n.Count("turns", 1) == 0 {
		fault("turns", "turns must be at least 1")
	}
	checkGlobs(n, "files", fault)
}

// agentRun is an agent that is ready to start.
type agentRun struct {
	agent.Agent
	client *pal.Client
	model  string
}

// agentFor finds n's agent, its program and a provider that speaks its API.
func (x *executor) agentFor(n *dag.Node) (a agentRun, err error) {
	if a.Agent, err = agent.Find(n.Text("agent"), x.Agents); err != nil {
		return a, err
	}
	if x.ExploreForbiddenBy != "" {
		return a, fmt.Errorf("%s says `explore: false`, and an agent reads what files it likes; use a model with named files, or change that line", x.ExploreForbiddenBy)
	}
	advice := fmt.Sprintf("the agent %s needs a provider of type %s, since b3u never reads a login; define one under `providers` and pass --provider NAME, "+
		"or, with a Claude subscription, use `--provider claude-code --explore` in place of an agent", a.Name, a.API)
	a.client, err = x.providers.client(n)
	if a.client == nil {
		return a, fmt.Errorf("%w; %s", err, advice)
	}
	var api string
	if forwarder, is := a.client.Forwarder(); is {
		api, a.model = forwarder.Target()
	}
	if api == "" || api != a.API {
		return a, fmt.Errorf("provider %s is of another type: %s", a.client.Name(), advice)
	}
	if err != nil { // the provider is the right one, but cannot be held to a limit
		return a, err
	}
	program, err := a.Program()
	if err != nil {
		return a, err
	}
	a.Command = append([]string{program}, a.Command[1:]...)
	return a, nil
}

// settingsFor returns what leads the agent to a gateway.
func (a agentRun) settingsFor(key string) func(url string) (args, env []string) {
	return func(url string) (args, env []string) {
		if a.Settings != nil {
			args, env = a.Settings(url, a.model)
		}
		if a.API == pal.APIAnthropic {
			return args, append(env, "ANTHROPIC_BASE_URL="+url, "ANTHROPIC_API_KEY="+key)
		}
		return args, append(env, "OPENAI_BASE_URL="+url+"/v1", "OPENAI_API_KEY="+key)
	}
}

// runAgent runs an agent in a copy of its own, and offers what it changed there.
func runAgent(ctx context.Context, x *executor, t *scheduler.Task) scheduler.Result {
	a, err := x.agentFor(t.Node)
	if err != nil {
		return scheduler.Result{Err: err, Final: true}
	}
	copied, err := x.tools(t.Node).AgentCopy(ctx)
	if err != nil {
		return scheduler.Result{Err: err}
	}
	defer copied.Remove() //nolint:errcheck // the next run sweeps what is left
	command, warnings, err := agentCommand(ctx, x, t, copied)
	if err != nil {
		return scheduler.Result{Err: err}
	}
	command.Argv, command.Env = a.Command, slices.Concat(a.Env, command.Env)
	result := a.run(ctx, x, t, command, warnings)
	if result.Err == nil {
		result = offerAgentsWork(x, t, copied, result)
	}
	// A candidate that fails by itself drops out, and the others go on.
	if slices.Contains([]scheduler.Cause{CauseExit, CauseInvalid, CauseNoChange}, result.Cause) && x.wirings.of(t.Graph).competes(t.Node) {
		return scheduler.Result{Evidence: result.Evidence.With("reason", firstLine(result.Err.Error()))}
	}
	return result
}

// agentCommand writes the task, and brings the copy to where the agent left off.
func agentCommand(ctx context.Context, x *executor, t *scheduler.Task, copied *scratch.Copy) (command tools.Command, warnings []string, err error) {
	done := func(pred *dag.Node) (dagmodel.Evidence, bool) { return t.Evidence(pred), informs(t.State, pred) }
	request, err := x.requests.compose(ctx, t.State, t.Node, done, t.Feedback, false)
	if err != nil {
		return command, nil, err
	}
	var task []string
	for _, entry := range request.Context {
		task = append(task, entry.Text)
	}
	if last := x.rewinds.lastProposal(t); last != nil {
		state := "The files hold your last proposal, which was not accepted. Go on from there."
		if applyToCopy(ctx, copied, last) != nil {
			state = "Files have changed since your last proposal, so they do not hold it. Make the whole change again."
		}
		task = append(task, state)
	}
	if command, warnings, err = x.commands.prepare(t, copied); err == nil {
		command.Feedback, err = x.rewinds.feedbackText(t)
	}
	command.Agent = &tools.Agent{Task: text.Paragraphs(task...) + "\n"}
	return command, warnings, err
}

// run runs the command behind a gateway, which may stop it.
func (a agentRun) run(ctx context.Context, x *executor, t *scheduler.Task, command tools.Command, warnings []string) scheduler.Result {
	surface, log := x.tools(t.Node), conversationLog(t, x.store)
	running, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var refused string
	settled := log.Spent()
	// Requests that are under way are on record by an estimate, which stands after a kill.
	charge := func(a pal.Attempt, underWay pal.Spend) error {
		settled = settled.Add(a.Spend)
		return log.Charge(a, settled.Add(underWay))
	}
	g := gateway.New(gateway.Options{
		Client: a.client, Meters: []*pal.Meter{x.providers.meter, x.providers.shared}, Charge: charge, Stop: stop,
		Origin: pal.Origin{Workspace: x.requests.workspace, Graph: x.graph, Node: t.Node.ID}, Turns: t.Node.Count("turns", defaultAgentTurns), Idle: agentIdle,
		Refused: func(route string, why error) error {
			refused = fmt.Sprintf("a request of the agent's (%.80s) was refused: %s", text.VisibleLine(route), surface.Procs.Mask([]byte(why.Error())))
			return surface.RefusedRequest(route, why)
		},
	})
	command.Agent.Gateway, command.Agent.Settings = g, a.settingsFor(g.Key())
	ran, err := surface.Run(running, command)
	turns, failure := g.Close()
	stopped := context.Cause(running)
	if ran.Warnings = append(warnings, ran.Warnings...); refused != "" && stopped == nil {
		ran.Warnings = append(ran.Warnings, refused)
	}
	result := x.commands.result(t, ran, err)
	result.Evidence = slices.Concat(result.Evidence, fields("provider", a.client.Name(), "turns", strconv.Itoa(turns)), spendEvidence(log.Spent()))
	switch {
	case ctx.Err() != nil:
	case stopped != nil:
		return stoppedAgent(x, result, stopped)
	case result.Err != nil && failure != nil:
		result.Err, result.Cause = fmt.Errorf("%w, after %w", result.Err, failure), CauseProvider
	case result.Err != nil && refused != "":
		result.Err = fmt.Errorf("%w; %s", result.Err, refused)
	}
	return result
}

func stoppedAgent(x *executor, result scheduler.Result, cause error) scheduler.Result {
	result.Err = fmt.Errorf("the agent was stopped, and its work dropped: %w", cause)
	failure, classified := errors.AsType[*pal.Error](cause)
	switch {
	case errors.Is(cause, gateway.ErrOutOfTurns):
		result.Err, result.Cause = fmt.Errorf("%w; raise the node's `turns`, or give it a smaller task", result.Err), CauseExit
	case errors.Is(cause, gateway.ErrIdle):
		result.Cause = CauseExit
	default:
		result.Evidence = append(result.Evidence, budgetNeeded(cause, x.Limit)...)
		result.Cause, result.Final = cmp.Or(causeOf(cause), CauseProvider), errors.Is(cause, pal.ErrBudget) || classified && !failure.Transient
	}
	return result
}

func offerAgentsWork(x *executor, t *scheduler.Task, copied *scratch.Copy, result scheduler.Result) scheduler.Result {
	rules := x.rules()
	rules.Allowed, _ = x.rewinds.revision.scope(t.State, t.Node, t.Feedback)
	offered := offerChanges(x, copied, rules, result)
	if offered.Err == nil && offered.Evidence.Get("proposal") == noChange() {
		result.Err, result.Cause = errors.New("the agent ended without a change; tell it more"), CauseNoChange
		return result
	}
	return offered
}

// addAgentRules ends an agent's task, in place of a model's reply format.
func addAgentRules(r *request) {
	rules := "Make the change by editing the files in the current folder. It is a copy with no git history, and a person will review what you changed. " +
		"Nobody can answer questions. Leave no temporary files behind."
	if len(r.Policy.Files) > 0 {
		rules += "\nChange only these files: " + dagmodel.QuoteList(r.Policy.Files)
	}
	r.add(pal.System, "rules", rules)
}
