package query

import (
	"fmt"

	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/text/human"
	"github.com/codex-exporter/codex-exporter/pricing"
	"github.com/codex-exporter/codex-exporter/usage"
)

// checkReprice refuses a model that has no price now.
func (q *Query) checkReprice() error {
	if q.Reprice == "" {
		return nil
	}
	if _, priced := q.Prices.Rates(pricing.Query{Model: q.Reprice, Time: q.Now}); priced {
		return nil
	}
	var names []string
	for _, m := range q.Prices.Models() {
		names = append(names, m.Name)
	}
	return fmt.Errorf("--reprice is %q, which has no price; did you mean %s? 'codex-exporter prices' lists the models, and 'prices update' fetches new ones",
		q.Reprice, human.Nearest(q.Reprice, names))
}

// reprice prices a request's tokens as the model Reprice, at the same tier and on the same day.
// The request's provider and region say nothing about that model's.
func (q *Query) reprice(e *count.Entry) {
	as := usage.Request{Model: q.Reprice, Tier: e.Request.Tier}
	e.Rates, _ = count.RatesFor(q.Prices, &as, e.Time, pricedInput(e))
	if !e.Rates.Priced { // The model may be newer than the request.
		e.Rates, _ = count.RatesFor(q.Prices, &as, q.Now, pricedInput(e))
	}
	e.SetPrice()
	e.Miss.Cost = e.Rates.MissCost(e.Whole, e.Miss.Tokens)
}
