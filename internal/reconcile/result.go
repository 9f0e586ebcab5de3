package reconcile

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/query"
	"github.com/codex-exporter/codex-exporter/internal/text/human"
	"github.com/codex-exporter/codex-exporter/pricing"
)

// Result is the two sides, and how they differ.
type Result struct {
	// Beside is "ledger" or "records".
	Beside string `json:"beside"`
	Rows   []Row  `json:"rows"`
	Totals Sides  `json:"totals"`
	// Differing counts the rows that have a cause.
	Differing int `json:"differing_rows"`
	// Causes explains each cause that a row has.
	Causes map[string]string `json:"causes"`
	Notes  []string          `json:"notes"`
}

// Row is one UTC day and model.
type Row struct {
	Date  string `json:"date"`
	Model string `json:"model"`
	Sides
	// Cost is what the difference in tokens costs at the standard rates. It is nil for an unpriced model.
	Cost   *float64 `json:"estimated_difference_usd"`
	Causes []string `json:"causes"`
}

// Sides has OpenAI's counts, ours, and the first less the second.
type Sides struct {
	OpenAI     Counts `json:"openai"`
	Ours       Counts `json:"ours"`
	Difference Counts `json:"difference"`
}

// Counts are named as in a report. One is nil if the export lacks its column.
type Counts struct {
	Requests    *int64 `json:"requests"`
	Input       int64  `json:"input_tokens"`
	CachedInput *int64 `json:"cached_input_tokens"`
	CacheWrite  *int64 `json:"cache_write_input_tokens"`
	Output      int64  `json:"output_tokens"`
	Total       int64  `json:"total_tokens"`
}

func (c counts) shown() Counts {
	only := func(known bool, n int64) *int64 {
		if !known {
			return nil
		}
		return &n
	}
	t := c.tokens
	return Counts{
		Requests: only(c.hasRequests, c.requests), Input: t.Input, Output: t.Output, Total: t.Total(),
		CachedInput: only(c.hasCached, t.CachedInput), CacheWrite: only(c.hasCacheWrite, t.CacheWrite),
	}
}

// Result returns the rows in order of day and model.
func (c *Comparison) Result(now time.Time) *Result {
	r := &Result{Beside: "ledger", Rows: []Row{}, Causes: map[string]string{}, Notes: c.notes()}
	if c.files.HasRecords() {
		r.Beside = "records"
	}
	byPlace := func(a, b *pair) int { return cmp.Or(cmp.Compare(a.day, b.day), cmp.Compare(a.model, b.model)) }
	var all pair
	for _, p := range slices.SortedFunc(maps.Values(c.pairs), byPlace) {
		row := Row{Date: p.day.String(), Model: p.model, Sides: p.sides(), Cost: c.costOfDifference(p), Causes: []string{}}
		for _, cause := range c.causesOf(p, now) {
			row.Causes = append(row.Causes, cause.name)
			r.Causes[cause.name] = cause.text
		}
		if len(row.Causes) > 0 {
			r.Differing++
		}
		r.Rows = append(r.Rows, row)
		all.theirs = all.theirs.plus(p.theirs)
		all.ours.Merge(&p.ours)
	}
	r.Totals = all.sides()
	return r
}

func (p *pair) sides() Sides {
	return Sides{OpenAI: p.stated().shown(), Ours: p.counted().shown(), Difference: p.difference().shown()}
}

// costOfDifference prices both sides alike. The export tells neither a request's size nor the life of a cache write.
func (c *Comparison) costOfDifference(p *pair) *float64 {
	rates, priced := c.prices.Rates(pricing.Query{Model: p.model, Time: p.day.Date(), Provider: "openai"})
	if !priced {
		return nil
	}
	ours := p.ours.Tokens
	ours.CacheWriteLong = 0
	theirs := ours.Add(p.difference().tokens)
	return new((rates.Cost(theirs).Total() - rates.Cost(ours).Total()).USD())
}

func (c *Comparison) notes() []string {
	var spans []string
	for _, s := range c.spans {
		spans = append(spans, describe(s))
	}
	notes := []string{"Compared: " + strings.Join(spans, ", ") + ", in UTC."}
	for _, e := range c.files.exports {
		followed := slices.ContainsFunc(c.spans, func(s query.Span) bool { return s.Has(e.span.End) })
		if e.hasMore && !followed {
			notes = append(notes, human.Printable(e.name)+" has more pages, which were not passed; their days are not compared.")
		}
	}
	if len(c.files.empty) > 0 {
		notes = append(notes, "Empty, from an idle machine or a failed export: "+human.Some(c.files.empty, 8)+".")
	}
	if c.models[allModels] {
		notes = append(notes, "Group the export by model to have a row for each.")
	}
	var others []string
	for _, host := range slices.Sorted(maps.Keys(c.leftOut)) {
		others = append(others, fmt.Sprintf("%s (%s)", human.Printable(host), human.Plural(c.leftOut[host].Tokens.Total(), "token")))
	}
	if len(others) > 0 {
		notes = append(notes, "Left out, as OpenAI does not bill for it: the usage of "+human.Some(others, 8)+".")
	}
	return notes
}

func describe(s query.Span) string {
	first, end := utc.DayOf(s.Start), utc.DayOf(s.End)
	if utc.Start(first).Equal(s.Start) && utc.Start(end).Equal(s.End) {
		return first.String() + " to " + (end - 1).String()
	}
	const layout = "2006-01-02 15:04"
	return s.Start.Format(layout) + " to " + s.End.Format(layout)
}
