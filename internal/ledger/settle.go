package ledger

import (
	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/ledger/piece"
)

// Index files the fresh pieces in their groups, and stores all that has been read.
func (l *Ledger) Index() error { return l.describe(l.index(indexing{})) }

// indexing says what else is done to each group that is indexed.
type indexing struct {
	// publish, if set, has the group's changes published. It returns what one indexer gives them to.
	publish func() func(*count.Entry)
	// imported says that the fresh pieces may repeat each other, or those that the group has.
	imported bool
	// restore brings back lost facts from their publications.
	restore bool
	// merged says that they are from another machine.
	merged bool
}

func (l *Ledger) index(how indexing) error {
	if len(l.fresh.order) > 0 {
		if err := l.indexFresh(how); err != nil {
			return err
		}
	}
	if err := l.commit(); err != nil {
		return err
	}
	return l.keepMirror()
}

func (l *Ledger) indexFresh(how indexing) error {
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
		l.state.SumsFor = l.settings // Every group is about to get its sums.
	}
	indexers, err := l.indexSideBySide(how)
	if err != nil {
		return err
	}
	for _, s := range indexers {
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
	l.state.Indexed = l.state.LastPiece
	return nil
}

// noteHomes notes which homes have facts.
func (l *Ledger) noteHomes() error {
	for _, pieces := range l.fresh.byGroup {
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
	before := l.groups.LoggedSince
	l.groups.LoggedSince = l.loggedSince()
	for unnamed, since := range l.groups.LoggedSince {
		if before[unnamed] == 0 {
			if err := l.joinUnnamed(unnamed, since); err != nil {
				return err
			}
		}
	}
	return nil
}

// touch has a group, if there is one, indexed as if all its facts were new.
func (l *Ledger) touch(key int64) error {
	b, err := l.group(key)
	if err != nil || len(b.Facts) == 0 {
		return err
	}
	b.Unpublished = b.Homes
	l.putGroup(b)
	if l.fresh.byGroup == nil {
		l.fresh.byGroup = map[int64][]*piece.Piece{}
	}
	if _, isFresh := l.fresh.byGroup[b.Key]; !isFresh {
		l.fresh.byGroup[b.Key] = []*piece.Piece{}
		l.fresh.order = append(l.fresh.order, b.Key)
	}
	return nil
}
