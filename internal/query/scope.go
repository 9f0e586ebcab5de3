package query

import (
	"slices"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/ledger"
	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/usage"
)

// Scope chooses the requests that a question is about.
type Scope struct {
	Span   Span
	Filter Filter
}

// isUsage reports whether an entry adds anything to a Sum.
func isUsage(e *count.Entry) bool {
	return e.Kind == usage.KindRequest && (e.Requests() > 0 || e.Request.Tokens != usage.Tokens{} || e.Request.WebSearches > 0)
}

// passes takes an entry that lies in the span.
func (s Scope) passes(e *count.Entry) bool { return isUsage(e) && s.Filter.Passes(e) }

// Selection is the part of a ledger that holds the scope, with sums that are fine enough for the filter and for some labels.
func (s Scope) Selection(l *ledger.Ledger, by ...Label) (ledger.Selection, error) {
	each := slices.ContainsFunc(by, func(label Label) bool { return label.Each })
	for _, c := range s.Filter {
		each = each || c.label.Each
	}
	sessions, err := s.Filter.Resolve(l)
	return ledger.Selection{Start: s.Span.Start, End: s.Span.End, Sessions: sessions, Each: each}, err
}

// eachRequest visits the requests one by one. Unpacking their contexts about doubles the time.
func (s Scope) eachRequest(l *ledger.Ledger, withContext bool, visit func(*count.Entry)) error {
	sel, err := s.Selection(l)
	if err != nil {
		return err
	}
	sel.Context = withContext
	return l.Facts.Entries(sel, func(e *count.Entry) {
		if s.passes(e) {
			visit(e)
		}
	})
}

// latestRequest lets an empty answer say when the last request was. It returns Unix milliseconds, or 0.
func latestRequest(l *ledger.Ledger) (int64, error) {
	var all Sum
	var latestFact time.Time
	for _, h := range l.Homes.Histories() {
		if h.InView && h.Last.After(latestFact) {
			latestFact = h.Last
		}
	}
	err := l.Facts.Sums(ledger.Selection{Start: latestFact.AddDate(0, 0, -7)}, all.AddSum)
	return all.Last, err
}
