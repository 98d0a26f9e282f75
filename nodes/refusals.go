package nodes

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/dagmodel"
	"github.com/b3ubot/b3u/internal/repo/tools"
)

// refusals gathers why nodes may not run. It says each thing once: a fault that members
// share, and all the programs that the allowlist lacks.
type refusals struct {
	x      *executor
	faults dagmodel.Errors
	said   map[dagmodel.Error]bool // without the node's id
	count  int                     // of checks that failed, each of which is on the trail

	programs []string
	first    *dag.Node // that needs one of them
	others   int
}

func newRefusals(x *executor) *refusals { return &refusals{x: x, said: map[dagmodel.Error]bool{}} }

// full reports that checking may stop.
func (r *refusals) full() bool { return len(r.faults) == mostFaults || r.count == 10*mostFaults }

// allows holds n against the policy.
func (r *refusals) allows(n *dag.Node) bool {
	if len(r.programs) > 0 {
		if argv := n.List("run"); len(argv) > 0 && slices.Contains(r.programs, filepath.Base(argv[0])) {
			r.others++
			return false
		}
	}
	k := kindOf(n)
	if k == nil || hasUnresolvedValue(n) {
		return true
	}
	err := k.preflight(r.x, n)
	r.add(n, err)
	return err == nil
}

// add does nothing with a nil error.
func (r *refusals) add(n *dag.Node, err error) {
	if err == nil {
		return
	}
	r.count++
	if unlisted, is := errors.AsType[*tools.UnlistedError](err); is {
		if r.programs = appendNew(r.programs, unlisted.Programs...); r.first == nil {
			r.first = n
		} else {
			r.others++
		}
		return
	}
	fault := faultAt(r.x.graph, n, err)
	if key := (dagmodel.Error{File: fault.File, Pos: fault.Pos, Cause: n.Origin().Name() + err.Error()}); !r.said[key] {
		r.said[key], r.faults = true, append(r.faults, fault)
	}
}

func (r *refusals) list() dagmodel.Errors {
	if r.first == nil {
		return r.faults
	}
	err := r.x.surface.RefuseUnlisted(r.programs...)
	fault := faultAt(r.x.graph, r.first, err)
	if r.others > 0 {
		fault.Cause = fmt.Sprintf("node %s and %d more: %v", r.first.ID, r.others, err)
	}
	return append(dagmodel.Errors{fault}, r.faults[:min(len(r.faults), mostFaults-1)]...)
}
