package query

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/saturate"
	"github.com/codex-exporter/codex-exporter/internal/text/human"
	"github.com/codex-exporter/codex-exporter/pricing"
	"github.com/codex-exporter/codex-exporter/usage"
)

// Sum is the usage of some requests, at the current prices.
type Sum struct {
	Requests int64
	Tokens   usage.Tokens
	// Cost covers the priced tokens only.
	Cost pricing.NanoUSD
	// Unpriced, Estimated and Fallback count the tokens that have no price, an
	// estimated one, or an assumed model.
	Unpriced, Estimated, Fallback int64
	UnpricedModels                UnpricedModels
	// StandIn is the part of the Unpriced tokens that spends budgets all the same.
	StandIn StandIn
	// Custom counts the tokens whose price is from the user's price file.
	Custom int64
	// Credits is an estimate, and covers only the Credited tokens: those with a known rate.
	Credits  pricing.NanoCredits
	Credited int64
	// Missed counts the input tokens that could have come from the cache, and MissedCost what they cost beyond that.
	Missed     int64
	MissedCost pricing.NanoUSD
	// Added is set for a part of the context. It counts each token once, when a request first read it.
	Added int64
	// Unfinished counts the requests whose log may lack a part of the output.
	Unfinished int64
	// SomePriced says that some request has a price, even one of no tokens.
	SomePriced bool
	// First and Last are the times of the requests, in Unix milliseconds.
	First, Last int64
}

// Add adds an entry of usage.KindRequest.
func (s *Sum) Add(e *count.Entry) { s.add(e, e.Requests(), e.Time) }

// AddSum adds a sum of the ledger.
func (s *Sum) AddSum(sum *count.Sum) { s.add(&sum.Entry, sum.Requests(), sum.Last) }

func (s *Sum) add(e *count.Entry, requests int64, last time.Time) {
	one := Sum{Requests: requests, Tokens: e.Request.Tokens, Cost: e.Price.Cost.Total(), SomePriced: e.Price.Priced, First: e.Time.UnixMilli(), Last: last.UnixMilli()}
	one.Missed = e.Miss.Tokens
	one.MissedCost = e.Miss.Cost
	if !e.Price.Priced {
		one.Unpriced = one.Tokens.Total()
		one.UnpricedModels[0] = e.Request.Model
		one.StandIn = standInFor(e)
	}
	if e.Price.Estimate {
		one.Estimated = one.Tokens.Total()
	}
	if e.Rates.Custom {
		one.Custom = one.Tokens.Total()
	}
	if e.Rates.Credits.Known {
		one.Credits = e.Price.Cost.Credits
		one.Credited = one.Tokens.Total()
	}
	if e.Request.Fallback {
		one.Fallback = one.Tokens.Total()
	}
	if e.Request.Unfinished {
		one.Unfinished = one.Requests
	}
	s.Merge(&one)
}

// addShare adds a part of a request's tokens and cost, but no request.
func (s *Sum) addShare(e *count.Entry, share count.Share) {
	s.Added += share.Added
	s.Tokens.Input += share.Input
	s.Tokens.Output += share.Output
	s.Cost = saturate.Add(s.Cost, share.Cost)
	s.SomePriced = s.SomePriced || e.Price.Priced
	if !e.Price.Priced {
		s.Unpriced += share.Input + share.Output
	}
	if e.Request.Unfinished && share.Source == usage.SourceReply && share.Output > 0 {
		s.Unfinished += e.Requests()
	}
	if e.Price.Estimate {
		s.Estimated += share.Input + share.Output
	}
}

// Merge adds another sum.
func (s *Sum) Merge(t *Sum) {
	if s.Last == 0 || t.Last != 0 && t.First < s.First {
		s.First = t.First
	}
	s.Last = max(s.Last, t.Last)
	s.Requests += t.Requests
	s.Tokens = s.Tokens.Add(t.Tokens)
	s.Cost = saturate.Add(s.Cost, t.Cost)
	s.Unpriced += t.Unpriced
	s.UnpricedModels.merge(&t.UnpricedModels)
	s.StandIn.merge(t.StandIn)
	s.Estimated += t.Estimated
	s.Fallback += t.Fallback
	s.Unfinished += t.Unfinished
	s.Custom += t.Custom
	s.Credits = saturate.Add(s.Credits, t.Credits)
	s.Credited += t.Credited
	s.Added += t.Added
	s.Missed += t.Missed
	s.MissedCost = saturate.Add(s.MissedCost, t.MissedCost)
	s.SomePriced = s.SomePriced || t.SomePriced
}

// Priced reports whether Cost means anything: it does not if there are tokens, and none has a price.
func (s Sum) Priced() bool { return s.Unpriced == 0 || s.Unpriced < s.Tokens.Total() }

// TooLow reports whether Cost leaves something out: usage with no price, or output that a log lacks.
func (s Sum) TooLow() bool { return s.Unpriced > 0 || s.Unfinished > 0 }

// Price is the cost in words. Usage with no price never looks free: it is
// "unpriced", and a cost that is TooLow has a "+".
func (s Sum) Price() string {
	switch {
	case !s.Priced():
		return "unpriced"
	case s.TooLow():
		return human.USD(s.Cost, human.Cents) + "+"
	}
	return human.USD(s.Cost, human.Cents)
}

// MarkedPrice is Price, with a "~" in front if some of the rates are estimates.
func (s Sum) MarkedPrice() string {
	text := s.Price()
	if s.Estimated > 0 && strings.HasPrefix(text, "$") {
		return "~" + text
	}
	return text
}

// HitRate is the share of the input that came from the cache.
func (s Sum) HitRate() float64 {
	return float64(s.Tokens.CachedInput) / float64(max(s.Tokens.Input, 1))
}

// PriceBasis is a footer's sentence on whose prices the cost is at, without its full stop.
func (s Sum) PriceBasis() string {
	if s.Custom == 0 {
		return "Cost is the API list price of the usage, not an invoice"
	}
	return "Cost is not the list price: your price file sets or adjusts the rates of " + human.Plural(s.Custom, "token") + ". It is not an invoice"
}

// LastActive is the time of the latest request.
func (s Sum) LastActive() time.Time { return time.UnixMilli(s.Last) }

// Sums holds a sum for each key.
type Sums[K comparable] map[K]*Sum

// At returns a key's sum, which is new if need be.
func (s Sums[K]) At(key K) *Sum {
	sum := s[key]
	if sum == nil {
		sum = &Sum{}
		s[key] = sum
	}
	return sum
}

// Share is the usage under one value of a label.
type Share struct {
	Name string
	Sum
}

// Rank lists sums, the dearest first.
func Rank(sums Sums[string]) (shares []Share) {
	for name, sum := range sums {
		shares = append(shares, Share{name, *sum})
	}
	slices.SortFunc(shares, func(a, b Share) int { return cmp.Or(dearestFirst(&a.Sum, &b.Sum), cmp.Compare(a.Name, b.Name)) })
	return shares
}

func dearestFirst(a, b *Sum) int {
	return cmp.Or(cmp.Compare(b.Cost, a.Cost), cmp.Compare(b.Tokens.Total(), a.Tokens.Total()))
}
