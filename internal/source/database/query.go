package database

import (
	"context"
	"errors"
	"fmt"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/codex-exporter/codex-exporter/internal/source"
)

// Texts returns the only column of a query.
func (s *Snapshot) Texts(ctx context.Context, query string, args ...any) (texts []string, err error) {
	err = s.Each(ctx, query, args, func(scan Scan) error {
		texts = append(texts, "")
		return scan(&texts[len(texts)-1])
	})
	return texts, err
}

// Scan copies the columns of the present row.
type Scan func(into ...any) error

// Each calls row for each row of a query.
func (s *Snapshot) Each(ctx context.Context, query string, args []any, row func(Scan) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	// Some queries run once for each message. None takes long, so none pays for being interruptible.
	if s.prepared[query] == nil {
		statement, err := s.db.Prepare(query)
		if err != nil {
			return damage(err)
		}
		s.prepared[query] = statement
	}
	rows, err := s.prepared[query].Query(args...)
	if err != nil {
		return damage(err)
	}
	defer rows.Close()
	for rows.Next() {
		if err := row(rows.Scan); err != nil {
			return err
		}
	}
	return damage(rows.Err())
}

func damage(err error) error {
	if e, ok := errors.AsType[*sqlite.Error](err); ok {
		if code := e.Code() & 0xff; code == sqlite3.SQLITE_CORRUPT || code == sqlite3.SQLITE_NOTADB {
			return fmt.Errorf("%w: %w", source.ErrDamaged, err)
		}
	}
	return err
}
