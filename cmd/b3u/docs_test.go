package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/b3ubot/b3u/internal/ui/cli"
)

// shownCommand is a call of b3u in a shell block.
type shownCommand struct {
	source string
	args   []string
}

func (c shownCommand) String() string { return "`" + c.source + "`" }

func (m markdown) commands() (commands []shownCommand, err error) {
	for _, block := range m.blocks {
		script := block.text
		if block.language == "console" {
			script = strings.Join(regexp.MustCompile(`(?m)^\$ .*`).FindAllString(script, -1), "\n")
			script = regexp.MustCompile(`(?m)^\$ `).ReplaceAllString(script, "")
		} else if block.language != "sh" {
			continue
		}
		file, fault := syntax.NewParser().Parse(strings.NewReader(script), "")
		if fault != nil {
			return nil, fmt.Errorf("%w in:\n%s", fault, script)
		}
		syntax.Walk(file, func(n syntax.Node) bool {
			if call, is := n.(*syntax.CallExpr); is && len(call.Args) > 0 && call.Args[0].Lit() == "b3u" {
				args, fault := expand.Fields(&expand.Config{}, call.Args[1:]...)
				commands = append(commands, shownCommand{script[call.Pos().Offset():call.End().Offset()], args})
				err = errors.Join(err, fault)
			}
			return true
		})
	}
	return commands, err
}

// parse holds the command against the real command tree, and runs nothing.
func (c shownCommand) parse() error {
	cmd, args, err := cli.Commands().Find(c.args)
	if err != nil {
		return err
	}
	cmd.InitDefaultHelpFlag()
	if err := cmd.ParseFlags(args); err != nil {
		return err
	}
	if !cmd.Runnable() {
		return fmt.Errorf("%s needs a subcommand", cmd.CommandPath())
	}
	return errors.Join(cmd.ValidateArgs(cmd.Flags().Args()), cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
}

// testedElsewhere are the languages of blocks that need no line of their own. The
// fleet's tests run its systemd unit, and a diagram is no example.
var testedElsewhere = []string{"sh", "dag", "ini", "diagram"}

func TestDocsExamplesParseAndHaveAScript(t *testing.T) {
	eachMarkdown(t, func(t *testing.T, name string, m markdown) {
		commands, err := m.commands()
		if err != nil {
			t.Fatal(err)
		}
		for _, c := range commands {
			if err := c.parse(); err != nil {
				t.Errorf("%v: %v", c, err)
			}
		}
		if folder := filepath.Dir(name); folder != "." && folder != "docs" {
			return
		}
		script := "testdata/docs/" + strings.TrimSuffix(filepath.Base(name), ".md") + ".txtar"
		lines, _ := os.ReadFile("../../" + script) // a page without commands needs none
		if n := len(regexp.MustCompile(`(?m)^(shown |served$)`).FindAll(lines, -1)); n != len(commands) {
			t.Errorf("%s has %d `shown` or `served` lines, and needs one for each of %v", script, n, commands)
		}
		used := map[int]bool{}
		for _, named := range regexp.MustCompile(`(?m)^(?:saved|printed) '([^']*)'`).FindAllSubmatch(lines, -1) {
			used[m.block(string(named[1]))] = true
		}
		for i, block := range m.blocks {
			if !used[i] && !slices.Contains(testedElsewhere, block.language) {
				t.Errorf("%s needs a `saved` or `printed` line for:\n%s", script, block.text)
			}
		}
	})
}

// Commands in running text have placeholders for values, so only their names are checked.
func TestDocsProseNamesRealCommandsAndFlags(t *testing.T) {
	eachMarkdown(t, func(t *testing.T, _ string, m markdown) {
		for _, span := range m.spans {
			words := strings.Fields(span)
			if len(words) < 2 || words[0] != "b3u" {
				continue
			}
			root := cli.Commands()
			root.InitDefaultCompletionCmd()
			cmd, _, err := root.Find(words[1:])
			if err != nil {
				t.Errorf("`%s`: %v", span, err)
				continue
			}
			cmd.InitDefaultHelpFlag()
			cmd.InitDefaultVersionFlag()
			for _, flag := range regexp.MustCompile(`[ \[]--([a-z-]+)`).FindAllStringSubmatch(span, -1) {
				if cmd.Flag(flag[1]) == nil {
					t.Errorf("`%s`: %s has no --%s", span, cmd.CommandPath(), flag[1])
				}
			}
		}
	})
}

// TestDocsGraphsRun runs every graph to its end in the example workspace, which
// also gets git, a Makefile and, where the graph builds one, a Go module.
func TestDocsGraphsRun(t *testing.T) {
	eachMarkdown(t, func(t *testing.T, _ string, m markdown) {
		for i, block := range m.blocks {
			graph := block.text
			if strings.HasPrefix(graph, "node ") { // an excerpt
				graph = "dag 1\n" + graph
			}
			if block.language != "dag" {
				if strings.HasPrefix(graph, "dag 1\n") {
					t.Errorf("block %d is a graph, so tag it `dag`", i+1)
				}
				continue
			}
			t.Run(strconv.Itoa(i+1), func(t *testing.T) {
				t.Parallel()
				s := newSite(t)
				s.check(os.MkdirAll(s.path("."), 0o755))
				s.expect(0, "b3u", "init", "--example")
				writeTree(t, s.path("."), map[string]string{
					"shown.dag": graph, "VERSION": "1.0\n", "Makefile": "dist:\n\ttest '$(TAG)' = 1.0\n",
					"b3u.fixtures.yaml":         strings.Replace(s.read("b3u.fixtures.yaml"), "EXECUTE U1: add a farewell", "Add a farewell", 1),
					"../config/b3u/config.yaml": "sandbox: {unconfined: true} # only where the system has no sandbox\n",
				})
				if strings.Contains(graph, "run = go ") {
					s.write("go.mod", "module example.com/greeter\n\ngo 1.26\n")
					s.write("greeter.go", "package main\n\nfunc main() {}\n")
				}
				if strings.Contains(graph, "$CC") {
					t.Skip("the page's script runs it, on C files")
				}
				if strings.Contains(graph, "agent = ") {
					standInForAgents(s)
				}
				s.expect(0, "bash", "-c", "git init -q && git add -A && git commit -qm start")
				s.expect(0, "b3u", "validate", "shown.dag")
				s.expect(0, "b3u", "execute", "shown.dag", "--yes")
			})
		}
	})
}
