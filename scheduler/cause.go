package scheduler

import "github.com/b3ubot/b3u/dag"

// Cause says in one word why a node failed. Programs act on it; the wording of
// @error is for people, and may change.
type Cause string

// The causes that the scheduler gives. Kinds have more of their own.
const (
	CauseTimeout     Cause = "timeout"     // the node's timeout passed
	CauseInterrupted Cause = "interrupted" // the run was stopped
	CauseService     Cause = "service"     // a service ended while it was needed
	CauseError       Cause = "error"       // its kind named no cause
)

// Cause returns why a node failed. It is empty for a node that has not failed,
// and for a failure that was stored without a cause.
func (s *State) Cause(n *dag.Node) Cause {
	e := s.Evidence(n)
	if dag.StatusOf(e) != dag.Failed {
		return ""
	}
	return Cause(e.Get(keyCause))
}
