package ledger

import (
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
)

// formatVersion is the ledger's format, kept in SQLite's user_version.
const formatVersion = 1

// FileName is the ledger's name in the state folder.
const FileName = "ledger.db"

// Errors of a ledger that cannot be used.
var (
	ErrCorrupt = errors.New("the ledger is corrupt")
	ErrNewer   = errors.New("the ledger was written by a newer codex-exporter")
)

const schema = `
CREATE TABLE homes (
	id INTEGER PRIMARY KEY,
	agent TEXT NOT NULL,
	path TEXT NOT NULL,
	real_path TEXT NOT NULL,
	label TEXT NOT NULL,
	served INTEGER NOT NULL,         -- whether serve has fixed the label
	exposed_through INTEGER NOT NULL -- the last chunk that serve has exposed
);
CREATE TABLE logs (
	id INTEGER PRIMARY KEY,
	home INTEGER NOT NULL,
	name TEXT NOT NULL,
	stamp BLOB NOT NULL -- of the log when it was last read to its end
);
CREATE TABLE cursors (
	log INTEGER PRIMARY KEY,
	pass INTEGER NOT NULL, -- how often the log was read again from its start
	cursor BLOB
);
CREATE TABLE chunks (
	id INTEGER PRIMARY KEY,
	home INTEGER NOT NULL,
	log INTEGER NOT NULL,
	pass INTEGER NOT NULL,
	streamed INTEGER NOT NULL,
	facts BLOB NOT NULL
);
CREATE INDEX chunks_of_log ON chunks (log);
CREATE INDEX chunks_of_home ON chunks (home, streamed);
CREATE TABLE exposures (
	seq INTEGER PRIMARY KEY, -- the order in which serve exposed the chunks
	chunk INTEGER NOT NULL,
	terms BLOB NOT NULL
);
CREATE TABLE parents (
	agent TEXT NOT NULL,
	session TEXT NOT NULL,
	parent TEXT NOT NULL,
	PRIMARY KEY (agent, session)
) WITHOUT ROWID;
`

// store is the database, on one connection. A reader's holds one transaction
// throughout, so that it sees one state of the ledger.
type store struct {
	db      *sql.DB
	reading *sql.Tx
}

// openStore returns nil for a reader if there is no ledger yet.
func openStore(path string, write bool) (*store, error) {
	exists, err := checkHeader(path)
	if err != nil || !exists && !write {
		return nil, err
	}
	options := url.Values{"_pragma": {"busy_timeout(10000)"}}
	if write {
		if err := createPrivate(path); err != nil {
			return nil, err
		}
	} else {
		options.Set("mode", "ro")
	}
	s, err := connect(path, options, write)
	if _, noWAL := os.Stat(path + "-wal"); err != nil && !write && noWAL != nil {
		// In a read-only folder SQLite cannot make its side files. With no WAL it needs none.
		options.Set("immutable", "1")
		return connect(path, options, write)
	}
	return s, err
}

// checkHeader refuses a newer ledger before SQLite can touch it.
func checkHeader(path string) (exists bool, err error) {
	file, err := os.Open(path)
	if errors.Is(err, os.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	defer file.Close()
	var header [64]byte
	if _, err := io.ReadFull(file, header[:]); err == nil && strings.HasPrefix(string(header[:]), "SQLite format 3\x00") {
		return true, checkVersion(int64(binary.BigEndian.Uint32(header[60:])))
	}
	return true, nil
}

func checkVersion(version int64) error {
	if version > formatVersion {
		return fmt.Errorf("%w (format %d; this one reads %d): upgrade, or use another --state-dir", ErrNewer, version, formatVersion)
	}
	return nil
}

// createPrivate also shows whether the ledger can be written, which SQLite would only say later.
func createPrivate(path string) error {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	return file.Close()
}

func connect(path string, options url.Values, write bool) (*store, error) {
	uri := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: options.Encode()}
	db, err := sql.Open("sqlite", uri.String())
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1)
	s := &store{db: db}
	usable, err := s.prepare(write)
	if err != nil || !usable {
		return nil, errors.Join(classify(err), s.close())
	}
	return s, nil
}

func (s *store) prepare(write bool) (usable bool, err error) {
	if !write {
		if s.reading, err = s.db.Begin(); err != nil {
			return false, err
		}
	}
	var version int64
	if err := s.query("PRAGMA user_version", nil, func(rows *sql.Rows) error { return rows.Scan(&version) }); err != nil {
		return false, err
	}
	if err := checkVersion(version); err != nil || !write {
		return version > 0, err
	}
	if version == 0 {
		// An empty ledger has nothing to lose, and waiting for the disk here would double a small first run.
		if _, err := s.db.Exec("PRAGMA page_size = 8192; PRAGMA synchronous = OFF"); err != nil {
			return false, err
		}
	}
	if _, err := s.db.Exec("PRAGMA journal_mode = WAL; PRAGMA wal_autocheckpoint = 256; PRAGMA journal_size_limit = 4194304"); err != nil {
		return false, err
	}
	if version == 0 {
		err = s.transact(func(tx *sql.Tx) error {
			_, err := tx.Exec(schema + fmt.Sprintf("PRAGMA user_version = %d", formatVersion))
			return err
		})
	}
	if err == nil {
		_, err = s.db.Exec("PRAGMA synchronous = NORMAL")
	}
	return true, err
}

// query calls row for each result. A nil store is an empty one.
func (s *store) query(text string, args []int64, row func(*sql.Rows) error) error {
	if s == nil {
		return nil
	}
	values := make([]any, len(args))
	for i, arg := range args {
		values[i] = arg
	}
	run := s.db.Query
	if s.reading != nil {
		run = s.reading.Query
	}
	rows, err := run(text, values...)
	if err != nil {
		return classify(err)
	}
	defer rows.Close()
	for rows.Next() {
		if err := row(rows); err != nil {
			return err
		}
	}
	return classify(rows.Err())
}

// scan reads a row. Only damage can give a column another type.
func scan(rows *sql.Rows, columns ...any) error {
	if err := rows.Scan(columns...); err != nil {
		return fmt.Errorf("%w: %w", ErrCorrupt, err)
	}
	return nil
}

func (s *store) transact(work func(*sql.Tx) error) error {
	tx, err := s.db.Begin()
	if err != nil {
		return classify(err)
	}
	if err := work(tx); err != nil {
		_ = tx.Rollback() // SQLite may have rolled back by itself.
		return classify(err)
	}
	return classify(tx.Commit())
}

func (s *store) close() error {
	if s == nil {
		return nil
	}
	if s.reading != nil {
		_ = s.reading.Rollback() // It wrote nothing.
	}
	return s.db.Close()
}

// classify marks the errors after which the file is of no more use. Our SQL is
// fixed, so a plain SQL error means that the tables are not ours.
func classify(err error) error {
	var e *sqlite.Error
	if errors.As(err, &e) {
		switch e.Code() & 0xff {
		case sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB:
			return fmt.Errorf("%w: %w", ErrCorrupt, err)
		case sqlite3.SQLITE_ERROR:
			if text := e.Error(); strings.Contains(text, "no such") || strings.Contains(text, "has no column") ||
				strings.Contains(text, "already exists") || strings.Contains(text, "unsupported file format") {
				return fmt.Errorf("%w: %w", ErrCorrupt, err)
			}
		}
	}
	return err
}
