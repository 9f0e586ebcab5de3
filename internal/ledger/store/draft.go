package store

import (
	"fmt"
	"time"
)

// A new file is a draft until its first commit. It has nothing to lose, so its pages are written once and
// not through a WAL. It gets its format last: a file whose writer was killed before that is no ledger.

// draftAge bounds what a kill can undo of a first scan.
const draftAge = 2 * time.Second

func (s *Store) isDraft() bool { return !s.drafted.IsZero() }

// CommitCanWait reports whether the store is so new that it is better to Spill than to Commit.
func (s *Store) CommitCanWait() bool { return s.isDraft() && time.Since(s.drafted) < draftAge }

// syncDraft works in the background, and only once: Go lets a core idle for a while at each wait for the disk.
// Closing the file drops SQLite's locks, which a draft does not need. The commit reports any failure of the disk.
func (s *Store) syncDraft() {
	if !s.draftSynced {
		s.draftSynced = true
		s.wal.moving.Go(func() { _ = SyncFile(s.wal.path) })
	}
}

// commitDraft makes the file a ledger like any other. After a failure it is still a draft.
func (s *Store) commitDraft() error {
	s.wal.moving.Wait()
	if err := s.exec(fmt.Sprintf("COMMIT; PRAGMA journal_mode = WAL; PRAGMA user_version = %d", Format)); err != nil {
		return err
	}
	s.drafted = time.Time{}
	err := s.prepareToWrite()
	// Moving the WAL forces the whole file to the disk.
	s.wal.moving.Go(func() { moveWAL(s.wal.path) })
	return err
}
