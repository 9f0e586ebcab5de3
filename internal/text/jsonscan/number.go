package jsonscan

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
	"strconv"
)

// maxCount is far above any real count, and low enough that sums cannot overflow.
const (
	maxCount  = 1e13
	maxDigits = 13
)

// Count reads a whole number from 0 to 10^13, however it is spelled. Null is 0.
func (s *Scanner) Count() int64 {
	s.Peek()
	if n, ok := s.plainInteger(); ok {
		return n
	}
	start := s.pos
	f := s.Float()
	if f < 0 || f > maxCount || f != math.Trunc(f) {
		s.pos = start
		s.Fail("a count is negative, fractional or too large")
		return 0
	}
	return int64(f)
}

// plainInteger reads up to 13 digits that end a member, and else nothing.
func (s *Scanner) plainInteger() (n int64, ok bool) {
	rest := s.data[s.pos:]
	n, digits := leadingCount(rest)
	if digits == 0 || digits == len(rest) || rest[digits] != ',' && rest[digits] != '}' {
		return 0, false
	}
	s.pos += digits
	return n, true
}

// leadingCount reads the digits with which a text starts. It returns none if they are too many, or have a leading zero.
func leadingCount(text []byte) (n int64, digits int) {
	// Eight at once, since the end of a loop over them is hard to predict.
	if len(text) >= 8 {
		w := binary.LittleEndian.Uint64(text) ^ '0'*ones
		digits = bits.TrailingZeros64((w+(0x80-10)*ones|w)&highs) / 8
		w <<= 64 - 8*uint(digits)
		w = (w*10 + w>>8) & 0x00ff00ff00ff00ff
		w = (w*100 + w>>16) & 0x0000ffff0000ffff
		n = int64(uint32(w*10000 + w>>32))
	}
	for ; digits < len(text) && text[digits]-'0' <= 9; digits++ {
		n = n*10 + int64(text[digits]-'0')
	}
	if digits > maxDigits || digits > 1 && text[0] == '0' {
		return 0, 0
	}
	return n, digits
}

// CountField is a field that CountsAsWritten expects.
type CountField struct {
	// Prefix is the text from the end of the previous number up to this one.
	Prefix   string
	Optional bool
}

// CountsAsWritten reads an object of counts into values, if it has just these
// fields in this order, and no spaces. Otherwise it reads nothing. It is several
// times as fast as Fields, for the objects that make up most of what is read.
func (s *Scanner) CountsAsWritten(fields []CountField, values []int64) bool {
	rest := s.data[s.pos:]
	for i := range fields {
		prefix := fields[i].Prefix
		values[i] = 0
		if len(rest) <= len(prefix) || string(rest[:len(prefix)]) != prefix {
			if !fields[i].Optional {
				return false
			}
			continue
		}
		rest = rest[len(prefix):]
		n, digits := leadingCount(rest)
		if digits == 0 {
			return false
		}
		values[i], rest = n, rest[digits:]
	}
	if len(rest) == 0 || rest[0] != '}' || s.depth == maxDepth {
		return false
	}
	s.pos = len(s.data) - len(rest) + 1
	return true
}

// SkipNumbers passes over an object that is expected to hold only numbers. It checks
// just that none is nested in it, as one would be if the next record followed a torn one.
// Otherwise it reads nothing.
func (s *Scanner) SkipNumbers() bool {
	rest := s.Rest()
	end := bytes.IndexByte(rest, '}')
	if end < 1 || rest[0] != '{' || rest[end-1]-'0' > 9 || bytes.IndexByte(rest[1:end], '{') >= 0 {
		return false
	}
	s.pos += end + 1
	return true
}

// Float reads a number. Null is 0.
func (s *Scanner) Float() float64 {
	if s.Null() {
		return 0
	}
	start := s.pos
	f, ok := s.float()
	if !ok {
		s.pos = start
		s.Fail("a number is too large") // An earlier error stays.
	}
	return f
}

// IfNumber reads any value, and returns it if it is a finite number.
func (s *Scanner) IfNumber() (float64, bool) {
	if c := s.Peek(); c != '-' && c-'0' > 9 {
		s.Skip()
		return 0, false
	}
	if n, ok := s.plainInteger(); ok {
		return float64(n), true
	}
	return s.float()
}

func (s *Scanner) float() (float64, bool) {
	start := s.pos
	s.number()
	if s.err != nil {
		return 0, false
	}
	f, err := strconv.ParseFloat(string(s.data[start:s.pos]), 64)
	if err != nil {
		return 0, false
	}
	return f, true
}

func (s *Scanner) number() {
	s.accept('-', '-')
	ok := s.accept('0', '0') || s.digits()
	if ok && s.accept('.', '.') {
		ok = s.digits()
	}
	if ok && s.accept('e', 'E') {
		s.accept('+', '-')
		ok = s.digits()
	}
	if !ok {
		s.Fail("expected a number")
	}
}

func (s *Scanner) accept(a, b byte) bool {
	if s.pos < len(s.data) && (s.data[s.pos] == a || s.data[s.pos] == b) {
		s.pos++
		return true
	}
	return false
}

func (s *Scanner) digits() bool {
	data, i := s.data, s.pos
	for i < len(data) && data[i]-'0' <= 9 {
		i++
	}
	found := i > s.pos
	s.pos = i
	return found
}
