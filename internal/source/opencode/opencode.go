// Package opencode is the source of OpenCode's and Kilo CLI's SQLite databases, and of the JSON files of its early releases.
package opencode

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/source"
	"github.com/codex-exporter/codex-exporter/internal/source/database"
	"github.com/codex-exporter/codex-exporter/parser"
	"github.com/codex-exporter/codex-exporter/parser/opencode"
)

// revision is raised when a read would find more in a database that it has read.
const revision = 3

// program is OpenCode, or a fork of it that keeps the same tables.
type program struct {
	// name is also that of its data folder, and how the names of its databases begin.
	name string
	// variable names another database.
	variable string
}

// Agent is OpenCode's entry in the registry.
func Agent() source.Agent {
	agent := program{name: "opencode", variable: "OPENCODE_DB"}.agent()
	agent.HomeOf = func(path string) string {
		if filepath.Ext(path) == ".db" || source.HasAny(path, "opencode.db", messagesDir) {
			return path
		}
		return ""
	}
	agent.Formats = []source.Format{{Name: "opencode-stream", Revision: 3, Detect: opencode.DetectStream, New: func(in source.Input) parser.Parser {
		return opencode.NewStream(in.Content)
	}}}
	return agent
}

// Kilo is Kilo CLI's entry in the registry.
func Kilo() source.Agent {
	agent := program{name: "kilo", variable: "KILO_DB"}.agent()
	agent.HomeOf = func(path string) string {
		if isDatabase, _ := filepath.Match("kilo*.db", filepath.Base(path)); isDatabase || source.HasAny(path, "kilo.db") {
			return path
		}
		return ""
	}
	return agent
}

func (p program) agent() source.Agent {
	return source.Agent{
		Name:  p.name,
		Homes: p.homes,
		Signs: []string{p.name + "*.db", "opencode*.db", messagesDir + "/*"},
		Env:   []source.Variable{{Name: p.variable}, {Name: "XDG_DATA_HOME"}},
		Open:  func(path string, _ []source.Format, _ ...string) source.Source { return home{p.name, path} },
	}
}

func (p program) homes(getenv func(string) string, userHome string) []string {
	dir := filepath.Join(source.XDG(getenv, "XDG_DATA_HOME", userHome, ".local/share"), p.name)
	switch file := getenv(p.variable); {
	case file == "", file == ":memory:":
		return []string{dir}
	case filepath.IsAbs(file):
		return []string{file}
	default:
		return []string{filepath.Join(dir, file)}
	}
}

// home is a program's data folder, which has a database for each release channel, or one database.
type home struct{ agent, path string }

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
	dir := h.path
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		add(dir)
		return listing
	}
	entries, err := os.ReadDir(dir)
	listing.AddProblem(dir, err)
	for _, entry := range entries {
		// Some of Kilo's channels keep OpenCode's name.
		name := entry.Name()
		if (strings.HasPrefix(name, h.agent) || strings.HasPrefix(name, "opencode")) && strings.HasSuffix(name, ".db") {
			add(filepath.Join(dir, name))
		}
	}
	h.listFolders(&listing, since)
	return listing
}

func (home) Stamp(log source.Log) (source.Stamp, error) {
	if isFolderLog(log) {
		return stampFolder(log.Path)
	}
	return database.Stamp(log.Path, revision)
}
