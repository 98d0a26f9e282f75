// Package oracle runs checks and returns their verdicts, by tier. A check that
// fails is a verdict, never an error: errors are for checks that could not run.
package oracle

import (
	"cmp"
	"context"
	"fmt"
	"slices"
)

// Tier orders checks, from the most to the least trusted.
type Tier int

// The tiers.
const (
	Project Tier = iota // the workspace's own gate script
	Plan                // the commands that a plan or a graph names
	Opinion             // a model's reading, which is only ever advisory
)

// Check is one question to put to a tree.
type Check struct {
	Name string
	Tier Tier
	// Advisory checks are recorded, but a red one stops nothing.
	Advisory bool
	Run      func(ctx context.Context) (Outcome, error)
}

// Outcome is how a check's command ended.
type Outcome struct {
	Exit     int
	TimedOut bool
	Output   []byte
}

// Verdict is a check's answer.
type Verdict struct {
	Name     string
	Tier     Tier
	Advisory bool
	Outcome
}

// Passed reports whether the check is green.
func (v Verdict) Passed() bool { return v.Exit == 0 && !v.TimedOut }

// Blocks reports whether the verdict is red and counts.
func (v Verdict) Blocks() bool { return !v.Passed() && !v.Advisory }

// Word returns "pass" or "fail".
func (v Verdict) Word() string {
	if v.Passed() {
		return "pass"
	}
	return "fail"
}

// String gives the verdict and its ground, such as "fail (exit 2)".
func (v Verdict) String() string {
	if v.TimedOut {
		return "fail (timed out)"
	}
	return fmt.Sprintf("%s (exit %d)", v.Word(), v.Exit)
}

// Judge runs one check.
func Judge(ctx context.Context, c Check) (Verdict, error) {
	outcome, err := c.Run(ctx)
	return Verdict{Name: c.Name, Tier: c.Tier, Advisory: c.Advisory || c.Tier >= Opinion, Outcome: outcome}, err
}

// JudgeAll runs checks one at a time, tier by tier. A tier is run whole, so that
// all its failures are seen together; after one that blocks, no other is run.
func JudgeAll(ctx context.Context, checks []Check) ([]Verdict, error) {
	checks = slices.Clone(checks)
	slices.SortStableFunc(checks, func(a, b Check) int { return cmp.Compare(a.Tier, b.Tier) })
	var verdicts []Verdict
	for i, c := range checks {
		if i > 0 && c.Tier != checks[i-1].Tier && slices.ContainsFunc(verdicts, Verdict.Blocks) {
			break
		}
		v, err := Judge(ctx, c)
		if err != nil {
			return verdicts, fmt.Errorf("%s: %w", c.Name, err)
		}
		verdicts = append(verdicts, v)
	}
	return verdicts, nil
}
