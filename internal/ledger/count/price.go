package count

import (
	"time"

	"github.com/codex-exporter/codex-exporter/internal/saturate"
	"github.com/codex-exporter/codex-exporter/pricing"
	"github.com/codex-exporter/codex-exporter/usage"
)

// Rates are the prices that apply to one request; see pricing.Quote.
type Rates struct {
	pricing.Rates
	Priced    bool
	WebSearch pricing.NanoUSD
	Credits   pricing.CreditRates
	Custom    bool
}

// Charge is the cost of an entry. All of it is zero for unpriced usage.
type Charge struct {
	Priced bool
	// Estimate marks rates from a default multiplier or a stand-in model.
	Estimate bool
	// Cost is what the entry adds, and Whole the cost of Entry.Whole.
	Cost  pricing.Cost
	Whole pricing.NanoUSD
}

// RatesFor returns a request's rates, and its tier, which a name such as gpt-5.5-fast can set.
// inputTokens is 0 for a sum of several requests.
func RatesFor(prices *pricing.Table, r *usage.Request, at time.Time, inputTokens int64) (Rates, string) {
	return new(lastQuote).ratesFor(prices, r, at, inputTokens)
}

// lastQuote is a cache: nearly every request has the rates of the one before.
type lastQuote struct {
	query pricing.Query
	rates Rates
	tier  string
	above int64
	known bool
}

func (l *lastQuote) ratesFor(prices *pricing.Table, r *usage.Request, at time.Time, inputTokens int64) (Rates, string) {
	const secondsPerDay = 24 * 60 * 60
	was := &l.query
	sameNames := l.known && r.Model == was.Model && r.Tier == was.Tier && r.Provider == was.Provider && r.Region == was.Region
	sameDay := at.Unix()/secondsPerDay == was.Time.Unix()/secondsPerDay
	sameSize := (inputTokens > l.above) == (was.InputTokens > l.above)
	if !sameNames || !sameDay || !sameSize {
		l.query = pricing.Query{Model: r.Model, Tier: r.Tier, Time: at, InputTokens: inputTokens, Provider: r.Provider, Region: r.Region}
		q, priced := prices.Quote(l.query)
		l.rates = Rates{Rates: q.Rates, Priced: priced, WebSearch: q.WebSearch, Credits: q.Credits, Custom: q.Custom}
		l.tier, l.above = q.Tier, q.Above
		l.known = true
	}
	return l.rates, l.tier
}

// Charge prices the tokens of a request of which a part was counted before.
func (r *Rates) Charge(whole, before usage.Tokens) Charge {
	if !r.Priced {
		return Charge{}
	}
	cost := r.costWithCredits(whole)
	c := Charge{Priced: true, Estimate: r.Estimate, Cost: cost, Whole: cost.Total()}
	if before != (usage.Tokens{}) {
		c.Cost = cost.Beyond(r.costWithCredits(before))
	}
	return c
}

func (r *Rates) costWithCredits(t usage.Tokens) pricing.Cost {
	cost := r.Cost(t)
	if r.Credits.Known {
		cost.Credits = r.Credits.Credits(t)
	}
	return cost
}

// SetPrice prices the tokens and the searches that an entry adds, at its Rates.
func (e *Entry) SetPrice() {
	e.Price = e.Rates.Charge(e.Whole, e.Whole.Beyond(e.Request.Tokens))
	if e.Request.WebSearches > 0 {
		e.Price.Cost.WebSearch = e.Rates.WebSearch.Times(e.Request.WebSearches)
		e.Price.Whole = saturate.Add(e.Price.Whole, e.Price.Cost.WebSearch)
	}
}
