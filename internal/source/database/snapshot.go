// Package database reads an agent's SQLite database while the agent uses it.
package database

import (
	"bytes"
	"database/sql"
	"errors"
	"io"
	"io/fs"
	"os"

	_ "modernc.org/sqlite" // The driver.
	"modernc.org/sqlite/vfs"

	"github.com/codex-exporter/codex-exporter/internal/source"
)

// Snapshot is a database as it was when it was opened, with its write-ahead log.
//
// SQLite's own read-only mode creates -wal and -shm files, writes to the second,
// and fails in a folder where it cannot. So SQLite gets the files through a file
// system that cannot write, and indexes the log in memory. That takes no lock:
// the agent is never held up, but its checkpoint can change pages under a query.
// Nothing that was read may be used until Intact has said that none did.
type Snapshot struct {
	db        *sql.DB
	path      string
	main, wal *os.File
	before    generation
	system    *vfs.FS
	prepared  map[string]*sql.Stmt
}

// generation changes when a checkpoint writes to the database, or the log starts over.
type generation struct {
	main      source.Stamp
	walHeader [32]byte
}

const name = "db"

// Open takes a snapshot.
func Open(path string) (_ *Snapshot, err error) {
	s := &Snapshot{path: path, prepared: map[string]*sql.Stmt{}}
	defer func() {
		if err != nil {
			s.Close()
		}
	}()
	s.before.main, err = source.StampOf(path, 0)
	if err != nil {
		return nil, err
	}
	s.main, err = source.OpenRegular(path)
	if err != nil {
		return nil, err
	}
	s.wal, err = source.OpenRegular(walOf(path))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	s.before.walHeader = s.walHeader()
	var system string
	system, s.system, err = vfs.Register(readOnly{s})
	if err != nil {
		return nil, err
	}
	// Exclusive locking, here only among ourselves, is what lets SQLite do without the -shm file.
	s.db, err = sql.Open("sqlite", "file:"+name+"?mode=ro&_pragma=locking_mode(exclusive)&vfs="+system)
	if err != nil {
		return nil, err
	}
	s.db.SetMaxOpenConns(1)
	return s, nil
}

// MaxSpoiled is how many snapshots in a row may be spoiled before a read gives up with ErrBusy.
const MaxSpoiled = 8

// ErrBusy says that a later read may succeed.
var ErrBusy = errors.New("the database changed under every attempt to read it")

// View calls read with one snapshot after another, until one has stayed intact.
func View(path string, read func(*Snapshot) error) error {
	for range MaxSpoiled {
		s, err := Open(path)
		if err != nil {
			return err
		}
		err = read(s)
		intact := s.Intact()
		s.Close()
		if intact {
			return err
		}
	}
	return ErrBusy
}

func (s *Snapshot) walHeader() (header [32]byte) {
	if s.wal != nil {
		_, _ = s.wal.ReadAt(header[:], 0) // An empty log has none.
	}
	return header
}

// Intact reports whether all that was read so far is of one state of the database.
func (s *Snapshot) Intact() bool {
	stamp, err := source.StampOf(s.path, 0)
	return err == nil && s.before == generation{stamp, s.walHeader()}
}

// Close has no error to report, since nothing was written.
func (s *Snapshot) Close() {
	for _, statement := range s.prepared {
		_ = statement.Close()
	}
	if s.db != nil {
		_ = s.db.Close()
	}
	if s.system != nil {
		_ = s.system.Close()
	}
	_, _ = s.main.Close(), s.wal.Close()
}

// readOnly is the file system of one snapshot.
type readOnly struct{ *Snapshot }

func (r readOnly) Open(file string, _ vfs.OpenFlag) (vfs.File, vfs.OpenFlag, error) {
	from := r.main
	if file != name {
		from = r.wal
	}
	if from == nil {
		return readOnlyFile{bytes.NewReader(nil), 0}, vfs.OpenReadOnly, nil
	}
	info, err := from.Stat()
	if err != nil {
		return nil, 0, err
	}
	return readOnlyFile{from, info.Size()}, vfs.OpenReadOnly, nil
}

func (r readOnly) Access(file string, _ vfs.AccessFlag) (bool, error) {
	return file == name || file == name+"-wal" && r.wal != nil, nil
}

func (readOnly) Delete(string, bool) error                { return nil }
func (readOnly) FullPathname(file string) (string, error) { return file, nil }

type readOnlyFile struct {
	io.ReaderAt
	size int64
}

func (f readOnlyFile) Size() (int64, error)             { return f.size, nil }
func (readOnlyFile) WriteAt([]byte, int64) (int, error) { return 0, fs.ErrPermission }
func (readOnlyFile) Truncate(int64) error               { return fs.ErrPermission }
func (readOnlyFile) Sync(vfs.SyncFlag) error            { return nil }
func (readOnlyFile) Close() error                       { return nil }
