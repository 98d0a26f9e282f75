package roster

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/b3ubot/b3u/internal/repo/forge"
)

// Listing URLs makes no connection.
func TestPastedLines(t *testing.T) {
	base := folders(t, "a,b")
	read := func(line string) ([]Workspace, error) {
		forges := func() (forge.Servers, error) {
			return forge.Servers{{Name: "home", Type: forge.Gitea, URL: "https://example.org/git"}}, nil
		}
		return Sources{Base: base, File: "-", Stdin: strings.NewReader(line), Forges: forges}.List(t.Context())
	}
	for line, want := range map[string]string{
		"https://github.com/acme/api?tab=readme-ov-file#readme": "https://github.com/acme/api",
		"https://www.github.com/acme/api":                       "https://github.com/acme/api",
		"https://gitlab.com/acme/team/api":                      "https://gitlab.com/acme/team/api",
		"https://example.net/a/My%20Project/_git/api":           "https://example.net/a/My%20Project/_git/api",
		"a,b": "",
	} {
		if list, err := read(line); err != nil || len(list) != 1 || list[0].URL != want || list[0].Problem != "" {
			t.Errorf("%s gives %+v, %v; want %s", line, list, err, want)
		}
	}
	for line, want := range map[string]string{
		"https://github.com/acme/api/tree/dev":                "give https://github.com/acme/api,",
		"https://gitlab.com/acme/team/api/-/merge_requests/1": "give https://gitlab.com/acme/team/api,",
		"https://example.org/git/acme/api/src/branch/main":    "give https://example.org/git/acme/api,",
		"https://github.com/acme":                             "--from github:acme",
		"https://github.com/orgs/acme/repositories":           "--from github:acme",
		"https://github.com/acme/*":                           "--match",
		"https://dummy@example.org/acme/api#dev":              "no ? or #",
		"github.com/acme/api":                                 "put https:// in front",
		"name,url":                                            "no other columns or header",
		"https://example.org/acme/api,api":                    oneALine,
		"api\thttps://example.org/acme/api":                   oneALine,
		"[api](https://example.org/acme/api)":                 oneALine,
		"git clone git@example.org:acme/api.git":              oneALine,
		"- a,b":                                               oneALine,
	} {
		if list, err := read(line); err != nil || len(list) != 1 || !strings.Contains(list[0].Problem, want) || strings.Contains(fmt.Sprint(list), "dummy") {
			t.Errorf("%s gives %+v, %v; want a problem with %q", line, list, err, want)
		}
	}
	if list, err := read("api,https://me:dummy@example.org/acme/api"); !errors.Is(err, forge.ErrCredentials) {
		t.Errorf("a password in a later column gives %+v, %v", list, err)
	}
}

func TestAFileThatIsNoListIsRefused(t *testing.T) {
	var lines strings.Builder
	for i := range maxProblems + 1 {
		fmt.Fprintf(&lines, "missing-%d\n", i)
	}
	_, err := Sources{Base: t.TempDir(), File: "-", Stdin: strings.NewReader(lines.String())}.List(t.Context())
	if err == nil || !strings.Contains(err.Error(), "entries name no workspace") {
		t.Errorf("got %v", err)
	}
}
