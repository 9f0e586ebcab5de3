// Package store keeps a ledger's sealed rows in SQLite. Changes wait in memory
// until they are committed. In a store that is only read they stay there, so
// that a command can count what is new without writing.
package store

import (
	"context"
	"database/sql"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/codex-exporter/codex-exporter/internal/ledger/piece"
)

// Table is one of the ledger's tables.
type Table int

const (
	Metadata Table = iota
	Logs
	Groups
	Pieces
	tables
)

func (t Table) String() string { return [...]string{"notes", "logs", "books", "pieces"}[t] }

// Row is a sealed row with the columns by which it is found.
type Row struct {
	ID           int64
	Key, Changed int64
	Names        string
	// Data is nil in a change that deletes the row.
	Data []byte
}

// Store is a database on one connection, for one goroutine at a time.
type Store struct {
	// Format is that of the file. The methods that read and write rows are for ours.
	Format int64

	uri        string
	db         *sql.DB
	conn       *sql.Conn
	statements map[string]*sql.Stmt
	writes     bool
	// begun says that some changes have gone into a transaction.
	begun       bool
	waiting     [tables]map[int64]Row
	waitingSize int
}

// Conn is for reading an older format.
func (s *Store) Conn() *sql.Conn { return s.conn }

// Put adds or replaces a row.
func (s *Store) Put(t Table, row Row) {
	if s.waiting[t] == nil {
		s.waiting[t] = map[int64]Row{}
	}
	s.waiting[t][row.ID] = row
	s.waitingSize += len(row.Data) + 1
}

// Delete removes a row.
func (s *Store) Delete(t Table, id int64) { s.Put(t, Row{ID: id}) }

// Dirty reports whether there is anything to commit.
func (s *Store) Dirty() bool {
	return s != nil && s.writes && (s.begun || s.waitingSize > 0)
}

// Get returns a row's data, or nil if there is no such row.
func (s *Store) Get(t Table, id int64) (data []byte, err error) {
	if row, changed := s.waiting[t][id]; changed {
		return row.Data, nil
	}
	err = s.query("SELECT id, data FROM "+t.String()+" WHERE id = ?", id, func(_ int64, found []byte) error {
		data = found
		return nil
	})
	return data, err
}

// Condition chooses rows, both in SQL and among the changes that wait.
type Condition struct {
	clause string
	number int64
	text   string
	holds  func(*Row) bool
}

// After chooses the rows whose id is greater. All does so for every row.
func After(id int64) Condition {
	return Condition{clause: "id > ? ORDER BY id", number: id, holds: func(r *Row) bool { return r.ID > id }}
}

func All() Condition { return After(math.MinInt64) }

func KeyIs(key int64) Condition {
	return Condition{clause: "key = ?", number: key, holds: func(r *Row) bool { return r.Key == key }}
}

func KeyFrom(key int64) Condition {
	return Condition{clause: "key >= ?", number: key, holds: func(r *Row) bool { return r.Key >= key }}
}

func ChangedAfter(sequence int64) Condition {
	return Condition{clause: "changed > ? ORDER BY changed, id", number: sequence, holds: func(r *Row) bool { return r.Changed > sequence }}
}

func NamesHave(text string) Condition {
	return Condition{clause: "instr(names, ?) > 0", text: text, holds: func(r *Row) bool { return strings.Contains(r.Names, text) }}
}

// FromKey narrows NamesHave to the rows whose key is no lower.
func (c Condition) FromKey(key int64) Condition {
	holds := c.holds
	c.clause += " AND key >= " + strconv.FormatInt(key, 10)
	c.holds = func(r *Row) bool { return r.Key >= key && holds(r) }
	return c
}

// Rows visits the stored rows with all their columns.
func (s *Store) Rows(t Table, visit func(Row) error) error {
	rows, err := s.conn.QueryContext(context.Background(), "SELECT * FROM "+t.String())
	if err != nil {
		return classify(err)
	}
	defer rows.Close()
	for rows.Next() {
		var row Row
		if err := rows.Scan(&row.ID, &row.Key, &row.Changed, &row.Names, &row.Data); err != nil {
			return fmt.Errorf("%w: %w", piece.ErrDamaged, err)
		}
		if err := visit(row); err != nil {
			return err
		}
	}
	return classify(rows.Err())
}

// Scan visits the rows that meet a condition. visit may keep the data, and may read and change rows, but not write them.
func (s *Store) Scan(t Table, c Condition, visit func(id int64, data []byte) error) error {
	changed := maps.Clone(s.waiting[t])
	unlessChanged := func(id int64, data []byte) error {
		if _, isChanged := changed[id]; isChanged {
			return nil
		}
		return visit(id, data)
	}
	text := "SELECT id, data FROM " + t.String() + " WHERE " + c.clause
	var err error
	if c.text != "" {
		err = query(s, text, c.text, unlessChanged)
	} else {
		err = s.query(text, c.number, unlessChanged)
	}
	for _, id := range slices.Sorted(maps.Keys(changed)) {
		if row := changed[id]; err == nil && row.Data != nil && c.holds(&row) {
			err = visit(id, row.Data)
		}
	}
	return err
}

func (s *Store) query(text string, number int64, visit func(int64, []byte) error) error {
	return query(s, text, number, visit)
}

func query[T int64 | string](s *Store, text string, argument T, visit func(id int64, data []byte) error) error {
	statement, err := s.prepared(text)
	if err != nil {
		return err
	}
	// A statement serves one query at a time, and visit may ask the same of another row.
	delete(s.statements, text)
	defer s.keep(text, statement)
	rows, err := statement.Query(argument)
	if err != nil {
		return classify(err)
	}
	defer rows.Close()
	for rows.Next() {
		var (
			id   int64
			data []byte
		)
		if err := rows.Scan(&id, &data); err != nil {
			return fmt.Errorf("%w: %w", piece.ErrDamaged, err)
		}
		if err := visit(id, data); err != nil {
			return err
		}
	}
	return classify(rows.Err())
}

func (s *Store) prepared(text string) (*sql.Stmt, error) {
	if statement := s.statements[text]; statement != nil {
		return statement, nil
	}
	statement, err := s.conn.PrepareContext(context.Background(), text)
	if err == nil {
		s.statements[text] = statement
	}
	return statement, classify(err)
}

func (s *Store) keep(text string, statement *sql.Stmt) {
	if s.statements[text] != nil {
		_ = statement.Close() // It was only read from.
		return
	}
	s.statements[text] = statement
}

func (s *Store) exec(text string) error {
	_, err := s.conn.ExecContext(context.Background(), text)
	return classify(err)
}

// spillAt is how many bytes of changes wait in memory within a long transaction.
const spillAt = 512 << 10

// SpillIfFull is Spill, once enough changes wait.
func (s *Store) SpillIfFull() error {
	if s.waitingSize < spillAt {
		return nil
	}
	return s.Spill()
}

// Spill moves the changes that wait into a transaction, which frees their memory. After an error, call Rollback.
func (s *Store) Spill() error {
	if !s.writes || s.waitingSize == 0 {
		return nil
	}
	if !s.begun {
		if err := s.exec("BEGIN IMMEDIATE"); err != nil {
			return err
		}
		s.begun = true
	}
	// Pieces go first, and so lie nearer the start of the file, where a truncation is less likely to take them.
	for _, t := range [...]Table{Pieces, Metadata, Groups, Logs} {
		for _, id := range slices.Sorted(maps.Keys(s.waiting[t])) {
			if err := s.write(t, s.waiting[t][id]); err != nil {
				return err
			}
		}
		s.waiting[t] = nil
	}
	s.waitingSize = 0
	return nil
}

func (s *Store) write(t Table, row Row) error {
	if row.Data == nil {
		return s.change("DELETE FROM "+t.String()+" WHERE id = ?", row.ID)
	}
	return s.change("REPLACE INTO "+t.String()+" VALUES (?, ?, ?, ?, ?)", row.ID, row.Key, row.Changed, row.Names, row.Data)
}

func (s *Store) change(text string, arguments ...any) error {
	statement, err := s.prepared(text)
	if err != nil {
		return err
	}
	_, err = statement.Exec(arguments...)
	return classify(err)
}

// Commit stores all changes, or none. After an error, call Rollback.
func (s *Store) Commit() error {
	if err := s.Spill(); err != nil || !s.begun {
		return err
	}
	s.begun = false
	return s.exec("COMMIT")
}

// Rollback drops all changes since the last commit.
func (s *Store) Rollback() {
	if s.writes {
		_ = s.exec("ROLLBACK") // SQLite may have rolled back by itself.
	}
	s.begun = false
	s.waiting = [tables]map[int64]Row{}
	s.waitingSize = 0
}

// SetWrites says whether changes are written, or stay in memory.
func (s *Store) SetWrites(writes bool) { s.writes = writes }
