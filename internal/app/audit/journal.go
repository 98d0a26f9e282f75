package audit

import (
	"maps"
	"slices"

	"github.com/b3ubot/b3u/dagmodel"
	"github.com/b3ubot/b3u/evidence"
	"github.com/b3ubot/b3u/scheduler"
	"github.com/b3ubot/b3u/scheduler/runfile"
)

// journal is what a whole journal says of its file. Its size is that of the
// graph, however long the history.
type journal struct {
	evidence.Summary
	latest    map[string]dagmodel.Evidence // by node
	unsettled map[string]bool              // nodes that changed since the last checkpoint
	notes     map[string]string
	pruned    bool

	// A session is one executor's records. These are offsets at which one starts.
	runStart int64            // that of the current run's first
	vouchers map[string]int64 // by node, the last that recorded what the file holds
}

// readJournal verifies a journal against a file that was read before it, and so
// cannot be ahead of it.
func readJournal(place runfile.Place, file *dagmodel.File) (*journal, error) {
	j := &journal{latest: map[string]dagmodel.Evidence{}, unsettled: map[string]bool{}, notes: map[string]string{}, vouchers: map[string]int64{}}
	var chain string
	var session int64
	var err error
	j.Summary, err = evidence.Verify(place.Journal(), func(entry evidence.Entry) error {
		if chain == "" {
			chain, j.pruned = entry.Chain, entry.Seq > 1
		} else if entry.Chain != chain {
			return &evidence.DamageError{Path: place.Journal(), Offset: entry.Offset, Cause: "it belongs to another log"}
		}
		e, err := runfile.ParseEvent(entry)
		if err != nil {
			return &evidence.DamageError{Path: place.Journal(), Offset: entry.Offset, Cause: err.Error()}
		}
		switch e.Type {
		case runfile.Opened:
			if len(j.unsettled) == 0 {
				session = entry.Offset
			}
		case scheduler.Renewed:
			j.runStart = session
		case runfile.Checkpoint:
			j.unsettled, j.notes = map[string]bool{}, map[string]string{}
		}
		e.ApplyNotes(j.notes)
		for _, c := range e.Changes {
			j.latest[c.Node], j.unsettled[c.Node] = c.Evidence, true
			if n := file.Node(c.Node); n != nil && hasEvidence(n) && len(beyond(n.Evidence(), c.Evidence)) == 0 {
				j.vouchers[c.Node] = session
			}
		}
		return nil
	})
	if err == nil { // an executor is stricter about scraps between records
		_, err = evidence.ReadTail(place.Journal(), string(runfile.Checkpoint))
	}
	return j, err
}

// needed returns the offset of the first record that a resume or an audit needs.
func (j *journal) needed() int64 {
	return slices.Min(slices.AppendSeq([]int64{j.runStart}, maps.Values(j.vouchers)))
}

// beyond returns the fields of e that other lacks.
func beyond(e, other dagmodel.Evidence) (extra dagmodel.Evidence) {
	for i, f := range e {
		if (i >= len(other) || other[i] != f) && !slices.Contains(other, f) {
			extra = append(extra, f)
		}
	}
	return extra
}

func hasEvidence(n *dagmodel.Node) bool { return len(n.Evidence()) > 0 }

func parse(place runfile.Place) (*dagmodel.File, error) {
	source, err := place.StateFile().Source()
	if err != nil {
		return nil, err
	}
	return dagmodel.Parse(place.StateFile().Path, source)
}
