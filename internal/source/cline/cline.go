// Package cline is the source of Cline CLI's message files.
package cline

import (
	"path/filepath"

	"github.com/codex-exporter/codex-exporter/internal/source"
	"github.com/codex-exporter/codex-exporter/parser"
	"github.com/codex-exporter/codex-exporter/parser/cline"
)

// Agent is Cline CLI's entry in the registry.
func Agent() source.Agent {
	log := source.Format{Name: "cline-messages", Revision: 3, Detect: cline.Detect, New: func(in source.Input) parser.Parser {
		// The manifest is named after its folder.
		return cline.New(func() []byte { return in.Beside(filepath.Base(filepath.Dir(in.Path)) + ".json") })
	}}
	log.Documents = []string{"*.messages.json"}
	layout := source.Layout{Home: ".cline", Folders: []string{"data/sessions/*"}}
	return layout.Complete(source.Agent{
		Name:     "cline",
		HomeName: func(string) string { return "cline" },
		Formats:  []source.Format{log},
		Env: []source.Variable{
			{Name: "CLINE_SESSION_DATA_DIR", Home: ".", Path: true},
			{Name: "CLINE_DATA_DIR", Home: "sessions", Path: true},
			{Name: "CLINE_DIR", Home: ".", Path: true},
		},
	})
}
