package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/internal/app/lifecycle"
	"github.com/b3ubot/b3u/internal/app/run"
	"github.com/b3ubot/b3u/internal/sys/text"
	"github.com/b3ubot/b3u/internal/ui/console"
	"github.com/b3ubot/b3u/internal/ui/program"
	"github.com/b3ubot/b3u/scheduler"
)

func (a *app) editCommand() *cobra.Command {
	var only []string
	cmd := &cobra.Command{
		Use:   "edit [TARGET [NODE]]",
		Short: "Change a proposal by hand, or keep only some of its files",
		Long: `Open copies of the proposed files in $VISUAL or $EDITOR. What you save becomes a new
proposal, which is rehearsed again and needs its own approval. No provider is called,
and no file of the workspace is written. NODE is the gate, or the proposal's author.
Without TARGET, take the only run that waits.`,
		Example: `  b3u edit step.1
  b3u edit change.dag --only parse.go --only parse_test.go`,
		Args: program.Takes(0, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			name, err := a.named(cmd, args, lifecycle.ToDecide)
			if err != nil {
				return err
			}
			r, err := a.reopen(cmd, name)
			if err != nil {
				return err
			}
			edit, err := r.Edit(append(args, "", "")[1], "b3u edit")
			if err != nil {
				return err
			}
			if cmd.Flags().Changed("only") {
				err = edit.Keep(only)
			} else {
				err = edit.InEditor(a.RunEditor)
			}
			if errors.Is(err, run.ErrUnchanged) {
				return a.Result(map[string]any{"edited": false, "proposal": edit.Of}, "%s", err)
			} else if err != nil {
				return err
			}
			return a.afterEdit(cmd.Context(), r, edit)
		},
	}
	cmd.Flags().StringArrayVar(&only, "only", nil, "keep just the file or folder at `PATH`, and open nothing; may be repeated")
	return cmd
}

// reopen returns a target's run, with the request that it was last given.
func (a *app) reopen(cmd *cobra.Command, target string) (*run.Run, error) {
	t, err := a.target(target)
	if err != nil {
		return nil, err
	}
	req, err := run.Reopened(t, a.Request(cmd))
	if err != nil {
		return nil, err
	}
	a.ConfigFile = req.ConfigFile
	user, err := a.user()
	if err != nil {
		return nil, err
	}
	return run.Open(user, req)
}

// afterEdit rehearses a recorded edit, if that is all that a resume would do, and says how to go on.
func (a *app) afterEdit(ctx context.Context, r *run.Run, edit *run.Edit) error {
	ctx, stop := a.Interruptible(ctx)
	defer stop()
	progress := a.NewProgress()
	r.Options.Begin, r.Options.Observe = progress.Begin, progress.Observe
	taken, err := edit.TakeIn(ctx)
	progress.Stop()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	} else if err != nil {
		a.Warn(err)
	}
	st, err := lifecycle.Look(r.Target)
	if err != nil {
		return err
	}
	if taken {
		a.printFailures(st)
	}
	if a.JSON {
		return a.PrintJSON(map[string]any{"edited": true, "proposal": edit.Digest, "previous": edit.Of})
	}
	if taken && st.View.Overall() == dag.Failed {
		a.Out.Printf("proposal %s takes the place of %s, but its rehearsal failed, so it cannot be approved\n", text.ShortDigest(edit.Digest), text.ShortDigest(edit.Of))
		a.Out.Printf("To change it again: %s\n", a.Command("edit", r.Target.Name()))
		a.printNext(st, st.Next())
		return nil
	}
	a.Out.Printf("proposal %s takes the place of %s, and needs its own approval\n", text.ShortDigest(edit.Digest), text.ShortDigest(edit.Of))
	switch {
	case st.Live:
		a.Out.Printf("The running executor takes it in.\n")
	case taken:
		a.printNext(st, st.Next())
	default:
		a.Out.Printf("To go on: %s\n", a.Spell(st.Next()))
	}
	return nil
}

// promptEditor is what `e` does at a run's prompt.
func (a *app) promptEditor(r *run.Run) console.Editor {
	return func(q scheduler.Question, digest string) (*scheduler.Decision, error) {
		edit, err := r.EditAsked(q, digest, "terminal")
		if err == nil {
			err = edit.InEditor(a.RunEditor)
		}
		return edit.Decision, err
	}
}
