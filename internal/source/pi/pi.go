// Package pi is the source of the Pi coding agent's session logs.
package pi

import (
	"github.com/codex-exporter/codex-exporter/internal/source"
	"github.com/codex-exporter/codex-exporter/parser"
	"github.com/codex-exporter/codex-exporter/parser/pi"
)

// Agent is Pi's entry in the registry.
func Agent() source.Agent {
	log := source.Format{Name: "pi-log", Revision: 3, Detect: pi.Detect, New: func(in source.Input) parser.Parser {
		return pi.New(in.Name)
	}}
	layout := source.Layout{
		Home:    ".pi/agent",
		Folders: []string{"sessions/*"},
		Files:   []string{"*.jsonl"},
		Common:  []string{"settings.json", "auth.json", "models.json"},
	}
	return layout.Complete(source.Agent{
		Name:     "pi",
		HomeName: func(string) string { return "pi" },
		Formats:  []source.Format{log},
		Env: []source.Variable{
			{Name: "PI_CODING_AGENT_SESSION_DIR", Home: ".", Path: true},
			{Name: "PI_CODING_AGENT_DIR", Home: ".", Path: true},
		},
	})
}
