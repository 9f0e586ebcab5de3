package web

import (
	"fmt"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/query"
	"github.com/codex-exporter/codex-exporter/internal/text/human"
	"github.com/codex-exporter/codex-exporter/pricing"
)

// comparison sets the page's span beside the one of equal length before it.
type comparison struct {
	// Name and URL are those of the earlier span.
	Name, URL     string
	Before, After query.Sum
	// Change is empty if one of the spans has no price. Ratio is empty too if the earlier one cost nothing.
	Change, Ratio string
	Groups        []changeGroup
}

// changeGroup is the projects, the models or the sources whose cost moved most.
type changeGroup struct {
	Label string
	Rows  []change
}

type change struct {
	query.Change
	Amount, URL string
}

// newComparison returns nil if there is nothing to compare with.
func newComparison(v *visit, previous *query.Comparison, total query.Sum) *comparison {
	if previous == nil || previous.Totals.Last == 0 {
		return nil
	}
	earlier := v.during(previous.Span)
	c := &comparison{Name: v.nameOf(previous.Span), URL: earlier.URL(), Before: previous.Totals, After: total}
	if !c.Before.Priced() || !c.After.Priced() {
		return c
	}
	c.Change = difference(c.Before, c.After)
	if c.Before.Cost > 0 {
		c.Ratio = relative(c.Before.Cost, c.After.Cost)
	}
	for _, label := range []string{"project", query.Model, "source"} {
		group := changeGroup{Label: label}
		for _, moved := range previous.Changes {
			if moved.Label != label {
				continue
			}
			at := v.Place
			if moved.After.Tokens.Total() == 0 {
				at = earlier // The present span has nothing to show of it.
			}
			to := at.Narrowed(label, moved.Key)
			if label == "source" {
				to = at.At("source/" + moved.Key)
			}
			group.Rows = append(group.Rows, change{moved, difference(moved.Before, moved.After), to.URL()})
		}
		if len(group.Rows) > 0 {
			c.Groups = append(c.Groups, group)
		}
	}
	return c
}

// difference is a change of cost in words. It has a "~" unless both costs are exact and whole.
func difference(before, after query.Sum) string {
	if !before.Priced() || !after.Priced() {
		return "unpriced"
	}
	amount := after.Cost - before.Cost
	text := human.USD(max(amount, -amount), human.Cents)
	if before.Estimated+after.Estimated > 0 || before.TooLow() || after.TooLow() {
		text = "~" + text
	}
	switch {
	case amount > 0:
		return text + " more"
	case amount < 0:
		return text + " less"
	}
	return "No change"
}

// relative says a change as a percent, or as a multiple where that reads better.
func relative(before, after pricing.NanoUSD) string {
	ratio := float64(after) / float64(before)
	switch {
	case ratio >= 3:
		return fmt.Sprintf("%.1f times as much", ratio)
	case ratio > 1:
		return "up " + portion(ratio-1)
	case ratio > 0 && ratio < 0.005:
		return "down over 99%"
	case ratio < 1:
		return "down " + portion(1-ratio)
	}
	return ""
}

// neighbours are the links to the previous and the next span. Each is empty if there is no such span.
type neighbours struct{ Previous, Next string }

func newNeighbours(v *visit) (n neighbours) {
	span := v.Place.span
	if span.Start.IsZero() || span.Start.After(v.Now) {
		return n
	}
	if span.End.IsZero() {
		span.End = v.Now
		if v.calendar.StartsDay(span.Start) {
			span.End = v.calendar.Around(v.Now, query.Date).End
		}
	}
	if previous := shifted(v.calendar, span, -1); previous.Start.Unix() > 0 && previous.Start.Before(previous.End) {
		n.Previous = v.during(previous).URL()
	}
	if span.End.Before(v.Now) {
		n.Next = v.during(shifted(v.calendar, span, 1)).URL()
	}
	return n
}

// shifted moves a span by some times its length. Whole months stay whole months, and whole days whole days.
func shifted(c query.Calendar, span query.Span, times int) query.Span {
	if !c.StartsDay(span.Start) || !c.StartsDay(span.End) {
		by := time.Duration(times) * span.End.Sub(span.Start)
		return query.Span{Start: span.Start.Add(by), End: span.End.Add(by)}
	}
	first, end := c.DayOf(span.Start), c.DayOf(span.End)
	if from, to := first.Date(), end.Date(); from.Day() == 1 && to.Day() == 1 {
		by := times * (12*(to.Year()-from.Year()) + int(to.Month()-from.Month()))
		return c.Span(query.Days{First: first.FirstOfMonth(by), End: end.FirstOfMonth(by)})
	}
	by := query.Day(times) * (end - first)
	return c.Span(query.Days{First: first + by, End: end + by})
}
