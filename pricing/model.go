package pricing

import (
	"cmp"
	"time"
)

// Standard is the tier of a request that asked for no other.
const Standard = "standard"

// Model is a table's entry for one name. Its slices and maps belong to the
// table, and must not be changed.
type Model struct {
	Name string
	// Place is the "file:line" of an entry from an overlay; empty for a built-in one.
	Place string
	// Periods are in order of time, and there is at least one.
	Periods []Period
}

// Period is a model's prices from one day until the next period begins.
type Period struct {
	// From is 00:00 UTC of the first day; zero for "since launch".
	From         time.Time
	Source, Note string
	// PricedAs names the model whose prices apply. Tiers is then empty.
	PricedAs string
	// Estimate marks all of the period's rates as estimates.
	Estimate bool
	// Tiers holds the tiers that have rates of their own, Standard among them.
	Tiers map[string]Tier
}

// Tier is the rates of one service tier.
type Tier struct {
	Rates Rates
	// LongContext holds for the whole of a request with more input tokens than
	// Above. Above is 0 when the tier states no such rates.
	LongContext Rates
	Above       int64
}

// At returns the period in force at t, or nil before the first.
func (m *Model) At(t time.Time) *Period {
	for i := len(m.Periods) - 1; i >= 0; i-- {
		if p := &m.Periods[i]; p.From.IsZero() || !t.Before(p.From) {
			return p
		}
	}
	return nil
}

func (t *Tier) isLong(inputTokens int64) bool { return t.Above > 0 && inputTokens > t.Above }

func (t *Tier) rates(inputTokens int64) Rates {
	if t.isLong(inputTokens) {
		return t.LongContext
	}
	return t.Rates
}

// rates also returns the size above which the long-context rates begin.
func (p *Period) rates(tier string, inputTokens int64, multipliers map[string]int64) (_ Rates, above int64, ok bool) {
	standard := p.Tiers[Standard]
	if tier == Standard || tier == "" {
		return standard.rates(inputTokens), standard.Above, true
	}
	own, ok := p.Tiers[tier]
	switch {
	case !ok:
		multiplier, ok := multipliers[tier]
		r := standard.rates(inputTokens).times(multiplier)
		r.Estimate = true
		return r, standard.Above, ok
	case own.Above == 0 && standard.isLong(inputTokens):
		return own.Rates.scaled(standard.LongContext, standard.Rates), standard.Above, true
	}
	return own.rates(inputTokens), cmp.Or(own.Above, standard.Above), true
}
