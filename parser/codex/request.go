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

// usageRecord reads a token_usage_record, which is the API's own account of one response.
func (p *Parser) usageRecord() error {
	s := &p.scan
	var thread, response, named []byte
	var size, total counts
	for key := range p.payload {
		switch string(key) {
		case "thread_id":
			thread = s.Text()
		case "turn_id":
			p.namedTurn = s.Text()
		case "response_id":
			response = s.Text()
		case "model":
			named = s.Text()
		case "usage":
			size.read(s)
		case "turn_token_usage":
			skipCounts(s)
		case "thread_token_usage":
			// Only a record without an id needs it.
			if len(response) == 0 {
				total.read(s)
			} else {
				skipCounts(s)
			}
		}
	}
	if err := s.End(); err != nil {
		return err
	}
	polling := p.endResponse()
	if string(thread) != p.Session.ID || size.Total() == 0 {
		return nil
	}
	p.endCopy()
	p.Recorded, p.Silent = true, false
	scope, key := usage.InLog, usage.NewKey("response", response)
	if len(response) == 0 {
		scope, key = usage.Numbered, p.readingKey(total.Tokens, size.Tokens)
	}
	p.release(nil)
	model := p.currentModel()
	holds := p.Attributed && p.AwaitsContext
	if !holds || model == "" {
		label.Set(&model, named)
	}
	e := p.request(scope, key, model, size.Tokens, polling)
	if holds {
		p.Held = &heldRequest{Key: key, Scope: scope, Time: e.Time, TurnID: e.TurnID, Request: e.Request}
	} else {
		p.emit(e)
	}
	return nil
}

func (p *Parser) tokenCount() error {
	var r reading
	if err := p.readReading(&r); err != nil {
		return err
	}
	if p.InReview {
		if r.total.present {
			p.MirroredTotal = r.total.hash()
		}
		return nil
	}
	label.Set(&p.Model, firstOf(r.models[:]...))
	if r.window > 0 {
		p.ContextWindow = r.window
	}
	size := r.last.Tokens
	if !r.last.present {
		size = r.total.Beyond(p.PreviousTotal)
	}
	isNew := !p.repeats(&r) && size.Total() > 0
	var polling bool
	if isNew {
		polling = p.endResponse()
	}
	isRequest := isNew && !p.Recorded && !p.Silent
	if isRequest && p.InCopy && p.endsCopy(r.total.Tokens) {
		p.endCopy()
		p.releaseHeldTurn()
	}
	if isRequest && !p.InCopy {
		p.emit(p.request(usage.Numbered, p.readingKey(r.total.Tokens, r.last.Tokens), firstOf(p.Model, p.Chosen), size, polling))
	}
	p.rateLimits(&r, isRequest || p.Recorded)
	return nil
}

// repeats reports whether Codex wrote this running total before, and remembers
// it. Codex writes the last reading again after an interrupt, a retry or a
// rate-limit update. The sizes cannot tell: two real requests can be alike.
func (p *Parser) repeats(r *reading) bool {
	if !r.hasInfo {
		p.RecentTotals, p.PreviousTotal = p.RecentTotals[:0], usage.Tokens{}
	}
	if !r.total.present {
		return false
	}
	p.PreviousTotal = r.total.Tokens
	hash := r.total.hash()
	i := slices.Index(p.RecentTotals, hash)
	if i >= 0 || len(p.RecentTotals) >= totalsKept {
		p.RecentTotals = slices.Delete(p.RecentTotals, max(i, 0), max(i, 0)+1)
	}
	p.RecentTotals = append(p.RecentTotals, hash)
	return (i >= 0 || hash == p.MirroredTotal) && (!p.NeverRepeats || r.limitsText != nil)
}

func (c *counts) hash() uint64 {
	return usage.NewKey("", "", c.Input, c.CachedInput, c.CacheWrite, c.Output, c.Reasoning, c.stated)
}

// readingKey identifies a request that has no id by what a migration leaves alone.
func (p *Parser) readingKey(total, size usage.Tokens) uint64 {
	return usage.NewKey("reading", p.Session.ID+p.Part,
		total.Input, total.CachedInput, total.CacheWrite, total.Output, total.Reasoning,
		size.Input, size.CachedInput, size.CacheWrite, size.Output, size.Reasoning)
}

func (p *Parser) request(scope usage.Scope, key uint64, model string, size usage.Tokens, polling bool) *usage.Event {
	e := p.next(usage.KindRequest, scope, key)
	e.Request = usage.Request{
		Model: model, Fallback: model == "", Tier: p.Tier, Effort: p.Effort, Provider: p.Provider,
		Tokens: size.Clamp(), ContextWindow: p.ContextWindow, Polling: polling,
	}
	if p.Tier == "" && p.StartTier != "" {
		e.Request.Tier = p.StartTier
		e.Request.TierConfigured = true
	}
	return e
}
