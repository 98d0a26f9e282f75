package cli

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/b3ubot/b3u/internal/app/scaffold"
	"github.com/b3ubot/b3u/internal/ui/console"
	"github.com/b3ubot/b3u/internal/ui/program"
)

type initFlags struct {
	example, yes bool
	provider     string
}

func (a *app) initCommand() *cobra.Command {
	var f initFlags
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Write b3u.yaml and a gate script, and find a provider",
		Long: `Write b3u.yaml and scripts/oracle_gate.sh for the Go, Node, Rust, Python or make
project in the workspace. A file that exists is kept as it is. Where no check is
found, the gate fails until you write one.

If no provider is chosen, b3u looks for Ollama, llama.cpp, an API key in the
environment and Claude Code, and adds the one that you pick to your own
configuration file. Without a terminal it looks only with --yes or --provider.`,
		Example: `  b3u init
  b3u init --provider ollama
  b3u -C demo init --example`,
		Args: program.Takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			write := scaffold.Init
			if f.example {
				write = scaffold.Example
				if err := os.MkdirAll(a.Dir, 0o755); err != nil {
					return fmt.Errorf("%w; name a folder that you can write to with -C DIR", err)
				}
			}
			root, err := a.root()
			if err != nil {
				return err
			}
			r, err := write(root)
			if err != nil {
				return err
			}
			if !a.JSON {
				a.printInit(r, f.example)
			}
			var chosen providerSetup
			if !f.example {
				if chosen, err = a.setUpProvider(cmd.Context(), root, f); err != nil {
					return err
				}
			}
			if a.JSON {
				return a.PrintJSON(struct {
					scaffold.Result
					providerSetup
				}{r, chosen})
			}
			a.printAfterInit(chosen, f)
			return nil
		},
	}
	cmd.Flags().BoolVar(&f.example, "example", false, "fill an empty or new folder with a small workspace that runs offline")
	cmd.Flags().BoolVarP(&f.yes, "yes", "y", false, "set up the first provider that is found, without asking")
	cmd.Flags().StringVar(&f.provider, "provider", "", "set up the provider `NAME` without asking: ollama, llamacpp, anthropic, openai, gemini, openrouter or claude-code")
	cmd.MarkFlagsMutuallyExclusive("example", "provider")
	return cmd
}

func (a *app) printInit(r scaffold.Result, example bool) {
	for _, path := range r.Created {
		a.Out.Printf("%s %s\n", console.Green("created"), path)
	}
	for _, path := range r.Kept {
		a.Out.Printf("kept    %s, which exists\n", path)
	}
	if !example && slices.Contains(r.Created, scaffold.GateScript) {
		for _, c := range r.Checks {
			a.Out.Printf("found %s; the gate runs: %s\n", c.Project, strings.Join(c.Commands, " && "))
		}
		if len(r.Checks) == 0 {
			a.Out.Printf("%s, so the gate fails until you put one in %s\n", console.Yellow("found no test command"), scaffold.GateScript)
		}
	}
}

func (a *app) printAfterInit(chosen providerSetup, f initFlags) {
	next := [][2]string{
		{a.Command("doctor", "--call", "--gate"), "try the provider and the gate"},
		{a.Command("ask", "INSTRUCTION"), "make a first change; b3u finds the code"},
	}
	switch {
	case f.example:
		next = [][2]string{
			{a.Command("ratify", "step.1", "--yes"), "agree to the plan in steps/step.1.txt"},
			{a.Command("execute", "step.1"), "review the proposed change; the gate then checks it"},
			{a.Command("execute", "checks.dag"), "run a graph with parallel branches"},
		}
	case chosen.Provider == "" && !a.Interactive && !f.yes:
		next = slices.Insert(next, 0, [2]string{a.Command("init", "--yes"), "set up the first provider that this machine has"})
	case chosen.Provider == "":
		next[0] = [2]string{a.Command("doctor"), "check the set-up, and choose a provider"}
		next[1][0] += " --provider human"
	}
	width := 0
	for _, step := range next {
		width = max(width, len(step[0]))
	}
	a.Out.Printf("\n%s\n", console.Bold("Next:"))
	for _, step := range next {
		a.Out.Printf("  %-*s  %s\n", width, step[0], console.Dim("# "+step[1]))
	}
}
