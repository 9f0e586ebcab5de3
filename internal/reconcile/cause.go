package reconcile

import (
	"maps"
	"time"
)

// cause is a likely reason for a difference.
type cause struct{ name, text string }

var (
	atMidnight = cause{"midnight", "The day before or after differs by the opposite amount: a request ran over midnight UTC, or a clock is wrong."}
	otherModel = cause{"model", "Another model differs by the opposite amount, or a log names no model. The API may have served another than the one logged; see also fallback_model."}
	notLogged  = cause{"not_logged", "OpenAI has more: another machine, person or program uses the account, or logs were deleted before they were read, or never written. Export one project or key, or pass every machine's records."}
	notBilled  = cause{"not_billed", "We have more: a ChatGPT sign-in is not in the API's usage, nor is another organization's key, or a project that the export leaves out."}
	viaProxy   = cause{"provider", "Some of our requests went to a provider with a name of your own, which may not lead to this account. Try --where provider=openai."}
	openDay    = cause{"recent", "The day is today or yesterday, so one side may be older than the other. Export again."}
	inCache    = cause{"cache", "The tokens agree, but not how many were read from the cache or written to it. Older logs have no count of cache writes."}
	aggregated = cause{"aggregate", "Some of our usage comes from a stream that gives the sum of a turn, and no number of requests."}
	noUsage    = cause{"requests", "The tokens agree, but not the requests. One that reports no usage is in no log."}
	otherTier  = cause{"tier", "The tokens agree, but not their service tiers, so the cost differs. The API can serve another tier than was asked for; where logs name none, see assume_tier."}
)

// causesOf returns nothing if the two sides agree.
func (c *Comparison) causesOf(p *pair, now time.Time) (causes []cause) {
	d := p.difference()
	if d.tokens.Input != 0 || d.tokens.Output != 0 {
		return c.causesOfTokens(p, now)
	}
	if d.tokens.CachedInput != 0 || d.tokens.CacheWrite != 0 {
		causes = append(causes, inCache)
	}
	switch {
	case d.requests > 0 && p.hasAggregates:
		causes = append(causes, aggregated)
	case d.requests != 0:
		causes = append(causes, noUsage)
	}
	if len(p.theirTiers) > 0 && !maps.Equal(p.theirTiers, p.ourTiers) {
		causes = append(causes, otherTier)
	}
	return causes
}

func (c *Comparison) causesOfTokens(p *pair, now time.Time) (causes []cause) {
	if p.cancels(c.pairs[place{p.day - 1, p.model}]) || p.cancels(c.pairs[place{p.day + 1, p.model}]) {
		return []cause{atMidnight}
	}
	for model := range c.models {
		if p.cancels(c.pairs[place{p.day, model}]) {
			return []cause{otherModel}
		}
	}
	if p.difference().tokens.Total() > 0 {
		causes = append(causes, notLogged)
	} else {
		causes = append(causes, notBilled)
		if p.hasProxy {
			causes = append(causes, viaProxy)
		}
		if p.ours.Fallback > 0 {
			causes = append(causes, otherModel)
		}
	}
	if p.day >= utc.DayOf(now)-1 {
		causes = append(causes, openDay)
	}
	return causes
}

// cancels reports whether q, which may be nil, has just the tokens too many that p has too few.
func (p *pair) cancels(q *pair) bool {
	if q == nil {
		return false
	}
	both := p.difference().tokens.Add(q.difference().tokens)
	return both.Input == 0 && both.Output == 0
}

// stated is OpenAI's side. Where it has no usage at all, every count is known to be 0.
func (p *pair) stated() counts {
	if p.theirs == (counts{}) {
		return counts{hasRequests: true, hasCached: true, hasCacheWrite: true}
	}
	return p.theirs
}

func (p *pair) counted() counts {
	return counts{requests: p.ours.Requests, tokens: p.ours.Tokens, hasRequests: true, hasCached: true, hasCacheWrite: true}
}

// difference is OpenAI's side less ours. It is 0 in a count that the export lacks.
func (p *pair) difference() counts {
	d := p.stated()
	ours := p.counted()
	d.tokens.Input -= ours.tokens.Input
	d.tokens.Output -= ours.tokens.Output
	if d.hasRequests {
		d.requests -= ours.requests
	}
	if d.hasCached {
		d.tokens.CachedInput -= ours.tokens.CachedInput
	}
	if d.hasCacheWrite {
		d.tokens.CacheWrite -= ours.tokens.CacheWrite
	}
	return d
}
