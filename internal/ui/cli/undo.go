package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/b3ubot/b3u/internal/app/lifecycle"
	"github.com/b3ubot/b3u/internal/app/request"
	"github.com/b3ubot/b3u/internal/app/run"
	"github.com/b3ubot/b3u/internal/sys/text"
	"github.com/b3ubot/b3u/internal/ui/console"
	"github.com/b3ubot/b3u/internal/ui/exit"
	"github.com/b3ubot/b3u/internal/ui/program"
	"github.com/b3ubot/b3u/nodes"
)

func (a *app) undoCommand() *cobra.Command {
	var yes bool
	cmd := &cobra.Command{
		Use:   "undo [TARGET]",
		Short: "Reverse what a run applied",
		Long: `Show what the run applied, reversed, and on a yes write it: all files or none. A file
that has changed since is a conflict. No commit is rewritten, and what commands did
stays. The run is left declined, so you can approve, edit or redraft the work.
Without TARGET, take the last ask, or the only run that has applied something.`,
		Example: `  b3u undo
  b3u undo step.1
  b3u undo change.dag --yes`,
		SuggestFor: []string{"revert", "rollback"},
		Args:       program.Takes(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			name, err := a.named(cmd, args, lifecycle.ToUndo)
			if err != nil {
				return err
			}
			r, err := a.reopen(cmd, name)
			if err != nil {
				return err
			}
			ctx, stop := a.Interruptible(cmd.Context())
			defer stop()
			var shown nodes.Option
			err = r.Undo(ctx, "b3u undo", func(change nodes.Option) error {
				shown = change
				return a.confirmUndo(ctx, r.Target, change, yes)
			})
			if run.IsConflict(err) {
				return exit.With(exit.Failed, err)
			} else if err != nil {
				return err
			}
			if a.JSON {
				return a.PrintJSON(map[string]any{"undone": shown.Files, "diff": shown.Diff})
			}
			a.Out.Printf("undid what %s applied to %s\n", r.Target.Name(), text.Count(len(shown.Files), "file"))
			st, err := lifecycle.Look(r.Target)
			if err == nil {
				a.printNext(st, st.Next())
			}
			return err
		},
	}
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "undo without asking")
	return cmd
}

func (a *app) confirmUndo(ctx context.Context, t lifecycle.Target, change nodes.Option, yes bool) error {
	show := func(s *console.Stream) { s.Proposal(change) }
	switch {
	case a.Interactive && !yes:
		a.Present(ctx, nil, show)
	case !a.JSON:
		show(a.Out)
	}
	if yes {
		return nil
	}
	if !a.Interactive {
		return exit.With(exit.Waiting, fmt.Errorf("nothing was undone, as that needs a yes; to go ahead: %s", a.Command("undo", t.Name(), "--yes")))
	}
	agreed, err := a.confirm(ctx, "Write this, to undo "+t.Name()+"?")
	if err != nil || agreed {
		return err
	}
	return exit.With(exit.Failed, errors.New("nothing was undone"))
}

// offerUndo follows a failure, if the run has written to the workspace.
func (a *app) offerUndo(st *lifecycle.Status) {
	if st.Undoable() {
		a.Err.Printf("\nThe change is still applied. To take it back: %s\n", a.Command("undo", st.Target.Name()))
	}
}

// printWayBack is all that an undone run offers.
func (a *app) printWayBack(st *lifecycle.Status, resume request.Command) {
	if open := st.Undecided(); len(open) > 0 {
		a.Out.Printf("To bring it back: %s, then %s\n", a.Command("approve", st.Target.Name(), open[0].Node.ID), a.Spell(resume))
	} else {
		a.Out.Printf("To have it made anew: %s\n", a.Spell(resume))
	}
}
