// Package reconcile sets OpenAI's usage export beside our own count, by UTC day and model.
package reconcile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/codex-exporter/codex-exporter/internal/text/human"
)

const (
	// headSize is how far into a file its header is looked for.
	headSize = 64 << 10
	// mostRow bounds a row of CSV, and mostValue a record or a page of JSON, in bytes. Each is held whole.
	mostRow   = 1 << 20
	mostValue = 64 << 20
)

var errUnknownFile = errors.New("this is neither OpenAI's usage export, which has start_time and input_tokens, " +
	"nor records from `codex-exporter export`, which have id and version, nor a file of the OpenTelemetry Collector")

// Files is what the named files hold: OpenAI's exports, and maybe our records.
type Files struct {
	exports []*export
	records records
	// empty names the files of records that have none.
	empty []string
}

// HasRecords reports whether some file held records, which then stand in for the ledger.
func (f *Files) HasRecords() bool { return f.records.newest != nil }

// Read takes in one file, whose content says what it is. Errors call it name.
func (f *Files) Read(name string, r io.Reader) error {
	in := bufio.NewReaderSize(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), headSize)
	head, err := in.Peek(headSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	start := bytes.TrimSpace(head)
	file := &file{Files: f, name: name}
	switch {
	case len(start) == 0 && strings.EqualFold(filepath.Ext(name), ".jsonl"):
		// An idle machine exports that, and must not stop a fleet's comparison.
		f.records.start()
		f.empty = append(f.empty, human.Printable(name))
		return nil
	case len(start) == 0:
		err = errors.New("the file is empty")
	case bytes.HasPrefix(start, []byte("PK\x03\x04")), bytes.HasPrefix(start, []byte("\x1f\x8b")):
		err = errors.New("this is a workbook or an archive; unpack it, or save it as CSV")
	case start[0] == '{', start[0] == '[':
		err = file.readJSON(in)
	default:
		err = file.readCSV(in, head)
	}
	if err == nil {
		return nil
	}
	if file.line > 0 {
		name = fmt.Sprintf("%s:%d", name, file.line)
	}
	return errors.New(human.Printable(name + ": " + err.Error()))
}

// file is one that is being read.
type file struct {
	*Files
	name string
	// line is where the present row begins, or 0.
	line int
	// export takes the buckets. It is nil before the first.
	export *export
}

// startExport begins a file, or the next of several that were joined into one.
func (f *file) startExport() {
	f.export = &export{name: f.name, buckets: map[bucket]counts{}}
	f.exports = append(f.exports, f.export)
}
