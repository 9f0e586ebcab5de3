package opencode

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/codex-exporter/codex-exporter/internal/source"
	"github.com/codex-exporter/codex-exporter/internal/source/database"
)

const (
	// batchRows bounds the work that a checkpoint can spoil.
	batchRows = 500
	// recentRows is how far back changed rows are looked for. time_updated has no index.
	recentRows = 1000
)

// reading is one read of one database, over as many snapshots as it takes.
type reading struct {
	agent string
	at    cursor
	sink  source.Sink
	// revisited has the tables whose rows before the cursor have been looked at.
	revisited map[string]bool
	announced bool
	spoiled   int
}

var errSpoiled = errors.New("the snapshot is spoiled")

func (h home) Read(ctx context.Context, log source.Log, saved []byte, sink source.Sink) error {
	if isFolderLog(log) {
		return h.readFolder(ctx, log.Path, saved, sink)
	}
	r := reading{agent: h.agent, sink: sink, revisited: map[string]bool{}, at: cursor{Revision: revision}}
	if saved != nil && json.Unmarshal(saved, &r.at) != nil {
		r.restart(false)
	}
	for ; r.spoiled < database.MaxSpoiled; r.spoiled++ {
		if err := r.attempt(ctx, log.Path); !errors.Is(err, errSpoiled) {
			return err
		}
	}
	return database.ErrBusy
}

// restart is told whether the database still holds every row that was read from it.
func (r *reading) restart(holdsAll bool) {
	r.sink.Restart(holdsAll && r.at.Revision < revision)
	r.at = cursor{Revision: revision, Lost: !holdsAll}
	r.announced = false
}

// holdsAll counts rows, since the marks would not show that a session between them was deleted.
func (r *reading) holdsAll(ctx context.Context, db *database.Snapshot, tables []string) (bool, error) {
	missing := r.at.Rows + r.at.V2.Rows
	for _, table := range tables {
		var rows int64
		err := db.Each(ctx, `SELECT count(*) FROM `+table+` WHERE rowid <= ?`, []any{r.at.in(table).row()},
			func(scan database.Scan) error { return scan(&rows) })
		if err != nil || rows != r.at.in(table).Rows {
			return false, err
		}
		missing -= rows
	}
	return !r.at.Lost && missing == 0, nil
}

func (r *reading) attempt(ctx context.Context, path string) error {
	db, err := database.Open(path)
	if err != nil {
		return err
	}
	defer db.Close()
	err = r.read(ctx, db)
	if err != nil && !db.Intact() {
		return errSpoiled
	}
	return err
}

func (r *reading) read(ctx context.Context, db *database.Snapshot) error {
	schema, err := readSchema(ctx, db)
	if err != nil {
		return err
	}
	if len(schema.messages) == 0 {
		if r.at.Revision != revision && db.Intact() {
			r.restart(r.at.row() == 0 && r.at.V2.row() == 0 && !r.at.Lost)
		}
		return errors.Join(r.send(db, &batch{}), schema.problem)
	}
	for _, table := range schema.messages {
		if err := r.check(ctx, db, table, schema.messages); err != nil {
			return err
		}
	}
	known := newSessions(r.agent)
	for _, table := range schema.messages {
		t := messages{db: db, table: table, schema: schema, sessions: known}
		for more := true; more; {
			b, err := t.next(ctx, &r.at, !r.revisited[table])
			if err != nil {
				return err
			}
			if err := r.send(db, b); err != nil {
				return err
			}
			r.revisited[table] = true
			more = b.full
		}
	}
	return schema.problem
}

// check goes back to the table's newest row that is still the one that was read, or under another revision to the start of all.
func (r *reading) check(ctx context.Context, db *database.Snapshot, table string, all []string) error {
	at := r.at.in(table)
	marks := at.Marks
	for ; len(marks) > 0; marks = marks[:len(marks)-1] {
		last := marks[len(marks)-1]
		ids, err := db.Texts(ctx, `SELECT ifnull(id, '') FROM `+table+` WHERE rowid = ?`, last.Row)
		if err != nil {
			return err
		}
		if slices.Contains(ids, last.ID) {
			break
		}
	}
	undone := len(marks) < len(at.Marks)
	if !undone && r.at.Revision == revision {
		return nil
	}
	holdsAll, err := r.holdsAll(ctx, db, all)
	switch {
	case err != nil:
		return err
	case !db.Intact():
		return errSpoiled
	case len(marks) == 0 || r.at.Revision != revision:
		r.restart(holdsAll && !undone)
	default:
		at.Marks, r.at.Lost = marks, true
	}
	return nil
}

func (r *reading) send(db *database.Snapshot, b *batch) error {
	if !db.Intact() {
		return errSpoiled
	}
	if !r.announced {
		r.sink.Revision(revision)
		r.announced = true
	}
	for i := range b.events {
		r.sink.Event(&b.events[i])
	}
	for _, s := range b.skips {
		r.sink.Skip(s.row, s.cause)
	}
	if b.end != nil {
		r.at = *b.end
		r.spoiled = 0
	}
	encoded, _ := json.Marshal(&r.at) // Numbers and strings cannot fail.
	return r.sink.Commit(encoded, b.bytes)
}
