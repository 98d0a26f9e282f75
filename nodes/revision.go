package nodes

import (
	"encoding/json"
	"slices"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/evidence"
	"github.com/b3ubot/b3u/scheduler"
	"github.com/b3ubot/b3u/scheduler/runfile"
)

// Revision sends work back for a fault that was found outside the graph. It goes
// to the authors of the graph's last apply. The fault may lie in any branch, so
// they are shown all that the run wrote, and may change what any branch may.
//
// Pass the same Revision to every resume: it takes effect once. A Fresh run drops it.
type Revision struct {
	// ID tells this revision from every other of the run.
	ID string
	// Why is for people, and Feedback for the provider.
	Why, Feedback string
}

const revisedNote = "revised"

// revisers returns the provider_runs that answer the Revision, if there is one.
func (e *env) revisers(g *dag.Graph) []*dag.Node {
	if e.Revision == nil {
		return nil
	}
	w := e.wiring(g)
	for _, n := range slices.Backward(g.Nodes) {
		if applies(n) {
			return slices.DeleteFunc(w.authors(w.sources[n]...), func(n *dag.Node) bool { return n.Kind != ProviderRun })
		}
	}
	return nil
}

// scope returns the globs that n may write, and further files that it is shown.
func (e *env) scope(s *scheduler.State, n *dag.Node, feedback []string) (writes, shown []string) {
	if len(feedback) == 0 || !slices.Contains(e.revisers(s.Graph), n) {
		return n.List("files"), nil
	}
	for _, file := range WrittenFiles(s) {
		shown = append(shown, file.Path)
	}
	for _, author := range s.Graph.Nodes {
		if author.Kind != ProviderRun || !proposes(author) {
			continue
		}
		if !author.Has("files") {
			return nil, shown
		}
		writes = append(writes, author.List("files")...)
	}
	slices.Sort(writes)
	return slices.Compact(writes), shown
}

func (e *env) revisionFeedback() feedback {
	const applied = "The earlier proposals were applied, so the files as shown contain them; propose only what is still needed.\n"
	return feedback{Version: blobVersion, Text: applied + e.Revision.Feedback}
}

func (e *env) revisionBlob() []byte {
	data, _ := json.Marshal(e.revisionFeedback()) // strings always encode
	return data
}

// isRevision reports whether digest names the Revision, which may not be stored yet.
func (e *env) isRevision(digest string) bool {
	return e.Revision != nil && digest == evidence.Sum(e.revisionBlob())
}

// revision returns the record that puts the Revision into effect, if that is still to do.
func (e *env) revision(s *scheduler.State) (rec scheduler.Record, due bool) {
	if e.Revision == nil || s.Note(revisedNote) == e.Revision.ID {
		return rec, false
	}
	rec = scheduler.SendBack(s, scheduler.Rewind{To: e.revisers(s.Graph), Feedback: evidence.Sum(e.revisionBlob()), Why: e.Revision.Why})
	rec.Notes = map[string]string{revisedNote: e.Revision.ID}
	return rec, true
}

// startingState returns the state that the run will have once open has been called.
func (e *env) startingState(snapshot *runfile.Snapshot) *scheduler.State {
	if e.Fresh {
		return scheduler.Blank(snapshot.Graph)
	}
	rec, due := e.revision(snapshot.State())
	if !due {
		return snapshot.State()
	}
	return snapshot.State().After(rec)
}

// open commits what comes before the run's first node: a fresh start, or the Revision.
func (e *env) open(file *runfile.File) error {
	if e.Fresh {
		rec := scheduler.Fresh(file.State())
		if e.Revision != nil {
			rec.Notes[revisedNote] = e.Revision.ID
		}
		return file.Commit([]scheduler.Record{rec})
	}
	rec, due := e.revision(file.State())
	if !due {
		return nil
	}
	if _, err := e.blobs.Put(e.revisionBlob()); err != nil {
		return err
	}
	return file.Commit([]scheduler.Record{rec})
}
