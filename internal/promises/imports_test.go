package promises

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/b3ubot/b3u/"

// layers run from the bottom up. A package may import its own subpackages and
// those of lower layers.
var layers = [][]string{
	{"internal/text", "internal/disk", "internal/keyboard", "internal/fakeapi"},
	{"evidence", "dagmodel", "internal/yamlfile", "internal/proc"},
	{"dag", "internal/workspace"},
	{"scheduler", "internal/proposal", "pal", "oracle"},
	{"scheduler/runfile", "internal/tools"},
	{"nodes"},
	{"internal/config", "internal/step"},
	{"internal/providers", "internal/ledger"},
	{"internal/engine"},
	{"internal/console", "internal/metrics", "internal/scaffold"},
	{"internal/exit"},
	{"internal/lifecycle"},
	{"internal/audit", "internal/doctor"},
	{"internal/batch"},
	{"internal/web", "internal/fleet"},
	{"internal/cli"},
	{"internal/fleet/fleetcli"},
	{"cmd", "bench", "scripts", "examples", "internal/promises"},
}

// only names the one importer that some packages may have, and barred what a
// package must not know of although it lies lower.
var (
	only = map[string]string{
		"go.temporal.io": "internal/fleet", "internal/fleet": "cmd/b3u-fleet",
		"pal/anthropic": "internal/providers", "pal/openai": "internal/providers", "pal/claudecode": "internal/providers",
		"pal/command": "internal/providers", "pal/human": "internal/providers", "pal/mock": "internal/providers", "pal/replay": "internal/providers",
	}
	barred = map[string][]string{"scheduler": {"evidence", "internal"}, "dag": {"evidence"}}
)

func within(pkg, root string) bool { return pkg == root || strings.HasPrefix(pkg, root+"/") }

func layerOf(pkg string) (layer int, root string) {
	layer = -1
	for i, roots := range layers {
		for _, candidate := range roots {
			if within(pkg, candidate) && len(candidate) > len(root) {
				layer, root = i, candidate
			}
		}
	}
	return layer, root
}

// eachSource visits every Go file of the module that is not a test.
func eachSource(t *testing.T, visit func(name string, imports []string)) {
	err := fs.WalkDir(os.DirFS("../.."), ".", func(name string, d fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case d.IsDir() && name != "." && (strings.HasPrefix(d.Name(), ".") || d.Name() == "testdata" || d.Name() == "node_modules"):
			return fs.SkipDir
		case path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), path.Join("../..", name), nil, parser.ImportsOnly)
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
		layer, root := layerOf(from)
		if layer < 0 {
			t.Errorf("%s is in no layer; add its package to the list, and to docs/architecture.md", name)
		}
		for _, imported := range imports {
			to, ours := strings.CutPrefix(imported, module)
			if toLayer, toRoot := layerOf(to); ours && toRoot != root && toLayer >= layer {
				t.Errorf("%s imports %s, which does not lie below it", name, to)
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
