package conversation

import (
	"cmp"
	"context"

	"github.com/b3ubot/b3u/internal/repo/proposal"
	"github.com/b3ubot/b3u/internal/repo/reader"
)

// A check's output brings in at most this many files, and this much of each.
const (
	maxMentioned   = 4
	mentionedChars = 8000
)

// ReadMentioned returns the files that a check's output names, around the lines that it
// names, leaving out those that the model has been shown whole.
func (e *Explorer) ReadMentioned(ctx context.Context, output string, shown []proposal.Seen) (results []reader.Result, err error) {
	listing, err := e.Surface.Reader().List(ctx)
	if err != nil {
		return nil, err
	}
	taken := map[string]bool{}
	for _, seen := range shown {
		taken[seen.Path] = taken[seen.Path] || seen.Whole
	}
	scope := e.Scope
	scope.MaxChars = min(mentionedChars, cmp.Or(scope.MaxChars, mentionedChars))
	for _, place := range listing.Mentioned(output) {
		file, _, _ := reader.SplitLines(place, func(string) bool { return false }) // it has a line, not a range
		if taken[file] {
			continue
		}
		taken[file] = true
		result, err := e.Surface.Look(ctx, reader.Look{Verb: reader.Read, Arg: place}, scope)
		if err != nil {
			return nil, err
		}
		if !result.Refused {
			if results = append(results, result); len(results) == maxMentioned {
				break
			}
		}
	}
	return results, nil
}
