package nodes

import (
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/scheduler"
)

// rechecks has outdated gates run again during a run: when a wait ends, and around a commit.
type rechecks struct {
	verdicts
	writers *writers
	builds  *builds
	current *atomic.Pointer[current]

	waitEnded atomic.Bool
	asked     sync.Map // of occasion
}

// occasion is one reason to recheck. Each has gates run again only once, since a gate
// that changes its own files is outdated after every run.
type occasion struct {
	node string
	what string
}

type handler = func(context.Context, *scheduler.Task) scheduler.Result

// around adds to a kind's Run all that verdicts need of other nodes.
func (r *rechecks) around(run handler) handler {
	return func(ctx context.Context, t *scheduler.Task) scheduler.Result {
		decided, answered := approvedAt(t)
		if len(r.gates()) == 0 && !answered {
			return run(ctx, t)
		}
		record := func(notes map[string]string) error { return t.Record(notes, nil) }
		writes := portsOf(t.Node).writes
		if answered || !writes { // what changes from here on is not the work of earlier writers
			if err := r.writers.compare(ctx, t.State, record); err != nil {
				return scheduler.Result{Err: err}
			}
		}
		if answered {
			r.waitEnded.Store(true)
			if why := r.withBuilds(ctx, t, r.once(ctx, t, t.Prior.Get("ticket"), decided)); len(why) > 0 {
				return scheduler.Result{Recheck: why}
			}
		}
		if !writes {
			return run(ctx, t)
		}
		return r.runWriter(ctx, t, run, record)
	}
}

// approvedAt reports whether an approval has just ended the task's wait, and when it
// was given if that is known.
func approvedAt(t *scheduler.Task) (at time.Time, approved bool) {
	if d := t.Decision; d != nil {
		return d.At, d.Approved
	}
	return at, t.Prior.Get("asks") == scheduler.AskOnce
}

// gates returns all of the graph's.
func (r *rechecks) gates() []*dag.Node { return r.current.Load().gates }

func (r *rechecks) above(t *scheduler.Task) []*dag.Node {
	var above []*dag.Node
	for _, gate := range r.gates() {
		if t.Graph.IsAncestor(gate, t.Node) {
			above = append(above, t.Graph.Counterpart(gate))
		}
	}
	return above
}

// once returns the outdated gates above the task, unless this occasion has had its
// recheck. Given a time, it leaves out those that have run since.
func (r *rechecks) once(ctx context.Context, t *scheduler.Task, what string, since time.Time) map[*dag.Node]string {
	if _, asked := r.asked.LoadOrStore(occasion{t.Node.ID, what}, nil); asked {
		return map[*dag.Node]string{}
	}
	return reasons(r.outdated(ctx, t.State, slices.DeleteFunc(r.above(t), func(gate *dag.Node) bool {
		started, err := time.Parse(time.RFC3339, t.Evidence(gate).Get("started"))
		return err == nil && !since.IsZero() && started.After(since)
	})))
}

// withBuilds adds the commands above the task whose inputs were saved during its wait. They
// get no reason, so they do not run in place: each is only asked again whether it is up to date.
func (r *rechecks) withBuilds(ctx context.Context, t *scheduler.Task, why map[*dag.Node]string) map[*dag.Node]string {
	asked, err := time.Parse(time.RFC3339, t.Prior.Get("started"))
	if _, again := r.asked.LoadOrStore(occasion{t.Node.ID, "builds " + t.Prior.Get("ticket")}, nil); again || err != nil {
		return why
	}
	commands := slices.Collect(r.builds.wirings.of(t.Graph).builds().from(t.Node))
	savedSince := func(name string) bool {
		info, err := r.files.Lstat(name)
		return err != nil || info.ModTime().After(asked)
	}
	for n, c := range r.builds.changed(ctx, t.State, commands) {
		if slices.ContainsFunc(c.files, savedSince) {
			why[n] = ""
		}
	}
	return why
}

func (r *rechecks) runWriter(ctx context.Context, t *scheduler.Task, run handler, record recordFunc) scheduler.Result {
	above := r.above(t)
	watched := r.watched(t.State, above)
	if len(watched) == 0 {
		return withOvertaken(t, above, run(ctx, t))
	}
	r.writers.start(ctx, t.State, watched)
	result := run(ctx, t)
	err := r.writers.end(ctx, t.State, watched, record)
	if err == nil && result.Wait != nil {
		err = r.writers.compare(ctx, t.State, record)
	}
	if result.Err == nil {
		result.Err = err
	}
	return withOvertaken(t, above, result)
}

func withOvertaken(t *scheduler.Task, gates []*dag.Node, result scheduler.Result) scheduler.Result {
	var ids []string
	for _, gate := range gates {
		if overtakenHere(t.State, gate) {
			ids = append(ids, gate.ID)
		}
	}
	result.Evidence = append(result.Evidence, fields("overtook", strings.Join(ids, " "))...)
	return result
}
