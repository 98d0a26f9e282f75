package nodes

import (
	"bytes"
	"errors"
	"io"
	"os"
	"slices"
	"strconv"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/internal/repo/tools"
	"github.com/b3ubot/b3u/internal/sys/proc"
	"github.com/b3ubot/b3u/internal/sys/text"
	"github.com/b3ubot/b3u/scheduler"
	"github.com/b3ubot/b3u/scheduler/runfile"
)

const defaultMaxLog = 64 << 20

// putLog stores a command's log: from memory, unless the live file has more.
func (s store) putLog(ran tools.Result) (digest string, err error) {
	if ran.LogFile != "" {
		if live, err := os.Open(ran.LogFile); err == nil { // the command may have removed it
			defer live.Close()
			return s.blobs.PutStream(func(w io.Writer) error {
				_, err := io.Copy(w, live)
				return err
			})
		}
	}
	return s.blobs.Spool(ran.Log)
}

// putSmallOrLarge stores what write writes, which it may ask for twice.
func (s store) putSmallOrLarge(write func(io.Writer) error) error {
	var small boundedBuffer
	err := write(&small)
	if errors.Is(err, bytes.ErrTooLarge) {
		_, err = s.blobs.PutStream(write)
	} else if err == nil {
		_, err = s.blobs.Spool(small)
	}
	return err
}

type boundedBuffer []byte

func (b *boundedBuffer) Write(data []byte) (int, error) {
	if len(*b)+len(data) > 64<<10 {
		return 0, bytes.ErrTooLarge
	}
	*b = append(*b, data...)
	return len(data), nil
}

// logEnd returns more of a log's end than a model is ever shown.
func (s store) logEnd(digest string) ([]byte, error) {
	log, err := s.blobs.Open(digest)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	return text.ReadEnd(log, 2<<20)
}

func killedNote(n *dag.Node, attempt int) string {
	return scheduler.NodeNote(n, "killed:"+strconv.Itoa(attempt))
}

func attemptOf(s *scheduler.State, n *dag.Node) int {
	attempt, _ := strconv.Atoi(s.Evidence(n).Get("attempt")) // 0 before the first
	return attempt
}

// keepKilled stores the output of the attempts that a killed executor left, and then
// clears the folder of live logs.
func (s store) keepKilled(file *runfile.File, o opening) error {
	if left, _ := os.ReadDir(s.liveDir); len(left) == 0 { // RemoveAll reports what is wrong
		return os.RemoveAll(s.liveDir)
	}
	state, notes := file.State(), map[string]string{}
	for _, n := range state.Graph.Nodes {
		if state.Status(n) != dag.Running && (!isService(n) || state.Evidence(n).Get("log") != "") {
			continue
		}
		attempt := attemptOf(state, n)
		live, err := os.Open(s.liveLog(n, strconv.Itoa(attempt)))
		if err != nil {
			continue // it printed nothing
		}
		notes[killedNote(n, attempt)], err = s.blobs.PutStream(func(w io.Writer) error {
			_, err := proc.CopyLog(w, live, live.Name(), 0)
			return err
		})
		if err = errors.Join(err, live.Close()); err != nil {
			return err
		}
	}
	if len(notes) > 0 {
		if err := file.Commit([]scheduler.Record{{Type: scheduler.Noted, Notes: notes}}); err != nil {
			return err
		}
	}
	for _, rec := range slices.Concat(o.renewal, o.records) {
		for key := range notes {
			if rec.Type == scheduler.Renewed { // they belong to the run that it ends
				rec.Notes[key] = ""
			}
		}
	}
	return os.RemoveAll(s.liveDir)
}

// KilledLog is the output of an attempt whose executor was killed.
type KilledLog struct {
	Attempt int
	// Log is a blob's digest.
	Log string
}

// KilledLogs returns the logs of the attempts that were killed since n last ended one, oldest first.
func (r *Reader) KilledLogs(n *dag.Node) (logs []KilledLog) {
	last := attemptOf(r.state, n)
	for attempt := last; attempt > 0; attempt-- {
		if log := r.state.Note(killedNote(n, attempt)); log != "" {
			logs = append(logs, KilledLog{attempt, log})
		} else if attempt < last {
			break
		}
	}
	slices.Reverse(logs)
	return logs
}

// OpenOutput is Output without holding a log in memory, which can be large.
func (r *Reader) OpenOutput(n *dag.Node) (io.ReadSeekCloser, error) {
	switch digest := productOf(n, r.state.Evidence(n)); {
	case digest != "" && portsOf(n).product != contextProduct:
		blob, err := r.store.blobs.Open(digest)
		if err != nil {
			return nil, missing(n, err)
		}
		return blob, nil
	case digest == "" && isService(n):
		if live, err := os.Open(r.LiveLog(n)); err == nil {
			return live, nil
		}
	}
	output, err := r.Output(n)
	return inMemory{bytes.NewReader(output)}, err
}

type inMemory struct{ *bytes.Reader }

func (inMemory) Close() error { return nil }
