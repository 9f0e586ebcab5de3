package query

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/text/human"
)

// Span is the time from Start up to, but without, End. A zero one of them is no limit.
type Span struct{ Start, End time.Time }

// Has reports whether an instant lies in the span.
func (s Span) Has(t time.Time) bool { return !t.Before(s.Start) && (s.End.IsZero() || t.Before(s.End)) }

// Within returns the part of a span that lies in another.
func (s Span) Within(outer Span) Span {
	if s.Start.Before(outer.Start) {
		s.Start = outer.Start
	}
	if !outer.End.IsZero() && s.End.After(outer.End) {
		s.End = outer.End
	}
	return s
}

var errNotTime = errors.New("it must be a date such as 2026-07-30, a month, today, yesterday, " +
	"a time such as 14:00 or 2026-07-30T14:00:00Z, a length of time ago such as 4h or 30d, or now")

// Parse reads what --since and --until take. A day or a month gives its start
// and its end. For a time, or a length of time before now, the two are equal.
func (c Calendar) Parse(text string, now time.Time) (Span, error) {
	text = strings.TrimSpace(text)
	if t, ok := c.parseInstant(text, now); ok {
		return Span{t, t}, nil
	}
	days, err := parseDays(text, c.DayOf(now))
	return c.Span(days), err
}

func (c Calendar) parseInstant(text string, now time.Time) (time.Time, bool) {
	lower := strings.ToLower(text)
	if lower == "now" {
		return now, true
	}
	if ago, ok := LengthOfTime(strings.TrimSuffix(lower, " ago")); ok {
		return now.Add(-ago), true
	}
	// A time of day alone is today's.
	day, clock, found := strings.Cut(strings.Replace(strings.ToUpper(text), "T", " ", 1), " ")
	if first, rest, _ := strings.Cut(lower, " "); first == "today" || first == "yesterday" {
		days, _ := parseDays(first, c.DayOf(now))
		day, clock = days.First.String(), strings.ToUpper(rest)
	} else if !found {
		day, clock = c.DayOf(now).String(), day
	}
	text = day + "T" + strings.TrimSpace(clock)
	for _, layout := range []string{"15:04:05Z07:00", "15:04Z07:00", "15:04:05", "15:04"} {
		if t, err := time.ParseInLocation("2006-01-02T"+layout, text, c.Zone); err == nil {
			return t, true
		}
	}
	return time.Time{}, false
}

// LengthOfTime reads one such as 90m or 30d.
func LengthOfTime(text string) (time.Duration, bool) {
	for unit, length := range map[string]time.Duration{"d": 24 * time.Hour, "w": 7 * 24 * time.Hour} {
		if number, ok := strings.CutSuffix(text, unit); ok {
			const longest = 100 * 365 * 24 * time.Hour
			n, err := human.Number(number)
			return time.Duration(min(n*float64(length), float64(longest))), err == nil && n >= 0
		}
	}
	d, err := human.Duration(text)
	return d, err == nil && d >= 0
}

func parseDays(text string, today Day) (Days, error) {
	switch strings.ToLower(text) {
	case "today":
		return Days{today, today + 1}, nil
	case "yesterday":
		return Days{today - 1, today}, nil
	}
	if month, err := time.Parse("2006-01", text); err == nil {
		return MonthOf(dateOf(month)), nil
	}
	t, err := human.Date(text)
	if errors.Is(err, human.ErrNotDate) {
		err = errNotTime
	}
	return Days{dateOf(t), dateOf(t) + 1}, err
}

// Between reads --since and --until, each of which may be empty.
func (c Calendar) Between(since, until string, now time.Time) (Span, error) {
	var span Span
	if since != "" {
		first, err := c.Parse(since, now)
		if err != nil {
			return span, fmt.Errorf("--since is %q; %w", since, err)
		}
		span.Start = first.Start
	}
	if until != "" {
		last, err := c.Parse(until, now)
		if err != nil {
			return span, fmt.Errorf("--until is %q; %w", until, err)
		}
		span.End = last.End
	}
	if until != "" && !span.Start.Before(span.End) {
		return span, fmt.Errorf("--since %s is after --until %s", since, until)
	}
	return span, nil
}
