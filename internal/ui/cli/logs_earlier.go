package cli

import (
	"strconv"
	"strings"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/internal/app/history"
	"github.com/b3ubot/b3u/internal/app/lifecycle"
	"github.com/b3ubot/b3u/internal/sys/text"
	"github.com/b3ubot/b3u/internal/ui/console"
)

// pointToEarlier adds, on stderr, what the person may have come for: the run in which a pending
// node last ran, or the failure that a node's success has replaced.
func (a *app) pointToEarlier(st *lifecycle.Status, logs []nodeLog) {
	var ids []string
	for _, l := range logs {
		if len(ids) < spelledOut && (l.Status == dag.Pending && st.Past == nil || l.Status == dag.Done && l.Evidence.Get("attempt") != "1" && len(l.Rounds) < 2) {
			ids = append(ids, l.ID)
		}
	}
	if len(ids) == 0 {
		return
	}
	found, run := history.Before(st.View, ids)
	for _, l := range logs {
		switch e := found[l.ID]; {
		case l.Status == dag.Pending && e.Ran > 0:
			a.Err.Printf("To see it in run %d: %s\n", e.Ran, a.Command("logs", st.Target.Name(), l.ID, "--run", strconv.Itoa(e.Ran)))
		case l.Status == dag.Done && e.Failure.Run == run && run > 0:
			a.printEarlierFailure(st, e.Failure)
		}
	}
}

func (a *app) printEarlierFailure(st *lifecycle.Status, failure history.Attempt) {
	a.Err.Printf("%s %s\n", console.Yellow(failure.Node+" failed earlier in this run, in attempt "+strconv.Itoa(failure.Number)+":"), console.Lines(failure.Evidence.Get("error")))
	log, err := st.Place.Blobs().Open(failure.Evidence.Get("log"))
	if err != nil {
		return // it was silent, or has been pruned
	}
	defer log.Close()
	output, _ := text.ReadEnd(log, 16<<10) // the error above is the main thing
	for line := range strings.Lines(string(output)) {
		a.Err.Printf("  | %s\n", strings.TrimRight(line, "\r\n"))
	}
}
