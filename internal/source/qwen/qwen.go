// Package qwen is the source of Qwen Code's chat logs.
package qwen

import (
	"github.com/codex-exporter/codex-exporter/internal/source"
	"github.com/codex-exporter/codex-exporter/parser"
	"github.com/codex-exporter/codex-exporter/parser/qwen"
)

// Agent is Qwen Code's entry in the registry.
func Agent() source.Agent {
	log := source.Format{Name: "qwen-log", Revision: 3, Detect: qwen.Detect, New: func(source.Input) parser.Parser {
		return &qwen.Parser{}
	}}
	layout := source.Layout{
		Home:    ".qwen",
		Folders: []string{"projects/*/chats"},
		Files:   []string{"*.jsonl"},
		// A subagent's requests are in its parent's log too.
		Skip:   "subagents",
		Own:    []string{"usage_record.jsonl"},
		Common: []string{"settings.json", "installation_id"},
	}
	return layout.Complete(source.Agent{
		Name:    "qwen",
		Formats: []source.Format{log},
		Env:     []source.Variable{{Name: "QWEN_RUNTIME_DIR", Home: ".", Path: true}, {Name: "QWEN_HOME", Home: ".", Path: true}},
	})
}
