package piece

import (
	"math/bits"

	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/text/label"
	"github.com/codex-exporter/codex-exporter/usage"
)

// changes has the fields in which a record differs from the last one. Noting a field makes it the last.
type changes struct {
	// numbers and texts have a bit for each tag.
	numbers, texts uint64
	flags          bool
	by             [32]int64
}

func (c *changes) number(tag uint, now int64, last *int64) {
	if now != *last {
		c.numbers |= 1 << tag
		c.by[tag] = now - *last
		*last = now
	}
}

func (c *changes) text(tag uint, now string, last *string) {
	// Most are empty, and comparing even those is a call.
	if len(now)|len(*last) != 0 && now != *last {
		c.texts |= 1 << tag
		*last = now
	}
}

func (c *changes) flag(now bool, last *bool) {
	if now != *last {
		c.flags = true
		*last = now
	}
}

// ofFields notes a record of any kind.
func (c *changes) ofFields(now, last *fields) {
	for tag, n := range now.numbers {
		c.number(uint(tag), *n, last.numbers[tag])
	}
	for tag, text := range now.texts {
		c.text(uint(tag), *text, last.texts[tag])
	}
	for tag, flag := range now.flags {
		c.flag(*flag, last.flags[tag])
	}
}

// write stores the changes, and forgets them.
func (c *changes) write(w *Writer, last *fields) {
	w.Uint(c.numbers<<numbersShift | bit(c.texts != 0)*hasTexts | bit(c.flags)*hasFlags)
	for tags := c.numbers; tags != 0; tags &= tags - 1 {
		w.Int(c.by[bits.TrailingZeros64(tags)])
	}
	if c.flags {
		var flags uint64
		for tag, flag := range last.flags {
			flags |= bit(*flag) << tag
		}
		w.Uint(flags)
	}
	if c.texts != 0 {
		w.Uint(c.texts)
	}
	for tags := c.texts; tags != 0; tags &= tags - 1 {
		if text := last.texts[bits.TrailingZeros64(tags)]; text == last.long {
			w.Text(*text)
		} else {
			w.Text(label.Clean(*text))
		}
	}
	c.numbers, c.texts, c.flags = 0, 0, false
}

// The rest is ofFields written out for the kinds that nearly all records are of, which saves
// a third of the time that encoding takes. A test holds that the two agree.

func (c *changes) ofRequest(e *usage.Event, tokens *usage.Tokens, last *values) {
	now, was := &e.Request, &last.Request
	c.number(0, e.Time.UnixMilli(), &last.millis)
	c.number(1, tokens.Input, &was.Tokens.Input)
	c.number(2, tokens.CachedInput, &was.Tokens.CachedInput)
	c.number(3, tokens.Output, &was.Tokens.Output)
	c.number(4, tokens.Reasoning, &was.Tokens.Reasoning)
	c.number(5, tokens.CacheWrite, &was.Tokens.CacheWrite)
	c.number(6, tokens.CacheWriteLong, &was.Tokens.CacheWriteLong)
	c.number(7, int64(e.Scope), &last.scopes[usage.KindRequest])
	c.number(8, now.ContextWindow, &was.ContextWindow)
	c.number(9, now.ContextUsed, &was.ContextUsed)
	c.number(10, now.WebSearches, &was.WebSearches)
	c.text(0, e.TurnID, &last.TurnID)
	c.text(1, now.Model, &was.Model)
	c.text(2, now.Tier, &was.Tier)
	c.text(3, now.Effort, &was.Effort)
	c.text(4, now.Provider, &was.Provider)
	c.text(5, now.Region, &was.Region)
	c.text(6, string(now.Tags), (*string)(&was.Tags))
	c.flag(now.Fallback, &was.Fallback)
	c.flag(now.Aggregate, &was.Aggregate)
	c.flag(now.Partial, &was.Partial)
	c.flag(now.Polling, &was.Polling)
	c.flag(now.Unfinished, &was.Unfinished)
	c.flag(now.Pass, &was.Pass)
	c.flag(now.TierConfigured, &was.TierConfigured)
	c.flag(now.WeakID, &was.WeakID)
}

func (c *changes) ofToolCall(e *usage.Event, last *values) {
	now, was := &e.ToolCall, &last.ToolCall
	c.number(0, e.Time.UnixMilli(), &last.millis)
	c.number(1, int64(now.Duration), (*int64)(&was.Duration))
	c.number(2, int64(e.Scope), &last.scopes[usage.KindToolCall])
	c.text(0, e.TurnID, &last.TurnID)
	c.text(1, string(now.Tool), (*string)(&was.Tool))
	c.text(2, now.Server, &was.Server)
	c.text(3, string(now.Status), (*string)(&was.Status))
}

func (c *changes) ofRateLimit(e *usage.Event, last *values) {
	now, was := &e.RateLimit, &last.RateLimit
	c.number(0, e.Time.UnixMilli(), &last.millis)
	for i := range uint(len(now.Windows)) {
		w := &now.Windows[i]
		c.number(1+i, storeFloat(w.UsedPercent), &last.used[i])
		c.number(3+i, max(w.ResetsAt.Unix(), 0), &last.resets[i])
		c.number(5+i, int64(w.Length), (*int64)(&was.Windows[i].Length))
	}
	c.number(7, storeFloat(now.Credits), &last.credits)
	c.text(0, now.Limit, &was.Limit)
	c.text(1, now.Plan, &was.Plan)
	c.text(2, now.Name, &was.Name)
	c.flag(now.HasCredits, &was.HasCredits)
	c.flag(now.Unlimited, &was.Unlimited)
}

// ofUsualEntry reports whether a request's entry is one that adds all of it, at the rates of
// the last such entry. Only then does it note what the entry has beyond its fact.
func (c *changes) ofUsualEntry(e *count.Entry, last *values) bool {
	whole := e.Whole == e.Request.Tokens && last.before == usage.Tokens{}
	if !whole || e.Retracted || !e.Last.IsZero() || last.costGiven || e.Rates != last.Rates {
		return false
	}
	c.number(0, e.Sequence, &last.Sequence)
	c.number(1, e.Miss.Tokens, &last.Miss.Tokens)
	c.number(2, int64(e.Miss.Cost), (*int64)(&last.Miss.Cost))
	c.number(3, e.More, &last.More)
	c.number(21, e.Capped, &last.Capped)
	c.text(0, e.Miss.Cause, &last.Miss.Cause)
	c.flag(e.Final, &last.Final)
	c.flag(e.TierAssumed, &last.TierAssumed)
	c.flag(e.OwnKey, &last.OwnKey)
	c.flag(e.Observed, &last.Observed)
	return true
}
