package human

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// Brief keeps three digits: 950, 12.3k, 4.56M.
func Brief(n int64) string {
	value, units := float64(n), []string{"", "k", "M", "B", "T"}
	for ; value >= 999.5 && len(units) > 1; units = units[1:] {
		value /= 1000
	}
	text := strconv.FormatFloat(value, 'g', 3, 64)
	if strings.Contains(text, "e") {
		text = strconv.FormatFloat(value, 'f', 0, 64)
	}
	return text + units[0]
}

// Percent rounds a ratio to a whole percent. A ratio below 1 shows at most 99%.
func Percent(ratio float64) string {
	percent := math.Round(100 * ratio)
	if ratio < 1 {
		percent = min(percent, 99)
	}
	return fmt.Sprintf("%.0f%%", percent)
}

// Span is a length of time in its two largest units: 3d 4h, 2h 14m, 5m.
func Span(d time.Duration) string {
	minutes := max(int(d.Round(time.Minute)/time.Minute), 1)
	switch hours := minutes / 60; {
	case hours >= 24:
		return strings.TrimSuffix(fmt.Sprintf("%dd %dh", hours/24, hours%24), " 0h")
	case hours > 0:
		return strings.TrimSuffix(fmt.Sprintf("%dh %dm", hours, minutes%60), " 0m")
	}
	return fmt.Sprintf("%dm", minutes)
}

// Ago says how long before now t was, in one unit.
func Ago(t, now time.Time) string {
	if now.Sub(t) < time.Minute {
		return "just now"
	}
	largest, _, _ := strings.Cut(Span(now.Sub(t)), " ")
	return largest + " ago"
}

// Clock gives t in now's zone, with as much of the date as sets it apart.
func Clock(t, now time.Time) string {
	t = t.In(now.Location())
	switch {
	case t.Format(time.DateOnly) == now.Format(time.DateOnly):
		return t.Format("15:04")
	case t.Sub(now).Abs() < 6*24*time.Hour:
		return t.Format("Mon 15:04")
	case t.Year() != now.Year():
		return t.Format("2 Jan 2006 15:04")
	}
	return t.Format("2 Jan 15:04")
}

// Amounts of money are whole nano-dollars.
const nanoPerDollar = 1_000_000_000

// Cents is the usual number of digits for USD.
const Cents = 2

// USD rounds nano-dollars to some digits after the point, but never to nothing.
func USD[N ~int64](amount N, digits int) string {
	perDollar := int64(math.Pow10(digits))
	unit := nanoPerDollar / perDollar
	units := int64(amount)/unit + int64(amount)%unit*2/unit
	if units == 0 && amount > 0 {
		return "<" + USD(unit, digits)
	}
	return fmt.Sprintf("$%s.%0*d", Thousands(units/perDollar), digits, units%perDollar)
}

// NanoOf turns dollars that a user typed into nano-dollars.
func NanoOf(dollars float64) int64 { return int64(math.Round(min(dollars, 9e9) * nanoPerDollar)) }

// PlainUSD is for lines that scripts read too: six digits after the point, and no commas.
func PlainUSD[N ~int64](amount N) string { return fmt.Sprintf("$%.6f", float64(amount)/nanoPerDollar) }

// Decimal writes nano-dollars as dollars with every digit, which a float would not hold of a large sum.
func Decimal[N ~int64](amount N) string {
	text := fmt.Sprintf("%d.%09d", amount/nanoPerDollar, amount%nanoPerDollar)
	return strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
}

// ShortID is the one short form of a session's or turn's id: its last 8
// characters. The start of a version 7 UUID is its time, which neighbours share.
func ShortID(id string) string {
	const kept = 8
	runes := []rune(Printable(id))
	return string(runes[max(len(runes)-kept, 0):])
}
