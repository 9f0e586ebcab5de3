package ledger

import (
	"cmp"
	"errors"
	"slices"

	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/ledger/piece"
	"github.com/codex-exporter/codex-exporter/usage"
)

// shelf is what one log has in one group.
type shelf struct {
	// header is that of the next piece.
	header piece.Header
	keys   *count.KeySet
	// met says that the present pass has met the group.
	met bool
	// limitsKnownUntil keeps a second pass from storing the rate limits again. It is in Unix milliseconds.
	limitsKnownUntil int64
	// older has the times of the facts that older revisions found, and replaced the keys of the one that is being replaced.
	older    map[uint64]int64
	replaced []uint64
	// configuredTier is what the agent's settings said when the log was first read. They may have changed since.
	configuredTier string
}

func (w *LogWriter) loadShelf(key int64, streamed bool) {
	rec := &w.record
	s := &shelf{keys: w.emptyKeys(), header: piece.Header{Group: key, Home: rec.home, Log: w.key, Revision: rec.reading.revision}}
	if w.shelves == nil {
		w.shelves = map[int64]*shelf{}
	}
	w.shelves[key] = s
	pieces, sequence, err := w.ledger.piecesOfLog(key, w.key)
	s.header.Since = sequence

	i := slices.IndexFunc(rec.reading.groups, func(b groupOfLog) bool { return b.key == key })
	s.met = i >= 0
	if s.met {
		for _, unmet := range rec.reading.groups[i].unmet {
			s.keys.Restore(unmet, false)
		}
	}
	for _, p := range pieces {
		if !streamed || p.Revision != s.header.Revision {
			s.header.Since = min(s.header.Since, p.Since)
		}
		err = errors.Join(err, s.take(w.decoder, p, rec.replaces.revision))
	}
	w.err = cmp.Or(w.err, err)
}

func (s *shelf) take(d *piece.Decoder, p *piece.Piece, replaced int64) error {
	present := p.Revision == s.header.Revision
	if present && !p.Mirrored {
		s.header.Index = max(s.header.Index, p.Index+1)
	} else if !present && s.older == nil {
		s.older = map[uint64]int64{}
	}
	return d.Facts(p.Records, func(fact *usage.Event) {
		if fact.Kind == usage.KindRequest && fact.Request.TierConfigured {
			s.configuredTier = fact.Request.Tier
		}
		switch {
		case present && p.Mirrored: // The log gives these facts again, whole.
		case present && fact.Kind == usage.KindRateLimit && !s.met:
			s.limitsKnownUntil = max(s.limitsKnownUntil, fact.Time.UnixMilli())
		case fact.Key == 0:
		case present:
			s.keys.Restore(count.KeyInLog(fact), s.met)
		default:
			s.older[fact.Key] = fact.Time.UnixMilli()
			if p.Revision == replaced {
				s.replaced = append(s.replaced, count.KeyInLog(fact))
			}
		}
	})
}

// emptyKeys reuses a set, unless that has grown so large that clearing it is slow.
func (w *LogWriter) emptyKeys() *count.KeySet {
	keys := w.spareKeys
	w.spareKeys = nil
	if keys == nil || keys.Len() > 400 {
		return count.NewKeySet()
	}
	keys.Clear()
	return keys
}

// groupsMet lists the groups that the present pass has met, before this read or in it.
func (w *LogWriter) groupsMet() []groupOfLog {
	groups := slices.DeleteFunc(slices.Clone(w.record.reading.groups), func(b groupOfLog) bool { return w.shelves[b.key] != nil })
	for key, s := range w.shelves {
		if s.met {
			groups = append(groups, groupOfLog{key: key, unmet: s.keys.Unmet()})
		}
	}
	return groups
}

// withdraw lists the facts of the replaced reading that the new one, now whole, lacks.
func (w *LogWriter) withdraw() (pieces []*piece.Piece) {
	for _, b := range w.record.replaces.groups {
		if w.shelves[b.key] == nil {
			w.loadShelf(b.key, false)
		}
		s := w.shelves[b.key]
		pieces = append(pieces, piece.NewWithdrawn(s.header, slices.DeleteFunc(s.replaced, s.keys.Has))...)
	}
	return pieces
}

// piecesOfLog returns a log's facts in one group, and the ledger's sequence.
func (l *Ledger) piecesOfLog(key, log int64) (pieces []*piece.Piece, sequence int64, err error) {
	// A first scan has nothing to look up, and so need not wait for the store.
	if l.queue.wasEmpty {
		return nil, l.queue.sequence, nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	b, err := l.group(key)
	if err == nil {
		pieces, err = l.pieces(b.Facts, l.fresh.byGroup[key])
	}
	pieces = slices.DeleteFunc(pieces, func(p *piece.Piece) bool { return p.Type != piece.Facts || p.Log != log || p.Group != key })
	return pieces, l.queue.sequence, err
}
