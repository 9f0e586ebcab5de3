package claude

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/codex-exporter/codex-exporter/internal/source"
)

// coworkDir is where Claude's desktop app keeps its tasks, each with a Claude Code home of its own. All of them are one home here.
const coworkDir = "local-agent-mode-sessions"

// coworkRoots are the folders of logs in it: below the account, the organisation and the task.
func coworkRoots() []string {
	return []string{"*/*/local_*/.claude/" + projectsDir, "*/*/agent/local_*/.claude/" + projectsDir}
}

func isCowork(dir string) bool { return filepath.Base(dir) == coworkDir }

// xcodeHome is the home of the Claude Code that runs in Xcode.
const xcodeHome = "Library/Developer/Xcode/CodingAssistant/ClaudeAgentConfig"

func homeName(dir string) string {
	switch {
	case isCowork(dir):
		return "cowork"
	case strings.HasSuffix(filepath.ToSlash(dir), xcodeHome):
		return "xcode-claude"
	}
	return ""
}

// coworkHomes looks in the folders of every system, since a home folder may be mounted from another.
func coworkHomes(getenv func(string) string, userHome string) (dirs []string) {
	const app = "Claude/" + coworkDir
	for _, dir := range slices.Concat(
		source.Matches(source.XDG(getenv, "XDG_CONFIG_HOME", userHome, ".config"), app),
		source.Matches(filepath.Join(userHome, "Library", "Application Support"), app),
		source.Matches(source.XDG(getenv, "APPDATA", userHome, "AppData/Roaming"), app),
		source.Matches(source.XDG(getenv, "LOCALAPPDATA", userHome, "AppData/Local"), "Packages/*Claude_*/LocalCache/Roaming/"+app),
	) {
		if !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// withOtherHomes adds the homes of Cowork, Xcode and old releases to those of the layout.
func withOtherHomes(cli source.Agent) source.Agent {
	// The rest of a task's folder is left out: its audit.jsonl repeats the responses, and its outputs can be any file.
	cowork := layout()
	cowork.Folders = nil
	for _, root := range coworkRoots() {
		cowork.Folders = append(cowork.Folders, root+"/*")
	}

	agent := cli
	agent.HomeName = homeName
	agent.Signs = append(agent.Signs, coworkRoots()...)
	agent.Homes = func(getenv func(string) string, userHome string) []string {
		return slices.Concat(cli.Homes(getenv, userHome), oldHomes(getenv, userHome), coworkHomes(getenv, userHome), source.Matches(userHome, xcodeHome))
	}
	agent.HomeOf = func(path string) string {
		if isCowork(path) {
			return path
		}
		return cli.HomeOf(path)
	}
	agent.Open = func(dir string, all []source.Format, otherHomes ...string) source.Source {
		if isCowork(dir) {
			return cowork.Open(dir, cli.Formats, otherHomes)
		}
		return cli.Open(dir, all, otherHomes...)
	}
	return agent
}
