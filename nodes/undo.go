package nodes

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/dagmodel"
	"github.com/b3ubot/b3u/internal/repo/proposal"
	"github.com/b3ubot/b3u/internal/sys/proc"
	"github.com/b3ubot/b3u/scheduler"
	"github.com/b3ubot/b3u/scheduler/runfile"
)

const (
	// appliedNote names each proposal that an undo would need, so that prune keeps it.
	appliedNote = "applied:"
	// undoneKey is an apply's evidence of an undo. As a note, it has the undo's digest.
	undoneKey = "undone"
)

// Applied reports whether an apply is done with that proposal.
func (r *Reader) Applied(digest string) bool {
	return rewinds{wirings: r.wirings}.applied(r.state, digest)
}

// Undoable reports whether the run has applied something that Undo could take back.
func (r *Reader) Undoable() bool { return len(r.state.Notes(appliedNote)) > 0 }

// application is a proposal that an apply wrote.
type application struct {
	node, digest string
	proposal     *proposal.Proposal
}

// Undo reverses what the run at place has applied since it began or was last
// undone, all or nothing. It shows confirm the change, and goes on if that returns
// a decision, whose By, Source and Reason go on the record. The gates that
// approved the work are left declined, so only a person can have it applied again.
// A Revision in o is dropped, since it is about the work that is taken back.
func Undo(ctx context.Context, place runfile.Place, o Options, confirm func(Option) (*scheduler.Decision, error)) (err error) {
	if o.ToolTrail == nil {
		return errNoTrail
	}
	x, err := newExecutor(place, o)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, x.surface.Close()) }()
	file, err := runfile.Open(place, x.Kinds)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	ctx = proc.With(ctx, x.surface.Procs)
	if err := x.surface.Recover(ctx); err != nil {
		return err
	}
	s := file.State()
	applied, err := x.applications(s)
	if err != nil {
		return err
	}
	back, err := x.reversal(applied)
	if err != nil {
		return err
	}
	digest, err := x.store.blobs.Put(back.Encode())
	if err != nil {
		return err
	}
	d, err := confirm(Option{Content: digest, Files: back.Paths(), Diff: back.Diff()})
	if d == nil || err != nil {
		return err
	}
	final, err := x.undone(s, applied, back, *d)
	if err != nil {
		return err
	}
	final.Notes[undoneKey] = digest
	if o.Revision != nil {
		final.Notes[revisedNote] = o.Revision.ID
	}

	// Until the files are back, the record says that they may be in either state.
	begun := undoing(s, applied)
	if err := file.Commit([]scheduler.Record{begun}); err != nil {
		return err
	}
	if err := x.surface.For(x.graph, "").Undo(ctx, back); err != nil {
		return errors.Join(undoConflict(err), file.Commit([]scheduler.Record{leadingTo(file.State(), s, scheduler.Reopened)}))
	}
	rec := leadingTo(file.State(), s.After(final), scheduler.Cleared)
	rec.Notes, rec.Decision = final.Notes, final.Decision
	return file.Commit([]scheduler.Record{rec})
}

func endsUndo(e runfile.Event) bool { return e.Type == scheduler.Cleared && e.Notes[undoneKey] != "" }

// applications lists, in order, what has been applied and not undone.
func (x *executor) applications(s *scheduler.State) (applied []application, err error) {
	events, err := x.place.History()
	if err != nil {
		return nil, err
	}
	for _, e := range events {
		if endsUndo(e) {
			applied = nil
		}
		// Of the tool_calls that end with a proposal, only an apply notes what it wrote.
		if id, digest := finishedWith(e); digest != "" && e.Ended[0].Kind == ToolCall && len(e.Notes) > 0 && (s.Graph.Node(id) == nil || applies(s.Graph.Node(id))) {
			applied = append(applied, application{node: id, digest: digest})
		}
	}
	for i, a := range applied {
		if applied[i].proposal, err = x.store.proposal(a.digest); err != nil {
			return nil, fmt.Errorf("what %s applied cannot be read from .b3u, so nothing was undone: %w", a.node, err)
		}
	}
	// A crash may have come between an apply's write and its record.
	for source, nodes := range x.wirings.of(s.Graph).applies {
		i := slices.IndexFunc(nodes, func(n *dag.Node) bool { return s.Status(n) == dag.Running || s.Evidence(n).Get(undoneKey) == undoBegun })
		digest := s.Evidence(source).Get("proposal")
		if p, err := x.store.proposal(digest); i >= 0 && err == nil && (s.Status(nodes[i]) != dag.Running || p.Applied(x.files)) &&
			!slices.ContainsFunc(applied, func(a application) bool {
				return a.node == nodes[i].ID && (a.digest == digest || s.Status(nodes[i]) != dag.Running)
			}) {
			applied = append(applied, application{nodes[i].ID, digest, p})
		}
	}
	return applied, nil
}

// combined returns the one proposal that does what the applications did.
func combined(applied []application) (*proposal.Proposal, error) {
	all, seen := new(proposal.Proposal), map[string]bool{}
	for _, a := range applied {
		next, err := all.Then(a.proposal)
		if err == nil {
			all = next
		} else if !seen[a.digest] { // applying the same bytes again wrote nothing
			return nil, err
		}
		seen[a.digest] = true
	}
	return all, nil
}

// reversal returns the proposal that takes the applications back, if it can be applied now.
func (x *executor) reversal(applied []application) (*proposal.Proposal, error) {
	all, err := combined(applied)
	if conflict, found := errors.AsType[*proposal.ConflictError](err); found {
		return nil, &proposal.ConflictError{Paths: conflict.Paths, Undoing: true, Between: true}
	} else if err != nil {
		return nil, err
	}
	if len(all.Changes) == 0 {
		return nil, fmt.Errorf("%s has applied nothing that is still to undo", x.graph)
	}
	back := all.Reversed()
	changed, err := back.Conflicts(x.files)
	if len(changed) > 0 {
		err = undoConflict(&proposal.ConflictError{Paths: changed})
	}
	return back, err
}

func undoConflict(err error) error {
	if conflict, found := errors.AsType[*proposal.ConflictError](err); found {
		return &proposal.ConflictError{Paths: conflict.Paths, Undoing: true}
	}
	return err
}

const undoBegun = "interrupted"

func undoing(s *scheduler.State, applied []application) scheduler.Record {
	rec := scheduler.Record{Type: scheduler.Reopened}
	for _, n := range s.Graph.Nodes {
		if slices.ContainsFunc(applied, func(a application) bool { return a.node == n.ID }) {
			e := s.Evidence(n).With("status", string(dag.Failed)).With(undoneKey, undoBegun).
				With("error", "an undo was interrupted, so its files may or may not be applied; run `b3u undo` again")
			rec.Changes = append(rec.Changes, scheduler.Change{Node: n.ID, From: s.Status(n), Evidence: e, Why: "its work is being undone"})
		}
	}
	return rec
}

// leadingTo returns a record that gives every node its evidence in another state.
func leadingTo(from, to *scheduler.State, typ scheduler.RecordType) scheduler.Record {
	rec := scheduler.Record{Type: typ}
	for _, n := range from.Graph.Nodes {
		if !slices.Equal(from.Evidence(n), to.Evidence(n)) {
			rec.Changes = append(rec.Changes, scheduler.Change{Node: n.ID, From: from.Status(n), Evidence: to.Evidence(n)})
		}
	}
	return rec
}

// undone returns the record of a finished undo.
func (x *executor) undone(before *scheduler.State, applied []application, back *proposal.Proposal, d scheduler.Decision) (scheduler.Record, error) {
	s, all := before, scheduler.Record{Notes: map[string]string{}}
	take := func(rec scheduler.Record) {
		s, all.Changes = s.After(rec), append(all.Changes, rec.Changes...)
		maps.Copy(all.Notes, rec.Notes)
		if rec.Decision != nil {
			all.Decision = rec.Decision
		}
	}
	set := func(n *dag.Node, e dagmodel.Evidence) {
		take(scheduler.Record{Changes: []scheduler.Change{{Node: n.ID, Evidence: e}}})
	}
	w := x.wirings.of(s.Graph)
	d.Approved, d.At = false, time.Now()
	for _, n := range s.Graph.Order() {
		own := slices.DeleteFunc(slices.Clone(applied), func(a application) bool { return a.node != n.ID })
		if len(own) == 0 || !applies(n) {
			continue
		}
		source, gate := w.sources[n][0], w.approvers(n)[0]
		author, whole := x.wholeWork(s, w.authors(source), s.Evidence(source).Get("proposal"), own)
		if author == nil || s.Evidence(gate).Get("digest") == "" { // what it offers would build on files that are gone
			take(scheduler.Reset(s, w.authors(source)...))
		} else {
			made, err := x.store.putProposal(whole)
			if err != nil {
				return all, err
			}
			d.Content = made.Get("proposal")
			for _, holder := range []*dag.Node{author, source} {
				set(holder, s.Evidence(holder).With("proposal", d.Content))
			}
			set(author, s.Evidence(author).With("files", made.Get("files")))
			covers := s.Evidence(gate).Get(coversKey)
			d.Content = coveredBy(s, gate).content(d.Content)
			take(scheduler.Withdraw(s, gate, d))
			set(gate, s.Evidence(gate).With("proposal", made.Get("proposal")).With(coversKey, covers))
		}
		set(n, fields("status", string(dag.Pending), undoneKey, fmt.Sprintf("by %s at %s", d.By, d.At.UTC().Format(time.RFC3339))))
	}
	for _, a := range applied {
		all.Notes[appliedNote+a.digest] = ""
	}
	for _, c := range back.Changes {
		if fromNote[Written](s.Note(writtenNote+c.Path)).Base == c.Result() {
			all.Notes[writtenNote+c.Path] = ""
		} else {
			noteWrite(all.Notes, s, c.Path, c.Base, c.Result())
		}
	}
	return all, nil
}

// wholeWork returns one proposal for all the rounds that an apply wrote and the
// one on offer, with its author. Both are nil if there is no such proposal.
func (x *executor) wholeWork(s *scheduler.State, authors []*dag.Node, offered string, rounds []application) (*dag.Node, *proposal.Proposal) {
	author := authorOf(s, authors, offered)
	last, err := x.store.proposal(offered)
	if author == nil || err != nil {
		return nil, nil
	}
	if !slices.ContainsFunc(rounds, func(a application) bool { return a.digest != offered }) {
		return author, last
	}
	whole, err := combined(append(rounds, application{digest: offered, proposal: last}))
	if err != nil {
		return nil, nil
	}
	return author, whole
}
