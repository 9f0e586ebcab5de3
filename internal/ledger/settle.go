package ledger

import (
	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/ledger/piece"
)

// Settle files the fresh pieces in their books, and stores all that has been read.
func (l *Ledger) Settle() error { return l.describe(l.settle(settling{})) }

// settling says what else is done to each book that is settled.
type settling struct {
	// publish, if set, has the book's changes published. It returns what one settler gives them to.
	publish func() func(*count.Entry)
	// imported says that the fresh pieces may repeat each other, or those that the book has.
	imported bool
	// restore brings back lost facts from their publications.
	restore bool
	// merged says that they are from another machine.
	merged bool
}

func (l *Ledger) settle(how settling) error {
	if len(l.fresh.order) > 0 {
		if err := l.settleFresh(how); err != nil {
			return err
		}
	}
	if err := l.commit(); err != nil {
		return err
	}
	return l.keepMirror()
}

func (l *Ledger) settleFresh(how settling) error {
	l.advance()
	if !how.merged {
		l.state.OwnChanged = l.state.Sequence
	}
	if how.publish != nil {
		l.counters.labelSet = l.labelSet()
	}
	if err := l.noteHomes(); err != nil {
		return err
	}
	if err := l.joinFamilies(); err != nil {
		return err
	}
	readings, err := l.loadReadings()
	if err != nil {
		return err
	}
	if len(l.state.days) == 0 && how.publish != nil {
		l.state.SumsFor = l.settings // Every book is about to get its sums.
	}
	settlers, err := l.settleSideBySide(how)
	if err != nil {
		return err
	}
	for _, s := range settlers {
		readings.take(s.arrivals.readings)
		if s.arrivals.copier != nil {
			s.arrivals.copier.Flush()
		}
	}
	if l.hasMirror() && l.mirror.Packed == 0 {
		l.mirror.Packed = max(l.mirror.Whole, 0) // A first scan gives each session in one go.
	}
	l.state.readings = readings.encode()
	l.fresh = fresh{}
	l.state.Settled = l.state.LastPiece
	return nil
}

// noteHomes notes which homes have facts.
func (l *Ledger) noteHomes() error {
	for _, pieces := range l.fresh.byBook {
		for _, p := range pieces {
			if p.Type != piece.Facts {
				continue
			}
			s := l.state.home(p.Home)
			s.Filed = true
			s.Last = max(s.Last, p.Last)
			if since := max(p.Since, 1); !p.Streamed && (s.LoggedSince == 0 || since < s.LoggedSince) {
				s.LoggedSince = since
			}
		}
	}
	before := l.books.LoggedSince
	l.books.LoggedSince = l.loggedSince()
	for unnamed, since := range l.books.LoggedSince {
		if before[unnamed] == 0 {
			if err := l.joinUnnamed(unnamed, since); err != nil {
				return err
			}
		}
	}
	return nil
}

// touch has a book, if there is one, settled as if all its facts were new.
func (l *Ledger) touch(key int64) error {
	b, err := l.book(key)
	if err != nil || len(b.Facts) == 0 {
		return err
	}
	b.Unpublished = b.Homes
	l.putBook(b)
	if l.fresh.byBook == nil {
		l.fresh.byBook = map[int64][]*piece.Piece{}
	}
	if _, isFresh := l.fresh.byBook[b.Key]; !isFresh {
		l.fresh.byBook[b.Key] = []*piece.Piece{}
		l.fresh.order = append(l.fresh.order, b.Key)
	}
	return nil
}
