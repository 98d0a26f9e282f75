package dag

import (
	"io"
	"strings"
	"testing"
)

func recorded(n *Node) Status { return StatusOf(n.Source.Evidence()) }

const awkward = `dag 1
title = "say \"hi\" \\ %%{init: <b>}%%\n\x1b"
node end task
  description = a "b" \N &amp; <i>*c*</i> #1; é
  @status = done
node __x_y__ task
end -> __x_y__
edge __x_y__ notes end
`

func TestDrawingsKeepTextAsText(t *testing.T) {
	g := mustLoad(t, awkward)
	for want, draw := range map[string]func(io.Writer, func(*Node) Status) error{
		`digraph {
  rankdir=LR;
  node [shape=box, style="rounded,filled", fillcolor=white];
  labelloc=t; label="say \"hi\" \\ %%{init: <b>}%%\n\\x1b";
  "end" [label="end\ntask\na \"b\" \\N &amp;amp; <i>*c*</i> #1; é\ndone", fillcolor="#d1e7dd"];
  "__x_y__" [label="__x_y__\ntask\npending"];
  "end" -> "__x_y__";
  "__x_y__" -> "end" [label="notes", style=dashed, constraint=false];
}
`: g.DOT,
		`---
title: "say \"hi\" \\ \x25\x25{init: ＜b>}\x25\x25\\n\\x1b"
---
flowchart LR
  n0["end<br>task<br>a #34;b#34; #92;N #38;amp#59; #60;i#62;#42;c#42;#60;#47;i#62; #35;1#59; é<br>done"]
  style n0 fill:#d1e7dd,color:#000
  n1["#95;#95;x_y#95;#95;<br>task<br>pending"]
  n0 --> n1
  n1 -.->|"notes"| n0
`: g.Mermaid,
	} {
		var with, without strings.Builder
		if err := draw(&with, recorded); err != nil || with.String() != want {
			t.Errorf("got %v\n%s\nwant\n%s", err, &with, want)
		}
		if err := draw(&without, nil); err != nil || strings.Contains(without.String(), "pending") {
			t.Errorf("without statuses: %v\n%s", err, &without)
		}
		reader, closed := io.Pipe()
		reader.Close()
		if draw(closed, nil) == nil {
			t.Error("a failed write went unreported")
		}
	}
}
