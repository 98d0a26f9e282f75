package dagmodel

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

func mustParse(t testing.TB, src string) *File {
	t.Helper()
	f, err := Parse("g.dag", []byte(src))
	if err != nil {
		t.Fatalf("Parse(%q):\n%v", src, err)
	}
	return f
}

// meaning describes everything in a file but its evidence and positions.
func meaning(f *File) string {
	var b strings.Builder
	keys := func(keys []Key) {
		for _, k := range keys {
			fmt.Fprintf(&b, " %s=%q", k.Name, k.Value)
		}
	}
	keys(f.Keys)
	for _, n := range f.Nodes {
		fmt.Fprintf(&b, " [%s %s", n.ID, n.Kind)
		keys(n.Keys)
		b.WriteString("]")
	}
	for _, e := range f.Edges {
		fmt.Fprintf(&b, " %s-%s-%s", f.Nodes[e.From].ID, e.Kind, f.Nodes[e.To].ID)
	}
	return strings.TrimSpace(b.String())
}

// checkEdit gives every node of a valid file new evidence, holds both
// invariants, and returns the edited text.
func checkEdit(t *testing.T, src string, evidenceFor func(*Node) Evidence) string {
	t.Helper()
	f := mustParse(t, src)
	if got := string(f.Bytes()); got != src {
		t.Fatalf("%q printed as %q", src, got)
	}
	authored := f.Authored()
	for _, n := range f.Nodes {
		n.SetEvidence(evidenceFor(n))
	}
	edited := f.Bytes()
	again := mustParse(t, string(edited))
	if !bytes.Equal(again.Bytes(), edited) || !bytes.Equal(again.Authored(), authored) || !bytes.Equal(f.Authored(), authored) {
		t.Fatalf("%q edited to %q\nauthored %q\nwant     %q", src, edited, again.Authored(), authored)
	}
	if meaning(again) != meaning(f) || meaning(mustParse(t, string(authored))) != meaning(f) {
		t.Fatalf("evidence changed the meaning of %q", src)
	}
	for i, n := range again.Nodes {
		if want := f.Nodes[i].Evidence(); !n.Evidence().Equal(want) {
			t.Fatalf("%q: node %s read back %q, want %q", edited, n.ID, n.Evidence(), want)
		}
		if written := f.Nodes[i].rendered; strings.ContainsFunc(written, func(r rune) bool { return r > '~' }) {
			t.Fatalf("evidence is not ASCII: %q", written)
		}
		n.SetEvidence(nil)
	}
	if !bytes.Equal(again.Bytes(), authored) {
		t.Fatalf("%q cleared to %q, want %q", edited, again.Bytes(), authored)
	}
	return string(edited)
}

func pick(r *rand.Rand, from ...string) string { return from[r.IntN(len(from))] }

func awkwardText(r *rand.Rand) string {
	var b strings.Builder
	for range r.IntN(6) {
		b.WriteString(pick(r, "a", "B", "out.", " ", "\t", "\n", "\n", "\r", "\x00", `"`, "'", `\`, "#", "@", "=", "<<", "END", "END2", "$", "|",
			"§", "\xa7", "\xed\xb2\x80", "\u00a0", "\u200b", "“", "\ufffd", "😀", "node x y", `\udc80`))
	}
	return b.String()
}

// randomFile returns a valid file, with evidence in odd places, and separately
// built, the same file without it.
func randomFile(r *rand.Rand) (withEvidence, authored string) {
	ends := [][]string{{"\n"}, {"\r\n"}, {"\n", "\r\n"}}[r.IntN(3)]
	var all, own strings.Builder
	var lastEnd, lastOwnEnd string
	line := func(s string, isEvidence bool) {
		lastEnd = pick(r, ends...)
		all.WriteString(s + lastEnd)
		if !isEvidence {
			own.WriteString(s + lastEnd)
			lastOwnEnd = lastEnd
		}
	}
	space := func() string { return pick(r, "", "", " ", "  ", "\t", "\u00a0", "\xa0") }
	line(pick(r, "", byteOrderMark)+pick(r, "dag 1", "DAG\t1 "), false)
	for node := range r.IntN(4) {
		line(fmt.Sprintf("%s%s n%d kind%s", space(), pick(r, "node", "Node"), node, space()), false)
		for i := range r.IntN(6) {
			switch r.IntN(5) {
			case 0:
				line(pick(r, " ", "\t", "# \xa7 @a = b", "  #"), false)
			case 1:
				line(fmt.Sprintf("%sk%d%s=%s%s", space(), i, space(), space(), pick(r, "", "§", "\xa7 x", `"a\n"`, "a -> b # c")), false)
			case 2:
				for _, s := range []string{fmt.Sprintf("k%d = <<END", i), "\t@status = text", "", "\tnode \xe9 k", "\tEND "} {
					line(s, false)
				}
			default:
				line(fmt.Sprintf("%s@E%d%s= %s", space(), i, space(), pick(r, "", "done", `"\xff"`, "<<END", "é")), true)
			}
		}
		if r.IntN(3) == 0 {
			line(pick(r, "n0->n0", "edge n0 notes n0"), false)
		}
	}
	if r.IntN(2) == 0 {
		return strings.TrimSuffix(all.String(), lastEnd), strings.TrimSuffix(own.String(), lastOwnEnd)
	}
	return all.String(), own.String()
}

func TestInvariantsOnRandomFiles(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		src, authored := randomFile(r)
		if got := string(mustParse(t, src).Authored()); got != authored {
			t.Fatalf("%q\nauthored %q\nwant     %q", src, got, authored)
		}
		for range 2 {
			src = checkEdit(t, src, func(n *Node) Evidence {
				e := n.Evidence()[:r.IntN(len(n.Evidence())+1)]
				for range r.IntN(3) {
					e = e.With(pick(r, "status", "out.Name", awkwardText(r)), awkwardText(r))
				}
				return e
			})
		}
	}
}

func FuzzRoundTrip(f *testing.F) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 30 {
		src, _ := randomFile(r)
		f.Add(src, pick(r, "status", awkwardText(r)), awkwardText(r))
	}
	f.Fuzz(func(t *testing.T, src, key, value string) {
		file, err := Parse("g.dag", []byte(src))
		if got := string(file.Bytes()); got != src {
			t.Fatalf("%q printed as %q", src, got)
		}
		if err == nil {
			checkEdit(t, src, func(*Node) Evidence { return Evidence{{key, value}, {key + "2", "x"}} })
		}
	})
}

func TestWhereEvidenceGoes(t *testing.T) {
	for src, want := range map[string]string{
		"node a k\n\n# next\n":               "node a k\n  @status = done\n\n# next\n",
		"node a k\r\n\tx = 1\r\n":            "node a k\r\n\tx = 1\r\n\t@status = done\r\n",
		"node a k\r\n x = 1":                 "node a k\r\n x = 1\r\n @status = done",
		"node a k\n x = <<E\n   t\n   E\n":   "node a k\n x = <<E\n   t\n   E\n @status = done\n",
		"node a k\n@a=1\nx = 1\n# c\n@b=2\n": "node a k\nx = 1\n@status = done\n# c\n",
		"node a k\n# c\n@b=2":                "node a k\n  @status = done\n# c",
		"node a k\n@STATUS=\"done\"\nx = 1":  "node a k\n@STATUS=\"done\"\nx = 1",
	} {
		got := checkEdit(t, "dag 1\n"+src, func(*Node) Evidence { return Evidence{{"status", "done"}} })
		if got != "dag 1\n"+want {
			t.Errorf("%q became %q, want %q", src, got, want)
		}
	}
}

func TestRepeatedEvidenceKeyIsWrittenOnce(t *testing.T) {
	f := mustParse(t, "dag 1\nnode a k\n")
	f.Nodes[0].SetEvidence(Evidence{{"a", "1"}, {"a", "2"}})
	if got := string(f.Bytes()); got != "dag 1\nnode a k\n  @a = 1\n" {
		t.Errorf("got %q", got)
	}
}

func checkValues(t *testing.T, a, b string) {
	t.Helper()
	words := []string{a, b}
	src := "dag 1\ntext = " + QuoteText(a) + "\nlist = " + QuoteList(words) + "\none = " + QuoteList(words[:1]) + "\n"
	if !utf8.ValidString(src) {
		t.Fatalf("%q is not UTF-8", src)
	}
	keys := mustParse(t, src).Keys
	if got, err := keys[0].Text(); got != a || err != nil {
		t.Fatalf("text %q came back from %q as %q, %v", a, src, got, err)
	}
	for i, want := range [][]string{words, words[:1]} {
		if got, err := keys[1+i].Argv(); !slices.Equal(got, want) || err != nil {
			t.Fatalf("list %q came back from %q as %q, %v", want, src, got, err)
		}
	}
	var back Evidence
	evidence := Evidence{{a, b}, {b, a}}
	data, err := json.Marshal(evidence)
	if err != nil || !utf8.Valid(data) || json.Unmarshal(data, &back) != nil || !back.Equal(evidence) {
		t.Fatalf("%q came back from %s as %q, %v", evidence, data, back, err)
	}
}

func TestAnyValueSurvivesQuotingAndJSON(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	for range 10000 {
		checkValues(t, awkwardText(r), awkwardText(r))
	}
}

func FuzzValues(f *testing.F) {
	f.Add("a\n END\n", `{"a":"\ud83d\udc80\udc80\n"}`)
	f.Add(`a "b\"c" $'\n' 'd`, "\xff")
	f.Fuzz(func(t *testing.T, a, b string) {
		checkValues(t, a, b)
		if words, err := (Key{Value: a}).Words(); err == nil {
			if again, _ := (Key{Value: QuoteList(words)}).Words(); !slices.Equal(again, words) {
				t.Fatalf("%q split into %q, then into %q", a, words, again)
			}
		}
		var e Evidence
		if e.UnmarshalJSON([]byte(b)) == nil && json.Unmarshal([]byte(strings.TrimSpace(b)), new(map[string]string)) != nil {
			t.Fatalf("%q was accepted as evidence", b)
		}
	})
}

func TestQuotingStaysReadable(t *testing.T) {
	for got, want := range map[string]string{
		QuoteText("it's § 2"):                           "it's § 2",
		QuoteText("a\n\nEND\n"):                         "<<END2\n    a\n\n    END\n    END2",
		QuoteText("a\nb"):                               `"a\nb"`,
		QuoteList([]string{"*.go", "a b", "", "x\ny'"}): `*.go 'a b' '' $'x\ny\''`,
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestEvidenceEditsAndJSON(t *testing.T) {
	first := Evidence{{"z", "1"}, {"b", "2"}, {"c", "3"}}
	second := first.With("z", "9").With("b", "").With("a", "<é>").With("none", "")
	if data, _ := second.MarshalJSON(); string(data) != `{"z":"9","c":"3","a":"<é>"}` || first.Get("z") != "1" || first.Get("b") != "2" {
		t.Errorf("got %s from %q", data, first)
	}
	var e Evidence
	if err := json.Unmarshal([]byte(` { "b" : "\ud83d\udc80\/" ,"a":"" } `), &e); err != nil || !e.Equal(Evidence{{"b", "💀/"}, {"a", ""}}) {
		t.Errorf("got %q, %v", e, err)
	}
	for _, bad := range []string{`[]`, `{"a":1}`, `{"a":"b"`, ``} {
		if e.UnmarshalJSON([]byte(bad)) == nil {
			t.Errorf("%q was accepted", bad)
		}
	}
}
