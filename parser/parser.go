// Package parser defines what the parsers of all formats have in common:
// records in, usage events out. A parser opens no file and sees no offset.
package parser

import (
	"errors"

	"github.com/codex-exporter/codex-exporter/usage"
)

// Emit receives an event. The event is valid only during the call.
type Emit func(*usage.Event)

// Parser reads the records of one log or stream, in order and with no look-ahead.
type Parser interface {
	// Parse reads one record, without its line ending, and keeps no reference to it.
	// An error concerns this record alone; the caller goes on with the next.
	// Errors never quote the record's text.
	Parse(record []byte, emit Emit) error
	// NeedsAll is asked about very long records, with their first 64 KiB or more.
	// If it says no, Parse is given only that head, and the rest is never held.
	NeedsAll(head []byte) bool
	// State returns what a new parser needs to go on from here. It holds no content.
	State() []byte
	// Restore takes up a State.
	Restore(state []byte) error
}

// Ender is a Parser of a live stream, whose end tells something too.
type Ender interface {
	// End says that no record follows, as when the process has exited.
	End(emit Emit)
}

// Reasons for which Parse skips a record. Test for them with errors.Is.
var (
	ErrMalformed = errors.New("malformed record")
	ErrTooDeep   = errors.New("record nested deeper than 512 levels")
	// ErrUnknown is for a well-formed record of a type that the parser does not know.
	ErrUnknown = errors.New("unknown record type")
)
