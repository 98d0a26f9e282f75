package view

import (
	"strings"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/nodes"
	"github.com/b3ubot/b3u/scheduler"
)

// CallsTool reports whether n is a call of the named built-in tool.
func CallsTool(n *dag.Node, tool string) bool {
	return n.Kind == nodes.ToolCall && strings.EqualFold(strings.TrimSpace(n.Text("tool")), tool)
}

// CanEdit reports whether a question is about one proposal, which a person may change.
func (v *View) CanEdit(q scheduler.Question) bool {
	return q.Node.Kind == nodes.HumanGate && v.Evidence(q.Node).Get("proposal") != ""
}

// CanRedraft reports whether a question is about proposals, which a rejection may send back.
func (v *View) CanRedraft(q scheduler.Question) bool {
	return v.CanEdit(q) || q.Node.Kind == nodes.HumanGate && len(q.Contents) > 1
}
