package cli

import (
	"github.com/spf13/cobra"

	"github.com/b3ubot/b3u/internal/app/request"
	"github.com/b3ubot/b3u/internal/app/run"
	"github.com/b3ubot/b3u/internal/ui/program"
)

func (a *app) askCommand() *cobra.Command {
	var follows bool
	cmd := &cobra.Command{
		Use:   "ask INSTRUCTION [FILE...]",
		Short: "Make one reviewed change, with no step",
		Long: `Make one change: the provider is shown the FILEs and those that the instruction
names, you approve its diff, and b3u writes it. With no FILE, b3u searches for the
code and the model looks around. The same command resumes an unfinished change;
after a finished one it asks for a new change.
Any file may change, not only the FILEs. Nothing is committed, and no check runs
without --rehearse, --repairs or --candidates.`,
		Example: `  b3u ask "Add a --verbose flag" main.go
  b3u ask "An empty list crashes the report" --rehearse --repairs 2
  b3u ask --continue "Add a test for that too"`,
		Args: program.Takes(1, -1),
		RunE: func(cmd *cobra.Command, args []string) error {
			a.warnOfAbove()
			req, ask := a.Request(cmd), request.Ask{Instruction: args[0], Files: args[1:]}
			if req.Ask = &ask; !follows {
				return a.execute(cmd.Context(), req)
			}
			root, err := a.root()
			if err == nil {
				req, err = run.FollowUp(root, ask, req)
			}
			if err != nil {
				return err
			}
			a.ConfigFile = req.ConfigFile
			return a.execute(cmd.Context(), req)
		},
	}
	program.RunFlags(cmd)
	cmd.Flags().BoolVarP(&follows, "continue", "c", false, "follow up the last ask, with its provider and options; the model is told its request and diff")
	return cmd
}
