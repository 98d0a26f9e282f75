package cli

import (
	"cmp"
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/b3ubot/b3u/internal/app/decide"
	"github.com/b3ubot/b3u/internal/app/lifecycle"
	"github.com/b3ubot/b3u/internal/app/view"
	"github.com/b3ubot/b3u/internal/repo/diff"
	"github.com/b3ubot/b3u/internal/sys/text"
	"github.com/b3ubot/b3u/internal/ui/console"
	"github.com/b3ubot/b3u/internal/ui/program"
	"github.com/b3ubot/b3u/nodes"
	"github.com/b3ubot/b3u/scheduler"
)

// nodeReview is what one node asks about, or proposes.
type nodeReview struct {
	Node string `json:"node"`
	*nodes.Review
	// With --previous and --stat, these have an entry for each option.
	Previous []string          `json:"previous,omitempty"`
	Stat     [][]diff.FileStat `json:"stat,omitempty"`
}

func (a *app) diffCommand() *cobra.Command {
	var previous, stat bool
	cmd := &cobra.Command{
		Use:   "diff [TARGET [NODE]]",
		Short: "Show a proposal, or whatever a node waits to have decided",
		Long: `Show a proposal with its explanation, warnings, digest and rehearsals' verdicts.
Without TARGET, take the only run that waits, or else the last ask or the only run.
Without NODE, show all that waits for a decision, or else every proposal of the run.
A terminal gets it through $PAGER; a pipe gets text that git apply accepts.`,
		Example: `  b3u diff step.1
  b3u diff change.dag review --stat
  b3u diff step.1 --previous`,
		Args: program.Takes(0, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			name, err := a.named(cmd, args, lifecycle.ToReview)
			if err != nil {
				return err
			}
			st, _, err := a.lookAtRun(cmd, name)
			if err == nil {
				err = st.CheckVerdicts(cmd.Context())
			}
			if err != nil {
				return err
			}
			reviews, err := reviewsOf(st.View, args[min(1, len(args)):])
			if err != nil {
				return err
			}
			if previous {
				if reviews, err = sincePrevious(st.View, reviews); err != nil {
					return err
				}
			}
			if !a.JSON {
				a.printReviews(cmd.Context(), st.View, reviews, stat)
				a.warnOfOutdated(st)
				return nil
			}
			for i := 0; stat && i < len(reviews); i++ {
				for _, o := range reviews[i].Options {
					reviews[i].Stat = append(reviews[i].Stat, diff.Stat(o.Diff))
				}
			}
			outdated := []string{}
			for _, n := range st.Outdated() {
				outdated = append(outdated, n.ID)
			}
			return a.PrintJSON(map[string]any{"reviews": reviews, "outdated": outdated})
		},
	}
	cmd.Flags().BoolVar(&previous, "previous", false, "show what changed since the draft before")
	cmd.Flags().BoolVar(&stat, "stat", false, "show the diffstat in place of the diff")
	runFlag(cmd)
	return cmd
}

func (a *app) printReviews(ctx context.Context, v *view.View, reviews []nodeReview, stat bool) {
	if !a.Out.Terminal {
		for _, r := range reviews {
			a.Err.Rejections(takeOwnRejections(r.Review))
		}
	}
	a.Out.Page(ctx, func(s *console.Stream) {
		for _, r := range reviews {
			if len(reviews) > 1 {
				s.Printf("%s\n", console.Yellow("== "+r.Node))
			}
			for i, earlier := range r.Previous {
				same := ""
				if r.Options[i].Diff == "" {
					same = ": none"
				}
				s.Printf("%s\n", console.Bold("Changes from draft "+text.ShortDigest(earlier)+" to "+text.ShortDigest(r.Options[i].Content)+same))
			}
			if stat {
				s.Outline(r.Review)
			} else {
				s.Review(r.Review)
			}
		}
	})
	for _, r := range reviews {
		if stale := v.NodeReport(v.Graph.Node(r.Node)).Stale; stale != "" {
			a.Err.Printf("%s %s will run again: %s\n", console.Yellow("out of date:"), r.Node, stale)
		}
	}
}

// takeOwnRejections removes and returns the rejections of what is still on offer, so
// that a pipe gets the same text for a proposal whatever is decided about it.
func takeOwnRejections(r *nodes.Review) (own []scheduler.Decision) {
	r.Rejections = slices.DeleteFunc(r.Rejections, func(d scheduler.Decision) bool {
		offered := slices.ContainsFunc(r.Options, func(o nodes.Option) bool { return o.Content == d.Content })
		if offered {
			own = append(own, d)
		}
		return offered
	})
	return own
}

// sincePrevious keeps the proposals that have a draft before them, each with its
// diff from that draft.
func sincePrevious(v *view.View, reviews []nodeReview) (compared []nodeReview, err error) {
	for _, r := range reviews {
		options := r.Options
		r.Options = nil
		for _, o := range options {
			earlier, since, why := v.Previous(o)
			if err = cmp.Or(err, why); why == nil {
				o.Diff = since
				r.Options, r.Previous = append(r.Options, o), append(r.Previous, earlier)
			}
		}
		if len(r.Options) > 0 {
			compared = append(compared, r)
		}
	}
	if len(compared) > 0 {
		return compared, nil
	}
	return nil, err
}

func reviewsOf(v *view.View, named []string) (reviews []nodeReview, err error) {
	found, err := decide.Reviews(v, named...)
	for _, r := range found {
		reviews = append(reviews, nodeReview{Node: r.Node, Review: r.Review})
	}
	return reviews, err
}
