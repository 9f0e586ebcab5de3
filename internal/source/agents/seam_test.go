package agents_test

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/codex-exporter/codex-exporter/internal/source"
	"github.com/codex-exporter/codex-exporter/internal/testutil/corpus"
	"github.com/codex-exporter/codex-exporter/internal/testutil/streamtest"
	"github.com/codex-exporter/codex-exporter/parser"
	"github.com/codex-exporter/codex-exporter/usage"
)

func TestEveryAgentWithLineLogsGetsContentAndItsOtherHomes(t *testing.T) {
	for name, capture := range map[string]string{
		"codex": `{"type":"thread.started","thread_id":"s"}
{"type":"item.completed","item":{"id":"i","type":"agent_message","text":"Hello"}}`,
		"claude": `{"type":"system","subtype":"init","session_id":"s"}
{"type":"assistant","session_id":"s","message":{"id":"m","content":[{"type":"text","text":"Hello"}]}}`,
		"gemini": `{"type":"init","timestamp":"2026-10-05T10:00:00Z","session_id":"s","model":"m"}
{"type":"message","timestamp":"2026-10-05T10:00:01Z","role":"assistant","content":"Hello","delta":true}`,
	} {
		agent, dir := agentOf(t, corpus.Case{Name: name}), t.TempDir()
		var otherHomes []string
		newParser := agent.Formats[0].New
		agent.Formats[0].New = func(in source.Input) parser.Parser {
			otherHomes = in.OtherHomes
			return newParser(in)
		}
		corpus.WriteFile(t, filepath.Join(dir, "capture.jsonl"), []byte(capture))
		src := agent.Open(dir, agent.Formats, "other")

		var sink streamtest.Sink
		if err := src.ReadContent(t.Context(), src.ListRecent(source.Recent{}).Logs[0], &sink); err != nil {
			t.Fatal(err)
		}
		hasText := slices.ContainsFunc(sink.Events, func(e usage.Event) bool { return e.Content.Text == "Hello" })
		streamtest.Equal(t, name+" has the text", hasText, true)
		streamtest.Equal(t, name+"'s other homes", otherHomes, []string{"other"})
		streamtest.Equal(t, name+" shares logs", src.SharesLogs(), false)
	}
	streamtest.Equal(t, "a database is shared", agentOf(t, corpus.Case{Name: "opencode"}).Open(t.TempDir(), nil).SharesLogs(), true)
}
