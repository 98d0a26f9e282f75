package web

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/internal/app/lifecycle"
	"github.com/b3ubot/b3u/internal/app/review"
	"github.com/b3ubot/b3u/internal/library/rejection"
	"github.com/b3ubot/b3u/nodes"
	"github.com/b3ubot/b3u/scheduler"
)

const groupsPerPage = 10

// asked is one node's open question, as a decision must name it.
type asked struct {
	runRef
	Node     string   `json:"node"`
	Ticket   string   `json:"ticket"`
	Contents []string `json:"contents"` // its own digest of each option
	// Detail is what an operation would do in this workspace.
	Detail   string `json:"detail,omitempty"`
	Declined bool   `json:"declined,omitempty"`
	// Name tells its workspace from the others that are served.
	Name string `json:"name"`
	// Places are where its proposal changes files, if the group is a joint one.
	Places []review.Place `json:"places,omitempty"`
	// Conflicts are the files that have changed on disk since its proposal read them.
	Conflicts []string `json:"conflicts,omitempty"`
}

// question is an asking with the means to group and show it. It holds no diff.
type question struct {
	asked
	// key is equal for questions that share a card: the same changed lines, verdicts, warnings
	// and rejections. exact is equal if the lines around the changes are the same too.
	key, exact string
	rejections []scheduler.Decision
	// alone is a group of this question only. It is nil if the question cannot be shown.
	alone   *review.Group
	problem string
}

// revision changes with the asking, and with what its card says of it.
func (q question) revision() string { return q.Ticket + q.key }

func questionsOf(root string, st *lifecycle.Status) (all []question) {
	var queue review.Queue
	_ = queue.Add(root, st.View) // a question that it leaves out gets its own error below
	byNode := map[string]*review.Group{}
	for _, g := range queue.Groups {
		for i, m := range g.Members {
			alone := *g
			alone.Members, byNode[m.Node] = g.Members[i:i+1:i+1], &alone
		}
	}
	for _, open := range st.Undecided() {
		q := question{alone: byNode[open.Node.ID], asked: asked{
			runRef: runRef{root, st.Target.Name()}, Node: strings.Clone(open.Node.ID), Ticket: strings.Clone(open.Ticket),
			Declined: st.Status(open.Node) == dag.Declined,
		}}
		if q.alone == nil {
			if _, err := st.Review(open); err != nil {
				q.key, q.problem = "problem "+err.Error(), err.Error()
			}
		} else if q.Contents, q.Detail = q.alone.Members[0].Contents, q.alone.Members[0].Detail; q.alone.Operation != "" {
			q.key = "operation " + q.alone.Operation // each member's detail is shown with it
		} else {
			m := q.alone.Members[0]
			q.exact = strings.Join(q.alone.IDs(), " ")
			q.key = fmt.Sprintf("%s %v %q %t", cmp.Or(q.alone.Lines(), q.exact), m.Verdicts, m.Warnings, m.Declined)
		}
		q.rejections = rejection.At(st.Place, open.Node.ID, open.Contents...)
		for _, d := range q.rejections {
			q.key += fmt.Sprintf(" %q %q %t", d.By, d.Reason, slices.Contains(q.Contents, d.Content))
		}
		all = append(all, q)
	}
	return all
}

type queue struct {
	paging
	Groups []*group `json:"groups"`
	// Next is the `from` of the next page. Unlike an offset, it holds as questions are decided.
	Next string `json:"next,omitempty"`
}

type group struct {
	Review    *nodes.Review `json:"review,omitempty"`
	Operation string        `json:"operation,omitempty"`
	Problem   string        `json:"problem,omitempty"`
	Members   []asked       `json:"members"`
	// Joint says that the members' diffs differ in the lines around their changes.
	// DiffOf then names the one whose diff is shown.
	Joint  bool   `json:"joint,omitempty"`
	DiffOf string `json:"diff_of,omitempty"`
	// Drafts has one for each of the review's options.
	Drafts  []draft          `json:"drafts,omitempty"`
	Dropped []review.Dropped `json:"dropped,omitempty"`

	source review.Group
	first  question
}

type draft struct {
	diffOutline
	// Rejected is true if this very content was rejected before.
	Rejected bool      `json:"rejected,omitempty"`
	Previous *previous `json:"previous,omitempty"`
}

// previous is the change from the draft before.
type previous struct {
	diffOutline
	Digest string `json:"digest"`
	Diff   string `json:"diff"`
}

// position orders the queue.
func (g *group) position() string {
	return g.first.Workspace + "\x00" + g.first.Target + "\x00" + g.first.Node
}

// reviews answers with the waiting questions of every run, or with all the
// questions of one, which include those that were declined.
func (s *Server) reviews(r *http.Request) (any, error) {
	query := r.URL.Query()
	root, target := query.Get("workspace"), query.Get("target")
	var entries []*entry
	if root == "" {
		entries, _, _ = s.catalog.entries()
	} else if w, _, err := s.target(root, target); err != nil {
		return nil, err
	} else {
		entries = w.refresh()
	}
	var groups []*group
	byKey := map[string]*group{}
	for _, e := range entries {
		for _, q := range e.questions {
			if root == "" && q.Declined || root != "" && q.Target != target {
				continue
			}
			if byKey[q.key] == nil {
				byKey[q.key] = &group{Problem: q.problem, first: q}
				groups = append(groups, byKey[q.key])
			}
			q.Name = s.catalog.name(q.Workspace)
			byKey[q.key].add(q)
		}
	}
	slices.SortFunc(groups, func(a, b *group) int { return strings.Compare(a.position(), b.position()) })
	if from := query.Get("from"); from != "" {
		at, _ := slices.BinarySearchFunc(groups, from, func(g *group, from string) int { return strings.Compare(g.position(), from) })
		query.Set("offset", fmt.Sprint(at))
	}
	var answer queue
	answer.Groups, answer.paging = paged(groups, query, groupsPerPage)
	if end := answer.Offset + len(answer.Groups); end < len(groups) {
		answer.Next = groups[end].position()
	}
	for _, g := range answer.Groups {
		if err := g.read(); err != nil {
			g.Problem = err.Error()
		}
	}
	return answer, nil
}

func (g *group) add(q question) {
	if g.Members = append(g.Members, q.asked); q.alone != nil {
		g.Operation, g.source.Members = q.alone.Operation, append(g.source.Members, q.alone.Members[0])
		g.Joint = g.Joint || q.exact != g.first.exact
	}
}

// read adds all that is read only for a group that is shown.
func (g *group) read() error {
	v, q, err := g.source.Asked()
	if v == nil {
		return err
	}
	if g.Review, err = v.Review(q); err != nil {
		return err
	}
	g.Review.Rejections, g.Dropped = g.first.rejections, review.DroppedBy(v, q.Node, g.Review)
	for i, option := range g.Review.Options {
		d := draft{diffOutline: outlineOf(option.Diff)}
		d.Rejected = slices.ContainsFunc(g.first.rejections, func(r scheduler.Decision) bool { return r.Content == g.first.Contents[i] })
		if digest, since, err := v.Previous(option); err == nil { // a first draft has none
			d.Previous = &previous{outlineOf(since), digest, since}
		}
		g.Drafts = append(g.Drafts, d)
	}
	for i, m := range g.source.Members {
		if g.Members[i].Conflicts = m.Conflicts(); g.Joint {
			if g.Members[i].Places = m.Places; m.Place.Workspace == v.Place.Workspace {
				g.DiffOf = g.Members[i].Name
			}
		}
	}
	return nil
}
