package human

import (
	"fmt"
	"io"
	"sync"
	"unicode"
	"unicode/utf8"
)

// isUnsafe reports whether a character could move a terminal's cursor, change its state or reorder its text.
func isUnsafe(r rune) bool {
	return unicode.IsControl(r) || r > unicode.MaxASCII && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// safeWriter spells out unsafe characters, but for newlines and tabs, and bytes that are not UTF-8.
type safeWriter struct {
	w      io.Writer
	escape string

	mu sync.Mutex
	// partial is the start of a character whose rest is in the next write.
	partial []byte
}

// SafeWriter writes a character that is unsafe for a terminal as \uXXXX. JSON stays valid, and keeps its meaning.
func SafeWriter(w io.Writer) io.Writer { return &safeWriter{w: w, escape: `\u%04x`} }

// SafeMetricsWriter is SafeWriter for Prometheus's text formats, in which the backslash must be doubled.
func SafeMetricsWriter(w io.Writer) io.Writer { return &safeWriter{w: w, escape: `\\u%04x`} }

func (s *safeWriter) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	text := p
	if len(s.partial) > 0 {
		text = append(s.partial, p...)
		s.partial = nil
	}
	if _, err := s.w.Write(s.escaped(text)); err != nil {
		return 0, err
	}
	return len(p), nil
}

// escaped copies the text only if it has something to escape.
func (s *safeWriter) escaped(text []byte) []byte {
	var out []byte
	copied := 0
	for i := 0; i < len(text); {
		if c := text[i]; ' ' <= c && c <= '~' || c == '\n' || c == '\t' {
			i++
			continue
		}
		if !utf8.FullRune(text[i:]) {
			s.partial = append(s.partial, text[i:]...)
			text = text[:i]
			break
		}
		r, size := utf8.DecodeRune(text[i:])
		if isUnsafe(r) || r == utf8.RuneError && size == 1 {
			out = append(out, text[copied:i]...)
			out = fmt.Appendf(out, s.escape, r)
			copied = i + size
		}
		i += size
	}
	if copied == 0 {
		return text
	}
	return append(out, text[copied:]...)
}
