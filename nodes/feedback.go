package nodes

import (
	"errors"
	"slices"
	"strings"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/internal/proposal"
	"github.com/b3ubot/b3u/scheduler"
)

// feedback is what a rewind tells the node that is to try again.
type feedback struct {
	Version  int    `json:"v"`
	Proposal string `json:"proposal,omitempty"` // the one that it is about
	Applied  bool   `json:"applied,omitempty"`
	Text     string `json:"text"`
}

// sendBack turns result into a rewind to authors.
func (e *env) sendBack(result scheduler.Result, authors []*dag.Node, why string, f feedback) scheduler.Result {
	f.Version = blobVersion
	digest, err := e.putJSON(f)
	if err != nil {
		return scheduler.Result{Err: err}
	}
	result.Rewind = &scheduler.Rewind{To: authors, Feedback: digest, Why: why}
	return result
}

// readFeedback returns the context entries for a new round, and the files that
// the proposals of the last one touched.
func (e *env) readFeedback(digests []string) (entries, touched []string, err error) {
	shown := map[string]bool{"": true}
	for _, digest := range digests {
		var f feedback
		if e.isRevision(digest) {
			f = e.revisionFeedback()
		} else if err := e.getJSON(digest, &f, &f.Version); err != nil {
			return nil, nil, err
		}
		if !shown[f.Proposal] {
			p, err := e.proposal(f.Proposal)
			if err != nil {
				return nil, nil, err
			}
			state := "was NOT applied, so propose the whole change again, against the files as shown"
			if f.Applied {
				state = "was applied, so the files as shown contain it; propose only what is still needed"
			}
			entries = append(entries, "The last proposal "+state+". It was:\n"+tail([]byte(p.Diff())))
			shown[f.Proposal], touched = true, append(touched, p.Paths()...)
		}
		entries = append(entries, f.Text)
	}
	slices.Sort(touched)
	return entries, slices.Compact(touched), nil
}

func (e *env) proposal(digest string) (*proposal.Proposal, error) {
	data, err := e.blobs.Get(digest)
	if err != nil {
		return nil, err
	}
	return proposal.Decode(data)
}

// unapplied is the result of a node that could not apply a proposal. A conflict
// fails it; if the conflict is still there on the next resume, the proposal is
// drafted again.
func (e *env) unapplied(t *scheduler.Task, digest string, err error) scheduler.Result {
	result := scheduler.Result{Evidence: fields("proposal", digest), Err: err, Final: true}
	conflict, is := errors.AsType[*proposal.ConflictError](err)
	if !is {
		return result
	}
	changed := strings.Join(conflict.Paths, ", ") + " changed since the proposal was made"
	if t.Prior.Get("conflict") == "" {
		result.Evidence = result.Evidence.With("conflict", "yes")
		result.Err = errors.New("conflict: " + changed + ", so nothing was written; run the same command again for a new proposal")
		return result
	}
	w := e.wiring(t.Graph)
	return e.sendBack(result, w.authors(w.sources[t.Node]...), changed, feedback{Proposal: digest, Text: changed + "."})
}
