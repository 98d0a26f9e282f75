package template_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/dagmodel"
	"github.com/b3ubot/b3u/internal/compile/template"
	"github.com/b3ubot/b3u/internal/sys/glob"
	"github.com/b3ubot/b3u/scheduler/runfile"
)

const header = "dag 1\ntemplate = true\n"

type files map[string]string

// short writes a template in which ";" ends a line and "a:" is a node that runs `true`.
func short(text string) string {
	var lines []string
	for line := range strings.SplitSeq(text, ";") {
		if id, is := strings.CutSuffix(strings.TrimSpace(line), ":"); is {
			line = "node " + id + " tool_call\nrun = true"
		}
		lines = append(lines, strings.TrimSpace(line))
	}
	return header + strings.Join(lines, "\n") + "\n"
}

func workspace(t testing.TB, tree files) runfile.Place {
	dir := t.TempDir()
	for name, text := range tree {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	place, err := runfile.Locate(dir, "t.dag")
	if err != nil {
		t.Fatal(err)
	}
	return place
}

func compile(place runfile.Place, source string, values map[string]string) (*dag.Graph, error) {
	parsed, err := template.Parse(place.Path, []byte(source))
	if err != nil {
		return nil, err
	}
	return parsed.Runs(place, template.Request{Values: values}).Preview(context.Background())
}

func mustCompile(t testing.TB, place runfile.Place, source string) *dag.Graph {
	t.Helper()
	g, err := compile(place, source, nil)
	if err != nil {
		t.Fatalf("%v\nin:\n%s", err, source)
	}
	return g
}

// outline writes each node with its predecessors: "a b<a c<a,b".
func outline(g *dag.Graph) string {
	var words []string
	for _, n := range g.Nodes {
		var preds []string
		for _, pred := range n.Preds {
			preds = append(preds, pred.ID)
		}
		words = append(words, strings.TrimSuffix(n.ID+"<"+strings.Join(preds, ","), "<"))
	}
	return strings.Join(words, " ")
}

func TestMembersAndTheirEdges(t *testing.T) {
	place := workspace(t, files{
		"data/a.csv": "", "data/b[1].csv": "", "data/skip.csv": "", "data/deep/c.csv": "", "reads/s1_R1.fq": "", "reads/s1_R2.fq": "", "reads/s2_R1.fq": "",
		"pkg/x/x.go": "", "pkg/y/z.go": "", "pkg/file": "",
		"two.dag":   short("first:; last:; first -> last"),
		"alert.dag": short("work:; alert:; on = failure; work -> alert"),
		"inner.dag": short("params = L; n:; each = X from L"),
	})
	for source, want := range map[string]string{
		"a:; each = X in 1 2 1; b:; a -> b":                                  "a-1 a-2 b<a-1,a-2",
		"a:; each = X in 1 2; b:; each = X in 1 2; a -> b":                   "a-1 a-2 b-1<a-1 b-2<a-2",
		"a:; each = X in 1 2; b:; each = Y in 1 2; a -> b":                   "a-1 a-2 b-1<a-1,a-2 b-2<a-1,a-2",
		"a:; each = <<E; X in 1 2; Y in p q; E; b:; each = Y in p q; a -> b": "a-1-p a-1-q a-2-p a-2-q b-p<a-1-p,a-2-p b-q<a-1-q,a-2-q",
		"a:; each = X in eu us; b:; each = X in EU; a -> b":                  "a-eu a-us b-EU<a-eu,a-us",
		// A member without a partner stays below what is above, and above what is below.
		"top:; a:; each = X in 1 2; b:; each = X in 2 3; end:; top -> a -> b -> end": "top a-1<top a-2<top b-2<a-2 b-3<top end<a-1,b-2,b-3",

		"a:; each = F matching data/*.csv !**/skip.csv":                                             "a-data_a_csv a-data_b_1_csv",
		"a:; each = F matching data/**/{{F}}.csv !data/[as]*":                                       "a-b_1 a-c",
		"a:; each = <<E; S matching reads/{{S}}_{{R}}.fq; R matching reads/{{S}}_{{R}}.fq; E":       "a-s1-R1 a-s1-R2 a-s2-R1",
		"a:; each = P matching pkg/{{P}}/{{P}}.go":                                                  "a-x",
		"a:; each = P matching pkg/*/":                                                              "a-pkg_x a-pkg_y",
		"a:; each = P matching pkg/{{P}}/":                                                          "a-x a-y",
		"a:; each = S R matching reads/{{S}}_{{R}}.fq":                                              "a-s1-R1 a-s1-R2 a-s2-R1",
		"a:; each = O V in deb 9 alp 3 deb 8 deb 9; b:; each = O in deb alp; a -> b":                "a-deb-9 a-deb-8 a-alp-3 b-deb<a-deb-9,a-deb-8 b-alp<a-alp-3",
		`params = 'L=[{"os":"deb","go-v":9},{"OS":"alp","go_v":"x y"}]'; a:; each = OS GO_V from L`: "a-deb-9 a-alp-x_y",
		"a:; each = X in": "a",
		"l:; a:; each = <<E; O in p q; X from l.out.x; E; l -> a": "l a-p<l a-q<l",

		"a:; node g graph; file = two.dag; b:; a -> g -> b":                          "a g-first<a g-last<g-first b<g-last",
		"node g graph; file = alert.dag; b:; g -> b":                                 "g-work g-alert<g-work b<g-work,g-alert",
		"node g graph; file = two.dag; each = X in 1 2; b:; each = X in 1 2; g -> b": "g-1-first g-1-last<g-1-first g-2-first g-2-last<g-2-first b-1<g-1-last b-2<g-2-last",
		"node g graph; file = inner.dag; with = 'L=p q'":                             "g-n-p g-n-q",
		"l:; node g graph; file = two.dag; each = X from l.out.x; l -> g":            "l g-first<l g-last<g-first",
		"node g graph; file = two.dag; b:; each = X from g-first.out.x; g -> b":      "g-first g-last<g-first b<g-last",
	} {
		if got := outline(mustCompile(t, place, short(source))); got != want {
			t.Errorf("%s\n got %s\nwant %s", source, got, want)
		}
	}
}

func TestValuesThatLookAlikeGetIdsOfTheirOwn(t *testing.T) {
	g := mustCompile(t, workspace(t, nil), short("a-x:; a:; each = X in x a.b a/b a_b 日本 中国 '' -"))
	if len(g.Nodes) != 9 || len(g.Named("a")) != 8 || g.Node("a-x").Has("origin") {
		t.Errorf("got %s", outline(g))
	}
}

func TestReferencesFollowMembers(t *testing.T) {
	place := workspace(t, files{"in.dag": short("params = OS=inner; pools = db:9 net:2; env = A=file; path = bin; a:; env = A=own; b:; when = a.out.x == {{OS}}; a -> b")})
	g := mustCompile(t, place, short(`params = OS=linux; pools = db:1
		node draft provider_run; prompt = p; each = N in 1 2; node pick human_gate; proposal = draft; draft -> pick
		; up:; each = X in p q; down:; each = X in p q; undoes = up; when = (up.exit == 0 or {{X}} == q); up -> down
		; node g graph; file = in.dag; when = OS == linux; pool = db; env = B={{OS}}`))
	for id, want := range map[string][2]string{
		"pick": {"proposal", "draft-1 draft-2"}, "down-q": {"undoes", "up-q"}, "down-p": {"when", "(up-p.exit == 0 or X == q)"},
		"g-a": {"env", "B=linux A=file A=own"}, "g-b": {"when", "( B3U_WHEN1_OS == linux ) and ( g-a.out.x == inner )"},
	} {
		if got := g.Node(id).Text(want[0]); got != want[1] {
			t.Errorf("%s has %s = %s, want %s", id, want[0], got, want[1])
		}
	}
	if b := g.Node("g-b"); b.Pool != "db" || g.Pools["db"] != 1 || g.Pools["net"] != 2 || !slices.Equal(b.List("path"), []string{"bin"}) || !slices.Contains(b.Variables(), "B3U_WHEN1_OS=linux") {
		t.Errorf("got:\n%s", g.File.Bytes())
	}
}

func TestBraces(t *testing.T) {
	place := workspace(t, files{"plain.dag": "dag 1\nnode n human_gate\n question = {{V}} {{{{\n"})
	for authored, want := range map[string]string{
		"{{V}}": "1", "{{{{V}}": "{{V}}", "{{.Name}} {{ json . }} {a} {{": "{{.Name}} {{ json . }} {a} {{", `{"v":{{{V}}}}`: `{"v":{1}}`,
		"{{WORKSPACE}}/x": place.Workspace + "/x",
	} {
		g := mustCompile(t, place, short("params = V=1; node n human_gate; question = "+authored+"; node g graph; file = plain.dag"))
		if got := g.Node("n").Text("question"); got != want || g.Node("g-n").Text("question") != "{{V}} {{{{" {
			t.Errorf("%s became %s, want %s, in:\n%s", authored, got, want, g.File.Bytes())
		}
	}
	g := mustCompile(t, place, short("params = V=1; node n tool_call; script = echo {{V}}; description = {{ V }}"))
	if warnings := g.Warnings.Error(); g.Node("n").Text("script") != "echo {{V}}" || !strings.Contains(warnings, `t.dag:5:1: script: nothing is spliced`) || !strings.Contains(warnings, "t.dag:6:1: description: with spaces") {
		t.Errorf("got %s", warnings)
	}
}

func TestFaultsPointAtTheAuthoredLine(t *testing.T) {
	tree := files{
		"t.dag": short("a:"), "loop.dag": short("node g graph; file = ./back.dag"), "back.dag": short("node g graph; file = loop.dag"),
		"needs.dag": short("params = P; a:; timeout = {{P}}"), "plain.dag": "dag 1\nnode a tool_call\nrun = true\neach = X in 1\n", "empty.dag": "dag 1\n",
		"wide.dag": short("a:; each = X in " + numbers(1000)),
	}
	for depth := range 12 {
		tree[fmt.Sprint(depth, ".dag")] = short(fmt.Sprintf("node g graph; each = X in %s; file = %d.dag", numbers(10), depth+1))
		tree[fmt.Sprint("v", depth, ".dag")] = short(fmt.Sprintf("params = V; node g graph; with = V=%s; file = v%d.dag", strings.Repeat("{{V}}", 10), depth+1))
	}
	tree["12.dag"], tree["v12.dag"] = short("a:"), short("params = V; a:")
	place := workspace(t, tree)
	if err := os.Symlink(filepath.Join(workspace(t, files{"t.dag": short("a:")}).File()), filepath.Join(place.Workspace, "link.dag")); err != nil {
		t.Fatal(err)
	}
	for source, want := range map[string]string{
		"params = VERSION; a:; dir = {{VERSON}}":                                    "t.dag:6:1: dir: {{VERSON}} is no parameter and no name of this node's `each`: did you mean {{VERSION}}?",
		"params = A=1, B=2":                                                         `t.dag:3:1: params: spaces alone separate a list: remove the comma from "A=1,"`,
		"params = 'A=1, 2' B.c":                                                     `t.dag:3:1: params: "B.c" cannot name a variable`,
		"node g graph; file = needs.dag; with = P=1s, Q=2":                          "t.dag:5:1: with: spaces alone separate a list",
		"a:; each = PATH in a":                                                      "t.dag:5:1: each: every command would get it as $PATH",
		"a:; each = <<E; X in 1; Y of 2; E":                                         "t.dag:7:1: each: write `NAME in A B`",
		"a:; each = X Y in 1 2 3":                                                   "t.dag:5:1: each: X Y needs its values in rows of 2, and has 3",
		"a:; each = X in 1, 2":                                                      "t.dag:5:1: each: spaces alone separate values",
		"a:; each = X in 1 2 3; timeout = {{X}}":                                    `t.dag:6:1: timeout: "1" is not a time`,
		"a:; each = X in 1 2; retrys = 1":                                           `t.dag:6:1: unknown key "retrys"`,
		"node a tool_cal; each = X in 1 2":                                          `t.dag:3:1: unknown node kind "tool_cal"`,
		"a:; b:; each = X in 1 2; a -> b; b -> a":                                   "t.dag:9:1: cycle: a -> b -> a",
		"a:; b:; each = X from a.out.x":                                             "t.dag:7:1: each: a is not an ancestor of b",
		"b:; each = X from a.out.x; a:":                                             "t.dag:5:1: each: a is not an ancestor of b",
		"a:; each = X from list":                                                    `t.dag:5:1: each: "list" is neither`,
		"a:; each = X matching ../*":                                                "t.dag:5:1: each: ../* ",
		"a:; each = X in 1 2; b:; when = a.exit == 0; a -> b":                       "t.dag:8:1: when: a has a member for each X",
		"a:; origin = b":                                                            "t.dag:5:1: `origin` is a key of compiled graphs only",
		"node g graph; file = t.dag":                                                "t.dag:4:1: file: a file may not include itself: t.dag -> t.dag",
		"node g graph; file = loop.dag":                                             "back.dag:4:1: file: a file may not include itself: loop.dag -> back.dag -> loop.dag",
		"node g graph; file = ../t.dag":                                             "t.dag:4:1: file: ../t.dag ",
		"node g graph; file = link.dag":                                             "t.dag:4:1: file: link.dag",
		"node g graph":                                                              "t.dag:3:1: file: name the .dag file",
		"node g graph; file = empty.dag":                                            "t.dag:4:1: file: empty.dag has no nodes",
		"node g graph; file = needs.dag":                                            "t.dag:3:1: with: needs.dag needs a value for P",
		"node g graph; file = needs.dag; with = P=soon":                             `needs.dag:6:1: timeout: "soon" is not a time`,
		"node g graph; file = plain.dag":                                            "plain.dag:4:1: `each` needs a template",
		"node g graph; file = wide.dag; retries = 2":                                `t.dag:5:1: unknown key "retries" for a ` + "`graph`",
		"node g graph; file = 0.dag":                                                "t.dag:3:1: the included files would make more than 200000 nodes",
		"node g graph; file = v0.dag; with = V=x":                                   "v5.dag:5:1: with: a value of V is longer than 120 KiB",
		"node g graph; file = wide.dag; each = X in " + numbers(1000):               "t.dag:3:1: the included files would make more than 200000 nodes",
		"a:; each = <<E; X in " + numbers(1000) + "; Y in " + numbers(1000) + "; E": "t.dag:7:1: each: the members of a would make more than 200000 nodes",
		"a:; each = X in " + numbers(2000) + "; b:; each = Y in " + numbers(2000) + "; a -> b":       "t.dag:9:1: the members would have more than 2000000 edges",
		"node a tool_call; each = X in " + numbers(100) + "; script = " + strings.Repeat("x", 1<<20): "t.dag:3:1: the compiled graph would be larger than 64 MiB",
	} {
		if _, err := compile(place, short(source), nil); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%.100s\n got %.300v\nwant %s, alone", source, err, want)
		}
	}
}

func TestLongValuesAreRefusedBeforeTheyMultiply(t *testing.T) {
	place := workspace(t, files{"in.dag": short("params = W; a:")})
	many := "X in " + numbers(100_000)
	for source, want := range map[string]string{
		"a:; each = <<E; " + many + "; Y in {{V}}{{X}}; E":                       "larger than 64 MiB",
		"node g graph; file = in.dag; with = W={{V}}{{X}}; each = " + many:       "larger than 64 MiB",
		"node g graph; file = in.dag; with = W=; env = E=x{{V}}; each = " + many: "larger than 64 MiB",
		"node g graph; file = in.dag; with = W={{V}}{{V}}{{X}}; each = " + many:  "longer than 120 KiB",
	} {
		if _, err := compile(place, short("params = V; "+source), map[string]string{"V": strings.Repeat("x", 100<<10)}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60s gives %.200v, want %s", source, err, want)
		}
	}
}

func numbers(count int) string {
	words := make([]string, count)
	for i := range words {
		words[i] = fmt.Sprint(i)
	}
	return strings.Join(words, " ")
}

const everywhere = header + `params = V
node a tool_call
  each = X in {{V}} other
  run = echo {{V}} "<{{X}}>"
  env = E={{V}}
  description = {{V}}
node b oracle_gate
  script = echo {{V}}
  protect = d/x{{V}}x
  when = (V == {{V}}) and V matches ^x?{{V}}$
node g graph
  file = in.dag
  with = W={{V}}
a -> b -> g
`

// FuzzValues holds that a value stays text, whatever it holds.
func FuzzValues(f *testing.F) {
	for _, value := range []string{
		"", "a b", `"'\`, "x\ny\r\n", "{{V}}", "{{{{", "$(touch x)`y`", "../..", "END\n", "<<END", "\nnode z tool_call\n", "!*[a]{b,c}", " # c", "\xff\u202e", ") or (V != x", "and", "“q”",
	} {
		f.Add(value)
	}
	place := workspace(f, files{"in.dag": short("params = W; node n human_gate; question = {{W}}")})
	f.Fuzz(func(t *testing.T, value string) {
		source := everywhere
		if strings.ToValidUTF8(value, "") != value { // no regular expression holds such bytes
			source = strings.Replace(source, "matches ^x?{{V}}$", "!= x{{V}}", 1)
		}
		g, err := compile(place, source, map[string]string{"V": value})
		if strings.Contains(value, "\x00") || value == "other" || len(value) > 900 {
			return
		} else if err != nil {
			t.Fatal(err)
		}
		a, b := g.Nodes[0], g.Node("b")
		x, _ := a.Variable("X")
		got := []string{x, a.Text("description"), g.Node("g-n").Text("question"), b.Text("script")}
		got = slices.Concat(got, a.List("run"), a.List("env"), b.List("protect"), g.Values())
		want := []string{value, value, value, "echo {{V}}", "echo", value, "<" + value + ">", "E=" + value, "d/x" + quoted(value) + "x", "V=" + value}
		if holds := b.When.Evaluate(func(*dag.Condition) string { return "" }); len(g.Nodes) != 4 || !slices.Equal(got, want) || !holds {
			t.Fatalf("got %q and a condition that is %v, in:\n%s", got, holds, g.File.Bytes())
		}
	})
}

func quoted(value string) string {
	if strings.HasPrefix(value, "!") {
		return `\` + glob.Quote(value)
	}
	return glob.Quote(value)
}

// FuzzCompile holds that any text compiles to the same graph twice, or fails at a line that it has.
func FuzzCompile(f *testing.F) {
	for _, source := range []string{
		everywhere, short("l:; a:; each = <<E; S matching d/{{S}}.x; I from l.out.i; E; b:; each = S matching d/{{S}}.x; when = a.exit == 0; l -> a -> b"),
		short("params = V N=2; pools = p:{{N}}; default = g; node g graph; each = X in 1 2; file = in.dag; with = W={{X}}; when = {{V}} matches 'a b'; on = always"),
		short("params = V; up:; service = true; ready = test '{{V}}' = \"{{WORKSPACE}}\"; down:; undoes = up; up -> down; edge down notes up"),
	} {
		f.Add(source)
	}
	place := workspace(f, files{"in.dag": short("params = W; node n human_gate; question = {{W}}"), "d/a.x": "", "d/b.x": ""})
	f.Fuzz(func(t *testing.T, source string) {
		g, err := compile(place, source, nil)
		if faults, is := errors.AsType[dagmodel.Errors](err); is {
			for _, fault := range faults {
				if fault.File == "t.dag" && (fault.Pos.Line < 1 || fault.Pos.Line > 1+strings.Count(source, "\n")) {
					t.Fatalf("no such line: %v", fault)
				}
			}
		}
		if err == nil && !bytes.Equal(g.File.Bytes(), mustCompile(t, place, source).File.Bytes()) {
			t.Fatal("it compiles to another graph the second time")
		}
	})
}
