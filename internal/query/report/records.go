package report

import (
	"bufio"
	"encoding/csv"
	"io"
	"slices"

	"github.com/codex-exporter/codex-exporter/internal/query/record"
)

// EachRecord visits some records, and stops at the first error.
type EachRecord func(visit func(*record.Record) error) error

// WriteRecordsJSON writes an object on each line.
func WriteRecordsJSON(w io.Writer, each EachRecord) error {
	out := bufio.NewWriterSize(w, 64<<10)
	err := each(func(r *record.Record) error {
		line, err := r.JSON()
		if err == nil {
			_, err = out.Write(append(line, '\n'))
		}
		return err
	})
	if err != nil {
		return err
	}
	return out.Flush()
}

// WriteRecordsCSV writes a header and a row for each record. labels are the names of all that any record has.
func WriteRecordsCSV(w io.Writer, labels []string, each EachRecord) error {
	header := slices.Concat(record.Names(), labels)
	places := map[string]int{}
	for i, name := range header {
		places[name] = i
	}
	out := csv.NewWriter(w)
	_ = out.Write(header) // Error reports it.
	row := make([]string, len(header))
	err := each(func(r *record.Record) error {
		clear(row)
		for f := range r.Fields() {
			cell := f.String()
			if f.Kind == record.Text {
				cell = inert(cell)
			}
			row[places[f.Name]] = cell
		}
		return out.Write(row)
	})
	if err != nil {
		return err
	}
	out.Flush()
	return out.Error()
}
