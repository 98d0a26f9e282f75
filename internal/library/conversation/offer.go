package conversation

import (
	"slices"
	"strconv"
	"strings"

	"github.com/b3ubot/b3u/internal/repo/reader"
	"github.com/b3ubot/b3u/pal"
)

// Offered returns the first request: the prompt's, with the means to look.
func (p Prompt) Offered() pal.Request {
	req, e := p.Request, p.Explorer
	if e == nil || e.Unannounced {
		return req
	}
	guide := lookAnywhere
	if e.Scope.Only != nil {
		guide = lookAtShown
	}
	if req.LastTurn = e.turns() == 1; req.LastTurn {
		guide = lastTurnNote
	}
	req.Context = append(slices.Clip(req.Context), pal.Entry{Role: pal.System, Text: strings.ReplaceAll(guide, "TURNS", strconv.Itoa(e.turns()))})
	req.Tools, req.ToolsInText = lookTools(), looksInText
	return req
}

const (
	lookAnywhere = `You can look around the workspace before you answer, and you cannot run anything.
The files above were chosen by a search or by name, and may not be the right ones. Read
the code that you will change, unless it is shown above; never guess at text you have
not seen. Ask for several things at once. You have TURNS turns, your answer included.`

	lookAtShown = `Some files above are shown only in part. Before you answer you can read or search the
rest of them, but no other file. Never guess at text you have not seen. Ask for several
things at once. You have TURNS turns, your answer included.`

	looksInText = `To look, reply with any of these, each on a line of its own, and then stop. The results
come in the next message.
=== FIND words        ranks the files for some words
=== GREP pattern      finds lines by regular expression (RE2)
=== READ path         shows a file; a long one as an outline
=== READ path:10-90   shows those lines of it
=== LIST path         lists a folder
A reply with such a line is only a look: nothing else in it takes effect. So send your
answer in a reply that has none.`
)

func lookTools() []pal.Tool {
	schema := func(required, properties string) string {
		return `{"type":"object","properties":{` + properties + `},"required":[` + required + `]}`
	}
	return []pal.Tool{
		{
			Name: string(reader.Find), Description: "Rank the workspace's files for some words, such as a symptom or names, and give each file's best lines.",
			Schema: schema(`"words"`, `"words":{"type":"string"}`),
		},
		{
			Name: string(reader.Grep), Description: "Find the lines that match a regular expression (RE2), with their paths and numbers.",
			Schema: schema(`"pattern"`, `"pattern":{"type":"string"},"path":{"type":"string","description":"A file, folder or glob to search in; all files if left out"}`),
		},
		{
			Name: string(reader.Read), Description: "Show a file, or some of its lines. A long file without lines comes as an outline.",
			Schema: schema(`"path"`, `"path":{"type":"string","description":"From the workspace's top folder"},`+
				`"from":{"type":"integer","description":"The first line, counting from 1"},"to":{"type":"integer","description":"The last line"}`),
		},
		{
			Name: string(reader.List), Description: "List a folder.",
			Schema: schema(`"path"`, `"path":{"type":"string","description":"From the workspace's top folder, which is \".\""}`),
		},
	}
}
