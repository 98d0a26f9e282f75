package config

import (
	"errors"
	"net/url"
	"slices"
	"strings"

	"github.com/b3ubot/b3u/internal/repo/forge"
	"github.com/b3ubot/b3u/internal/sys/yamlfile"
)

// Forges returns the entries of `forges`.
func (u *User) Forges() forge.Servers { return u.forges }

func readForges(f *yamlfile.File, section *yamlfile.Pair) (all forge.Servers) {
	if section == nil {
		return nil
	}
	for _, entry := range f.Pairs(section.Value, "forges", strings.ToLower) {
		all = append(all, readForge(f, entry))
	}
	return all
}

func readForge(f *yamlfile.File, entry yamlfile.Pair) forge.Server {
	what, s := "forge "+entry.Name, forge.Server{Name: entry.Name}
	if entry.Name == "" || strings.ContainsAny(entry.Name, " :\t\n") {
		f.Fault(entry.Key, "%q cannot name a forge; use one word", entry.Name)
	}
	s.Type, _ = forgeType(entry.Name) // a name such as gitea says the type
	given := map[string]bool{}
	for _, field := range f.Fields(entry.Value, what, "type", "url", "token_env") {
		switch given[field.Name] = true; field.Name {
		case "type":
			s.Type = yamlfile.Value(f, field, forgeType)
		case "url":
			s.URL = yamlfile.Value(f, field, forgeURL)
		case "token_env":
			s.TokenEnv = yamlfile.Value(f, field, variableName)
		}
	}
	// The usual variable holds a token for the usual host, so no other host gets it unasked.
	for _, usual := range forge.Defaults() {
		if usual.Type == s.Type && (!given["url"] || s.URL == usual.URL) {
			if s.URL = usual.URL; !given["token_env"] {
				s.TokenEnv = usual.TokenEnv
			}
			return s
		}
	}
	switch {
	case s.Type == "" && !given["type"]:
		f.Fault(entry.Key, "%s has no type; add `type:` with github, gitlab or gitea", what)
	case !given["url"]:
		f.Fault(entry.Key, "%s has no url; add `url:` with its web address", what)
	case !given["token_env"]:
		f.Fault(entry.Key, "%s has no token_env; add `token_env:` with the name of the variable that holds its token", what)
	}
	return s
}

func forgeType(s string) (string, error) {
	if s = strings.ToLower(s); s == "forgejo" {
		return forge.Gitea, nil
	} else if slices.Contains([]string{forge.GitHub, forge.GitLab, forge.Gitea}, s) {
		return s, nil
	}
	return "", errors.New("must be github, gitlab or gitea (which is also for Forgejo)")
}

// forgeURL also takes the address of the API. It never quotes s, which may hold a token.
func forgeURL(s string) (string, error) {
	u, err := url.Parse(strings.TrimSpace(s))
	if err != nil || u.Scheme != "https" && u.Scheme != "http" || u.Hostname() == "" || u.User != nil || u.RawQuery != "" || u.Fragment != "" {
		return "", errors.New("must be a web address such as https://git.example.com, with no user or token in it")
	}
	if u.Host = strings.ToLower(u.Host); slices.Contains([]string{"api.github.com", "www.github.com", "www.gitlab.com"}, u.Host) {
		_, u.Host, _ = strings.Cut(u.Host, ".")
	}
	address := strings.TrimRight(u.String(), "/")
	for _, api := range []string{"/api/v1", "/api/v3", "/api/v4"} {
		address = strings.TrimSuffix(address, api)
	}
	if site := u.Scheme + "://" + u.Host; address != site && (u.Host == "github.com" || u.Host == "gitlab.com") {
		return "", errors.New("must be the server's own address, " + site + "; an owner goes after --from")
	}
	return address, nil
}
