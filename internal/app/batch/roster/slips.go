package roster

import (
	"fmt"
	"slices"
	"strings"

	"github.com/b3ubot/b3u/internal/repo/forge"
	"github.com/b3ubot/b3u/internal/sys/text"
)

// Lists get pasted from spreadsheets, notes and browsers. These say what is wrong with such an entry.

var (
	userInURL  = text.Pattern(`://[^/\s]*@`)
	urlInside  = text.Pattern(`[A-Za-z][A-Za-z0-9+]*://\S*|\w+@[\w.-]+:\S+`)
	hostFirst  = text.Pattern(`^([a-z0-9-]+\.)+[a-z]{2,}/[^/]+/`)
	listMark   = text.Pattern(`^([-*•]|\d+[.)]) `)
	readmeView = text.Pattern(`(\?tab=[\w-]+)?(#readme)?$`)
)

const oneALine = "it holds more than a path or a URL; keep just one of those a line, with no other columns, marks or header"

// addMissing adds an entry that names no folder, with a better reason than problem if its shape gives one.
func (l *lister) addMissing(name, problem string) {
	urls := urlInside().FindAllString(name, -1)
	switch err := CheckURLs(urls); {
	case err != nil:
		l.err = err
		return
	case len(urls) > 0 || listMark().MatchString(name):
		problem = oneALine
	case strings.ContainsAny(name, ",;\t") && !strings.Contains(name, "{"):
		problem += "; a list has one path a line, and no other columns or header"
	case hostFirst().MatchString(name):
		problem += "; to clone it, put https:// in front"
	}
	l.addProblem(name, problem)
}

// checkRepository refuses the URL of a forge's other pages, which git cannot clone.
func (l *lister) checkRepository(address forge.Address) error {
	remote := l.locate(address)
	parts := strings.Split(remote.Path, "/")
	own := 2
	if remote.Server.Type == forge.GitLab {
		own = slices.Index(append(parts, "-"), "-")
	}
	if len(parts) > 1 && (parts[0] == "orgs" && remote.Server.Type == forge.GitHub || parts[0] == "groups" && remote.Server.Type == forge.GitLab) {
		parts = parts[1:2]
	}
	switch {
	case remote.Server.URL == "" || address.Scheme == "ssh":
	case len(parts) == 1:
		return fmt.Errorf("it is an owner's page, not a repository; for all of those, give --from %s:%s", remote.Server.Name, parts[0])
	case len(parts) > own:
		return fmt.Errorf("it is a page inside a repository; give %s, whose default branch is used", remote.Server.WebURL(strings.Join(parts[:own], "/")))
	}
	return nil
}
