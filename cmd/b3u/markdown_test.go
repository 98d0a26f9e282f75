package main

import (
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode"

	"github.com/russross/blackfriday/v2"
)

// markdown is what the tests need to know of a Markdown file.
type markdown struct {
	blocks                []codeBlock
	spans, links, anchors []string
}

type codeBlock struct{ language, text string }

func readMarkdown(path string) (m markdown, err error) {
	source, err := os.ReadFile(path)
	parser := blackfriday.New(blackfriday.WithExtensions(blackfriday.FencedCode | blackfriday.Tables | blackfriday.NoIntraEmphasis))
	parser.Parse(source).Walk(func(n *blackfriday.Node, entering bool) blackfriday.WalkStatus {
		switch {
		case !entering:
		case n.Type == blackfriday.CodeBlock:
			m.blocks = append(m.blocks, codeBlock{string(n.Info), string(n.Literal)})
		case n.Type == blackfriday.Code:
			m.spans = append(m.spans, string(n.Literal))
		case n.Type == blackfriday.Link, n.Type == blackfriday.Image:
			m.links = append(m.links, string(n.Destination))
		case n.Type == blackfriday.Heading:
			m.addAnchor(n)
		}
		return blackfriday.GoToNext
	})
	return m, err
}

// block returns the index of the first block that holds text, or -1.
func (m markdown) block(text string) int {
	return slices.IndexFunc(m.blocks, func(b codeBlock) bool { return strings.Contains(b.text, text) })
}

// addAnchor names a heading as GitHub does.
func (m *markdown) addAnchor(heading *blackfriday.Node) {
	var name strings.Builder
	heading.Walk(func(n *blackfriday.Node, _ bool) blackfriday.WalkStatus {
		for _, r := range strings.ToLower(strings.ReplaceAll(string(n.Literal), " ", "-")) {
			if unicode.IsLetter(r) || unicode.IsDigit(r) || r == '-' || r == '_' {
				name.WriteRune(r)
			}
		}
		return blackfriday.GoToNext
	})
	anchor := name.String()
	for n := 1; slices.Contains(m.anchors, anchor); n++ {
		anchor = name.String() + "-" + strconv.Itoa(n)
	}
	m.anchors = append(m.anchors, anchor)
}

// eachMarkdown makes a subtest for each of the project's own Markdown files.
func eachMarkdown(t *testing.T, test func(t *testing.T, name string, m markdown)) {
	err := fs.WalkDir(os.DirFS("../.."), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		if base := entry.Name(); entry.IsDir() && (base[0] == '.' || slices.Contains([]string{"node_modules", "testdata", "dist"}, base)) {
			return fs.SkipDir
		}
		if filepath.Ext(name) != ".md" {
			return nil
		}
		m, err := readMarkdown(filepath.Join("../..", name))
		t.Run(name, func(t *testing.T) { test(t, name, m) })
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestDocsLinksResolve(t *testing.T) {
	eachMarkdown(t, func(t *testing.T, name string, m markdown) {
		for _, link := range m.links {
			to, err := url.Parse(link)
			if err != nil {
				t.Error(err)
				continue
			}
			path := filepath.Join("../..", name)
			if to.Path != "" {
				path = filepath.Join(filepath.Dir(path), to.Path)
			}
			if to.IsAbs() {
				continue
			}
			if _, err := os.Stat(path); err != nil {
				t.Errorf("the link to %s: %v", link, err)
			} else if target, _ := readMarkdown(path); to.Fragment != "" && !slices.Contains(target.anchors, to.Fragment) {
				t.Errorf("the link to %s: the anchors there are %v", link, target.anchors)
			}
		}
	})
}
