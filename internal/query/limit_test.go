package query

import (
	"testing"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/config"
	"github.com/codex-exporter/codex-exporter/pricing"
	"github.com/codex-exporter/codex-exporter/usage"
)

func TestABudgetIsSpentFromItsLastNanoDollar(t *testing.T) {
	for _, c := range []struct {
		budget float64
		cost   pricing.NanoUSD
		spent  bool
	}{{0.3, 299_999_999, false}, {0.3, 300_000_000, true}, {0, 5e12, false}, {1e-12, 0, false}, {1e30, 5e12, false}} {
		if got := NewBudget("", "it", c.budget, Sum{Cost: c.cost}).Spent(); got != c.spent {
			t.Errorf("%d of $%g: spent is %v", c.cost, c.budget, got)
		}
	}
}

func TestABudgetNamesUsageThatHasNoPrice(t *testing.T) {
	used := Sum{Tokens: usage.Tokens{Input: 12_000}, Unpriced: 12_000}
	got := NewBudget("", "the budget", 2, used).Describe(time.Now())
	if want := "The budget is at 0%: unpriced of $2.00, not counting 12k tokens that have no price. " + pricing.Advice(); got != want {
		t.Errorf("got %q", got)
	}
}

func TestAWindowIsSpentFromItsReserveUntilItResets(t *testing.T) {
	now := time.Date(2026, 7, 1, 12, 0, 0, 0, time.UTC)
	soon := now.Add(time.Minute)
	for name, c := range map[string]struct {
		reserve float64
		quota   Quota
		spent   bool
	}{
		"above the reserve":        {7, Quota{Used: 0.92, ResetsAt: soon}, false},
		"at the reserve":           {7, Quota{Used: 0.93, ResetsAt: soon}, true},
		"no reserve":               {0, Quota{Used: 1, ResetsAt: soon}, false},
		"reset":                    {7, Quota{Used: 1, ResetsAt: now}, false},
		"no reset time, and new":   {7, Quota{Used: 1, Length: 5 * time.Hour, ObservedAt: now.Add(-4 * time.Hour)}, true},
		"no reset time, and stale": {7, Quota{Used: 1, Length: 5 * time.Hour, ObservedAt: now.Add(-5 * time.Hour)}, false},
	} {
		s := Summary{Now: now, Budgets: config.Budgets{QuotaReserve: c.reserve}, Homes: []Home{{Quotas: []Quota{c.quota}}}}
		if got := s.Limits()[0].Spent(); got != c.spent {
			t.Errorf("%s: spent is %v", name, got)
		}
	}
}
