package forge

import (
	"errors"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/b3ubot/b3u/internal/sys/text"
)

// Address is a git URL that is safe to hand to git and to name a folder after.
type Address struct {
	// URL is for git. It holds no credentials.
	URL string
	// Scheme is https, http, ssh, git or file.
	Scheme string
	// Host is in lower case, and Port is "" for the scheme's own.
	Host, Port string
	// Path has no leading slash and no .git.
	Path string
}

var (
	withScheme = text.Pattern(`^[A-Za-z][A-Za-z0-9+]*://`)
	scpLike    = text.Pattern(`^(?:([^@/:\s]+)@)?([^@/:\s]+):(.+)$`)
	hostName   = text.Pattern(`^[a-z0-9_:][a-z0-9_.:-]*$`)
)

// ErrCredentials is for a URL with a password, which must not be shown.
var ErrCredentials = errors.New("a git URL holds a password or a token; take it out, and name the token's variable under `forges` in your configuration file")

// IsURL reports whether s is meant as a git URL, and not as a folder.
func IsURL(s string) bool {
	m := scpLike().FindStringSubmatch(s)
	return withScheme().MatchString(s) || m != nil && (m[1] != "" || strings.HasSuffix(s, ".git"))
}

// ParseAddress reads a git URL, or git's short form USER@HOST:PATH.
func ParseAddress(s string) (a Address, err error) {
	var user string
	if withScheme().MatchString(s) {
		if a, user, err = parseURL(s); err != nil {
			return a, err
		}
	} else if m := scpLike().FindStringSubmatch(s); m != nil {
		a, user = Address{URL: s, Scheme: "ssh", Host: strings.ToLower(m[2]), Path: m[3]}, m[1]
	} else {
		return a, errors.New("it is no git URL")
	}
	if strings.HasPrefix(user, "-") || strings.HasPrefix(a.Path, "-") || a.Scheme != "file" && (!hostName().MatchString(a.Host) || a.Scheme == "ssh" && strings.HasPrefix(a.Path, ":")) {
		return a, errors.New("it names no host that git can be given; correct the URL")
	}
	a.Path = strings.TrimSuffix(strings.TrimSuffix(strings.Trim(a.Path, "/"), ".git"), "/")
	return a, CheckPath(a.Path)
}

func parseURL(s string) (a Address, user string, err error) {
	_, rest, _ := strings.Cut(s, "://")
	authority, _, _ := strings.Cut(rest, "/")
	if at := strings.LastIndexByte(authority, '@'); at >= 0 && strings.Contains(authority[:at], ":") {
		return a, "", ErrCredentials
	}
	u, err := url.Parse(s)
	if err != nil || u.Scheme == "file" && u.Host != "" {
		return a, "", errors.New("it is no git URL; give the address that `git clone` takes")
	} else if u.RawQuery != "" || u.Fragment != "" {
		return a, "", errors.New("it is no git URL; give the address that `git clone` takes, which has no ? or #")
	}
	if host := strings.ToLower(u.Host); host == "www.github.com" || host == "www.gitlab.com" {
		u.Host = strings.TrimPrefix(host, "www.")
	}
	ports := map[string]string{"https": "443", "http": "80", "ssh": "22", "git": "9418", "file": ""}
	usual, known := ports[u.Scheme]
	if !known {
		return a, "", fmt.Errorf("b3u does not clone over %s; use https, http, ssh, git or file", u.Scheme)
	}
	if u.Scheme != "ssh" {
		u.User = nil // it is often a token
	}
	a = Address{URL: u.String(), Scheme: u.Scheme, Host: strings.ToLower(u.Hostname()), Port: u.Port(), Path: u.Path}
	if a.Port == usual {
		a.Port = ""
	}
	return a, u.User.Username(), nil
}

// CheckPath refuses a repository's path that could lead out of a folder or of an API's route.
func CheckPath(p string) error {
	odd := func(part string) bool {
		return slices.Contains([]string{"", ".", "..", ".git", ".b3u"}, strings.ToLower(part)) || len(part) > 200 || !utf8.ValidString(part) ||
			strings.ContainsFunc(part, func(r rune) bool { return !unicode.IsPrint(r) || r == '\\' })
	}
	if slices.ContainsFunc(strings.Split(p, "/"), odd) {
		return fmt.Errorf("%q cannot be a repository's path, so it was left alone", p)
	}
	return nil
}

// Folder is where its clone lies, below the folder of clones: HOST/OWNER/NAME.
func (a Address) Folder() string {
	host := strings.TrimSuffix(strings.ReplaceAll(a.Host, ":", "_")+"_"+a.Port, "_")
	if a.Scheme == "file" {
		host = "file"
	}
	return path.Join(host, a.Path)
}

// escapePath escapes each part of a path.
func escapePath(p string) string {
	parts := strings.Split(p, "/")
	for i := range parts {
		parts[i] = url.PathEscape(parts[i])
	}
	return strings.Join(parts, "/")
}
