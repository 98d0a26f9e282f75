package cli

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/internal/app/lifecycle"
	"github.com/b3ubot/b3u/internal/app/view"
	"github.com/b3ubot/b3u/internal/sys/text"
	"github.com/b3ubot/b3u/internal/ui/console"
	"github.com/b3ubot/b3u/internal/ui/program"
)

func (a *app) logsCommand() *cobra.Command {
	var follow bool
	cmd := &cobra.Command{
		Use:   "logs [TARGET [NODE]]",
		Short: "Print a node's output",
		Long: `Print a node's output: a command's log, a provider's turns and reply, or the
context that was read. A gate that repairs prints every round. In a template, a
node with members prints each in turn. Without NODE, those that failed are printed.
Without TARGET, take the last ask or the only run.`,
		Example: `  b3u logs ci.dag test
  b3u logs ci.dag test --follow`,
		Args: program.Takes(0, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			name, err := a.named(cmd, args, lifecycle.ToRead)
			if err != nil {
				return err
			}
			st, _, err := a.lookAtRun(cmd, name)
			if err != nil {
				return err
			}
			named, err := a.loggedNodes(st, args[min(1, len(args)):])
			if err != nil {
				return err
			}
			logs := make([]nodeLog, len(named))
			for i, n := range named {
				if (len(named) > 1 || len(args) < 2) && !a.JSON {
					a.Out.Printf("%s\n", console.Yellow("== "+n.ID))
				}
				if st.View, logs[i], err = a.log(cmd.Context(), st.View, n.ID, follow); err != nil {
					return err
				}
			}
			switch {
			case !a.JSON:
				a.pointToEarlier(st, logs)
				return nil
			case len(args) < 2:
				return a.PrintJSON(map[string]any{"nodes": logs})
			case named[0].ID == args[1]:
				return a.PrintJSON(logs[0])
			}
			return a.PrintJSON(map[string]any{"id": args[1], "members": logs})
		},
	}
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "keep printing until the node has ended")
	runFlag(cmd)
	return cmd
}

// loggedNodes returns the nodes that a name stands for or, without one, those that failed.
func (a *app) loggedNodes(st *lifecycle.Status, name []string) (failed []*dag.Node, err error) {
	if len(name) > 0 {
		return view.FindNodes(st.Graph, name[0])
	}
	var names []string
	for _, n := range st.Graph.Nodes {
		if names = append(names, n.Origin().Name()); st.Status(n) == dag.Failed {
			failed = append(failed, n)
		}
	}
	if names = slices.Compact(names); len(names) > listedNodes {
		names = append(names[:listedNodes], "...")
	}
	if len(failed) == 0 {
		err = fmt.Errorf("no node has failed, so name one, as in `%s`; there are: %s", a.Command("logs", st.Target.Name(), "NODE"), cmp.Or(strings.Join(names, " "), "none"))
	}
	return failed, err
}

type nodeLog struct {
	view.NodeReport
	Output string `json:"output"`
}

// log prints a node's output or, for JSON, returns it.
func (a *app) log(ctx context.Context, v *view.View, id string, follow bool) (*view.View, nodeLog, error) {
	var collected bytes.Buffer
	var to io.Writer = &collected
	if !a.JSON {
		to = text.VisibleWriter(a.Out)
	}
	v, n, err := v.WriteLog(ctx, to, id, follow)
	switch {
	case err != nil:
		return nil, nodeLog{}, err
	case a.JSON:
	case view.WasInterrupted(v.Evidence(n)):
		a.Err.Printf("%s was interrupted\n", n.ID)
	case v.Evidence(n).Get("error") != "":
		a.Err.Printf("%s %s\n", console.Red(n.ID+" failed:"), console.Lines(v.Evidence(n).Get("error")))
	case v.Shown(n) != dag.Done:
		a.Err.Printf("%s is %s\n", n.ID, string(v.Shown(n)))
	}
	return v, nodeLog{v.NodeReport(n), collected.String()}, nil
}
