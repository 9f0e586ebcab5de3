package metrics

import (
	"testing"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/pricing"
	"github.com/codex-exporter/codex-exporter/usage"
)

func TestTheDearestSessionIsThatOfTheLastHour(t *testing.T) {
	now := instant("2026-10-01T12:00:00Z")
	var h lastHour
	publish := func(root string, ago time.Duration, dollars pricing.NanoUSD, retracts bool) {
		e := count.Entry{Event: usage.Event{Kind: usage.KindRequest, Time: now.Add(-ago), Session: &usage.Session{Root: root}}}
		e.Price = count.Charge{Priced: true, Cost: pricing.Cost{Output: dollars * 1e9}}
		h.add(&count.Publication{Entry: e, Retracts: retracts}, func() time.Time { return now })
	}
	publish("resumed", 2*time.Hour, 900, false)
	publish("resumed", time.Minute, 1, false)
	publish("corrected", time.Minute, 80, false)
	publish("corrected", time.Minute, 78, true)
	publish("runaway", 50*time.Minute, 40, false)
	publish("runaway", 0, 30, false)
	for _, want := range []struct {
		later   time.Duration
		root    string
		dollars float64
	}{{0, "runaway", 70}, {15 * time.Minute, "runaway", 30}, {62 * time.Minute, "", 0}} {
		if root, cost, _ := h.dearest(now.Add(want.later)); root != want.root || cost.USD() != want.dollars {
			t.Errorf("after %v: %q at $%v, want %+v", want.later, root, cost.USD(), want)
		}
	}
}
