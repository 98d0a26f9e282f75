package web

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"mime"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"unicode/utf8"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/evidence"
	"github.com/b3ubot/b3u/internal/sys/proc"
	"github.com/b3ubot/b3u/internal/sys/text"
	"github.com/b3ubot/b3u/nodes"
)

// The page shows this much of the end of an output, and offers the whole as a download.
const shownOutput = 128 << 10

type nodeDetail struct {
	brief
	Keys     [][2]string   `json:"keys"`
	Evidence [][2]string   `json:"evidence"`
	Attempts []*attempt    `json:"attempts"`
	Rounds   []nodes.Round `json:"rounds,omitempty"`
	Proposal *nodes.Option `json:"proposal,omitempty"`
	Outline  *diffOutline  `json:"outline,omitempty"`
	// Calls says that it talks to a provider, and Transcript is the blob of its turns.
	Calls       bool   `json:"calls,omitempty"`
	Transcript  string `json:"transcript,omitempty"`
	PullRequest string `json:"pull_request,omitempty"`
	// Problem says what could not be read. The rest still holds.
	Problem string `json:"problem,omitempty"`
}

func describeNode(r *run, query url.Values) (any, error) {
	n, err := r.node(query)
	if err != nil {
		return nil, err
	}
	report := r.NodeReport(n)
	d := nodeDetail{brief: r.brief(n), Keys: [][2]string{}, Evidence: [][2]string{}, Attempts: []*attempt{}, Rounds: report.Rounds}
	d.Calls = nodes.CallsProvider(n)
	d.Transcript, d.PullRequest = report.Evidence.Get("transcript"), r.pullRequest(n)
	for _, key := range n.Source.Keys {
		d.Keys = append(d.Keys, [2]string{key.Name, key.Value})
	}
	for _, f := range report.Evidence {
		d.Evidence = append(d.Evidence, [2]string{f.Key, text.Visible(f.Value)})
	}
	if report.Evidence.Get("proposal") != "" {
		if option, err := r.Proposal(n); err == nil {
			d.Proposal, d.Outline = &option, new(outlineOf(option.Diff))
		} else {
			d.Problem = err.Error()
		}
	}
	h, err := r.history()
	if err != nil {
		d.Problem = err.Error()
		return d, nil
	}
	for _, a := range h.attempts {
		if a.node != n {
			continue
		}
		own := *a
		for _, killed := range r.KilledLogs(n) {
			if a.Killed && strconv.Itoa(killed.Attempt) == a.Number {
				own.Output = killed.Log
			}
		}
		d.Attempts = append(d.Attempts, &own)
	}
	return d, nil
}

type output struct {
	Text    string `json:"text"`
	Skipped int64  `json:"skipped"` // bytes before Text
	Live    bool   `json:"live"`
}

func outputTail(r *run, query url.Values) (any, error) {
	n, err := r.node(query)
	if err != nil {
		return nil, err
	}
	content, err := r.openOutput(query)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	size, err := content.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, err
	}
	var end lastBytes
	size, err = r.copyOutput(&end, content, query, max(size-shownOutput, 0))
	tail := []byte(end)
	for cut := 1; size > shownOutput && len(tail) > 0 && cut < utf8.UTFMax && !utf8.RuneStart(tail[0]); cut++ {
		tail = tail[1:]
	}
	live := query.Get("blob") == "" && r.Shown(n) == dag.Running
	return output{text.Visible(string(tail)), size - int64(len(tail)), live}, err
}

// lastBytes keeps the end of what is written to it.
type lastBytes []byte

func (b *lastBytes) Write(p []byte) (int, error) {
	*b = append(*b, p...)
	*b = (*b)[max(len(*b)-shownOutput, 0):]
	return len(p), nil
}

// copyOutput writes what openOutput gave from an offset, and returns its length. A running
// command's output goes on in further files once it is past max_log.
func (r *run) copyOutput(to io.Writer, content io.ReadSeeker, query url.Values, from int64) (int64, error) {
	n, err := r.node(query)
	if err != nil {
		return 0, err
	}
	if query.Get("blob") == "" && r.writing(n) {
		overflow, _ := filepath.Rel(r.Place.Workspace, proc.OverflowDir(r.LiveLog(n))) // both are absolute
		if parts, err := os.OpenInRoot(r.Place.Workspace, overflow); err == nil {
			defer parts.Close()
			return proc.CopyLog(to, content, r.LiveLog(n), from)
		}
	}
	if _, err := content.Seek(from, io.SeekStart); err != nil {
		return 0, err
	}
	copied, err := io.Copy(to, content)
	return from + copied, err
}

func (r *run) writing(n *dag.Node) bool { return r.Past == nil && r.State.Status(n) == dag.Running }

// download gives an output's exact bytes, as a file that no browser displays.
func (s *Server) download(w http.ResponseWriter, req *http.Request) {
	query := req.URL.Query()
	r, err := s.runOf(query)
	if err != nil {
		fail(w, err)
		return
	}
	content, err := r.openOutput(query)
	if err != nil {
		fail(w, err)
		return
	}
	defer content.Close()
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": query.Get("node") + ".log"}))
	_, _ = r.copyOutput(w, content, query, 0) // too late to tell the client
}

type inMemory struct{ *bytes.Reader }

func (inMemory) Close() error { return nil }

// openOutput returns what a node is writing or has written, or the blob of an earlier attempt.
func (r *run) openOutput(query url.Values) (io.ReadSeekCloser, error) {
	n, err := r.node(query)
	if err != nil {
		return nil, err
	}
	switch blob := query.Get("blob"); {
	case blob != "" && !evidence.IsDigest(blob):
		return nil, refuse(http.StatusBadRequest, "%q is not a digest", blob)
	case blob != "":
		if stored, err := r.Place.Blobs().Open(blob); !errors.Is(err, fs.ErrNotExist) {
			return stored, err
		}
		return nil, refuse(http.StatusNotFound, "that output is no longer kept in .b3u")
	case r.writing(n):
		path, _ := filepath.Rel(r.Place.Workspace, r.LiveLog(n)) // both are absolute
		if live, err := os.OpenInRoot(r.Place.Workspace, path); !errors.Is(err, fs.ErrNotExist) {
			return live, err
		}
	default:
		return r.OpenOutput(n)
	}
	return inMemory{bytes.NewReader(nil)}, nil
}
