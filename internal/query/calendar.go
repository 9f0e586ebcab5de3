package query

import (
	"time"

	"github.com/codex-exporter/codex-exporter/internal/config"
)

const secondsPerDay = 24 * 60 * 60

// Day is a calendar date, counted from 1970-01-01. Dates have no daylight saving.
type Day int32

// dateOf returns the date that a time shows in its own zone.
func dateOf(t time.Time) Day {
	_, offset := t.Zone()
	return Day((t.Unix() + int64(offset)) / secondsPerDay)
}

// Date returns the day's midnight in UTC, for its name and its parts.
func (d Day) Date() time.Time { return time.Unix(int64(d)*secondsPerDay, 0).UTC() }

func (d Day) String() string { return d.Date().Format(time.DateOnly) }

// Month names the day's month, as 2026-10.
func (d Day) Month() string { return d.Date().Format("2006-01") }

// FirstOfMonth returns the first day of the month that is some months after d's.
func (d Day) FirstOfMonth(months int) Day {
	return dateOf(d.Date().AddDate(0, months, 1-d.Date().Day()))
}

// Days are those from First up to, but without, End.
type Days struct{ First, End Day }

// Has reports whether a day is one of them.
func (s Days) Has(d Day) bool { return s.First <= d && d < s.End }

// Calendar says when the user's days and weeks begin.
type Calendar struct {
	Zone      *time.Location
	WeekStart time.Weekday
}

// NewCalendar returns the calendar of the settings.
func NewCalendar(c *config.Config) Calendar {
	return Calendar{Zone: c.Timezone.Location, WeekStart: c.WeekStart.Weekday}
}

// DayOf returns the local date of an instant.
func (c Calendar) DayOf(t time.Time) Day { return dateOf(t.In(c.Zone)) }

// SameDay reports whether two instants have one local date.
func (c Calendar) SameDay(a, b time.Time) bool { return c.DayOf(a) == c.DayOf(b) }

// hourStart returns when the local hour began that lies back hours before t's.
func (c Calendar) hourStart(t time.Time, back int) time.Time {
	_, offset := t.In(c.Zone).Zone()
	shift := time.Duration(offset) * time.Second
	return t.Add(shift).Truncate(time.Hour).Add(-shift - time.Duration(back)*time.Hour)
}

// Start returns a day's first moment, which is not 00:00 where the clocks skip midnight.
func (c Calendar) Start(d Day) time.Time {
	date := d.Date()
	t := time.Date(date.Year(), date.Month(), date.Day(), 0, 0, 0, 0, c.Zone)
	if c.DayOf(t) < d {
		_, t = t.ZoneBounds()
	} else if before := t.Add(-time.Hour); c.DayOf(before) == d {
		t = before // The clocks showed midnight twice.
	}
	return t
}

// StartsDay reports whether an instant is the first of its day.
func (c Calendar) StartsDay(t time.Time) bool { return t.Equal(c.Start(c.DayOf(t))) }

// Span returns the time that some days cover.
func (c Calendar) Span(days Days) Span { return Span{c.Start(days.First), c.Start(days.End)} }

// Week returns the week that has a day.
func (c Calendar) Week(d Day) Days {
	first := d - Day((d.Date().Weekday()-c.WeekStart+7)%7)
	return Days{first, first + 7}
}

// MonthOf returns the month that has a day.
func MonthOf(d Day) Days { return Days{d.FirstOfMonth(0), d.FirstOfMonth(1)} }

// Step is a length of the calendar.
type Step string

// The steps, the shortest first.
const (
	Hour  Step = "hour"
	Date  Step = "day"
	Week  Step = "week"
	Month Step = "month"
	Year  Step = "year"
)

// Around returns the hour, day, week, month or year that has an instant.
func (c Calendar) Around(t time.Time, step Step) Span {
	day := c.DayOf(t)
	switch step {
	case Hour:
		start := c.hourStart(t, 0)
		return Span{start, start.Add(time.Hour)}
	case Date:
		return c.Span(Days{day, day + 1})
	case Week:
		return c.Span(c.Week(day))
	case Month:
		return c.Span(MonthOf(day))
	default:
		january := day.FirstOfMonth(1 - int(day.Date().Month()))
		return c.Span(Days{january, january.FirstOfMonth(12)})
	}
}
