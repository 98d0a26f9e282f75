// Package nodes holds b3u's five kinds of node, and [Execute], which runs a graph
// of them durably.
//
// A model's text takes one way to the disk. A provider_run turns a reply into a
// proposal, stored under its digest. A human_gate has that digest approved. A
// tool_call with `tool = apply` checks the approval and the files' hashes, and
// writes those bytes. No other kind writes what a model wrote.
package nodes

import (
	"github.com/b3ubot/b3u/dagmodel"
	"github.com/b3ubot/b3u/scheduler"
)

// The names of the kinds.
const (
	ContextAssembly = "context_assembly"
	ProviderRun     = "provider_run"
	HumanGate       = "human_gate"
	ToolCall        = "tool_call"
	OracleGate      = "oracle_gate"
)

// Kinds returns the five kinds for reading, checking and planning a graph. They
// have no Run: only Execute runs them.
func Kinds() []scheduler.Kind {
	kinds := new(env).kinds()
	for i := range kinds {
		kinds[i].Run = nil
	}
	return kinds
}

func (e *env) kinds() []scheduler.Kind {
	return []scheduler.Kind{e.contextKind(), e.providerKind(), e.gateKind(), e.toolKind(), e.oracleKind()}
}

// report is how a static check names a fault.
type report = func(key, cause string)

// fields makes evidence of keys and values, leaving out empty values.
func fields(pairs ...string) dagmodel.Evidence {
	e := make(dagmodel.Evidence, 0, len(pairs)/2)
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			e = append(e, dagmodel.Field{Key: pairs[i], Value: pairs[i+1]})
		}
	}
	return e
}
