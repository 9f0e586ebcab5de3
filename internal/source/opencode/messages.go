package opencode

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/source"
	"github.com/codex-exporter/codex-exporter/internal/source/database"
	"github.com/codex-exporter/codex-exporter/internal/text/decode"
	"github.com/codex-exporter/codex-exporter/parser/opencode"
	"github.com/codex-exporter/codex-exporter/usage"
)

// messages reads a table of messages, with their parts and sessions.
// No other table's rows are read: the same file holds accounts and credentials.
type messages struct {
	db       *database.Snapshot
	table    string
	schema   schema
	sessions sessions
}

// batch is what some rows gave. It waits to be sent until its snapshot is known to be intact.
type batch struct {
	events []usage.Event
	skips  []skip
	bytes  int64
	end    *cursor
	// full says that there may be more rows.
	full bool
}

type skip struct {
	row   int64
	cause error
}

type row struct {
	rowid, updated int64
	id, session    string
	message        *opencode.Message
}

// selectRows starts a query of the table, which is m in it.
func (t *messages) selectRows() string {
	const start = `SELECT rowid, ifnull(id, ''), ifnull(session_id, ''), ifnull(CAST(time_updated AS INTEGER), 0), `
	if t.table == oldTable {
		return start + `'', '', data FROM message m `
	}
	const prompt = `ifnull((SELECT id FROM session_message WHERE session_id = m.session_id AND type = 'user' AND seq < m.seq ORDER BY seq DESC LIMIT 1), '')`
	return start + `ifnull(type, ''), ` + prompt + `, iif(type IN ('assistant', 'compaction'), data, '{}') FROM session_message m `
}

// next reads the rows after the cursor. With revisit it first reads those before it that can have changed.
func (t *messages) next(ctx context.Context, from *cursor, revisit bool) (*batch, error) {
	b := &batch{end: new(*from)}
	at, end := from.in(t.table), b.end.in(t.table)
	var changed []row
	if revisit && at.row() != 0 {
		open, _ := json.Marshal(append([]int64{}, at.Open...)) // Numbers cannot fail.
		var err error
		changed, err = t.rows(ctx, b, `WHERE rowid IN (SELECT value FROM json_each(?1)
			UNION SELECT rowid FROM `+t.table+` WHERE rowid BETWEEN ?2 AND ?3 AND time_updated > ?4)`,
			string(open), at.row()-recentRows, at.row(), at.Updated)
		if err != nil {
			return nil, err
		}
		end.Open = nil
	}
	added, err := t.rows(ctx, b, `WHERE rowid > ? ORDER BY rowid LIMIT ?`, at.row(), batchRows)
	if err != nil {
		return nil, err
	}
	if len(added) > 0 {
		last := added[len(added)-1]
		end.advance(mark{last.rowid, last.id})
		end.Rows += int64(len(added))
		b.full = len(added) == batchRows
	}
	for _, r := range slices.Concat(changed, added) {
		end.Updated = max(end.Updated, r.updated)
		if err := t.report(ctx, b, r); err != nil {
			return nil, err
		}
	}
	end.Open = end.Open[max(len(end.Open)-maxOpen, 0):]
	return b, nil
}

func (t *messages) rows(ctx context.Context, b *batch, where string, args ...any) (rows []row, err error) {
	err = t.db.Each(ctx, t.selectRows()+where, args, func(scan database.Scan) (err error) {
		var r row
		var kind, prompt string
		var data sql.RawBytes
		if err := scan(&r.rowid, &r.id, &r.session, &r.updated, &kind, &prompt, &data); err != nil {
			return err
		}
		b.bytes += int64(len(data))
		if t.table == oldTable {
			r.message, err = opencode.ParseMessage(r.id, data)
		} else {
			r.message, err = opencode.ParseSessionMessage(r.id, kind, prompt, data)
		}
		if err != nil {
			t.skip(b, r, err)
		}
		rows = append(rows, r)
		return nil
	})
	return rows, err
}

func (t *messages) skip(b *batch, r row, cause error) {
	b.skips = append(b.skips, skip{r.rowid, fmt.Errorf("row %d of table %s: %w", r.rowid, t.table, cause)})
}

func (t *messages) report(ctx context.Context, b *batch, r row) error {
	m := r.message
	if m == nil {
		return nil
	}
	s, err := t.session(ctx, r.session)
	if err != nil {
		return err
	}
	if !s.announced {
		s.announced = true
		b.events = append(b.events, usage.Event{Kind: usage.KindSession, Time: s.created, Session: &s.Session})
	}
	if !m.Counts(s.created) {
		return nil
	}
	if copied, err := t.inOldTable(ctx, r); err != nil || copied {
		return err
	}
	if m.Open() {
		end := b.end.in(t.table)
		end.Open = append(end.Open, r.rowid)
	}
	if err := t.addParts(ctx, b, r); err != nil {
		return err
	}
	var prompted time.Time
	if m.Prompt() != "" {
		err = t.db.Each(ctx, `SELECT CAST(time_created AS INTEGER) FROM `+t.table+` WHERE id = ?`, []any{m.Prompt()},
			func(scan database.Scan) error { return scan((*millis)(&prompted)) })
	}
	m.Emit(&s.Session, prompted, func(e *usage.Event) {
		if e.Request.Implausible() {
			t.skip(b, r, source.ErrImplausible)
			return
		}
		b.events = append(b.events, *e)
	})
	return err
}

// inOldTable reports whether a row of the new table is a copy of one that has ended in
// the old. That one counts, since the copy lacks its steps and the total of its tokens.
func (t *messages) inOldTable(ctx context.Context, r row) (found bool, err error) {
	if t.table == oldTable || !slices.Contains(t.schema.messages, oldTable) {
		return false, nil
	}
	rows, err := t.db.Texts(ctx, `SELECT old.data FROM session_message m JOIN message old
		ON old.id = m.id OR old.session_id = m.session_id AND old.time_created = m.time_created WHERE m.id = ?`, r.id)
	found = slices.ContainsFunc(rows, func(data string) bool {
		old, err := opencode.ParseMessage(r.id, []byte(data))
		return err == nil && !old.Open()
	})
	if found || err != nil || slices.Contains(t.schema.sessions, "session_v2") {
		return found, err
	}
	return t.writtenToBoth(ctx, r)
}

// writtenToBoth reports whether a row of the new table began while a row of the old one was being
// written. A release 1.x that fills both tables gives a message two ids and two times. Previews of
// OpenCode 2 have the same tables, but leave the old one alone.
func (t *messages) writtenToBoth(ctx context.Context, r row) (found bool, err error) {
	// longestWait bounds the time from an old row's insertion to the API's first byte. A killed OpenCode leaves a row open for good.
	const longestWait = 10 * time.Minute
	const query = `SELECT CAST(m.time_created - old.time_updated AS INTEGER), old.data FROM session_message m JOIN message old USING (session_id)
		WHERE m.id = ? AND old.time_created <= m.time_created + 1000 AND old.time_updated NOT NULL ORDER BY old.time_created DESC LIMIT 1`
	err = t.db.Each(ctx, query, []any{r.id}, func(scan database.Scan) error {
		var millisLater int64
		var data sql.RawBytes
		if err := scan(&millisLater, &data); err != nil {
			return err
		}
		old, err := opencode.ParseMessage(r.id, data)
		found = millisLater <= 0 || err == nil && old.Open() && millisLater < longestWait.Milliseconds()
		return nil
	})
	return found, err
}

func (t *messages) addParts(ctx context.Context, b *batch, r row) error {
	if t.table != oldTable || !t.schema.hasParts {
		return nil
	}
	return t.db.Each(ctx, `SELECT ifnull(id, ''), data FROM part WHERE message_id = ? ORDER BY part.id`, []any{r.id}, func(scan database.Scan) error {
		var id string
		var data sql.RawBytes
		if err := scan(&id, &data); err != nil {
			return err
		}
		b.bytes += int64(len(data))
		if err := r.message.AddPart(id, data); err != nil && !r.message.Open() {
			b.skips = append(b.skips, skip{r.rowid, fmt.Errorf("a part of row %d of table message: %w", r.rowid, err)})
		}
		return nil
	})
}

// session returns a session, with only its id if its row is gone.
func (t *messages) session(ctx context.Context, id string) (*session, error) {
	return t.sessions.get(id, func(id string) (info sessionInfo, err error) {
		var parent, dir, version sql.NullString
		found := false
		for _, table := range t.schema.sessions {
			if found || err != nil {
				break
			}
			query := `SELECT parent_id, directory, version, CAST(time_created AS INTEGER) FROM ` + table + ` WHERE id = ?`
			err = t.db.Each(ctx, query, []any{id}, func(scan database.Scan) error {
				found = true
				return scan(&parent, &dir, &version, (*millis)(&info.created))
			})
		}
		info.parent, info.dir = parent.String, dir.String
		info.version = version.String
		return info, err
	})
}

// millis is a column that holds a Unix time in milliseconds, or nothing.
type millis time.Time

func (m *millis) Scan(value any) error {
	n, _ := value.(int64)
	*m = millis(decode.UnixMilli(float64(n)))
	return nil
}
