// Package wire holds what the adapters for real models share: the shape of a
// conversation, the idle timeout, an HTTP client that follows no redirect, and
// the sorting of faults into transient and permanent ones.
package wire

import (
	"strings"

	"github.com/b3ubot/b3u/pal"
)

// Turns splits a request into one system prompt and turns that alternate, as
// many chat templates demand. Blank entries, which some APIs refuse, are dropped.
func Turns(req pal.Request) (system string, turns []pal.Entry, err error) {
	if len(req.Tools) > 0 {
		return "", nil, &pal.Error{Cause: "this provider takes no tools, so nothing was sent", Fix: "leave the tools out of the request"}
	}
	var systems []string
	var texts [][]string
	for _, e := range req.Context {
		switch last := len(turns) - 1; {
		case strings.TrimSpace(e.Text) == "":
		case e.Role == pal.System:
			systems = append(systems, e.Text)
		case last >= 0 && turns[last].Role == e.Role:
			texts[last] = append(texts[last], e.Text)
		default:
			turns = append(turns, pal.Entry{Role: e.Role})
			texts = append(texts, []string{e.Text})
		}
	}
	if len(turns) == 0 {
		return "", nil, &pal.Error{Cause: "the request is empty, so nothing was sent", Fix: "give it a prompt"}
	}
	for i := range turns {
		turns[i].Text = strings.Join(texts[i], "\n\n")
	}
	return strings.Join(systems, "\n\n"), turns, nil
}
