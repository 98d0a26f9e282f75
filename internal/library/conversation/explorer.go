package conversation

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/b3ubot/b3u/internal/repo/reader"
	"github.com/b3ubot/b3u/internal/repo/reply"
	"github.com/b3ubot/b3u/internal/repo/tools"
	"github.com/b3ubot/b3u/pal"
)

// DefaultTurns is how many replies an exploring model gets, its answer included.
const DefaultTurns = 20

// One turn's results stop at whichever of these comes first.
const (
	maxLooks     = 16
	maxTurnBytes = 100_000
)

// Explorer lets a model look at the workspace. Looking never runs or writes anything.
type Explorer struct {
	Surface *tools.Surface
	Scope   reader.Scope
	// Turns is 0 for DefaultTurns.
	Turns int
	// Unannounced keeps the request from saying that the model can look, for when it
	// has been shown all that it may see. A look that it makes anyway is answered.
	Unannounced bool
}

// NewExplorer returns the explorer of a model that has been shown the probes. Unless
// anywhere is set, it can only read more of the files in them.
func NewExplorer(surface *tools.Surface, task string, probes []*tools.Probe, anywhere bool) *Explorer {
	e := &Explorer{Surface: surface, Scope: reader.Scope{Focus: task, Named: []string{}}, Unannounced: !anywhere}
	for _, probe := range probes {
		e.Scope.MaxChars = max(e.Scope.MaxChars, probe.MaxChars)
		for _, f := range probe.Files {
			if f.State == tools.Read {
				e.Scope.Named = append(e.Scope.Named, f.Path)
				e.Unannounced = e.Unannounced && f.View == nil && f.Shown == f.Chars
			}
		}
	}
	if !anywhere {
		e.Scope.Only = e.Scope.Named
	}
	return e
}

func (e *Explorer) turns() int { return cmp.Or(e.Turns, DefaultTurns) }

// look is one thing that a reply asks for. With a fault, it is refused for that.
type look struct {
	reader.Look
	fault string
}

// asked returns the looks of a reply: its tool calls, or else those in its text.
func (e *Explorer) asked(turn pal.Turn) (looks []look) {
	if e == nil {
		return nil
	}
	for _, call := range turn.ToolCalls {
		looks = append(looks, fromCall(call))
	}
	if len(looks) > 0 {
		return looks
	}
	for _, r := range reply.Requests(string(turn.Text)) {
		looks = append(looks, look{Look: reader.Look{Verb: reader.Verb(strings.ToLower(r.Verb)), Arg: withLines(r.Argument, r.From, r.To)}})
	}
	return looks[:min(len(looks), 4*maxLooks)] // unlike tool calls, these need no answer each
}

// fromCall reads a tool call. Models write numbers as strings too.
func fromCall(call pal.ToolCall) (l look) {
	l.Verb = reader.Verb(strings.ToLower(call.Name))
	var arguments struct {
		Words, Pattern, Path string
		From, To             json.Number
	}
	if err := json.Unmarshal([]byte(cmp.Or(strings.TrimSpace(call.Arguments), "{}")), &arguments); err != nil {
		l.fault = "the arguments are not a JSON object that fits the tool's schema; call it again"
		return l
	}
	switch l.Verb {
	case reader.Find:
		l.Arg = arguments.Words
	case reader.Grep:
		l.Arg, l.In = arguments.Pattern, arguments.Path
	case reader.Read:
		from, _ := strconv.Atoi(string(arguments.From)) // 0 is the start, or the end
		to, _ := strconv.Atoi(string(arguments.To))
		l.Arg = withLines(arguments.Path, from, to)
	default:
		l.Arg = arguments.Path
	}
	return l
}

func withLines(path string, from, to int) string {
	switch {
	case path == "" || from <= 0 && to <= 0:
		return path
	case to <= 0:
		return fmt.Sprintf("%s:%d-", path, from)
	}
	return fmt.Sprintf("%s:%d-%d", path, max(from, 1), to)
}

// answer gives one result for each look.
func (e *Explorer) answer(ctx context.Context, looks []look) (results []reader.Result, err error) {
	size := 0
	for i, l := range looks {
		if i >= maxLooks || size >= maxTurnBytes {
			l.fault = "this turn's results are full; ask again in the next if you still need it"
		}
		var result reader.Result
		if l.fault != "" {
			result, err = e.Surface.RefuseLook(l.Look, l.fault)
		} else {
			result, err = e.Surface.Look(ctx, l.Look, e.Scope)
		}
		if err != nil {
			return nil, err
		}
		results, size = append(results, result), size+len(result.Text)
	}
	return results, nil
}
