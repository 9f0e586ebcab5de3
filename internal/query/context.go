package query

import (
	"cmp"
	"errors"
	"slices"

	"github.com/codex-exporter/codex-exporter/internal/ledger"
	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/text/human"
	"github.com/codex-exporter/codex-exporter/usage"
)

// SourceRow is the tokens and cost of one source of context, or of one name within it.
type SourceRow struct {
	Key string
	// By has the values of the labels in Query.By.
	By []string
	// Sum has the input in every request that read it, the output, and their cost. It counts no requests.
	Sum
	// Names divides a source by program, server or kind of instructions, the dearest first.
	Names []*SourceRow
}

// WithRest returns at most n rows. The last one adds up those that did not fit.
func WithRest(rows []*SourceRow, n int) []*SourceRow {
	if len(rows) <= n {
		return rows
	}
	rest := &SourceRow{Key: human.Thousands(int64(len(rows)-n+1)) + " more"}
	for _, row := range rows[n-1:] {
		rest.Merge(&row.Sum)
	}
	return append(rows[:n-1:n-1], rest)
}

func dearestRowFirst(a, b *SourceRow) int {
	return cmp.Or(dearestFirst(&a.Sum, &b.Sum), cmp.Compare(a.Key, b.Key), slices.Compare(a.By, b.By))
}

// sourceSums divides requests by the origins of their contexts: for each source, by name.
type sourceSums [usage.Sources]Sums[string]

func (sums *sourceSums) add(e *count.Entry) {
	e.Divide(e.Price.Cost, func(share count.Share) {
		if sums[share.Source] == nil {
			sums[share.Source] = Sums[string]{}
		}
		sums[share.Source].At(share.Name).addShare(e, share)
	})
}

// rows returns a row for each source, the dearest first.
func (sums *sourceSums) rows(by []string) (rows []*SourceRow) {
	for source, names := range sums {
		if names == nil {
			continue
		}
		row := &SourceRow{Key: usage.Source(source).String(), By: by}
		for _, named := range Rank(names) {
			row.Merge(&named.Sum)
			if named.Name != "" {
				row.Names = append(row.Names, &SourceRow{Key: named.Name, Sum: named.Sum})
			}
		}
		rows = append(rows, row)
	}
	slices.SortFunc(rows, dearestRowFirst)
	return rows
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
	splits := map[string]*split{}
	var id []byte
	var one count.Sum
	err := b.scope().eachRequest(l, true, func(e *count.Entry) {
		one = count.SumOf(e)
		b.Add(&one) // This finds the request's group, and may price it anew.
		id = appendID(id[:0], b.current.by...)
		if splits[string(id)] == nil {
			splits[string(id)] = &split{by: b.current.by}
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
