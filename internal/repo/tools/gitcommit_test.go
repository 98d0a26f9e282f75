package tools

import (
	"context"
	"os"
	"testing"

	"github.com/b3ubot/b3u/internal/repo/git"
	"github.com/b3ubot/b3u/internal/sys/digest"
)

const committed = "git show --format= --name-status"

func committing(paths ...string) Call { return Call{Tool: "git_commit", Args: paths, Text: "Change"} }

// applying runs a script as if it were the run's write of the named files, and
// returns the commit of just those.
func (f *fixture) applying(script string, names ...string) Call {
	hash := func(name string) string {
		raw, err := os.ReadFile(f.abs(name))
		if err != nil {
			return ""
		}
		return digest.Sum(raw)
	}
	c := committing()
	for _, name := range names {
		c.Applied = append(c.Applied, AppliedFile{Path: name, Base: hash(name)})
	}
	f.sh(script)
	for i, name := range names {
		c.Applied[i].Hash = hash(name)
	}
	return c
}

func (f *fixture) head() string {
	head, err := f.Head(f.t.Context())
	must(f.t, err)
	return head
}

func TestCommitHoldsOnlyTheRunsPaths(t *testing.T) {
	t.Parallel()
	f := newRepo(t, `echo staged > b.txt; git add b.txt; echo unstaged > b.txt; touch untracked s.txt soon; git add s.txt; git add -N soon; echo '*.log' > .gitignore`)
	before := f.sh("git status -s; git diff; git diff --cached")
	c := f.applying(`echo A > a.txt; rm c.txt; mkdir d; echo n > 'd/n e*'; echo s > '*.txt'; touch x.log`, "a.txt", "c.txt", "d/n e*", "*.txt", "x.log")
	ran := f.ok(c)
	equal(t, ran.Outputs[0], Output{"commit", f.head()})
	holds(t, string(ran.Log), "git ignores it: x.log")
	f.prints(committed, "A\t*.txt\nM\ta.txt\nD\tc.txt\nA\td/n e*")
	f.prints("git status -s; git diff; git diff --cached", before)

	again := f.ok(c)
	holds(t, string(again.Log), "already equal HEAD")
	equal(t, again.Outputs[0], ran.Outputs[0])
	equal(t, f.ok(committing("c.txt")).Outputs[0], ran.Outputs[0])
	f.refuses(committing("typo"), `"typo"`)
	f.refuses(committing(), "applied nothing")
}

func TestCommitOfExplicitPaths(t *testing.T) {
	t.Parallel()
	f := newRepo(t, "git rm -q a.txt; git mv b.txt moved; mkdir d; touch d/1 d/2; ln -s c.txt link; echo C > c.txt")
	f.ok(committing("a.txt", "b.txt", "moved", "d/", "link"))
	f.prints(committed+" --no-renames; git status -s", "D\ta.txt\nD\tb.txt\nA\td/1\nA\td/2\nA\tlink\nA\tmoved\n M c.txt")
	f.ok(committing("."))
	f.prints(committed+"; git status -s", "M\tc.txt")
	f.sh("rm c.txt; mkdir c.txt; touch c.txt/x")
	f.refuses(committing("c.txt/x"), "also replace c.txt")
}

func TestWorkThatIsNotTheRunsIsNotCommittedUnasked(t *testing.T) {
	t.Parallel()
	const dirty, edited = "had uncommitted changes", "changed since"
	for name, tc := range map[string]struct{ before, after, want string }{
		"unstaged":         {before: "echo mine >> a.txt", want: dirty},
		"staged only":      {before: "echo mine > a.txt; git add a.txt; echo a > a.txt", want: dirty},
		"untracked":        {before: "git rm -q --cached a.txt; git commit -qm untrack", want: dirty},
		"deleted":          {before: "rm a.txt", want: dirty},
		"line ends":        {before: `printf 'a\r\n' > a.txt`, want: dirty},
		"edited":           {after: "echo mine >> a.txt", want: edited},
		"undone":           {after: "echo a > a.txt", want: edited},
		"autocrlf":         {before: "git config core.autocrlf true; rm a.txt; git checkout -q a.txt"},
		"autocrlf with LF": {before: "git config core.autocrlf true"},
		"autocrlf input":   {before: `git config core.autocrlf input; printf 'a\r\n' > a.txt`},
		"staged by run":    {after: "git add a.txt"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newRepo(t, tc.before)
			c := f.applying("echo run >> a.txt", "a.txt")
			f.sh(tc.after)
			if tc.want == "" {
				f.ok(c)
				f.prints(committed, "M\ta.txt")
				return
			}
			const state = "git rev-parse HEAD; git ls-files -s"
			before := f.sh(state)
			f.refuses(c, "a.txt "+tc.want, "`args`")
			f.prints(state, before)
			c.Args = []string{"a.txt"}
			f.ok(c)
		})
	}
}

func TestConvertedFilesWithOddNamesAreVetted(t *testing.T) {
	t.Parallel()
	const each = `for f in ' a' '"b"' $'c\nd' 'e missing' f g; do printf "$text" >> "$f"; done`
	f := newRepo(t, `echo '* eol=crlf' > .gitattributes; text='old\r\n'; `+each+"; git add .; git commit -qm odd")
	names := []string{" a", `"b"`, "c\nd", "e missing", "f", "g"}
	f.ok(f.applying(`text='new\r\n'; `+each, names...))
	f.sh(`text='mine\r\n'; ` + each)
	f.refuses(f.applying(`text='newer\r\n'; `+each, names...), "e missing, f, g had uncommitted changes", ` a, "b", c`)
}

func TestALaterRoundCommitsTheSameFileAgain(t *testing.T) {
	t.Parallel()
	f := newRepo(t, "")
	c := f.applying("echo one > a.txt", "a.txt")
	c.Before = f.head()
	f.ok(c)
	file := &c.Applied[0]
	file.Earlier, file.Hash = []string{file.Hash}, f.applying("echo two > a.txt", "a.txt").Applied[0].Hash
	f.ok(c)
	f.prints("git rev-list --count HEAD; git show HEAD:a.txt", "3\ntwo")
}

func TestHooks(t *testing.T) {
	t.Parallel()
	f := newRepo(t, "echo B > b.txt; git add b.txt; echo new > new.py")
	f.hook("pre-commit", `git diff --cached --name-only -- '*.py' '*.txt' | sed 's/^/lint: /'; exit 1`)
	const state = "git rev-parse HEAD; cksum .git/index; ls .git"
	before := f.sh(state)
	ran, err := f.Do(t.Context(), committing("new.py"))
	must(t, err)
	equal(t, string(ran.Log), "lint: new.py\n")
	equal(t, f.outcomes(), "git_commit:nonzero")
	f.prints(state, before)

	f.hook("pre-commit", "echo formatted > new.py; echo stamp > c.txt; git add new.py c.txt")
	f.hook("commit-msg", `echo Trailer: yes >> "$1"`)
	f.ok(committing("new.py"))
	f.prints("git log -1 --format=%B; git show HEAD:new.py; git status -s", "Change\nTrailer: yes\n\nformatted\nM  b.txt")
}

func TestAnInterruptedCommitIsNotMadeTwice(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct{ since, status string }{
		"untouched":    {},
		"edited since": {"echo mine >> a.txt", " M a.txt"},
		"staged since": {"echo mine >> a.txt; git add a.txt", "M  a.txt"},
		"built on":     {"echo B > b.txt; git commit -qm later b.txt", ""},
	} {
		t.Run(name, func(t *testing.T) {
			f := newRepo(t, "cp .git/index ../index")
			c := f.applying("echo A > a.txt; touch new", "a.txt", "new")
			c.Before = f.head()
			made := f.ok(c).Outputs[0]
			f.sh("cp ../index .git/index; " + tc.since) // the index as a kill just after the commit leaves it
			head := f.head()
			equal(t, f.ok(c).Outputs[0], made)
			equal(t, f.head(), head)
			f.prints("git status -s", tc.status)
		})
	}
}

func TestAnotherCommitIsNotTakenForTheInterruptedOne(t *testing.T) {
	t.Parallel()
	f := newRepo(t, "")
	c := f.applying("echo A > a.txt", "a.txt")
	c.Before = f.head()
	f.sh("echo B > b.txt; git commit -qm Change b.txt")
	f.ok(c)
	f.prints(committed, "M\ta.txt")
}

func TestInterruptDuringAHook(t *testing.T) {
	t.Parallel()
	for hook, want := range map[string]string{"pre-commit": "1\n M a.txt", "post-commit": "2"} {
		f := newRepo(t, "mkfifo ../started; echo A > a.txt")
		f.hook(hook, "echo > ../started; sleep 60")
		ctx, cancel := context.WithCancel(t.Context())
		go func() {
			_, _ = os.ReadFile(f.abs("../started"))
			cancel()
		}()
		ran, err := f.Do(ctx, committing("a.txt"))
		must(t, err)
		equal(t, ran.Interrupted, true)
		f.prints("git rev-list --count HEAD; git status -s; find .git -name '*.lock'", want)
	}
}

func TestFirstCommit(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "git init -q -b main .; touch other; git add other")
	c := f.applying("echo a > a", "a")
	c.Before = f.head()
	equal(t, c.Before, git.NoCommit)
	f.refuses(committing("typo"), "typo")
	made := f.ok(c).Outputs[0]
	f.sh("rm .git/index; echo mine >> a")
	equal(t, f.ok(c).Outputs[0], made)
	f.prints(committed+"; git status -s", "A\ta\n M a\n?? other")
}

func TestLinkedWorktreesAndSubmodules(t *testing.T) {
	t.Parallel()
	outer := newRepo(t, `git worktree add -q -b side ../linked; git clone -q . ../lib
		git -c protocol.file.allow=always submodule -q add "$PWD/../lib" sub; git commit -qm sub`)
	outer.refuses(outer.applying("echo s > sub/b.txt", "sub/b.txt"), "another repository")
	for _, dir := range []string{"../linked", "sub"} {
		f := fixtureAt(t, outer.abs(dir))
		f.ok(f.applying("test -f .git; echo A > a.txt", "a.txt"))
		f.prints(committed+"; git status -s a.txt", "M\ta.txt")
	}
	outer.prints("git log --format=%s", "sub\nfirst")
	outer.ok(committing("sub"))
	outer.prints(committed, "M\tsub")
}

func TestCommitInRepositoriesOfOtherShapes(t *testing.T) {
	t.Parallel()
	for name, setup := range map[string]string{
		"sparse":         "mkdir far; touch far/x; git add far; git commit -qm far; git sparse-checkout set --sparse-index near",
		"split index":    "git update-index --split-index",
		"detached":       "git switch -q --detach",
		"file to folder": "rm b.txt; mkdir b.txt; touch b.txt/x",
		"folder to file": "mkdir d; touch d/x; git add d; git commit -qm d; rm -r d; touch d",
	} {
		t.Run(name, func(t *testing.T) {
			f := newRepo(t, setup+"; echo A > a.txt")
			f.ok(committing("."))
			f.prints("git show HEAD:a.txt; git status -s", "A")
			lacks(t, f.sh(committed), "far/x")
		})
	}
}

func TestCommitLeavesAMergeToTheUser(t *testing.T) {
	t.Parallel()
	f := newRepo(t, `git switch -qc side; echo 1 > a.txt; git commit -qam side
		git switch -q main; echo 2 > a.txt; git commit -qam main; git merge side || echo B > b.txt`)
	f.refuses(committing("b.txt"), "merge is in progress")
	f.prints("git status -s", "UU a.txt\n M b.txt")
}
