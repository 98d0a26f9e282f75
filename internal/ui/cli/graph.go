package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/internal/app/lifecycle"
	"github.com/b3ubot/b3u/internal/compile/template"
	"github.com/b3ubot/b3u/internal/ui/program"
)

func (a *app) graphCommand() *cobra.Command {
	var format string
	cmd := &cobra.Command{
		Use:   "graph TARGET [NAME=VALUE...]",
		Short: "Draw a graph, with its statuses, for Graphviz or Mermaid",
		Example: `  b3u graph ci.dag | dot -Tsvg > ci.svg
  b3u graph step.1 --format mermaid`,
		Args: program.Takes(1, -1),
		RunE: func(_ *cobra.Command, args []string) error {
			formats := map[string]func(*dag.Graph, io.Writer, func(*dag.Node) dag.Status) error{"dot": (*dag.Graph).DOT, "mermaid": (*dag.Graph).Mermaid}
			draw := formats[strings.ToLower(format)]
			if draw == nil {
				return fmt.Errorf("there is no format %q; use dot or mermaid", format)
			}
			st, err := a.lookWith(args[0], args[1:])
			if err != nil {
				return err
			}
			if !a.JSON {
				return draw(st.Graph, a.Out, st.Shown)
			}
			var drawing strings.Builder
			if err := draw(st.Graph, &drawing, st.Shown); err != nil {
				return err
			}
			return a.PrintJSON(map[string]string{"format": format, "text": drawing.String()})
		},
	}
	cmd.Flags().StringVar(&format, "format", "dot", "dot or mermaid")
	return cmd
}

// lookWith is look, for a template that may be given values.
func (a *app) lookWith(arg string, assignments []string) (*lifecycle.Status, error) {
	t, err := a.target(arg)
	if err != nil {
		return nil, err
	}
	values, err := template.ParseArgs(assignments)
	if err != nil {
		return nil, err
	} else if t.Template {
		return lifecycle.LookAtTemplate(t, nil, values)
	} else if err := lifecycle.RefuseValues(t, values); err != nil {
		return nil, err
	}
	return lifecycle.Look(t)
}
