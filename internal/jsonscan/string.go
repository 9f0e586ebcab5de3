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

func (s *Scanner) text() []byte {
	data, start := s.data, s.pos+1
	for i := start; i+8 <= len(data); i += 8 {
		w := binary.LittleEndian.Uint64(data[i:])
		if m := matches(w, '"') | matches(w, '\\'); m != 0 {
			if i += bits.TrailingZeros64(m) / 8; data[i] == '"' {
				s.pos = i + 1
				return data[start:i]
			}
			break
		}
	}
	return s.escapedText()
}

func (s *Scanner) escapedText() []byte {
	start := s.pos
	if s.skipString(); s.err != nil {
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
	for ; i+8 <= len(data); i += 8 {
		window := data[i-2 : i+8]
		quote := matches(binary.LittleEndian.Uint64(window[2:]), '"')
		escaped := matches(binary.LittleEndian.Uint64(window[1:]), '\\') &^ matches(binary.LittleEndian.Uint64(window), '\\')
		if m := quote &^ escaped; m != 0 {
			return i + bits.TrailingZeros64(m)/8
		}
	}
	return i
}
