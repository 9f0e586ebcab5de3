// Package gemini is the source of Gemini CLI's chat logs.
package gemini

import (
	"cmp"
	"path"
	"path/filepath"
	"strings"

	"github.com/codex-exporter/codex-exporter/internal/source"
	"github.com/codex-exporter/codex-exporter/parser"
	"github.com/codex-exporter/codex-exporter/parser/gemini"
)

const chatsDir = "chats"

// Agent is Gemini CLI's entry in the registry.
func Agent() source.Agent {
	log := source.Format{Name: "gemini-log", Revision: 3, Detect: gemini.DetectLog, New: func(in source.Input) parser.Parser {
		project, repo := projectOf(in.Path)
		return gemini.NewLog(cmp.Or(in.Path, in.Name), project, repo)
	}}
	// Older releases keep a chat as one document. A subagent's is in a folder named by its parent's UUID.
	log.Documents = []string{"session-*.json", "????????-????-????-????-????????????/*.json"}
	stream := source.Format{Name: "gemini-stream", Revision: 3, Detect: gemini.DetectStream, New: func(in source.Input) parser.Parser {
		return gemini.NewStream(in.Content)
	}}
	layout := source.Layout{
		Home:     ".gemini",
		Folders:  []string{"tmp/*/" + chatsDir},
		Files:    []string{"*.jsonl"},
		Own:      []string{"projects.json", "oauth_creds.json"},
		Common:   []string{"settings.json", "installation_id"},
		Children: subagentFolders,
	}
	return layout.Complete(source.Agent{
		Name:     "gemini",
		Formats:  []source.Format{log, stream},
		Env:      []source.Variable{{Name: "GEMINI_CLI_HOME", Home: ".gemini", Path: true}},
		Provider: source.Provider{Name: "gcp.gemini", Operation: "generate_content", ModelPrefix: "gemini"},
	})
}

// subagentFolders must search: a folder has its parent's whole id, and the parent's name only the start of it.
func subagentFolders(home string, log source.Log) []string {
	stem, _, _ := strings.Cut(path.Base(log.Name), ".")
	if !strings.HasPrefix(stem, "session-") {
		return nil
	}
	start := stem[strings.LastIndexByte(stem, '-')+1:]
	return source.FoldersBelow(home, filepath.FromSlash(path.Dir(log.Name)), start+"*")
}

// projectOf names the project of a log in PROJECT/chats. Older releases know it only by a hash.
func projectOf(logPath string) (project, repo string) {
	dir, err := filepath.Abs(filepath.Dir(logPath))
	if err != nil || logPath == "" {
		return "", ""
	}
	if filepath.Base(dir) != chatsDir {
		dir = filepath.Dir(dir)
	}
	if filepath.Base(dir) != chatsDir {
		return "", ""
	}
	dir = filepath.Dir(dir)
	const hashLength, shown = 64, 12
	name := filepath.Base(dir)
	if len(name) == hashLength {
		name = name[:shown]
	}
	root := source.ReadSmallFile(filepath.Join(dir, ".project_root"))
	project, repo = source.Locate("", strings.TrimSpace(string(root)))
	return cmp.Or(project, name), repo
}
