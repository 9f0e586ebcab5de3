package query

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/codex-exporter/codex-exporter/usage"
)

// Report is the answer to a Query.
type Report struct {
	Query Query
	// View, By and Span are what the query's words stand for.
	View View
	By   []Label
	Span Span

	Rows   []*Row
	Totals Row
	// Newest is the time of the latest request in Unix milliseconds, whether or not it is in the report.
	Newest int64
}

// Row is the usage under one key and one value of each label in Query.By.
type Row struct {
	Sum
	Key string
	By  []string
	// Models divides the row by model, the dearest first.
	Models []Share
	// Session is set in the session view. There a row holds a whole tree, and
	// Members divides it: the root first, then its subagents as they began.
	Session *usage.Session
	Members []*Row
}

// Subagents returns the members but the root.
func (r *Row) Subagents() []*Row {
	if len(r.Members) > 0 && r.Members[0].Key == r.Key {
		return r.Members[1:]
	}
	return r.Members
}

// Report returns the sums so far.
func (b *Builder) Report() *Report {
	r := b.report
	groups := slices.Collect(maps.Values(b.groups))
	if r.Query.Last > 0 && r.View.Start == nil {
		groups = keepRecent(groups, r.Query.Last)
	}
	r.Totals = *sumByModel(groups)
	r.Rows = divide(groups, byKey, r.row)
	slices.SortStableFunc(r.Rows, r.order())
	return &r
}

func byKey(a, b *rowGroup) int {
	return cmp.Or(strings.Compare(a.key, b.key), slices.Compare(a.by, b.by))
}

func bySession(a, b *rowGroup) int { return strings.Compare(a.session.ID, b.session.ID) }

// divide makes a row of each run of groups that compare equal.
func divide(groups []*rowGroup, compare func(a, b *rowGroup) int, row func([]*rowGroup) *Row) (rows []*Row) {
	slices.SortFunc(groups, func(a, b *rowGroup) int { return cmp.Or(compare(a, b), cmp.Compare(a.First, b.First)) })
	for len(groups) > 0 {
		n := 1
		for n < len(groups) && compare(groups[0], groups[n]) == 0 {
			n++
		}
		rows = append(rows, row(groups[:n]))
		groups = groups[n:]
	}
	return rows
}

func sumByModel(groups []*rowGroup) *Row {
	row := &Row{}
	models := Sums[string]{}
	for _, g := range groups {
		row.Merge(&g.Sum)
		models.At(g.model).Merge(&g.Sum)
	}
	row.Models = Rank(models)
	return row
}

func (r *Report) row(groups []*rowGroup) *Row {
	row := sumByModel(groups)
	row.Key = groups[0].key
	row.By = groups[0].by
	if r.View.Name != Session {
		return row
	}
	row.Members = divide(groups, bySession, member)
	began := func(member *Row) int64 {
		if member.Key == row.Key {
			return 0
		}
		return member.First / 1000
	}
	slices.SortStableFunc(row.Members, func(a, b *Row) int { return cmp.Compare(began(a), began(b)) })
	row.Session = row.Members[0].Session
	return row
}

func member(groups []*rowGroup) *Row {
	row := sumByModel(groups)
	row.Session = groups[0].session
	row.Key = row.Session.ID
	return row
}

// byLastSecond compares times as reports show them.
func byLastSecond(a, b *Sum) int { return cmp.Compare(a.Last/1000, b.Last/1000) }

// keepRecent returns the groups of the n keys that were last active.
func keepRecent(groups []*rowGroup, n int) []*rowGroup {
	slices.SortFunc(groups, func(a, b *rowGroup) int { return cmp.Or(byLastSecond(&b.Sum, &a.Sum), strings.Compare(b.key, a.key)) })
	kept := map[string]bool{}
	return slices.DeleteFunc(groups, func(g *rowGroup) bool {
		if len(kept) < n {
			kept[g.key] = true
		}
		return !kept[g.key]
	})
}

// order compares rows that are already in order of key.
func (r *Report) order() func(a, b *Row) int {
	switch sort := r.Query.Sort; {
	case sort == "cost", sort == "" && r.View.Ranked:
		return func(a, b *Row) int { return dearestFirst(&a.Sum, &b.Sum) }
	case sort == "tokens":
		return func(a, b *Row) int { return cmp.Compare(b.Tokens.Total(), a.Tokens.Total()) }
	case sort == "requests":
		return func(a, b *Row) int { return cmp.Compare(b.Requests, a.Requests) }
	case sort == "key", r.View.Start != nil:
		return func(*Row, *Row) int { return 0 }
	}
	return func(a, b *Row) int { return byLastSecond(&a.Sum, &b.Sum) }
}
