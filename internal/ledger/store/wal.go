package store

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sync/errgroup"
)

// keepWALShort has a commit move the WAL into the ledger's file once that has 100 pages.
const keepWALShort = "PRAGMA wal_autocheckpoint = 100"

// largeCommit is the size in bytes from which moving a commit is worth another connection.
const largeCommit = 2 << 20

// wal describes SQLite's log of commits.
type wal struct {
	// path is the ledger's, if the store writes to a file.
	path string
	// added is the size of the rows of the last transaction.
	added int
	// moving is waited for before the next transaction, which can then start the WAL over.
	moving errgroup.Group
}

// failure waits for the work in the background, and returns its first error once.
func (w *wal) failure() error {
	err := w.moving.Wait()
	w.moving = errgroup.Group{}
	return err
}

// SyncSpilled has the disk take what a long transaction has written so far, so that its commit need not wait for it.
func (s *Store) SyncSpilled() error {
	if s.isDraft() {
		s.syncDraft()
		return nil
	}
	return SyncFile(s.wal.path + "-wal")
}

// SyncFile forces a file to the disk, if it is there.
func SyncFile(path string) error {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// commitLarge leaves it to another connection to move the WAL, so that reading can go on meanwhile.
func (s *Store) commitLarge() error {
	err := s.exec("PRAGMA wal_autocheckpoint = 0; COMMIT")
	if err == nil {
		s.wal.moving.Go(func() error { return moveWAL(s.wal.path) })
	}
	return errors.Join(err, s.exec(keepWALShort))
}

// moveWAL moves the commits into the ledger's file, and forces that to the disk.
func moveWAL(path string) error {
	mover, err := connect(existing(path), false, "PRAGMA fullfsync = ON; PRAGMA wal_checkpoint(PASSIVE)")
	if err != nil {
		return fmt.Errorf("cannot force the ledger to the disk: %w", err)
	}
	return mover.Close()
}
