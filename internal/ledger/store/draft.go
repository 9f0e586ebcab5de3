package store

import (
	"fmt"
	"time"
)

// A new file is a draft until its first commit. It has nothing to lose, so its pages are written once and
// not through a WAL. It gets its format last: a file whose writer was killed before that is no ledger.

const (
	// draftAge is how long a first scan puts off its commits, and so about what a kill can undo of it.
	draftAge = 5 * time.Second
	// howToDraft keeps few pages in the cache, so that few are left for the commit to write.
	howToDraft = "PRAGMA synchronous = OFF; PRAGMA journal_mode = MEMORY; PRAGMA cache_size = 48"
)

func (s *Store) isDraft() bool { return !s.drafted.IsZero() }

// CommitCanWait reports whether the store is so new that it is better to Spill than to Commit.
func (s *Store) CommitCanWait() bool { return s.isDraft() && time.Since(s.drafted) < draftAge }

// syncDraft works in the background, and seldom: Go lets a core idle for a while at each wait for the disk.
// Closing the file drops SQLite's locks, which a draft does not need. It only saves the sync after the commit some time.
func (s *Store) syncDraft() {
	if s.wal.added >= s.draftSynced+largeCommit {
		s.draftSynced = s.wal.added
		s.wal.moving.Go(func() error { return SyncFile(s.wal.path) })
	}
}

// commitDraft makes the file a ledger like any other. After a failure it is still a draft.
func (s *Store) commitDraft() error {
	if err := s.wal.failure(); err != nil {
		return err
	}
	if err := s.exec(fmt.Sprintf("COMMIT; PRAGMA journal_mode = WAL; PRAGMA user_version = %d", Format)); err != nil {
		return err
	}
	s.drafted = time.Time{}
	err := s.prepareToWrite()
	// Moving the WAL forces the whole file to the disk.
	s.wal.moving.Go(func() error { return moveWAL(s.wal.path) })
	return err
}
