// Package kimi is the source of Kimi Code's wire logs.
package kimi

import (
	"cmp"

	"github.com/codex-exporter/codex-exporter/internal/source"
	"github.com/codex-exporter/codex-exporter/parser"
	"github.com/codex-exporter/codex-exporter/parser/kimi"
)

// Agent is Kimi Code's entry in the registry.
func Agent() source.Agent {
	log := source.Format{Name: "kimi-log", Revision: 3, Detect: kimi.Detect, New: func(in source.Input) parser.Parser {
		return kimi.New(cmp.Or(in.Path, in.Name), func() []byte { return in.Beside("../../state.json") })
	}}
	layout := source.Layout{
		Home:    ".kimi-code",
		Folders: []string{"sessions/*/*/agents/*"},
		Files:   []string{"wire.jsonl"},
		Common:  []string{"config.toml"},
	}
	return layout.Complete(source.Agent{
		Name:     "kimi",
		HomeName: func(string) string { return "kimi" },
		Formats:  []source.Format{log},
		Env:      []source.Variable{{Name: "KIMI_CODE_HOME", Home: ".", Path: true}},
	})
}
