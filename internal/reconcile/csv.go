package reconcile

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"
	"unicode"
)

// header is the names of a CSV file's columns, in lower case.
type header []string

func headerOf(cells []string) (h header) {
	for _, name := range cells {
		name = strings.ToLower(strings.Trim(name, " \u00a0\t\""))
		h = append(h, strings.NewReplacer(" ", "_", "-", "_").Replace(name))
	}
	return h
}

func (h header) has(name string) bool { return slices.Contains(h, name) }
func (h header) ofRecords() bool      { return h.has("id") && h.has("version") }
func (h header) isKnown() bool {
	return h.ofRecords() || h.has("start_time") || h.has("start_time_iso")
}

// check refuses a file that lacks a column. An export of days with no usage has only their times.
func (h header) check() error {
	if h.has("amount_value") {
		return errCosts
	}
	if !slices.ContainsFunc(h, func(name string) bool { return name != "" && !strings.Contains(name, "_time") }) {
		return nil
	}
	for _, name := range []string{"input_tokens", "output_tokens"} {
		if !h.has(name) {
			return fmt.Errorf("there is no column %s; OpenAI's export must be that of completions", name)
		}
	}
	return nil
}

// bind returns, for each column, the field of r that takes it, or nil.
func (h header) bind(r *row) ([]*cell, error) {
	fields := make([]*cell, len(h))
	for field, value := range reflect.ValueOf(r).Elem().Fields() {
		name := field.Tag.Get("json")
		i := slices.Index(h, name)
		if i < 0 {
			continue
		}
		if h[i+1:].has(name) {
			return nil, fmt.Errorf("there are two columns %s; keep one", name)
		}
		fields[i], _ = reflect.TypeAssert[*cell](value.Addr())
	}
	return fields, nil
}

// findHeader passes over any title, and learns from the header how a spreadsheet has separated the cells.
func findHeader(head []byte) (offset int, separator rune, found bool) {
	for line := range bytes.Lines(head) {
		for _, separator := range ",;\t|" {
			if headerOf(strings.Split(strings.TrimSpace(string(line)), string(separator))).isKnown() {
				return offset, separator, true
			}
		}
		offset += len(line)
	}
	return 0, 0, false
}

// toLF turns the line ends of Excel's "Macintosh" CSV into those that encoding/csv knows.
type toLF struct{ io.Reader }

func (r toLF) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	copy(p, bytes.ReplaceAll(p[:n], []byte("\r"), []byte("\n")))
	return n, err
}

func (f *file) readCSV(in *bufio.Reader, head []byte) error {
	var text io.Reader = in
	if !bytes.Contains(bytes.TrimSpace(head), []byte("\n")) && bytes.Contains(bytes.TrimSpace(head), []byte("\r")) {
		head = bytes.ReplaceAll(head, []byte("\r"), []byte("\n"))
		text = toLF{in}
	}
	offset, separator, found := findHeader(head)
	if !found {
		return errUnknownFile
	}
	skipped := bytes.Count(head[:offset], []byte("\n"))
	_, _ = in.Discard(offset) // They are in the buffer.
	limited := &io.LimitedReader{R: text}
	reader := csv.NewReader(limited)
	reader.Comma = separator
	reader.FieldsPerRecord = -1
	reader.TrimLeadingSpace = separator != '\t'
	reader.ReuseRecord = true
	sheet := &sheet{file: f}
	for {
		limited.N = mostRow
		cells, err := reader.Read()
		if limited.N == 0 {
			return fmt.Errorf("the row after this line is over %d MiB long; is a quote left open?", mostRow>>20)
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if fault, ok := errors.AsType[*csv.ParseError](err); ok {
			f.line = skipped + fault.StartLine
			return fmt.Errorf("not valid CSV: %w", fault.Err)
		}
		if err != nil {
			return err
		}
		line, _ := reader.FieldPos(0)
		f.line = skipped + line
		if err := sheet.add(cells); err != nil {
			return err
		}
	}
}

// sheet takes the lines of a CSV file, from its header on.
type sheet struct {
	*file
	ofRecords bool
	row       row
	fields    []*cell
}

func (s *sheet) add(cells []string) error {
	switch {
	case s.fields == nil, slices.Contains(cells, "input_tokens") && headerOf(cells).isKnown():
		return s.start(headerOf(cells))
	case isRemark(cells):
		return nil
	case len(cells) > len(s.fields) && strings.TrimSpace(strings.Join(cells[len(s.fields):], "")) != "":
		return fmt.Errorf("this line has %d cells, and the header %d; a value with a separator in it needs quotes", len(cells), len(s.fields))
	}
	s.row = row{}
	cutOff := false
	for i, field := range s.fields {
		switch {
		case field == nil:
		case i < len(cells):
			*field = newCell(cells[i])
		default:
			cutOff = true
		}
	}
	if cutOff && (s.ofRecords || s.row.hasUsage()) {
		return fmt.Errorf("this line has %d cells, and the header %d; is the file cut off?", len(cells), len(s.fields))
	}
	if s.ofRecords {
		return s.records.add(&s.row)
	}
	return s.export.add(&s.row)
}

func (s *sheet) start(h header) (err error) {
	if !h.isKnown() {
		return errUnknownFile
	}
	if err := h.check(); err != nil {
		return err
	}
	s.ofRecords = h.ofRecords()
	if s.ofRecords {
		s.records.start()
	} else {
		s.startExport()
	}
	s.fields, err = h.bind(&s.row)
	return err
}

// isRemark reports whether a line is empty, or a note or a total that someone has added.
func isRemark(cells []string) bool {
	first, filled := "", 0
	for _, c := range cells {
		c = strings.TrimSpace(c)
		if c == "" {
			continue
		}
		if filled == 0 {
			first = strings.ToLower(strings.TrimSuffix(c, ":"))
		}
		filled++
	}
	isNote := filled == 1 && (strings.Contains(first, " ") || !strings.ContainsFunc(first, unicode.IsDigit))
	return filled == 0 || isNote || strings.HasPrefix(first, "#") || slices.Contains([]string{"total", "totals", "grand total", "sum"}, first)
}
