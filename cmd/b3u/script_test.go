package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"b3u": main}) }

// hermetic gives a process a home, trails and a git identity of its own.
func hermetic(home string) []string {
	return []string{
		"HOME=" + home, "B3U_HOME=" + filepath.Join(home, "state"), "XDG_CONFIG_HOME=" + filepath.Join(home, "config"),
		"GIT_CONFIG_NOSYSTEM=1", "GIT_AUTHOR_NAME=test", "GIT_AUTHOR_EMAIL=test@example.com",
		"GIT_COMMITTER_NAME=test", "GIT_COMMITTER_EMAIL=test@example.com",
		"GORACE=atexit_sleep_ms=0", "GOTOOLCHAIN=local", "GOPROXY=off", "GOCACHE=" + buildCache(),
		"GOCOVERDIR=" + os.Getenv("GOCOVERDIR"), // set by `make cover`
	}
}

// buildCache is shared, or every test of a Go workspace would compile the standard library.
var buildCache = sync.OnceValue(func() string {
	out, _ := exec.Command("go", "env", "GOCACHE").Output() // if empty, each test has its own
	return strings.TrimSpace(string(out))
})

// scriptCommands can be added to by other test files.
var scriptCommands = map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "await": await}

// testKey finds the test among a script's values.
type testKey struct{}

// runScripts starts each script of a folder in $WORK/ws, with $WORK/home as its
// home. So the user's file is home/config/b3u/config.yaml, and the trails are in
// home/state.
func runScripts(t *testing.T, folder string) {
	repo, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir: filepath.Join(repo, "testdata", folder), Cmds: scriptCommands, RequireExplicitExec: true, RequireUniqueNames: true,
		Setup: func(env *testscript.Env) error {
			home := filepath.Join(env.WorkDir, "home")
			env.Vars = append(append(env.Vars, hermetic(home)...), "REPO="+repo)
			env.Values[testKey{}] = t
			env.Cd = filepath.Join(env.WorkDir, "ws")
			return errors.Join(os.MkdirAll(home, 0o755), os.MkdirAll(env.Cd, 0o755))
		},
	})
}

func TestScripts(t *testing.T) { runScripts(t, "script") }

// exits CODE PROGRAM ARG... runs a program and demands that exit code.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, is := errors.AsType[*exec.ExitError](err); is {
		code = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

// await FILE [PATTERN] waits until another process has made the file match.
func await(ts *testscript.TestScript, _ bool, args []string) {
	pattern := regexp.MustCompile("(?m)" + append(args, "")[1])
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		if data, err := os.ReadFile(ts.MkAbs(args[0])); err == nil && pattern.Match(data) {
			return
		}
	}
	ts.Fatalf("%s never matched %s", args[0], pattern)
}
