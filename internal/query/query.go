// Package query answers every question about usage. It has the one sum, the one
// calendar, the one grammar of times and the one table of labels.
package query

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/pricing"
)

// View says what the rows of a report are.
type View struct {
	Name string
	// Title heads the first column of a table.
	Title string
	// Key names the row of a request.
	Key func(c Calendar, e *count.Entry) string
	// Start is set if the rows are periods. It returns when the period began that lies back periods before t's.
	Start func(c Calendar, t time.Time, back int) time.Time
	// Label is set if the rows are the values of one.
	Label Label
	// Ranked views show the dearest row first.
	Ranked bool
}

// The names of the views that are treated apart.
const (
	Daily  = "daily"
	Hourly = "hourly"
	// WindowView is answered by a WindowQuery.
	WindowView = "window"
	// ContextView is answered by a ContextQuery.
	ContextView = "context"
	Session     = "session"
	Model       = "model"
)

// views is the table of views, the default first. Every label is a view too.
var views = []View{
	periodView(Daily, "DATE", Day.String, func(_ Calendar, d Day, back int) Day { return d - Day(back) }),
	{Name: Hourly, Title: "HOUR", Start: Calendar.hourStart, Key: func(c Calendar, e *count.Entry) string {
		return e.Time.In(c.Zone).Format("2006-01-02 15:00")
	}},
	periodView("weekly", "WEEK OF", Day.String, func(c Calendar, d Day, back int) Day { return c.Week(d).First - Day(7*back) }),
	periodView("monthly", "MONTH", Day.Month, func(_ Calendar, d Day, back int) Day { return d.FirstOfMonth(-back) }),
	{Name: Session, Title: "SESSION", Key: func(_ Calendar, e *count.Entry) string { return e.Session.Root }},
}

func periodView(name, title string, key func(Day) string, first func(c Calendar, d Day, back int) Day) View {
	return View{
		Name: name, Title: title,
		Start: func(c Calendar, t time.Time, back int) time.Time { return c.Start(first(c, c.DayOf(t), back)) },
		Key:   func(c Calendar, e *count.Entry) string { return key(first(c, c.DayOf(e.Time), 0)) },
	}
}

// Views lists the names of the views, the default first.
func Views() (names []string) {
	for _, v := range views {
		names = append(names, v.Name)
	}
	names = append(names, WindowView, ContextView)
	return append(names, slices.DeleteFunc(LabelNames(), func(name string) bool { return name == Session })...)
}

// Orders lists the values of Query.Sort.
func Orders() []string { return []string{"cost", "tokens", "requests", "time", "key"} }

// Query is a report as the user asks for it.
type Query struct {
	View string
	// By holds labels, and Where conditions of the form LABEL=VALUE or LABEL!=VALUE.
	By, Where []string
	// Since and Until are as Calendar.Parse reads them. Empty is no limit.
	Since, Until string
	// Last keeps that many hours, days, weeks or months up to Until or now; in the
	// other views, that many of the most recently active keys. 0 keeps all.
	Last int
	Sort string
	// Reprice, if set, is the model as which all tokens are priced, from Prices.
	Reprice string
	Prices  *pricing.Table

	Calendar
	Now time.Time
}

func (q *Query) view() (View, error) {
	if i := slices.IndexFunc(views, func(v View) bool { return v.Name == q.View }); i >= 0 {
		return views[i], nil
	}
	label, err := FindLabel("the view", q.View)
	if err != nil {
		return View{}, cmp.Or(checkChoice("the view", q.View, append(Views(), anyTag)), err)
	}
	return View{
		Name: label.Name, Title: strings.ToUpper(label.Name), Label: label, Ranked: true,
		Key: func(_ Calendar, e *count.Entry) string { return label.Of(e) },
	}, nil
}

func (q *Query) labels() (by []Label, err error) {
	for i, name := range q.By {
		label, err := FindLabel("a label in --by", name)
		if err != nil {
			return nil, err
		}
		if slices.Contains(q.By[:i], name) {
			return nil, fmt.Errorf("--by names %s twice", name)
		}
		by = append(by, label)
	}
	return by, nil
}

// span returns the time in which requests count.
func (q *Query) span(view View) (Span, error) {
	span, err := q.Between(q.Since, q.Until, q.Now)
	if err != nil || q.Last == 0 || view.Start == nil {
		return span, err
	}
	end := q.Now
	if !span.End.IsZero() && !span.End.After(end) {
		end = span.End.Add(-time.Nanosecond)
	}
	const enough = 100_000
	first := view.Start(q.Calendar, end, min(q.Last-1, enough))
	if first.After(span.Start) {
		span.Start = first
	}
	return span, nil
}
