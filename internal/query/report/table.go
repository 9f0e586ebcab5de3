package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/query"
	"github.com/codex-exporter/codex-exporter/internal/text/human"
	"github.com/codex-exporter/codex-exporter/pricing"
)

type column struct {
	title  string
	number bool
	cell   func(*query.Row) string
}

// WriteTable writes the report for a person to read.
func (r Report) WriteTable(w io.Writer) error {
	d := document{Style: r.Style}
	if len(r.Rows) == 0 {
		d.say(r.whyEmpty())
		return d.writeTo(w)
	}
	columns := r.columns()
	table := r.table(columns)
	// These columns give way, in this order, where the terminal is narrow.
	for _, spare := range []string{"REASONING", "CACHE HITS"} {
		if !r.fits(table) {
			columns = slices.DeleteFunc(columns, func(c column) bool { return c.title == spare })
			table = r.table(columns)
		}
	}
	d.table(table)
	d.say(r.notes()...)
	return d.writeTo(w)
}

func (r Report) table(columns []column) *human.Table {
	table := human.Table{Right: func(i int) bool { return i > 0 && columns[i-1].number }}
	add := func(key string, cell func(column) string) {
		cells := []string{key}
		for _, c := range columns {
			cells = append(cells, cell(c))
		}
		table.Add(cells...)
	}
	add(r.View.Title, func(c column) string { return c.title })
	table.Rule()
	for _, row := range r.Rows {
		add(shown(row.Key, r.View.Label.ID || r.View.Name == query.Session), func(c column) string { return c.cell(row) })
		for i, member := range row.Members {
			if len(row.Subagents()) > 0 {
				add(branch(row, i), func(c column) string { return c.cell(member) })
			}
		}
	}
	table.Rule()
	add("Total", func(c column) string {
		if !c.number && c.title != "" {
			return ""
		}
		return c.cell(&r.Totals)
	})
	return &table
}

// whereToLook follows an answer from a ledger that has no usage at all.
const whereToLook = "`codex-exporter doctor` shows which folders are read."

func (r Report) whyEmpty() string {
	if r.Newest == 0 {
		return "No usage found. " + whereToLook
	}
	return "No usage matches. The latest request is from " + r.format(r.Newest, time.DateOnly) + "."
}

// shown is a label's value as a table has it.
func shown(value string, isID bool) string {
	if isID {
		value = human.ShortID(value)
	}
	return cmp.Or(value, "(none)")
}

// twig starts the i-th of n rows below another.
func twig(i, n int) string {
	if i == n-1 {
		return "└ "
	}
	return "├ "
}

func hitRate(s *query.Sum) string {
	if s.Tokens.Input == 0 {
		return ""
	}
	return human.Percent(s.HitRate())
}

// branch names the i-th member of a session's tree.
func branch(tree *query.Row, i int) string {
	line, member := twig(i, len(tree.Members)), tree.Members[i]
	if member.Key == tree.Key {
		return line + "itself"
	}
	return line + string(member.Session.Role) + " " + human.ShortID(member.Key)
}

func (r Report) columns() []column {
	var columns []column
	for i, label := range r.Query.By {
		columns = append(columns, column{title: strings.ToUpper(label), cell: func(row *query.Row) string {
			if row.By == nil {
				return ""
			}
			return shown(row.By[i], r.By[i].ID)
		}})
	}
	if r.View.Name == query.Session {
		if !slices.Contains(r.Query.By, "project") {
			columns = append(columns, column{title: "PROJECT", cell: func(row *query.Row) string { return row.Session.Project }})
		}
		columns = append(columns, column{title: "LAST ACTIVE", cell: func(row *query.Row) string { return r.format(row.Last, "2006-01-02 15:04") }})
	}
	if r.View.Name != query.Model && !slices.Contains(r.Query.By, "model") {
		columns = append(columns, column{title: "MODELS", cell: mainModel})
	}
	columns = append(columns, r.numberColumns()...)
	if (r.View.Name == query.Session || r.View.Name == "root") && slices.ContainsFunc(r.Rows, func(row *query.Row) bool { return r.title(row.Key) != "" }) {
		columns = append(columns, column{title: "TITLE", cell: func(row *query.Row) string { return r.title(row.Key) }})
	}
	return columns
}

func (r Report) numberColumns() []column {
	counts := func(title string, n func(*query.Row) int64) column {
		return column{title, true, func(row *query.Row) string { return human.Thousands(n(row)) }}
	}
	columns := []column{counts("REQUESTS", func(row *query.Row) int64 { return row.Requests })}
	if r.View.Name != query.Session {
		columns = append(columns,
			counts("UNCACHED IN", func(row *query.Row) int64 { return row.Tokens.UncachedInput() }),
			counts("CACHED IN", func(row *query.Row) int64 { return row.Tokens.CachedInput }))
		if r.Totals.Tokens.CacheWrite > 0 {
			columns = append(columns, counts("CACHE WRITE", func(row *query.Row) int64 { return row.Tokens.CacheWrite }))
		}
		columns = append(columns, counts("OUTPUT", func(row *query.Row) int64 { return row.Tokens.Output }))
	}
	if r.Totals.Tokens.Reasoning > 0 {
		columns = append(columns, counts("REASONING", func(row *query.Row) int64 { return row.Tokens.Reasoning }))
	}
	columns = append(columns,
		counts("TOKENS", func(row *query.Row) int64 { return row.Tokens.Total() }),
		column{"CACHE HITS", true, func(row *query.Row) string { return hitRate(&row.Sum) }})
	if r.View.Name == query.CacheMiss || slices.Contains(r.Query.By, query.CacheMiss) {
		columns = append(columns, counts("MISSED", func(row *query.Row) int64 { return row.Missed }), column{"MISSED COST", true, r.missedCost})
	}
	columns = append(columns, column{"COST", true, r.cost})
	if slices.ContainsFunc(r.Rows, func(row *query.Row) bool { return costMark(row) != "" }) || costMark(&r.Totals) != "" {
		columns = append(columns, column{cell: costMark})
	}
	return columns
}

func mainModel(row *query.Row) string {
	if more := len(row.Models) - 1; more > 0 {
		return fmt.Sprintf("%s +%d", row.Models[0].Name, more)
	}
	return row.Models[0].Name
}

// cost shows cents, or hundredths of a cent in a report of under ten dollars.
func (r Report) cost(row *query.Row) string {
	digits := human.Cents
	if r.Totals.Cost.USD() < 10 {
		digits = 4
	}
	text := human.USD(row.Cost, digits)
	switch {
	case !row.Priced():
		return "unpriced"
	case row.Estimated > 0 && !strings.HasPrefix(text, "<"):
		return "~" + text
	}
	return text
}

func (r Report) missedCost(row *query.Row) string {
	missed := *row
	missed.Cost = row.MissedCost
	return r.cost(&missed)
}

// costMark says what a cost that is too low leaves out.
func costMark(row *query.Row) string {
	switch {
	case !row.Priced() || !row.TooLow():
		return ""
	case row.Unpriced > 0:
		return "+ unpriced"
	}
	return "+ unlogged"
}

func (r Report) notes() []string {
	var notes []string
	if r.Query.Reprice != "" {
		notes = append(notes, "Every cost is what the same tokens would cost as "+r.quote(r.Query.Reprice)+", which might use more or fewer.")
	}
	for _, note := range []struct {
		tokens func(*query.Sum) int64
		text   string
	}{
		{func(s *query.Sum) int64 { return s.Unpriced }, "%s tokens are unpriced, and in no cost (%s). `" + pricing.UpdateCommand + "` fetches the newest prices."},
		{func(s *query.Sum) int64 { return s.Estimated }, "~ includes %s tokens at estimated rates (%s)."},
		{func(s *query.Sum) int64 { return s.Unfinished }, "%s of the requests were logged without their full output count, so their output and cost may be too low (%s)."},
		{func(s *query.Sum) int64 { return s.Fallback }, "%s tokens come from logs that name no model, and are shown as %s."},
	} {
		if tokens := note.tokens(&r.Totals.Sum); tokens > 0 {
			var models []string
			for _, m := range r.Totals.Models {
				if note.tokens(&m.Sum) > 0 {
					models = append(models, r.quote(m.Name))
				}
			}
			notes = append(notes, fmt.Sprintf(note.text, human.Thousands(tokens), human.Some(models, 5)))
		}
	}
	return append(notes, priceNotes(&r.Totals.Sum)...)
}
