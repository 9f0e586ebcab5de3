package report

import (
	"io"
	"strings"

	"github.com/codex-exporter/codex-exporter/internal/query"
	"github.com/codex-exporter/codex-exporter/internal/text/human"
)

// namesShown bounds the names under one source in a table. JSON and CSV have all.
const namesShown = 8

// splitNote ends every table of sources.
const splitNote = "Usage measures each step of a context; the split within one step is an estimate."

// Context is an answer to report context that can be written.
type Context struct {
	*query.ContextReport
	Style
}

// plain is the report of the same requests, which knows how to show their totals.
func (c Context) plain() Report { return Report{Report: c.Report, Style: c.Style} }

// WriteTable writes each source, with its dearest names below it.
func (c Context) WriteTable(w io.Writer) error {
	d := document{Style: c.Style}
	plain := c.plain()
	if len(c.Sources) == 0 {
		d.say(plain.whyEmpty())
		return d.writeTo(w)
	}
	labels := len(c.By)
	t := &human.Table{Right: func(i int) bool { return i > labels }}
	add := func(key string, row *query.SourceRow) {
		cells := make([]string, 1+labels)
		cells[0] = key
		for i, value := range row.By {
			cells[1+i] = shown(value, c.By[i].ID)
		}
		priced := &query.Row{Sum: row.Sum}
		t.Add(append(cells, countOrBlank(row.Added), countOrBlank(row.Tokens.Input), countOrBlank(row.Tokens.Output),
			plain.cost(priced), shareOf(&row.Sum, &c.Totals.Sum), costMark(priced))...)
	}
	header := []string{"SOURCE"}
	for _, label := range c.By {
		header = append(header, strings.ToUpper(label.Name))
	}
	t.Add(append(header, "ADDED", "INPUT", "OUTPUT", "COST", "SHARE", "")...)
	t.Rule()
	total := query.SourceRow{Sum: c.Totals.Sum}
	for _, row := range c.Sources {
		total.Added += row.Added
		add(row.Key, row)
		names := query.WithRest(row.Names, namesShown)
		for i, named := range names {
			add(twig(i, len(names))+named.Key, named)
		}
	}
	t.Rule()
	add("Total", &total)
	d.table(t)
	d.say(append([]string{"ADDED counts a token once, and INPUT in every request that read it.", splitNote}, plain.notes()...)...)
	return d.writeTo(w)
}

func countOrBlank(n int64) string {
	if n == 0 {
		return ""
	}
	return human.Thousands(n)
}

// shareOf is a part's share of the whole cost.
func shareOf(part, whole *query.Sum) string {
	if !part.Priced() || whole.Cost == 0 {
		return ""
	}
	return human.Percent(float64(part.Cost) / float64(whole.Cost))
}

func sourceFields(row *query.Sum) []field {
	return []field{
		number("added_tokens", row.Added), number("input_tokens", row.Tokens.Input), number("output_tokens", row.Tokens.Output),
		dollars("cost_usd", row.Cost, row.Priced()), number("unpriced_tokens", row.Unpriced), number("estimated_tokens", row.Estimated),
	}
}

func keyFields(row *query.SourceRow, by []query.Label) []field {
	fields := []field{{name: "key", text: row.Key}}
	for i, value := range row.By {
		fields = append(fields, field{by[i].Name, value, by[i].Flag})
	}
	return fields
}

func sourceObject(row *query.SourceRow, by []query.Label) object {
	names := listOf("names", row.Names, func(named *query.SourceRow) object { return append(keyFields(named, nil), sourceFields(&named.Sum)...) })
	return append(append(keyFields(row, by), sourceFields(&row.Sum)...), names)
}

// WriteJSON writes one object, with a line for each source.
func (c Context) WriteJSON(w io.Writer) error {
	return writeRows(w, c.Style, c.Sources, &c.Totals, func(row *query.SourceRow) object { return sourceObject(row, c.By) })
}

// WriteCSV writes a row for each name, or for a source that has none, so that a column can be summed.
func (c Context) WriteCSV(w io.Writer) error {
	type line struct {
		source, part *query.SourceRow
		name         string
	}
	var lines []line
	for _, row := range c.Sources {
		if len(row.Names) == 0 {
			lines = append(lines, line{row, row, ""})
		}
		for _, named := range row.Names {
			lines = append(lines, line{row, named, named.Key})
		}
	}
	blank := &query.SourceRow{By: make([]string, len(c.By))}
	return writeCSV(w, c.Style, line{blank, blank, ""}, lines, func(l line) []field {
		return append(append(keyFields(l.source, c.By), field{name: "name", text: l.name}), sourceFields(&l.part.Sum)...)
	})
}
