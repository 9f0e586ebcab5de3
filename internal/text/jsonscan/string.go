package jsonscan

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"math/bits"
)

// Text reads any value, and returns it unescaped if it is a string, else nil.
// The result may point into the scanned text, and may be invalid UTF-8.
func (s *Scanner) Text() []byte {
	if s.Peek() != '"' {
		s.Skip()
		return nil
	}
	return s.text()
}

// Field reads any value. If it is an object, Field returns the Text under one of its keys.
func (s *Scanner) Field(name string) (text []byte) {
	for key := range s.IfObject {
		if string(key) == name {
			text = s.Text()
		}
	}
	return text
}

// StartsWith reports whether the JSON of the next value begins with a prefix. It reads nothing.
func (s *Scanner) StartsWith(prefix string) bool { return bytes.HasPrefix(s.Rest(), []byte(prefix)) }

// Rest returns the unread text from the next value on. It is for a look at the
// start of a value that is too long to read, or that is cut off.
func (s *Scanner) Rest() []byte {
	s.Peek()
	return s.data[s.pos:]
}

const (
	ones  = 0x0101010101010101
	lows  = 0x7f * ones
	highs = 0x80 * ones
)

// matches sets the high bit of each byte of w that equals c.
func matches(w uint64, c byte) uint64 {
	x := w ^ uint64(c)*ones
	return ^((x&lows + lows) | x) & highs
}

// plainEnd returns the place of the first quote or backslash from i on, or -1 near the end of the data.
func plainEnd(data []byte, i int) int {
	for ; i <= len(data)-16; i += 8 {
		w := binary.LittleEndian.Uint64(data[i : i+8])
		// Cheaper than matches, and right for the first match.
		quote, slash := w^'"'*ones, w^'\\'*ones
		if m := ((quote-ones)&^quote | (slash-ones)&^slash) & highs; m != 0 {
			return i + bits.TrailingZeros64(m)/8
		}
	}
	return -1
}

func (s *Scanner) text() []byte {
	start := s.pos + 1
	if end := plainEnd(s.data, start); end >= 0 && s.data[end] == '"' {
		s.pos = end + 1
		return s.data[start:end]
	}
	return s.escapedText()
}

func (s *Scanner) escapedText() []byte {
	start := s.pos
	s.skipString()
	if s.err != nil {
		return nil
	}
	quoted := s.data[start:s.pos]
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	var text string
	if json.Unmarshal(quoted, &text) != nil {
		s.pos = start
		s.Fail("a string has a bad escape")
		return nil
	}
	return []byte(text)
}

// skipString finds the first quote that follows an even number of backslashes.
func (s *Scanner) skipString() {
	data := s.data
	for i := s.pos + 1; ; i++ {
		n := bytes.IndexByte(data[i:], '"')
		if n < 0 {
			s.pos = len(data)
			s.Fail("a string has no end")
			return
		}
		i += n
		run := i
		for data[run-1] == '\\' {
			run--
		}
		if (i-run)%2 == 0 {
			s.pos = i + 1
			return
		}
		i = passEscapedQuotes(data, i+1) - 1
	}
}

// passEscapedQuotes returns a position from i on, before which no quote can end
// the string. Source code has a quote every few bytes; stopping at each is slow.
func passEscapedQuotes(data []byte, i int) int {
	// The byte before i is a quote, so no escape reaches into the first word.
	var before uint64
	for ; i <= len(data)-8; i += 8 {
		w := binary.LittleEndian.Uint64(data[i : i+8])
		slash := matches(w, '\\')
		escaped := (slash<<8 | before>>56) &^ (slash<<16 | before>>48)
		if m := matches(w, '"') &^ escaped; m != 0 {
			return i + bits.TrailingZeros64(m)/8
		}
		before = slash
	}
	return i
}
