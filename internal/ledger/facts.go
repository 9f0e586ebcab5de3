package ledger

import (
	"slices"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/ledger/group"
	"github.com/codex-exporter/codex-exporter/usage"
)

// Facts answers questions with the facts of the homes in view, as they count now and at the current prices.
// It reads only the groups of the span asked for, so a question costs what its span holds.
type Facts struct{ contents *contents }

// Selection says which facts a question needs.
type Selection struct {
	// Start and End bound the time. End is not included. A zero one is no limit.
	Start, End time.Time
	// Sessions, if set, limits the reading to their groups. Those may hold other sessions too.
	Sessions []count.SessionID
	// Own is for the metrics. It leaves out the usage that was merged from other machines, and applies labels.repos.
	Own bool
	// Context asks Entries for the context of each request.
	Context bool

	// Each and Together are for Sums. Each asks for a sum of its own for each request, as a question about turns must.
	Each bool
	// Together, if set, reports whether requests made at two times may be in one sum.
	Together func(first, last time.Time) bool
}

func (s *Selection) has(t time.Time) bool {
	return !t.Before(s.Start) && (s.End.IsZero() || t.Before(s.End))
}

// splits reports whether a stored sum is too coarse for the question.
func (s *Selection) splits(sum count.Sum) bool {
	isOutside := sum.Last.Before(s.Start) || !s.End.IsZero() && !sum.Time.Before(s.End)
	isInside := s.has(sum.Time) && s.has(sum.Last)
	return !isOutside && (!isInside || s.Together != nil && !s.Together(sum.Time, sum.Last))
}

// Entries emits every selected entry, of every kind. They come group by group, and within a group log by log.
func (f *Facts) Entries(sel Selection, emit func(*count.Entry)) error {
	return f.eachGroup(sel, func(g *storedGroup) error { return f.count(g.Group, sel, emit) })
}

// Sums emits the selected requests, added up as far as they differ in nothing but turn, size and time.
// It is much quicker than Entries, since it uses the groups' stored sums where those will do.
func (f *Facts) Sums(sel Selection, emit func(*count.Sum)) error {
	var (
		sums []count.Sum
		one  count.Sum
	)
	return f.eachGroup(sel, func(g *storedGroup) (err error) {
		var usable bool
		if sums, usable, err = f.storedSums(g, sel, sums[:0]); err != nil {
			return err
		}
		if !usable {
			return f.count(g.Group, sel, func(e *count.Entry) {
				if e.Kind == usage.KindRequest {
					one = count.SumOf(e)
					emit(&one)
				}
			})
		}
		for i := range sums {
			if sum := &sums[i]; sel.has(sum.Time) {
				f.show(&sum.Entry, sel)
				emit(sum)
			}
		}
		return nil
	})
}

func (f *Facts) eachGroup(sel Selection, visit func(*storedGroup) error) error {
	c := f.contents
	err := c.index(indexing{})
	if err != nil {
		return err
	}
	ifInSpan := func(g *storedGroup) error {
		if g.Last < sel.Start.UnixMilli() || !sel.End.IsZero() && g.First >= sel.End.UnixMilli() {
			return nil
		}
		return visit(g)
	}
	if sel.Sessions == nil {
		err = c.groupsFrom(sel.Start, ifInSpan)
	} else {
		err = c.groupsOf(sel.Sessions, ifInSpan)
	}
	if err == nil {
		err = c.commit() // Some sums may have been refreshed.
	}
	return c.describe(err)
}

func (f *Facts) count(g *group.Group, sel Selection, emit func(*count.Entry)) error {
	c := f.contents
	include := func(h *group.Home) bool { return h.InView() && (!sel.Own || !h.Merged) }
	if !slices.ContainsFunc(g.Homes, func(id int64) bool { return include(c.homes.resolve(id)) }) {
		return nil
	}
	pieces, err := c.pieces(g.Facts, nil)
	if err != nil {
		return err
	}
	countGroup := c.reader.Count
	if sel.Context {
		countGroup = c.reader.CountWithContext
	}
	return countGroup(pieces, include, func(e *count.Entry) {
		if sel.has(e.Time) {
			c.homes.placeReading(e, g)
			f.show(e, sel)
			emit(e)
		}
	})
}

func (f *Facts) show(e *count.Entry, sel Selection) {
	if sel.Own {
		f.contents.outgoing.apply(e)
	} else {
		f.contents.display.Apply(e)
	}
}

// storedSums appends a group's stored sums, and reports whether they can answer the question.
func (f *Facts) storedSums(g *storedGroup, sel Selection, sums []count.Sum) (_ []count.Sum, usable bool, err error) {
	c := f.contents
	if sel.Each || sel.Own && slices.ContainsFunc(g.Homes, func(id int64) bool { return c.homes.resolve(id).Merged }) {
		return sums, false, nil
	}
	if err := c.refreshSums(g); err != nil {
		return sums, false, err
	}
	err = c.decoder.Sums(g.Sums, func(sum *count.Sum) {
		c.homes.relabel(&sum.Entry)
		sums = append(sums, *sum)
	})
	return sums, g.SumsFor != 0 && !slices.ContainsFunc(sums, sel.splits), err
}

// ChangedFrom returns the time of the earliest fact in the groups that have changed since the last call, if any has.
func (f *Facts) ChangedFrom() (t time.Time, changed bool) {
	millis := f.contents.changedFrom
	f.contents.changedFrom = 0
	return time.UnixMilli(millis), millis != 0
}
