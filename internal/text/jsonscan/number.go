package jsonscan

import (
	"math"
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
	digits := 0
	for ; digits < min(len(rest), maxDigits) && rest[digits]-'0' <= 9; digits++ {
		n = n*10 + int64(rest[digits]-'0')
	}
	hasLeadingZero := digits > 1 && rest[0] == '0'
	if digits == 0 || hasLeadingZero || digits == len(rest) || rest[digits] != ',' && rest[digits] != '}' {
		return 0, false
	}
	s.pos += digits
	return n, true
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
