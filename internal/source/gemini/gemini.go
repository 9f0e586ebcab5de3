// Package gemini is the source of Gemini CLI's chat logs.
package gemini

import (
	"cmp"
	"context"
	"io"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/codex-exporter/codex-exporter/internal/source"
	"github.com/codex-exporter/codex-exporter/internal/text/label"
	"github.com/codex-exporter/codex-exporter/parser"
	"github.com/codex-exporter/codex-exporter/parser/gemini"
)

const (
	projectsDir = "tmp"
	chatsDir    = "chats"
)

// Agent is Gemini CLI's entry in the registry.
func Agent() source.Agent {
	log := source.Format{Name: "gemini-log", Revision: 3, Detect: gemini.DetectLog, New: func(in source.Input) parser.Parser {
		return gemini.NewLog(cmp.Or(in.Path, in.Name), projectOf(in.Path))
	}}
	stream := source.Format{Name: "gemini-stream", Revision: 3, Detect: gemini.DetectStream, New: func(in source.Input) parser.Parser {
		return gemini.NewStream(in.Content)
	}}
	formats := []source.Format{log, stream}
	return source.Agent{
		Name: "gemini", Formats: formats, Signs: []string{projectsDir + "/*/" + chatsDir + "/*"},
		Env:      []source.Variable{{Name: "GEMINI_CLI_HOME", Path: true}},
		Provider: source.Provider{Name: "gcp.gemini", Operation: "generate_content", ModelPrefix: "gemini"},
		Homes: func(getenv func(string) string, userHome string) []string {
			return []string{filepath.Join(cmp.Or(getenv("GEMINI_CLI_HOME"), userHome), ".gemini")}
		},
		HomeOf: source.HomeAbove(".gemini", projectsDir, "projects.json", "oauth_creds.json"),
		Open:   func(dir string, _ []source.Format) source.Source { return open(dir, formats) },
	}
}

type home struct{ *source.Projects }

func open(dir string, formats []source.Format) home {
	// A home has other files too. Any other folder is one of logs.
	chats := func() []string {
		folders, err := source.Subfolders(dir, projectsDir, chatsDir)
		switch {
		case err == nil:
			return folders
		case source.HasAny(dir, projectsDir, "settings.json", "installation_id", "oauth_creds.json", "projects.json"):
			return []string{projectsDir} // Listing it reports why it cannot be read.
		}
		return []string{"."}
	}
	return home{&source.Projects{
		Folder: source.Folder{
			Dir: dir, Formats: formats, Name: logName, Roots: chats,
			UsualFormat: formats[0].Name, IsUsual: func(name string) bool { return strings.HasPrefix(name, projectsDir+"/") },
		},
		Folders:  chats,
		Children: func(log source.Log) []string { return subagentFolders(dir, log.Name) },
	}}
}

// subagentFolders must search: a folder has its parent's whole id, and the parent's name only the start of it.
func subagentFolders(dir, name string) []string {
	stem, _, _ := strings.Cut(path.Base(name), ".")
	if !strings.HasPrefix(stem, "session-") {
		return nil
	}
	start := stem[strings.LastIndexByte(stem, '-')+1:]
	folders, _ := source.Subfolders(dir, filepath.FromSlash(path.Dir(name)), "") // List reports the error.
	return slices.DeleteFunc(folders, func(f string) bool { return !strings.HasPrefix(filepath.Base(f), start) })
}

// logName takes no JSON file but a chat.
func logName(relative string) (string, bool) {
	name, ok := source.IsLogName(relative)
	isChat := strings.HasPrefix(path.Base(name), "session-") || label.IsUUID(path.Base(path.Dir(name)))
	return name, ok || isChat && isDocument(name)
}

func isDocument(name string) bool { return strings.HasSuffix(name, ".json") }

// Read tells the older chats, which are one document each, from logs.
func (h home) Read(ctx context.Context, log source.Log, cursor []byte, sink source.Sink) error {
	if isDocument(log.Name) {
		return source.ReadDocument(ctx, h.Formats, source.Input{Name: log.Name, Path: log.Path}, cursor, sink)
	}
	return h.Projects.Read(ctx, log, cursor, sink)
}

// projectOf names the project of a log in PROJECT/chats. Older releases know it only by a hash.
func projectOf(logPath string) string {
	dir, err := filepath.Abs(filepath.Dir(logPath))
	if err != nil || logPath == "" {
		return ""
	}
	if filepath.Base(dir) != chatsDir {
		dir = filepath.Dir(dir)
	}
	if filepath.Base(dir) != chatsDir {
		return ""
	}
	dir = filepath.Dir(dir)
	const hashLength, shown = 64, 12
	name := filepath.Base(dir)
	if len(name) == hashLength {
		name = name[:shown]
	}
	return cmp.Or(label.Project("", projectRoot(dir)), name)
}

func projectRoot(dir string) string {
	file, err := source.OpenRegular(filepath.Join(dir, ".project_root"))
	if err != nil {
		return ""
	}
	defer file.Close()
	root, _ := io.ReadAll(io.LimitReader(file, 32<<10)) // The folder's name stands in.
	return strings.TrimSpace(string(root))
}
