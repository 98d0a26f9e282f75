package tools

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/b3ubot/b3u/internal/repo/refusal"
	"github.com/b3ubot/b3u/internal/sys/text"
)

// UnlistedError is behind the refusal of programs that the allowlist lacks.
type UnlistedError struct{ Programs []string }

func (e *UnlistedError) Error() string {
	return strings.Join(e.Programs, ", ") + ": not in shell_allowlist"
}

// RefuseUnlisted returns the one refusal of all those programs.
func (s *Surface) RefuseUnlisted(programs ...string) error {
	quoted := make([]string, len(programs))
	for i, program := range programs {
		quoted[i] = strconv.Quote(program)
	}
	subject, them := "program "+quoted[0]+" is", "it"
	if len(programs) > 1 {
		subject, them = "programs "+text.FirstFew(quoted)+" are", "them"
	}
	return &refusal.Error{
		Cause: fmt.Sprintf("%s not in shell_allowlist [%s]", subject, strings.Join(s.policy.Allowlist, ", ")),
		// A list replaces the default, so the fix spells out all of it.
		Fix: fmt.Sprintf("add %s to shell_allowlist in %s, as in `shell_allowlist: [%s]`", them, cmp.Or(s.policy.AllowlistFile, "your configuration file"),
			strings.Join(slices.Concat(s.policy.Allowlist, programs), ", ")),
		Err: &UnlistedError{programs},
	}
}
