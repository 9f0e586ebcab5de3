// Package claude is the source of Claude Code's session logs.
package claude

import (
	"path"
	"path/filepath"
	"strings"

	"github.com/codex-exporter/codex-exporter/internal/source"
	"github.com/codex-exporter/codex-exporter/internal/text/label"
	"github.com/codex-exporter/codex-exporter/parser"
	"github.com/codex-exporter/codex-exporter/parser/claude"
)

const (
	projectsDir = "projects"
	configDir   = "CLAUDE_CONFIG_DIR"
)

// Agent is Claude Code's entry in the registry.
func Agent() source.Agent {
	log := source.Format{Name: "claude-log", Revision: 3, Detect: claude.DetectLog, New: func(in source.Input) parser.Parser {
		return claude.NewLog(in.Name, in.Context, historyOf(in.Path))
	}}
	stream := source.Format{Name: "claude-stream", Revision: 3, Detect: claude.DetectStream, New: func(in source.Input) parser.Parser {
		return claude.NewStream(in.Content)
	}}
	return withOtherHomes(layout().Complete(source.Agent{
		Name:     "claude",
		Formats:  []source.Format{log, stream},
		Env:      []source.Variable{{Name: configDir, Home: ".", Path: true, List: true}, {Name: "XDG_CONFIG_HOME"}, {Name: "APPDATA"}, {Name: "LOCALAPPDATA"}},
		Provider: source.Provider{Name: "anthropic", Operation: "chat", ModelPrefix: "claude"},
		Hooks:    source.Hooks{File: "settings.json", NotIn: isCowork, Trust: "Start Claude Code anew to be sure that it has read them.", CanEndTurn: true},
	}))
}

func layout() source.Layout {
	return source.Layout{
		Home:    ".claude",
		Folders: []string{projectsDir + "/*"},
		// calls.jsonl.record holds the requests of compactions.
		Files: []string{"*.jsonl", "*.jsonl.record"},
		// A tool's saved output can be JSONL too, and even a copy of a log.
		Skip:     "tool-results",
		Own:      []string{"shell-snapshots", "file-history", ".credentials.json"},
		Common:   []string{"settings.json", "history.jsonl", ".claude.json"},
		Children: children,
	}
}

// oldHomes returns the folder in which some releases of 1.0 kept their logs, if it has any and no home is named.
func oldHomes(getenv func(string) string, userHome string) []string {
	old := filepath.Join(source.XDG(getenv, "XDG_CONFIG_HOME", userHome, ".config"), "claude")
	if strings.Trim(getenv(configDir), ", ") != "" || !source.HasAny(old, projectsDir) {
		return nil
	}
	return []string{old}
}

func children(_ string, log source.Log) []string {
	session := strings.TrimSuffix(log.Name, ".jsonl")
	if !label.IsUUID(path.Base(session)) {
		return nil
	}
	subagents := filepath.Join(filepath.FromSlash(session), "subagents")
	return []string{subagents, filepath.Join(subagents, "model-calls")}
}
