package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/b3ubot/b3u/internal/repo/refusal"
	"github.com/b3ubot/b3u/internal/repo/scratch"
	"github.com/b3ubot/b3u/internal/repo/workspace"
	"github.com/b3ubot/b3u/internal/sys/proc"
)

// maxInlineScript keeps a script well below Linux's 128 KiB for one argument.
const maxInlineScript = 32 << 10

// DefaultAllowlist returns the programs allowed when the user names none.
func DefaultAllowlist() []string {
	return []string{"bash", "sh", "make", "go", "pytest", "python", "python3"}
}

// Command is a program or a script to run. Script is used when Argv is empty.
type Command struct {
	Tool       string        // its name on the trail: "run", "script", "oracle_gate"
	Argv       []string      // the program and its arguments
	Script     string        // text for bash, with -e and pipefail
	Dir        string        // relative to the workspace or the scratch copy
	Env        []string      // NAME=value, added to the scrubbed environment
	Path       []string      // folders that go before PATH, relative to the workspace or the scratch copy
	Sandbox    bool          // confine it
	Hosts      []string      // what it may reach from the sandbox, through a proxy
	Feedback   string        // if set, the content of the file $B3U_FEEDBACK; it needs In
	Agent      *Agent        // set if it is a coding agent; it needs In
	In         *scratch.Copy // run it there, not in the workspace
	OutputPath string        // $B3U_OUTPUT; its folder is made, and the file removed afterwards
	Source     func() []byte // if set, gives the text of the scripts that it starts, to explain a failure
	LogPath    string        // the live log
	MaxLog     int64         // as in proc.Command
	Stream     func([]byte)  // gets the output as it comes
}

func (c *Command) record() Record {
	rec := Record{Tool: cmp.Or(c.Tool, "run"), Args: c.Argv, Dir: c.Dir, Scratch: c.In != nil}
	if len(c.Argv) == 0 {
		rec.Tool, rec.Args = cmp.Or(c.Tool, "script"), []string{"bash", c.Script}
	}
	return rec
}

// Check reports whether policy allows c, and records only a refusal.
func (s *Surface) Check(c Command) error {
	if _, err := s.permit(&c); err != nil {
		return s.refused(c.record(), err)
	}
	return nil
}

// permit applies the policy to c, and says whether c must be confined.
func (s *Surface) permit(c *Command) (confine bool, err error) {
	if err := s.permitHosts(c); err != nil {
		return false, err
	} else if c.Agent != nil {
		return true, s.permitAgent()
	}
	program := "bash"
	if len(c.Argv) > 0 {
		program = filepath.Base(c.Argv[0])
	}
	switch {
	case strings.EqualFold(program, "git"): // macOS finds GIT too
		return false, refusal.New("use a built-in such as `tool = git_status`, `git_add` or `git_commit`",
			"git is never allowed as a program, whatever shell_allowlist says")
	case !slices.Contains(s.policy.Allowlist, program):
		if len(c.Argv) > 0 && (strings.ContainsAny(program, " \t") || strings.Contains(c.Argv[0], " -")) {
			return false, refusal.New("write the command in `script`, where the shell splits an unquoted $NAME, or give `run` the program and its arguments as words of their own",
				"%q is taken for the name of one program, since a value or a quoted text stays one word in `run`", c.Argv[0])
		}
		return false, s.RefuseUnlisted(program)
	case strings.Contains(c.Script, "\x00"):
		return false, refusal.New("remove it", "the script holds a NUL byte, which bash cannot read")
	case !c.Sandbox:
		return false, nil
	}
	unavailable := s.sandboxAvailable()
	if unavailable != nil && !s.policy.Unconfined {
		return false, refusal.New("to run such commands without one, set `sandbox.unconfined: true` in your user configuration file",
			"the command needs a sandbox, which cannot be enforced here (%v)", unavailable)
	}
	return unavailable == nil, nil
}

// Run runs c until it ends or ctx does.
func (s *Surface) Run(ctx context.Context, c Command) (Result, error) {
	start, rec := time.Now(), c.record()
	var ran Result
	confine, err := s.permit(&c)
	if err == nil {
		if confine {
			rec.Sandbox = "confined"
		} else if c.Sandbox {
			rec.Sandbox = "unconfined"
		}
		ran, err = s.run(ctx, &c, confine)
	}
	return ran, s.finish(rec, start, ran.Result, err)
}

func (s *Surface) run(ctx context.Context, c *Command, confine bool) (Result, error) {
	dir, script, err := s.locate(c)
	if err != nil {
		return Result{}, err
	}
	ran, err := s.start(ctx, c, dir, confine)
	if hint := replacedPath(c); hint != "" && errors.Is(err, fs.ErrNotExist) {
		return ran, fmt.Errorf("cannot start %s: %s", c.record().Args[0], hint)
	}
	if errors.Is(err, syscall.E2BIG) {
		return ran, fmt.Errorf("%w, counting its variables; put long values in files, and pass the paths", err)
	}
	if ran.Exit != 0 {
		ran.hint = cmp.Or(ran.hint, s.hint(c, script, ran))
		ran.Obstacle = findObstacle(c, cmp.Or(c.scratchDir(), s.Files.Root()), script, ran, confine, s.policy.SandboxPorts)
	}
	return ran, err
}

func (s *Surface) start(ctx context.Context, c *Command, dir string, confine bool) (ran Result, err error) {
	child := proc.Command{Argv: c.Argv, Dir: dir, Env: c.Env, LogPath: c.LogPath, LogAfter: 20 * time.Millisecond, MaxLog: c.MaxLog, Stream: c.Stream}
	for _, folder := range c.Path {
		child.Path = append(child.Path, filepath.Join(cmp.Or(c.scratchDir(), s.Files.Root()), folder))
	}
	if len(c.Argv) == 0 {
		child.Argv, child.Stdin = bashCommand(c.Script)
	}
	if err := s.surround(ctx, c, &child, confine); err != nil {
		return Result{}, err
	}
	if confine && (len(c.Hosts) > 0 || c.Agent != nil) {
		disconnect, connectErr := s.connect(c, &child)
		if connectErr != nil {
			return Result{}, connectErr
		}
		defer func() { err = errors.Join(err, disconnect(&ran)) }()
	}
	if c.OutputPath == "" {
		res, err := s.Procs.Run(ctx, child)
		return Result{Result: res}, err
	}

	outputPath, err := s.prepareOutput(c.OutputPath, child.Sandbox)
	if err != nil {
		return Result{}, err
	}
	if confine {
		defer os.RemoveAll(c.OutputPath)
	}
	child.Env = append(slices.Clip(child.Env), "B3U_OUTPUT="+outputPath)
	res, err := s.Procs.Run(ctx, child)
	ran, outputErr := s.takeOutputs(outputPath)
	if err == nil && succeeded(res) { // a half-written file must not hide why the command failed
		err = outputErr
	}
	ran.Result = res
	return ran, err
}

// bashCommand passes a script as one argument or, if it is too long for that,
// on stdin. Bash reads stdin to its end first, so the script sees it empty too.
func bashCommand(script string) (argv []string, stdin []byte) {
	if len(script) > maxInlineScript {
		script, stdin = `eval -- "$(command -p cat)"`, []byte(script)
	}
	return []string{"bash", "-e", "-o", "pipefail", "-c", "--", script}, stdin
}

// locate finds c's folder and shell text, in the workspace or its scratch copy.
func (s *Surface) locate(c *Command) (dir string, script []byte, err error) {
	ws := s.Files
	if c.In != nil {
		copied, err := workspace.Open(c.In.Dir())
		if err != nil {
			return "", nil, err
		}
		defer copied.Close()
		ws = copied
	}
	if dir, err = c.workingDir(ws); err == nil {
		script, err = c.shellText(ws)
	}
	return dir, script, err
}

func (c *Command) scratchDir() string {
	if c.In == nil {
		return ""
	}
	return c.In.Dir()
}

func (c *Command) workingDir(ws *workspace.Workspace) (string, error) {
	if c.Dir == "" {
		return ws.Root(), nil
	}
	resolved, err := ws.Resolve(c.Dir)
	if err != nil {
		return "", confinement(err)
	}
	dir := filepath.Join(ws.Root(), resolved)
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return "", fmt.Errorf("dir %q is not a folder in the workspace; nothing ran: create it first, or correct `dir`", c.Dir)
	}
	return dir, nil
}
