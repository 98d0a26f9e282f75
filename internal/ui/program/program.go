// Package program is what b3u and b3u-fleet share: their common flags, their output,
// and how they end.
package program

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/b3ubot/b3u/internal/app/notify"
	"github.com/b3ubot/b3u/internal/repo/forge"
	"github.com/b3ubot/b3u/internal/ui/console"
	"github.com/b3ubot/b3u/internal/ui/exit"
)

// Program is one run of a command line.
type Program struct {
	*console.Console
	// Dir, ConfigFile and JSON are the values of -C, --config and --json.
	Dir, ConfigFile string
	JSON            bool
	// Answered says that the one JSON document has been begun.
	Answered bool

	name string
	kill chan struct{} // closed by a second interrupt
}

// New gives root the common flags. The console may be nil if nothing is to run.
func New(root *cobra.Command, c *console.Console) *Program {
	p := &Program{Console: c, name: root.Name(), kill: make(chan struct{})}
	root.SilenceErrors, root.SilenceUsage, root.Version = true, true, Version()
	flags := root.PersistentFlags()
	flags.StringVarP(&p.Dir, "directory", "C", ".", "the workspace `DIR`")
	flags.StringVar(&p.ConfigFile, "config", "", "your own configuration `FILE` (default $XDG_CONFIG_HOME/b3u/config.yaml)")
	flags.BoolVar(&p.JSON, "json", false, "print the result as one JSON document")
	root.SetFlagErrorFunc(flagError)
	return p
}

// exactOutput is the annotation of a command whose standard output is for a program to
// read, so that not a byte of it may be changed.
const exactOutput = "exact-output"

// Exact gives cmd that annotation.
func Exact(cmd *cobra.Command) *cobra.Command {
	cmd.Annotations = map[string]string{exactOutput: "true"}
	return cmd
}

// Execute runs the command that args name.
func (p *Program) Execute(root *cobra.Command, args []string) error {
	if slices.Equal(args, []string{notify.Argument}) {
		return notify.Deliver(p.In, p.Out)
	}
	p.JSON = slices.Contains(args, "--json") // even if the flags before it do not parse
	if cmd, _, err := root.Find(args); err == nil && cmd.Annotations[exactOutput] == "" && !p.JSON {
		p.Out.Guard()
	}
	root.SetArgs(args)
	root.SetOut(p.Out)
	root.SetErr(p.Err)
	cmd, err := root.ExecuteContextC(context.Background())
	if err != nil && cmd != nil {
		return cmp.Or(p.mistypedCommand(cmd), err)
	}
	return err
}

// Exit reports err under the program's name, and returns the exit code.
func (p *Program) Exit(err error) int {
	if err != nil && p.JSON && !p.Answered {
		_ = p.PrintJSON(map[string]string{"status": "error", "error": err.Error()}) // the exit code still tells
	}
	return exit.Report(p.Console, p.name, err)
}

// Interruptible returns a context that the first signal ends. The second closes Kill.
func (p *Program) Interruptible(parent context.Context) (ctx context.Context, stop func()) {
	return exit.Interruptible(p.Noticing(parent), p.Console, p.kill)
}

// Noticing returns a context whose calls to a forge say when they wait for a rate limit.
func (p *Program) Noticing(ctx context.Context) context.Context {
	return forge.WithNotice(ctx, func(notice string) { p.Log(p.Err.Sprintf("%s\n", console.Yellow(notice))) })
}

// Kill is closed when commands are to end without their grace period.
func (p *Program) Kill() <-chan struct{} { return p.kill }

// Takes checks the number of arguments; most is -1 for any number.
func Takes(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || most >= 0 && len(args) > most {
			example, _, _ := strings.Cut(cmd.Example, "\n")
			return fmt.Errorf("wrong number of arguments; the usage is: %s\nfor example: %s",
				strings.TrimSuffix(cmd.UseLine(), " [flags]"), strings.TrimSpace(example))
		}
		return nil
	}
}
