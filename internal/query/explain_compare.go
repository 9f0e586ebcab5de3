package query

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/ledger"
	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/pricing"
)

// Comparison sets a span beside the one of equal length before it.
type Comparison struct {
	// Span, Totals and Models are those of the earlier span.
	Span   Span
	Totals Sum
	Models []Share
	// Changes are the projects, models and sources whose cost moved most, the largest move first.
	Changes []Change
}

// Change is how much more one project, model or source cost than in the span before. It is negative for less.
type Change struct {
	Label, Key string
	Cost       pricing.NanoUSD
	// Before and After are its usage in the two spans.
	Before, After Sum
}

// changesKept is for each label.
const changesKept = 3

// breakdown divides the cost of a span in the ways that a Comparison has.
type breakdown struct {
	totals           Sum
	projects, models Sums[string]
	sources          sourceSums
}

func newBreakdown() *breakdown { return &breakdown{projects: Sums[string]{}, models: Sums[string]{}} }

// add takes some requests that have the labels of an entry. Their sources are added apart, since that needs single requests.
func (b *breakdown) add(labels *count.Entry, requests *Sum) {
	b.totals.Merge(requests)
	b.projects.At(labels.Session.Project).Merge(requests)
	b.models.At(labels.Request.Model).Merge(requests)
}

// sumUp makes a breakdown from the ledger's stored sums, which is quick, but gives no sources.
func (s Scope) sumUp(l *ledger.Ledger) (*breakdown, error) {
	sel, err := s.Selection(l)
	if err != nil {
		return nil, err
	}
	b := newBreakdown()
	return b, l.Facts.Sums(sel, func(part *count.Sum) {
		if s.passes(&part.Entry) {
			var requests Sum
			requests.AddSum(part)
			b.add(&part.Entry, &requests)
		}
	})
}

func (b *breakdown) bySource() Sums[string] {
	sums := Sums[string]{}
	for _, row := range b.sources.rows(nil) {
		sums[row.Key] = &row.Sum
	}
	return sums
}

// elapsed returns the part of the span that has passed.
func (q ExplainQuery) elapsed() Span {
	span := q.Span
	if span.End.IsZero() || !q.Now.IsZero() && span.End.After(q.Now) {
		span.End = q.Now
	}
	return span
}

// compare reads the span of equal length before the query's. It returns nil if the query's has no start.
// It leaves out the sources if the two spans together have over mostRequests.
func (q ExplainQuery) compare(l *ledger.Ledger, present *breakdown, mostRequests int64) (*Comparison, error) {
	span := q.elapsed()
	if span.Start.IsZero() || !span.End.After(span.Start) {
		return nil, nil
	}
	earlier := Scope{Span{span.Start.Add(-span.End.Sub(span.Start)), span.Start}, q.Filter}
	before, err := earlier.sumUp(l)
	if err != nil {
		return nil, err
	}
	changes := slices.Concat(changesOf("project", before.projects, present.projects), changesOf(Model, before.models, present.models))
	if before.totals.Requests+present.totals.Requests <= mostRequests {
		err = earlier.eachRequest(l, true, before.sources.add)
		changes = append(changes, changesOf("source", before.bySource(), present.bySource())...)
	}
	slices.SortStableFunc(changes, largestMoveFirst)
	return &Comparison{Span: earlier.Span, Totals: before.totals, Models: Rank(before.models), Changes: changes}, err
}

func changesOf(label string, before, after Sums[string]) (changes []Change) {
	moved := map[string]pricing.NanoUSD{}
	for key, sum := range after {
		moved[key] = sum.Cost
	}
	for key, sum := range before {
		moved[key] -= sum.Cost
	}
	for _, key := range slices.Sorted(maps.Keys(moved)) {
		if moved[key] != 0 && key != "" {
			changes = append(changes, Change{label, key, moved[key], *cmp.Or(before[key], &Sum{}), *cmp.Or(after[key], &Sum{})})
		}
	}
	slices.SortStableFunc(changes, largestMoveFirst)
	return changes[:min(len(changes), changesKept)]
}

func largestMoveFirst(a, b Change) int {
	return cmp.Compare(max(b.Cost, -b.Cost), max(a.Cost, -a.Cost))
}

// PlanWorth sets an agent's usage, at list prices, beside what its plan costs.
type PlanWorth struct {
	Agent string
	Sum
	// Monthly is the plan's price. Price is its part for the length of a span, and all of it for a session.
	Monthly, Price pricing.NanoUSD
}

// Ratio is the usage's worth in multiples of the Price.
func (p PlanWorth) Ratio() float64 { return float64(p.Cost) / float64(max(p.Price, 1)) }

// planWorths returns the worth of the usage of each agent that has a plan.
func (q ExplainQuery) planWorths(onPlan Sums[string], totals *Sum) (worths []PlanWorth) {
	const averageMonth = 365.25 * 24 / 12 * float64(time.Hour)
	months := 1.0
	if span := q.elapsed(); q.Session == "" {
		start := cmp.Or(span.Start, time.UnixMilli(totals.First))
		months = float64(cmp.Or(span.End, totals.LastActive()).Sub(start)) / averageMonth
	}
	for _, used := range Rank(onPlan) {
		if monthly := q.Plans[used.Name] * 1e9; monthly > 0 && months > 0 {
			worths = append(worths, PlanWorth{Agent: used.Name, Sum: used.Sum, Monthly: pricing.NanoUSD(monthly), Price: pricing.NanoUSD(monthly * months)})
		}
	}
	return worths
}
