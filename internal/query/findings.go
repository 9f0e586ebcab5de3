package query

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/pricing"
	"github.com/codex-exporter/codex-exporter/usage"
)

// The kinds of finding.
const (
	CacheMiss   = "cache_miss"
	Polling     = "polling"
	LongContext = "long_context"
	Fast        = "fast"
	Subagents   = "subagents"
)

// Finding is one thing that money went on. Its amount is measured from requests, and is no guess at savings.
type Finding struct {
	// Cause is set for a CacheMiss.
	Kind, Cause string
	// Title names the finding, and Advice is one sentence.
	Title, Advice string
	// Sum is the requests that it concerns, but Cost is only the part due to it: for a miss or a surcharge, the extra.
	Sum
}

// Name is the kind, and the cause if there is one: "polling", "cache_miss-idle".
func (f Finding) Name() string { return strings.TrimSuffix(f.Kind+"-"+f.Cause, "-") }

// FindFinding returns the finding of a Name, with no usage.
func FindFinding(name string) (Finding, error) {
	byName := map[string]Finding{}
	for key := range wording {
		f := newFinding(key, &Sum{})
		byName[f.Name()] = f
	}
	return byName[name], checkChoice("the finding", name, slices.Sorted(maps.Keys(byName)))
}

func newFinding(key findingKey, sum *Sum) Finding {
	return Finding{Kind: key.kind, Cause: key.cause, Title: wording[key].title, Advice: adviceOf(key, sum), Sum: *sum}
}

// MissCauseInWords ends the words "cache miss", as in "after a pause".
func MissCauseInWords(cause string) string {
	return strings.TrimPrefix(wording[findingKey{CacheMiss, cause}].title, "Cache misses ")
}

type findingKey struct{ kind, cause string }

var wording = map[findingKey]struct{ title, advice string }{
	{CacheMiss, "idle"}:       {"Cache misses after a pause", "The cache lapses after about 5 minutes, so answer sooner, or start a new session after a break."},
	{CacheMiss, "compaction"}: {"Cache misses after compaction", "A summarised context is read afresh, so start a new session for each new task."},
	{CacheMiss, "model"}:      {"Cache misses after a change of model", "Each model has its own cache, so choose the model before the context grows."},
	{CacheMiss, "settings"}:   {"Cache misses after a change of settings", "Changing the effort or tier drops the cache, so set both before the context grows."},
	{CacheMiss, "other"}:      {"Cache misses with no visible cause", "Look for tools or instructions that change during a session, though the provider also drops caches."},
	{Polling, ""}:             {"Requests that only waited", "Each poll sends the whole context again, so ask for longer waits, or run slow commands yourself."},
	{LongContext, ""}:         {"Surcharge for long context", "Past the model's threshold the whole request costs more, so compact or start anew before that."},
	{Fast, ""}:                {"Surcharge for the fast tier", "Use the standard tier for work that you are not waiting for."},
	{Subagents, ""}:           {"Subagents", "Each subagent pays for a context of its own, so spawn fewer, or give them a smaller model."},
}

// These replace the advice on pauses where the cache is written for an hour, by all requests or by some.
const (
	idleAdviceForLongCache  = "Your cache lapses after an hour, so compact before a longer break, or start a new session after it."
	idleAdviceForBothCaches = "Some of these caches lapse after minutes and some after an hour, so compact before a break, or start a new session after it."
)

// adviceOf returns the advice on a finding's requests.
func adviceOf(key findingKey, sum *Sum) string {
	long := sum.Tokens.CacheWriteLong
	readAfresh := sum.Tokens.Input - sum.Tokens.CachedInput
	switch {
	case key.cause != "idle" || long == 0:
		return wording[key].advice
	case long > readAfresh/10*9:
		return idleAdviceForLongCache
	}
	return idleAdviceForBothCaches
}

// findings sums requests by what can be said of them.
type findings struct{ sums Sums[findingKey] }

func newFindings() findings { return findings{Sums[findingKey]{}} }

// delegated is the sum for subagents. The caller adds to it, since which sessions are subagents depends on the question.
func (f findings) delegated() *Sum { return f.sums.At(findingKey{kind: Subagents}) }

func (f findings) add(e *count.Entry, prices *pricing.Table) {
	if e.Miss.Tokens > 0 {
		f.note(findingKey{CacheMiss, e.Miss.Cause}, e, e.Miss.Cost)
	}
	if e.Request.Polling {
		f.note(findingKey{kind: Polling}, e, e.Price.Cost.Total())
	}
	if !e.Price.Priced {
		return
	}
	r := e.Request
	if extra := surcharge(e, prices, &r, 0); extra > 0 {
		f.note(findingKey{kind: LongContext}, e, extra)
	}
	if r.Tier == pricing.Standard {
		return
	}
	r.Tier = pricing.Standard
	r.Model = strings.TrimSuffix(strings.TrimSuffix(r.Model, "-fast"), "-ultrafast") // Such a name would set the tier again.
	if extra := surcharge(e, prices, &r, pricedInput(e)); extra > 0 {
		f.note(findingKey{kind: Fast}, e, extra)
	}
}

// pricedInput is the size that chooses an entry's rates. A sum of requests has none.
func pricedInput(e *count.Entry) int64 {
	if e.Request.Aggregate {
		return 0
	}
	return e.Whole.Input
}

// surcharge is what an entry's tokens cost beyond the rates of a plainer request.
func surcharge(e *count.Entry, prices *pricing.Table, plain *usage.Request, input int64) pricing.NanoUSD {
	rates, _ := count.RatesFor(prices, plain, e.Time, input)
	if !rates.Priced || rates.Rates == e.Rates.Rates {
		return 0
	}
	return e.Rates.Cost(e.Request.Tokens).Total() - rates.Cost(e.Request.Tokens).Total()
}

func (f findings) note(key findingKey, e *count.Entry, amount pricing.NanoUSD) {
	var one Sum
	one.Add(e)
	one.Cost = amount
	f.sums.At(key).Merge(&one)
}

// list returns the findings, the largest first.
func (f findings) list() (list []Finding) {
	for key, sum := range f.sums {
		list = append(list, newFinding(key, sum))
	}
	slices.SortFunc(list, func(a, b Finding) int { return cmp.Or(dearestFirst(&a.Sum, &b.Sum), cmp.Compare(a.Title, b.Title)) })
	return list
}
