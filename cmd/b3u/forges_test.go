package main

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/b3ubot/b3u/internal/app/batch"
	"github.com/b3ubot/b3u/internal/sys/sandbox"
	"github.com/b3ubot/b3u/internal/test/fakeapi"
	"github.com/b3ubot/b3u/internal/test/forgetest"
)

func TestPullRequestsOnGitHub(t *testing.T) { pullRequests(t, "github", forgeFaults) }

// GitLab differs from GitHub only in its API, which has a suite of its own.
func TestPullRequestsOnGitLab(t *testing.T) { pullRequests(t, "gitlab", nil) }

var forgeFaults = map[string]func(*rollout){
	"refusals": refusedPushes, "tokens": badTokens, "moved": movedBranches, "fresh": freshStarts, "kills": killedRollout, "single": singleGraph,
	"corrected": correctedChange, "reopened": reopenedRequest, "folder": correctedInAFolder, "earlier": earlierRequest, "between": editedBetweenWrites,
}

func pullRequests(t *testing.T, typ string, further map[string]func(*rollout)) {
	t.Parallel()
	server, cases := forgetest.Start(t, typ, 2), map[string]func(*rollout){"whole": wholeRollout}
	for name, run := range further {
		cases[name] = run
	}
	for name, run := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run(newRollout(t, server.Front(t), name))
		})
	}
}

// rollout is a person who takes one change to the repositories of an owner.
type rollout struct {
	site
	forge        *forgetest.Server
	owner, token string
	list         []string // the arguments that name the repositories
}

func newRollout(t *testing.T, forge *forgetest.Server, owner string) *rollout {
	r := &rollout{newSite(t), forge, owner, forge.Token, []string{"--from", "forge:" + owner}}
	r.check(os.MkdirAll(r.path("."), 0o755))
	r.write("../config/b3u/config.yaml", forge.Config())
	r.b3u(0, "batch", "new", "bump.dag", "--run", `v=$(sed s/old/new/ app.conf); echo "$v" > app.conf`, "--check", `grep -q new app.conf && [ -z "$FORGE_ACCESS" ]`,
		"--title", "Use the {{new}} one", "--body", "It is better.")
	return r
}

func (r *rollout) add(name string, repo forgetest.Repo) (url string) {
	if repo.Path = r.owner + "/" + name; repo.Files == nil {
		repo.Files = map[string]string{"app.conf": "[" + name + "]\nuse = old\n"}
	}
	return r.forge.Add(repo)
}

func (r *rollout) start(args ...string) *exec.Cmd {
	cmd := r.command(append([]string{"b3u"}, args...)...)
	cmd.Env = append(cmd.Env, "FORGE_ACCESS="+r.token)
	return cmd
}

func (r *rollout) b3u(code int, args ...string) string {
	r.Helper()
	cmd := r.start(args...)
	output, _ := cmd.CombinedOutput() // the code tells
	if cmd.ProcessState.ExitCode() != code {
		r.Fatalf("b3u %v: %v, want exit code %d\n%s", args, cmd.ProcessState, code, output)
	}
	return string(output)
}

func (r *rollout) words(verb string, flags ...string) []string {
	return append(append(strings.Fields("batch "+verb+" bump.dag"), r.list...), flags...)
}

func (r *rollout) batch(code int, verb string, flags ...string) string {
	r.Helper()
	return r.b3u(code, r.words(verb, flags...)...)
}

// approve approves the one review that waits, and returns it as it was shown.
func (r *rollout) approve() string {
	r.Helper()
	shown := r.batch(3, "approve")
	says(r.site, shown, "Review 1 of 1")
	_, id, _ := strings.Cut(shown, "--digest ")
	r.batch(0, "approve", "--digest", strings.Fields(id)[0])
	return shown
}

// status returns the workspaces by the last part of their paths.
func (r *rollout) status(flags ...string) map[string]batch.Result {
	r.Helper()
	var report batch.Report
	r.check(json.Unmarshal([]byte(r.batch(0, "status", append(flags, "--json")...)), &report))
	byName := map[string]batch.Result{}
	for _, w := range report.Workspaces {
		byName[filepath.Base(w.Path)] = w
	}
	return byName
}

func (r *rollout) clone(name string) string {
	return filepath.Join("repos", strings.NewReplacer("http://", "", ":", "_").Replace(r.forge.URL), r.owner, name)
}

func (r *rollout) shell(name, script string) string {
	r.Helper()
	return r.expect(0, "bash", "-ec", "cd "+r.clone(name)+"; "+script)
}

// request demands that a repository has exactly one.
func (r *rollout) request(name string) forgetest.Request {
	r.Helper()
	all := r.forge.Requests(r.owner + "/" + name)
	if len(all) != 1 {
		r.Fatalf("%s has %d requests, want 1: %+v", name, len(all), all)
	}
	return all[0]
}

func (r *rollout) remote(name string, args ...string) string {
	return r.forge.Git(r.owner+"/"+name, args...)
}

func (r *rollout) keptTheToken() {
	secrets := []string{r.token, base64.StdEncoding.EncodeToString([]byte("oauth2:" + r.token)), base64.StdEncoding.EncodeToString([]byte("x-access-token:" + r.token))}
	r.check(filepath.WalkDir(r.home, func(path string, _ fs.DirEntry, err error) error {
		data, _ := os.ReadFile(path) // folders hold nothing
		for _, secret := range secrets {
			if strings.Contains(string(data), secret) {
				r.Errorf("%s holds the token", path)
			}
		}
		return err
	}))
}

// wholeRollout is one command at a terminal, from a list to the links.
func wholeRollout(r *rollout) {
	r.add("api", forgetest.Repo{})
	r.add("web", forgetest.Repo{Branch: "trunk", Topics: []string{"js"}})
	r.add("current", forgetest.Repo{Files: map[string]string{"app.conf": "use = new\n"}})
	r.add("empty", forgetest.Repo{Files: map[string]string{}})
	r.add("retired", forgetest.Repo{Archived: true})
	namesake := "others/api"
	if r.forge.Type == "gitlab" {
		namesake = "whole/sub/api"
	}
	r.list = append(r.list, r.forge.Add(forgetest.Repo{Path: namesake, Files: map[string]string{"app.conf": "use = old\n"}}))
	says(r.site, r.batch(0, "", "--dry-run"), "5 workspaces would run")
	if _, err := os.Stat(r.path("repos")); err == nil {
		r.Error("a dry run made the folder of clones")
	}

	s := onTerminal(r.T, r.path("."), append(hermetic(r.home), "NO_COLOR=1", "PAGER=cat", "FORGE_ACCESS="+r.token), r.words("")...)
	s.answer("Review 1 of 1, in 3 workspaces", "")
	s.answer("app.conf:2", "")
	s.answer("Approve?", "y\n")
	s.answer("Review 1 of 1, in 3 workspaces", "")
	s.answer("title: Use the {{new}} one", "")
	s.answer("Approve?", "y\n")
	s.ends(0)
	says(r.site, s.screen, "3 pull requests; 2 workspaces unchanged")

	web := r.request("web")
	if web.Base != "trunk" || web.Branch != "bump" || web.Title != "Use the {{new}} one" || !strings.HasPrefix(web.Body, "It is better.\n\n") || !strings.Contains(web.Body, "`check` passed: `grep -q new") {
		r.Errorf("%+v", web)
	}
	if files := r.remote("web", "diff", "--name-only", "trunk", "bump"); files != "app.conf" || len(r.forge.Requests(namesake)) != 1 || len(r.forge.Requests("whole/current")) != 0 {
		r.Errorf("the branch changes %q, or a request is missing or needless", files)
	}
	r.forge.Report("whole/web", "bump", false)
	now := r.status("--remote")
	if w := now["web"]; !w.Changed || !strings.Contains(s.screen, w.URL+"\r\n") || w.State != "open" || w.Checks != "failing" || now["current"].Changed || now["current"].URL != "" || now["empty"].Status != "done" {
		r.Errorf("%+v", now)
	}
	says(r.site, r.batch(0, "status"), "current (unchanged)")
	says(r.site, r.batch(0, ""), "nothing ran")
	says(r.site, r.read("../state/tool_calls.jsonl"), `"tool":"forge_write"`)
	r.keptTheToken()

	r.list = r.list[:2]
	if narrowed := r.status("--topic", "js"); len(narrowed) != 1 || len(r.status("--match", "[ce]*")) != 2 {
		r.Errorf("--topic gave %v", narrowed)
	}
	says(r.site, r.batch(2, "", "--match", "zz*"), "none is left")
}

func refusedPushes(r *rollout) {
	r.add("fine", forgetest.Repo{})
	r.add("guarded", forgetest.Repo{Protected: "bump"})
	r.add("foreign", forgetest.Repo{ReadOnly: true})
	r.add("taken", forgetest.Repo{Branches: []string{"bump"}})
	theirs := r.remote("taken", "rev-parse", "bump")
	r.batch(1, "", "--yes")
	r.approve()
	r.batch(1, "")
	now := r.status()
	says(r.site, now["guarded"].Error, "may be protected")
	says(r.site, now["foreign"].Error, "no right to push")
	says(r.site, now["taken"].Error, "b3u did not push")
	if r.request("fine"); r.remote("taken", "rev-parse", "bump") != theirs {
		r.Error("somebody else's branch was replaced")
	}

	r.write("bump.dag", strings.Replace(r.read("bump.dag"), "tool = pull_request", "tool = pull_request\n  fork = true", 1))
	r.list = append(r.list, "--match", "foreign")
	r.batch(3, "")
	says(r.site, r.approve(), "/dev/foreign")
	r.batch(0, "")
	if made := r.request("foreign"); made.Source != "dev/foreign" {
		r.Errorf("%+v", made)
	}
}

func badTokens(r *rollout) {
	url, good := r.add("a", forgetest.Repo{}), r.token
	r.token = "0123456789012345678901234567890123456789"
	says(r.site, r.batch(2, ""), "does not accept the token in FORGE_ACCESS")
	r.list = []string{url}
	says(r.site, r.batch(1, ""), "does not accept the token in FORGE_ACCESS")
	r.token = ""
	says(r.site, r.batch(2, ""), "FORGE_ACCESS is not set")

	var limitedClone atomic.Bool
	r.forge.Intercept(func(w http.ResponseWriter, req *http.Request, forge http.Handler) {
		if !limitedClone.Swap(true) {
			w.WriteHeader(http.StatusTooManyRequests)
			return
		}
		forge.ServeHTTP(w, req)
	})
	r.token = good
	r.batch(3, "", "--yes")
	r.approve()
	r.token = "0123456789012345678901234567890123456789" // it has expired meanwhile
	says(r.site, r.batch(1, ""), "wrong or expired")

	var limited atomic.Bool
	r.forge.Intercept(func(w http.ResponseWriter, req *http.Request, forge http.Handler) {
		if forgetest.Opens(req) && !limited.Swap(true) {
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusTooManyRequests)
			return
		}
		forge.ServeHTTP(w, req)
	})
	r.token = good
	says(r.site, r.batch(0, ""), "limits the rate of requests; waiting 1s")
	r.request("a")

	r.list = []string{strings.Replace(url, "a.git", "gone.git", 1), url}
	says(r.site, r.batch(1, ""), "has no such owner or repository")
}

func movedBranches(r *rollout) {
	r.add("base", forgetest.Repo{})
	r.add("raced", forgetest.Repo{})
	r.batch(3, "", "--yes")
	r.approve()
	r.forge.Commit("moved/base", "main", "main", map[string]string{"later.txt": "x"})
	var raced atomic.Bool
	r.forge.Intercept(func(w http.ResponseWriter, req *http.Request, forge http.Handler) {
		if strings.Contains(req.URL.Path, "raced") && req.URL.Query().Get("service") == "git-receive-pack" && !raced.Swap(true) {
			r.forge.Commit("moved/raced", "bump", "main", map[string]string{"theirs.txt": "x"})
		}
		forge.ServeHTTP(w, req)
	})
	r.batch(1, "")
	if r.request("base"); r.remote("raced", "show", "bump:theirs.txt") != "x" || len(r.forge.Requests("moved/raced")) > 0 {
		r.Error("a branch that appeared just before the push was replaced, or got a request")
	}
}

func freshStarts(r *rollout) {
	for _, name := range []string{"again", "closed", "joined", "edited", "committed"} {
		r.add(name, forgetest.Repo{})
	}
	r.batch(3, "", "--yes")
	r.approve()
	r.batch(0, "")
	first := r.remote("again", "rev-parse", "bump")
	r.forge.Commit("fresh/again", "main", "main", map[string]string{"later.txt": "x"})
	r.forge.End("fresh/closed", 1, "closed")
	r.forge.Commit("fresh/joined", "bump", "bump", map[string]string{"theirs.txt": "x"})
	r.shell("again", "echo mine > notes.txt")
	r.shell("edited", "echo mine >> app.conf")
	r.shell("committed", "git commit -qm mine --allow-empty")
	r.write("bump.dag", strings.ReplaceAll(r.read("bump.dag"), "It is better.", "It is far better."))

	output := r.batch(1, "", "--fresh", "--yes")
	for _, want := range []string{"would drop the changes to app.conf", "which b3u did not make", "b3u did not push its commit", "the request was closed"} {
		says(r.site, output, want)
	}
	says(r.site, r.shell("edited", "cat app.conf")+r.shell("again", "cat notes.txt")+r.shell("committed", "git log -1 --format=%s"), "mine\nmine\nmine\n")
	r.list = append(r.list, "--match", "{again,closed}")
	says(r.site, r.approve(), "replacing commit "+first)
	r.batch(0, "")
	if again := r.request("again"); !strings.Contains(again.Body, "far better") || r.remote("again", "rev-parse", "bump^") != r.remote("again", "rev-parse", "main") || r.request("closed").State != "closed" {
		r.Errorf("the request should be updated, on the moved base, and the closed one stay so: %+v", again)
	}

	// Another template in the same clone does not build on this one's branch.
	r.b3u(0, "batch", "new", "other.dag", "--run", "echo x > other.txt")
	r.b3u(3, "batch", "other.dag", "--from", "forge:fresh", "--match", "again", "--yes")
	if files := r.shell("again", "git diff --name-only origin/main other"); files != "other.txt\n" {
		r.Errorf("its branch changes %q", files)
	}
}

func editedBetweenWrites(r *rollout) {
	r.add("edited", forgetest.Repo{})
	r.add("untouched", forgetest.Repo{})
	round := "node proposeN tool_call\n  script = echo N >> app.conf\n  propose = true\nnode reviewN human_gate\nnode applyN tool_call\n  tool = apply\nproposeN -> reviewN -> applyN\n"
	r.write("bump.dag", "dag 1\ntemplate = true\n"+strings.ReplaceAll(round, "N", "1")+strings.ReplaceAll(round, "N", "2")+
		"node format tool_call\n  script = test -e go && echo formatted >> app.conf\napply1 -> format -> propose2\n")
	r.batch(1, "", "--yes")
	r.shell("edited", "touch go; echo mine >> app.conf")
	r.shell("untouched", "touch go")
	r.batch(0, "", "--yes")

	says(r.site, r.batch(1, "", "--fresh", "--yes"), "would drop the changes to app.conf")
	says(r.site, r.shell("edited", "cat app.conf"), "old\n1\nmine\nformatted\n2\n")
	if status := r.status()["untouched"].Status; status != "done" {
		r.Errorf("a command's change was taken for a person's: %s", status)
	}
}

func (r *rollout) edit(from, to string) {
	r.write("bump.dag", strings.ReplaceAll(r.read("bump.dag"), from, to))
}

func correctedChange(r *rollout) {
	r.add("a", forgetest.Repo{})
	r.edit("s/old/new/", "s/old/wrong/")
	says(r.site, r.batch(1, "", "--yes"), "check failed")
	r.edit("s/old/wrong/", "s/old/new1/")
	r.batch(3, "", "--yes")
	r.edit("s/old/new1/", "s/old/new2/") // now it is committed, and the request waits
	r.edit("change ", "renamed ")
	r.edit("change.files", "renamed.files")
	r.batch(3, "", "--yes")
	commit := r.shell("a", "git rev-parse HEAD")
	r.edit("tool = pull_request", "tool = pull_request\n  draft = true") // an edit further down keeps the change
	r.batch(3, "")
	r.approve()
	r.batch(0, "")
	if r.request("a"); r.remote("a", "show", "bump:app.conf") != "[a]\nuse = new2" || r.remote("a", "rev-parse", "bump^") != r.remote("a", "rev-parse", "main") || r.remote("a", "rev-parse", "bump")+"\n" != commit {
		r.Errorf("the branch should be commit %s alone, with the last change:\n%s", commit, r.remote("a", "log", "-p", "bump"))
	}
	r.edit("s/old/new2/", "s/old/new3/") // and now it is finished
	r.batch(3, "", "--yes")
	says(r.site, r.approve(), "replacing commit")
	r.batch(0, "")
	r.request("a")
	says(r.site, r.remote("a", "show", "bump:app.conf"), "new3")
}

func correctedInAFolder(r *rollout) {
	r.list = []string{r.add("a", forgetest.Repo{})}
	r.edit("s/old/new/", "s/old/wrong/")
	r.batch(1, "", "--yes")
	r.list = []string{r.clone("a")}
	r.edit("s/old/wrong/", "s/old/new/")
	says(r.site, r.batch(1, "", "--yes"), "was edited after its change was applied")
	r.shell("a", "git restore app.conf")
	r.batch(3, "", "--yes", "--fresh")
}

func reopenedRequest(r *rollout) {
	r.add("a", forgetest.Repo{})
	r.batch(3, "", "--yes")
	r.approve()
	r.batch(0, "")
	r.forge.End("reopened/a", 1, "closed")
	r.edit("s/old/new/", "s/old/newer/")
	says(r.site, r.batch(0, "", "--fresh", "--yes"), "the request was closed")
	says(r.site, r.batch(0, ""), "nothing ran")
	r.forge.End("reopened/a", 1, "open")
	r.batch(3, "")
	r.approve()
	r.batch(0, "")
	r.request("a")
	says(r.site, r.remote("a", "show", "bump:app.conf"), "newer")
}

// earlierRequest follows a request through new runs that do not reach it.
func earlierRequest(r *rollout) {
	r.add("a", forgetest.Repo{})
	r.batch(3, "", "--yes")
	r.approve()
	r.batch(0, "")
	first := r.status()["a"]
	stays := func(after string) {
		r.Helper()
		if now := r.status("--remote")["a"]; now.URL == "" || now.URL != first.URL || now.State != "open" || !now.Earlier || first.Earlier {
			r.Errorf("after %s: %+v, and at first %+v", after, now, first)
		}
	}
	r.edit("s/old/new/", "s/old/wrong/")
	r.batch(1, "", "--yes")
	stays("a run that failed")
	says(r.site, r.batch(0, "status"), first.URL)
	r.batch(3, "", "--fresh")
	stays("a further run, which waits")
}

// killAt runs the batch, and kills it when a call arrives. With served, the forge carries the call out.
func (r *rollout) killAt(served bool, is func(*http.Request) bool) {
	r.Helper()
	arrived, dead := make(chan struct{}), make(chan struct{})
	var met atomic.Bool
	r.forge.Intercept(func(w http.ResponseWriter, req *http.Request, forge http.Handler) {
		if !is(req) || met.Swap(true) {
			forge.ServeHTTP(w, req)
			return
		}
		if served {
			forge.ServeHTTP(httptest.NewRecorder(), req)
		}
		close(arrived)
		<-dead
		panic(http.ErrAbortHandler)
	})
	cmd := r.start(r.words("", "--yes")...)
	r.check(cmd.Start())
	go func() {
		_ = cmd.Wait() // it was killed, or the test fails below
		close(dead)
	}()
	select {
	case <-arrived:
		r.check(cmd.Process.Kill())
		<-dead
	case <-dead:
		r.Fatalf("%v before the call was made", cmd.ProcessState)
	}
}

func killedRollout(r *rollout) {
	r.add("a", forgetest.Repo{})
	r.killAt(false, func(req *http.Request) bool { return strings.HasSuffix(req.URL.Path, "git-upload-pack") })
	if now := r.status()["a"]; now.Status != "pending" {
		r.Errorf("after a kill during the clone: %+v", now)
	}
	r.batch(3, "", "--yes")
	if left, _ := os.ReadDir(r.path(r.clone(""))); len(left) != 1 {
		r.Errorf("beside the clone lie %v", left)
	}
	r.approve()
	r.killAt(true, func(req *http.Request) bool { return strings.HasSuffix(req.URL.Path, "git-receive-pack") })
	r.killAt(false, forgetest.Opens)
	r.killAt(true, forgetest.Opens)
	r.batch(0, "") // the one approval has held throughout
	if made := r.request("a"); !strings.HasSuffix(r.status()["a"].URL, fmt.Sprint("/", made.Number)) {
		r.Errorf("%+v", r.status())
	}
}

// singleGraph opens a request from a person's own clone, which has a commit of theirs.
func singleGraph(r *rollout) {
	url := r.add("a", forgetest.Repo{Branches: []string{"next"}})
	header := "http.extraHeader=Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte("dev:"+r.token))
	r.expect(0, "git", "-c", header, "clone", "-q", "-b", "next", url, r.clone("a"))
	r.write(r.clone("a")+"/pr.dag", "dag 1\nnode pr tool_call\n tool = pull_request\n args = next\n text = Mine\n draft = true\n labels = deps, docs\n reviewers = @rev\n")
	in := func(code int, args ...string) string {
		return r.b3u(code, append([]string{"-C", r.clone("a")}, args...)...)
	}
	says(r.site, in(0, "execute", "pr.dag"), "changes nothing")
	r.shell("a", "echo 1 > one; git add one; git commit -qm 'First \x1b[2J'")
	says(r.site, in(1, "execute", "pr.dag", "--fresh"), "which is the base")

	r.shell("a", "git switch -qc topic")
	in(3, "execute", "pr.dag", "--yes")
	in(0, "approve", "pr.dag")
	r.shell("a", "echo 2 > two; git add two; git commit -qm Second")
	shown := in(3, "execute", "pr.dag") + in(0, "diff", "pr.dag")
	if says(r.site, shown, " Second\n"); !strings.Contains(shown, " First ") || strings.Contains(shown, "\x1b") || r.remote("a", "rev-parse", "--verify", "topic") != "" {
		r.Errorf("a further commit needs a new approval, which shows both as text:\n%s", shown)
	}
	in(0, "approve", "pr.dag")
	says(r.site, in(0, "execute", "pr.dag"), "/single/a/pull")
	if made := r.request("a"); made.Base != "next" || !made.Draft || fmt.Sprint(made.Labels, made.Reviewers) != "[deps docs] [rev]" {
		r.Errorf("%+v", made)
	}
	says(r.site, r.read(r.clone("a")+"/pr.dag"), "@out.url = http")
}

func TestAForgesNamesStayText(t *testing.T) {
	t.Parallel()
	r := newRollout(t, forgetest.Start(t, "github", 10), "odd")
	r.add("--upload-pack=x", forgetest.Repo{})
	r.forge.Intercept(func(w http.ResponseWriter, req *http.Request, forge http.Handler) {
		switch req.URL.Path {
		case "/api/v3/orgs/odd/repos":
			fmt.Fprint(w, `[{"full_name": "odd/../../../../outside"}, {"full_name": "odd/\u001b[2J"}, {"full_name": "odd/--upload-pack=x", "clone_url": "ext::false"}]`)
		case "/api/v3/orgs/bare/repos":
			fmt.Fprint(w, "[]")
		default:
			forge.ServeHTTP(w, req)
		}
	})
	output := r.batch(1, "")
	if strings.Contains(output, "\x1b") || !strings.Contains(output, "2 failed") || r.status()["--upload-pack=x"].Status != "waiting" {
		t.Errorf("two names should be refused, and the third cloned:\n%s", output)
	}
	says(r.site, r.b3u(2, "batch", "bump.dag", "--from", "forge:bare"), "has no repository")
	r.token = ""
	says(r.site, r.b3u(2, "batch", "bump.dag", "--from", "forge:bare"), "FORGE_ACCESS is not set")
	says(r.site, r.b3u(2, "batch", "bump.dag", "--from", "forge:odd", "--match", "private"), "FORGE_ACCESS is not set")
	says(r.site, r.b3u(2, "batch", "bump.dag", "--from", "forge:hidden"), "FORGE_ACCESS is not set")
}

func TestGitTakesTheTokenToNoOtherServer(t *testing.T) {
	t.Parallel()
	r := newRollout(t, forgetest.Start(t, "github", 10), "acme")
	other := r.forge.Front(t)
	other.Intercept(func(w http.ResponseWriter, req *http.Request, _ http.Handler) {
		if req.Header.Get("Authorization") != "" || req.URL.Path != "/acme/b.git/info/refs" {
			t.Errorf("%s reached another server, with %v", req.URL, req.Header)
		}
		http.NotFound(w, req)
	})
	r.forge.Intercept(func(w http.ResponseWriter, req *http.Request, _ http.Handler) {
		http.Redirect(w, req, other.URL+req.URL.String(), http.StatusMovedPermanently)
	})
	r.list = []string{r.forge.URL + "/acme/a.git", other.URL + "/acme/b.git"}
	says(r.site, r.batch(1, ""), "2 failed")
}

func TestAnAgentMakesARolloutsChange(t *testing.T) {
	if err := sandbox.Available(); err != nil {
		t.Skip(err)
	}
	t.Parallel()
	r, provider := newRollout(t, forgetest.Start(t, "github", 10), "acme"), fakeapi.Start(fakeapi.Reply{Text: "unused"})
	defer provider.Close()
	r.write("../config/b3u/config.yaml", r.forge.Config()+fmt.Sprintf(`provider: work
providers: {work: {type: openai, model: m, base_url: %q}}
agents: {mine: {command: [bash, -c, 'echo "$(head -1) $FORGE_ACCESS" > task.txt'], api: openai}}
`, provider.URL))
	r.add("a", forgetest.Repo{})
	r.check(os.Remove(r.path("bump.dag")))
	r.b3u(0, "batch", "new", "bump.dag", "--ask", "Write it down", "--agent", "mine", "--check", "test -s task.txt")
	r.batch(3, "", "--yes")
	r.approve()
	r.batch(0, "")
	if made, task := r.request("a"), r.remote("a", "show", "bump:task.txt"); made.Title != "Write it down" || task != made.Title {
		t.Errorf("the agent wrote %q, for %+v", task, made)
	}
}

func TestOtherValuesStartOverOnlyOnceTheLastRunHasEnded(t *testing.T) {
	t.Parallel()
	r := newRollout(t, forgetest.Start(t, "github", 10), "acme")
	r.write("bump.dag", strings.NewReplacer("template = true", "template = true\nparams = V", "s/old/new/", "s/old/new$V/").Replace(r.read("bump.dag")))
	r.add("a", forgetest.Repo{})
	r.batch(3, "", "V=1", "--yes")
	r.batch(1, "", "V=2", "--yes")
	r.approve()
	r.batch(0, "", "V=1")
	says(r.site, r.remote("a", "show", "bump:app.conf"), "new1")
	r.batch(3, "", "V=2", "--yes")
	says(r.site, r.approve(), "replacing commit")
	r.batch(0, "", "V=2")
	says(r.site, r.remote("a", "show", "bump:app.conf"), "new2")
}

func TestOnlyAForgeIgnoresTheCaseOfAName(t *testing.T) {
	t.Parallel()
	r := newRollout(t, forgetest.Start(t, "github", 10), "acme")
	for site, want := range map[string]int{r.forge.URL: 1, r.forge.Front(t).URL: 2, "file://" + t.TempDir(): 2} {
		r.list = []string{site + "/acme/api.git", site + "/acme/API.git", site + "/acme/api"}
		if listed := r.status(); len(listed) != want {
			t.Errorf("%s: want %d workspaces, got %+v", site, want, listed)
		}
	}
}
