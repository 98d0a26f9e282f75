//go:build integration

package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/b3ubot/b3u/internal/test/forgetest"
)

// manual runs each b3u-fleet command of docs/fleet.md, the systemd unit's too.
func manual(t *testing.T, server *server) {
	s, forge := newSite(t, server, 0, reviewed), forgetest.Start(t, "github", 30)
	s.write("repos/a/a.txt", "one\n")
	for _, name := range []string{"api", "web"} {
		forge.Add(forgetest.Repo{Path: "acme/" + name, Files: map[string]string{"a.txt": "one\n"}})
	}
	s.write("own.yaml", strings.Replace(forge.Config(), " forge:", " work:", 1)+"provider: mock\nmock_fixtures: "+filepath.Join(s.root, "replies.yaml")+"\n")
	s.run("b3u batch new bump.dag --run pwd>where.txt").exits(0)

	page := string(must(os.ReadFile("../../docs/fleet.md")))
	shown := regexp.MustCompile(`(?m)^(?:ExecStart=\S*/)?(b3u-fleet [^#\n]*)`).FindAllStringSubmatch(page, -1)
	here := strings.NewReplacer("'", "", "/srv/work", s.root, " --config /etc/b3u/config.yaml", "", ":9464", "127.0.0.1:0")
	next := func(more string) *process {
		line := here.Replace(shown[0][1])
		shown = shown[1:]
		return s.in(s.root, line+more, "FORGE_ACCESS="+forge.Token)
	}
	const configured = " --config own.yaml"

	next(configured).says("ready")
	next("").exits(3, "1 waiting")
	s.run("b3u batch approve change.dag repos/* --yes").exits(0)
	next("").exits(0, "1 done")

	next(configured).says("ready")
	next("").exits(0, "1 done")

	s.in(s.root, "b3u-fleet worker --root . --task-queue build-8"+configured, "FORGE_ACCESS="+forge.Token).says("ready")
	next("").exits(3, "acme/api")
	next("").exits(3, "acme/web")

	next(configured).says("ready")
	if len(shown) > 0 {
		t.Errorf("not run: %v", shown)
	}
}
