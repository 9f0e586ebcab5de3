package pricing

import (
	"slices"
	"strings"
	"time"
)

// Query describes a request.
type Query struct {
	// Model is the name in the log. An empty Tier is Standard.
	Model, Tier string
	Time        time.Time
	// InputTokens includes cached tokens. It is 0 for a sum of several
	// requests, which never gets the long-context rates.
	InputTokens int64
	// Provider and Region are as logged, and may be empty.
	Provider, Region string
}

// Quote is all the prices that apply to a request.
type Quote struct {
	Rates Rates
	// Tier is the query's, or the one that the model's name asks for, as gpt-5.5-fast does.
	Tier string
	// WebSearch is the fee for one search.
	WebSearch NanoUSD
	Credits   CreditRates
	// Custom says that an overlay has set or adjusted the prices, so that they may not be the list's.
	Custom bool
	// Above is the Tier.Above that chose the rates, or 0. A query that differs only in its time of the
	// day (UTC), and in InputTokens on the same side of Above, gets the same quote.
	Above int64
}

// Rates returns the token rates for a request, or false if it is unpriced. It
// allocates only to read a built-in entry, the first time that one is needed.
func (t *Table) Rates(q Query) (Rates, bool) {
	var quote Quote
	var names chain
	priced := t.price(&q, &quote, &names)
	return quote.Rates, priced
}

// Quote is Rates, with the fees and the credits. Of an unpriced request it gives only the tier.
func (t *Table) Quote(q Query) (quote Quote, priced bool) {
	var names chain
	priced = t.price(&q, &quote, &names)
	if priced {
		quote.Credits = t.creditRates(names.models[:names.same], quote.Tier, q.Time)
	}
	return quote, priced
}

// chain is the entries that lead from a logged name to its rates.
type chain struct {
	models [maxAliasChain + 1]*Model
	length int
	// same is how many of them are names of the logged model. The rest stand in for it.
	same int
}

func (t *Table) price(q *Query, quote *Quote, names *chain) bool {
	priced := t.listPrice(q, quote, names)
	for i := range t.adjustments {
		a := &t.adjustments[i]
		if a.matches(q, names.models[:names.length]) {
			return a.apply(quote, priced)
		}
	}
	return priced
}

// listPrice follows a name to its rates, and adds the surcharges.
func (t *Table) listPrice(q *Query, quote *Quote, names *chain) bool {
	quote.Tier = q.Tier
	name := q.Model
	regional := q.Region != "" && strings.EqualFold(q.Region, "us")
	custom := t.customSurcharges
	estimate := false
	for i := range names.models {
		m, marks := t.find(name)
		if m == nil {
			break
		}
		names.models[i] = m
		names.length++
		if !estimate {
			names.same++
		}
		if marks.tier != "" && (quote.Tier == "" || quote.Tier == Standard) {
			quote.Tier = marks.tier
		}
		p := m.At(q.Time)
		if p == nil {
			break
		}
		regional = regional || marks.regional
		estimate = estimate || p.Estimate
		custom = custom || m.Place != "" && !p.From.Before(t.customFrom[m])
		if p.PricedAs != "" {
			name = p.PricedAs
			continue
		}
		r, above, ok := p.rates(quote.Tier, q.InputTokens, t.multipliers)
		if !ok {
			break
		}
		if regional && !slices.Contains(t.surcharges.regionalExcept, m.Name) {
			r = r.times(t.surcharges.regional)
		}
		quote.Custom = custom || r.Estimate && slices.Contains(t.customTiers, quote.Tier)
		quote.Rates = r
		quote.Rates.Estimate = r.Estimate || estimate
		quote.WebSearch = t.surcharges.webSearch
		quote.Above = above
		return true
	}
	return false
}
