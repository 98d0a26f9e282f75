package oracle

import (
	"context"
	"errors"
	"strings"
	"testing"
)

func exits(name string, tier Tier, outcome Outcome, err error) Check {
	return Check{Name: name, Tier: tier, Run: func(context.Context) (Outcome, error) { return outcome, err }}
}

func TestTiers(t *testing.T) {
	green, red, late := Outcome{}, Outcome{Exit: 2}, Outcome{TimedOut: true}
	for want, checks := range map[string][]Check{
		"gate pass (exit 0); model fail (exit 2)": {exits("model", Opinion, red, nil), exits("gate", Project, green, nil)},
		"gate fail (exit 2) blocks":               {exits("G1", Plan, green, nil), exits("gate", Project, red, nil)},
		"G1 fail (timed out) blocks; G2 pass (exit 0)": {
			exits("G1", Plan, late, nil), exits("G2", Plan, green, nil), exits("model", Opinion, green, nil),
		},
	} {
		verdicts, err := JudgeAll(t.Context(), checks)
		var got []string
		for _, v := range verdicts {
			got = append(got, v.Name+" "+v.String()+map[bool]string{true: " blocks"}[v.Blocks()])
		}
		if strings.Join(got, "; ") != want || err != nil {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
}

func TestACheckThatCannotRunIsAnError(t *testing.T) {
	refused := errors.New("refused")
	if verdicts, err := JudgeAll(t.Context(), []Check{exits("G1", Plan, Outcome{}, refused)}); !errors.Is(err, refused) || len(verdicts) > 0 {
		t.Errorf("%v, %v", verdicts, err)
	}
}
