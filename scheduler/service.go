package scheduler

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/b3ubot/b3u/dag"
)

// service is a done node whose work stays up: see Result.Stay.
type service struct {
	node     *dag.Node
	started  string      // its @started
	users    []*dag.Node // the descendants that were unfinished when last looked at
	stop     context.CancelFunc
	stopping bool
	undone   bool // its clean-up has started, so its end is no fault
	restart  bool // the node is to start again once it has stopped
}

func (p *Plan) isService(n *dag.Node) bool {
	is := p.kinds[n.Kind].Service
	return is != nil && is(n)
}

// keepUp takes over what an attempt has left running.
func (r *run) keepUp(n *dag.Node, stay func(context.Context) Result) {
	// No interrupt ends it at once, since the on nodes below it may need it.
	ctx, stop := context.WithCancel(r.lasting)
	svc := &service{node: n, started: r.evidence[n.Index].Get(keyStarted), users: r.Graph.Descendants(n)[1:], stop: stop}
	if r.services == nil {
		r.services = map[string]*service{}
	}
	r.services[n.ID], r.hadService, r.settling.wanted = svc, true, true
	r.staying++
	r.spawn(func() func() {
		result := stay(ctx)
		return func() { r.serviceEnded(svc, result) }
	})
}

func (r *run) stopService(svc *service) {
	if !svc.stopping {
		svc.stopping = true
		r.staying--
		svc.stop()
	}
}

// stopUnusedServices stops each service once nothing below it can run or is still up.
func (r *run) stopUnusedServices() {
	if len(r.rewind.held) > 0 {
		return
	}
	for _, svc := range r.services {
		for len(svc.users) > 0 {
			user := svc.users[len(svc.users)-1]
			if s := r.states[user.Index]; r.services[user.ID] != nil || s.phase != finished && !s.over && !r.closing {
				break
			}
			svc.users = svc.users[:len(svc.users)-1]
		}
		if len(svc.users) == 0 {
			r.stopService(svc)
		}
	}
}

// restartsLater holds n back if its service of before is still up, and stops that.
func (r *run) restartsLater(n *dag.Node) bool {
	svc := r.services[n.ID]
	if svc != nil {
		svc.restart = true
		r.stopService(svc)
		r.enter(n, backingOff)
	}
	return svc != nil
}

func (r *run) serviceEnded(svc *service, result Result) {
	n, expected := r.Graph.Counterpart(svc.node), svc.stopping || svc.undone || r.lasting.Err() != nil
	r.stopService(svc)
	delete(r.services, svc.node.ID)
	if r.unlock(svc.node); n == nil { // the graph has grown, and lost it
		return
	}
	old := r.evidence[n.Index]
	switch {
	case svc.restart && r.states[n.Index].phase == backingOff:
		r.enqueue(n)
	case dag.StatusOf(old) != dag.Done || old.Get(keyStarted) != svc.started:
	case result.Err != nil && !expected:
		r.serviceDied(n, result)
	case len(result.Evidence) > 0:
		for _, f := range result.Evidence {
			old = old.With(f.Key, f.Value)
		}
		r.record(Record{Type: Stopped, Changes: []Change{r.replace(n, draft(old), "")}})
	}
}

// serviceDied fails a service, and the nodes below it that are running. It fails as a
// recheck, so that what is done below it stays done.
func (r *run) serviceDied(n *dag.Node, result Result) {
	old := r.evidence[n.Index]
	next := newDraft(dag.Failed).carry(old, keyAttempt, keyStarted).add(keyFinished, timestamp(time.Now())).addAll(result.Evidence).addAll(old).
		addAll(awaitingRecheck(old).evidence()).add(keyCause, string(cmp.Or(result.Cause, CauseError))).add(keyError, truncate(result.Err.Error()))
	if r.advisory(n) {
		next = next.add(keyAdvisory, "true")
	}
	r.record(Record{Type: Finished, Changes: []Change{r.replace(n, next, "")}, Ended: []Ending{{Node: n.ID, Kind: n.Kind, Status: dag.Failed}}})
	if r.advisory(n) {
		return
	}
	r.stop(n, failed, true)
	for _, user := range r.Graph.Descendants(n) {
		if s := &r.states[user.Index]; s.phase == running && user.On == "" && s.cancel != nil {
			s.lost = n.ID
			s.cancel()
		}
	}
	r.hold([]*dag.Node{n})
}

// blameService gives a failed attempt its real cause, if a service ended under it.
func (r *run) blameService(a *attempt) {
	if lost := r.states[a.Node.Index].lost; lost != "" && a.Err != nil {
		a.Err, a.Cause = fmt.Errorf("it needs the service %s, which ended while it ran", lost), CauseService
		a.Final, a.Rewind = true, nil
	}
}
