package claude

import (
	"path/filepath"

	"github.com/codex-exporter/codex-exporter/internal/source"
	"github.com/codex-exporter/codex-exporter/parser/claude"
)

// historyOf reads the logs beside SESSION/subagents/model-calls/calls.jsonl.record.
func historyOf(calls string) claude.History {
	if calls == "" {
		return nil
	}
	return func(agent string, each func(line []byte) bool) {
		subagents := filepath.Dir(filepath.Dir(calls))
		log := filepath.Dir(subagents) + ".jsonl"
		if agent != "" {
			log = filepath.Join(subagents, filepath.Base("agent-"+agent+".jsonl"))
		}
		if !source.HasAny(filepath.Dir(log), filepath.Base(log)) {
			log += ".zst"
		}
		more := true
		// An unreadable log is one that is gone; its own read reports it.
		_ = source.EachLine(log, func([]byte) bool { return more }, func(line []byte) { more = more && each(line) })
	}
}
