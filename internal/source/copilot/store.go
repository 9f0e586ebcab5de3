package copilot

import (
	"context"
	"encoding/json"
	"os"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/source"
	"github.com/codex-exporter/codex-exporter/internal/source/database"
	"github.com/codex-exporter/codex-exporter/internal/text/decode"
	"github.com/codex-exporter/codex-exporter/internal/text/label"
	"github.com/codex-exporter/codex-exporter/parser/copilot"
	"github.com/codex-exporter/codex-exporter/usage"
)

// store is the path of session-store.db. Only the tables assistant_usage_events and sessions are read.
type store string

const (
	// batchRows bounds the work that a checkpoint can spoil.
	batchRows = 2000
	// createdMillis reads both forms in which the column holds a time.
	createdMillis = "ifnull(CAST(round(unixepoch(e.created_at, 'subsec') * 1000) AS INTEGER), 0)"
)

// cursor is the last row that was read. Its time shows whether the database is still the same one.
type cursor struct {
	Revision int   `json:"revision"`
	Row      int64 `json:"row"`
	Millis   int64 `json:"millis"`
}

type row struct {
	id, millis                                 int64
	session, subagent, dir, repository, branch string
	request                                    usage.Request
}

func (s store) exists() bool {
	info, err := os.Stat(string(s))
	return err == nil && info.Size() > 0
}

// hasUsage is false for the releases that keep no requests in the database.
func hasUsage(ctx context.Context, db *database.Snapshot) (bool, error) {
	names, err := db.Texts(ctx, "SELECT name FROM sqlite_master WHERE name = 'assistant_usage_events'")
	return len(names) > 0, err
}

// hasRequests is a copilot.InDatabase.
func (s store) hasRequests(session string, from, to time.Time) (bool, error) {
	if !s.exists() {
		return false, nil
	}
	ctx := context.Background()
	var found []string
	err := database.View(string(s), func(db *database.Snapshot) error {
		ok, err := hasUsage(ctx, db)
		if ok {
			const query = "SELECT id FROM assistant_usage_events e WHERE session_id = ? AND " + createdMillis + " BETWEEN ? AND ? LIMIT 1"
			found, err = db.Texts(ctx, query, session, from.UnixMilli(), to.UnixMilli())
		}
		return err
	})
	return len(found) > 0, err
}

func (s store) read(ctx context.Context, saved []byte, sink source.Sink) error {
	var at cursor
	_ = json.Unmarshal(saved, &at) // Without a cursor, all is read.
	if at.Revision != revision {
		at = cursor{}
	}
	restarts := saved != nil && at.Row == 0
	sessions := map[string]*usage.Session{}
	for announced := false; ; {
		rows, err := s.rowsFrom(ctx, at.Row)
		if err != nil {
			return err
		}
		full := len(rows) == batchRows
		if at.Row != 0 {
			if len(rows) == 0 || rows[0].id != at.Row || rows[0].millis != at.Millis {
				at, restarts, announced = cursor{}, true, false
				continue
			}
			rows = rows[1:]
		}
		if !announced {
			if restarts {
				sink.Restart(false)
			}
			// This is below the revision of the logs, so their labels win: only they name the provider.
			sink.Revision(revision)
			announced = true
		}
		for i := range rows {
			rows[i].send(sessions, sink)
			at = cursor{Revision: revision, Row: rows[i].id, Millis: rows[i].millis}
		}
		encoded, _ := json.Marshal(at) // Numbers cannot fail.
		if err := sink.Commit(encoded, 0); err != nil || !full {
			return err
		}
	}
}

// rowsFrom returns a batch of rows, beginning with the one of an id.
func (s store) rowsFrom(ctx context.Context, first int64) (rows []row, err error) {
	const query = "SELECT e.id, " + createdMillis + `, ifnull(e.session_id, ''), ifnull(e.agent_id, ''),
		ifnull(s.cwd, ''), ifnull(s.repository, ''), ifnull(s.branch, ''), ifnull(e.model, ''), ifnull(e.reasoning_effort, ''),
		CAST(ifnull(input_tokens, 0) AS INTEGER), CAST(ifnull(cache_read_tokens, 0) AS INTEGER), CAST(ifnull(cache_write_tokens, 0) AS INTEGER),
		CAST(ifnull(output_tokens, 0) AS INTEGER), CAST(ifnull(reasoning_tokens, 0) AS INTEGER)
		FROM assistant_usage_events e LEFT JOIN sessions s ON s.id = e.session_id WHERE e.id >= ? ORDER BY e.id LIMIT ?`
	err = database.View(string(s), func(db *database.Snapshot) error {
		rows = nil
		if ok, err := hasUsage(ctx, db); !ok {
			return err
		}
		return db.Each(ctx, query, []any{first, batchRows}, func(scan database.Scan) error {
			var r row
			t := &r.request.Tokens
			err := scan(&r.id, &r.millis, &r.session, &r.subagent, &r.dir, &r.repository, &r.branch, &r.request.Model, &r.request.Effort,
				&t.Input, &t.CachedInput, &t.CacheWrite, &t.Output, &t.Reasoning)
			rows = append(rows, r)
			return err
		})
	})
	return rows, err
}

func (r *row) send(sessions map[string]*usage.Session, sink source.Sink) {
	if r.request.Implausible() {
		sink.Skip(r.id, source.ErrImplausible)
		return
	}
	session := sessions[r.session]
	if session == nil {
		session = &usage.Session{Agent: copilot.Agent, ID: label.Clean(r.session), Role: usage.RoleMain, Branch: label.Clean(r.branch)}
		session.Project, session.Repo = source.Locate(copilot.RemoteOf(r.repository), r.dir)
		sessions[r.session] = session
	}
	r.request.Model = label.Clean(r.request.Model)
	r.request.Effort = label.Clean(r.request.Effort)
	decode.EmitRequest(sink.Event, copilot.Request(session, r.subagent, decode.UnixMilli(float64(r.millis)), r.request))
}
