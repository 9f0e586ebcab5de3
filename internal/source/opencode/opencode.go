// Package opencode is the source of OpenCode's SQLite databases, and of the JSON files of its early releases.
package opencode

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/source"
	"github.com/codex-exporter/codex-exporter/parser"
	"github.com/codex-exporter/codex-exporter/parser/opencode"
)

// revision is raised when a read would find more in a database that it has read.
const revision = 3

// Agent is OpenCode's entry in the registry.
func Agent() source.Agent {
	return source.Agent{
		Name: "opencode", Homes: homes, HomeOf: homeOf, Signs: []string{"opencode*.db", messagesDir + "/*"},
		Env:  []source.Variable{{Name: "OPENCODE_DB"}, {Name: "XDG_DATA_HOME"}},
		Open: func(dir string, _ []source.Format, _ ...string) source.Source { return home(dir) },
		Formats: []source.Format{{Name: "opencode-stream", Revision: 3, Detect: opencode.DetectStream, New: func(in source.Input) parser.Parser {
			return opencode.NewStream(in.Content)
		}}},
	}
}

func homes(getenv func(string) string, userHome string) []string {
	dir := filepath.Join(source.XDG(getenv, "XDG_DATA_HOME", userHome, ".local/share"), "opencode")
	switch database := getenv("OPENCODE_DB"); {
	case database == "", database == ":memory:":
		return []string{dir}
	case filepath.IsAbs(database):
		return []string{database}
	default:
		return []string{filepath.Join(dir, database)}
	}
}

func homeOf(path string) string {
	if filepath.Ext(path) == ".db" || source.HasAny(path, "opencode.db", messagesDir) {
		return path
	}
	return ""
}

// home is OpenCode's data folder, which has a database for each release channel, or one database.
type home string

func (h home) List() source.Listing { return h.list(time.Time{}) }

// ListNew looks at the sessions of the old storage only while one has just been made.
func (h home) ListNew(now time.Time) source.Listing { return h.list(now.Add(-5 * time.Minute)) }

func (h home) ListRecent(source.Recent) source.Listing { return h.List() }

// ReadContent is Read, since no text is taken from a database.
func (h home) ReadContent(ctx context.Context, log source.Log, sink source.Sink) error {
	return h.Read(ctx, log, nil, sink)
}

func (home) SharesLogs() bool { return true }

func (h home) list(since time.Time) (listing source.Listing) {
	add := func(path string) { listing.Add(source.Log{Name: filepath.Base(path), Path: path}, h.Stamp) }
	dir := string(h)
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		add(dir)
		return listing
	}
	entries, err := os.ReadDir(dir)
	listing.AddProblem(dir, err)
	for _, entry := range entries {
		if name := entry.Name(); strings.HasPrefix(name, "opencode") && strings.HasSuffix(name, ".db") {
			add(filepath.Join(dir, name))
		}
	}
	h.listFolders(&listing, since)
	return listing
}

// Stamp covers the write-ahead log, which is where a commit goes.
func (home) Stamp(log source.Log) (source.Stamp, error) {
	if isFolderLog(log) {
		return stampFolder(log.Path)
	}
	stamp, err := source.StampOf(log.Path, revision)
	if err != nil {
		return stamp, err
	}
	if wal, err := source.StampOf(walOf(log.Path), revision); err == nil {
		stamp.Size += wal.Size
		stamp.ModTime = max(stamp.ModTime, wal.ModTime)
	}
	// The log is overwritten in place, and two commits can fall into one tick of the file system's
	// clock. So a stamp that is this young differs from its later self, which asks for one more read.
	const tick = 50 * time.Millisecond
	if time.Since(time.Unix(0, stamp.ModTime)).Abs() < tick {
		stamp.Inode++
	}
	return stamp, nil
}

// walOf follows a link, as SQLite does.
func walOf(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	return path + "-wal"
}
