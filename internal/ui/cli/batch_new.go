package cli

import (
	"github.com/spf13/cobra"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/internal/app/batch"
	"github.com/b3ubot/b3u/internal/app/batch/roster"
	"github.com/b3ubot/b3u/internal/ui/batchui"
	"github.com/b3ubot/b3u/internal/ui/program"
)

func (a *app) batchNewCommand() *cobra.Command {
	var c batch.Campaign
	cmd := &cobra.Command{
		Use:   "new FILE (--run COMMAND | --ask TEXT)",
		Short: "Write a template that takes one change to pull requests",
		Long: `Write a template that makes a branch, changes the files, waits for a review, runs the
checks, commits, and opens a pull request. It is an ordinary .dag file, which you may
edit. Nothing is run.`,
		Example: `  b3u batch new bump.dag --run 'go get -u ./...' --check 'go test ./...' --title 'Update modules'
  b3u batch new slog.dag --ask 'Replace logrus with log/slog' --check 'make test' --draft`,
		Args: program.Takes(1, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			if err := batch.WriteTemplate(roster.Locate(a.Dir, args[0]), c); err != nil {
				return err
			}
			return a.Result(map[string]any{"status": dag.Done, "file": args[0]}, "Wrote %s. Next: %s", args[0], a.Command("batch", args[0], "--from", a.ownForge()+":OWNER"))
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&c.Run, "run", "", "make the change with the shell `COMMAND`")
	flags.StringVar(&c.Ask, "ask", "", "have the model make the change that `TEXT` asks for")
	flags.StringVar(&c.Agent, "agent", "", "with --ask, have the coding agent `NAME` make it")
	flags.StringArrayVar(&c.Checks, "check", nil, "a shell `COMMAND` that must pass after the change; may be repeated")
	flags.StringVar(&c.Branch, "branch", "", "the `NAME` of the branch (default: FILE without .dag)")
	flags.StringVar(&c.Title, "title", "", "the `TEXT` that heads the commit and the request (default: from --run or --ask)")
	flags.StringVar(&c.Body, "body", "", "the `TEXT` below that")
	flags.BoolVar(&c.Draft, "draft", false, "open the requests as drafts")
	flags.StringSliceVar(&c.Labels, "labels", nil, "give the requests these `LABELS`, separated by commas")
	flags.StringSliceVar(&c.Reviewers, "reviewers", nil, "ask these `LOGINS` for a review, separated by commas")
	flags.BoolVar(&c.Fork, "fork", false, "push to a fork of your own, for repositories that you may not push to")
	return cmd
}

// ownForge names the forge for a hint: one that the user has entered, or else github.
func (a *app) ownForge() string {
	if forges, _ := batchui.NewArgs(a.Program).Forges(); len(forges) > 0 { // the batch reports a faulty file
		return forges[0].Name
	}
	return "github"
}
