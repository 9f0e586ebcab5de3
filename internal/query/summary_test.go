package query

import (
	"testing"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/config"
	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/pricing"
	"github.com/codex-exporter/codex-exporter/usage"
)

func TestSummaryMovesWithTheLocalCalendar(t *testing.T) {
	// On 6 September 2026 Chile's clocks go from 00:00 straight to 01:00, at 04:00 UTC.
	c := config.Default()
	if err := c.Timezone.UnmarshalText([]byte("America/Santiago")); err != nil {
		t.Fatal(err)
	}
	change := time.Date(2026, 9, 6, 4, 0, 0, 0, time.UTC)
	now := change.Add(time.Hour)
	totals := NewSpending(&c, func() time.Time { return now })
	spend := func(at time.Time, id, model string, cost pricing.NanoUSD) {
		totals.Add(new(count.SumOf(&count.Entry{
			Event: usage.Event{Kind: usage.KindRequest, Time: at, Session: &usage.Session{Agent: "codex", ID: id, Root: "main"}, Request: usage.Request{Model: model, Tokens: usage.Tokens{Output: 1}}},
			Price: count.Charge{Priced: true, Cost: pricing.Cost{Output: cost}},
		})))
	}
	spend(change, "main", "a", 1)
	spend(change.Add(-time.Second), "subagent", "b", 10)
	spend(change.AddDate(0, 0, -29), "main", "b", 100)
	spend(change.AddDate(0, 0, -29).Add(-time.Second), "main", "a", 1000)

	s := totals.Summary()
	if s.Today.Cost != 1 || !s.Today.Start.Equal(change) || s.Today.End.Sub(s.Today.Start) != 23*time.Hour {
		t.Errorf("today is %+v", s.Today)
	}

	now = now.AddDate(0, 0, 1) // A Monday, with no new entry.
	if s = totals.Summary(); s.Today.Cost != 0 || s.Week.Cost != 0 || s.Month.Cost != 11 {
		t.Errorf("a day later: %+v", s.Spend)
	}
}
