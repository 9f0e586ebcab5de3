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
	Sources  []*SourceRow
	Previous *Comparison
}

// ReadCauses makes one pass over the requests of the span, and one over those of the span before.
func (q ExplainQuery) ReadCauses(l *ledger.Ledger) (c Causes, err error) {
	costs := newBreakdown()
	if c.Findings, err = q.readFindings(l, costs); err != nil {
		return c, err
	}
	c.Sources = costs.sources.rows(nil)
	c.Previous, err = q.compare(l, costs)
	return c, err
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
