package cli

import (
	"github.com/spf13/cobra"

	"github.com/b3ubot/b3u/internal/app/run"
	"github.com/b3ubot/b3u/internal/sys/text"
	"github.com/b3ubot/b3u/internal/ui/program"
)

func (a *app) resetCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "reset TARGET [NODE...]",
		Short: "Clear evidence, so that nodes run again",
		Long: `Clear the evidence of the named nodes and their descendants, or of all nodes. Files
that the run wrote stay, and so does what it spent. A once node asks before it
starts again, unless it is named here.`,
		Example: `  b3u reset ci.dag test
  b3u reset step.1`,
		Args: program.Takes(1, -1),
		RunE: func(cmd *cobra.Command, args []string) error {
			t, err := a.target(args[0])
			if err != nil {
				return err
			}
			ctx, stop := a.Interruptible(cmd.Context())
			defer stop()
			progress := a.NewProgress()
			cleared, err := run.Reset(ctx, t.Place, args[1:], func() (*run.Run, error) {
				r, err := a.reopen(cmd, args[0])
				if err == nil {
					r.Options.Observe = progress.Observe
				}
				return r, err
			})
			if progress.Stop(); err != nil {
				return err
			}
			return a.Result(map[string]any{"cleared": cleared}, "cleared the evidence of %s in %s", text.Count(len(cleared), "node"), t.Path)
		},
	}
}
