package pal_test

import (
	"context"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/b3ubot/b3u/pal"
)

// writing takes a second to write that many tokens, or as many as it may.
func writing(tokens int64) attemptFunc {
	return func(_ context.Context, req pal.Request, _ func(string)) (pal.Response, error) {
		time.Sleep(time.Second)
		out := min(tokens, req.Budget.MaxOutputTokens)
		return pal.Response{Text: "x", Truncated: out < tokens, Usage: pal.Usage{TokensIn: req.EstimateTokens(), TokensOut: out, Known: true}}, nil
	}
}

func call(t *testing.T, client *pal.Client, tokensIn int, meters ...*pal.Meter) error {
	_, err := client.Call(t.Context(), ask(strings.Repeat("word", tokensIn)), pal.CallOptions{Meters: meters})
	return err
}

func TestABudgetHalfSpentStaysHalfSpent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, _ := newClient(t, pal.ClientOptions{Prices: &pal.Prices{Input: 1000, Output: 4000}}, writing(250))
		for _, limit := range []pal.Limit{{Tokens: 1100}, {Cost: 2.6}} {
			before, after := pal.NewMeter(limit), pal.NewMeter(limit)
			if err := call(t, client, 250, before); err != nil {
				t.Fatal(err)
			}
			stored, err := json.Marshal(before.Spent())
			var restored pal.Spend
			if err := errors.Join(err, json.Unmarshal(stored, &restored)); err != nil {
				t.Fatal(err)
			}
			after.Add(restored)
			if first, second := call(t, client, 250, after), call(t, client, 250, after); first != nil || !errors.Is(second, pal.ErrBudget) {
				t.Errorf("%+v: got %v, then %v", limit, first, second)
			}
			if want := (pal.Spend{TokensIn: 500, TokensOut: 500, Cost: 2.5, TokensKnown: true, CostKnown: true, Charged: 1000}); after.Spent() != want {
				t.Errorf("%+v: spent %+v", limit, after.Spent())
			}
		}
	})
}

func TestACallWaitsForRoomThatOthersHold(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, _ := newClient(t, pal.ClientOptions{MaxOutputTokens: 1000}, writing(10))
		meter, start := pal.NewMeter(pal.Limit{Tokens: 2500}), time.Now()
		var wg sync.WaitGroup
		for range 6 {
			wg.Go(func() {
				if err := call(t, client, 10, meter); err != nil {
					t.Error(err)
				}
			})
		}
		if wg.Wait(); time.Since(start) != 3*time.Second || meter.Spent().Charged != 120 {
			t.Errorf("took %s and spent %+v; want two calls at a time", time.Since(start), meter.Spent())
		}
	})
}

func TestParallelCallsNeverOvershoot(t *testing.T) {
	for seed := range uint64(15) {
		synctest.Test(t, func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 1))
			client, _ := newClient(t, pal.ClientOptions{MaxOutputTokens: 900, Concurrency: random.IntN(5), Prices: &pal.Prices{Input: 3, Output: 15}}, writing(200+random.Int64N(600)))
			limit := pal.Limit{Tokens: 1000 + random.Int64N(3000), Cost: 0.01 + random.Float64()/30}
			meters := []*pal.Meter{pal.NewMeter(pal.Limit{Tokens: limit.Tokens}), pal.NewMeter(pal.Limit{Cost: limit.Cost})}
			var wg sync.WaitGroup
			for i := range 20 {
				size := 1 + random.IntN(400)
				wg.Go(func() {
					if err := call(t, client, size, meters[i%2], meters[1-i%2]); err != nil && !errors.Is(err, pal.ErrBudget) {
						t.Error(err)
					}
				})
			}
			wg.Wait()
			spent := meters[0].Spent()
			within := spent.Charged <= limit.Tokens && spent.Cost <= limit.Cost+1e-12
			usedUp := limit.Tokens-spent.Charged < 470 || limit.Cost-spent.Cost < 0.0022
			if !within || !usedUp || spent != meters[1].Spent() {
				t.Errorf("seed %d: spent %+v of %+v", seed, spent, limit)
			}
		})
	}
}

func TestWhoCutTheReply(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, _ := newClient(t, pal.ClientOptions{MaxOutputTokens: 400}, writing(500))
		meter := pal.NewMeter(pal.Limit{Tokens: 700})
		if reply, err := client.Call(t.Context(), ask("word"), pal.CallOptions{Meters: []*pal.Meter{meter}}); err != nil || !reply.Truncated {
			t.Errorf("cut by the provider's cap: got %+v, %v", reply, err)
		}
		if err := call(t, client, 1, meter); !errors.Is(err, pal.ErrBudget) || meter.Spent().Charged != 700 {
			t.Errorf("cut by the budget: got %v, and spent %+v", err, meter.Spent())
		}
	})
}

func TestUnknownUsageIsChargedAsAnEstimateAndStaysUnknown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, _ := newClient(t, pal.ClientOptions{Prices: &pal.Prices{Input: 1e6, Output: 1e6}}, stall)
		meter := pal.NewMeter(pal.Limit{})
		meter.Add(pal.Spend{TokensIn: 5, Cost: 5, Charged: 5, TokensKnown: true, CostKnown: true})
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := client.Call(ctx, ask("wordword"), pal.CallOptions{Meters: []*pal.Meter{meter}})
		if want := (pal.Spend{TokensIn: 5, Cost: 8, Charged: 8}); !errors.Is(err, context.DeadlineExceeded) || meter.Spent() != want {
			t.Errorf("got %v, and spent %+v", err, meter.Spent())
		}
	})
}
