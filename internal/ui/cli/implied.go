package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/b3ubot/b3u/internal/app/lifecycle"
	"github.com/b3ubot/b3u/internal/sys/text"
	"github.com/b3ubot/b3u/internal/ui/console"
)

// errAllFinished is no fault: it is what a bare resume finds when it has nothing to do.
var errAllFinished = errors.New("every run here is finished")

// named returns the TARGET in args, or else the only one that cmd can mean, which it tells the
// person of.
func (a *app) named(cmd *cobra.Command, args []string, p lifecycle.Purpose) (string, error) {
	if len(args) > 0 {
		return args[0], nil
	}
	root, err := a.root()
	if err != nil {
		return "", err
	}
	meant, anyStarted, err := lifecycle.Implied(cmd.Context(), root, p)
	none, several := "no run here has applied anything that is still to undo", "%d targets have run, so nothing was done"
	switch {
	case p == lifecycle.ToResume && !anyStarted:
		none = "no run has been started here, so there is nothing to resume"
	case p == lifecycle.ToResume:
		none, several = "", "%d runs are unfinished, so nothing ran"
	case p == lifecycle.ToDecide:
		none, several = "no run here waits for a decision, so nothing was changed", "%d runs wait for a decision, so nothing was changed"
	case p != lifecycle.ToUndo:
		none, several = "no run has been started here", "%d runs can be meant"
	}
	switch {
	case err != nil:
		return "", err
	case len(meant) == 0 && none == "":
		return "", errAllFinished
	case len(meant) == 0:
		return "", fmt.Errorf("%s; see what there is with: %s", none, a.Command("status"))
	case len(meant) == 1:
		if !a.JSON && p != lifecycle.ToResume { // whose summary names it
			a.Err.Printf("%s\n", console.Dim(titled(meant[0].Name(), a.listed(cmd.Context(), meant[0]).Title)))
		}
		return meant[0].Name(), nil
	}
	var list strings.Builder
	for _, t := range meant {
		row := a.listed(cmd.Context(), t)
		fmt.Fprintf(&list, "\n  %s  # %s", a.Command(cmd.Name(), t.Name()), titled(string(row.worded), row.Title))
	}
	if p == lifecycle.ToResume && slices.ContainsFunc(meant, lifecycle.Target.IsAsk) {
		list.WriteString("\nTo abandon an ask, delete its .dag file. What it has applied stays.")
	}
	return "", fmt.Errorf(several+"; name one:%s", len(meant), list.String())
}

func titled(word, title string) string {
	return strings.TrimSuffix(word+": "+text.VisibleLine(title), ": ")
}
