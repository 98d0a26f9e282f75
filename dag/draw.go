package dag

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/b3ubot/b3u/internal/sys/text"
)

// DOT draws the graph in Graphviz's language; the same graph and statuses
// always give the same bytes. With a nil status, none is shown. The
// members of a node are drawn as that one node.
func (g *Graph) DOT(w io.Writer, status func(*Node) Status) error {
	escaper := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;", "\n", `\n`)
	escape := func(s string) string { return escaper.Replace(text.Visible(strings.TrimSpace(s))) }
	out := bufio.NewWriter(w)
	write(out, "digraph {\n  rankdir=LR;\n  node [shape=box, style=\"rounded,filled\", fillcolor=white];\n")
	if g.Title != "" {
		write(out, `  labelloc=t; label="`, escape(g.Title), "\";\n")
	}
	d := g.drawing()
	names := make([]string, len(d.boxes))
	for i, box := range d.boxes {
		lines, fill := caption(box, status)
		if names[i] = box.Name; box.folded && g.Node(box.Name) != nil {
			names[i] = box.Nodes[0].ID
		}
		write(out, `  "`, names[i], `" [label="`, escape(strings.Join(lines, "\n")), `"`)
		if fill != "" {
			write(out, `, fillcolor="`, fill, `"`)
		}
		write(out, "];\n")
	}
	for i, succs := range d.succs {
		for _, succ := range succs {
			write(out, `  "`, names[i], `" -> "`, names[succ], "\";\n")
		}
	}
	for _, a := range d.notes {
		write(out, `  "`, names[a.from], `" -> "`, names[a.to], `" [label="`, a.kind, "\", style=dashed, constraint=false];\n")
	}
	write(out, "}\n")
	return out.Flush()
}

// Mermaid draws the graph as a Mermaid flowchart, as DOT does for Graphviz.
func (g *Graph) Mermaid(w io.Writer, status func(*Node) Status) error {
	// Nodes go by number, since ids such as `end` are keywords there.
	d := g.drawing()
	names := make([]string, len(d.boxes))
	out := bufio.NewWriter(w)
	if g.Title != "" {
		write(out, "---\ntitle: ", mermaidTitle(g.Title), "\n---\n")
	}
	write(out, "flowchart LR\n")
	for i, box := range d.boxes {
		names[i] = "n" + strconv.Itoa(i)
		lines, fill := caption(box, status)
		for j, line := range lines {
			lines[j] = mermaidText(line)
		}
		write(out, "  ", names[i], `["`, strings.Join(lines, "<br>"), "\"]\n")
		if fill != "" {
			write(out, "  style ", names[i], " fill:", fill, ",color:#000\n")
		}
	}
	for i, succs := range d.succs {
		for _, succ := range succs {
			write(out, "  ", names[i], " --> ", names[succ], "\n")
		}
	}
	for _, a := range d.notes {
		write(out, "  ", names[a.from], ` -.->|"`, mermaidText(a.kind), `"| `, names[a.to], "\n")
	}
	return out.Flush()
}

// write leaves any error for Flush to return.
func write(out *bufio.Writer, parts ...string) {
	for _, part := range parts {
		_, _ = out.WriteString(part)
	}
}

// caption returns the lines in a node's box, and its colour if it has one.
func caption(box Group, status func(*Node) Status) (lines []string, fill string) {
	n := box.Nodes[0]
	lines = append(make([]string, 0, 4), box.Name, n.Kind)
	if box.folded {
		lines[0] += " × " + strconv.Itoa(len(box.Nodes))
	}
	shared := !slices.ContainsFunc(box.Nodes, func(other *Node) bool { return other.Text("description") != n.Text("description") })
	if n.Undoes != nil {
		lines = append(lines, "undoes "+n.Undoes.ID)
	}
	if n.On == OnFailure || n.On != "" && n.Undoes == nil {
		lines = append(lines, "on "+string(n.On))
	}
	if description, _, _ := strings.Cut(strings.TrimSpace(n.Text("description")), "\n"); description != "" && shared {
		const width = 60
		if utf8.RuneCountInString(description) > width {
			description = fmt.Sprintf("%.*s…", width-1, description)
		}
		lines = append(lines, description)
	}
	if status == nil {
		return lines, ""
	}
	s := status(n)
	shown := string(s)
	if box.folded {
		s, shown = box.Status(status)
	}
	switch s {
	case Running:
		fill = "#cfe2ff"
	case Waiting:
		fill = "#fff3cd"
	case Done:
		fill = "#d1e7dd"
	case Failed, Declined:
		fill = "#f8d7da"
	case Skipped:
		fill = "#e2e3e5"
	}
	return append(lines, shown), fill
}

// mermaidText writes as a numbered entity every character that Mermaid could
// take for its own syntax, Markdown or HTML.
func mermaidText(s string) string {
	s = text.VisibleLine(s)
	plain := func(i int) bool {
		if i < 0 || i >= len(s) {
			return false
		}
		c := s[i]
		return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c >= utf8.RuneSelf
	}
	b := make([]byte, 0, len(s))
	for i := range len(s) {
		if c := s[i]; plain(i) || c == ' ' || c == ',' || (c == '_' || c == '-') && plain(i-1) && plain(i+1) {
			b = append(b, c)
		} else {
			b = fmt.Appendf(b, "#%d;", c)
		}
	}
	return string(b)
}

// mermaidTitle returns a YAML string in which Mermaid finds no directive or tag.
// It reads tags in a title however `<` is escaped, so that becomes its wide twin.
func mermaidTitle(title string) string {
	quoted := strconv.Quote(text.VisibleLine(strings.TrimSpace(title)))
	return strings.NewReplacer("%", `\x25`, "<", "＜", "`", `\x60`).Replace(quoted)
}
