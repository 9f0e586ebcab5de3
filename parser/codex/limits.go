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

// limitReporter emits the rate limits that are news.
type limitReporter struct {
	*thread
	out   *emitter
	cache limitsCache
}

// rateLimits emits the quota in a token_count. Unless an answer from the API
// came with it, an unchanged text is an old snapshot under a new timestamp.
func (q *limitReporter) rateLimits(r *reading, answered bool) {
	l := &r.limits
	hasOwn := l.Windows[0].Length > 0 || l.Windows[1].Length > 0 || l.HasCredits || l.Unlimited || l.Plan != "" || l.Reached != ""
	if !hasOwn && l.member.Length == 0 {
		return
	}
	hash := xxhash.Sum64(r.limitsText)
	stale := hash == q.LastLimits && !answered
	q.LastLimits = hash
	if stale || q.InCopy {
		return
	}
	if hasOwn {
		q.rateLimit(&l.RateLimit)
	}
	if l.member.Length > 0 {
		member := decode.MemberLimit(l.member)
		q.rateLimit(&member)
	}
}

func (q *limitReporter) rateLimit(limit *usage.RateLimit) {
	e := q.out.next(usage.KindRateLimit, usage.InLog, 0)
	e.RateLimit = *limit
	q.out.emit(e)
}

// limitsCache holds the last rate limits that were read: most readings repeat all but their windows.
type limitsCache struct {
	text    []byte
	limits  limits
	windows []windowText
	// plan and limitName are kept so that a repeated name allocates nothing.
	plan, limitName string
}

// windowText is the place of one of the Windows in the text.
type windowText struct{ index, start, end int }

// read reads rate limits, and returns their text.
func (c *limitsCache) read(s *jsonscan.Scanner, now time.Time, read *limits) (text []byte) {
	rest := s.Rest()
	start := *s
	if !c.readLikeLast(s, now, read) {
		*s = start
		*read = limits{}
		c.text, c.windows = c.text[:0], c.windows[:0]
		c.readLimits(s, now, read)
		if s.Err() == nil && rest[0] == '{' {
			c.text = append(c.text, rest[:s.Offset()-start.Offset()]...)
			c.limits = *read
		}
	}
	return rest[:s.Offset()-start.Offset()]
}

func (c *limitsCache) readLikeLast(s *jsonscan.Scanner, now time.Time, read *limits) bool {
	if len(c.text) == 0 {
		return false
	}
	*read = c.limits
	at := 0
	for _, w := range c.windows {
		if !s.SkipSame(c.text[at:w.start]) {
			return false
		}
		readWindow(s, now, &read.Windows[w.index])
		at = w.end
	}
	return s.SkipSame(c.text[at:])
}

// noteWindow reads a window of the limits that start at an offset, and notes its place.
func (c *limitsCache) noteWindow(s *jsonscan.Scanner, now time.Time, limit *limits, index, offset int) {
	start := s.Offset() - offset
	readWindow(s, now, &limit.Windows[index])
	c.windows = append(c.windows, windowText{index, start, s.Offset() - offset})
}

func (c *limitsCache) readLimits(s *jsonscan.Scanner, now time.Time, limit *limits) {
	offset := s.Offset()
	limit.Limit = "codex"
	spendControl := false
	for key := range s.IfObject {
		switch string(key) {
		case "limit_id":
			label.Set(&limit.Limit, s.Text())
		case "primary":
			c.noteWindow(s, now, limit, 0, offset)
		case "secondary":
			c.noteWindow(s, now, limit, 1, offset)
		case "plan_type":
			if plan := s.Text(); len(plan) > 0 {
				label.Set(&c.plan, plan)
				limit.Plan = c.plan
			}
		case "credits":
			readCredits(s, &limit.RateLimit)
		case "limit_name":
			if name := s.Text(); len(name) > 0 {
				label.Set(&c.limitName, name)
				limit.Name = c.limitName
			}
		case "rate_limit_reached_type":
			limit.Reached = label.Refusal(s.Text())
		case "spend_control_reached":
			spendControl = s.Bool()
		case "individual_limit":
			if !s.Null() {
				limit.member = decode.MemberWindow(s.Raw(), "remaining_percent", "resets_at")
			}
		}
	}
	if spendControl {
		limit.Reached = "spend_control_reached"
	}
}

// windowAsWritten is how Codex writes a window with a whole percentage.
var windowAsWritten = [...]jsonscan.CountField{{Prefix: `{"used_percent":`}, {Prefix: `.0,"window_minutes":`}, {Prefix: `,"resets_at":`}}

func readWindow(s *jsonscan.Scanner, now time.Time, w *usage.Window) {
	var n [len(windowAsWritten)]int64
	if s.CountsAsWritten(windowAsWritten[:], n[:]) {
		w.UsedPercent = float64(n[0])
		w.Length = decode.Duration(float64(n[1]), time.Minute)
		w.ResetsAt = time.Unix(n[2], 0)
	} else {
		*w = readAnyWindow(s, now)
	}
	w.ResetsAt = w.ResetsAt.UTC()
	if !decode.Plausible(w.ResetsAt) {
		w.ResetsAt = time.Time{}
	}
	if w.UsedPercent < 0 || w.Length == 0 {
		*w = usage.Window{}
	}
}

func readAnyWindow(s *jsonscan.Scanner, now time.Time) (w usage.Window) {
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
				w.ResetsAt = now.Add(wait).Truncate(time.Second)
			}
		}
	}
	if !known {
		return usage.Window{}
	}
	return w
}

func readCredits(s *jsonscan.Scanner, limit *usage.RateLimit) {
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
