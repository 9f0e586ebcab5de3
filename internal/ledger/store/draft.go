package store

import (
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	// draftAge bounds what a kill can undo of a first scan.
	draftAge = 2 * time.Second
	// syncEvery is in bytes.
	syncEvery = 2 << 20
)

// draft is a new file until its first commit. It has nothing to lose, so its pages are written once and
// not through a WAL. It gets its format last: a file whose writer was killed before that is no ledger.
type draft struct {
	// file is nil once it is closed.
	file    *os.File
	began   time.Time
	synced  int
	syncing errgroup.Group
}

func newDraft(path string) (*draft, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, err
	}
	d := &draft{file: file, began: time.Now()}
	d.syncing.SetLimit(1)
	return d, nil
}

// syncSoon has the disk take what is written so far, so that the commit need not wait for it.
func (d *draft) syncSoon(written int) {
	if d != nil && d.file != nil && written >= d.synced+syncEvery && d.syncing.TryGo(d.file.Sync) {
		d.synced = written
	}
}

// close drops the process's locks on the file, so it is for when SQLite holds none.
func (d *draft) close() error {
	if d == nil || d.file == nil {
		return nil
	}
	err := errors.Join(d.syncing.Wait(), d.file.Sync(), d.file.Close())
	d.file = nil
	return err
}

// CommitCanWait reports whether the store is so new that it is better to Spill than to Commit.
func (s *Store) CommitCanWait() bool { return s.draft != nil && time.Since(s.draft.began) < draftAge }

// commitDraft makes the file a ledger like any other. After a failure it is still a draft.
func (s *Store) commitDraft() error {
	if err := s.exec("COMMIT"); err != nil {
		return err
	}
	if err := s.draft.close(); err != nil {
		return fmt.Errorf("%w: %w", ErrFull, err)
	}
	if err := s.exec(fmt.Sprintf("PRAGMA journal_mode = WAL; PRAGMA user_version = %d; PRAGMA wal_checkpoint(PASSIVE)", Format)); err != nil {
		return err
	}
	s.draft = nil
	return s.prepareToWrite()
}
