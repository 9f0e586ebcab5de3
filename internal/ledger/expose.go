package ledger

import (
	"database/sql"
	"errors"
	"os"
	"slices"
)

// Expose fixes the order and the prices of the new facts of the homes in view.
// It is for serve, which then calls Fold.
func (l *Ledger) Expose() error {
	var r factReader
	return l.expose(func(w *termsWriter, log *Log, facts []byte) error { return w.price(&l.view, log.home, &r, facts) })
}

// ExposeInto is Expose and Fold in one pass over the facts, for a consumer that
// nobody sees yet. After an error it must be thrown away.
func (l *Ledger) ExposeInto(c Consumer) error {
	err := l.Fold(c)
	if err == nil {
		err = l.expose(func(w *termsWriter, log *Log, facts []byte) error {
			l.fold.exposing = w
			return l.fold.add(log, facts, nil)
		})
	}
	if err == nil {
		l.fold.exposing = nil
		err = l.store.query("SELECT coalesce(max(seq), 0) FROM exposures", nil, func(rows *sql.Rows) error { return scan(rows, &l.folded) })
	}
	if err == nil {
		// Checkpoints wait for the disk. A long scan hides frequent ones; from now on a scrape would wait too.
		_, err = l.store.db.Exec("PRAGMA wal_autocheckpoint = 2000")
	}
	if err != nil {
		l.fold = nil
	}
	return err
}

type exposure struct {
	chunk int64
	terms []byte
}

func (l *Ledger) expose(writeTerms func(w *termsWriter, log *Log, facts []byte) error) error {
	var (
		exposures []exposure
		through   = map[*Home]int64{}
		w         termsWriter
	)
	err := l.eachUnexposed(func(log *Log, chunk int64, facts []byte) error {
		err := writeTerms(&w, log, facts)
		exposures, through[log.home] = append(exposures, exposure{chunk, w.seal()}), max(through[log.home], chunk)
		return err
	})
	if err != nil || len(exposures) == 0 {
		return err
	}
	if err := l.store.transact(func(tx *sql.Tx) error { return saveExposures(tx, exposures, through) }); err != nil {
		return l.describe(err)
	}
	for h, chunk := range through {
		h.exposedThrough = chunk
	}
	return nil
}

// Sync waits until all commits are on the disk. Until then they survive any
// crash of the process, but a power cut can undo the last ones, whole. Any
// goroutine may call it: it goes past SQLite, so that a slow disk holds up no read.
func (l *Ledger) Sync() error {
	wal, err := os.OpenFile(l.path+"-wal", os.O_RDWR, 0)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return errors.Join(wal.Sync(), wal.Close())
}

func saveExposures(tx *sql.Tx, exposures []exposure, through map[*Home]int64) error {
	insert, err := tx.Prepare("INSERT INTO exposures VALUES (NULL, ?, ?)")
	if err != nil {
		return err
	}
	defer insert.Close()
	for _, e := range exposures {
		if _, err := insert.Exec(e.chunk, e.terms); err != nil {
			return err
		}
	}
	for h, chunk := range through {
		if _, err := tx.Exec("UPDATE homes SET exposed_through = ? WHERE id = ?", chunk, h.id); err != nil {
			return err
		}
	}
	return nil
}

// HasExposed reports whether serve has ever exposed facts of a home in view.
func (l *Ledger) HasExposed() bool {
	return slices.ContainsFunc(l.homes, func(h *Home) bool { return h.exposedThrough > 0 })
}
