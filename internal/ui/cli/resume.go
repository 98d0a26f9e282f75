package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/internal/app/lifecycle"
	"github.com/b3ubot/b3u/internal/app/run"
	"github.com/b3ubot/b3u/internal/ui/program"
)

func (a *app) resumeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "resume [TARGET]",
		Short: "Go on with a run, with the provider and limits that it had",
		Long: `Repeat the last execute or ask of a target, with its provider, limits and other
flags, but never --fresh or --yes. Flags that you give now override them. It never
starts a new run. Without TARGET it takes the only unfinished run, or lists them.`,
		Example: `  b3u resume
  b3u resume step.1 --max-tokens 400000`,
		SuggestFor: []string{"continue"},
		Args:       program.Takes(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			name, err := a.named(cmd, args, lifecycle.ToResume)
			if errors.Is(err, errAllFinished) {
				return a.Result(map[string]any{"status": dag.Done}, "Nothing to resume: %s.", err)
			} else if err != nil {
				return err
			}
			t, err := a.target(name)
			if err != nil {
				return err
			}
			given := a.Request(cmd)
			req, err := run.Resumed(t, given)
			if err != nil {
				return err
			}
			if cmd.Flags().Changed("wait") { // --wait=false is an override too
				req.Wait = given.Wait
			}
			if cmd.Flags().Changed("keep-going") {
				req.KeepGoing = given.KeepGoing
			}
			if cmd.Flags().Changed("stream") {
				req.Stream = given.Stream
			}
			a.ConfigFile = req.ConfigFile
			return a.execute(cmd.Context(), req)
		},
	}
	program.ResumeFlags(cmd)
	program.StreamFlag(cmd)
	return cmd
}
