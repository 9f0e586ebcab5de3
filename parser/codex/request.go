package codex

import (
	"encoding/base64"
	"encoding/binary"
	"slices"

	"github.com/codex-exporter/codex-exporter/internal/text/label"
	"github.com/codex-exporter/codex-exporter/usage"
)

// totalsKept is more than one because two processes can write to one file in turn.
const totalsKept = 32

// requestState tells new requests from repeated readings.
type requestState struct {
	// Recorded says that this turn has had a usage record, which makes its token_counts redundant.
	Recorded bool `json:"recorded,omitzero"`
	// NeverRepeats is for the first releases: they wrote one reading a request, and no rate limits.
	NeverRepeats bool `json:"never_repeats,omitzero"`
	// RecentTotals holds hashes, the newest last.
	RecentTotals  hashes       `json:"totals,omitzero"`
	PreviousTotal usage.Tokens `json:"previous,omitzero"`
	// MirroredTotal is the hash of a review's last total, which a resume can take up.
	// It is kept apart, so that a long review cannot push out the thread's own.
	MirroredTotal uint64 `json:"mirrored,omitzero"`
}

// hashes are saved as base64: as numbers they would be most of a cursor.
type hashes []uint64

func (h hashes) MarshalText() ([]byte, error) {
	raw, err := binary.Append(nil, binary.LittleEndian, []uint64(h))
	return base64.StdEncoding.AppendEncode(nil, raw), err
}

func (h *hashes) UnmarshalText(text []byte) error {
	raw, err := base64.StdEncoding.AppendDecode(nil, text)
	for *h = nil; len(raw) >= 8; raw = raw[8:] {
		*h = append(*h, binary.LittleEndian.Uint64(raw))
	}
	return err
}

// requestCounter emits each model request once.
type requestCounter struct {
	*thread
	rec         *record
	out         *emitter
	forks       *forkTracker
	turns       *turnCounter
	compactions *compactionCounter
	limits      *limitReporter
	contexts    *contextReader
}

// usageRecord reads a token_usage_record, which is the API's own account of one response.
func (c *requestCounter) usageRecord() error {
	s := &c.rec.scan
	var thread, response, named, rootTurn []byte
	var size, total counts
	for key := range c.rec.payload {
		switch string(key) {
		case "thread_id":
			thread = s.Text()
		case "turn_id":
			c.out.namedTurn = s.Text()
		case "root_turn_id":
			rootTurn = s.Text()
		case "response_id":
			response = s.Text()
		case "model":
			named = s.Text()
		case "usage":
			size.read(s)
		case "thread_token_usage":
			// Only a record without an id needs it.
			if len(response) == 0 {
				total.read(s)
			}
		}
	}
	if err := s.End(); err != nil {
		return err
	}
	polling := c.endResponse()
	if string(thread) != c.Session.ID || size.Total() == 0 {
		if c.InCopy {
			c.contexts.request(size.Tokens)
		}
		return nil
	}
	c.forks.endCopy()
	c.Recorded, c.Silent = true, false
	scope, key := usage.InLog, usage.NewKey("response", response)
	if len(response) == 0 {
		scope, key = usage.Numbered, c.readingKey(total.Tokens, size.Tokens)
	}
	c.compactions.release(nil)
	model := c.compactions.currentModel()
	holds := c.Attributed && c.AwaitsContext
	if !holds || model == "" {
		label.Set(&model, named)
	}
	e := c.request(scope, key, model, size.Tokens, polling)
	if c.Session.Role != usage.RoleMain {
		e.RootTurnID = label.Clean(rootTurn)
	}
	if holds {
		c.Held = &heldRequest{Key: key, Scope: scope, Time: e.Time, TurnID: e.TurnID, Request: e.Request, Context: e.Context}
	} else {
		c.out.emit(e)
	}
	return nil
}

func (c *requestCounter) tokenCount() error {
	var r reading
	if err := r.read(c.rec, c.Latest, c.Recorded); err != nil {
		return err
	}
	if c.InReview {
		if r.total.present {
			c.MirroredTotal = r.total.hash()
		}
		return nil
	}
	label.Set(&c.Model, firstOf(r.models[:]...))
	if r.window > 0 {
		c.ContextWindow = r.window
	}
	size := r.last.Tokens
	if !r.last.present {
		size = r.total.Beyond(c.PreviousTotal)
	}
	isNew := !c.repeats(&r) && size.Total() > 0
	var polling bool
	if isNew {
		polling = c.endResponse()
	}
	isRequest := isNew && !c.Recorded && !c.Silent
	if isRequest && c.InCopy && c.forks.endsCopy(r.total.Tokens) {
		c.forks.endCopy()
		c.turns.releaseHeldTurn()
	}
	if isRequest && !c.InCopy {
		c.out.emit(c.request(usage.Numbered, c.readingKey(r.total.Tokens, r.last.Tokens), firstOf(c.Model, c.Chosen), size, polling))
	} else if isRequest {
		c.contexts.request(size)
	}
	c.limits.rateLimits(&r, isRequest || c.Recorded)
	return nil
}

// repeats reports whether Codex wrote this running total before, and remembers
// it. Codex writes the last reading again after an interrupt, a retry or a
// rate-limit update. The sizes cannot tell: two real requests can be alike.
func (c *requestCounter) repeats(r *reading) bool {
	if !r.hasInfo {
		c.RecentTotals, c.PreviousTotal = c.RecentTotals[:0], usage.Tokens{}
	}
	if !r.total.present {
		return false
	}
	c.PreviousTotal = r.total.Tokens
	hash := r.total.hash()
	i := slices.Index(c.RecentTotals, hash)
	if i >= 0 || len(c.RecentTotals) >= totalsKept {
		c.RecentTotals = slices.Delete(c.RecentTotals, max(i, 0), max(i, 0)+1)
	}
	c.RecentTotals = append(c.RecentTotals, hash)
	return (i >= 0 || hash == c.MirroredTotal) && (!c.NeverRepeats || r.limitsText != nil)
}

func (c *counts) hash() uint64 {
	return usage.NewKey("", "", c.Input, c.CachedInput, c.CacheWrite, c.Output, c.Reasoning, c.stated)
}

// readingKey identifies a request that has no id by what a migration leaves alone.
func (c *requestCounter) readingKey(total, size usage.Tokens) uint64 {
	return usage.NewKey("reading", c.Session.ID+c.Part,
		total.Input, total.CachedInput, total.CacheWrite, total.Output, total.Reasoning,
		size.Input, size.CachedInput, size.CacheWrite, size.Output, size.Reasoning)
}

func (c *requestCounter) request(scope usage.Scope, key uint64, model string, size usage.Tokens, polling bool) *usage.Event {
	e := c.out.next(usage.KindRequest, scope, key)
	e.Context, e.RootTurnID = c.contexts.request(size), ""
	e.Request = usage.Request{
		Model: model, Fallback: model == "", Tier: c.Tier, Effort: c.Effort, Provider: c.Provider,
		Tokens: size.Clamp(), ContextWindow: c.ContextWindow, Polling: polling,
	}
	if c.Tier == "" && c.StartTier != "" {
		e.Request.Tier = c.StartTier
		e.Request.TierConfigured = true
	}
	return e
}
