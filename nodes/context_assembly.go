package nodes

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/dagmodel"
	"github.com/b3ubot/b3u/internal/repo/tools"
	"github.com/b3ubot/b3u/scheduler"
)

// ContextOptions say how much of the workspace a model is shown. A limit of 0 is unset.
type ContextOptions struct {
	// MaxFiles and MaxChars hold where a node does not have those keys.
	MaxFiles, MaxChars int
	// OverrideFiles and OverrideChars make them hold even where it does.
	OverrideFiles, OverrideChars bool
	// Generated says that no person wrote the nodes. Then `max_files` only ever raises
	// MaxFiles, the project's conventions file, such as AGENTS.md, is sent too, and a model
	// that does not explore may read the rest of the files that it is shown in part.
	Generated bool
}

func (o ContextOptions) files(n *dag.Node) int {
	own := n.Count("max_files", 0)
	if o.Generated {
		own = max(own, o.MaxFiles)
	}
	return cmp.Or(contextLimit(own, o.MaxFiles, o.OverrideFiles), tools.DefaultMaxFiles)
}

func (o ContextOptions) chars(n *dag.Node) int {
	return cmp.Or(contextLimit(n.Count("max_chars", 0), o.MaxChars, o.OverrideChars), tools.DefaultMaxChars)
}

func contextLimit(own, configured int, override bool) int {
	if override {
		return cmp.Or(configured, own)
	}
	return cmp.Or(own, configured)
}

// contextAssembly reads part of the workspace for a model.
type contextAssembly struct{}

func (contextAssembly) ports(*dag.Node) ports     { return ports{product: contextProduct} }
func (contextAssembly) action(n *dag.Node) string { return n.Kind }
func (contextAssembly) preflight(x *executor, n *dag.Node) error {
	return x.allowExploring(n, "search")
}

func (contextAssembly) declare(*wirings) scheduler.Kind {
	return scheduler.Kind{Kind: dag.Kind{
		Keys: map[string]dag.KeyType{
			"intent": dag.Text, "files": dag.List, "search": dag.Bool, "max_files": dag.Count, "max_chars": dag.Count,
		},
		Evidence: []string{"files", "context", "shortened"},
		Check:    checkContext,
	}}
}

func checkContext(_ *dag.Graph, n *dag.Node, fault report) {
	checkCommas(n, "files", fault)
	for _, limit := range []string{"max_files", "max_chars"} {
		if n.Count(limit, 1) == 0 {
			fault(limit, limit+" must be at least 1")
		}
	}
	if n.Bool("search") && strings.TrimSpace(n.Text("intent")) == "" {
		fault("search", "`search` ranks files for `intent`; say there what the change is about")
	}
}

// probeRequest is what a context node asks for, with further files. The prompts
// that it serves help to choose the parts of long files.
func (o ContextOptions) probeRequest(n *dag.Node, further []string) tools.ProbeRequest {
	var prompts []string
	for _, reader := range append([]*dag.Node{n}, n.Succs...) {
		if prompt := reader.Text("prompt"); prompt != "" && !slices.Contains(prompts, prompt) {
			prompts = append(prompts, prompt)
		}
	}
	return tools.ProbeRequest{
		Intent: n.Text("intent"), Focus: strings.Join(prompts, "\n"), Files: slices.Concat(n.List("files"), further),
		Search: n.Bool("search"), Conventions: o.Generated, MaxFiles: o.files(n) + len(further), MaxChars: o.chars(n),
	}
}

func (contextAssembly) run(ctx context.Context, x *executor, t *scheduler.Task) scheduler.Result {
	probe, err := x.tools(t.Node).Probe(ctx, x.Context.probeRequest(t.Node, nil))
	if err != nil {
		return scheduler.Result{Err: err}
	}
	digest, err := x.store.putJSON(storedContext{blobVersion, probe})
	evidence := fields("files", strconv.Itoa(len(probe.Files)), "context", digest)
	if paths := probe.Shortened(); len(paths) > 0 {
		evidence = evidence.With("shortened", dagmodel.QuoteList(paths))
	}
	return scheduler.Result{Evidence: evidence, Err: err}
}
