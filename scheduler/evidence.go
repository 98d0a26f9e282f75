package scheduler

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/dagmodel"
)

// The evidence that the scheduler writes, whatever the kind.
const (
	keyStatus   = "status"
	keyAttempt  = "attempt"
	keyStarted  = "started"
	keyFinished = "finished"
	keyDigest   = "digest"
	keyError    = "error"
	keyCause    = "cause"
	keyRound    = "round"
	keyFeedback = "feedback"
	keyRecheck  = "recheck"
	keyWhy      = "why"
	keyRepeat   = "repeat"
	keyAdvisory = "advisory"
	keyWarning  = "warning"
	keyAsks     = "asks"
	keyNeeds    = "needs"
	keyTicket   = "ticket"
	keyDecision = "decision"
	keyBy       = "by"
	keyDecided  = "decided"
	keyReason   = "reason"
)

// owns reports whether the scheduler or the kind writes that key.
func (k *Kind) owns(key string) bool {
	switch key {
	case keyStatus, keyAttempt, keyStarted, keyFinished, keyDigest, keyError, keyCause, keyRound, keyFeedback,
		keyRecheck, keyWhy, keyRepeat, keyAdvisory, keyWarning, keyAsks, keyNeeds, keyTicket, keyDecision, keyBy, keyDecided, keyReason:
		return true
	}
	return slices.ContainsFunc(k.Evidence, func(own string) bool {
		return key == own || strings.HasSuffix(own, ".") && strings.HasPrefix(key, own)
	})
}

// draft is evidence being put together.
type draft dagmodel.Evidence

func newDraft(status dag.Status) draft {
	return append(make(draft, 0, 7), dagmodel.Field{Key: keyStatus, Value: string(status)})
}

func (d draft) evidence() dagmodel.Evidence { return dagmodel.Evidence(d) }

// add appends a field, unless the value is empty or the key is there already.
func (d draft) add(key, value string) draft {
	if value == "" || dagmodel.Evidence(d).Get(key) != "" {
		return d
	}
	return append(d, dagmodel.Field{Key: key, Value: value})
}

// addAll is add for many fields, but keeps empty ones.
func (d draft) addAll(e dagmodel.Evidence) draft {
	for _, f := range e {
		if !slices.ContainsFunc(d, func(have dagmodel.Field) bool { return have.Key == f.Key }) {
			d = append(d, f)
		}
	}
	return d
}

func (d draft) carry(from dagmodel.Evidence, keys ...string) draft {
	for _, key := range keys {
		d = d.add(key, from.Get(key))
	}
	return d
}

// finish keeps the keys of old that somebody else wrote.
func (d draft) finish(old dagmodel.Evidence, owned func(key string) bool) dagmodel.Evidence {
	for _, f := range old {
		if !owned(f.Key) {
			d = d.add(f.Key, f.Value)
		}
	}
	return dagmodel.Evidence(d)
}

func timestamp(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000Z") }

func count(e dagmodel.Evidence, key string) int {
	value := e.Get(key)
	if value == "" {
		return 0
	}
	n, _ := strconv.Atoi(value) // a count that a hand edit spoiled starts again
	return max(n, 0)
}

// truncate cuts text down to what suits an evidence line.
func truncate(text string) string {
	const most = 600
	if len(text) <= most {
		return text
	}
	cut := most
	for cut > 0 && !utf8.RuneStart(text[cut]) {
		cut--
	}
	return text[:cut] + "..."
}

// digester computes @digest, reusing its buffers.
type digester struct {
	buf   []byte
	preds []*dag.Node
}

// of covers what the node is, and which run of each predecessor it follows.
func (d *digester) of(n *dag.Node, s *State) string {
	d.buf = n.AppendIdentity(d.buf[:0])
	d.preds = append(d.preds[:0], n.Preds...)
	slices.SortFunc(d.preds, func(a, b *dag.Node) int { return strings.Compare(a.ID, b.ID) })
	for _, p := range d.preds {
		ran := followedRun(s.evidence[p.Index])
		for _, part := range [...]string{p.ID, ran.digest, ran.attempt, ran.started} {
			d.buf = append(append(d.buf, 0), part...)
		}
	}
	sum := sha256.Sum256(d.buf)
	d.buf = hex.AppendEncode(append(d.buf[:0], "v1:"...), sum[:16])
	return string(d.buf)
}
