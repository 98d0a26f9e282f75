package dag

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/b3ubot/b3u/dagmodel"
)

var testKinds = []Kind{
	{
		Name:     "task",
		Keys:     map[string]KeyType{"run": Argv, "files": List, "note": Text, "fast": Bool, "size": Count, "of": NodeRef, "among": NodeRefs},
		Evidence: []string{"exit", "out."},
	},
	{
		Name: "review",
		Keys: map[string]KeyType{"of": NodeRef},
		Check: func(g *Graph, n *Node, report func(key, cause string)) {
			if !n.Has("of") || !g.IsAncestor(g.Node(n.Text("of")), n) {
				report("of", "nothing upstream to review")
			}
		},
	},
}

func mustLoad(t testing.TB, src string) *Graph {
	t.Helper()
	g, err := Load("g.dag", []byte(src), testKinds)
	if err != nil {
		t.Fatalf("Load(%.500q):\n%v", src, err)
	}
	return g
}

func ids(nodes []*Node) string {
	var names []string
	for _, n := range nodes {
		names = append(names, n.ID)
	}
	return strings.Join(names, " ")
}

func TestKeysAreTyped(t *testing.T) {
	g := mustLoad(t, `dag 1
title = T
pools = db:1 net:4
x-owner = me
node a task
  @status = Done
  @out.Name = x y
node b task
  run = go test 'a b'
  fast = TRUE
  size = 0
  of = a
  among = b a
  timeout = 1m30s
  retries = 2
  pool = net
  when = a.out.Name == "x y"
  x-anything = it's "C:\
a -> b`)
	a, b := g.Node("a"), g.Node("b")
	got := fmt.Sprintf("%s %v %q %v %d %d %q %q %v %d %s %v %v", g.Title, g.Pools, b.List("run"), b.Bool("fast"), b.Count("size", 7),
		a.Count("size", 7), b.Text("of"), b.List("among"), b.Timeout == 90*time.Second, b.Retries, b.Pool, b.Once, a.Has("run"))
	if want := `T map[db:1 net:4] ["go" "test" "a b"] true 0 7 "a" ["b" "a"] true 2 net false false`; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if e := a.Source.Evidence(); StatusOf(e) != Done || b.When.Node != a || !b.When.Holds(e) || b.When.Holds(nil) {
		t.Errorf("condition %+v on %q", b.When, e)
	}
}

func TestConditions(t *testing.T) {
	evidence := dagmodel.Evidence{{Key: "exit", Value: "0"}, {Key: "out.v", Value: "a==b"}}
	for when, want := range map[string]bool{
		"a.exit==0": true, "a.EXIT != 0": false, "a.out.v == a==b": true, "a.out.V == a==b": false,
		`a.error == ""`: true, "a.status == Pending": true, "a.@exit\u00a0==\u00a01": false,
	} {
		g := mustLoad(t, "dag 1\nnode a task\nnode b task\nwhen = "+when+"\na -> b")
		if got := g.Node("b").When.Holds(evidence); got != want {
			t.Errorf("%s: got %v", when, got)
		}
	}
}

func TestEachFaultGetsOneError(t *testing.T) {
	const top = "dag 1\nnode a task\nnode b task\n"
	for src, want := range map[string]string{
		"dag 1\ntitel = x": `2:1: unknown graph key "titel" (a node's keys follow its node line): did you mean "title"?`,
		"dag 1\npools = db:0\nnode a task\npool = db":     `2:1: pools: write "db:0" as NAME:SLOTS`,
		"dag 1\npools = db:1 db:2":                        `2:1: pools: "db" is repeated`,
		"dag 1\npools = db:1\nnode a task\npool = DB":     `4:1: pool: undeclared pool "DB": did you mean "db"?`,
		top + "pool = db":                                 "4:1: pool: undeclared pool \"db\": declare it",
		top + "node c tsak\n run = x":                     `4:1: unknown node kind "tsak": did you mean "task"?`,
		top + "  rnu = x":                                 `4:3: unknown key "rnu" for kind task: did you mean "run"?`,
		top + "run =":                                     "4:1: run: the command is empty",
		top + "run = a | b":                               "use `script`",
		top + `note = "C:\dir"`:                           "4:1: note: the quoted text has an unknown escape",
		top + "fast = yes":                                `fast: write true or false, not "yes"`,
		top + "retries = -1":                              "is not a whole number",
		top + "retries = 99999999999999999999":            "is not a whole number",
		top + "retries = 2 # flaky":                       "a comment takes a whole line",
		top + "timeout = 90":                              "with its unit",
		top + "timeout = 0s":                              "above zero",
		top + "once = true\nretries = 1":                  "5:1: retries: a `once` node",
		top + "of = aa":                                   `of: undeclared node "aa": did you mean "a"?`,
		top + "among =":                                   "among: name a node",
		top + "among = a a":                               "named twice",
		top + "\n @status = dnoe":                         `5:2: unknown @status "dnoe": did you mean "done"?`,
		top + "@a = 1\nnote = x\n@b = 1\n\t@status = x\n": "7:2: unknown @status",
		top + "when = a.exit = 0":                         "when: write NODE.KEY == VALUE",
		top + "when = a == 0":                             "when: write NODE.KEY == VALUE",
		top + "when = a.exit == 0 && a.exit == 1":         "exactly one value",
		top + "when = a.exit == 0 # ok":                   "a comment takes a whole line",
		top + "when = a.exit == “0”":                      "curly quote",
		top + "when = c.exit == 0":                        `when: undeclared node "c"`,
		top + "when = a.exti == 0":                        `records no evidence "exti": did you mean "exit"?`,
		top + "when = a.status == faild":                  `did you mean "failed"?`,
		top + "when = b.exit == 0":                        "its own evidence",
		top + "when = a.exit == 0\nedge a notes b":        "4:1: when: \"a\" is not an ancestor of \"b\", so its evidence may not exist yet: add the edge `a -> b`",
		top + "edge a precdes b":                          `4:1: unknown edge kind "precdes": did you mean "precedes"?`,
		top + "edge a proceeds b":                         `did you mean "precedes"?`,
		top + "a -> b -> b":                               "4:1: cycle: b -> b:",
		top + "node c review\nb -> c -> a\na -> b":        "5:1: cycle: a -> b -> c -> a:",
		top + "node c review":                             "4:1: nothing upstream to review",
		top + "node c review\n of = a":                    "5:2: nothing upstream to review",
		top + "node c review\n of = x":                    "undeclared node",
		top + "node c review\n of = a\na -> bb -> c\n":    "undeclared node",
	} {
		_, err := Load("g.dag", []byte(src), testKinds)
		var errs dagmodel.Errors
		if !errors.As(err, &errs) || len(errs) != 1 || !strings.Contains(err.Error(), want) {
			t.Errorf("%q:\n got %v\nwant %s", src, err, want)
		}
	}
}

func TestAllErrorsComeAtOnceAndAlwaysAlike(t *testing.T) {
	const src = `dag 1
node a task
node b task
node c task
node d tusk
node e task
  size = big
node f task
node a task
d -> e -> d
a -> c, b -> f -> a, d, ghost
`
	const want = `g.dag:5:1: unknown node kind "tusk": did you mean "task"? (there are review, task)
g.dag:7:3: size: "big" is not a whole number from 0 to 2147483647
g.dag:9:1: node "a" is already declared on line 2: rename one of them
g.dag:10:1: cycle: d -> e -> d: remove one of these edges, or make it an annotation (` + "`edge a annotates b`" + `)
g.dag:11:1: cycle: a -> b -> f -> a: remove one of these edges, or make it an annotation (` + "`edge a annotates b`" + `)
g.dag:11:25: undeclared node "ghost": declare it with ` + "`node ID KIND`"
	for range 20 {
		if _, err := Load("g.dag", []byte(src), testKinds); fmt.Sprint(err) != want {
			t.Fatalf("got\n%v\nwant\n%s", err, want)
		}
	}
}

func TestLongReportsAreCut(t *testing.T) {
	chain := generate("chain", 5000, "")
	if _, err := Load("g.dag", []byte(chain+"n4999 -> n0"), testKinds); err == nil || !strings.Contains(err.Error(), "n19 -> (4961 more) -> n4981") {
		t.Errorf("a long cycle: %v", err)
	}
	_, err := Load("g.dag", []byte(chain), nil)
	if lines := strings.Split(fmt.Sprint(err), "\n"); len(lines) != maxFaults+1 || !strings.Contains(lines[maxFaults], "too many errors") {
		t.Errorf("%d lines, ending with %s", len(lines), lines[len(lines)-1])
	}
}

func TestAnnotationsOrderNothing(t *testing.T) {
	g := mustLoad(t, "dag 1\nnode a task\nnode b task\na -> b\nedge a PRECEDES b\nedge b provides a\nedge b provides a\nedge b depends_on a")
	if ids(g.Node("b").Preds) != "a" || ids(g.Node("b").Succs) != "" || len(g.Annotations) != 2 {
		t.Errorf("preds %s, annotations %v", ids(g.Node("b").Preds), g.Annotations)
	}
	if got, want := g.Warnings.Error(), "g.dag:8:1: edge kind \"depends_on\" is only an annotation and orders nothing: for order, write `a -> b`"; got != want {
		t.Errorf("got %s", got)
	}
}

func TestIdentity(t *testing.T) {
	identity := func(node string) string {
		return string(mustLoad(t, "dag 1\npools = p:1\nnode up task\nnode "+node+"\nup -> "+node[:1]).Nodes[1].AppendIdentity(nil))
	}
	const base = "a task\nrun = go test\nfast = true\nwhen = up.exit == 0"
	same := "a TASK\nwhen=up.exit=='0'\n# c\n\tFAST=True\nrun = 'go'   \"test\"\ndescription = d\ntimeout = 1s\nretries = 1\npool = p\n@status = done"
	if identity(base) != identity(same) {
		t.Error("layout or scheduling keys changed the identity")
	}
	var seen []string
	for _, change := range [][2]string{
		{"", ""}, {"a task", "b task"}, {"go test", "'go test'"}, {"go test", "got est"}, {"go test", "go test ''"}, {"run", "files"},
		{"true", "false"}, {"==", "!="}, {"0", "1"}, {"exit", "error"}, {"\nfast", "\nx-a = 1\nfast"}, {"\nfast", "\nnote =\nfast"},
	} {
		got := identity(strings.Replace(base, change[0], change[1], 1))
		if slices.Contains(seen, got) {
			t.Errorf("%q left the identity unchanged", change)
		}
		seen = append(seen, got)
	}
}

func FuzzLoad(f *testing.F) {
	f.Add("dag 1\npools = p:1\nnode a task\npool = p\nrun = a 'b'\nnode b review\nof = a\nwhen = a.exit != 0\na -> b\nedge b after a\n")
	f.Add("dag 1\nnode a task\namong = a b\nnode b task\n@status = done\na -> b -> a, b")
	f.Fuzz(func(t *testing.T, src string) {
		g, err := Load("g.dag", []byte(src), testKinds)
		if err == nil {
			checkOrder(t, g)
			return
		}
		var errs dagmodel.Errors
		if !errors.As(err, &errs) || strings.Count(err.Error(), "\n") != len(errs)-1 {
			t.Fatalf("not one error a line: %v", err)
		}
		for _, e := range errs {
			if e.Pos.Line < 1 || e.Pos.Col < 1 || e.Pos.Line > strings.Count(src, "\n")+1 {
				t.Fatalf("outside the file: %v", e)
			}
		}
	})
}
