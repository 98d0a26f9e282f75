package cli

import (
	"github.com/spf13/cobra"

	"github.com/b3ubot/b3u/internal/app/lifecycle"
	"github.com/b3ubot/b3u/internal/app/setup"
	"github.com/b3ubot/b3u/internal/sys/text"
	"github.com/b3ubot/b3u/internal/ui/console"
	"github.com/b3ubot/b3u/internal/ui/exit"
	"github.com/b3ubot/b3u/internal/ui/program"
)

func (a *app) validateCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "validate TARGET...",
		Short:   "Check graphs, steps and the configuration, without running anything",
		Example: `  b3u validate ci.dag step.1`,
		Args:    program.Takes(1, -1),
		RunE: func(cmd *cobra.Command, args []string) error {
			w, err := a.workspace(cmd)
			if err != nil {
				return err
			}
			var results []lifecycle.Validation
			var outcome error
			for _, arg := range args {
				result := a.validate(w, arg)
				if results = append(results, result); !result.Valid {
					outcome = exit.With(exit.Refused, nil)
				}
			}
			if a.JSON {
				if err := a.PrintJSON(map[string]any{"valid": outcome == nil, "targets": results}); err != nil {
					return err
				}
			}
			return outcome
		},
	}
}

func (a *app) validate(w *setup.Workspace, arg string) lifecycle.Validation {
	result := lifecycle.Validate(w, arg)
	if t, err := lifecycle.Resolve(w.Root, arg); err == nil {
		if warning := t.UnreadConfig(a.Dir); warning != "" {
			result.Warnings = append([]string{warning}, result.Warnings...)
		}
	}
	for _, fault := range result.Errors {
		a.Err.Printf("%s\n", console.Lines(fault))
	}
	for _, warning := range result.Warnings {
		a.Err.Printf("%s %s\n", console.Yellow("warning:"), console.Lines(warning))
	}
	if result.Valid && !a.JSON {
		a.Out.Printf("%s is valid: %s\n", result.Name, text.Count(result.Nodes, "node"))
	}
	return result
}
