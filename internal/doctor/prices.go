package doctor

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/pricefile"
	"github.com/codex-exporter/codex-exporter/internal/query"
	"github.com/codex-exporter/codex-exporter/internal/text/human"
	"github.com/codex-exporter/codex-exporter/pricing"
	"github.com/codex-exporter/codex-exporter/usage"
)

// staleAfter is the age, in days, at which a price table is likely to lack models in use.
const staleAfter = 90

// holdings is what the ledger holds.
type holdings struct {
	all              query.Sum
	offers           query.Sums[query.Offer]
	sessions, agents query.Sums[string]
}

func (t *holdings) Reset() {
	*t = holdings{offers: query.Sums[query.Offer]{}, sessions: query.Sums[string]{}, agents: query.Sums[string]{}}
}

func (t *holdings) Add(sum *count.Sum) {
	t.all.AddSum(sum)
	t.agents.At(sum.Session.Agent).AddSum(sum)
	t.offers.At(query.Offer{Model: sum.Request.Model, Tier: sum.Request.Tier}).AddSum(sum)
	t.sessions.At(sum.Session.ID).AddSum(sum)
}

func (t *holdings) addEntry(e *count.Entry) {
	if e.Kind == usage.KindRequest {
		t.Add(new(count.SumOf(e)))
	}
}

// largestFirst describes each offer that has some tokens of a kind, with the reason that why gives.
func (t *holdings) largestFirst(tokens func(*query.Sum) (int64, bool), why func(query.Offer) string) (lines []string) {
	size := func(o query.Offer) int64 {
		n, _ := tokens(t.offers[o])
		return n
	}
	for _, o := range slices.SortedFunc(maps.Keys(t.offers), func(a, b query.Offer) int {
		return cmp.Or(cmp.Compare(size(b), size(a)), cmp.Compare(a.Model, b.Model), cmp.Compare(a.Tier, b.Tier))
	}) {
		if n, listed := tokens(t.offers[o]); listed {
			lines = append(lines, fmt.Sprintf("%s, %s tier: %s; %s", o.Model, o.Tier, human.Plural(n, "token"), why(o)))
		}
	}
	return lines
}

func unpriced(s *query.Sum) (int64, bool)  { return s.Unpriced, s.Unpriced > 0 || !s.SomePriced }
func estimated(s *query.Sum) (int64, bool) { return s.Estimated, s.Estimated > 0 }

// assumed leaves out what is listed as unpriced.
func assumed(s *query.Sum) (int64, bool) { return s.Fallback - s.Unpriced, s.Fallback > s.Unpriced }

func (e *Exam) checkPrices(t *holdings) check {
	c := check{name: "prices"}
	date := e.Prices.Date()
	age := max(int(e.Now.Sub(date).Hours()/24), 0)
	if f := c.add(OK, "The price table is from %s, %s ago", date.Format(time.DateOnly), human.Plural(age, "day")); age > staleAfter {
		f.Level, f.Advice = Warning, "Update codex-exporter, or refresh the prices with `codex-exporter prices update`."
	}
	if _, lacking := pricefile.Due(e.Config, e.Now); lacking {
		c.add(Warning, "prices_url has not been fetched, so its prices are not in force").Advice = "Run `codex-exporter prices update`; serve does that by itself."
	}
	c.addList(Warning, t.largestFirst(unpriced, e.whyUnpriced), "unpriced model", "whose tokens are counted, but are in no cost",
		"Run `codex-exporter prices update`. If the list lacks it, add the price to a file and pass that with --prices; `codex-exporter prices MODEL` shows the form. Reports then mend by themselves.")
	c.addList(Note, t.largestFirst(estimated, e.whyEstimated), "model", "priced by an estimate", "If you know the real rates, put them in a file for --prices.")
	c.addList(Note, t.largestFirst(assumed, func(query.Offer) string { return `labelled fallback="true"` }), "model",
		"assumed as a fallback, for logs that name none", "If those sessions used another model, set fallback_model.")
	c.addList(Warning, e.perTokenRates(), "model", "in the overlay with a rate of under a hundredth of a cent per million tokens",
		"If that is the price of one token, multiply it by 1,000,000.")
	c.addList(Warning, e.droppedLongContext(), "model", "whose entry in the overlay drops the built-in long-context rates, so that large requests cost too little",
		"For a discount, remove the entry and use adjustments, which keep every rate; see docs/prices.md. Otherwise give the entry its long_context.")
	if rules := e.Prices.Adjustments(); len(rules) > 0 && t.all.Requests > 0 && t.all.Custom == 0 {
		c.add(Warning, "No request is priced by the overlay's %s", human.Plural(len(rules), "adjustment")).Advice =
			"`codex-exporter report model --by provider` shows the names that a rule must match."
	}
	if t.all.Requests > 0 && t.all.Unpriced == 0 {
		c.add(OK, "Every request has a price")
	}
	return c
}

func (e *Exam) whyUnpriced(o query.Offer) string {
	switch o.Lack(e.Prices, e.Now) {
	case query.NoModelLogged:
		return "the log names no model"
	case query.NoModel:
		return "the table lacks this model"
	case query.NoTier:
		return "the table lacks this tier"
	case query.NoRate:
	}
	m, _ := e.Prices.Model(o.Model)
	return "the table has no such rate for " + m.Name + " on the days that it was used"
}

func (e *Exam) whyEstimated(o query.Offer) string {
	m, _ := e.Prices.Model(o.Model)
	if p := m.At(e.Now); p != nil && p.Estimate && p.PricedAs != "" {
		return "another model stands in, now " + p.PricedAs
	}
	if o.Tier == pricing.Standard {
		return "the table marks its rates as estimates"
	}
	return "rates are scaled from the standard tier"
}

func (e *Exam) perTokenRates() (places []string) {
	const hundredthOfACent = 100_000
	for _, m := range e.Prices.Models() {
		if m.Place != "" && slices.ContainsFunc(m.Periods, func(p pricing.Period) bool {
			rate := p.Tiers[pricing.Standard].Rates.Input
			return rate > 0 && rate < hundredthOfACent
		}) {
			places = append(places, m.Place+": "+m.Name)
		}
	}
	return places
}

// droppedLongContext lists the overlay's entries that have no long-context rates on a day when the built-in table has.
func (e *Exam) droppedLongContext() (places []string) {
	builtIn := pricing.Default()
	for _, m := range e.Prices.Models() {
		listed, known := builtIn.Model(m.Name)
		if m.Place == "" || !known {
			continue
		}
		dropped := func(day pricing.Period) bool {
			own := m.At(day.From)
			if own == nil || own.PricedAs != "" || own.Tiers[pricing.Standard].Above > 0 {
				return false
			}
			short, _ := builtIn.Rates(pricing.Query{Model: m.Name, Time: day.From})
			long, _ := builtIn.Rates(pricing.Query{Model: m.Name, Time: day.From, InputTokens: math.MaxInt64})
			return short != long
		}
		if slices.ContainsFunc(slices.Concat(m.Periods, listed.Periods), dropped) {
			places = append(places, m.Place+": "+m.Name)
		}
	}
	return places
}
