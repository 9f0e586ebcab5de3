package source

import (
	"io"

	"github.com/codex-exporter/codex-exporter/usage"
)

// outdater is a parser that can tell when it would find other contexts in the records that it has read.
type outdater interface{ Outdated() bool }

// contextsOutdated reports whether the restored parser read its contexts with another list of programs, or without a history that is now there.
func (l *lineReading) contextsOutdated() bool {
	p, canTell := l.parser.parser.(outdater)
	return canTell && !l.at.Rewritten && (l.at.Programs != l.parser.input.Context.Digest() || p.Outdated())
}

// amendContexts reads the log up to its cursor with a new parser, and returns the rest of the text.
// It sends nothing but the contexts of requests, so it can change no count.
func (l *lineReading) amendContexts(text *textFile) (io.Reader, error) {
	r, err := text.from(0)
	if err != nil {
		return nil, err
	}
	l.announce()
	l.parser = NewDetector(l.parser.formats, l.parser.input)
	amend := func(e *usage.Event) {
		if e.Kind == usage.KindRequest && e.Context != "" {
			l.sink.Event(&usage.Event{Kind: usage.KindContext, Time: e.Time, Session: e.Session, Amends: int64(e.Key), Context: e.Context})
		}
	}
	s := splitter{r: io.LimitReader(r, l.at.Offset), needsAll: l.parser.NeedsAll, release: func() {}, each: func(r record) error {
		_ = l.parser.Parse(r.text, amend) // The first reading has reported what it skipped.
		return nil
	}}
	if err := s.run(); err != nil {
		return nil, err
	}
	return text.from(l.at.Offset)
}
