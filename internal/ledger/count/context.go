package count

import (
	"cmp"

	"github.com/codex-exporter/codex-exporter/internal/saturate"
	"github.com/codex-exporter/codex-exporter/pricing"
	"github.com/codex-exporter/codex-exporter/usage"
)

// Share is a part of a request's tokens and cost that has one origin.
type Share struct {
	usage.Origin
	// Added is the part of Input that no earlier request read.
	Added, Input, Output int64
	Cost                 pricing.NanoUSD
}

// Divide gives visit the shares of a request. They add up to its tokens and to the given cost exactly.
// An origin can have several. The cached tokens are the oldest ones, and those written to the cache come next.
func (e *Entry) Divide(cost pricing.Cost, visit func(Share)) {
	t := e.Request.Tokens
	prices := inputPrices(t, cost, &e.Rates)
	// The parts add up to the input already, unless the entry is a growth or a later line corrected its count.
	scale := saturate.Shares{Amount: t.Input}
	var thinking int64
	inputs := make([]usage.Part, 0, 32)
	for p := range e.Context.All {
		if p.Stage == usage.Produced {
			thinking = min(p.Amount, 1000)
		} else {
			scale.Weight = saturate.Add(scale.Weight, p.Amount)
			inputs = append(inputs, p)
		}
	}
	for _, p := range inputs {
		share := Share{Origin: p.Origin, Input: scale.Next(p.Amount)}
		share.Cost = prices.next(share.Input)
		if p.Stage == usage.Added {
			share.Added = share.Input
		}
		visitAny(share, visit)
	}
	visitAny(Share{Input: scale.Amount, Cost: prices.rest()}, visit)

	reasoning := min(cmp.Or(t.Reasoning, t.Output*thinking/1000), t.Output)
	output := saturate.Shares{Amount: int64(cost.Output), Weight: t.Output}
	visitAny(Share{Origin: usage.Origin{Source: usage.SourceReasoning}, Output: reasoning, Cost: pricing.NanoUSD(output.Next(reasoning))}, visit)
	visitAny(Share{Origin: usage.Origin{Source: usage.SourceReply}, Output: t.Output - reasoning, Cost: pricing.NanoUSD(output.Amount)}, visit)
	visitAny(Share{Origin: usage.Origin{Source: usage.SourceWebSearch}, Cost: cost.WebSearch}, visit)
}

func visitAny(share Share, visit func(Share)) {
	if share.Input != 0 || share.Output != 0 || share.Cost != 0 {
		visit(share)
	}
}

// stretches has the cost and the tokens of each stretch of an input that has one price, the oldest first.
type stretches [4]saturate.Shares

func inputPrices(t usage.Tokens, cost pricing.Cost, rates *Rates) stretches {
	long := cost.CacheWrite
	if t.CacheWriteLong < t.CacheWrite {
		alone := usage.Tokens{Input: t.CacheWriteLong, CacheWrite: t.CacheWriteLong, CacheWriteLong: t.CacheWriteLong}
		long = min(long, rates.Cost(alone).CacheWrite)
	}
	return stretches{
		{Amount: int64(cost.CachedInput), Weight: t.CachedInput},
		{Amount: int64(long), Weight: t.CacheWriteLong},
		{Amount: int64(cost.CacheWrite - long), Weight: t.CacheWrite - t.CacheWriteLong},
		{Amount: int64(cost.UncachedInput), Weight: t.UncachedInput()},
	}
}

// next returns the cost of the next tokens.
func (s *stretches) next(tokens int64) (cost pricing.NanoUSD) {
	for i := 0; i < len(s) && tokens > 0; i++ {
		here := max(min(tokens, s[i].Weight), 0)
		cost = saturate.Add(cost, pricing.NanoUSD(s[i].Next(here)))
		tokens -= here
	}
	return cost
}

func (s *stretches) rest() (cost pricing.NanoUSD) {
	for i := range s {
		cost = saturate.Add(cost, pricing.NanoUSD(s[i].Amount))
	}
	return cost
}

// contextIndex has the contexts that facts give to other facts.
type contextIndex struct {
	// amended are from facts of usage.KindContext, and lent from other records of a request that Grows.
	amended, lent map[contextID]usage.Context
}

type contextID struct {
	session string
	key     uint64
}

func (x *contextIndex) preview(fact *usage.Event) {
	if fact.Context == "" {
		return
	}
	if x.amended == nil {
		x.amended, x.lent = map[contextID]usage.Context{}, map[contextID]usage.Context{}
	}
	if fact.Kind == usage.KindContext {
		x.amended[contextID{fact.Session.ID, uint64(fact.Amends)}] = fact.Context
	} else if Grows(fact) {
		x.lent[contextID{fact.Session.ID, fact.Key}] = fact.Context
	}
}

// of returns the context that a request should have.
func (x *contextIndex) of(fact *usage.Event) usage.Context {
	if x.amended == nil {
		return fact.Context
	}
	id := contextID{fact.Session.ID, fact.Key}
	return cmp.Or(x.amended[id], fact.Context, x.lent[id])
}
