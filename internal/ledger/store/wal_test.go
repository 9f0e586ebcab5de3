package store

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestLargeCommitsReachTheFileAndLeaveTheWALShort(t *testing.T) {
	const rowSize, rows, commits = 4000, 1000, 5
	path := filepath.Join(t.TempDir(), "ledger.db")
	s, err := Create(path)
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	for commit := range int64(commits) {
		for i := range int64(rows) {
			s.Put(Pieces, Row{ID: commit*rows + i, Data: bytes.Repeat([]byte{byte(commit)}, rowSize)})
		}
		if err := s.Commit(); err != nil {
			t.Fatal(err)
		}
		if row, err := s.Get(Pieces, commit*rows); err != nil || len(row) != rowSize {
			t.Fatalf("after commit %d a row has %d bytes: %v", commit, len(row), err)
		}
	}
	s.wal.moving.Wait()
	file, fileErr := os.Stat(path)
	wal, walErr := os.Stat(path + "-wal")
	if err := errors.Join(fileErr, walErr, s.Check()); err != nil {
		t.Fatal(err)
	}
	if file.Size() < rowSize*rows*commits || wal.Size() > 2*rowSize*rows {
		t.Errorf("the file has %d bytes and the WAL %d", file.Size(), wal.Size())
	}
}
