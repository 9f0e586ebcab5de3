package store

import (
	"errors"
	"path/filepath"
	"testing"
)

func TestANewFileHasNoFormatUntilItsFirstCommit(t *testing.T) {
	path := filepath.Join(t.TempDir(), "ledger.db")
	s, err := Create(path)
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	// More than SQLite's cache holds.
	for id := range int64(1000) {
		s.Put(Pieces, Row{ID: id, Data: make([]byte, 4000)})
	}
	err = s.Spill()
	before, formatErr := FormatOf(path)
	if err = errors.Join(err, formatErr); err != nil || before != 0 {
		t.Fatalf("before the commit the format is %d: %v", before, err)
	}

	s.Rollback()
	s.Put(Pieces, Row{ID: 1000, Data: []byte("kept")})
	err = s.Commit()
	s.wal.moving.Wait()
	after, formatErr := FormatOf(path)
	var rows int
	err = errors.Join(err, formatErr, s.Check(), s.Rows(Pieces, func(Row) error {
		rows++
		return nil
	}))
	if err != nil || after != Format || rows != 1 {
		t.Errorf("after the commit the format is %d, and there are %d rows: %v", after, rows, err)
	}
}
