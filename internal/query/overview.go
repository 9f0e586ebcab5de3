package query

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/ledger"
	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
)

// Overview divides the usage of one span and filter in several ways.
type Overview struct {
	Span  Span
	Total Sum
	// Step is the length of the Slices, which follow each other without a gap.
	Step   Step
	Slices []Slice
	// Rankings has the shares of each label that was asked for, the dearest first.
	Rankings map[string][]Share
	// Days are named by their dates, the dearest first.
	Days []Share
	// Sessions are the rows of the session view, the dearest first.
	Sessions []*Row
	Offers   Sums[Offer]

	// byLabel has the sums behind the Rankings.
	byLabel map[string]Sums[string]
}

// Slice is the part of one hour, day, week, month or year that lies in an Overview's span.
type Slice struct {
	Span
	Sum
	Models []Share
}

// stepFor returns the shortest step that cuts a length of time into about 60 slices at most.
func stepFor(length time.Duration) Step {
	switch days := length.Hours() / 24; {
	case days <= 2.1:
		return Hour
	case days <= 63:
		return Date
	case days <= 420:
		return Week
	case days <= 1830:
		return Month
	}
	return Year
}

// grain is one model's usage in the hour or day that starts at some Unix second.
type grain struct {
	start int64
	model string
}

// ReadOverview reads the span and filter of a query once, and ranks the values of some labels.
func ReadOverview(l *ledger.Ledger, q Query, ranked []Label) (*Overview, error) {
	q.View = Session
	q.Sort = "cost"
	sessions, err := New(q)
	if err != nil {
		return nil, err
	}
	o := &Overview{Span: sessions.report.Span, Rankings: map[string][]Share{}, Offers: Sums[Offer]{}, byLabel: map[string]Sums[string]{}}
	finest := Date
	if stepFor(cmp.Or(o.Span.End, q.Now).Sub(o.Span.Start)) == Hour {
		finest = Hour
	}
	grains := Sums[grain]{}
	for _, label := range ranked {
		o.byLabel[label.Name] = Sums[string]{}
	}
	scope := sessions.scope()
	sel, err := scope.Selection(l, ranked...)
	if err != nil {
		return nil, err
	}
	sel.Together = func(first, last time.Time) bool { return q.Around(first, finest).Has(last) }
	err = l.Facts.Sums(sel, func(part *count.Sum) {
		e := &part.Entry
		if !scope.passes(e) {
			return
		}
		var sum Sum
		sum.AddSum(part)
		sessions.Add(part)
		o.Total.Merge(&sum)
		o.Offers.At(Offer{e.Request.Model, e.Request.Tier}).Merge(&sum)
		grains.At(grain{q.Around(e.Time, finest).Start.Unix(), e.Request.Model}).Merge(&sum)
		for _, label := range ranked {
			o.byLabel[label.Name].At(label.Of(e)).Merge(&sum)
		}
	})
	if err != nil {
		return nil, err
	}
	for name, sums := range o.byLabel {
		o.Rankings[name] = Rank(sums)
	}
	days := Sums[string]{}
	for g, sum := range grains {
		days.At(q.DayOf(time.Unix(g.start, 0)).String()).Merge(sum)
	}
	o.Days = Rank(days)
	o.Sessions = sessions.Report().Rows
	if len(grains) > 0 {
		o.slice(&q, grains, finest)
	}
	return o, nil
}

// shown is the span without a long empty start, and without an end that is yet to come.
func (o *Overview) shown(q *Query) Span {
	span := o.Span
	if first := time.UnixMilli(o.Total.First); stepFor(first.Sub(span.Start)) != Hour && stepFor(first.Sub(span.Start)) != Date {
		span.Start = q.Around(first, Date).Start
	}
	end := slices.MaxFunc([]time.Time{q.Now, o.Total.LastActive()}, time.Time.Compare).Add(time.Millisecond)
	if today := q.Around(q.Now, Date); span.Start.Equal(today.Start) && today.Has(end) {
		end = today.End
	}
	if span.End.IsZero() || span.End.After(end) {
		span.End = end
	}
	return span
}

func (o *Overview) slice(q *Query, grains Sums[grain], finest Step) {
	shown := o.shown(q)
	o.Step = stepFor(shown.End.Sub(shown.Start))
	if o.Step == Hour {
		o.Step = finest
	}
	left := slices.SortedFunc(maps.Keys(grains), func(a, b grain) int { return cmp.Compare(a.start, b.start) })
	for at := shown.Start; at.Before(shown.End); {
		s := Slice{Span: q.Around(at, o.Step)}
		at = s.End
		models := Sums[string]{}
		for ; len(left) > 0 && left[0].start < s.End.Unix(); left = left[1:] {
			s.Merge(grains[left[0]])
			models.At(left[0].model).Merge(grains[left[0]])
		}
		s.Models = Rank(models)
		s.Span = s.Within(o.Span)
		o.Slices = append(o.Slices, s)
	}
}
