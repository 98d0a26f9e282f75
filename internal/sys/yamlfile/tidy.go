package yamlfile

import (
	"strings"
	"unicode"

	"github.com/b3ubot/b3u/internal/sys/text"
)

// tidier undoes what editors and web pages do to YAML's structure: tabs for
// indentation, non-breaking spaces, curly quotes around a value. Quoted text and
// block scalars are content and stay as they are, and so do line numbers.
type tidier struct {
	out         strings.Builder
	quote       rune   // the straight quote that is open
	depth       int    // open [ and {
	blockParent int    // indentation of the line that opened a block scalar; -1 outside one
	blockIndent int    // indentation of that block's text; 0 before its first line
	blockMargin string // that indentation as typed, if it is not made of spaces
	tabs        bool   // the current top-level section has a line indented with a tab
	spaces      bool   // and one indented with a space
	itemMargin  string // one tab more than the open list item's dash, if that has a key with a value
}

var (
	itemWithValue = text.Pattern(`^- [\w-]+: +[^\s|>&!#]`)
	startsWithKey = text.Pattern(`^[\w-]+:\s`)
)

// tidy also returns the first line, if any, whose nesting depends on the width of a tab.
func tidy(src string) (tidied string, mixedAt int) {
	t := tidier{blockParent: -1}
	number := 0
	for line := range strings.Lines(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(src)) {
		number++
		if t.inBlock(line) {
			if content, has := strings.CutPrefix(line, t.blockMargin); has {
				line = strings.Repeat(" ", widthOf(t.blockMargin)) + content
			}
			t.out.WriteString(line)
			continue
		}
		body := strings.TrimLeftFunc(line, isBlank)
		indent := line[:len(line)-len(body)]
		width := widthOf(indent)
		if t.quote == 0 && t.depth == 0 && body != "" && body[0] != '\n' && body[0] != '#' {
			t.tabs = indent != "" && (t.tabs || indent[0] == '\t')
			t.spaces = indent != "" && (t.spaces || indent[0] != '\t')
			if t.tabs && t.spaces {
				return "", number
			}
			if t.continuesItem(indent, body) {
				width -= len("- ")
			}
		}
		t.out.WriteString(strings.Repeat(" ", width))
		t.scan([]rune(body), width)
	}
	return t.out.String(), 0
}

// continuesItem reports whether a line is a further key of a list's item. People put that one
// tab past the dash, and YAML wants it under the first key.
func (t *tidier) continuesItem(indent, body string) bool {
	if t.tabs && itemWithValue().MatchString(body) {
		t.itemMargin = indent + "\t"
	} else if !strings.HasPrefix(indent, t.itemMargin) {
		t.itemMargin = ""
	}
	return t.tabs && indent == t.itemMargin && startsWithKey().MatchString(body)
}

func widthOf(indent string) int { return len([]rune(indent)) + 3*strings.Count(indent, "\t") }

func isBlank(r rune) bool { return r == '\t' || unicode.Is(unicode.Zs, r) }

func (t *tidier) inBlock(line string) bool {
	if t.blockParent < 0 {
		return false
	}
	if strings.TrimSpace(line) == "" {
		return true
	}
	indent := len(line) - len(strings.TrimLeft(line, " "))
	if t.blockIndent == 0 && indent > t.blockParent {
		t.blockIndent = indent
	}
	if t.blockIndent == 0 && indent == 0 && (line[0] != '\t' || !t.spaces) {
		if margin := line[:len(line)-len(strings.TrimLeftFunc(line, isBlank))]; widthOf(margin) > t.blockParent {
			t.blockMargin, t.blockIndent = margin, widthOf(margin)
		}
	}
	if t.blockIndent > 0 && indent >= t.blockIndent || t.blockMargin != "" && strings.HasPrefix(line, t.blockMargin) {
		return true
	}
	t.blockParent, t.blockIndent, t.blockMargin = -1, 0, ""
	return false
}

// scan copies one line, following just enough syntax to know where values start.
func (t *tidier) scan(line []rune, indent int) {
	atStart, mayClose := t.quote == 0, true
	for i := 0; i < len(line); i++ {
		r := line[i]
		last := i+1 == len(line)
		beforeBlank := last || line[i+1] == '\n' || isBlank(line[i+1])
		switch {
		case !last && (t.quote == '"' && r == '\\' || t.quote == '\'' && r == '\'' && line[i+1] == '\''):
			t.out.WriteRune(r)
			i++
			r = line[i]
		case t.quote != 0:
			if r == t.quote {
				t.quote = 0
			}
		case isBlank(r):
			if r != '\t' || atStart {
				r = ' '
			}
		case r == '#' && (i == 0 || isBlank(line[i-1])):
			t.out.WriteString(string(line[i:]))
			return
		case atStart && (r == '"' || r == '\''):
			t.quote, atStart = r, false
		case atStart && mayClose && isCurly(r):
			atStart = false
			end := closingCurly(line, i)
			if mayClose = end > 0; mayClose {
				t.out.WriteString("'" + strings.ReplaceAll(string(line[i+1:end]), "'", "''"))
				i, r = end, '\''
			}
		case atStart && t.depth == 0 && (r == '|' || r == '>'):
			t.blockParent, atStart = indent, false
			// An indentation indicator, as in |2, lets the first line lie deeper than the rest.
			if header, _, _ := strings.Cut(string(line[i:min(i+3, len(line))]), " "); strings.ContainsAny(header, "123456789") {
				t.blockIndent = indicatedIndent(line, indent)
			}
		case (atStart || t.depth > 0) && (r == '[' || r == '{'):
			t.depth, atStart = t.depth+1, true
		case t.depth > 0 && (r == ']' || r == '}'):
			t.depth, atStart = t.depth-1, false
		case t.depth > 0 && (r == ',' || r == ':' && i > 0 && line[i-1] == '"'), beforeBlank && (r == ':' || atStart && r == '-'):
			atStart = true
		case atStart && (r == '&' || r == '!'):
			for ; i+1 < len(line) && !unicode.IsSpace(line[i+1]); i++ { // an anchor or tag; the value is still to come
				t.out.WriteRune(line[i])
			}
			r = line[i]
		default:
			atStart = false
		}
		t.out.WriteRune(r)
	}
}

// indicatedIndent is the least indentation of a block with an indentation
// indicator: one more than that of its key, which may follow list dashes.
func indicatedIndent(line []rune, indent int) int {
	for len(line) > 2 && line[0] == '-' && isBlank(line[1]) && line[2] != '|' && line[2] != '>' {
		line, indent = line[2:], indent+2
	}
	return indent + 1
}

func isCurly(r rune) bool { return strings.ContainsRune("“”„‘’", r) }

// closingCurly finds the curly quote that ends the value opened at line[open], or returns 0.
func closingCurly(line []rune, open int) int {
	for i := open + 1; i < len(line); i++ {
		if !isCurly(line[i]) {
			continue
		}
		next := i + 1
		for next < len(line) && isBlank(line[next]) {
			next++
		}
		if next == len(line) || strings.ContainsRune("\n,]}:#", line[next]) {
			return i
		}
	}
	return 0
}
