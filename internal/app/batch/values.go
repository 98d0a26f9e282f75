package batch

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/b3ubot/b3u/dagmodel"
	"github.com/b3ubot/b3u/internal/app/batch/roster"
	"github.com/b3ubot/b3u/internal/compile/template"
	"github.com/b3ubot/b3u/nodes"
	"github.com/b3ubot/b3u/scheduler"
)

// compiled reports whether the job's file says `template = true`.
func (j *Job) compiled() bool { return dagmodel.IsTemplate(bytes.NewReader(j.Template)) }

// TakeValues gives the job the NAME=VALUE among args, and returns the others. For a job
// that has no parameters, such an argument may be a folder under base.
func (j *Job) TakeValues(base string, args []string) (others []string, err error) {
	if j.compiled() {
		others, j.Values, err = template.SplitArgs(args)
		return others, err
	}
	if i := slices.IndexFunc(args, template.IsAssignment); i >= 0 {
		if _, err := os.Stat(roster.Locate(base, args[i])); err != nil && !strings.ContainsAny(args[i], "*?[{") {
			return nil, fmt.Errorf("%s is no folder, and %s takes no values, so nothing was done; parameters need `template = true` and `params` at the top of a .dag file", args[i], j.Name)
		}
	}
	return args, nil
}

// CheckValues refuses a missing or unknown value once, rather than in every workspace.
func (j *Job) CheckValues() error {
	if !j.compiled() {
		return nil
	}
	_, err := check(j.Name, j.Template, j.Values, false)
	return err
}

func check(name string, source []byte, values map[string]string, partial bool) (warnings dagmodel.Errors, err error) {
	recipe, err := template.Parse(name, source)
	if err != nil {
		return nil, err
	}
	return recipe.Check(values, partial, scheduler.Syntax(nodes.Kinds()))
}
