package template_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/b3ubot/b3u/internal/compile/template"
)

func TestListsAsPeopleTypeThem(t *testing.T) {
	place := workspace(t, files{"a.c": "", "b.h": ""})
	members := func(each, value string) (values []string, err error) {
		g, err := compile(place, header+"params = L\nnode n tool_call\nrun = true\neach = "+each+"\n", map[string]string{"L": value})
		if err != nil {
			return nil, err
		}
		for _, n := range g.Nodes {
			x, _ := n.Variable("X")
			values = append(values, x)
		}
		return values, nil
	}
	for typed, want := range map[[2]string][]string{
		{"<<E\nX in a \\ \t\n  b\nE"}:            {"a", "b"},
		{`X in "a," 'b;' \* '[c]' "$D" $'e\tf'`}: {"a,", "b;", "*", "[c]", "$D", "e\tf"},
		{"X in a,b ./... >=1 c[1] {{L}}", "*,"}:  {"a,b", "./...", ">=1", "c[1]", "*,"},
		{"X in 'a,b'"}:                           {"a,b"},
		{"X matching *.{c,h}"}:                   {"a.c", "b.h"},
		{"X from L", "\ufeffa\r\nb\r\n"}:         {"a", "b"},
		{"X from L", "\ufeff[\"a,\"]"}:           {"a,"},
		{"X from L", `{"a":1,"b":2}`}:            {`{"a":1,"b":2}`},
	} {
		if got, err := members(typed[0], typed[1]); err != nil || !slices.Equal(got, want) {
			t.Errorf("%q gives %q, %v; want %q", typed, got, err, want)
		}
	}
	for want, all := range map[string][][2]string{
		"spaces alone separate values": {{"X in a,b"}, {`X in "a", "b"`}, {"X in 'a','b'"}, {"X in a b,"}, {"X in a , b"}, {"X in a; b"}, {"X in a | b"}, {"X matching a.c b.h,"}},
		"a list takes no brackets":     {{"X in [a b]"}, {`X in ["a", "b"]`}, {"X in (a b)"}},
		"`in` expands nothing":         {{"X in {1..3}"}, {"X in 1..3"}, {"X in {a,b}"}, {"X in $L"}, {"X in $(ls)"}, {"X in *.c"}},
		"remove `for`":                 {{"for X in a b"}},
		"or write a JSON array":        {{"X from L", "a,b"}, {"X from L", "a, b"}, {"X from L", `"a b" c`}, {"X from L", `{"a": 1}`}},
	} {
		for _, typed := range all {
			if got, err := members(typed[0], typed[1]); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%q gives %q, %v; want an error with %q", typed, got, err, want)
			}
		}
	}
}

func TestTwoValuesInOneWord(t *testing.T) {
	place, source := workspace(t, nil), short("params = A=0 B=0; a:")
	for _, value := range []string{"1,B=2", "1 B=2", "1\u00a0B=2", "1;B=2"} {
		if _, err := compile(place, source, map[string]string{"A": value}); err == nil || !strings.Contains(err.Error(), "the value of A holds B=") {
			t.Errorf("%q gives %v", value, err)
		}
		if _, err := compile(place, source, map[string]string{"A": value + " C=3", "B": "0"}); err != nil {
			t.Errorf("%q with B gives %v", value, err)
		}
	}
}

func TestValuesAsPeopleTypeThem(t *testing.T) {
	if got, err := template.ParseArgs([]string{"A=1\r", "B=x,"}); err != nil || !maps.Equal(got, map[string]string{"A": "1", "B": "x,"}) {
		t.Errorf("got %q, %v", got, err)
	}
	if got, err := template.ParseArgs([]string{"A=1,", "B=2"}); err == nil || !strings.Contains(err.Error(), "remove the comma") {
		t.Errorf("got %q, %v", got, err)
	}
	for params, refused := range map[string]bool{"A=1,B=2": true, "'A=1,B=2'": false, "A=-Wl,-soname=x": false} {
		if _, err := compile(workspace(t, nil), short("params = "+params+"; a:"), nil); (err != nil) != refused {
			t.Errorf("params = %s gives %v", params, err)
		}
	}
}
