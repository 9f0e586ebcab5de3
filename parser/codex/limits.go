package codex

import (
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/codex-exporter/codex-exporter/internal/text/decode"
	"github.com/codex-exporter/codex-exporter/internal/text/jsonscan"
	"github.com/codex-exporter/codex-exporter/internal/text/label"
	"github.com/codex-exporter/codex-exporter/usage"
)

// limits is the rate_limits of a token_count.
type limits struct {
	usage.RateLimit
	// member is the spend limit of one member of a workspace.
	member usage.Window
}

// rateLimits emits the quota in a token_count. Unless an answer from the API
// came with it, an unchanged text is an old snapshot under a new timestamp.
func (p *Parser) rateLimits(r *reading, answered bool) {
	l := &r.limits
	hasOwn := l.Windows[0].Length > 0 || l.Windows[1].Length > 0 || l.HasCredits || l.Unlimited || l.Plan != ""
	if !hasOwn && l.member.Length == 0 {
		return
	}
	hash := xxhash.Sum64(r.limitsText)
	stale := hash == p.LastLimits && !answered
	p.LastLimits = hash
	if stale || p.InCopy {
		return
	}
	if hasOwn {
		p.rateLimit(&l.RateLimit)
	}
	if l.member.Length > 0 {
		member := decode.MemberLimit(l.member)
		p.rateLimit(&member)
	}
}

func (p *Parser) rateLimit(limit *usage.RateLimit) {
	e := p.next(usage.KindRateLimit, usage.InLog, 0)
	e.RateLimit = *limit
	p.emit(e)
}

// limitsCache holds the last rate limits that were read: most readings repeat all but their windows.
type limitsCache struct {
	text    []byte
	limits  limits
	windows []windowText
}

// windowText is the place of one of the Windows in the text.
type windowText struct{ index, start, end int }

// cachedLimits reads rate limits, and returns their text.
func (p *Parser) cachedLimits(read *limits) (text []byte) {
	s, cache := &p.scan, &p.limits
	rest := s.Rest()
	start := *s
	if !p.readLikeLast(read) {
		*s = start
		*read = limits{}
		cache.text, cache.windows = cache.text[:0], cache.windows[:0]
		p.readLimits(read)
		if s.Err() == nil && rest[0] == '{' {
			cache.text = append(cache.text, rest[:s.Offset()-start.Offset()]...)
			cache.limits = *read
		}
	}
	return rest[:s.Offset()-start.Offset()]
}

func (p *Parser) readLikeLast(read *limits) bool {
	s, cache := &p.scan, &p.limits
	if len(cache.text) == 0 {
		return false
	}
	*read = cache.limits
	at := 0
	for _, w := range cache.windows {
		if !s.SkipSame(cache.text[at:w.start]) {
			return false
		}
		p.readWindow(&read.Windows[w.index])
		at = w.end
	}
	return s.SkipSame(cache.text[at:])
}

// noteWindow reads a window of the limits that start at an offset, and notes its place.
func (p *Parser) noteWindow(limit *limits, index, offset int) {
	start := p.scan.Offset() - offset
	p.readWindow(&limit.Windows[index])
	p.limits.windows = append(p.limits.windows, windowText{index, start, p.scan.Offset() - offset})
}

func (p *Parser) readLimits(limit *limits) {
	s := &p.scan
	offset := s.Offset()
	limit.Limit = "codex"
	for key := range s.IfObject {
		switch string(key) {
		case "limit_id":
			label.Set(&limit.Limit, s.Text())
		case "primary":
			p.noteWindow(limit, 0, offset)
		case "secondary":
			p.noteWindow(limit, 1, offset)
		case "plan_type":
			if plan := s.Text(); len(plan) > 0 {
				label.Set(&p.plan, plan)
				limit.Plan = p.plan
			}
		case "credits":
			p.readCredits(&limit.RateLimit)
		case "limit_name":
			if name := s.Text(); len(name) > 0 {
				label.Set(&p.limitName, name)
				limit.Name = p.limitName
			}
		case "individual_limit":
			if !s.Null() {
				limit.member = decode.MemberWindow(s.Raw(), "remaining_percent", "resets_at")
			}
		}
	}
}

// windowAsWritten is how Codex writes a window with a whole percentage.
var windowAsWritten = [...]jsonscan.CountField{{Prefix: `{"used_percent":`}, {Prefix: `.0,"window_minutes":`}, {Prefix: `,"resets_at":`}}

func (p *Parser) readWindow(w *usage.Window) {
	var n [len(windowAsWritten)]int64
	if p.scan.CountsAsWritten(windowAsWritten[:], n[:]) {
		w.UsedPercent = float64(n[0])
		w.Length = decode.Duration(float64(n[1]), time.Minute)
		w.ResetsAt = time.Unix(n[2], 0)
	} else {
		*w = p.window()
	}
	w.ResetsAt = w.ResetsAt.UTC()
	if !decode.Plausible(w.ResetsAt) {
		w.ResetsAt = time.Time{}
	}
	if w.UsedPercent < 0 || w.Length == 0 {
		*w = usage.Window{}
	}
}

func (p *Parser) window() (w usage.Window) {
	s := &p.scan
	var known bool
	for key := range s.IfObject {
		switch string(key) {
		case "used_percent":
			w.UsedPercent, known = s.IfNumber()
		case "window_minutes":
			w.Length = decode.ScanDuration(s, time.Minute)
		case "resets_at":
			w.ResetsAt = time.Unix(optionalCount(s), 0)
		case "resets_in_seconds":
			if wait := decode.ScanDuration(s, time.Second); wait > 0 {
				w.ResetsAt = p.Latest.Add(wait).Truncate(time.Second)
			}
		}
	}
	if !known {
		return usage.Window{}
	}
	return w
}

func (p *Parser) readCredits(limit *usage.RateLimit) {
	s := &p.scan
	for key := range s.IfObject {
		switch string(key) {
		case "balance":
			limit.Credits, limit.HasCredits = decode.Amount(s.Raw())
		case "unlimited":
			limit.Unlimited = s.Bool()
		}
	}
	if limit.Unlimited {
		limit.Credits, limit.HasCredits = 0, false
	}
}
