package metrics

import (
	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/query"
)

type missKey struct{ Model, Cause string }

type missSums struct{ Tokens, Cost counter }

type pollingSums struct{ Requests, Cost counter }

// addWaste counts cache misses, and requests that only waited.
func (l *lifetime) addWaste(e *count.Publication) {
	if e.Miss.Tokens > 0 {
		missed := l.Misses.at(missKey{e.Request.Model, e.Miss.Cause})
		missed.Tokens.add(e.Miss.Tokens, e.Time)
		if e.Price.Priced {
			missed.Cost.add(int64(e.Miss.Cost), e.Time)
		}
	}
	if e.Request.Polling {
		polling := l.Polling.at(e.Request.Model)
		polling.Requests.add(e.Requests(), e.Time)
		if e.Price.Priced {
			polling.Cost.add(int64(e.Price.Cost.Total()), e.Time)
		}
	}
}

func (l *lifetime) collectWaste(b *Builder, o query.Origin) {
	for k, missed := range l.Misses {
		missed.Tokens.collect(b.Family("codex.usage.cache_missed.tokens"), o.Agent, o.Home, k.Model, k.Cause)
		missed.Cost.collectUSD(b.Family("codex.usage.cache_missed.cost.usd"), o.Agent, o.Home, k.Model, k.Cause)
	}
	for model, polling := range l.Polling {
		polling.Requests.collect(b.Family("codex.usage.polling.requests"), o.Agent, o.Home, model)
		polling.Cost.collectUSD(b.Family("codex.usage.polling.cost.usd"), o.Agent, o.Home, model)
	}
}
