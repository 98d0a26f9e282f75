package lifecycle

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/internal/app/setup"
	"github.com/b3ubot/b3u/internal/compile/ledger"
	"github.com/b3ubot/b3u/internal/compile/step"
	"github.com/b3ubot/b3u/internal/repo/git"
	"github.com/b3ubot/b3u/internal/repo/tools"
	"github.com/b3ubot/b3u/internal/repo/workspace"
	"github.com/b3ubot/b3u/internal/sys/text"
)

// Closing is what a close will do, and then what it did.
type Closing struct {
	Git bool
	// Work is what the work commit holds beside the step's own files and the Ledger, if any.
	Work   []string
	Ledger string
	// Left lists the uncommitted files that stay as they are.
	Left []string
	// Edited lists the files that somebody else has edited since the step first wrote them.
	Edited []string
	// Shared lists the files of Work that also hold another run's change, which a person
	// must agree to.
	Shared []SharedFile
	// Altered lists the files that a git hook changed in the commits, or added to them.
	Altered []string
	// Commit is the work commit, and RecordCommit the one that follows it.
	Commit, RecordCommit string
}

// CloseOptions say what is committed, and who agrees to it.
type CloseOptions struct {
	// Include names further files and folders that belong to the work.
	Include []string
	// Confirm is called before anything is written, and its error stops the close.
	// A close that has made its work commit does not ask again.
	Confirm func(context.Context, *Closing) error
	// Progress is told if the gates have to run on the commit's own files.
	Progress
}

// closer carries out one close.
type closer struct {
	stepStatus
	Closing
	w       *setup.Workspace
	surface *tools.Surface
	options CloseOptions
	ledger  []string // its path, if any
	records []string // the step's own files and the ledger

	// Of a close under git: the last attempt's entry, and then this one's facts.
	attempt      Entry
	branch       string
	judged       string   // the digest of files that the gates have passed on
	ownTreeLines []string // for the retro
}

// Close commits a verified step: first the work, then its diff and its hash.
// Without git it writes the retro and stamps the step. After a failure at any
// point, the same call goes on from there.
func Close(ctx context.Context, w *setup.Workspace, t Target, o CloseOptions) (*Closing, error) {
	st, err := t.statusFor(step.Close)
	if err != nil {
		return nil, err
	}
	return withTools(ctx, w, t.Step.File(), step.Close, func(ctx context.Context, surface *tools.Surface) (*Closing, error) {
		ledger, err := st.ledgerFiles(w, surface)
		if err != nil {
			return nil, err
		}
		c := &closer{stepStatus: st, w: w, surface: surface, options: o, ledger: ledger, records: append(t.ownFiles(), ledger...)}
		c.Closing = Closing{Git: surface.HasGit(), Ledger: strings.Join(ledger, "")}
		if err := c.takeUp(ctx); err != nil {
			return nil, err
		}
		if c.Commit == "" {
			if err := c.closeWork(ctx); err != nil {
				return nil, err
			}
		}
		return &c.Closing, failed(c.commitRecord(ctx))
	})
}

// takeUp checks git's state, and finds the work commit of a close that was stopped.
// That is the first commit with the retro, whatever hooks and rebases have made of it.
func (c *closer) takeUp(ctx context.Context) error {
	for _, entry := range slices.Backward(c.history) {
		if entry.Move != step.Close {
			break
		}
		c.attempt.Commit = cmp.Or(c.attempt.Commit, entry.Commit)
		if c.attempt.Head, c.attempt.Branch, c.attempt.Judged = entry.Head, entry.Branch, entry.Judged; entry.Head != "" {
			break
		}
	}
	if !c.Git {
		return nil
	}
	found, err := tools.AskGit(ctx, c.surface, func(r git.Repo) (_ string, err error) {
		if c.branch, err = r.Branch(ctx); err == nil {
			err = r.CheckReady(ctx, c.chosenBranch())
		}
		if err != nil || c.attempt.Head == "" {
			return "", err
		}
		if stands, err := r.Contains(ctx, cmp.Or(c.attempt.Commit, git.NoCommit)); stands || err != nil {
			return c.attempt.Commit, err
		}
		found, err := r.FirstToChange(ctx, c.attempt.Head, c.Step.Retro())
		if found == "" && err == nil && c.attempt.Commit != "" {
			err = r.CheckReady(ctx, c.attempt.Branch) // on that branch, it was undone, and is made again
		}
		return found, err
	})
	if err != nil {
		return fmt.Errorf("cannot close %s: %w", c.Name(), err)
	}
	if c.Commit, c.judged = found, c.attempt.Judged; found == "" || found == c.attempt.Commit {
		return nil
	}
	return failed(c.acceptWork(ctx, tools.Result{}))
}

// chosenBranch returns the branch that the step's graph last switched to, or "".
func (c *closer) chosenBranch() (branch string) {
	if c.run == nil {
		return ""
	}
	for _, n := range c.run.Graph.Order() {
		if tool := tools.Lookup(strings.ToLower(n.Text("tool"))); tool != nil && tool.Effect == tools.SwitchesBranch && c.run.Status(n) == dag.Done {
			branch = n.List("args")[0]
		}
	}
	return branch
}

// closeWork goes from the verdict to the work commit.
func (c *closer) closeWork(ctx context.Context) error {
	files, err := c.verifiedFiles(ctx, c.surface, c.ledger)
	if err == nil {
		err = c.plan(ctx)
	}
	if err == nil {
		err = c.options.Confirm(ctx, &c.Closing)
	}
	if err == nil && c.Git {
		err = c.judgeWork(ctx, files)
	}
	if err == nil && !c.Git { // a person may have taken a while to answer
		_, err = c.verifiedFiles(ctx, c.surface, c.ledger)
	}
	if err != nil {
		return err
	}
	return failed(c.commitWork(ctx))
}

// commitWork writes the retro and commits it with the work.
func (c *closer) commitWork(ctx context.Context) (err error) {
	entry := Entry{Move: step.Close, To: step.Retro, Note: "wrote the retro", Branch: c.branch, Judged: c.judged}
	if c.Git {
		if entry.Head, err = c.surface.Head(ctx); err != nil {
			return err
		}
	}
	c.step, err = c.advance(ctx, c.step, entry, func(ws *workspace.Workspace, s *step.Step) (*step.Step, []workspace.File, error) {
		top, err := banner(ws)
		if err != nil {
			return nil, nil, err
		}
		if s, err = s.Tick(provedBy(s)); err != nil {
			return nil, nil, err
		}
		files, err := c.keepRow(ws, c.w, s.UoW, ledger.Pending)
		return s, append(files, workspace.File{Path: c.Step.Retro(), Content: []byte(top + c.retro(s))}), err
	})
	if err != nil || !c.Git {
		return err
	}
	message := fmt.Sprintf("%s: %s\n\nPlanned and verified in %s.", c.step.UoW, c.step.Title, c.Step.File())
	ran, err := c.commit(ctx, "work", message, slices.Concat(c.Work, c.records), &c.Commit)
	if err != nil {
		return err
	}
	return c.acceptWork(ctx, ran)
}

// acceptWork records the work commit, once its files are known to pass.
func (c *closer) acceptWork(ctx context.Context, ran tools.Result) error {
	lines, err := c.checkCommit(ctx, c.Commit, c.judged, ran)
	if err != nil {
		return err
	}
	entry := Entry{Move: step.Close, To: step.Retro, Note: "committed the work as " + c.Commit, Commit: c.Commit}
	c.step, err = c.advance(context.WithoutCancel(ctx), c.step, entry, func(ws *workspace.Workspace, s *step.Step) (*step.Step, []workspace.File, error) {
		var err error
		if stamp := s.Closure(); stamp != nil && stamp.Commit != "" && stamp.Commit != c.Commit { // it has been rebased or made again
			s, err = step.Parse(c.Step.File(), bytes.ReplaceAll(s.Bytes(), []byte(stamp.Commit), []byte(c.Commit)))
		}
		if err != nil || len(lines) == 0 {
			return s, nil, err
		}
		retro, err := ws.ReadFile(c.Step.Retro())
		retro = append(retro, "\n## The work commit\n\n"+text.Visible(strings.Join(lines, "\n"))+"\n"...)
		return s, []workspace.File{{Path: c.Step.Retro(), Content: retro}}, err
	})
	return err
}

// commitRecord stamps the step, and commits that with the work's diff.
func (c *closer) commitRecord(ctx context.Context) (err error) {
	var diff string
	entry := Entry{Move: step.Close, To: step.Closed, Note: "closed without git"}
	if c.Git {
		entry = Entry{Move: step.Close, To: step.Retro, Note: "wrote the diff and the hash", Commit: c.Commit}
		if diff, err = c.surface.CommitDiff(ctx, c.Commit); err != nil {
			return err
		}
	}
	c.step, err = c.advance(ctx, c.step, entry, func(ws *workspace.Workspace, s *step.Step) (*step.Step, []workspace.File, error) {
		top, err := banner(ws)
		if err == nil && s.Closure() == nil {
			s, err = s.StampClosure(step.Closure{At: time.Now(), By: setup.Who(), Commit: c.Commit})
		}
		if err != nil || !c.Git {
			return s, nil, err
		}
		files, err := c.keepRow(ws, c.w, s.UoW, c.Commit)
		content := fmt.Appendf(nil, "%s%s.gdiff.txt -- the diff of commit %s\n\n%s", top, c.Name(), c.Commit, diff)
		return s, append(files, workspace.File{Path: c.Step.CommitDiff(), Content: content}), err
	})
	if err != nil || !c.Git {
		return err
	}
	message := fmt.Sprintf("%s: record the diff and hash of %s\n\nThe work is commit %s.", c.step.UoW, c.Name(), c.Commit)
	ran, err := c.commit(ctx, "second", message, c.records, &c.RecordCommit)
	if err == nil {
		err = c.checkRecord(ctx, ran)
	}
	if err != nil {
		return err
	}
	entry = Entry{Move: step.Close, To: step.Closed, Note: "committed the record as " + c.RecordCommit, Commit: c.Commit}
	_, err = c.advance(context.WithoutCancel(ctx), c.step, entry, stepOnly(func(s *step.Step) (*step.Step, error) { return s, nil }))
	return err
}

// commit commits what is uncommitted at paths, and sets id. If nothing is, that is HEAD.
func (c *closer) commit(ctx context.Context, which, message string, paths []string, id *string) (ran tools.Result, err error) {
	if paths, err = c.surface.Uncommitted(ctx, paths); err != nil {
		return ran, err
	}
	if len(paths) == 0 {
		*id, err = c.surface.Head(ctx)
		return ran, err
	}
	for i, name := range paths {
		paths[i] = "./" + name // a name may begin with a dash
	}
	ran, err = c.surface.Do(ctx, tools.Call{Tool: "git_commit", Args: paths, Text: message, Branch: c.branch})
	if len(ran.Outputs) > 0 && err == nil {
		*id, c.Altered = ran.Outputs[0].Value, union(c.Altered, ran.Altered)
		return ran, nil
	}
	if err = cmp.Or(context.Cause(ctx), err); err != nil {
		return ran, err
	}
	return ran, fmt.Errorf("%w:\n%s\nmend that, and go on with: b3u close %s", ran.Explain(fmt.Errorf("git did not make the %s commit (exit %d)", which, ran.Exit)),
		strings.TrimRight(indented(tail(ran.Log, stampedOutput)), "\n"), c.Name())
}
