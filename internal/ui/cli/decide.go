package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/b3ubot/b3u/internal/app/decide"
	"github.com/b3ubot/b3u/internal/app/lifecycle"
	"github.com/b3ubot/b3u/internal/sys/text"
	"github.com/b3ubot/b3u/internal/ui/program"
	"github.com/b3ubot/b3u/nodes"
	"github.com/b3ubot/b3u/scheduler"
)

func (a *app) approveCommand() *cobra.Command {
	return a.decisionCommand(&decide.Answer{Approve: true, Source: "b3u approve"}, &cobra.Command{
		Use:   "approve [TARGET [NODE]]",
		Short: "Approve what a waiting or declined node asks",
		Example: `  b3u approve step.1
  b3u approve change.dag review --digest 3f9a1c07d2be`,
	})
}

func (a *app) rejectCommand() *cobra.Command {
	answer := &decide.Answer{Source: "b3u reject"}
	cmd := a.decisionCommand(answer, &cobra.Command{
		Use:   "reject [TARGET [NODE]] --reason TEXT",
		Short: "Reject what a waiting or declined node asks",
		Example: `  b3u reject step.1 --reason "not this week"
  b3u reject step.1 --reason "keep the old name too" --redraft`,
	})
	cmd.Flags().BoolVar(&answer.Redraft, "redraft", false, "send the reason back to the provider for a new proposal")
	return cmd
}

func (a *app) decisionCommand(answer *decide.Answer, cmd *cobra.Command) *cobra.Command {
	cmd.Long = cmd.Short + `. This works from any process, even during
a run, and runs nothing itself. Of two answers to one question, the first stands.
Without TARGET, take the only run that waits, and show what was decided.
NODE is needed when several wait. In a template, it stands for all its members.`
	cmd.Args = program.Takes(0, 2)
	cmd.Flags().StringVar(&answer.Digest, "digest", "", "decide only the content whose digest starts with `D`")
	cmd.Flags().StringVar(&answer.Reason, "reason", "", "the `TEXT` to keep on the record")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := checkReason(*answer); err != nil {
			return err
		}
		if cmd.Flags().Changed("digest") && answer.Digest == "" {
			return errors.New("--digest is empty, so nothing was decided; give the digest that `b3u diff` shows")
		}
		name, err := a.named(cmd, args, lifecycle.ToDecide)
		if err != nil {
			return err
		}
		st, err := a.look(name)
		if err != nil {
			return err
		}
		if len(args) > 1 {
			answer.Node = args[1]
		}
		return a.decide(st, *answer, len(args) == 0)
	}
	return cmd
}

type decided struct {
	Target string `json:"target"`
	Node   string `json:"node"`
	*scheduler.Decision
	// Members has every decision, where a name stood for several nodes.
	Members []decided `json:"members,omitempty"`
}

// decide records an answer. With show, it says what that was about.
func (a *app) decide(st *lifecycle.Status, answer decide.Answer, show bool) error {
	ids := decide.Members(st.View, answer)
	if len(ids) == 0 {
		ids = []string{answer.Node}
	}
	var made []decided
	var said []string
	for _, answer.Node = range ids {
		q, d, err := decide.Record(st.View, answer)
		if err != nil && len(made) > 0 {
			return fmt.Errorf("%w\nBefore that: %s", err, strings.Join(said, ", "))
		} else if err != nil {
			return err
		}
		made = append(made, decided{Target: st.Target.Name(), Node: q.Node.ID, Decision: d})
		if show && !a.JSON {
			a.printDecided(st, q, d)
		}
		said = append(said, fmt.Sprintf("%s %s (%s)", d.Verb(), q.Node.ID, text.ShortDigest(d.Content)))
	}
	next := "To go on: " + a.Spell(st.Next())
	if st.Live {
		next = "The running executor takes it in."
	} else if runner := st.Runner(); runner != "" {
		next = "To go on, run " + runner + "."
	}
	result := made[0]
	if len(made) > 1 {
		result.Members = made
	}
	return a.Result(result, "%s. %s", strings.Join(said, ", "), next)
}

func (a *app) printDecided(st *lifecycle.Status, q scheduler.Question, d *scheduler.Decision) {
	review, err := st.Review(q)
	if err != nil { // Record has just read it
		return
	}
	if d.Approved {
		review.Options = slices.DeleteFunc(review.Options, func(o nodes.Option) bool { return o.Content != d.Content })
	}
	a.Out.Outline(review)
}

func checkReason(answer decide.Answer) error {
	if err := answer.CheckReason(); err != nil {
		return fmt.Errorf("%w, so nothing was decided; add --reason TEXT", err)
	}
	return nil
}
