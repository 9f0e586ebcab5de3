package query

import (
	"cmp"
	"maps"
	"slices"

	"github.com/codex-exporter/codex-exporter/internal/ledger"
	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/usage"
)

// Causes is the part of a span's Explanation that needs no turns, and so little memory.
type Causes struct {
	Findings []SharedFinding
	// Sources is nil if the span has too many requests.
	Sources []*SourceRow
	// Previous has no changes of sources if the two spans together have too many.
	Previous *Comparison
}

// ReadCauses divides the contexts of at most mostRequests, since that is by far the slowest part.
func (q ExplainQuery) ReadCauses(l *ledger.Ledger, mostRequests int64) (c Causes, err error) {
	present, err := q.sumUp(l, q.Span)
	if err != nil {
		return c, err
	}
	var sources sourceSums
	if present.totals.Requests <= mostRequests {
		sources = present.sources
	}
	if c.Findings, err = q.readFindings(l, sources); err != nil {
		return c, err
	}
	c.Sources = sources.rows(nil)
	earlier, exists := q.before()
	if !exists {
		return c, nil
	}
	before, err := q.sumUp(l, earlier)
	if err != nil {
		return c, err
	}
	if present.totals.Requests+before.totals.Requests <= mostRequests {
		c.Previous, err = q.compare(l, present)
		return c, err
	}
	present.sources = nil
	c.Previous = newComparison(earlier, before, present)
	return c, nil
}

// sumUp makes a breakdown from the ledger's stored sums, which is quick, but gives no sources.
func (q ExplainQuery) sumUp(l *ledger.Ledger, span Span) (*breakdown, error) {
	only, err := q.Filter.Resolve(l)
	if err != nil {
		return nil, err
	}
	b := newBreakdown()
	sel := ledger.Selection{Start: span.Start, End: span.End, Sessions: only, Each: q.Filter.NeedsEach()}
	return b, l.Facts.Sums(sel, func(sum *count.Sum) {
		if e := &sum.Entry; isUsage(e) && q.Filter.Passes(e) {
			b.totals.AddSum(sum)
			b.projects.At(e.Session.Project).AddSum(sum)
			b.models.At(e.Request.Model).AddSum(sum)
		}
	})
}

// FindSource returns the source of a name.
func FindSource(name string) (usage.Source, error) {
	var names []string
	for source := range usage.Sources {
		if source.String() == name {
			return source, nil
		}
		names = append(names, source.String())
	}
	return 0, checkChoice("the source", name, names)
}

// SourceSession is what a session and its subagents spent on one source. Its Key is the session's id.
type SourceSession struct {
	SourceRow
	Project string
}

// ReadSourceSessions divides an origin's cost in the span among the sessions, the dearest first.
// An origin with no name stands for its whole source.
func (q ExplainQuery) ReadSourceSessions(l *ledger.Ledger, origin usage.Origin) ([]*SourceSession, error) {
	only, err := q.Filter.Resolve(l)
	if err != nil {
		return nil, err
	}
	sessions := map[count.SessionID]*SourceSession{}
	err = l.Facts.Entries(ledger.Selection{Start: q.Span.Start, End: q.Span.End, Sessions: only, Context: true}, func(e *count.Entry) {
		if !isUsage(e) || !q.Filter.Passes(e) {
			return
		}
		root := count.RootOf(e.Session)
		e.Divide(e.Price.Cost, func(s count.Share) {
			if s.Source != origin.Source || origin.Name != "" && s.Name != origin.Name {
				return
			}
			if sessions[root] == nil {
				sessions[root] = &SourceSession{SourceRow{Key: root.ID}, e.Session.Project}
			}
			sessions[root].add(e, s)
		})
	})
	return slices.SortedFunc(maps.Values(sessions), func(a, b *SourceSession) int {
		return cmp.Or(dearestRowFirst(&a.SourceRow, &b.SourceRow), cmp.Compare(a.Project, b.Project))
	}), err
}
