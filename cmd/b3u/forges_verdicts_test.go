package main

import (
	"strings"
	"testing"

	"github.com/b3ubot/b3u/internal/sys/sandbox"
	"github.com/b3ubot/b3u/internal/test/forgetest"
)

const notThisCommit = "`check` did not judge this commit; it passed with uncommitted changes"

// checkedRollout has one repository, whose check fails while a file `extra` says "old".
func checkedRollout(t *testing.T, keys string) *rollout {
	t.Parallel()
	r := newRollout(t, forgetest.Start(t, "github", 10), "acme")
	r.edit(`grep -q new app.conf && [ -z "$FORGE_ACCESS" ]`, "echo $RANDOM > report; ! grep -qs old extra"+keys)
	r.add("a", forgetest.Repo{Files: map[string]string{"app.conf": "use = old\n", "extra": "old\n", ".gitignore": "*.tmp\n"}})
	return r
}

func (r *rollout) passedOnTheCommit(shown string) {
	r.Helper()
	r.batch(0, "")
	if body := r.request("a").Body; strings.Contains(shown, "warning") || !strings.Contains(body, "`check` passed: ") {
		r.Errorf("the verdict should count as the commit's:\n%s\n%s", shown, body)
	}
}

func TestARequestSaysThatAVerdictRestsOnUncommittedFiles(t *testing.T) {
	for name, c := range map[string]struct{ keys, mend, files string }{
		"changed":   {"", "echo new > extra", "extra"},
		"staged":    {"", "echo new > extra; git add extra", "extra"},
		"deleted":   {"", "rm extra; touch notes x.tmp", "extra, notes"},
		"untracked": {"", "echo new > extra; git commit -qm Mend extra; echo mine > report2", "report2"},
		"inputs":    {"\n  inputs = extra *.tmp", "echo new > extra; touch notes x.tmp", "extra"},
	} {
		t.Run(name, func(t *testing.T) {
			r := checkedRollout(t, c.keys)
			says(r.site, r.batch(1, "", "--yes"), "check failed")
			r.shell("a", c.mend)
			r.batch(3, "")
			shown := r.approve()
			says(r.site, shown, "warning: check judged uncommitted changes to "+c.files+", which are not pushed; commit them or take them out, and run again")
			says(r.site, shown, notThisCommit)
			r.batch(0, "")
			if body := r.request("a").Body; !strings.Contains(body, notThisCommit) || strings.Contains(body, "changes to") {
				t.Errorf("the body should say so, and name no file:\n%s", body)
			}
		})
	}
}

func TestARepositoryIsMendedByACommitInItsClone(t *testing.T) {
	for name, commit := range map[string]string{"the file": "git commit -qm Mend extra", "all": "git commit -qam Mend"} {
		t.Run(name, func(t *testing.T) {
			r := checkedRollout(t, "")
			r.batch(1, "", "--yes")
			r.shell("a", "echo new > extra; touch x.tmp; "+commit)
			r.batch(3, "")
			r.passedOnTheCommit(r.approve())
			if files := r.remote("a", "diff", "--name-only", "main", "bump"); files != "app.conf\nextra" {
				t.Errorf("the branch changes %q", files)
			}
		})
	}
}

func TestCommittingTheFilesEndsTheWarning(t *testing.T) {
	r := checkedRollout(t, "")
	r.batch(1, "", "--yes")
	r.shell("a", "echo new > extra")
	r.batch(3, "")
	says(r.site, r.approve(), notThisCommit)
	r.shell("a", "git commit -qm Mend extra")
	r.batch(3, "")
	r.passedOnTheCommit(r.approve())
}

func TestAVerdictThatLaterNodesOvertookRestsOnUncommittedFilesToo(t *testing.T) {
	r := checkedRollout(t, "")
	r.edit("check -> commit", "check -> tidy -> commit\nnode tidy tool_call\n  script = echo '# tidy' >> .gitignore; git commit -qm Tidy .gitignore\ncommit")
	r.batch(1, "", "--yes")
	r.shell("a", "echo new > extra")
	r.batch(3, "")
	says(r.site, r.approve(), "uncommitted changes to extra, which")
}

func TestARehearsalRestsOnUncommittedFilesToo(t *testing.T) {
	if err := sandbox.Available(); err != nil {
		t.Skip(err)
	}
	r := checkedRollout(t, "\n  proposal = change")
	r.edit("review -> apply -> check -> commit", "check -> review -> apply -> commit")
	r.batch(1, "", "--yes")
	r.shell("a", "echo new > extra")
	r.batch(3, "", "--yes")
	says(r.site, r.approve(), "uncommitted changes to extra, which")
	r.shell("a", "git commit -qm Mend extra")
	r.batch(3, "")
	says(r.site, r.approve(), "`check` passed in a rehearsal: ")
}
