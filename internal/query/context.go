package query

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/codex-exporter/codex-exporter/internal/ledger"
	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/saturate"
	"github.com/codex-exporter/codex-exporter/internal/text/human"
	"github.com/codex-exporter/codex-exporter/usage"
)

// SourceRow is the tokens and cost of one source of context, or of one name within it.
type SourceRow struct {
	Key string
	// By has the values of the labels in Query.By.
	By []string
	// Added counts each token once, when a request first read it.
	Added int64
	// Sum has the input in every request that read it, the output, and their cost. It counts no requests.
	Sum
	// Names divides a source by program, server or kind of instructions, the dearest first.
	Names []*SourceRow
}

func (r *SourceRow) add(e *count.Entry, s count.Share) {
	r.Added += s.Added
	r.Tokens.Input += s.Input
	r.Tokens.Output += s.Output
	r.Cost = saturate.Add(r.Cost, s.Cost)
	r.SomePriced = r.SomePriced || e.Price.Priced
	if !e.Price.Priced {
		r.Unpriced += s.Input + s.Output
	}
	if e.Request.Unfinished && s.Source == usage.SourceReply && s.Output > 0 {
		r.Unfinished += e.Requests()
	}
	if e.Price.Estimate {
		r.Estimated += s.Input + s.Output
	}
}

// WithRest returns at most n rows. The last one adds up those that did not fit.
func WithRest(rows []*SourceRow, n int) []*SourceRow {
	if len(rows) <= n {
		return rows
	}
	rest := &SourceRow{Key: human.Thousands(int64(len(rows)-n+1)) + " more"}
	for _, row := range rows[n-1:] {
		rest.Added += row.Added
		rest.Merge(&row.Sum)
	}
	return append(rows[:n-1:n-1], rest)
}

func dearestRowFirst(a, b *SourceRow) int {
	return cmp.Or(dearestFirst(&a.Sum, &b.Sum), cmp.Compare(a.Key, b.Key), slices.Compare(a.By, b.By))
}

// sourceSums divides requests by the origins of their contexts.
type sourceSums map[usage.Origin]*SourceRow

func (sums sourceSums) add(e *count.Entry) {
	e.Divide(e.Price.Cost, func(s count.Share) {
		row := sums[s.Origin]
		if row == nil {
			row = &SourceRow{Key: s.Name}
			sums[s.Origin] = row
		}
		row.add(e, s)
	})
}

// rows returns a row for each source, the dearest first.
func (sums sourceSums) rows(by []string) []*SourceRow {
	sources := map[usage.Source]*SourceRow{}
	for origin, named := range sums {
		row := sources[origin.Source]
		if row == nil {
			row = &SourceRow{Key: origin.Source.String(), By: by}
			sources[origin.Source] = row
		}
		row.Added += named.Added
		row.Merge(&named.Sum)
		if origin.Name != "" {
			row.Names = append(row.Names, named)
		}
	}
	for _, row := range sources {
		slices.SortFunc(row.Names, dearestRowFirst)
	}
	return slices.SortedFunc(maps.Values(sources), dearestRowFirst)
}

// ContextReport says what filled the contexts of the requests that a Query selects.
type ContextReport struct {
	// Report has the totals, which the Sources add up to exactly.
	*Report
	Sources []*SourceRow
}

// ContextQuery is a Query of the view ContextView.
type ContextQuery struct{ builder *Builder }

// Context checks a query for the view ContextView. Its errors are faults of the query.
func (q Query) Context() (*ContextQuery, error) {
	if q.Last > 0 {
		return nil, errors.New("the view context takes no --last; use --since, as in --since 7d")
	}
	if err := checkChoice("--sort", cmp.Or(q.Sort, "cost"), []string{"cost", "tokens", "key"}); err != nil {
		return nil, err
	}
	q.View = Model
	builder, err := New(q)
	return &ContextQuery{builder}, err
}

// Read answers the query from a ledger.
func (q *ContextQuery) Read(l *ledger.Ledger) (*ContextReport, error) {
	type split struct {
		by   []string
		sums sourceSums
	}
	b := q.builder
	b.Reset()
	sel := ledger.Selection{Start: b.report.Span.Start, End: b.report.Span.End, Context: true}
	var err error
	if sel.Sessions, err = b.filter.Resolve(l); err != nil {
		return nil, err
	}
	splits := map[string]*split{}
	var id []byte
	err = l.Facts.Entries(sel, func(e *count.Entry) {
		if !isUsage(e) {
			return
		}
		one := count.SumOf(e)
		b.Add(&one) // This filters the request, and may price it anew.
		if b.current == nil {
			return
		}
		id = appendID(id[:0], b.current.by...)
		if splits[string(id)] == nil {
			splits[string(id)] = &split{b.current.by, sourceSums{}}
		}
		splits[string(id)].sums.add(&one.Entry)
	})
	if err == nil {
		err = b.findNewest(l)
	}
	r := &ContextReport{Report: b.Report()}
	for _, s := range splits {
		r.Sources = append(r.Sources, s.sums.rows(s.by)...)
	}
	slices.SortFunc(r.Sources, sourceOrder(r.Query.Sort))
	return r, err
}

func sourceOrder(sort string) func(a, b *SourceRow) int {
	return func(a, b *SourceRow) int {
		switch sort {
		case "tokens":
			return cmp.Or(cmp.Compare(b.Tokens.Total(), a.Tokens.Total()), dearestRowFirst(a, b))
		case "key":
			return cmp.Or(cmp.Compare(a.Key, b.Key), slices.Compare(a.By, b.By))
		}
		return dearestRowFirst(a, b)
	}
}
