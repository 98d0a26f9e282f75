package view

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"strconv"
	"time"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/internal/sys/proc"
	"github.com/b3ubot/b3u/internal/sys/text"
	"github.com/b3ubot/b3u/internal/sys/watch"
	"github.com/b3ubot/b3u/nodes"
)

// writing reports whether n's output is in its live log. A service gets its log when it stops.
func (v *View) writing(n *dag.Node) bool {
	status := v.Status(n)
	return v.Past == nil && (status == dag.Running || status == dag.Done && n.Bool("service") && v.Evidence(n).Get("log") == "")
}

// openLog returns the output of a node's last attempt, or nil. A conversation's turns
// come before its last reply.
func (v *View) openLog(n *dag.Node) (io.ReadSeekCloser, error) {
	if v.writing(n) {
		if live, err := os.Open(v.LiveLog(n)); err == nil {
			return live, nil
		}
		return nil, nil // there is no file until there is output
	}
	if transcript, err := v.Place.Blobs().Get(v.Evidence(n).Get("transcript")); err == nil {
		reply, err := v.Output(n)
		if len(reply) > 0 {
			transcript = fmt.Appendf(transcript, "--- turn %s\n%s", v.Evidence(n).Get("turns"), reply)
		}
		return inMemory{bytes.NewReader(transcript)}, err
	}
	return v.OpenOutput(n)
}

type inMemory struct{ *bytes.Reader }

func (inMemory) Close() error { return nil }

// copyLog writes the last attempt's output from an offset, and returns the next.
func (v *View) copyLog(to io.Writer, n *dag.Node, from int64) (next int64, err error) {
	log, err := v.openLog(n)
	if err != nil {
		return from, err
	}
	if log != nil {
		defer log.Close()
	}
	if log != nil && from == 0 && !v.writing(n) {
		return io.Copy(to, log)
	}
	return proc.CopyLog(to, log, v.LiveLog(n), from)
}

// copyLogs writes all of a node's output: that of killed attempts, and of every round of a
// gate that repairs, each under a heading.
func (v *View) copyLogs(w io.Writer, n *dag.Node) error {
	to := &sections{to: w}
	killed, last := v.KilledLogs(n), v.Evidence(n).Get("attempt")
	for _, k := range killed {
		to.blob(v, fmt.Sprintf("attempt %d: killed", k.Attempt), k.Log)
		if strconv.Itoa(k.Attempt) == last {
			return to.err
		}
	}
	rounds := nodes.Rounds(v.State, n)
	if v.writing(n) || len(rounds) == 0 || len(rounds) == 1 && v.Evidence(n).Get("verdict") != "" {
		if len(killed) > 0 {
			to.begin("attempt " + last)
		}
		_, err := v.copyLog(to, n, 0)
		return cmp.Or(to.err, err)
	}
	for _, round := range rounds {
		to.blob(v, round.String(), round.Log)
	}
	return to.err
}

// sections writes logs under headings, and keeps the first error.
type sections struct {
	to      io.Writer
	midLine bool
	err     error
}

func (s *sections) Write(p []byte) (n int, err error) {
	if s.err == nil && len(p) > 0 {
		n, s.err = s.to.Write(p)
		s.midLine = p[len(p)-1] != '\n'
	}
	return n, s.err
}

func (s *sections) begin(heading string) { fmt.Fprintf(s, "=== %s\n", heading) }

func (s *sections) blob(v *View, heading, digest string) {
	s.begin(heading)
	if log, err := v.Place.Blobs().Open(digest); err == nil { // a silent or pruned round has none
		defer log.Close()
		_, err = io.Copy(s, log)
		s.err = cmp.Or(s.err, err)
	}
	if s.midLine {
		fmt.Fprintln(s)
	}
}

// OutputEnd returns the last bytes of what a node that has ended produced.
func (v *View) OutputEnd(n *dag.Node, most int64) ([]byte, error) {
	output, err := v.OpenOutput(n)
	if err != nil {
		return nil, err
	}
	defer output.Close()
	return text.ReadEnd(output, most)
}

// WriteLog writes a node's output. With follow it goes on until the node has ended. It
// returns the view that it read last, and the node in it.
func (v *View) WriteLog(ctx context.Context, to io.Writer, id string, follow bool) (*View, *dag.Node, error) {
	changes := watch.New() // it does nothing unless the loop waits
	defer changes.Close()
	attempt, written := "", int64(0)
	for {
		n, err := v.Node(id)
		if err != nil {
			return nil, nil, err
		}
		if !follow {
			return v, n, v.copyLogs(to, n)
		}
		if now := v.Evidence(n).Get("attempt"); now != attempt {
			attempt, written = now, 0
		}
		if written, err = v.copyLog(to, n, written); err != nil {
			return nil, nil, err
		}
		if !v.Live || !v.writing(n) && v.Status(n) != dag.Pending {
			return v, n, nil
		}
		changes.Set(v.Place.Journal(), v.LiveLog(n), proc.OverflowDir(v.LiveLog(n)))
		select {
		case <-changes.C:
		case <-ctx.Done():
			return nil, nil, context.Cause(ctx)
		}
		began := time.Now()
		if next, err := Load(v.Place); err == nil || !v.Place.Live() { // a save in mid-run may not parse
			if v = next; err != nil {
				return nil, nil, err
			}
		}
		time.Sleep(4 * time.Since(began)) // a large, busy graph must not take a whole processor to follow
	}
}
