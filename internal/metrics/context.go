package metrics

import (
	"cmp"

	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/query"
	"github.com/codex-exporter/codex-exporter/usage"
)

// contextCosts divides the cost by what filled the context.
type contextCosts struct {
	Cost, Retracted series[usage.Origin, counter]
}

// add takes a publication of usage.KindContext.
func (c *contextCosts) add(e *count.Publication) {
	costs := &c.Cost
	if e.Retracts {
		costs = &c.Retracted
	}
	for part := range e.Context.All {
		part.Name = cmp.Or(part.Name, e.ToolCall.Server)
		costs.at(part.Origin).add(part.Amount, e.Time)
	}
}

func (c *contextCosts) collect(b *Builder, o query.Origin) {
	for k, cost := range c.Cost {
		cost.collectUSD(b.Family("codex.usage.context.cost.usd"), o.Agent, o.Home, k.Source.String(), k.Name)
	}
	for k, cost := range c.Retracted {
		cost.collectUSD(b.Family("codex.usage.retracted.context.cost.usd"), o.Agent, o.Home, k.Source.String(), k.Name)
	}
}
