package web

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/internal/app/events"
	"github.com/b3ubot/b3u/internal/app/lifecycle"
	"github.com/b3ubot/b3u/internal/app/request"
	"github.com/b3ubot/b3u/internal/app/view"
	"github.com/b3ubot/b3u/internal/compile/template"
	"github.com/b3ubot/b3u/internal/sys/text"
	"github.com/b3ubot/b3u/nodes"
)

// run is a whole run as it was read at one moment.
type run struct {
	*lifecycle.Status
	root    string
	read    runVersion
	history func() (*history, error)
	// earlier is the earlier run that was last asked for, and summary is set in such a one.
	earlier atomic.Pointer[run]
	summary events.Run
}

// runCache holds the few runs that people are looking at, the latest last.
type runCache struct {
	mu   sync.Mutex // held while a run is read, so that one page's requests read it once
	runs []*run
}

const cachedRuns = 4

// target finds a run by its exact names. A request's words never become a path.
func (s *Server) target(root, name string) (*workspace, lifecycle.Target, error) {
	w := s.catalog.workspace(root)
	if w == nil {
		return nil, lifecycle.Target{}, refuse(http.StatusNotFound, "%q is not among the workspaces that b3u serve was given", root)
	}
	targets, err := w.list()
	if err != nil {
		return nil, lifecycle.Target{}, err
	}
	i := slices.IndexFunc(targets, func(t lifecycle.Target) bool { return t.Name() == name })
	if i < 0 {
		return nil, lifecycle.Target{}, refuse(http.StatusNotFound, "%s has no step or graph %q; the overview lists those that it has", w.Root, name)
	}
	return w, targets[i], nil
}

func (s *Server) run(root, name string) (*run, error) {
	_, t, err := s.target(root, name)
	if err != nil {
		return nil, err
	}
	c := &s.runs
	c.mu.Lock()
	defer c.mu.Unlock()
	if i := slices.IndexFunc(c.runs, func(r *run) bool { return r.root == root && r.Target.Name() == name }); i >= 0 {
		cached := c.runs[i]
		if c.runs = slices.Delete(c.runs, i, i+1); cached.read.current() {
			c.runs = append(c.runs, cached)
			return cached, nil
		}
	}
	st, read, err := look(t)
	if err == nil {
		err = read.checkVerdicts(st)
	}
	if err != nil {
		return nil, err
	}
	r := &run{Status: st, root: root, read: read, history: sync.OnceValues(func() (*history, error) { return readHistory(st.View) })}
	c.runs = append(slices.Delete(c.runs, 0, max(len(c.runs)+1-cachedRuns, 0)), r)
	return r, nil
}

// node finds the node that the query names.
func (r *run) node(query url.Values) (*dag.Node, error) {
	n, err := r.Node(query.Get("node"))
	if err != nil {
		return nil, refusal{http.StatusNotFound, err}
	}
	return n, nil
}

type runHeading struct {
	row
	Live bool `json:"live"`
	// Next is the command that takes the run further, if one is needed.
	Next string `json:"next,omitempty"`
	// Problem says in full why a step's verification is red or outdated.
	Problem string `json:"problem,omitempty"`
	// Answerable counts the questions with no decision, those of declined nodes included.
	Answerable int     `json:"answerable"`
	Tokens     int64   `json:"tokens,omitempty"`
	Cost       float64 `json:"cost,omitempty"`
	// Past is the number of a run that is not the present one.
	Past         int               `json:"past,omitempty"`
	Values       map[string]string `json:"values,omitempty"`
	PullRequests []string          `json:"pull_requests,omitempty"`
	Control      *control          `json:"control,omitempty"`
}

func (s *Server) describeRun(r *run, _ url.Values) (any, error) { return s.headingOf(r), nil }

func (s *Server) headingOf(r *run) runHeading {
	h := runHeading{row: rowOf(r.root, r.Status, r.read), Live: r.Live, Next: s.nextCommand(r.Status), Answerable: len(r.Undecided())}
	h.Problem, h.Name, h.Control = text.Visible(r.Problem()), s.catalog.name(r.root), s.controlOf(r.Status)
	h.Values, _ = template.ParseValues(r.Graph.Values()) // a record that was spoilt by hand has none
	if r.Past != nil {
		h.Past, h.Status, h.Changed, h.Questions, h.Answerable, h.Values = r.Past.Number, r.Past.Status, r.summary.Updated, 0, 0, r.summary.Values
	}
	for _, n := range r.Graph.Nodes {
		if link := r.pullRequest(n); link != "" && !slices.Contains(h.PullRequests, link) {
			h.PullRequests = append(h.PullRequests, link)
		}
	}
	spent := nodes.Spent(r.State)
	if spent.TokensKnown {
		h.Tokens = spent.TokensIn + spent.TokensOut
	}
	if spent.CostKnown {
		h.Cost = spent.Cost
	}
	return h
}

// pullRequest returns the web address of the pull request that n has opened, or "".
func (r *run) pullRequest(n *dag.Node) string {
	link := r.Evidence(n).Get("out.url")
	if (strings.HasPrefix(link, "https://") || strings.HasPrefix(link, "http://")) && view.CallsTool(n, "pull_request") {
		return link
	}
	return ""
}

// nextCommand spells out what takes a run further, so that it works from any folder.
func (s *Server) nextCommand(st *lifecycle.Status) string {
	if st.Live || st.Past != nil {
		return ""
	}
	if last, _ := request.Last(st.Place); last.SharesBudget() && last.Batch.Again != "" && st.Unfinished() && !st.Undoing() { // Next reports a fault
		return last.Batch.Again
	}
	next := st.Next()
	next.Dir, next.ConfigFile = st.Place.Workspace, cmp.Or(next.ConfigFile, s.options.ConfigFile)
	return next.Spell(shellPath)
}

func shellPath(path string) string {
	if below, is := strings.CutPrefix(abbreviated(path), "~/"); is {
		return "~/" + text.ShellWord(below)
	}
	return text.ShellWord(path)
}
