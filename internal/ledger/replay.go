package ledger

import (
	"database/sql"
	"maps"
)

// SetView chooses how facts become entries. The next Fold starts over.
func (l *Ledger) SetView(view View) { l.view, l.fold = view, nil }

// Skipped counts, by reason, the skipped records in what was last folded.
func (l *Ledger) Skipped() map[string]int64 {
	if l.fold == nil {
		return nil
	}
	return maps.Clone(l.fold.skipped)
}

// StartsOver reports whether the next Fold will begin with a Reset.
func (l *Ledger) StartsOver() bool { return l.fold == nil }

// Replay gives the consumer every entry of the homes in view, in the order in
// which serve exposed them or would. That is not the order of their times.
func (l *Ledger) Replay(c Consumer) error {
	l.fold = nil
	if err := l.Fold(c); err != nil {
		return err
	}
	return l.eachUnexposed(func(log *Log, _ int64, facts []byte) error { return l.fold.add(log, facts, nil) })
}

// Fold gives the consumer the exposed entries that it has not had.
func (l *Ledger) Fold(c Consumer) error {
	if l.fold == nil {
		c.Reset()
		l.fold, l.folded = newFold(l.view, l.parents, nil), 0
	}
	l.fold.emit = c.Add
	inView := make(map[*Home]bool, len(l.homes))
	for _, h := range l.homes {
		inView[h] = true
	}
	const query = "SELECT seq, log, facts, terms FROM exposures LEFT JOIN chunks ON chunks.id = chunk WHERE seq > ? ORDER BY seq"
	return l.store.query(query, []int64{l.folded}, func(rows *sql.Rows) error {
		var (
			logID        int64
			facts, terms sql.RawBytes
		)
		if err := scan(rows, &l.folded, &logID, &facts, &terms); err != nil {
			return err
		}
		log := l.logs[logID]
		if log == nil {
			return errBadChunk
		}
		if !inView[log.home] {
			return nil
		}
		return l.fold.add(log, facts, terms)
	})
}

// eachUnexposed goes through logs before streams, which count only where no log does.
func (l *Ledger) eachUnexposed(visit func(log *Log, chunk int64, facts []byte) error) error {
	const query = "SELECT id, log, facts FROM chunks WHERE home = ? AND streamed = ? AND id > ? ORDER BY id"
	for streamed := range int64(2) {
		for _, h := range l.homes {
			err := l.store.query(query, []int64{h.id, streamed, h.exposedThrough}, func(rows *sql.Rows) error {
				var (
					chunk, logID int64
					facts        sql.RawBytes
				)
				if err := scan(rows, &chunk, &logID, &facts); err != nil {
					return err
				}
				if l.logs[logID] == nil {
					return errBadChunk
				}
				return visit(l.logs[logID], chunk, facts)
			})
			for _, u := range l.unsaved {
				if err == nil && u.log.home == h && u.facts != nil && u.streamed == (streamed == 1) {
					err = visit(u.log, 0, u.facts)
				}
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}
