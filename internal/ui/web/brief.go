package web

import (
	"strings"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/dagmodel"
	"github.com/b3ubot/b3u/internal/app/review"
	"github.com/b3ubot/b3u/internal/app/view"
	"github.com/b3ubot/b3u/internal/sys/text"
)

// brief is a node in a list or a drawing.
type brief struct {
	ID     string     `json:"id"`
	Kind   string     `json:"kind"`
	Status dag.Status `json:"status"`
	// Label, if set, says more than the status and is shown in its place.
	Label    string `json:"label,omitempty"`
	Note     string `json:"note,omitempty"`
	Outdated bool   `json:"outdated,omitempty"`
}

// judged makes a failure of a red advisory gate, which the first release recorded as done.
func judged(status dag.Status, e dagmodel.Evidence) dag.Status {
	if status == dag.Done && e.Get("verdict") == "fail" {
		return dag.Failed
	}
	return status
}

func shownIn(v *view.View, n *dag.Node) dag.Status { return judged(v.Shown(n), v.Evidence(n)) }

func (r *run) shown(n *dag.Node) dag.Status { return shownIn(r.View, n) }

func (r *run) brief(n *dag.Node) brief {
	report := r.NodeReport(n)
	b := brief{ID: n.ID, Kind: n.Kind, Status: r.shown(n), Note: text.Visible(report.Remark())}
	b.Outdated = report.Outdated || r.Superseded(n) && b.Status == dag.Done
	switch cached := report.Evidence.Get("cached"); {
	case b.Outdated:
		b.Label = "outdated"
	case r.Tolerated(n) || b.Status != report.Status:
		b.Label = "failed, advisory"
	case view.Worded(b.Status, report.Evidence) != b.Status:
		b.Label = "interrupted"
	case b.Status == dag.Done && cached != "":
		b.Label = strings.ReplaceAll(cached, "-", " ")
	case b.Status == dag.Pending && r.Live && n.Retries > 0:
		if h, err := r.history(); err == nil && h.retrying[n] != "" { // the node's panel reports a fault
			b.Label, b.Note = "retrying", h.retrying[n]
		}
	}
	if chosen := review.Chosen(r.View, n); chosen != "" {
		b.Note = strings.TrimSuffix("chose "+chosen+"; "+b.Note, "; ")
	}
	return b
}
