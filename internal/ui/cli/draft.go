package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/b3ubot/b3u/internal/app/lifecycle"
	"github.com/b3ubot/b3u/internal/compile/step"
	"github.com/b3ubot/b3u/internal/ui/program"
)

func (a *app) draftCommand() *cobra.Command {
	var date string
	cmd := &cobra.Command{
		Use:   "draft UOW TITLE INTENT",
		Short: "Have a provider draft the plan of a new step",
		Long: `Have a provider draft the next steps/step.N.txt. It is shown the top-level listing,
the README and the files that the title or the intent names.

UOW is a short id of your choice for this unit of work, such as U1 or a ticket's number.`,
		Example: `  b3u draft U1.1 "Say goodbye" "Add Farewell to greet.go, with a test"`,
		Args:    program.Takes(3, 3),
		RunE: a.move(func(ctx context.Context, cmd *cobra.Command, args []string) error {
			a.warnOfAbove()
			w, err := a.workspace(cmd)
			if err != nil {
				return err
			}
			t, err := lifecycle.Draft(ctx, w, lifecycle.Intent{UoW: args[0], Title: args[1], Text: args[2], Date: date})
			if err != nil {
				return err
			}
			if !a.JSON {
				a.Out.Printf("wrote %s\n", t.Step.File())
			}
			a.warnOfFaults(t)
			return a.printMoved(t, step.Skeleton, map[string]any{"uow": args[0]})
		}),
	}
	cmd.Flags().StringVar(&date, "date", "", "the step's `DATE`, as YYYY-MM-DD (default today)")
	program.ProviderFlags(cmd)
	return cmd
}

// warnOfFaults says now what would stop the ratification of a provider's plan.
func (a *app) warnOfFaults(t lifecycle.Target) {
	if _, err := lifecycle.Proposed(t); err != nil {
		a.Err.Printf("warning: this must be mended, by hand or with --amend, before it can be ratified:\n%s\n", err)
	}
}
