package roster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/b3ubot/b3u/internal/repo/forge"
	"github.com/b3ubot/b3u/internal/repo/git"
	"github.com/b3ubot/b3u/internal/sys/disk"
	"github.com/b3ubot/b3u/internal/sys/text"
)

// DefaultCloneDir is where clones go unless Remotes say otherwise.
const DefaultCloneDir = "repos"

// Remotes name the repositories of forges. Their JSON is in running fleets' histories.
type Remotes struct {
	// From holds FORGE:OWNER.
	From []string `json:"from,omitempty"`
	// A repository is taken if it fits any glob of Match, and has all of the Topics.
	Match    []string `json:"match,omitempty"`
	Topics   []string `json:"topics,omitempty"`
	CloneDir string   `json:"clone_dir,omitempty"`
}

// Flags spells them as they are typed.
func (r Remotes) Flags() (words []string) {
	add := func(flag string, values ...string) {
		for _, value := range values {
			words = append(words, flag, value)
		}
	}
	add("--from", r.From...)
	add("--match", r.Match...)
	add("--topic", r.Topics...)
	if r.CloneDir != "" && r.CloneDir != DefaultCloneDir {
		add("--clone-dir", r.CloneDir)
	}
	return words
}

// Uncloned reports whether the workspace is a repository that has no clone yet.
func (w Workspace) Uncloned() bool { return w.URL != "" && !git.IsTop(w.Root) }

// CheckURLs refuses arguments that hold a password, before they are stored or shown.
func CheckURLs(args []string) error {
	for _, arg := range args {
		if _, err := forge.ParseAddress(arg); errors.Is(err, forge.ErrCredentials) {
			return fmt.Errorf("nothing was done: %w", err)
		}
	}
	return nil
}

// addTyped adds a URL that a person gave, and no forge.
func (l *lister) addTyped(url string) {
	url = readmeView().ReplaceAllString(url, "")
	address, err := forge.ParseAddress(url)
	switch {
	case errors.Is(err, forge.ErrCredentials):
		l.err = CheckURLs([]string{url})
	case address.Scheme != "file" && strings.ContainsAny(url, ",; \t"):
		l.addMissing(url, oneALine)
	case address.Scheme != "file" && strings.Contains(url, "*"):
		l.addProblem(url, "a URL is no glob; give --from FORGE:OWNER with --match GLOB")
	default:
		if err = cmp.Or(err, l.checkRepository(address)); err != nil {
			l.addProblem(url, err.Error())
		} else {
			l.addURL(url)
		}
	}
}

func (l *lister) addURL(url string) {
	address, err := forge.ParseAddress(url)
	if err != nil {
		l.addProblem(url, err.Error())
		return
	}
	shown := filepath.Join(l.cloneDir, address.Folder())
	clones, err := filepath.Abs(Locate(l.base, l.cloneDir))
	if err != nil {
		l.addProblem(shown, err.Error())
		return
	}
	clones = disk.Resolve(clones)
	root := filepath.Join(clones, address.Folder())
	for dir := filepath.Dir(root); dir != clones; dir = filepath.Dir(dir) {
		if git.IsTop(dir) {
			l.addProblem(shown, "its folder would lie inside another clone; give it another --clone-dir")
			return
		}
	}
	if disk.Resolve(root) != root {
		l.addProblem(shown, "a link lies on the way to its folder, and could lead outside --clone-dir; remove the link")
		return
	}
	if !l.first(root) {
		return
	}
	if !l.first(anyCase(strings.ToLower(root))) {
		if l.locate(address).Server.URL != "" { // they all ignore case, so it is listed already
			return
		} else if ignoresCase(clones) {
			l.addProblem(shown, "another URL differs from it only in case, and this file system would give both one folder; run it with another --clone-dir")
			return
		}
	}
	if info, err := os.Stat(root); err == nil { // it may be named as a folder too
		if stat := info.Sys().(*syscall.Stat_t); !l.first(folderID{stat.Dev, stat.Ino}) {
			return
		}
	}
	l.list = append(l.list, Workspace{Path: shown, Root: root, URL: address.URL})
}

// anyCase is a clone's folder in lower case.
type anyCase string

func (l *lister) locate(address forge.Address) forge.Remote {
	if l.forges == nil {
		return forge.Remote{}
	}
	forges, err := l.forges()
	if err != nil {
		l.err = err
	}
	return forges.Locate(address)
}

// ignoresCase reports whether the file system that dir is, or will be, made on finds a
// name in either case. It writes nothing.
func ignoresCase(dir string) bool {
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		name := filepath.Base(dir)
		other := strings.ToUpper(name)
		if other == name {
			other = strings.ToLower(name)
		}
		if info, err := os.Lstat(dir); err == nil && other != name {
			twin, err := os.Lstat(filepath.Join(filepath.Dir(dir), other))
			return err == nil && os.SameFile(info, twin)
		}
	}
	return false
}

func (l *lister) addOwners(ctx context.Context, s Sources) error {
	if len(s.From) == 0 {
		if len(s.Match)+len(s.Topics) > 0 {
			return errors.New("--match and --topic narrow what --from lists, so nothing was done; add --from FORGE:OWNER")
		}
		return nil
	}
	for _, glob := range s.Match {
		if glob == "" || !doublestar.ValidatePattern(glob) {
			return fmt.Errorf("--match %q is no glob, so nothing was done; give one such as 'service-*'", glob)
		}
	}
	forges, err := s.Forges()
	if err != nil {
		return err
	}
	var listed int
	var noToken error
	for _, from := range s.From {
		name, owner, _ := strings.Cut(from, ":")
		if owner = strings.Trim(owner, "/ "); strings.Contains(from, "://") || forge.CheckPath(owner) != nil {
			return errors.New("--from takes FORGE:OWNER, as in github:acme, so nothing was done; give a single repository's URL as an argument")
		}
		server, err := forges.Named(name)
		if err != nil {
			return err
		}
		all, err := server.Connect(nil).Repositories(ctx, owner)
		if err != nil {
			return fmt.Errorf("cannot list %s, so nothing was done: %w", from, err)
		}
		listed, noToken = listed+len(all), cmp.Or(noToken, server.NeedToken())
		slices.SortFunc(all, func(a, b forge.Repository) int { return strings.Compare(a.Path, b.Path) })
		for _, r := range all {
			if !s.takes(owner, r) {
				continue
			}
			if err := forge.CheckPath(r.Path); err != nil {
				l.addProblem(name+":"+r.Path, err.Error())
			} else {
				l.addURL(server.WebURL(r.Path) + ".git")
			}
		}
	}
	switch from := strings.Join(s.From, " and "); {
	case len(l.list) > 0:
		return nil
	case listed == 0 && noToken != nil:
		return fmt.Errorf("%s shows no repository without a token, so nothing was done: %w", from, noToken)
	case listed == 0:
		return fmt.Errorf("%s has no repository that you may see, so nothing was done; check the name and the token", from)
	case noToken != nil:
		return fmt.Errorf("%s shows %s without a token, of which none is left, so nothing was done: %w", from, text.Count(listed, "name"), noToken)
	default:
		return fmt.Errorf("%s lists %s, and none is left, so nothing was done; archived ones and forks are left out, as are those that --match and --topic do not fit", from, text.Count(listed, "name"))
	}
}

// takes matches a glob against the name alone, the path below the owner, or the whole path.
func (r Remotes) takes(owner string, repo forge.Repository) bool {
	whole := strings.ToLower(repo.Path)
	names := []string{path.Base(whole), strings.TrimPrefix(whole, strings.ToLower(owner)+"/"), whole}
	fits := func(glob string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return doublestar.MatchUnvalidated(strings.ToLower(glob), name) })
	}
	lacks := func(topic string) bool {
		return !slices.ContainsFunc(repo.Topics, func(has string) bool { return strings.EqualFold(has, topic) })
	}
	return !repo.Archived && !repo.Fork && (len(r.Match) == 0 || slices.ContainsFunc(r.Match, fits)) && !slices.ContainsFunc(r.Topics, lacks)
}
