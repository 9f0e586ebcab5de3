package metrics

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/pricing"
	"github.com/codex-exporter/codex-exporter/usage"
)

// lastHour has what each session, with its subagents, has cost in each recent minute. It goes by the times of the
// requests. A store cannot work that out from counters: it sees a new session first with all that it has cost so far.
type lastHour struct {
	Costs map[sessionMinute]pricing.NanoUSD
}

type sessionMinute struct {
	Root string
	// Minute counts from the Unix epoch.
	Minute int64
}

func minuteOf(t time.Time) int64 { return t.Unix() / 60 }

func (h *lastHour) add(e *count.Publication, now func() time.Time) {
	if e.Kind != usage.KindRequest || !e.Price.Priced || now().Sub(e.Time) > time.Hour {
		return
	}
	if h.Costs == nil {
		h.Costs = map[sessionMinute]pricing.NanoUSD{}
	}
	cost := e.Price.Cost.Total()
	if e.Retracts {
		cost = -cost
	}
	h.Costs[sessionMinute{e.Session.Root, minuteOf(e.Time)}] += cost
}

// dearest returns the session that has cost most, if any has made a priced request. It also drops the minutes that have passed.
func (h *lastHour) dearest(now time.Time) (root string, cost pricing.NanoUSD, found bool) {
	bySession := map[string]pricing.NanoUSD{}
	for key, cost := range h.Costs {
		switch {
		case key.Minute < minuteOf(now.Add(-time.Hour)):
			delete(h.Costs, key)
		case key.Minute <= minuteOf(now.Add(activeFor)): // The clock of a container can be a little ahead.
			bySession[key.Root] += cost
		}
	}
	if len(bySession) == 0 {
		return "", 0, false
	}
	root = slices.MaxFunc(slices.Sorted(maps.Keys(bySession)), func(a, b string) int { return cmp.Compare(bySession[a], bySession[b]) })
	return root, max(bySession[root], 0), true
}

func (t *Totals) collectDearestSessions(b *Builder, now time.Time) {
	for o, h := range t.homes {
		if root, cost, found := h.LastHour.dearest(now); found && t.config.Metrics.Sessions > 0 {
			b.Family("codex.usage.dearest_session.cost.usd").Set(cost.USD(), o.Agent, o.Home, root)
		}
	}
}
