package lifecycle

import (
	"context"
	"fmt"
	"time"

	"github.com/b3ubot/b3u/internal/engine"
	"github.com/b3ubot/b3u/internal/step"
)

// Ratify records agreement to the plan that the person saw. A question that
// answers lacks takes its LEAN.
func Ratify(ctx context.Context, t Target, seen *step.Step, answers map[string]string) (*step.Step, error) {
	stamp := func(s *step.Step) (*step.Step, error) {
		if s.PlanDigest() != seen.PlanDigest() {
			return nil, fmt.Errorf("%s changed while you were reading it, so it was not ratified; ratify it again", t.Step.File())
		}
		return s.StampRatification(engine.Who(), time.Now(), answers)
	}
	if _, err := stamp(seen); err != nil { // before the lock, so that a refusal writes nothing
		return nil, err
	}
	return t.editStep(ctx, stamp)
}
