package query

import (
	"iter"
	"slices"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/ledger"
	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
)

// ReadWindows finds the windows that are running, whole. A Summary takes each quota's cost, worth and prediction from them.
func (s *Spending) ReadWindows(l *ledger.Ledger) error {
	return s.readWindows(l, func(start time.Time) time.Time { return neighbourhood(start, start).Start })
}

// readRecentWindows is a cheaper ReadWindows, which gives no worth. It looks at single
// requests only in the last hours, and takes the earlier cost of a long window from the ledger's sums.
func (s *Spending) readRecentWindows(l *ledger.Ledger) error {
	from := s.now().Add(-2 * longestPace)
	if err := s.readWindows(l, func(time.Time) time.Time { return from }); err != nil {
		return err
	}
	for _, w := range s.Windows {
		w.Worth = 0
	}
	for origin, q := range s.running() {
		start := q.ResetsAt.Add(-q.Length)
		if !start.Before(from) {
			continue
		}
		w := s.windowOf(origin, &q)
		if w == nil {
			w = &Window{
				Agent: origin.Agent, Home: origin.Home, Homes: []string{origin.Home}, Account: s.Accounts[origin].id.Value, Limit: q.Limit, Window: q.Window,
				Length: q.Length, StartsAt: start, ResetsAt: q.ResetsAt, Used: q.Used, Readings: []Reading{{q.ObservedAt.UnixMilli(), q.Used}},
			}
			s.Windows = append(s.Windows, w)
		} else if w.Home != origin.Home {
			continue
		}
		if err := l.Facts.Sums(ledger.Selection{Start: start, End: from}, w.addEarlier); err != nil {
			return err
		}
	}
	return nil
}

// addEarlier takes a request whose readings are not at hand, if its labels fit the window.
func (w *Window) addEarlier(e *count.Sum) {
	atHome := slices.Contains(w.Homes, e.Home) || w.Account != count.Unknown
	if e.Session.Agent == w.Agent && e.Session.Account == w.Account && atHome {
		w.AddSum(e)
	}
}

// readWindows reads from the earliest time that needs gives for the start of a running window.
func (s *Spending) readWindows(l *ledger.Ledger, needs func(start time.Time) time.Time) error {
	s.Windows = nil
	var span Span
	for _, q := range s.running() {
		start := needs(q.ResetsAt.Add(-q.Length - resetDrift))
		if span.Start.IsZero() || start.Before(span.Start) {
			span.Start = start
		}
	}
	if span.Start.IsZero() {
		return nil
	}
	var log quotaLog
	if err := entriesOf(l)(span, log.add); err != nil {
		return err
	}
	s.WindowRequests = log.requests
	ended := func(d *draft) bool {
		for origin, q := range s.running() {
			if d.shows(origin, &q) {
				return false
			}
		}
		return true
	}
	all := log.find()
	report, err := log.report(all, slices.DeleteFunc(slices.Clone(all), ended), entriesOf(l), span)
	if err == nil {
		s.Windows = report.Windows
	}
	return err
}

// running yields the quotas whose reset is still to come.
func (s *Spending) running() iter.Seq2[Origin, Quota] {
	now := s.now()
	return func(yield func(Origin, Quota) bool) {
		for origin, account := range s.Accounts {
			for _, q := range account.Quotas(now) {
				if q.ResetsAt.After(now) && !yield(origin, q) {
					return
				}
			}
		}
	}
}

// windowOf returns the window of which a quota is the newest reading, or nil.
func (s *Spending) windowOf(o Origin, q *Quota) (newest *Window) {
	for _, w := range s.Windows {
		if w.shows(o, q) && (newest == nil || w.ObservedAt().After(newest.ObservedAt())) {
			newest = w
		}
	}
	return newest
}

// Quotas lists a home's quotas, with what is known of the windows that are running.
func (s *Spending) Quotas(o Origin, now time.Time) []Quota {
	quotas := s.Accounts[o].Quotas(now)
	for i := range quotas {
		q := &quotas[i]
		if w := s.windowOf(o, q); w != nil && q.ResetsAt.After(now) {
			q.Spent = &w.Sum
			q.Worth = w.Worth
			q.RunsOutAt = w.RunsOutAt(now)
		}
	}
	return quotas
}
