package report

import (
	"encoding/csv"
	"io"
	"strings"

	"github.com/codex-exporter/codex-exporter/internal/query"
	"github.com/codex-exporter/codex-exporter/internal/text/human"
	"github.com/codex-exporter/codex-exporter/usage"
)

// WriteCSV writes a header and the rows. There is no row of totals, so that a column can be summed.
func (r Report) WriteCSV(w io.Writer) error {
	blank := &query.Row{By: make([]string, len(r.Query.By))}
	if r.View.Name == query.Session {
		blank.Session = &usage.Session{}
	}
	return writeCSV(w, r.Style, blank, r.Rows, r.fields)
}

// writeCSV takes the header from the fields of a blank row.
func writeCSV[T any](w io.Writer, style Style, blank T, rows []T, fields func(T) []field) error {
	var record []string
	for _, f := range style.labelled(fields(blank)) {
		record = append(record, f.name)
	}
	out := csv.NewWriter(w)
	_ = out.Write(record) // Error reports it.
	for _, row := range rows {
		for i, f := range style.labelled(fields(row)) {
			record[i] = inert(f.text)
		}
		_ = out.Write(record)
	}
	out.Flush()
	return out.Error()
}

// inert keeps a spreadsheet from taking text for a formula. That includes text
// after a semicolon, where some locales begin a new cell.
func inert(text string) string {
	parts := strings.Split(human.Printable(text), ";")
	for i, part := range parts {
		if start := strings.TrimLeft(part, ` "`); strings.IndexAny(start, "=+-@＝＋－＠") == 0 {
			parts[i] = "'" + part
		}
	}
	return strings.Join(parts, ";")
}
