package query

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/ledger"
	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/pricing"
	"github.com/codex-exporter/codex-exporter/usage"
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
	// onPlan is by agent, and leaves out what was billed to an API key.
	onPlan Sums[string]
}

func newBreakdown() *breakdown {
	return &breakdown{projects: Sums[string]{}, models: Sums[string]{}, sources: sourceSums{}, onPlan: Sums[string]{}}
}

func (b *breakdown) add(e *count.Entry) {
	b.totals.Add(e)
	b.projects.At(e.Session.Project).Add(e)
	b.models.At(e.Request.Model).Add(e)
	b.sources.add(e)
	if e.Request.Billing != usage.BillingAPI {
		b.onPlan.At(e.Session.Agent).Add(e)
	}
}

func (b *breakdown) bySource() Sums[string] {
	sums := Sums[string]{}
	for origin, row := range b.sources {
		sums.At(origin.Source.String()).Merge(&row.Sum)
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

// before returns the span of equal length before the query's. There is none if that has no start or no end.
func (q ExplainQuery) before() (_ Span, exists bool) {
	span := q.elapsed()
	return Span{Start: span.Start.Add(-span.End.Sub(span.Start)), End: span.Start}, !span.Start.IsZero() && span.End.After(span.Start)
}

// compare reads the span before the query's. It returns nil if there is none.
func (q ExplainQuery) compare(l *ledger.Ledger, present *breakdown) (*Comparison, error) {
	span, exists := q.before()
	if !exists {
		return nil, nil
	}
	before := newBreakdown()
	err := l.Facts.Entries(ledger.Selection{Start: span.Start, End: span.End, Context: true}, func(e *count.Entry) {
		if isUsage(e) && q.Filter.Passes(e) {
			before.add(e)
		}
	})
	return newComparison(span, before, present), err
}

func newComparison(earlier Span, before, present *breakdown) *Comparison {
	changes := slices.Concat(
		changesOf("project", before.projects, present.projects),
		changesOf("model", before.models, present.models),
		changesOf("source", before.bySource(), present.bySource()))
	slices.SortStableFunc(changes, largestMoveFirst)
	return &Comparison{Span: earlier, Totals: before.totals, Models: Rank(before.models), Changes: changes}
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
			changes = append(changes, Change{label, key, moved[key], *before.At(key), *after.At(key)})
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
func (q ExplainQuery) planWorths(present *breakdown) (worths []PlanWorth) {
	const averageMonth = 365.25 * 24 / 12 * float64(time.Hour)
	months := 1.0
	if span := q.elapsed(); q.Session == "" {
		start := cmp.Or(span.Start, time.UnixMilli(present.totals.First))
		months = float64(cmp.Or(span.End, present.totals.LastActive()).Sub(start)) / averageMonth
	}
	for _, used := range Rank(present.onPlan) {
		if monthly := q.Plans[used.Name] * 1e9; monthly > 0 && months > 0 {
			worths = append(worths, PlanWorth{Agent: used.Name, Sum: used.Sum, Monthly: pricing.NanoUSD(monthly), Price: pricing.NanoUSD(monthly * months)})
		}
	}
	return worths
}
