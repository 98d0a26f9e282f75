package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/internal/app/lifecycle"
	"github.com/b3ubot/b3u/internal/app/run"
	"github.com/b3ubot/b3u/internal/sys/text"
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
			t, found, err := a.resumeTarget(cmd.Context(), args)
			if err != nil {
				return err
			} else if !found {
				return a.Result(map[string]any{"status": dag.Done}, "Nothing to resume: every run here is finished.")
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

func (a *app) resumeTarget(ctx context.Context, args []string) (t lifecycle.Target, found bool, err error) {
	if len(args) > 0 {
		t, err = a.target(args[0])
		return t, true, err
	}
	root, err := a.root()
	if err != nil {
		return t, false, err
	}
	unfinished, anyStarted, err := run.Unfinished(ctx, root)
	switch {
	case err != nil:
		return t, false, err
	case !anyStarted:
		return t, false, fmt.Errorf("no run has been started here, so there is nothing to resume; see what there is with: %s", a.Command("status"))
	case len(unfinished) == 0:
		return t, false, nil
	case len(unfinished) == 1:
		return unfinished[0], true, nil
	}
	var list strings.Builder
	for _, t := range unfinished {
		row := a.listed(ctx, t)
		fmt.Fprintf(&list, "\n  %s  # %s", a.Command("resume", t.Name()), strings.TrimSuffix(string(row.worded)+": "+text.VisibleLine(row.Title), ": "))
	}
	return t, false, fmt.Errorf("%d runs are unfinished, so nothing ran; name one:%s", len(unfinished), list.String())
}
