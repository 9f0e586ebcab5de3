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

const projectsDir = "projects"

// Agent is Claude Code's entry in the registry.
func Agent() source.Agent {
	log := source.Format{Name: "claude-log", Revision: 3, Detect: claude.DetectLog, New: func(in source.Input) parser.Parser {
		return claude.NewLog(in.Name)
	}}
	stream := source.Format{Name: "claude-stream", Revision: 3, Detect: claude.DetectStream, New: func(in source.Input) parser.Parser {
		return claude.NewStream(in.Content)
	}}
	formats := []source.Format{log, stream}
	return source.Agent{
		Name: "claude", Homes: homes, Formats: formats, HomeName: coworkName,
		Signs:    append([]string{projectsDir + "/*/*.jsonl"}, coworkRoots()...),
		Env:      []source.Variable{{Name: "CLAUDE_CONFIG_DIR", Path: true, List: true}, {Name: "XDG_CONFIG_HOME"}, {Name: "APPDATA"}, {Name: "LOCALAPPDATA"}},
		Provider: source.Provider{Name: "anthropic", Operation: "chat", ModelPrefix: "claude"},
		HomeOf:   homeOf,
		Hooks:    source.Hooks{File: "settings.json", NotIn: isCowork, Trust: "Start Claude Code anew to be sure that it has read them.", CanEndTurn: true},
		Open:     func(dir string, _ []source.Format) source.Source { return open(dir, formats) },
	}
}

func homeOf(path string) string {
	if isCowork(path) {
		return path
	}
	return source.HomeAbove(".claude", projectsDir, "shell-snapshots", "file-history", ".credentials.json")(path)
}

func homes(getenv func(string) string, userHome string) []string {
	return append(ownHomes(getenv, userHome), coworkHomes(getenv, userHome)...)
}

func ownHomes(getenv func(string) string, userHome string) (dirs []string) {
	for dir := range strings.SplitSeq(getenv("CLAUDE_CONFIG_DIR"), ",") {
		dir = strings.TrimSpace(dir)
		if dir != "" {
			dirs = append(dirs, dir)
		}
	}
	if dirs != nil {
		return dirs
	}
	dirs = []string{filepath.Join(userHome, ".claude")}
	// Some releases of 1.0 kept their logs here.
	if old := filepath.Join(source.XDG(getenv, "XDG_CONFIG_HOME", userHome, ".config"), "claude"); source.HasAny(old, projectsDir) {
		dirs = append(dirs, old)
	}
	return dirs
}

func open(dir string, formats []source.Format) source.Source {
	if isCowork(dir) {
		return openCowork(dir, formats)
	}
	// A home has other JSONL files too. Any other folder is one of logs.
	root := func() string {
		if source.HasAny(dir, projectsDir, "settings.json", "history.jsonl", ".claude.json", ".credentials.json") {
			return projectsDir
		}
		return "."
	}
	return &source.Projects{
		Folder: source.Folder{
			Dir: dir, Formats: formats, Name: logName, Roots: func() []string { return []string{root()} },
			UsualFormat: formats[0].Name, IsUsual: func(name string) bool { return strings.HasPrefix(name, projectsDir+"/") },
		},
		Folders: func() []string {
			folders, _ := source.Subfolders(dir, root(), "") // List reports the error.
			return append(folders, root())
		},
		Children: children,
	}
}

// logName takes in calls.jsonl.record, which holds the requests of compactions.
// A tool's saved output can be JSONL too, and even a copy of a log.
func logName(relative string) (string, bool) {
	name, ok := source.IsLogName(relative)
	return name, (ok || strings.HasSuffix(name, ".jsonl.record")) && !strings.Contains(name, "/tool-results/")
}

func children(log source.Log) []string {
	session := strings.TrimSuffix(log.Name, ".jsonl")
	if !label.IsUUID(path.Base(session)) {
		return nil
	}
	subagents := filepath.Join(filepath.FromSlash(session), "subagents")
	return []string{subagents, filepath.Join(subagents, "model-calls")}
}
