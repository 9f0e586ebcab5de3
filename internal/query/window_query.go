package query

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/ledger"
	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/usage"
)

// WindowQuery asks for quota windows. Each comes whole, also where the span cuts through it.
type WindowQuery struct {
	// Span keeps the windows that were in use at some time in it.
	Span Span
	// Last keeps that many of the most recently read windows. 0 keeps all.
	Last int
	// Filter is from ParseWindowFilter.
	Filter Filter
}

// WindowReport is the answer to a WindowQuery.
type WindowReport struct {
	// Windows are in order of limit, length and time.
	Windows []*Window
	// Totals has each request once, though it counts against a short and a long window.
	Totals Row
}

// Windows reads a query of the view window. Its errors are faults of the query.
func (q *Query) Windows() (w WindowQuery, err error) {
	if len(q.By) > 0 || q.Sort != "" || q.Reprice != "" {
		return w, errors.New("the view window takes no --by, --sort or --reprice")
	}
	w.Last = q.Last
	if w.Span, err = q.Between(q.Since, q.Until, q.Now); err != nil {
		return w, err
	}
	w.Filter, err = ParseWindowFilter(q.Where)
	return w, err
}

// windowLabels can choose windows.
func windowLabels() []Label {
	ofRequests := slices.DeleteFunc(slices.Clone(labels), func(l Label) bool {
		return l.Name != "agent" && l.Name != "home" && l.Name != "account"
	})
	return append(ofRequests,
		Label{Name: "limit", Of: func(e *count.Entry) string { return e.RateLimit.Limit }},
		Label{Name: "window", Of: func(e *count.Entry) string { return WindowName(e.RateLimit.Windows[0].Length) }},
		Label{Name: "plan", Of: func(e *count.Entry) string { return cmp.Or(e.RateLimit.Plan, count.Unknown) }})
}

// ParseWindowFilter reads the conditions of --where for quota windows.
func ParseWindowFilter(where []string) (Filter, error) {
	return parseFilter(where, func(what, name string) (Label, error) {
		var names []string
		for _, l := range windowLabels() {
			if l.Name == name {
				return l, nil
			}
			names = append(names, l.Name)
		}
		return Label{}, checkChoice("for windows, "+what, name, names)
	})
}

func (q *WindowQuery) keeps(w *Window) bool {
	first := w.Readings[0].Time()
	if w.ObservedAt().Before(q.Span.Start) || !q.Span.End.IsZero() && !first.Before(q.Span.End) {
		return false
	}
	if len(q.Filter) == 0 {
		return true
	}
	e := count.Entry{}
	e.Session = &usage.Session{Agent: w.Agent, Account: w.Account}
	e.RateLimit = usage.RateLimit{Limit: w.Limit, Plan: w.Plan, Windows: [2]usage.Window{{Length: w.Length}}}
	return slices.ContainsFunc(w.Homes, func(home string) bool {
		e.Home = home
		return q.Filter.Passes(&e)
	})
}

// entrySource emits the entries of a span, and can do so again.
type entrySource func(Span, func(*count.Entry)) error

func entriesOf(l *ledger.Ledger) entrySource {
	return func(span Span, emit func(*count.Entry)) error {
		return l.Facts.Entries(ledger.Selection{Start: span.Start, End: span.End}, emit)
	}
}

// Read answers the query from a ledger.
func (q WindowQuery) Read(l *ledger.Ledger) (*WindowReport, error) {
	var newest time.Time
	var lengths []time.Duration
	err := l.Facts.LatestLimits(func(e *count.Entry) {
		for _, w := range e.RateLimit.Windows {
			if w.Length == 0 || w.ResetsAt.IsZero() {
				continue
			}
			if e.Time.After(newest) {
				newest = e.Time
			}
			if q.Filter.Allows("window", WindowName(w.Length)) {
				lengths = append(lengths, w.Length)
			}
		}
	})
	if err != nil || newest.IsZero() {
		return &WindowReport{}, err
	}
	return q.answer(entriesOf(l), q.firstGuess(newest, lengths), newest)
}

// answer reads as little as it can, and again if the windows and their neighbours prove to reach further.
func (q WindowQuery) answer(entries entrySource, span Span, newest time.Time) (*WindowReport, error) {
	for {
		var log quotaLog
		if err := entries(span, log.add); err != nil {
			return nil, err
		}
		all := log.find()
		chosen := q.choose(all)
		needed := q.widen(span, chosen, newest)
		if needed == span {
			return log.report(all, chosen, entries, span)
		}
		span = needed
	}
}

// firstGuess is the time that should hold the windows and their neighbours. It takes the lengths of the windows that were read last.
func (q *WindowQuery) firstGuess(newest time.Time, lengths []time.Duration) Span {
	span := q.Span
	if len(lengths) == 0 || newest.Before(span.Start) {
		return span
	}
	longest := slices.Max(lengths)
	if q.Last > 0 && span == (Span{}) {
		const enough = 100
		span.Start = newest.Add(-time.Duration(min(q.Last-1, enough)) * slices.Min(lengths))
	}
	near := neighbourhood(span.Start.Add(-longest-3*resetDrift), span.End.Add(longest+3*resetDrift))
	if !span.Start.IsZero() {
		span.Start = near.Start
	}
	if !span.End.IsZero() {
		span.End = near.End
	}
	return span
}

func (q *WindowQuery) choose(all []*draft) []*draft {
	chosen := slices.DeleteFunc(slices.Clone(all), func(d *draft) bool { return !q.keeps(d.Window) })
	slices.SortStableFunc(chosen, func(a, b *draft) int {
		return cmp.Or(b.ObservedAt().Compare(a.ObservedAt()), cmp.Compare(a.Length, b.Length))
	})
	if q.Last > 0 {
		return chosen[:min(len(chosen), q.Last)]
	}
	return chosen
}

// widen returns the time that holds the chosen windows and their neighbours whole, and earlier ones if they are too few.
func (q *WindowQuery) widen(span Span, chosen []*draft, newest time.Time) Span {
	if len(chosen) < q.Last && span.Start.After(q.Span.Start) {
		const longest = 365 * 24 * time.Hour
		back := 4 * max(newest.Sub(span.Start), time.Hour)
		span.Start = newest.Add(-back)
		if back > longest {
			span.Start = time.Time{}
		}
	}
	for _, d := range chosen {
		near := neighbourhood(d.StartsAt, d.ResetsAt)
		if near.Start.Add(-resetDrift).Before(span.Start) {
			span.Start = near.Start.Add(-3 * resetDrift)
		}
		if !span.End.IsZero() && near.End.After(span.End) {
			span.End = near.End.Add(3 * resetDrift)
		}
	}
	return span
}

// report estimates from all the windows that were found in a span. It then reads the entries again, to sum the chosen ones.
func (log *quotaLog) report(all, chosen []*draft, entries entrySource, span Span) (*WindowReport, error) {
	r := &WindowReport{}
	if len(chosen) == 0 {
		return r, nil
	}
	log.chooseQuotas()
	log.weigh(all)
	estimate(all, chosen)
	for _, d := range chosen {
		d.wanted = true
		r.Windows = append(r.Windows, d.Window)
	}
	models := Sums[string]{}
	if err := entries(spanOf(chosen).Within(span), func(e *count.Entry) { log.sum(e, models) }); err != nil {
		return nil, err
	}
	for _, sum := range models {
		r.Totals.Merge(sum)
	}
	r.Totals.Models = Rank(models)
	for _, d := range chosen {
		d.finish()
	}
	slices.SortStableFunc(r.Windows, func(a, b *Window) int {
		return cmp.Or(cmp.Compare(a.Limit, b.Limit), cmp.Compare(a.Length, b.Length),
			cmp.Compare(a.Readings[0].Millis, b.Readings[0].Millis), cmp.Compare(a.Home, b.Home))
	})
	return r, nil
}

// spanOf is the time in which a request can count against one of some windows. A reading can be logged after the reset.
func spanOf(windows []*draft) Span {
	var bounds []time.Time
	for _, d := range windows {
		bounds = append(bounds, d.StartsAt.Add(-resetDrift), d.ResetsAt, d.ObservedAt().Add(time.Millisecond))
	}
	return Span{slices.MinFunc(bounds, time.Time.Compare), slices.MaxFunc(bounds, time.Time.Compare)}
}
