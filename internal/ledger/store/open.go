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

// All tables are alike. The table notes holds the metadata, and books the session groups.
// What a row says is in its sealed data; the other columns only help to find it.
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

// smallCache is for readers and copies. They seldom come back to a page, and filling SQLite's usual cache takes longer than reading.
const smallCache = "PRAGMA cache_size = 24"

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

// Create makes an empty store in place of any file at a path. With an empty path the store is kept in memory.
func Create(path string) (*Store, error) {
	uri := "file:/" + rand.Text() + "?vfs=memdb"
	if path != "" {
		uri = existing(path)
		if err := os.WriteFile(path, nil, 0o600); err != nil {
			return nil, err
		}
	}
	return connect(uri, true, create(howToWrite))
}

// create returns the statements that make a store, with some pragmas.
func create(pragmas string) string {
	return fmt.Sprintf("PRAGMA page_size = %d; %s; BEGIN; %s PRAGMA user_version = %d; COMMIT", piece.PageSize, pragmas, schema, Format)
}

// CreateCopy makes a store in an empty file that no one reads before it is whole, and that needs no side files afterwards.
func CreateCopy(path string) (*Store, error) {
	return connect(existing(path), true, create("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; "+smallCache))
}

// Open opens a store of any format up to ours. One that is not for writing sees one state of the ledger throughout.
func Open(path string, write bool) (*Store, error) {
	if write {
		return connect(existing(path), true, "")
	}
	s, err := connect(URI(path, url.Values{"mode": {"ro"}}), false, smallCache+"; BEGIN")
	if info, noWAL := os.Stat(path + "-wal"); err != nil && !errors.Is(err, ErrNewer) && (noWAL != nil || info.Size() == 0) {
		// In a read-only folder or on a full disk SQLite cannot make its side files. With no WAL it needs none.
		return connect(URI(path, url.Values{"immutable": {"1"}}), false, "BEGIN")
	}
	return s, err
}

// Reader opens the store a second time, to read what has been committed. Any goroutine may call it.
func (s *Store) Reader() (*Store, error) {
	return connect(s.uri, false, smallCache+"; PRAGMA query_only = ON; BEGIN")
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
		err = s.exec(howToWrite)
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

const howToWrite = `
PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA cache_size = -2000;
PRAGMA journal_size_limit = 4194304; PRAGMA wal_autocheckpoint = 100;
PRAGMA fullfsync = ON;      -- On macOS only this reaches the disk.
PRAGMA temp_store = MEMORY; -- As a file, each statement's journal would cost more than its row.
PRAGMA secure_delete = ON   /* A repair must not find the rows that were replaced. */`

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

// Close drops what was not committed.
func (s *Store) Close() error {
	if s == nil {
		return nil
	}
	for _, statement := range s.statements {
		_ = statement.Close() // Closing the connection reports what matters.
	}
	return errors.Join(s.conn.Close(), s.db.Close())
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
