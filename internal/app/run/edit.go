package run

import (
	"errors"
	"fmt"
	"slices"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/internal/app/decide"
	"github.com/b3ubot/b3u/internal/app/lifecycle"
	"github.com/b3ubot/b3u/internal/app/setup"
	"github.com/b3ubot/b3u/internal/app/view"
	"github.com/b3ubot/b3u/internal/repo/proposal"
	"github.com/b3ubot/b3u/internal/repo/workspace"
	"github.com/b3ubot/b3u/internal/sys/text"
	"github.com/b3ubot/b3u/nodes"
	"github.com/b3ubot/b3u/scheduler"
	"github.com/b3ubot/b3u/scheduler/runfile"
)

// ErrUnchanged says that an edit left the proposal as it was.
var ErrUnchanged = errors.New("the proposal is as it was, so nothing was changed")

// Edit is a person's change to a proposal that has not been applied.
type Edit struct {
	// Source says through what it is made, as in a Decision.
	Source string
	// Of is the digest of the proposal, and Digest that of the edited one once it is recorded.
	Of, Digest string
	// Decision is the answer that recorded it, if a gate was asking.
	Decision *scheduler.Decision

	run      *Run
	author   string
	proposal *proposal.Proposal
	question scheduler.Question // zero if no gate asks, as after a red rehearsal
}

// Edit finds the proposal that a person means. id may name its gate or its
// author, or be empty if there is only one.
func (r *Run) Edit(id, source string) (*Edit, error) {
	v, err := view.Load(r.Target.Place)
	if err != nil {
		return nil, err
	}
	var named *dag.Node
	if id != "" {
		if named, err = v.Node(id); err != nil {
			return nil, err
		}
	}
	var found []*Edit
	var names []string
	for _, author := range v.Proposers() {
		e := &Edit{Source: source, Of: v.Evidence(author).Get("proposal"), run: r, author: author.ID}
		for _, q := range v.Questions() {
			if slices.Contains(q.Contents, v.QuestionDigest(q.Node, e.Of)) && v.Graph.IsAncestor(author, q.Node) && (e.question.Node == nil || q.Node == named) {
				e.question = q
			}
		}
		open := !v.Superseded(author) && (e.question.Node != nil || !v.Applied(e.Of))
		if open && (named == nil || named == author || named == e.question.Node) && !slices.ContainsFunc(found, func(other *Edit) bool { return other.Of == e.Of }) {
			found, names = append(found, e), append(names, author.ID)
		}
	}
	if asked := slices.DeleteFunc(slices.Clone(found), func(e *Edit) bool { return e.question.Node == nil }); len(asked) == 1 {
		found = asked
	}
	switch {
	case len(found) == 0:
		return nil, fmt.Errorf("%s holds no proposal that is still to be applied, so there is nothing to edit; `b3u status` shows where it stands, and `b3u undo` takes an applied one back", r.Target.Name())
	case len(found) > 1:
		return nil, fmt.Errorf("%d proposals could be meant; name the node of one: %s", len(found), proposal.List(names))
	}
	e := found[0]
	if e.question.Node == nil && v.Live {
		return nil, fmt.Errorf("%w, and no gate asks about the proposal yet; wait until one does", runfile.ErrLocked)
	}
	if e.question.Node != nil {
		if first := v.Decided(e.question); first != nil {
			return nil, decide.AlreadyDecided(e.question, first)
		}
	}
	return e, e.load()
}

// EditAsked is Edit for a proposal that a question has just shown.
func (r *Run) EditAsked(q scheduler.Question, digest, source string) (*Edit, error) {
	e := &Edit{Source: source, Of: digest, run: r, question: q}
	return e, e.load()
}

func (e *Edit) load() error {
	stored, err := e.run.Target.Blobs().Get(e.Of)
	if err == nil {
		e.proposal, err = proposal.Decode(stored)
	}
	if err != nil {
		return fmt.Errorf("proposal %s cannot be read from .b3u (%w); reset its node to have it rebuilt", text.ShortDigest(e.Of), err)
	}
	return nil
}

// Keep drops all of the proposal but the named files and folders. Either name of
// a renamed file keeps both.
func (e *Edit) Keep(names []string) error {
	ws, err := workspace.Open(e.run.Target.Workspace)
	if err != nil {
		return err
	}
	defer ws.Close()
	paths, kept := e.proposal.Paths(), map[string]bool{}
	for _, name := range names {
		real, err := ws.Resolve(name)
		covered := func(path string) bool {
			return path == real || real == "." || len(path) > len(real) && path[:len(real)+1] == real+"/"
		}
		if name == "" || err != nil || !slices.ContainsFunc(paths, covered) {
			return fmt.Errorf("the proposal does not change %q, so nothing was changed; it changes %s", name, proposal.List(paths))
		}
		for _, path := range paths {
			kept[path] = kept[path] || covered(path)
		}
	}
	for to, from := range e.proposal.Renames() {
		kept[to], kept[from] = kept[to] || kept[from], kept[to] || kept[from]
	}
	return e.record(slices.DeleteFunc(e.proposal.Files(), func(f workspace.File) bool { return !kept[f.Path] }))
}

// record makes the files a proposal, and puts it in place of the old one.
func (e *Edit) record(files []workspace.File) error {
	place := e.run.Target.Place
	ws, err := workspace.Open(place.Workspace)
	if err != nil {
		return err
	}
	defer ws.Close()
	edited, err := e.proposal.Edited(ws, files, setup.Who())
	switch {
	case err != nil:
		return err
	case edited.SameChanges(e.proposal):
		return ErrUnchanged
	case len(edited.Changes) == 0:
		return errors.New("the edit leaves no change at all; to drop the proposal, reject it")
	}
	o := e.run.Options
	if err := lifecycle.Protect(e.run.Workspace, e.run.Target, &o); err != nil {
		return err
	}
	digest, err := place.Blobs().Put(edited.Encode())
	if err != nil {
		return err
	}
	if e.question.Node == nil {
		err = e.commit(o, digest)
	} else {
		err = e.answer(o, digest)
	}
	if err == nil {
		e.Digest = digest
	}
	return err
}

// answer records the edit as the gate's decision, so that it races others fairly.
func (e *Edit) answer(o nodes.Options, digest string) error {
	v, err := view.Load(e.run.Target.Place)
	if err != nil {
		return err
	}
	a := decide.Answer{Node: e.question.Node.ID, Digest: v.QuestionDigest(e.question.Node, e.Of), Ticket: e.question.Ticket, Redraft: true, Edited: digest, Source: e.Source}
	if _, err := decide.Question(v, a); err != nil {
		return err
	}
	if _, err := nodes.Edit(v.Place, v.State, o, digest); err != nil {
		return err
	}
	_, d, err := decide.Record(v, a)
	if err == nil {
		e.Decision = d
	}
	return err
}

func (e *Edit) commit(o nodes.Options, digest string) (err error) {
	file, err := runfile.Open(e.run.Target.Place, nodes.Kinds())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	v := view.New(file.Place, file.State())
	if slices.ContainsFunc(v.Questions(), func(q scheduler.Question) bool { return slices.Contains(q.Contents, v.QuestionDigest(q.Node, e.Of)) }) {
		return fmt.Errorf("the run has gone on meanwhile, so %w", decide.ErrStale)
	}
	rec, err := nodes.Edit(file.Place, v.State, o, digest)
	if err != nil {
		return err
	}
	return file.Commit([]scheduler.Record{rec})
}
