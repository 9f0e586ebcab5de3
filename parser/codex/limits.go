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
	out *emitter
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

// read reads rate limits, and returns their text.
func (l *limits) read(s *jsonscan.Scanner, now time.Time) (text []byte) {
	text = s.Rest()
	*l = limits{}
	l.Limit = "codex"
	spendControl := false
	for key := range s.IfObject {
		switch string(key) {
		case "limit_id":
			label.Set(&l.Limit, s.Text())
		case "primary":
			l.Windows[0] = readWindow(s, now)
		case "secondary":
			l.Windows[1] = readWindow(s, now)
		case "plan_type":
			label.Set(&l.Plan, s.Text())
		case "credits":
			readCredits(s, &l.RateLimit)
		case "limit_name":
			label.Set(&l.Name, s.Text())
		case "rate_limit_reached_type":
			l.Reached = label.Refusal(s.Text())
		case "spend_control_reached":
			spendControl = s.Bool()
		case "individual_limit":
			if !s.Null() {
				l.member = decode.MemberWindow(s.Raw(), "remaining_percent", "resets_at")
			}
		}
	}
	if spendControl {
		l.Reached = "spend_control_reached"
	}
	return text[:len(text)-len(s.Rest())]
}

func readWindow(s *jsonscan.Scanner, now time.Time) (w usage.Window) {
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
	if !known || w.UsedPercent < 0 || w.Length == 0 {
		return usage.Window{}
	}
	w.ResetsAt = w.ResetsAt.UTC()
	if !decode.Plausible(w.ResetsAt) {
		w.ResetsAt = time.Time{}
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
