package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/b3ubot/b3u/internal/app/lifecycle"
	"github.com/b3ubot/b3u/internal/compile/template"
	"github.com/b3ubot/b3u/internal/ui/program"
)

func (a *app) compileCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "compile STEP|TEMPLATE [NAME=VALUE...]",
		Short: "Write a step's graph, or print a template's",
		Long: `Write a step's graph, steps/step.N.execution.dag, if it is missing or out of date.
Nodes that did not change keep their evidence. execute does this by itself.
The graph remembers the flags that shaped it, until other ones are given.

For a template, print the graph of a new run, and write nothing. {{NAME}} stands
for a value that is not given, and one node for members that are not known yet.`,
		Example: `  b3u compile step.1
  b3u compile step.1 --rehearse --repairs 2
  b3u compile release.dag VERSION=1.2.3`,
		Args: program.Takes(1, -1),
		RunE: func(cmd *cobra.Command, args []string) error {
			w, t, err := a.open(cmd, args[0])
			if err != nil {
				return err
			}
			values, err := template.ParseArgs(args[1:])
			if err != nil {
				return err
			} else if t.Template || len(values) > 0 {
				return a.printCompiled(cmd.Context(), t, values)
			}
			wrote, err := lifecycle.Compile(w, t)
			if err != nil {
				return err
			}
			said := "%s is up to date"
			if wrote {
				said = "wrote %s"
			}
			return a.Result(map[string]any{"graph": t.Path, "written": wrote}, said, t.Path)
		},
	}
	program.CompileFlags(cmd)
	return cmd
}

func (a *app) printCompiled(ctx context.Context, t lifecycle.Target, values map[string]string) error {
	g, err := lifecycle.Preview(ctx, t, values)
	if err != nil {
		return err
	}
	for _, warning := range g.Warnings {
		a.Warn(warning)
	}
	if a.JSON {
		return a.PrintJSON(map[string]any{"graph": t.Path, "written": false, "text": string(g.File.Bytes())})
	}
	_, err = a.Out.Write(g.File.Bytes()) // it escapes all that is not printable
	return err
}
