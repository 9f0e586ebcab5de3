package opencode

import (
	"context"
	"errors"
	"slices"

	"github.com/codex-exporter/codex-exporter/internal/source"
	"github.com/codex-exporter/codex-exporter/internal/source/database"
)

// schemaError says that a database holds usage in a form that is not known.
type schemaError string

func (e schemaError) Error() string {
	return "unknown OpenCode schema: " + string(e) + "; releases 1.2 to 2.2 are known"
}

// Is says that reading again is of no use until the file changes.
func (schemaError) Is(target error) bool { return target == source.ErrDamaged }

// The tables of messages. OpenCode 2 copies the old one into the new one, and leaves it there.
const (
	oldTable = "message"
	newTable = "session_message"
)

// schema is what a database has of the tables that are read.
type schema struct {
	// messages and sessions name those that can be read.
	messages, sessions []string
	hasParts           bool
	// problem is set if there is usage that cannot be read.
	problem error
}

func readSchema(ctx context.Context, db *database.Snapshot) (found schema, err error) {
	tables, err := db.Texts(ctx, `SELECT name FROM sqlite_master WHERE type = 'table'`)
	if err != nil || len(tables) == 0 {
		return found, err
	}
	// usable lists a table that is there with all its columns.
	usable := func(list *[]string, table string, columns ...string) {
		if !slices.Contains(tables, table) {
			return
		}
		has, queryErr := db.Texts(ctx, `SELECT name FROM pragma_table_info(?)`, table)
		err = errors.Join(err, queryErr)
		for _, column := range columns {
			if !slices.Contains(has, column) {
				found.problem = schemaError("table " + table + " has no column " + column)
				return
			}
		}
		*list = append(*list, table)
	}
	var parts []string
	usable(&parts, "part", "id", "message_id", "data")
	found = schema{hasParts: len(parts) > 0}
	for _, table := range []string{"session_v2", "session"} {
		usable(&found.sessions, table, "id", "parent_id", "directory", "version", "time_created")
	}
	usable(&found.messages, oldTable, "id", "session_id", "time_created", "time_updated", "data")
	// Releases 1.x have the new table too, at first with other columns, and no answer in it.
	if slices.Contains(tables, newTable) {
		answers, queryErr := db.Texts(ctx, `SELECT type FROM session_message WHERE type = 'assistant' LIMIT 1`)
		err = errors.Join(err, queryErr)
		if len(answers) > 0 || slices.Contains(tables, "session_v2") {
			usable(&found.messages, newTable, "id", "session_id", "type", "seq", "time_created", "time_updated", "data")
		}
	}
	switch {
	case found.problem != nil:
	case len(found.messages) == 0:
		found.problem = schemaError("there is no table " + oldTable + " or " + newTable)
	case len(found.sessions) == 0:
		found.problem = schemaError("there is no table session or session_v2")
	}
	if len(found.sessions) == 0 {
		found.messages = nil
	}
	return found, err
}
