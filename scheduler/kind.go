package scheduler

import (
	"context"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/dagmodel"
)

// Kind is a kind of node: how it is written, and what it does. A new attempt
// drops the keys named in its Evidence, and keeps those that others wrote.
type Kind struct {
	dag.Kind
	// Run does one attempt, on a goroutine of its own. It must return soon after
	// ctx ends, and may be called again for work that a crash interrupted.
	Run func(ctx context.Context, t *Task) Result
	// Opaque marks a stand-in for another program's kind, to read a run by. The types of its
	// keys are unknown, so its nodes' digests cannot be checked and are taken at their word.
	Opaque bool
	// Guards makes everything below a skipped node of this kind skipped too.
	Guards bool
	// Doubt, if set, may give a reason to run a done node again.
	Doubt func(p *Plan, n *dag.Node) string
	// Reuser, if set, may finish a node without an attempt.
	Reuser Reuser
	// Advisory, if set, reports whether n's failure stops nothing: see Tolerated.
	Advisory func(n *dag.Node) bool
	// Feeds says that successors need this kind's result. A node fails if all its
	// predecessors are of such kinds, and have failed as advisory.
	Feeds bool
	// Service, if set, reports whether n's attempts end with Result.Stay.
	Service func(n *dag.Node) bool
	// Repeats, if set, limits which nodes run again where they lie between a service or
	// an undone node, and unfinished work.
	Repeats func(n *dag.Node) bool
	// ResolveValue, if set, gives a condition the value that a field of n's evidence stands for.
	ResolveValue func(n *dag.Node, f dagmodel.Field) (string, error)
}

// Syntax returns what dag.Load needs of each kind.
func Syntax(kinds []Kind) []dag.Kind {
	syntax := make([]dag.Kind, len(kinds))
	for i, k := range kinds {
		syntax[i] = k.Kind
	}
	return syntax
}

// Task is one attempt at one node.
type Task struct {
	*State
	Node *dag.Node
	// Attempt counts the node's starts in this run, from 1.
	Attempt int
	// Round is 1 plus the number of rewinds that this node has asked for.
	Round int
	// Feedback holds the words given to the last rewind to this node.
	Feedback []string
	// Prior is the evidence that the node held before this attempt.
	Prior dagmodel.Evidence
	// Decision answers the node's last Wait. It is an approval or a request to
	// redraft; a plain rejection declines the node without calling Run.
	Decision *Decision
	// Failed lists, for a node with `on`, the ancestors that failed or were declined.
	Failed []*dag.Node

	run *run
}

// Approves reports whether the task carries an approval of exactly that content.
func (t *Task) Approves(content string) bool {
	return t.Decision != nil && t.Decision.Approved && t.Decision.Content == content
}

// Record makes notes, and a fact for the history, durable before it returns.
// Either may be nil.
func (t *Task) Record(notes, fact map[string]string) error {
	durable := make(chan error, 1)
	t.run.events <- func() {
		t.run.record(Record{Type: Noted, Node: t.Node.ID, Notes: notes, Fact: fact})
		t.run.afterCommit = append(t.run.afterCommit, func() { durable <- t.run.err })
	}
	return <-durable
}

// Result is how an attempt ended. The zero value means done.
type Result struct {
	// Evidence may have any number of `warning` fields, which are joined into one.
	Evidence dagmodel.Evidence
	// Notes are recorded together with the result.
	Notes map[string]string
	// Err fails the attempt.
	Err error
	// Cause classifies Err. It is CauseError if left empty.
	Cause Cause
	// Final says that a retry cannot help.
	Final bool
	// Skip, if set, is the reason that the node found nothing to do, and skips it.
	Skip   string
	Wait   *Wait
	Rewind *Rewind
	// Recheck names done ancestors that must run again first, each with the reason.
	// What is done below them stays done. If they succeed, Run is called again for
	// the same attempt, with the same Decision. With an empty reason, the
	// node's Reuser is asked first.
	Recheck map[*dag.Node]string
	// Stay, if set, says that the attempt has left a service running. It is called once,
	// on a goroutine of its own and with no slot, and returns when the service has ended.
	// It must stop the service when ctx ends, which is when nothing below the node can
	// run any more. Its Evidence is added to the node's. An Err from before then fails
	// the node, and those below it that are running.
	Stay func(ctx context.Context) Result
}

// Wait parks a node until a person decides. Run is then called again.
type Wait struct {
	// Contents name what may be approved, each in one word such as a digest.
	// There is usually one, and an automatic approval takes the first.
	Contents []string
	// NeedsPerson rules out an automatic approval.
	NeedsPerson bool
}

// Rewind reopens ancestors and everything below them, once the nodes that are
// running there have ended. Rewinds asked for meanwhile become one.
type Rewind struct {
	To []*dag.Node
	// Feedback is one word, such as a digest, for the Tasks of the nodes in To.
	Feedback string
	// Why is the reason, for people.
	Why string
}
