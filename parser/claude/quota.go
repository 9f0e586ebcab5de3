package claude

import (
	"bytes"
	"encoding/json"
	"errors"
	"math"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/text/decode"
	"github.com/codex-exporter/codex-exporter/internal/text/label"
	"github.com/codex-exporter/codex-exporter/usage"
)

// planWindows are the windows of a Claude plan, by Claude Code's names.
var planWindows = [2]struct {
	name   string
	length time.Duration
}{{"five_hour", 5 * time.Hour}, {"seven_day", 7 * 24 * time.Hour}}

// planQuota is a reading in the making.
type planQuota [2]usage.Window

// set ignores a window of another name, or with no plausible reset. Extra usage can take a percentage past 100.
func (q *planQuota) set(name string, percent, resetsAt float64) {
	resets := decode.UnixMilli(resetsAt * 1000)
	for i, w := range planWindows {
		if w.name == name && percent >= 0 && !resets.IsZero() {
			q[i] = usage.Window{Length: w.length, UsedPercent: math.Round(min(percent, 100)*1000) / 1000, ResetsAt: resets}
		}
	}
}

func (q *planQuota) reading() (_ usage.RateLimit, ok bool) {
	return usage.RateLimit{Limit: agent, Windows: *q, Sparse: true}, *q != planQuota{}
}

// limitInfo is the quotaLimits of a log, or the rate_limit_info of a stream.
type limitInfo struct {
	Status, RateLimitType string
	ResetsAt              float64
	UnifiedWindows        map[string]struct {
		Utilization *float64
		ResetsAt    float64
	}
}

// readLimitInfo reads the value at the start of a text.
func readLimitInfo(text []byte) (_ usage.RateLimit, ok bool) {
	var info limitInfo
	if len(text) == 0 || json.NewDecoder(bytes.NewReader(text)).Decode(&info) != nil {
		return usage.RateLimit{}, false
	}
	var q planQuota
	for name, w := range info.UnifiedWindows {
		if w.Utilization != nil {
			q.set(name, 100**w.Utilization, w.ResetsAt)
		}
	}
	if info.Status == "rejected" {
		q.set(info.RateLimitType, 100, info.ResetsAt)
	}
	return q.reading()
}

// limitHit emits the only reading that a log has: that a window is full.
func (p *logParser) limitHit() {
	if reading, ok := readLimitInfo(p.line.quota); ok {
		e := p.next(usage.KindRateLimit, 0, p.at)
		e.RateLimit = reading
		p.emit(e)
	}
}

func (p *streamParser) quota(record []byte, at time.Time) {
	if reading, ok := readLimitInfo(decode.Peek(record, "rate_limit_info")); ok {
		p.Send(0, usage.Event{Kind: usage.KindRateLimit, Time: at, RateLimit: reading})
	}
}

// StatusLine is what is used of the input that Claude Code hands to a status line.
type StatusLine struct {
	SessionID string `json:"session_id"`
	// Transcript is the path of the session's log.
	Transcript string `json:"transcript_path"`
	Cost       struct {
		// APIMillis grows with each response, and so tells a fresh reading from a repeated one.
		APIMillis float64 `json:"total_api_duration_ms"`
	} `json:"cost"`
	Context struct {
		// Percent is nil before the first response.
		Percent *float64 `json:"used_percentage"`
	} `json:"context_window"`
	RateLimits map[string]struct {
		Percent  *float64 `json:"used_percentage"`
		ResetsAt float64  `json:"resets_at"`
	} `json:"rate_limits"`
}

// ParseStatusLine reads a status line's input. A field of an unexpected type is left out, and the others are kept.
func ParseStatusLine(input []byte) (s StatusLine, err error) {
	err = json.Unmarshal(input, &s)
	s.SessionID = label.Clean(s.SessionID)
	if _, isSyntax := errors.AsType[*json.SyntaxError](err); isSyntax {
		return s, errors.New("the input is not the JSON of a status line") // The cause would quote the input.
	}
	return s, nil
}

// Reading returns the quota reading as an event with no time, or nil if the input has none.
func (s *StatusLine) Reading() *usage.Event {
	var q planQuota
	for name, w := range s.RateLimits {
		if w.Percent != nil {
			q.set(name, *w.Percent, w.ResetsAt)
		}
	}
	reading, ok := q.reading()
	if !ok || s.SessionID == "" {
		return nil
	}
	return &usage.Event{Kind: usage.KindRateLimit, Session: decode.NewStreamState(agent, s.SessionID).Session, RateLimit: reading}
}
