package nodes

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/dagmodel"
	"github.com/b3ubot/b3u/internal/repo/forge"
	"github.com/b3ubot/b3u/internal/repo/tools"
	"github.com/b3ubot/b3u/scheduler"
)

// Forge is a server that `tool = pull_request` may open requests on.
type Forge struct {
	// Type is github, gitlab or gitea.
	Name, Type string
	// URL is its web address, without a slash at the end.
	URL string
	// TokenEnv names the variable that holds the token. List it in Policy.SecretEnv too.
	TokenEnv string
}

func publishes(n *dag.Node) bool { return portsOf(n).effect == tools.OpensRequest }

func checkRequestKeys(n *dag.Node, fault report) {
	if !publishes(n) {
		for _, key := range present(n, "draft", "labels", "reviewers", "fork") {
			fault(key, "`"+key+"` goes with `tool = pull_request`")
		}
	}
}

// nameList reads a list of labels or reviewers, which people also write with commas.
func nameList(n *dag.Node, key, prefix string) (names []string) {
	for name := range strings.SplitSeq(strings.Join(n.List(key), ","), ",") {
		if name = strings.TrimPrefix(strings.TrimSpace(name), prefix); name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

func pullRequestOf(ctx context.Context, x *executor, t *scheduler.Task) *tools.PullRequest {
	n := t.Node
	r := &tools.PullRequest{Draft: n.Bool("draft"), Fork: n.Bool("fork"), Labels: nameList(n, "labels", ""), Reviewers: nameList(n, "reviewers", "@")}
	for _, f := range x.Forges {
		r.Forges = append(r.Forges, forge.Server(f))
	}
	r.Verdicts = func(commit string) (string, []string, error) { return listVerdicts(ctx, x, t, commit) }
	return r
}

// Delivery is what a run has done to its repository.
type Delivery struct {
	// Changed says that it has written or committed a change, or has a pull request.
	Changed bool
	// URL and Number are those of its last pull request, and Repository is the web address
	// of the repository that holds it.
	URL, Repository string
	Number          int
	// Skipped says why that request was left as it was, such as that it is closed.
	Skipped string
}

// This note is set once the run has made a commit.
const madeCommitNote = "made-commit"

// Delivery reads the outcome of the run that r shows.
func (r *Reader) Delivery() (o Delivery) {
	for _, n := range r.state.Graph.Order() {
		if !n.Has("tool") || !publishes(n) || r.state.Evidence(n).Get(outputPrefix+"url") == "" {
			continue
		}
		output := func(name string) string {
			value, _ := r.store.stored(dagmodel.Field{Key: outputPrefix + name, Value: r.state.Evidence(n).Get(outputPrefix + name)}) // "" if it is lost
			return strings.Clone(value)
		}
		o.URL, o.Repository = output("url"), output("repository")
		o.Number, _ = strconv.Atoi(output("number"))
		if o.Skipped = ""; r.state.Status(n) == dag.Skipped {
			o.Skipped = strings.Clone(r.state.Evidence(n).Get("reason"))
		}
	}
	o.Changed = o.URL != "" || r.state.Note(madeCommitNote) != "" ||
		slices.ContainsFunc(WrittenFiles(r.state), func(f Written) bool { return f.Hash != f.Base })
	return o
}
