// Package copilot is the source of GitHub Copilot CLI's event logs and its database.
package copilot

import (
	"context"
	"path/filepath"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/source"
	"github.com/codex-exporter/codex-exporter/internal/source/database"
	"github.com/codex-exporter/codex-exporter/parser"
	"github.com/codex-exporter/codex-exporter/parser/copilot"
)

const (
	// revision is raised by two, since the next number stands for a log that was read beside its database.
	revision  = 3
	storeName = "session-store.db"
)

// Agent is Copilot CLI's entry in the registry.
func Agent() source.Agent {
	layout := source.Layout{
		Home:    ".copilot",
		Folders: []string{"session-state/*"},
		Files:   []string{"events.jsonl"},
		Own:     []string{storeName},
		Common:  []string{"config.json"},
	}
	agent := layout.Complete(source.Agent{
		Name:    copilot.Agent,
		Formats: []source.Format{format(revision)},
		Env:     []source.Variable{{Name: "COPILOT_HOME", Home: ".", Path: true}},
	})
	agent.Open = func(dir string, _ []source.Format, _ ...string) source.Source {
		return &home{Folder: layout.Open(dir, agent.Formats, nil), store: store(filepath.Join(dir, storeName))}
	}
	return agent
}

func format(revision int) source.Format {
	return source.Format{Name: "copilot-events", Revision: revision, Detect: copilot.Detect, New: func(in source.Input) parser.Parser {
		return copilot.New(in.Name, store(filepath.Join(in.Path, "../../..", storeName)).hasRequests)
	}}
}

// home is the sessions' logs, and the database as one more log.
//
// Without the database, a log of some releases is counted by its sums. The database may come later,
// as when a home is restored. Each log is then read again under the next revision, which withdraws those sums.
type home struct {
	*source.Folder
	store store
}

func (h *home) List() source.Listing                    { return h.withStore(h.Folder.List()) }
func (h *home) ListNew(now time.Time) source.Listing    { return h.withStore(h.Folder.ListNew(now)) }
func (h *home) ListRecent(source.Recent) source.Listing { return h.List() }

func (h *home) withStore(listing source.Listing) source.Listing {
	if h.store.exists() {
		for i := range listing.Logs {
			listing.Logs[i].Stamp.Revision++
		}
		listing.Add(source.Log{Name: storeName, Path: string(h.store)}, h.Stamp)
	}
	return listing
}

func (h *home) Stamp(log source.Log) (source.Stamp, error) {
	if log.Name == storeName {
		return database.Stamp(log.Path, revision)
	}
	stamp, err := h.Folder.Stamp(log)
	if h.store.exists() {
		stamp.Revision++
	}
	return stamp, err
}

func (h *home) Read(ctx context.Context, log source.Log, cursor []byte, sink source.Sink) error {
	if log.Name == storeName {
		return h.store.read(ctx, cursor, sink)
	}
	events := format(revision)
	// The ledger keeps the rows of a database that has been deleted.
	if h.store.exists() || source.RevisionOf(cursor) == revision+1 {
		events.Revision++
	}
	return source.ReadLines(ctx, []source.Format{events}, source.Input{Name: log.Name, Path: log.Path}, cursor, sink)
}

// ReadContent is Read, since no text is taken from these logs.
func (h *home) ReadContent(ctx context.Context, log source.Log, sink source.Sink) error {
	return h.Read(ctx, log, nil, sink)
}

// SharesLogs is true because of the database.
func (*home) SharesLogs() bool { return true }
