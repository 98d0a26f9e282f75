package dagmodel

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/b3ubot/b3u/internal/sys/text"
)

const arrow = "->"

// maxHints bounds the searches for a nearest id, since each reads every node.
const maxHints = 10

// edgeLine is a line of edges, kept until every node is known.
type edgeLine struct {
	chain string // `a, b -> c`
	kind  string
	pos   Pos
	named bool // rewritten from `edge a KIND b`, so its columns mean nothing
}

func continuesEdge(rest string) bool {
	return strings.HasPrefix(rest, arrow) || strings.HasPrefix(rest, ",")
}

func (p *parser) namedEdge(rest string) {
	p.closeNode()
	from, after := cutWord(rest)
	kind, to := cutWord(after)
	if !isWord(from) || !isWord(kind) || !isWord(to) {
		p.errorf(p.pos, "write an edge as `a -> b` or `edge a KIND b`, not %.60q (in each word, %s)", strings.TrimSpace("edge "+rest), wordRule)
		return
	}
	p.keepEdges(edgeLine{chain: from + arrow + to, kind: strings.ToLower(kind), pos: p.pos, named: true})
}

func (p *parser) arrowEdges(chain string) {
	p.closeNode()
	p.keepEdges(edgeLine{chain: chain, kind: Precedes, pos: p.pos})
}

// keepEdges counts a line's edges without expanding its lists.
func (p *parser) keepEdges(line edgeLine) {
	before := 0
	for group := range strings.SplitSeq(line.chain, arrow) {
		size := strings.Count(group, ",") + 1
		if int64(before)*int64(size) > int64(MaxEdges-p.edgeCount) {
			p.stopf(line.pos, "more than %d edges: join long lists through one node between them, or split the graph", MaxEdges)
			return
		}
		p.edgeCount += before * size
		before = size
	}
	p.edgeLines = append(p.edgeLines, line)
}

func (p *parser) resolveEdges() {
	if p.stopped {
		return
	}
	edges := make([]Edge, 0, p.edgeCount)
	reported := map[string]bool{}
	var before, group []int
	for _, line := range p.edgeLines {
		before = before[:0]
		offset := 0
		for names := range strings.SplitSeq(line.chain, arrow) {
			group = group[:0]
			for name := range strings.SplitSeq(names, ",") {
				id := strings.TrimSpace(name)
				if i, declared := p.file.byID[id]; declared {
					group = append(group, i)
				} else if !reported[id] {
					reported[id] = true
					p.errorf(line.posAt(offset+len(indentation(name))), "%s", p.missingNode(id))
				}
				if p.stopped {
					return
				}
				offset += len(name) + len(",")
			}
			offset += len(arrow) - len(",")
			for _, from := range before {
				for _, to := range group {
					edges = append(edges, Edge{from, to, line.kind, line.pos})
				}
			}
			before, group = group, before
		}
	}
	p.file.Edges = edges
}

func (l edgeLine) posAt(offset int) Pos {
	if l.named {
		return l.pos
	}
	return Pos{l.pos.Line, l.pos.Col + utf8.RuneCountInString(l.chain[:offset])}
}

// missingNode says why an edge cannot name id.
func (p *parser) missingNode(id string) string {
	if id == "" {
		return "a node id is missing: each -> and comma needs one on both sides, on the same line"
	}
	if first, rest := cutWord(id); rest != "" && isWord(first) {
		return fmt.Sprintf("%.60q is not one node id: separate ids with commas", id)
	}
	if fault := idFault(id); fault != "" {
		return fault
	}
	if len(p.errs) < maxHints {
		ids := make([]string, len(p.file.Nodes))
		for i, n := range p.file.Nodes {
			ids[i] = n.ID
		}
		if near := text.Guess(id, ids); near != "" {
			return fmt.Sprintf("undeclared node %.60q: declare it, or did you mean %.60q?", id, near)
		}
	}
	return fmt.Sprintf("undeclared node %.60q: declare it with `node ID KIND`", id)
}
