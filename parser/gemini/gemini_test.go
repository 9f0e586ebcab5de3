package gemini_test

import (
	"path"
	"strings"
	"testing"

	"github.com/codex-exporter/codex-exporter/internal/testutil/corpus"
	"github.com/codex-exporter/codex-exporter/internal/testutil/streamtest"
	"github.com/codex-exporter/codex-exporter/parser"
	"github.com/codex-exporter/codex-exporter/parser/gemini"
	"github.com/codex-exporter/codex-exporter/usage"
)

func newLog(bool) parser.Parser { return gemini.NewLog("chats/session.jsonl", "project", "") }

func recorded(t testing.TB, prefix string) (texts [][]byte) {
	for _, c := range corpus.Cases(t, "agents") {
		for _, name := range c.Paths() {
			if strings.HasPrefix(c.Name, "gemini") && !strings.HasSuffix(c.Name, "acp") && path.Ext(name) == ".jsonl" && strings.HasPrefix(name, prefix) {
				texts = append(texts, c.Files[name])
			}
		}
	}
	return texts
}

func TestRestartsChangeNothing(t *testing.T) {
	for _, log := range recorded(t, "home/") {
		streamtest.CutAndRestart(t, newLog, log)
	}
	for _, stream := range recorded(t, "stdout") {
		streamtest.CutAndRestart(t, gemini.NewStream, stream)
	}
}

func FuzzLog(f *testing.F)    { streamtest.Fuzz(f, newLog, recorded(f, "home/")...) }
func FuzzStream(f *testing.F) { streamtest.Fuzz(f, gemini.NewStream, recorded(f, "stdout")...) }

func TestWhatALogsOperationsDoToItsRequests(t *testing.T) {
	events := streamtest.Parse(t, newLog(false), `
		{"sessionId":"s","projectHash":"h","startTime":"2026-01-02T03:04:05Z"}
		{"id":"a","type":"gemini","tokens":null}
		{"id":"a","type":"gemini","tokens":{"input":100,"cached":60,"output":10,"thoughts":5,"tool":7}}
		{"$rewindTo":"a"}
		{"$set":{"messages":[{"id":"a","type":"gemini","tokens":{"input":107,"cached":60,"output":10,"thoughts":5}},{"id":"b","type":"gemini","tokens":{"input":1000,"output":1}}]}}
		{"$patch":{"removeIds":["a","b"]}}`)
	streamtest.Equal(t, "tokens", events.Sum(), corpus.Counts{Input: 100 + 7 + 1000, Cached: 60, Output: 10 + 5 + 1, Reasoning: 5})
}

func TestAStreamThatFailsStillCountsItsUsage(t *testing.T) {
	const stream = `
		{"type":"init","session_id":"s","model":"m"}
		{"type":"message","role":"user","content":"Go."}
		{"type":"message","role":"assistant","content":"Run","delta":true}
		{"type":"message","role":"assistant","content":"ning.","delta":true}
		{"type":"tool_use","tool_name":"mcp_docs_find","tool_id":"1"}
		{"type":"tool_result","tool_id":"1","status":"error"}
		{"type":"result","status":"error","error":{"type":"FatalTurnLimitedError","message":"Too long."},"stats":{"total_tokens":30,"input_tokens":20,"output_tokens":6}}`
	events := streamtest.Parse(t, gemini.NewStream(true), stream)
	streamtest.Equal(t, "story", events.Story(), []string{"message: Running.", "error: Too long.", "turn failed FatalTurnLimitedError"})
	streamtest.Equal(t, "request", events.Of(usage.KindRequest)[0].Request,
		usage.Request{Model: "m", Aggregate: true, Tokens: usage.Tokens{Input: 20, Output: 10, Reasoning: 4}})
	streamtest.Equal(t, "call", events.Of(usage.KindToolCall)[0].ToolCall, usage.ToolCall{Tool: usage.ToolMCP, Server: "docs", Status: usage.Failed})
	streamtest.Equal(t, "without content", streamtest.Parse(t, gemini.NewStream(false), stream).Story(), []string{"turn failed FatalTurnLimitedError"})
}

func TestAStreamsLastMessageIsItsAnswer(t *testing.T) {
	stream := corpus.Get(t, "agents", "gemini-0.72.0-tools").Files["stdout.jsonl"]
	streamtest.Equal(t, "story", streamtest.Parse(t, gemini.NewStream(true), stream).Story(),
		[]string{"message: Reading two files.", "final: Done.", "turn completed"})
}
