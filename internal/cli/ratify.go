package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/b3ubot/b3u/internal/lifecycle"
	"github.com/b3ubot/b3u/internal/step"
)

func (a *app) ratifyCommand() *cobra.Command {
	var yes bool
	cmd := &cobra.Command{
		Use:     "ratify STEP",
		Short:   "Agree to a step's plan, so that it can be executed",
		Example: `  b3u ratify step.1 --yes`,
		Args:    takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			t, err := a.target(args[0])
			if err != nil {
				return err
			}
			s, err := t.LoadStep()
			if err != nil {
				return err
			}
			if !yes {
				return errors.New("nothing was ratified; add --yes to accept the plan and its LEANs")
			}
			if _, err := lifecycle.Ratify(cmd.Context(), t, s, nil); err != nil {
				return err
			}
			if a.json {
				return a.printJSON(map[string]any{"step": t.Name(), "state": step.Ratified})
			}
			a.printNextForStep(t, step.Ratified)
			return nil
		},
	}
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "accept the plan and every LEAN")
	return cmd
}
