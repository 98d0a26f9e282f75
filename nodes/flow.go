package nodes

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/internal/sys/text"
	"github.com/b3ubot/b3u/scheduler"
)

// addFlow gives a kind what the scheduler's rules for handlers, services and advisory
// failures need to know, and the checks of those keys.
func addFlow(d *scheduler.Kind, w *wirings, out *outputs) {
	check := d.Check
	d.Check = func(g *dag.Graph, n *dag.Node, fault report) {
		checkWhen(n, fault)
		checkOn(n, fault)
		check(g, n, fault)
	}
	d.Warn = func(g *dag.Graph, n *dag.Node, warn report) {
		warnOfIdleKeys(n, warn)
		if portsOf(n).command {
			warnOfVariables(w, g, n, warn)
			warnOfUnexpanded(g, n, warn)
		}
	}
	d.Command = func(n *dag.Node) bool { return portsOf(n).command }
	d.Advisory, d.Service, d.ResolveValue = mayFail, isService, out.value
	// What makes or rehearses a proposal works on a copy, and an approval may rest on it.
	d.Repeats = worksInPlace
}

// mayFail reports whether n's failure stops nothing. An advisory gate is different: it
// is done whatever its verdict.
func mayFail(n *dag.Node) bool { return n.Bool("advisory") && kindOf(n) != nil && !portsOf(n).verdict }

// checkWhen refuses a value that the evidence cannot have when n is ready, since
// the node would be skipped every time and without a word.
func checkWhen(n *dag.Node, fault report) {
	for _, c := range n.When.Comparisons() {
		if c.Node == nil {
			continue
		}
		if strings.HasPrefix(c.Key, outputPrefix) && portsOf(c.Node).prompt && !expectsJSON(c.Node) {
			fault("when", c.Node.ID+" sets no outputs; with `expect = json`, the fields of its reply become them")
		}
		if c.Value == "" || c.Negated || c.Pattern != nil || n.On != "" && c.Key != "verdict" {
			continue
		}
		possible := map[string][]string{"status": {"done", "skipped"}, "verdict": {"pass", "fail"}, "decision": {"approved"}}[c.Key]
		if c.Key == "status" && mayFail(c.Node) {
			possible = append(possible, "failed")
		}
		if possible != nil && !slices.Contains(possible, c.Value) {
			fault("when", "by the time "+n.ID+" is ready, @"+c.Key+" can only be "+strings.Join(possible, " or ")+
				"; to act on a failed check, make it an oracle_gate with `advisory = true` and test its verdict, or give "+n.ID+" `on = failure`")
		}
	}
}

// checkOn keeps a failed check or a rejection from being passed by what writes or publishes.
func checkOn(n *dag.Node, fault report) {
	if tool := toolName(n); n.On != "" && (applies(n) || strings.HasPrefix(tool, "git_") || publishes(n)) {
		key := present(n, "on", "undoes")[0]
		fault(key, "`"+key+"` would let `tool = "+tool+"` run past a failed check or a rejection; remove it")
	}
}

// warnOfIdleKeys names keys that do nothing on a node which only waits for a person.
func warnOfIdleKeys(n *dag.Node, warn report) {
	if role := portsOf(n).proposal; role != approver && role != chooser {
		return
	}
	for _, key := range present(n, "timeout", "retries", "pool", "lock") {
		warn(key, "`"+key+"` does nothing on a human_gate, which holds nothing while it waits, and waits until a person decides; remove it")
	}
}

func warnOfVariables(w *wirings, g *dag.Graph, n *dag.Node, warn report) {
	names := func(text string) bool { return strings.Contains(text, "B3U_") }
	if !slices.ContainsFunc(argvOf(n), names) && !names(n.Text("script")) && !names(n.Text("ready")) {
		return
	}
	mentioned := mentions(n, nil)
	for _, variable := range slices.Sorted(maps.Keys(mentioned)) {
		if !w.of(g).comesFromAbove(variable, n) {
			warn(append(present(n, "run", "script"), "")[0], w.of(g).notFromAbove(variable, n))
		}
	}
}

// warnOfUnexpanded finds words in `run` that were meant for a shell.
func warnOfUnexpanded(g *dag.Graph, n *dag.Node, warn report) {
	argv := n.List("run")
	if len(argv) == 0 {
		return
	}
	if slices.ContainsFunc(argv, func(word string) bool { return strings.Contains(word, "$B3U_") }) && !slices.ContainsFunc(argv, isInterpreter) {
		warn("run", "nothing is expanded in `run`, so "+path.Base(argv[0])+" gets a $B3U_ variable's name and not its value; use `script`")
		return
	}
	// A compiled graph has lost the quotes that a person wrote, so the compiler of templates warns by itself.
	for _, key := range n.Source.Keys {
		if key.Name != "run" || g.Compiled != "" {
			continue
		}
		if cause := text.Unexpanded(key.Value, argv); cause != "" {
			warn("run", "run: "+cause)
		}
	}
}
