package dagmodel

import (
	"io"
	"strings"
)

// headBytes is how much of a file IsTemplate looks at.
const headBytes = 64 << 10

// IsTemplate reports whether the keys at the top of a file say `template = true`. It
// reads no further than the first node or edge, and passes over faults.
func IsTemplate(file io.Reader) bool {
	head, _ := io.ReadAll(io.LimitReader(file, headBytes)) // whoever reads the rest reports a fault
	p := parser{file: &File{src: string(head)}}
	for p.line = newLines(p.file.src); !p.inBody && !p.stopped && p.line.next(); {
		p.statement()
	}
	p.closeNode()
	for _, key := range p.file.Keys {
		if key.Name == "template" {
			value, _, _ := strings.Cut(key.Value, " #") // the compiler says where a comment goes
			return strings.EqualFold(strings.TrimSpace(value), "true")
		}
	}
	return false
}
