package codex

import (
	"bytes"
	"fmt"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/text/decode"
	"github.com/codex-exporter/codex-exporter/internal/text/jsonscan"
	"github.com/codex-exporter/codex-exporter/parser"
)

// record is the line being read, and the scanner over it.
type record struct {
	scan jsonscan.Scanner
	text []byte
	// afterSearch says that the record before this one was a web search's event.
	afterSearch bool
}

// payload ranges over the fields of the record's payload, and then reads the rest of the record.
func (r *record) payload(yield func(key []byte) bool) {
	s := &r.scan
	s.Reset(r.text)
	for key := range s.Fields {
		if string(key) == "payload" && !s.Walk(yield) {
			return
		}
	}
}

// payloadField returns the text under one key of the payload.
func (r *record) payloadField(name string) (text []byte) {
	for key := range r.payload {
		if string(key) == name {
			text = r.scan.Text()
		}
	}
	return text
}

// isClosed is a cheap check that the record was not cut short, for rules that leave its end unread.
func (r *record) isClosed() bool { return bytes.HasSuffix(r.text, []byte("}}")) }

// ordinal is the record's number in a paginated file, or 0.
func (r *record) ordinal() int64 { return Ordinal(r.text) }

// Ordinal returns the number of a line in a paginated rollout, or 0.
func Ordinal(line []byte) int64 {
	var s jsonscan.Scanner
	s.Reset(decode.Peek(line, "ordinal"))
	return optionalCount(&s)
}

var errUntimed = fmt.Errorf("%w: its timestamp is not RFC 3339, so it counts at the time of the record before", parser.ErrMalformed)

// timeOf returns when a record was written, else when the one before it was.
func timeOf(stamp []byte, previous time.Time) (time.Time, error) {
	if len(stamp) == 0 {
		return previous, nil
	}
	if t, ok := jsonscan.ParseTime(stamp); ok && decode.Plausible(t) {
		return t, nil
	}
	return previous, errUntimed
}
