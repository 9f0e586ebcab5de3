package query

import (
	"iter"
	"slices"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/ledger"
	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
)

// ReadWindows finds the windows that are running, whole. A Summary takes each quota's cost, worth and prediction from them.
func (s *Spending) ReadWindows(l *ledger.Ledger) error { return s.readWindows(l, time.Time{}) }

// ReadRecentWindows is a cheaper ReadWindows, which gives no worth. It looks at single
// requests only in the last hours, and takes the earlier cost of a long window from the ledger's sums.
func (s *Spending) ReadRecentWindows(l *ledger.Ledger) error {
	from := s.now().Add(-2 * longestPace)
	if err := s.readWindows(l, from); err != nil {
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

func (s *Spending) readWindows(l *ledger.Ledger, notBefore time.Time) error {
	s.Windows = nil
	var from time.Time
	for _, q := range s.running() {
		if start := q.ResetsAt.Add(-q.Length - resetDrift); from.IsZero() || start.Before(from) {
			from = start
		}
	}
	if from.IsZero() {
		return nil
	}
	if from.Before(notBefore) {
		from = notBefore
	}
	var log QuotaLog
	if err := l.Facts.Entries(ledger.Selection{Start: from}, log.Add); err != nil {
		return err
	}
	ended := func(d *draft) bool {
		for origin, q := range s.running() {
			if d.shows(origin, &q) {
				return false
			}
		}
		return true
	}
	s.Windows = log.report(slices.DeleteFunc(log.find(), ended)).Windows
	return nil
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
