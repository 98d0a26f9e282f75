package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/internal/app/config"
	"github.com/b3ubot/b3u/internal/app/doctor"
	"github.com/b3ubot/b3u/internal/ui/console"
	"github.com/b3ubot/b3u/internal/ui/exit"
	"github.com/b3ubot/b3u/internal/ui/program"
)

func (a *app) doctorCommand() *cobra.Command {
	var call, gate bool
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check the set-up, and say how to fix it",
		Long: `Check the configuration, the providers, the agents, git, the sandbox, B3U_HOME and the
gate script. Without --call or --gate nothing is written, run or sent; a provider with a
base_url gets a bare connection. Exits 1 if a check fails, and 0 if there are only warnings.`,
		Example: `  b3u doctor
  b3u doctor --provider local --call
  b3u doctor --gate`,
		Args: program.Takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			root, err := a.root()
			if err != nil {
				return err
			}
			defer a.warnOfAbove()
			findings := doctor.Examine(cmd.Context(), root, config.Options{UserFile: a.ConfigFile, Flags: cmd.Flags()}, a.terminal())
			show := func(found []doctor.Finding) []doctor.Finding {
				if !a.JSON {
					a.printFindings(found)
				}
				return found
			}
			show(findings)
			if call || gate {
				w, err := a.workspace(cmd)
				if err != nil && !slices.ContainsFunc(findings, doctor.Finding.Failed) {
					return err
				}
				if call && err == nil {
					findings = append(findings, show(doctor.Call(cmd.Context(), w))...)
				}
				if gate && err == nil {
					findings = append(findings, show(doctor.RunGate(cmd.Context(), w))...)
				}
			}
			if err := cmd.Context().Err(); err != nil {
				return err
			}
			status, outcome := doctor.OK, error(nil)
			if slices.ContainsFunc(findings, doctor.Finding.Failed) {
				status, outcome = doctor.Fail, exit.For(dag.Failed, nil)
			}
			if !a.JSON {
				return outcome
			} else if err := a.PrintJSON(map[string]any{"status": status, "findings": findings}); err != nil {
				return err
			}
			return outcome
		},
	}
	cmd.Flags().String("provider", "", "check as if the provider `NAME` were the chosen one")
	cmd.Flags().BoolVar(&call, "call", false, "send the provider one tiny request, and report its tools, usage and context size")
	cmd.Flags().BoolVar(&gate, "gate", false, "run the gate, in the workspace and in the sandbox")
	return cmd
}

func (a *app) printFindings(findings []doctor.Finding) {
	marks := map[string]console.Styled{doctor.OK: console.Green("ok  "), doctor.Warn: console.Yellow("warn"), doctor.Fail: console.Red("FAIL")}
	for _, f := range findings {
		a.Out.Printf("%s  %s: %s\n", marks[f.Status], console.Bold(f.Check), console.Lines(strings.ReplaceAll(f.Detail, "\n", "\n      ")))
		if f.Fix != "" {
			a.Out.Printf("      fix: %s\n", f.Fix)
		}
	}
}
