package ledger

import (
	"maps"
	"slices"
	"time"

	"github.com/codex-exporter/codex-exporter/usage"
)

// limitsHeld bounds the rate limits that wait for a newer reading.
const limitsHeld = 16

// batch turns the events of one log into chunks, leaving out what the log has booked.
type batch struct {
	keys *keySet
	// undated gives the time of an event that has none.
	undated func() time.Time
	// everyLimit keeps each reading of a rate limit, not just the newest.
	everyLimit bool

	facts    factWriter
	streamed bool
	spawned  []*usage.Session
	skips    map[string]int64
	limits   []usage.Event
	// growing is the last request under a global key, kept back in case it comes again larger.
	growing usage.Event
}

// chunk is the facts from one stretch of one log.
type chunk struct {
	facts    []byte
	streamed bool
	// spawned are subagents that name their parent, but not their root.
	spawned []*usage.Session
}

func (b *batch) add(e *usage.Event) {
	if e.Time.IsZero() {
		dated := *e
		dated.Time, e = b.undated(), &dated
	}
	switch {
	case e.Kind == usage.KindContent:
	case e.Kind == usage.KindSession, e.Kind == usage.KindRateLimit && b.everyLimit:
		b.write(e, 0)
	case e.Kind == usage.KindRateLimit:
		b.holdLimit(e)
	case e.Kind == usage.KindRequest && e.Scope == usage.Global:
		b.holdRequest(e)
	default:
		b.book(e)
	}
}

func (b *batch) book(e *usage.Event) {
	if key, isNew := b.keys.meet(e); isNew {
		b.write(e, key)
	} else if e.Scope == usage.Numbered {
		b.facts.echo(key)
	}
}

func (b *batch) write(e *usage.Event, key uint64) {
	if s := e.Session; s != b.facts.session {
		b.streamed = b.streamed || s.Streamed
		if s.Root == "" && s.Parent != "" && s.Role != usage.RoleMain {
			b.spawned = append(b.spawned, s)
		}
	}
	b.facts.event(e, key)
}

func (b *batch) holdRequest(e *usage.Event) {
	// An aggregate that grew is more requests, made at another time.
	if held := &b.growing; held.Session != nil && held.Key == e.Key && held.Request.Partial && !e.Request.Aggregate {
		tokens := held.Request.Tokens.Add(e.Request.Tokens.Beyond(held.Request.Tokens))
		held.Request = e.Request
		held.Request.Tokens = tokens
	} else {
		b.releaseRequest()
		b.growing = *e
	}
	if !e.Request.Partial {
		b.releaseRequest()
	}
}

func (b *batch) releaseRequest() {
	if b.growing.Session != nil {
		b.book(&b.growing)
		b.growing.Session = nil
	}
}

// holdLimit keeps the newest reading of each limit. Readings that report different parts do not replace each other.
func (b *batch) holdLimit(e *usage.Event) {
	l := &e.RateLimit
	for i := range b.limits {
		held := &b.limits[i]
		if h := &held.RateLimit; h.Limit == l.Limit && h.HasCredits == l.HasCredits && h.Plan == l.Plan && HasWindows(h) == HasWindows(l) {
			if !e.Time.Before(held.Time) {
				held.Time, held.Session, held.RateLimit = e.Time, e.Session, *l
			}
			return
		}
	}
	if len(b.limits) == limitsHeld {
		b.releaseLimits()
	}
	b.limits = append(b.limits, *e)
}

func (b *batch) releaseLimits() {
	slices.SortStableFunc(b.limits, func(x, y usage.Event) int { return x.Time.Compare(y.Time) })
	for i := range b.limits {
		b.write(&b.limits[i], 0)
	}
	b.limits = b.limits[:0]
}

// HasWindows reports whether a reading says anything about the quota itself.
func HasWindows(l *usage.RateLimit) bool { return l.Windows[0].Length > 0 || l.Windows[1].Length > 0 }

func (b *batch) skip(reason string) {
	if b.skips == nil {
		b.skips = map[string]int64{}
	}
	b.skips[reason]++
}

// seal ends a chunk. It has no facts if nothing was new.
func (b *batch) seal() chunk {
	b.releaseRequest()
	b.releaseLimits()
	if len(b.skips) > 0 {
		for _, reason := range slices.Sorted(maps.Keys(b.skips)) {
			b.facts.skipped(reason, b.skips[reason])
		}
		clear(b.skips)
	}
	if len(b.facts.data) == 0 {
		return chunk{}
	}
	c := chunk{facts: b.facts.seal(), streamed: b.streamed, spawned: b.spawned}
	b.streamed, b.spawned = false, nil
	return c
}
