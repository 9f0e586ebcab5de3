// Package decode has what the parsers share. Live protocols carry little data
// compared with logs, so their parsers can afford to decode records into structs.
package decode

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/text/jsonscan"
	"github.com/codex-exporter/codex-exporter/internal/text/label"
	"github.com/codex-exporter/codex-exporter/parser"
)

// Decode reads a JSON object. A field of an unexpected type is left out, unless
// it is a Count: a new shape of one field is no reason to lose the others.
func Decode[T any](record []byte, into *T) error {
	var s jsonscan.Scanner
	s.Reset(record)
	if s.Peek() != '{' {
		s.Fail("expected an object")
	}
	s.Skip()
	if err := s.End(); err != nil {
		return err
	}
	err := json.Unmarshal(record, into)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("%w: invalid text at column %d", parser.ErrMalformed, syntax.Offset)
	}
	if _, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return nil
	}
	return err
}

// Peek returns the start of the value at a path of keys, or nil. The record may be cut off after it.
func Peek(record []byte, path ...string) []byte {
	if len(path) == 0 {
		return record
	}
	var s jsonscan.Scanner
	s.Reset(record)
	for key := range s.IfObject {
		if string(key) == path[0] {
			return Peek(s.Rest(), path[1:]...)
		}
	}
	return nil
}

// PeekText is Peek for a string.
func PeekText(record []byte, path ...string) string {
	var s jsonscan.Scanner
	s.Reset(Peek(record, path...))
	return string(s.Text())
}

var typeName = regexp.MustCompile(`^[\w$./-]+$`)

// Unknown is the error for a type that a parser does not know. It names the type if that cannot be content.
func Unknown[T ~string](what string, name T) error {
	if len(name) > 80 || !typeName.MatchString(string(name)) {
		return fmt.Errorf("%w: an unnamed %s", parser.ErrUnknown, what)
	}
	return fmt.Errorf("%w: %s %s", parser.ErrUnknown, what, name)
}

// Count is a number of tokens. Anything else makes its record malformed.
type Count int64

func (c *Count) UnmarshalJSON(text []byte) error {
	var s jsonscan.Scanner
	s.Reset(text)
	*c = Count(s.Count())
	if s.End() != nil {
		return fmt.Errorf("%w: a token count is not a whole number from 0 to 10^13", parser.ErrMalformed)
	}
	return nil
}

// Label is a string that is safe to keep. Any other value is empty.
type Label string

func (l *Label) UnmarshalJSON(text []byte) error {
	*l = Label(label.Clean(PeekText(text)))
	return nil
}

// Update stores the label, unless it is empty.
func (l Label) Update(value *string) {
	if l != "" {
		*value = string(l)
	}
}

// ID is a JSON-RPC id, be it a number or a string. It is empty for none.
type ID string

func (id *ID) UnmarshalJSON(text []byte) error {
	if text[0] == '"' {
		*id = ID(label.Clean(PeekText(text)))
	} else if string(text) != "null" {
		*id = ID(label.Clean(text))
	}
	return nil
}

// Duration is a number of units, or 0 if that is negative or over ten years.
func Duration(n float64, unit time.Duration) time.Duration {
	const longest = 10 * 365 * 24 * time.Hour
	if d := n * float64(unit); d > 0 && d < float64(longest) {
		return time.Duration(d)
	}
	return 0
}

// UnixMilli is the time of a timestamp, or zero for one that is not plausible.
func UnixMilli(millis float64) time.Time {
	if millis <= 0 || millis >= 1000<<33 {
		return time.Time{}
	}
	return time.UnixMilli(int64(millis)).UTC()
}
