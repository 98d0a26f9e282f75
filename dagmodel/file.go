// Package dagmodel reads, edits and prints the text of .dag files without
// losing a byte. It knows the syntax; package dag gives it meaning.
//
// A File keeps its source and the places where evidence lies in it, so two
// things hold in any encoding and with any line ends: an unedited File prints
// as its source, and whatever evidence is set, removing it gives back the
// authored text.
package dagmodel

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf8"
)

// MaxFileBytes is the size, evidence included, above which Parse refuses a file.
const MaxFileBytes = 512 << 20

// Further limits above which Parse refuses a file.
const (
	MaxNodes         = 200_000
	MaxEdges         = 2_000_000 // as written, before repeats are merged
	MaxAuthoredBytes = 64 << 20  // evidence aside
)

// Precedes is the kind of edge that orders work.
const Precedes = "precedes"

// File is a parsed .dag file. Its exported fields are for reading: the only
// edit that prints is Node.SetEvidence, which must not run at the same time as
// Bytes or another use of that node's evidence.
type File struct {
	Name  string
	Keys  []Key   // the graph's own keys
	Nodes []*Node // as declared
	Edges []Edge  // as written, with lists expanded and repeats kept

	src  string
	byID map[string]int
}

// Edge joins two declared nodes.
type Edge struct {
	From, To int    // indexes in File.Nodes
	Kind     string // lower case
	Pos      Pos
}

// Node is a `node ID KIND` line with its keys and evidence.
type Node struct {
	Index    int    // in File.Nodes
	ID, Kind string // Kind is lower case
	Pos      Pos
	Keys     []Key

	parsed      Evidence
	parsedSpans []span // where the parsed evidence lies in the source
	anchor      anchor

	edited   bool
	evidence Evidence // when edited
	rendered string   // when edited
}

// span is a range of source bytes.
type span struct{ start, end int }

// anchor says where and how new evidence is written.
type anchor struct {
	offset       int
	indent       string
	crlf         bool
	unterminated bool // the line before has no end, so line ends go first
}

// Node returns the node with that id, or nil.
func (f *File) Node(id string) *Node {
	if i, declared := f.byID[id]; declared {
		return f.Nodes[i]
	}
	return nil
}

// Bytes prints the file with each node's current evidence.
func (f *File) Bytes() []byte {
	size := len(f.src)
	for _, n := range f.Nodes {
		size += len(n.rendered)
	}
	out := splicer{src: f.src, out: make([]byte, 0, size)}
	for _, n := range f.Nodes {
		if n.edited {
			out.replaceEvidence(n, n.rendered)
		}
	}
	return out.finish()
}

// EqualBytes reports whether Bytes would return text.
func (f *File) EqualBytes(text []byte) bool {
	if !slices.ContainsFunc(f.Nodes, func(n *Node) bool { return n.edited }) {
		return f.src == string(text) // which spares a copy
	}
	return bytes.Equal(f.Bytes(), text)
}

// Authored prints the file without any evidence.
func (f *File) Authored() []byte {
	size := len(f.src)
	for _, n := range f.Nodes {
		for _, s := range n.parsedSpans {
			size -= s.end - s.start
		}
	}
	out := splicer{src: f.src, out: make([]byte, 0, size)}
	for _, n := range f.Nodes {
		out.replaceEvidence(n, "")
	}
	return out.finish()
}

// splicer copies a source from left to right, replacing ranges on the way.
type splicer struct {
	src    string
	copied int
	out    []byte
}

func (s *splicer) replace(old span, with string) {
	s.out = append(append(s.out, s.src[s.copied:old.start]...), with...)
	s.copied = old.end
}

func (s *splicer) replaceEvidence(n *Node, with string) {
	spans, at := n.parsedSpans, n.anchor.offset
	for ; len(spans) > 0 && spans[0].start < at; spans = spans[1:] {
		s.replace(spans[0], "")
	}
	s.replace(span{at, at}, with)
	for _, old := range spans {
		s.replace(old, "")
	}
}

func (s *splicer) finish() []byte { return append(s.out, s.src[s.copied:]...) }

// Evidence returns the node's current evidence, which must not be modified.
func (n *Node) Evidence() Evidence {
	if n.edited {
		return n.evidence
	}
	return n.parsed
}

// EvidencePos returns where the source has a node's evidence key, or else the
// node's own position. It reads the source up to there, so keep it for errors.
func (f *File) EvidencePos(n *Node, key string) Pos {
	before := n.parsed.index(key)
	for _, s := range n.parsedSpans {
		line := newLines(f.src[s.start:s.end])
		for line.next() {
			if line.text == "" { // the line end that unterminated evidence owns
				continue
			}
			if before == 0 {
				return Pos{strings.Count(f.src[:s.start], "\n") + line.number, utf8.RuneCountInString(indentation(line.text)) + 1}
			}
			before--
		}
	}
	return n.Pos
}

// SetEvidence replaces all of the node's evidence, at a cost that does not
// depend on the size of the file. The new lines follow the node's last key,
// with its indentation and line end, and hold any bytes as pure ASCII; of a
// repeated key the first is written. Evidence equal to the source's prints as
// the source had it.
func (n *Node) SetEvidence(e Evidence) {
	if e.Equal(n.parsed) {
		n.edited, n.evidence, n.rendered = false, nil, ""
		return
	}
	n.edited, n.evidence, n.rendered = true, e, n.anchor.render(e)
}

func (a anchor) render(e Evidence) string {
	before, after := "", "\n"
	if a.crlf {
		after = "\r\n"
	}
	if a.unterminated {
		before, after = after, ""
	}
	size := 0
	for _, f := range e {
		size += len(a.indent) + len(f.Key) + len(f.Value) + len("@ = \r\n")
	}
	var b strings.Builder
	b.Grow(size)
	var seen nameSet
	for _, f := range e {
		if !seen.add(f.Key) {
			continue
		}
		for _, part := range [...]string{before, a.indent, "@", quoteEvidenceKey(f.Key), " = ", quoteEvidenceValue(f.Value), after} {
			b.WriteString(part)
		}
	}
	return b.String()
}
