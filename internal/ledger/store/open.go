package store

import (
	"context"
	"crypto/rand"
	"database/sql"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/codex-exporter/codex-exporter/internal/ledger/piece"
)

// Format is the ledger's format, kept in SQLite's user_version.
const Format = 2

// ErrNewer is for a ledger that this release must not touch.
var ErrNewer = errors.New("the ledger was written by a newer codex-exporter")

// ErrFull is for a failure of the disk, which SQLite does not tell from a lack of room.
var ErrFull = errors.New("the disk is full or failing")

// All tables are alike. What a row says is in its sealed data; the other columns only help to find it.
// Groups lie in the order of their hashes, so the index by day has their data too: a question then reads a few pages in a row.
const schema = `
CREATE TABLE notes  (id INTEGER PRIMARY KEY, key INTEGER, changed INTEGER, names TEXT, data BLOB);
CREATE TABLE logs   (id INTEGER PRIMARY KEY, key INTEGER, changed INTEGER, names TEXT, data BLOB);
CREATE TABLE books  (id INTEGER PRIMARY KEY, key INTEGER, changed INTEGER, names TEXT, data BLOB);
CREATE TABLE pieces (id INTEGER PRIMARY KEY, key INTEGER, changed INTEGER, names TEXT, data BLOB);
CREATE INDEX logs_by_key ON logs (key);
CREATE INDEX books_by_key ON books (key, data);
CREATE INDEX books_by_change ON books (changed);
`

// FormatOf reads a file's format from its header, before SQLite can touch it. It is 0 if that says none.
// Closing a file drops a process's locks on it, so this is not for a ledger that the process has open.
func FormatOf(path string) (int64, error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	var header [64]byte
	if _, err := io.ReadFull(file, header[:]); err != nil || !strings.HasPrefix(string(header[:]), "SQLite format 3\x00") {
		return 0, nil
	}
	format := int64(binary.BigEndian.Uint32(header[60:]))
	return format, checkFormat(format)
}

func checkFormat(format int64) error {
	if format > Format {
		return fmt.Errorf("%w (format %d; this one reads %d): upgrade, or use another --state-dir", ErrNewer, format, Format)
	}
	return nil
}

// URI names a database file for SQLite.
func URI(path string, options url.Values) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	uri := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: options.Encode()}
	return uri.String()
}

// existing names a file that is to be written, but not made.
func existing(path string) string { return URI(path, url.Values{"mode": {"rw"}}) }

// Create makes an empty store at a path that is free. An empty path keeps it in memory. No other process may open the file before its first commit.
func Create(path string) (*Store, error) {
	uri := "file:/" + rand.Text() + "?vfs=memdb"
	var drafted time.Time
	if path != "" {
		uri = existing(path)
		drafted = time.Now()
		if err := os.WriteFile(path, nil, 0o600); err != nil {
			return nil, err
		}
	}
	s, err := connect(uri, true, fmt.Sprintf("PRAGMA page_size = %d; %s; %s; BEGIN; %s COMMIT;", piece.PageSize, howToDraft, howToWrite, schema))
	if err != nil {
		return nil, err
	}
	s.Format = Format
	s.drafted = drafted
	s.wal.path = path
	return s, nil
}

// CreateCopy makes a store in an empty file that no one reads before it is whole, and that needs no side files afterwards.
func CreateCopy(path string) (*Store, error) {
	const once = "PRAGMA page_size = %d; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; %s PRAGMA user_version = %d"
	return connect(existing(path), true, fmt.Sprintf(once, piece.PageSize, schema, Format))
}

// Open opens a store of any format up to ours. One that is not for writing sees one state of the ledger throughout.
func Open(path string, write bool) (*Store, error) {
	if write {
		s, err := connect(existing(path), true, "")
		if err == nil {
			s.wal.path = path
		}
		return s, err
	}
	// A reader seldom comes back to a page, and filling SQLite's usual cache takes a hook longer than reading.
	s, err := connect(URI(path, url.Values{"mode": {"ro"}}), false, "PRAGMA cache_size = 24; BEGIN")
	if info, noWAL := os.Stat(path + "-wal"); err != nil && !errors.Is(err, ErrNewer) && (noWAL != nil || info.Size() == 0) {
		// In a read-only folder or on a full disk SQLite cannot make its side files. With no WAL it needs none.
		return connect(URI(path, url.Values{"immutable": {"1"}}), false, "BEGIN")
	}
	return s, err
}

// Reader opens the store a second time, to read what has been committed. Any goroutine may call it.
func (s *Store) Reader() (*Store, error) {
	return connect(s.uri, false, "PRAGMA query_only = ON; BEGIN")
}

func connect(uri string, writes bool, first string) (*Store, error) {
	db, err := sql.Open("sqlite", uri)
	if err != nil {
		return nil, err
	}
	s := &Store{uri: uri, db: db, writes: writes, statements: map[string]*sql.Stmt{}}
	if s.conn, err = db.Conn(context.Background()); err != nil {
		return nil, errors.Join(classify(err), db.Close())
	}
	err = s.exec("PRAGMA busy_timeout = 10000; " + first)
	if err == nil {
		err = classify(s.conn.QueryRowContext(context.Background(), "PRAGMA user_version").Scan(&s.Format))
	}
	if err == nil {
		err = checkFormat(s.Format)
	}
	if err == nil && writes && first == "" && s.Format == Format {
		err = s.prepareToWrite()
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// howToWrite has deleted rows overwritten, so that a repair does not find what was replaced.
// Each statement's own journal stays in memory: as a file it would cost more than the row.
// On macOS only a full fsync reaches the disk.
const howToWrite = "PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY; PRAGMA fullfsync = ON"

func (s *Store) prepareToWrite() error {
	return s.exec("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA cache_size = -2000; PRAGMA journal_size_limit = 4194304; " +
		keepWALShort + "; " + howToWrite)
}

// Close drops what was not committed.
func (s *Store) Close() error {
	if s == nil {
		return nil
	}
	for _, statement := range s.statements {
		_ = statement.Close() // Closing the connection reports what matters.
	}
	return errors.Join(s.wal.failure(), s.conn.Close(), s.db.Close())
}

// RescueTo writes what has been committed to a new file, through the store's own connection, which still has a file that was deleted.
func (s *Store) RescueTo(path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := s.conn.ExecContext(context.Background(), "VACUUM INTO ?", path); err != nil {
		return errors.Join(classify(err), os.Remove(path))
	}
	return file.Sync()
}

// Check has SQLite look for damage in its own structures.
func (s *Store) Check() error {
	var verdict string
	err := s.conn.QueryRowContext(context.Background(), "PRAGMA integrity_check(1)").Scan(&verdict)
	if err == nil && verdict != "ok" {
		return fmt.Errorf("%w: %s", piece.ErrDamaged, strings.Join(strings.Fields(verdict), " "))
	}
	return classify(err)
}

// classify marks the errors that mean damage. Our SQL is fixed, so a plain SQL error means that the tables are not ours.
func classify(err error) error {
	e, ok := errors.AsType[*sqlite.Error](err)
	if !ok {
		return err
	}
	switch e.Code() & 0xff {
	case sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CONSTRAINT, sqlite3.SQLITE_MISMATCH, sqlite3.SQLITE_TOOBIG:
		return fmt.Errorf("%w: %w", piece.ErrDamaged, err)
	case sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR:
		return fmt.Errorf("%w: %w", ErrFull, err)
	}
	return err
}
