// Package report writes a query's answer as a table, JSON or CSV.
package report

import (
	"slices"
	"strconv"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/query"
	"github.com/codex-exporter/codex-exporter/internal/text/human"
	"github.com/codex-exporter/codex-exporter/pricing"
)

// Report is an answer that can be written.
type Report struct {
	*query.Report
	Style
}

// field is a value of a row, under the name that JSON and CSV share.
type field struct {
	name, text string
	// literal marks text that is JSON already. An empty one is null.
	literal bool
}

func number(name string, n int64) field { return field{name, strconv.FormatInt(n, 10), true} }

func dollars(name string, amount pricing.NanoUSD, known bool) field {
	f := field{name: name, literal: true}
	if known {
		f.text = human.Decimal(amount)
	}
	return f
}

func sumFields(s *query.Sum) []field { return append(mainFields(s), furtherFields(s)...) }

// furtherFields end a row, so that a reader of CSV by position finds the other columns in their places.
func furtherFields(s *query.Sum) []field {
	return append(creditFields(s), number("missed_tokens", s.Missed), dollars("missed_cost_usd", s.MissedCost, s.Priced()))
}

func mainFields(s *query.Sum) []field {
	t := s.Tokens
	return []field{
		number("requests", s.Requests),
		number("input_tokens", t.Input), number("cached_input_tokens", t.CachedInput), number("cache_write_input_tokens", t.CacheWrite),
		number("output_tokens", t.Output), number("reasoning_output_tokens", t.Reasoning), number("total_tokens", t.Total()),
		dollars("cost_usd", s.Cost, s.Priced()), number("unpriced_tokens", s.Unpriced),
	}
}

func (r Report) fields(row *query.Row) []field {
	fields := []field{{name: "key", text: row.Key}}
	for i, value := range row.By {
		fields = append(fields, field{r.By[i].Name, value, r.By[i].Flag})
	}
	fields = append(fields, mainFields(&row.Sum)...)
	if row.Session != nil {
		fields = append(fields, r.sessionFields(row)...)
	}
	return append(fields, furtherFields(&row.Sum)...)
}

func (r Report) sessionFields(row *query.Row) (fields []field) {
	if row.By == nil || !slices.Contains(r.Query.By, "project") {
		fields = append(fields, field{name: "project", text: row.Session.Project})
	}
	return append(fields,
		field{name: "first_activity", text: r.format(row.First, time.RFC3339)},
		field{name: "last_activity", text: r.format(row.Last, time.RFC3339)})
}

func (r Report) format(millis int64, layout string) string {
	return time.UnixMilli(millis).In(r.Query.Zone).Format(layout)
}
