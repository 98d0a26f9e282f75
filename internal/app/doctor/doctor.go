// Package doctor checks a user's set-up, and says how to fix what it finds. Only
// Call sends a request, and only RunGate runs the gate; the rest writes nothing.
package doctor

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/b3ubot/b3u/evidence"
	"github.com/b3ubot/b3u/internal/app/config"
	"github.com/b3ubot/b3u/internal/app/providers"
	"github.com/b3ubot/b3u/internal/app/setup"
	"github.com/b3ubot/b3u/internal/repo/scratch"
	"github.com/b3ubot/b3u/internal/sys/sandbox"
	"github.com/b3ubot/b3u/internal/sys/text"
)

// How a check went.
const (
	OK   = "ok"
	Warn = "warn" // some features will not work
	Fail = "fail" // ordinary runs will not work
)

// Finding is the result of one check.
type Finding struct {
	Check  string `json:"check"`
	Status string `json:"status"`
	Detail string `json:"detail"`
	Fix    string `json:"fix,omitempty"`
}

// Failed reports whether ordinary runs will not work.
func (f Finding) Failed() bool { return f.Status == Fail }

// Examine checks the workspace at root. A fault in one part hides no other,
// except that providers cannot be known without the configuration.
func Examine(ctx context.Context, root string, o config.Options, terminal *providers.Terminal) []Finding {
	o.Workspace = root
	var findings []Finding
	home, homeErr := config.Home()
	cfg, err := config.Load(o)
	if err != nil {
		cfg, findings = &config.Config{}, []Finding{
			{"configuration", Fail, err.Error(), "correct that; nothing runs until then"},
			{"provider", Warn, "not checked", "correct the configuration first"},
		}
	} else {
		findings = append(findings, configuration(root, cfg))
		egress := filepath.Join(home, setup.EgressTrail)
		set := providers.NewSet(providers.Options{Egress: evidence.OpenTrail(egress), Terminal: terminal})
		for _, f := range set.Doctor(ctx, cfg, root) {
			findings = append(findings, provider(f))
		}
		findings = append(findings, agents(cfg)...)
	}
	return append(findings, git(ctx, root), checkSandbox(cfg), trails(home, homeErr), workspace(root), gate(ctx, root, cfg))
}

func configuration(root string, cfg *config.Config) Finding {
	files := slices.DeleteFunc([]string{filepath.Join(root, config.WorkspaceFile), cfg.UserFile}, func(path string) bool { return !exists(path) })
	return Finding{"configuration", OK, cmp.Or(strings.Join(files, " and "), "no file, so the defaults hold"), ""}
}

func provider(f providers.Finding) Finding {
	status := Warn
	if f.OK {
		status = OK
	} else if f.Chosen {
		status = Fail
	}
	return Finding{strings.TrimSpace("provider " + f.Provider), status, f.Detail, f.Fix}
}

func git(ctx context.Context, root string) Finding {
	version, err := output(ctx, root, "git", "--version")
	switch {
	case err != nil:
		return Finding{"git", Warn, "the git tools and `b3u close` cannot work: " + err.Error(), "install git, and put it on PATH"}
	case !exists(filepath.Join(root, ".git")):
		return Finding{"git", Warn, "the workspace is not the root of a repository, so nothing can be committed", "run `git init` there, or name the root with -C DIR"}
	}
	if _, err := output(ctx, root, "git", "rev-parse", "--git-dir"); err != nil {
		return Finding{"git", Fail, "git cannot open the repository: " + err.Error(), "run `git status` there, and do as it says"}
	}
	if _, err := output(ctx, root, "git", "var", "GIT_COMMITTER_IDENT"); err != nil {
		return Finding{"git", Warn, "git does not know who commits", "run `git config --global user.name NAME` and `git config --global user.email ADDRESS`"}
	}
	return Finding{"git", OK, version, ""}
}

func checkSandbox(cfg *config.Config) Finding {
	status, err := sandbox.Describe()
	switch {
	case err == nil:
		detail := "rehearsals and `sandbox = true` commands are confined by " + status.Backend + "\nleft open: " + strings.Join(status.Open, "; ")
		if status.PassedOver != "" {
			detail += "\nnot used: " + status.PassedOver
		}
		return Finding{"sandbox", OK, detail, ""}
	case cfg.Sandbox.Unconfined:
		return Finding{"sandbox", Warn, err.Error() + "; rehearsals run unapproved code unconfined", "remove sandbox.unconfined if you do not mean that"}
	}
	return Finding{"sandbox", Warn, err.Error() + "; rehearsals and `sandbox = true` are refused",
		"allow user namespaces or switch Landlock on, or accept the risk with `sandbox: {unconfined: true}` in " + config.DescribeUserFile(cfg.UserFile)}
}

func trails(home string, err error) Finding {
	if err == nil {
		err = writableDir(home)
	}
	if err != nil {
		return Finding{"B3U_HOME", Fail, err.Error(), "set B3U_HOME to a folder that you can write to"}
	}
	for _, name := range []string{setup.EgressTrail, setup.ToolTrail} {
		path := filepath.Join(home, name)
		switch info, err := os.Stat(path); {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil || !info.Mode().IsRegular() || unix.Access(path, unix.R_OK|unix.W_OK) != nil:
			return Finding{"B3U_HOME", Fail, path + " is not a file that you can write to", "make it yours, move it aside, or set B3U_HOME to another folder"}
		case info.Mode().Perm()&0o077 != 0:
			return Finding{"B3U_HOME", Warn, "others may read " + path + ", which holds your code and commands", "run `chmod 600 " + text.ShellWord(path) + "`"}
		}
	}
	return Finding{"B3U_HOME", OK, home, ""}
}

func workspace(root string) Finding {
	if err := cmp.Or(writableDir(root), writableDir(filepath.Join(root, ".b3u"))); err != nil {
		return Finding{"workspace", Fail, err.Error(), "make it a folder that you can write to"}
	}
	return Finding{"workspace", OK, root, ""}
}

// writableDir accepts a folder that can be written to, or can be made.
func writableDir(dir string) error {
	info, err := os.Stat(dir)
	switch {
	case errors.Is(err, fs.ErrNotExist) && dir != filepath.Dir(dir):
		return writableDir(filepath.Dir(dir))
	case err != nil:
		return err
	case !info.IsDir():
		return errors.New(dir + " is not a folder")
	}
	if err := unix.Access(dir, unix.W_OK|unix.X_OK); err != nil {
		return &fs.PathError{Op: "cannot write to", Path: dir, Err: err}
	}
	return nil
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// output returns the first line that a program prints, which is the error if it fails.
func output(ctx context.Context, dir, program string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.WaitDelay = dir, time.Second
	cmd.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(scratch.GitVariables(), name)
	})
	out, err := cmd.CombinedOutput()
	line, _, _ := strings.Cut(strings.TrimSpace(string(out)), "\n")
	if err != nil && line != "" {
		err = errors.New(line)
	}
	return line, err
}
