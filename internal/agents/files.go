package agents

import (
	"path/filepath"

	"github.com/codex-exporter/codex-exporter/internal/ledger"
	"github.com/codex-exporter/codex-exporter/internal/source/codex"
)

// FolderHome treats a folder from the command line as --codex-home does.
func FolderHome(dir string) ledger.HomeSpec {
	agent := codex.Agent()
	return ledger.HomeSpec{Agent: agent.Name, Path: dir, Source: agent.Open(dir, Formats())}
}

// HomeAround returns the home in which a file from the command line would be found.
func HomeAround(path string) ledger.HomeSpec { return FolderHome(codex.HomeOf(path)) }

// LogName returns the name that a file has as a log of the home above it.
func LogName(home, path string) string {
	if relative, err := filepath.Rel(home, path); err == nil {
		path = relative
	}
	name, _ := codex.LogName(filepath.ToSlash(path))
	return name
}
