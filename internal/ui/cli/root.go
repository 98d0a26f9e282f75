// Package cli is the b3u command line, with a file for each command.
package cli

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/b3ubot/b3u/internal/app/lifecycle"
	"github.com/b3ubot/b3u/internal/app/providers"
	"github.com/b3ubot/b3u/internal/app/setup"
	"github.com/b3ubot/b3u/internal/repo/workspace"
	"github.com/b3ubot/b3u/internal/ui/console"
	"github.com/b3ubot/b3u/internal/ui/exit"
	"github.com/b3ubot/b3u/internal/ui/program"
)

// other is the last group of the help, which also has cobra's own commands.
const other = "Other"

// The help lists each group's commands in the order in which they are used.
func init() { cobra.EnableCommandSorting = false }

// app is what every command shares.
type app struct {
	*program.Program
	loaded *setup.User
	// rooted says that the command has used its workspace, and hinted that it has named the one above.
	rooted, hinted bool
}

// Main runs the process's command line, and returns its exit code.
func Main() int {
	a, root := newApp(console.New(os.Stdin, os.Stdout, os.Stderr))
	err := a.Execute(root, os.Args[1:])
	if a.loaded != nil {
		if closeErr := a.loaded.Close(); closeErr != nil && err == nil {
			err = exit.With(exit.Failed, closeErr)
		}
	}
	code := a.Exit(err)
	a.warnAfter(err, code)
	return code
}

// Commands returns the command tree, to document or to check it.
func Commands() *cobra.Command {
	_, root := newApp(nil)
	return root
}

func newApp(c *console.Console) (*app, *cobra.Command) {
	root := &cobra.Command{
		Use:   "b3u",
		Short: "Run AI-assisted code changes as a durable graph",
		Long: `b3u runs AI-assisted code changes as a durable graph. A model only proposes, a
person approves the exact bytes, b3u writes them, and a check gives the verdict.

A TARGET is a .dag file, or a step (step.3, 3, steps/step.3.txt).

Exit codes: 0 done, 1 failed or declined, 2 bad usage, input or configuration,
3 waiting for a person, 4 another executor holds the graph, 128+N signal N.`,
		Example: `  b3u init --example && b3u ratify step.1 --yes && b3u execute step.1
  b3u ask "An empty list crashes the report" --rehearse
  b3u batch change.dag 'repos/*'`,
	}
	a := &app{Program: program.New(root, c)}
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, cmd := range commands {
			cmd.GroupID = title
			a.addCompletion(cmd)
			root.AddCommand(cmd)
		}
	}
	group("Set up", a.initCommand(), a.doctorCommand())
	group("Make a change", a.askCommand(), a.searchCommand())
	group("Plan a larger change, as a step", a.draftCommand(), a.ratifyCommand(), a.verifyCommand(), a.closeCommand(), a.ledgerCommand())
	group("Run a graph or a step", a.executeCommand(), a.resumeCommand(), a.resetCommand(), a.batchRunCommand())
	group("Review a proposal", program.Exact(a.diffCommand()), a.approveCommand(), a.rejectCommand(), a.editCommand(), a.undoCommand())
	group("See how runs went", a.statusCommand(), a.logsCommand(), a.runsCommand(), a.statsCommand(), program.Exact(a.eventsCommand()), a.serveCommand())
	group("Check a graph", a.validateCommand(), program.Exact(a.compileCommand()), program.Exact(a.graphCommand()), program.Exact(a.roundtripCommand()))
	group("Look after the records", a.auditCommand(), a.trailCommand(), a.pruneCommand())
	group(other, a.mcpCommand(), a.versionCommand())
	root.SetCompletionCommandGroupID(other)
	root.SetHelpCommandGroupID(other)
	return a, root
}

func (a *app) root() (string, error) {
	a.rooted = true
	return workspace.Root(a.Dir)
}

func (a *app) target(arg string) (lifecycle.Target, error) {
	root, err := a.root()
	if err != nil {
		return lifecycle.Target{}, err
	}
	return lifecycle.Resolve(root, arg)
}

func (a *app) look(arg string) (*lifecycle.Status, error) {
	t, err := a.target(arg)
	if err != nil {
		return nil, err
	}
	return lifecycle.Look(t)
}

// user reads the user's configuration, once.
func (a *app) user() (_ *setup.User, err error) {
	if a.loaded == nil {
		a.loaded, err = setup.Load(setup.Options{ConfigFile: a.ConfigFile, Terminal: a.terminal(), Kill: a.Kill(), Observe: a.LogFact})
	}
	return a.loaded, err
}

// terminal is what the `human` provider talks through; nil if nobody can be asked.
func (a *app) terminal() *providers.Terminal {
	if !a.Interactive {
		return nil
	}
	return &providers.Terminal{In: a.In, Out: a.Err, Turn: a.Turn}
}

// workspace returns the workspace's configuration, with cmd's flags on top.
func (a *app) workspace(cmd *cobra.Command) (*setup.Workspace, error) {
	root, err := a.root()
	if err != nil {
		return nil, err
	}
	user, err := a.user()
	if err == nil {
		user, err = user.With(a.Request(cmd))
	}
	if err != nil {
		return nil, err
	}
	return user.Workspace(root)
}

// open returns the workspace and a target in it.
func (a *app) open(cmd *cobra.Command, arg string) (*setup.Workspace, lifecycle.Target, error) {
	w, err := a.workspace(cmd)
	if err != nil {
		return nil, lifecycle.Target{}, err
	}
	t, err := lifecycle.Resolve(w.Root, arg)
	return w, t, err
}
