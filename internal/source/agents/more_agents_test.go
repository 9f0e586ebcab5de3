package agents_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/codex-exporter/codex-exporter/internal/testutil/corpus"
	"github.com/codex-exporter/codex-exporter/internal/testutil/streamtest"
	"github.com/codex-exporter/codex-exporter/parser"
	"github.com/codex-exporter/codex-exporter/parser/cline"
	"github.com/codex-exporter/codex-exporter/parser/copilot"
	"github.com/codex-exporter/codex-exporter/parser/kimi"
	"github.com/codex-exporter/codex-exporter/parser/pi"
	"github.com/codex-exporter/codex-exporter/parser/qwen"
	"github.com/codex-exporter/codex-exporter/usage"
)

func noFile() []byte { return nil }

func newPi(bool) parser.Parser    { return pi.New("log.jsonl") }
func newQwen(bool) parser.Parser  { return &qwen.Parser{} }
func newKimi(bool) parser.Parser  { return kimi.New("s/agents/main/wire.jsonl", noFile) }
func newCline(bool) parser.Parser { return cline.New(noFile) }
func newCopilot(bool) parser.Parser {
	return copilot.New("events.jsonl", func(string, time.Time, time.Time) (bool, error) { return false, nil })
}

// logsOf returns the recorded logs of an agent, with each record on one line.
func logsOf(t testing.TB, agent string) (logs [][]byte) {
	pattern := map[string]string{"pi": "*.jsonl", "qwen": "????????-*.jsonl", "kimi": "wire.jsonl", "copilot": "events.jsonl", "cline": "*.messages.json"}[agent]
	for _, c := range corpus.Cases(t, "more-agents") {
		for _, name := range c.Paths() {
			if fits, _ := path.Match(pattern, path.Base(name)); !fits || !strings.HasPrefix(c.Name, agent) {
				continue
			}
			log := c.Files[name]
			var document bytes.Buffer
			if json.Compact(&document, log) == nil {
				log = document.Bytes()
			}
			logs = append(logs, log)
		}
	}
	if len(logs) == 0 {
		t.Fatalf("there is no log of %s", agent)
	}
	return logs
}

func TestMoreAgentsResumeAtAnyRecordAndAreRecognisedInAPipe(t *testing.T) {
	for agent, newParser := range map[string]streamtest.New{"pi": newPi, "qwen": newQwen, "kimi": newKimi, "cline": newCline, "copilot": newCopilot} {
		t.Run(agent, func(t *testing.T) {
			for _, log := range logsOf(t, agent) {
				streamtest.CutAndRestart(t, newParser, log)
				piped := readStream(t, corpus.Case{Files: map[string][]byte{"stdout.jsonl": log}})
				streamtest.Equal(t, "tokens from a pipe", piped.Sum(), streamtest.Parse(t, newParser(false), log).Sum())
			}
		})
	}
}

func TestCopilotCountsTwoRequestsOfTheSameSize(t *testing.T) {
	record := `{"type":"session.usage_record","data":{"usage":{"model":"m","inputTokens":10,"outputTokens":2,"providerCallId":"same"}}}` + "\n"
	events := streamtest.Parse(t, newCopilot(false), record+record)
	streamtest.Equal(t, "tokens", events.Sum(), corpus.Counts{Input: 20, Output: 4})
}

func FuzzPi(f *testing.F)      { streamtest.Fuzz(f, newPi, logsOf(f, "pi")...) }
func FuzzQwen(f *testing.F)    { streamtest.Fuzz(f, newQwen, logsOf(f, "qwen")...) }
func FuzzKimi(f *testing.F)    { streamtest.Fuzz(f, newKimi, logsOf(f, "kimi")...) }
func FuzzCline(f *testing.F)   { streamtest.Fuzz(f, newCline, logsOf(f, "cline")...) }
func FuzzCopilot(f *testing.F) { streamtest.Fuzz(f, newCopilot, logsOf(f, "copilot")...) }

// FuzzDatabase damages the databases of Copilot CLI and Kilo CLI. A read may fail, but what it sends must be sound.
func FuzzDatabase(f *testing.F) {
	cases := []corpus.Case{corpus.Get(f, "more-agents", "copilot-1.0.80-resume"), corpus.Get(f, "more-agents", "kilo-7.7.9-fork")}
	for i := range uint32(8) {
		f.Add(i%2 == 0, i*7919, []byte{0xff, byte(i)})
	}
	f.Fuzz(func(t *testing.T, first bool, offset uint32, damage []byte) {
		c, dir := cases[map[bool]int{false: 1}[first]], t.TempDir()
		for _, name := range c.Paths() {
			file := bytes.Clone(c.Files[name])
			if path.Ext(name) == ".db" {
				copy(file[int(offset)%len(file):], damage)
			}
			corpus.WriteFile(t, filepath.Join(dir, name), file)
		}
		agent := agentOf(t, c)
		src := agent.Open(agent.Homes(func(string) string { return "" }, filepath.Join(dir, "home"))[0], nil)
		var sink streamtest.Sink
		for _, log := range src.List().Logs {
			_ = src.Read(t.Context(), log, nil, &sink)
		}
		for _, e := range sink.Of(usage.KindRequest) {
			if r := e.Request; r.Implausible() || r.Tokens != r.Tokens.Clamp() || !utf8.ValidString(r.Model+e.Session.ID+e.Session.Project) {
				t.Errorf("an unsound event: %+v", e)
			}
		}
	})
}

// The sums of the newest release include what a fork copied, and what a killed process used.
func TestACopilotProcessThatMadeNoRequestAddsNothing(t *testing.T) {
	const log = `{"type":"session.start","data":{"sessionId":"s","startTime":%q}}
{"type":"session.usage_record","timestamp":"2026-12-01T10:00:00Z","data":{"usage":{"model":"m","inputTokens":10}}}
{"type":"session.resume","timestamp":"2026-12-01T12:00:00Z"}
{"type":"session.shutdown","timestamp":"2026-12-01T12:01:00Z","data":{"eventsFileSizeBytes":1,"modelMetrics":{"m":{"requests":{"count":1},"usage":{"inputTokens":10}}}}}`
	killed := streamtest.Parse(t, newCopilot(false), fmt.Sprintf(log, "2026-12-01T09:00:00Z"))
	streamtest.Equal(t, "after a kill", killed.Sum(), corpus.Counts{Input: 10})
	fork := streamtest.Parse(t, newCopilot(false), fmt.Sprintf(log, "2026-12-01T11:00:00Z"))
	streamtest.Equal(t, "in a fork", fork.Sum(), corpus.Counts{})
}
