package dag

import (
	"strings"

	"github.com/b3ubot/b3u/dagmodel"
)

// Status is where a node stands in a run.
type Status string

// The values of `@status`.
const (
	Pending  Status = "pending"  // not started; also a node without `@status`
	Running  Status = "running"  // started, with no result yet
	Waiting  Status = "waiting"  // for a person's decision
	Done     Status = "done"     // succeeded
	Failed   Status = "failed"   // ended with an error
	Declined Status = "declined" // rejected by a person
	Skipped  Status = "skipped"  // passed over, which does not hold up its successors
)

const statusKey = "status"

var statuses = []string{
	string(Pending), string(Running), string(Waiting), string(Done), string(Failed), string(Declined), string(Skipped),
}

// StatusOf returns the status that evidence records, read in any letter case.
func StatusOf(e dagmodel.Evidence) Status {
	if s := e.Get(statusKey); s != "" {
		return Status(strings.ToLower(s))
	}
	return Pending
}
