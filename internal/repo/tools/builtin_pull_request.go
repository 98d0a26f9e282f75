package tools

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/b3ubot/b3u/internal/repo/forge"
	"github.com/b3ubot/b3u/internal/repo/git"
	"github.com/b3ubot/b3u/internal/repo/refusal"
	"github.com/b3ubot/b3u/internal/sys/text"
)

// The least that any of the forges allows, with room for a draft's mark and the verdicts.
const (
	longestTitle = 240
	longestBody  = 60_000
)

// PullRequest is the part of a Call that only pull_request has.
type PullRequest struct {
	Forges            forge.Servers
	Draft, Fork       bool
	Labels, Reviewers []string
	// Verdicts returns what the body is to say of a commit, and what only its approver is told.
	Verdicts func(commit string) (body string, warnings []string, err error)

	// planned spares the forge a second round of questions between Describe and Do. It is
	// pinned to one commit, and the push holds only while the branch is as it was seen.
	planned *operation
}

type pullRequest struct{}

func titleAndBody(c *Call) (title, body string) {
	title, body, _ = strings.Cut(strings.TrimSpace(c.Text), "\n")
	return strings.TrimSpace(title), strings.TrimSpace(body)
}

func (pullRequest) check(c *Call) error {
	switch title, body := titleAndBody(c); {
	case title == "":
		return refusal.New("give one as the first line of `text`", "pull_request has no title")
	case utf8.RuneCountInString(title) > longestTitle:
		return refusal.New("put the rest below a blank line", "the title, the first line of `text`, has more than %d characters", longestTitle)
	case len(body) > longestBody:
		return refusal.New("shorten `text`", "the body has more than %d bytes", longestBody)
	}
	return nil
}

func (pullRequest) plan(ctx context.Context, s *Surface, c *Call) (operation, error) {
	if c.Request.planned == nil {
		p := &publication{s: s, call: c}
		op, err := p.plan(ctx)
		if err != nil {
			return op, err
		}
		c.Request.planned = &op
	}
	return *c.Request.planned, nil
}

// publication is one branch on its way to a pull request.
type publication struct {
	s    *Surface
	call *Call
	repo git.Repo
	api  forge.Forge
	// The request is made in origin, for a branch in source, which may be a fork yet to be made.
	origin, source forge.Remote
	forked         bool
	branch         forge.Branch

	commit  string
	commits []string // those that the base lacks
	tip     string   // of the branch in source, or ""
	push    git.Pushed
	found   *forge.Request
	content forge.Content
}

func (p *publication) plan(ctx context.Context) (op operation, err error) {
	if err := p.locate(ctx); err != nil {
		return op, err
	}
	files, err := p.compare(ctx)
	switch {
	case err != nil:
		return op, err
	case len(files) == 0:
		return operation{description: fmt.Sprintf("branch %s changes nothing in %s%s", p.branch.Name, p.branch.Base, nothingToDo)}, nil
	case p.branch.Name == p.branch.Base:
		return op, refusal.New("commit on another branch, as after a git_branch node", "the commits are on %s, which is the base of the request", p.branch.Base)
	}
	if err := p.findRequest(ctx); err != nil {
		return op, err
	}
	if r := p.found; r != nil && (r.State == forge.Closed || r.State == forge.Merged && r.Commit == p.commit) {
		return operation{description: fmt.Sprintf("the request was %s%s", r.State, nothingToDo), outputs: p.outputs(r)}, nil
	} else if r != nil && r.State == forge.Merged { // this is later work under the same name
		p.found = nil
	}
	if err := p.claimBranch(); err != nil {
		return op, err
	}
	verdicts, warnings, err := p.call.Request.Verdicts(p.commit)
	title, body := titleAndBody(p.call)
	asked := p.call.Request
	p.content = forge.Content{Title: p.s.mask(title), Body: p.s.mask(strings.TrimSpace(body + "\n\n" + verdicts)), Draft: asked.Draft, Labels: asked.Labels, Reviewers: asked.Reviewers}
	op = p.describe(files, warnings)
	op.perform = func() (Result, error) { return p.perform(ctx) }
	return op, err
}

// locate finds the branch, its commit and the forge.
func (p *publication) locate(ctx context.Context) (err error) {
	if p.repo, err = p.s.openRepo(ctx, p.call.LogPath); err != nil {
		return err
	}
	if p.branch.Name = p.call.Branch; p.branch.Name == "" {
		if p.branch.Name, err = p.repo.Branch(ctx); err != nil {
			return err
		}
	}
	if p.commit, err = p.repo.BranchTip(ctx, p.branch.Name); err != nil {
		return err
	} else if p.commit == "" || !git.IsPlainName(p.branch.Name) {
		return refusal.New("put git_branch and git_commit before it", "pull_request has no branch with a commit to push")
	}
	urls, err := p.repo.PushURLs(ctx, "origin")
	if err != nil {
		return err
	} else if len(urls) == 0 {
		return refusal.New("add it with `git remote add`", "there is no remote origin to open a request in")
	}
	address, _ := forge.ParseAddress(urls[0]) // one that cannot be read is on no forge
	if p.origin = p.call.Request.Forges.Locate(address); p.origin.Server.URL == "" || forge.CheckPath(address.Path) != nil {
		return refusal.New("add its server under `forges` in your configuration file", "origin is on no forge that b3u knows (%s)", cmp.Or(address.Host, urls[0]))
	}
	if err := p.origin.Server.NeedToken(); err != nil {
		return refusal.Wrap(err)
	}
	p.api, p.source, p.forked = p.origin.Server.Connect(p.recordWrite), p.origin, true
	p.branch.Repository, p.branch.Source = p.origin.Path, p.origin.Path
	return nil
}

// compare holds the commit against the base as the forge has it now, and returns the files that differ.
func (p *publication) compare(ctx context.Context) (files []string, err error) {
	tips, err := p.repo.RemoteTips(ctx, p.origin.Git, append([]string{p.branch.Name}, p.call.Args...)...)
	if err != nil {
		return nil, cmp.Or(p.origin.Explain(ctx, false), err)
	}
	if p.branch.Base, p.tip = tips.Default, tips.Commits[p.branch.Name]; len(p.call.Args) > 0 {
		p.branch.Base = p.call.Args[0]
	}
	base := tips.Commits[p.branch.Base]
	if base == "" {
		return nil, refusal.New("push one first, or name another base in `args`", "the repository has no branch %s to merge into", cmp.Or(p.branch.Base, "at all"))
	}
	if err := p.repo.Obtain(ctx, p.origin.Git, p.branch.Base, base); err != nil {
		return nil, err
	}
	p.commits, files, err = p.repo.Ahead(ctx, base, p.commit)
	return files, err
}

func (p *publication) findRequest(ctx context.Context) (err error) {
	if p.call.Request.Fork {
		if p.branch.Source, p.forked, err = forge.ForkOf(ctx, p.api, p.origin.Path); err != nil {
			return err
		}
		if p.source, p.tip = p.origin.Beside(p.branch.Source), ""; !p.forked {
			return nil
		}
		tips, err := p.repo.RemoteTips(ctx, p.source.Git, p.branch.Name)
		if err != nil {
			return err
		}
		p.tip = tips.Commits[p.branch.Name]
	}
	p.branch.Pushed = p.tip != ""
	p.found, err = p.api.Find(ctx, p.branch)
	return err
}

// claimBranch refuses to push over a commit that is not b3u's own.
func (p *publication) claimBranch() error {
	last := p.repo.LastPush(p.sourceURL(), p.branch.Name)
	p.push = git.Pushed{Commit: p.commit}
	switch {
	case p.tip == p.commit && last.Commit == p.commit: // as after a crash: the approval's words stay the same
		p.push = last
	case p.tip == "" || p.isAhead(p.tip): // nothing is replaced
	case p.tip == last.Commit || p.tip == last.Over:
		p.push.Over = p.tip
	default:
		return refusal.New("pull that commit into the branch here, delete the branch there, or choose another name",
			"branch %s exists on the forge, and b3u did not push its commit %.12s from this clone", p.branch.Name, p.tip)
	}
	return nil
}

func (p *publication) isAhead(commit string) bool {
	return slices.ContainsFunc(p.commits, func(line string) bool { return strings.HasPrefix(line, commit+" ") })
}

func (p *publication) sourceURL() string { return p.source.Server.WebURL(p.source.Path) }

// describe leaves out the base's commit, and whether the push or the request has been made.
// So an approval outlasts a base that moves on, and a crash half way.
func (p *publication) describe(files, warnings []string) operation {
	const mostListed = 50
	op := operation{description: fmt.Sprintf("push commit %s to branch %s of %s", p.commit, p.branch.Name, p.sourceURL())}
	if p.push.Over != "" {
		op.description += fmt.Sprintf(", replacing commit %s that b3u pushed", p.push.Over)
	}
	op.description += ", and open or update its pull request into " + p.branch.Base
	if p.source.Path != p.origin.Path {
		op.description += " of " + p.origin.Server.WebURL(p.origin.Path) + ", which is forked for that if need be"
	}
	for _, commit := range p.commits[:min(len(p.commits), mostListed)] {
		id, subject, _ := strings.Cut(commit, " ")
		op.details = append(op.details, fmt.Sprintf("commit %.12s %s", id, subject))
	}
	if more := len(p.commits) - mostListed; more > 0 {
		op.details = append(op.details, "and "+text.Count(more, "earlier commit"))
	}
	op.details = append(op.details, "files: "+text.FirstFew(files))
	for _, warning := range warnings {
		op.details = append(op.details, "warning: "+warning)
	}
	op.details = append(op.details, "", "title: "+p.content.Title)
	if p.content.Draft {
		op.details = append(op.details, "as a draft")
	}
	if len(p.content.Labels) > 0 {
		op.details = append(op.details, "labels: "+strings.Join(p.content.Labels, ", "))
	}
	if len(p.content.Reviewers) > 0 {
		op.details = append(op.details, "reviewers: "+strings.Join(p.content.Reviewers, ", "))
	}
	for line := range strings.Lines(p.content.Body) {
		op.details = append(op.details, "| "+strings.TrimSuffix(line, "\n"))
	}
	return op
}
