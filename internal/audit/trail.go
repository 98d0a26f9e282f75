package audit

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/b3ubot/b3u/evidence"
	"github.com/b3ubot/b3u/pal"
)

// Filter chooses records of a trail. An empty field accepts any.
type Filter struct {
	Since, Until            time.Time
	Workspace, Graph, Node  string
	Provider, Tool, Outcome string
	// Last keeps only so many of the latest matches.
	Last int
}

func (f Filter) accepts(e evidence.Entry) bool {
	if e.Type == "pruned" || e.Time.Before(f.Since) || !f.Until.IsZero() && !e.Time.Before(f.Until) {
		return false
	}
	if f == (Filter{Since: f.Since, Until: f.Until, Last: f.Last}) {
		return true
	}
	var r struct {
		pal.Origin
		Provider, Tool, Outcome string
	}
	exact := func(want, got string) bool { return want == "" || want == got }
	word := func(want, got string) bool { return want == "" || strings.EqualFold(want, got) }
	return e.Decode(&r) == nil && exact(f.Workspace, r.Workspace) && exact(f.Graph, r.Graph) && exact(f.Node, r.Node) &&
		word(f.Provider, r.Provider) && word(f.Tool, r.Tool) && word(f.Outcome, r.Outcome)
}

// ReadTrail gives visit the records that f accepts, oldest first. It goes on past
// a record that fails its hash, and returns the first such as an *evidence.DamageError.
func ReadTrail(path string, f Filter, visit func(evidence.Entry) error) error {
	var last []evidence.Entry
	var damage error
	for from := int64(0); ; {
		next, err := evidence.Scan(path, from, func(e evidence.Entry) error {
			switch {
			case !f.accepts(e):
			case f.Last == 0:
				return visit(e)
			default:
				last = append(last[max(len(last)+1-f.Last, 0):], e)
			}
			return nil
		})
		if err == nil {
			break
		} else if _, is := errors.AsType[*evidence.DamageError](err); !is {
			return err
		}
		from, damage = next, cmp.Or(damage, err)
	}
	for _, e := range last {
		if err := visit(e); err != nil {
			return err
		}
	}
	return damage
}

// ParseMoment reads an age before now, a date in now's time zone, or an RFC 3339 time.
func ParseMoment(typed string, now time.Time) (time.Time, error) {
	s := strings.ToLower(strings.Join(strings.Fields(typed), ""))
	for _, layout := range []string{time.DateOnly, time.RFC3339, "2006-01-0215:04:05"} {
		if t, err := time.ParseInLocation(layout, strings.ToUpper(s), now.Location()); err == nil {
			return t, nil
		}
	}
	for unit, days := range map[string]int{"d": 1, "w": 7} {
		number, has := strings.CutSuffix(s, unit)
		if n, err := strconv.ParseUint(number, 10, 16); has && err == nil {
			return now.AddDate(0, 0, -days*int(n)), nil
		}
	}
	if age, err := time.ParseDuration(s); err == nil && age >= 0 && s != "0" {
		return now.Add(-age), nil
	}
	return time.Time{}, fmt.Errorf("%q is neither an age (45s, 90m for minutes, 12h, 30d, 8w) nor a time (2026-03-09, 2026-03-09T12:00:00Z)", typed)
}
