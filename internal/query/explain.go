package query

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/ledger"
	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/source"
	"github.com/codex-exporter/codex-exporter/pricing"
	"github.com/codex-exporter/codex-exporter/usage"
)

// Explanation says what one session, or a span of time, spent its money on.
type Explanation struct {
	// Session is nil for a span.
	Session *usage.Session
	Span    Span
	// Totals includes the Subagents.
	Totals Sum
	Models []Share
	// Newest is set for a span with no usage. It is the time of the latest request of all, in Unix milliseconds.
	Newest int64
	// Sources say what filled the contexts, the dearest first. They add up to the Totals.
	Sources []*SourceRow
	// Items are the single prompts and results, the dearest first. They are there only after ReadWithItems.
	Items []*Item
	// Previous is set for a span that has a start.
	Previous *Comparison
	Plans    []PlanWorth
	// Turns are the session's own, or those of all main sessions in the span, in order of time.
	Turns []*Turn
	// Subagents and Sessions are dearest first. Each of Sessions includes its subagents.
	Subagents []*Subagent
	Sessions  []Tree
	// Findings are largest first. They can overlap.
	Findings []Finding
	// Context has each of the session's own requests, in order of time. It is empty for a span.
	Context []ContextPoint
	// Compactions are the times at which the Turns' contexts were summarised, in order.
	Compactions []time.Time
}

// Turn is the work that one prompt caused, with that of the subagents that it started.
type Turn struct {
	// Number counts a session's turns from 1. If no session was named, it counts only those in the span.
	Number               int
	ID, Session, Project string
	Sum
	// Subagents is their part of the Sum. The fields below are of the session's own requests.
	Subagents Sum
	// Model is that of the last request.
	Model string
	// Status is empty, and Duration 0, if the log does not say.
	Status   usage.Status
	Duration time.Duration
	// Context is the input of the largest request.
	Context                         int64
	ToolCalls, Compactions, Polling int64
	// Misses are the causes of its cache misses, each once.
	Misses []string

	// began is the time of the first request, also if that is filtered out.
	began int64
	// prompted is when the turn started, if its end says so.
	prompted int64
	// These are for a subagent's turn: the id that its log gives for the root session's turn, and the turn that it counts for.
	rootTurn  string
	startedBy *Turn
}

// ContextPoint is the size of one request.
type ContextPoint struct {
	Time time.Time
	// Window is the model's limit, or 0.
	Input, Cached, Window int64
	Cost                  pricing.NanoUSD
	// Miss is the cause of a cache miss, or count.NoMiss.
	Miss string
	// Sources divides the Input. Its index is a usage.Source.
	Sources [usage.Sources]int64
}

// Peak is the largest request of the Context.
func (x *Explanation) Peak() (peak ContextPoint) {
	for _, p := range x.Context {
		if p.Input > peak.Input {
			peak = p
		}
	}
	return peak
}

// DearestTurns returns up to n turns, the dearest first.
func (x *Explanation) DearestTurns(n int) []*Turn {
	turns := slices.Clone(x.Turns)
	slices.SortStableFunc(turns, func(a, b *Turn) int { return dearestFirst(&a.Sum, &b.Sum) })
	return turns[:min(n, len(turns))]
}

// ExplainQuery asks for an Explanation.
type ExplainQuery struct {
	// Session is any unique start or end of an id. If it is empty, all usage in the Span is explained.
	Session string
	Scope
	// Prices must be those of the ledger.
	Prices *pricing.Table
	// Now ends a Span that has no end, for the comparisons. Plans has each agent's price in dollars a month.
	Now   time.Time
	Plans map[string]float64
}

// Read answers the query from a ledger. It fails with a *ledger.NoSessionError unless Session names exactly one.
func (q ExplainQuery) Read(l *ledger.Ledger) (*Explanation, error) { return q.read(l, nil) }

// ReadWithItems is Read with the Items of a session, for which it reads the session's logs in some homes again.
func (q ExplainQuery) ReadWithItems(ctx context.Context, l *ledger.Ledger, homes []source.Home) (*Explanation, error) {
	return q.read(l, func(tree []count.SessionID) itemized { return readItems(ctx, homes, tree) })
}

func (q ExplainQuery) read(l *ledger.Ledger, itemize func(tree []count.SessionID) itemized) (*Explanation, error) {
	sel := ledger.Selection{Start: q.Span.Start, End: q.Span.End}
	if _, err := q.Filter.Resolve(l); err != nil {
		return nil, err
	}
	if q.Session != "" {
		top, err := l.Sessions.Find(q.Session)
		if err != nil {
			return nil, err
		}
		// All of it is read, so that its turns keep their numbers in any span.
		sel = ledger.Selection{}
		if sel.Sessions, err = treeOf(l, top); err != nil {
			return nil, err
		}
	}
	x := &explainer{ExplainQuery: q, tree: sel.Sessions, byID: map[explainedID]*explained{}, findings: newFindings(), costs: newBreakdown(), onPlan: Sums[string]{}}
	if itemize != nil && x.tree != nil {
		x.items = itemSums{contexts: itemize(x.tree), items: map[itemID]*Item{}}
	}
	sel.Context = true
	if err := l.Facts.Entries(sel, x.add); err != nil {
		return nil, err
	}
	out := x.explanation()
	if q.Session != "" {
		return out, nil
	}
	var err error
	if out.Previous, err = q.compare(l, x.costs, math.MaxInt64); err == nil && out.Totals.Last == 0 {
		out.Newest, err = latestRequest(l)
	}
	return out, err
}
