// Package jsonscan reads chosen values from a JSON text in one pass, without
// allocating. It checks the structure of all that it passes, but not the
// inside of strings that nobody asked for: they are most of a log's bytes.
package jsonscan

import (
	"fmt"

	"github.com/codex-exporter/codex-exporter/parser"
)

const maxDepth = 512

// Scanner is a position in a JSON text. The first error sticks: after it every
// read returns a zero value, so callers check once, with End or Err.
type Scanner struct {
	data  []byte
	pos   int
	depth int
	err   error
}

// Reset starts on a new text.
func (s *Scanner) Reset(data []byte) { *s = Scanner{data: data} }

// Abandon gives up the rest of the text, unchecked.
func (s *Scanner) Abandon() { s.pos = len(s.data) }

// Err returns the first error, which wraps parser.ErrMalformed or parser.ErrTooDeep.
func (s *Scanner) Err() error { return s.err }

// End is Err for a text that should have been read to its end.
func (s *Scanner) End() error {
	s.Peek()
	if s.pos < len(s.data) {
		s.Fail("text after the end of the value")
	}
	return s.err
}

// Fail stops the scan because of a value that the caller cannot accept.
func (s *Scanner) Fail(cause string) {
	switch {
	case s.err != nil:
	case s.pos >= len(s.data):
		s.err = fmt.Errorf("%w: it ends too early", parser.ErrMalformed)
	default:
		s.err = fmt.Errorf("%w: %s at column %d", parser.ErrMalformed, cause, s.pos+1)
	}
	s.pos = len(s.data)
}

// Peek returns the first byte of the next value, or 0 at the end.
func (s *Scanner) Peek() byte {
	for ; s.pos < len(s.data); s.pos++ {
		if c := s.data[s.pos]; c > ' ' || c != ' ' && c != '\t' && c != '\r' && c != '\n' {
			return c
		}
	}
	return 0
}

// Fields ranges over the keys of an object; null has none. The loop's body may
// read the key's value, which is skipped otherwise. Leaving the loop early
// abandons the text.
func (s *Scanner) Fields(yield func(key []byte) bool) { s.Walk(yield) }

// Walk is Fields that reports whether the loop ran to its end.
func (s *Scanner) Walk(yield func(key []byte) bool) bool {
	for more := s.enter('{', '}', "expected an object"); more; more = s.next('}') {
		key := s.key()
		if s.err != nil {
			break
		}
		at := s.pos
		if !yield(key) {
			return false
		}
		if s.pos == at {
			s.Skip()
		}
	}
	return true
}

// Items ranges over the indexes of an array, as Fields does over an object.
func (s *Scanner) Items(yield func(index int) bool) {
	if !s.enter('[', ']', "expected an array") {
		return
	}
	for i, more := 0, true; more; i, more = i+1, s.next(']') {
		s.Peek()
		at := s.pos
		if !yield(i) {
			return
		}
		if s.pos == at {
			s.Skip()
		}
	}
}

// Object is Fields for a whole record, which must be an object.
func (s *Scanner) Object(yield func(key []byte) bool) {
	if s.Peek() != '{' {
		s.Fail("expected an object")
	}
	s.Fields(yield)
}

// IfObject is Fields for a value that may be of another type, and is then skipped.
func (s *Scanner) IfObject(yield func(key []byte) bool) {
	if s.Peek() != '{' {
		s.Skip()
		return
	}
	s.Fields(yield)
}

// enter steps into a container, and reports whether it has a first member.
func (s *Scanner) enter(opener, closer byte, otherwise string) bool {
	if s.Peek() != opener {
		if !s.Null() {
			s.Fail(otherwise)
		}
		return false
	}
	if s.depth == maxDepth {
		s.err, s.pos = parser.ErrTooDeep, len(s.data)
		return false
	}
	s.pos++
	if s.Peek() == closer {
		s.pos++
		return false
	}
	s.depth++
	return true
}

// next steps over a comma, or out of the container.
func (s *Scanner) next(closer byte) bool {
	switch s.Peek() {
	case ',':
		s.pos++
		return true
	case closer:
		s.pos++
		s.depth--
	default:
		s.Fail("expected a comma or a closing bracket")
	}
	return false
}

// key reads a key and its colon, and stops at the value.
func (s *Scanner) key() []byte {
	// Most keys have no escape, and no space around them.
	if data, start := s.data, s.pos+1; start < len(data) && data[start-1] == '"' {
		if end := plainEnd(data, start); end >= 0 && data[end] == '"' && data[end+1] == ':' && data[end+2] > ' ' {
			s.pos = end + 2
			return data[start:end]
		}
	}
	if s.Peek() != '"' {
		s.Fail("expected a key")
		return nil
	}
	key := s.text()
	if s.Peek() != ':' {
		s.Fail("expected a colon")
		return nil
	}
	s.pos++
	s.Peek()
	return key
}

// Skip passes over one value.
func (s *Scanner) Skip() {
	switch s.Peek() {
	case '"':
		s.skipString()
	case '{':
		for more := s.enter('{', '}', ""); more; more = s.next('}') {
			s.key()
			s.Skip()
		}
	case '[':
		s.Items(func(int) bool { return true })
	case 't':
		s.word("true")
	case 'f':
		s.word("false")
	case 'n':
		s.word("null")
	default:
		if _, ok := s.plainInteger(); !ok {
			s.number()
		}
	}
}

// Raw passes over one value and returns its text.
func (s *Scanner) Raw() []byte {
	s.Peek()
	start := s.pos
	s.Skip()
	if s.err != nil {
		return nil
	}
	return s.data[start:s.pos]
}

// Null reads the next value if it is null.
func (s *Scanner) Null() bool { return s.Peek() == 'n' && s.word("null") }

// Bool reads any value, and reports whether it was true.
func (s *Scanner) Bool() bool {
	isTrue := s.Peek() == 't'
	s.Skip()
	return isTrue && s.err == nil
}

func (s *Scanner) word(w string) bool {
	if end := s.pos + len(w); end <= len(s.data) && string(s.data[s.pos:end]) == w {
		s.pos = end
		return true
	}
	s.Fail("expected a value")
	return false
}
