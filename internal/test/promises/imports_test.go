package promises

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/b3ubot/b3u/"

// layers is the table of docs/architecture.md. A package may import from its own
// row and those below it.
var layers = [][]string{
	{"cmd", "bench", "scripts", "examples"},
	{"internal/ui"},
	{"internal/app"},
	{"internal/compile", "template"},
	{"nodes", "scheduler", "pal", "oracle", "dag", "dagmodel", "evidence", "internal/library"},
	{"internal/repo"},
	{"internal/sys", "internal/test"},
}

// only names the one importer that some packages may have, and barred what a
// package must not know of although it lies lower.
var (
	only = map[string]string{
		"go.temporal.io": "internal/app/fleet", "internal/app/fleet": "internal/ui/fleetcli", "internal/ui/fleetcli": "cmd/b3u-fleet",
		"pal/anthropic": "internal/app/providers", "pal/openai": "internal/app/providers", "pal/claudecode": "internal/app/providers",
		"pal/command": "internal/app/providers", "pal/human": "internal/app/providers", "pal/mock": "internal/app/providers", "pal/replay": "internal/app/providers",
	}
	barred = map[string][]string{"scheduler": {"evidence", "internal"}, "dag": {"evidence"}}
)

func within(pkg, root string) bool { return pkg == root || strings.HasPrefix(pkg, root+"/") }

func layerOf(pkg string) int {
	return slices.IndexFunc(layers, func(roots []string) bool {
		return slices.ContainsFunc(roots, func(root string) bool { return within(pkg, root) })
	})
}

// eachSource visits every Go file of the module that is not a test.
func eachSource(t *testing.T, visit func(name string, imports []string)) {
	err := fs.WalkDir(os.DirFS("../../.."), ".", func(name string, d fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case d.IsDir() && name != "." && (strings.HasPrefix(d.Name(), ".") || d.Name() == "testdata" || d.Name() == "node_modules"):
			return fs.SkipDir
		case path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), path.Join("../../..", name), nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		var imports []string
		for _, spec := range file.Imports {
			imports = append(imports, strings.Trim(spec.Path.Value, `"`))
		}
		visit(name, imports)
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestImportsPointOneWay(t *testing.T) {
	eachSource(t, func(name string, imports []string) {
		from := path.Dir(name)
		layer := layerOf(from)
		if layer < 0 {
			t.Errorf("%s is in no layer; add its package to the list, and to docs/architecture.md", name)
		}
		for _, imported := range imports {
			to, ours := strings.CutPrefix(imported, module)
			if ours && layerOf(to) < layer {
				t.Errorf("%s imports %s, which lies above it", name, to)
			}
			for guarded, importer := range only {
				if within(to, guarded) && !within(from, importer) && !within(from, guarded) {
					t.Errorf("%s imports %s, which only %s may", name, to, importer)
				}
			}
			if ours && slices.ContainsFunc(barred[from], func(root string) bool { return within(to, root) }) {
				t.Errorf("%s imports %s, which it must not know of", name, to)
			}
		}
	})
}

// The application layer is called by servers and workers too, so it has no terminal.
func TestTheApplicationLayerHasNoTerminal(t *testing.T) {
	terminal := regexp.MustCompile(`\bos\.(Stdin|Stdout|Stderr|Exit)\b|\bfmt\.Print|spf13/cobra|x/term"|sys/keyboard"`)
	eachSource(t, func(name string, _ []string) {
		if !within(name, "internal/app") && !within(name, "internal/compile") {
			return
		}
		source, err := os.ReadFile(path.Join("../../..", name))
		if err != nil {
			t.Fatal(err)
		}
		if found := terminal.Find(source); found != nil {
			t.Errorf("%s uses %s; return the facts, and let internal/ui show them", name, found)
		}
	})
}
