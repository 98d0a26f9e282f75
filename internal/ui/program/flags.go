package program

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/b3ubot/b3u/internal/app/request"
)

// RunFlags gives cmd the flags that make a request. A flag that is named like one of
// request.Settings needs nothing more to be stored, resumed and sent to a fleet.
func RunFlags(cmd *cobra.Command) {
	ResumeFlags(cmd)
	cmd.Flags().Bool("fresh", false, "start a new run of the whole graph")
}

// ResumeFlags is RunFlags for a command that never starts a new run.
func ResumeFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.IntP("jobs", "j", 0, "run `N` nodes at once (default: the number of processors, at least 4)")
	flags.BoolP("yes", "y", false, "approve gates; never a rejected proposal, a once node or anything destructive")
	flags.Bool("wait", false, "stay for decisions made elsewhere, rather than exit 3")
	flags.BoolP("keep-going", "k", false, "let independent branches go on after a failure")
	flags.Bool("dry-run", false, "say what would run and be sent, and why; write nothing")
	flags.String("provider", "", "use the provider `NAME` for every provider_run")
	flags.Int64("max-tokens", 0, "halt before the run has used more than `N` tokens, over all its resumes")
	flags.Float64("max-cost", 0, "halt before the run has cost more than `USD`, over all its resumes")
	flags.String("metrics-addr", "", "serve Prometheus metrics at `HOST:PORT` during the run")
	flags.String("metrics-file", "", "write Prometheus metrics to `FILE`, for node_exporter's textfile collector")
	flags.StringArray("metrics-label", nil, "add the label `NAME=VALUE` to every series, to keep jobs apart; may be repeated")
	contextFlags(flags)
	CompileFlags(cmd)
}

// StreamFlag belongs to a command that runs one graph.
func StreamFlag(cmd *cobra.Command) {
	cmd.Flags().Bool("stream", false, "print commands' output as it comes, each line with its node")
}

// CompileFlags shape the graph that a step or an instruction compiles to.
func CompileFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	exploreFlag(flags)
	flags.String("agent", "", "have the coding agent `NAME` make the change, confined, in place of the model")
	flags.Bool("rehearse", false, "run the gates on each proposal, in a sandboxed copy, before its review")
	flags.Int("repairs", 0, "let a red gate send the work back to the provider up to `N` times (a red verify: 2 unless set)")
	flags.Int("candidates", 1, "have `N` proposals compete for each review")
	flags.String("candidate-providers", "", "have the candidates take these providers in turn (`NAME,NAME`)")
	flags.StringArray("protect", nil, "refuse any proposal that changes a file matching `GLOB`; may be repeated")
}

// ProviderFlags belong to a move that asks a provider once.
func ProviderFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.String("provider", "", "use the provider `NAME`")
	flags.Int64("max-tokens", 0, "use at most `N` tokens")
	flags.Float64("max-cost", 0, "spend at most `USD`")
	contextFlags(flags)
	exploreFlag(flags)
}

func contextFlags(flags *pflag.FlagSet) {
	flags.Int("max-files", 0, "show the model at most `N` files to begin with (default 8)")
	flags.Int("max-chars", 0, "show at most `N` characters of a file at once (default 20000)")
}

func exploreFlag(flags *pflag.FlagSet) {
	flags.Bool("explore", false, "let the model search and read any file that is not secret or ignored")
}

// Request returns what cmd's flags and the environment ask for. It names no target,
// and a flag that cmd lacks counts as not given.
func (p *Program) Request(cmd *cobra.Command) request.Request {
	given := map[string]string{}
	cmd.Flags().Visit(func(f *pflag.Flag) {
		given[f.Name] = f.Value.String()
		if list, is := f.Value.(pflag.SliceValue); is {
			given[f.Name] = strings.Join(list.GetSlice(), ",")
		}
	})
	on := func(name string) bool { return given[name] == "true" }
	r := request.Request{
		Options: request.Options{Yes: on("yes"), KeepGoing: on("keep-going"), Fresh: on("fresh"), DryRun: on("dry-run")},
		Wait:    on("wait"), Stream: on("stream"), Watch: on("watch"), FailFast: on("fail-fast"), Variables: request.Variables(),
		ConfigFile: p.ConfigFile, MetricsAddr: given["metrics-addr"], MetricsFile: given["metrics-file"],
	}
	if given["metrics-label"] != "" {
		r.MetricsLabels = cmd.Flags().Lookup("metrics-label").Value.(pflag.SliceValue).GetSlice()
	}
	r.Parallel, _ = strconv.Atoi(given["parallel"]) // 0 if it was not given
	maps.DeleteFunc(given, func(name, _ string) bool { return !slices.Contains(request.Settings(), name) })
	r.Flags = given
	return r
}

// Given spells out those of the named flags that were given, for a printed command.
func Given(flags *pflag.FlagSet, names ...string) (words []string) {
	flags.Visit(func(f *pflag.Flag) {
		switch {
		case !slices.Contains(names, f.Name):
		case f.NoOptDefVal != "" && f.NoOptDefVal == f.Value.String():
			words = append(words, "--"+f.Name)
		default:
			words = append(words, "--"+f.Name+"="+f.Value.String())
		}
	})
	return words
}
