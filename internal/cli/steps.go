package cli

import "github.com/spf13/cobra"

func (a *app) stepCommands() []*cobra.Command {
	return []*cobra.Command{a.ratifyCommand(), a.compileCommand()}
}

// compileFlags shape the graph that a step or an instruction compiles to.
func compileFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.Bool("rehearse", false, "run the gates on each proposal, in a sandboxed copy, before its review")
	flags.Int("repairs", 0, "let a red gate send the work back to the provider up to `N` times")
	flags.Int("candidates", 1, "have `N` proposals compete for each review")
}
