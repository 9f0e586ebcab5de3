package claude_test

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/testutil/corpus"
	"github.com/codex-exporter/codex-exporter/internal/testutil/streamtest"
	"github.com/codex-exporter/codex-exporter/parser"
	"github.com/codex-exporter/codex-exporter/parser/claude"
	"github.com/codex-exporter/codex-exporter/parser/transcript"
	"github.com/codex-exporter/codex-exporter/usage"
)

func newLog(bool) parser.Parser { return claude.NewLog("s.jsonl", transcript.Options{}, nil) }

func recorded(t testing.TB, inHome bool) (texts [][]byte) {
	for _, c := range corpus.Cases(t, "agents") {
		for _, name := range c.Paths() {
			if strings.HasPrefix(c.Name, "claude") && strings.Contains(name, ".jsonl") && strings.HasPrefix(name, "home/") == inHome {
				texts = append(texts, c.Files[name])
			}
		}
	}
	return texts
}

func TestRestartsChangeNothing(t *testing.T) {
	for _, log := range recorded(t, true) {
		streamtest.CutAndRestart(t, newLog, log)
	}
	for _, stream := range recorded(t, false) {
		streamtest.CutAndRestart(t, claude.NewStream, stream)
	}
}

func FuzzLog(f *testing.F) {
	streamtest.Fuzz(f, newLog, short(recorded(f, true))...)
}

func FuzzStream(f *testing.F) {
	streamtest.Fuzz(f, claude.NewStream, short(recorded(f, false))...)
}

// short keeps the lines that the rules read, since the fuzzer is slow on long inputs.
func short(texts [][]byte) [][]byte {
	for i, text := range texts {
		texts[i] = bytes.Join(slices.DeleteFunc(slices.Collect(bytes.Lines(text)), func(line []byte) bool {
			return len(line) > 2500 || !bytes.Contains(line, []byte(`"uuid"`)) || bytes.Contains(line, []byte(`"rendered"`))
		}), nil)
	}
	return texts
}

func lines(records ...string) string { return strings.Join(records, "\n") }

func at(second int) string {
	return fmt.Sprintf(`"timestamp":"2026-01-02T03:04:%02d.000Z","uuid":"u%d","sessionId":"s"`, second, second)
}

func user(second int, content string) string {
	return fmt.Sprintf(`{"type":"user","message":{"content":%s},%s}`, content, at(second))
}

func answer(second int, id, stop, content, counts string) string {
	return fmt.Sprintf(`{"message":{"id":%q,"model":"m","content":[%s],"stop_reason":%s,"usage":{%s}},"type":"assistant",%s}`,
		id, content, stop, counts, at(second))
}

const (
	id    = "msg_0123456789abcdef"
	text  = `{"type":"text","text":"Hi."}`
	ended = `"end_turn"`
)

func counts(input, output int) string {
	return fmt.Sprintf(`"input_tokens":%d,"output_tokens":%d`, input, output)
}

func requests(t *testing.T, p parser.Parser, text string) (told []string) {
	t.Helper()
	keys := map[uint64]int{}
	for _, e := range streamtest.Parse(t, p, text) {
		if r := e.Request; e.Kind == usage.KindRequest {
			keys[e.Key] = cmp.Or(keys[e.Key], len(keys)+1)
			line := fmt.Sprintf("#%d %s %d+%d %s", keys[e.Key], r.Model, r.Tokens.Input, r.Tokens.Output, r.Tier)
			if r.Partial {
				line += "partial"
			}
			told = append(told, strings.TrimSpace(line))
		}
	}
	return told
}

func TestRequestsOfALog(t *testing.T) {
	for name, test := range map[string]struct {
		log  string
		want []string
	}{
		"a later line adds its growth": {
			lines(answer(1, id, "null", text, counts(5, 1)), answer(2, id, "null", text, counts(5, 1)), answer(3, id, ended, text, counts(5, 9))),
			[]string{"#1 m 5+1 partial", "#1 m 5+9"},
		},
		"a smaller line takes nothing back": {
			lines(answer(1, id, ended, text, counts(5, 9)), answer(2, id, "null", text, counts(5, 1))), []string{"#1 m 5+9"},
		},
		"the next response makes an unfinished one final": {
			lines(answer(1, id, "null", text, counts(5, 1)), answer(2, id+"2", ended, text, counts(6, 2))),
			[]string{"#1 m 5+1 partial", "#1 m 5+1", "#2 m 6+2"},
		},
		"a gateway gives the input only at the end": {
			lines(answer(1, id, "null", text, counts(0, 1)), user(2, `[{"type":"tool_result"}]`), answer(3, id, ended, text, counts(5, 9))),
			[]string{"#1 m 0+1 partial", "#1 m 5+9"},
		},
		"a gateway gives every response the same id": {
			lines(answer(1, id, ended, text, counts(5, 9)), user(2, `"x"`), answer(3, id, ended, text, counts(7, 2)), answer(4, id, ended, text, counts(7, 2))),
			[]string{"#1 m 5+9", "#2 m 7+2"},
		},
		"an advisor is billed apart": {
			answer(1, id, ended, text, counts(5, 9)+`,"iterations":[{"type":"message",`+counts(5, 9)+`},{"type":"advisor_message","model":"big",`+counts(70, 3)+`}]`),
			[]string{"#1 m 5+9", "#2 big 70+3"},
		},
		"fast mode": {
			answer(1, id, ended, text, counts(5, 9)+`,"speed":"fast","service_tier":"standard"`), []string{"#1 m 5+9 priority"},
		},
		"a gateway's id comes again, and no response has a stop reason": {
			lines(answer(1, id, "null", text, counts(5, 1)), user(2, `[{"type":"tool_result"}]`), answer(3, id, "null", text, counts(7, 1))),
			[]string{"#1 m 5+1 partial", "#1 m 5+1", "#2 m 7+1 partial"},
		},
		"each pass stands alone": {
			answer(1, id, ended, text, counts(12, 9)+`,"iterations":[{"type":"message",`+counts(5, 4)+`},{"type":"message",`+counts(7, 5)+`}]`),
			[]string{"#1 m 5+4", "#2 m 7+5"},
		},
		"a subagent's response has one key in both logs": {
			lines(answer(1, id, ended, text, counts(5, 9)), `{"type":"progress","data":{"message":`+answer(1, id, "null", text, counts(5, 1))+`,"type":"agent_progress"}}`,
				`{"type":"progress","data":{"message":`+answer(1, id+"2", ended, text, counts(5, 9))+`,"type":"hook_progress"}}`),
			[]string{"#1 m 5+9", "#1 m 5+1 partial"},
		},
		"a subagent's result is no request": {
			lines(answer(1, id, ended, `{"type":"tool_use","id":"t","name":"Task"}`, ""),
				`{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"t"}]},"toolUseResult":{"usage":{`+counts(5, 9)+`}}}`), nil,
		},
		"a clock that is set back makes no copy": {
			lines(user(30, `"x"`), answer(1, id, ended, text, counts(5, 9))), []string{"#1 m 5+9"},
		},
	} {
		streamtest.Equal(t, name, requests(t, newLog(false), test.log), test.want)
	}
}

func TestAShortIDDoesNotJoinTheRequestsOfTwoSessions(t *testing.T) {
	first := streamtest.Parse(t, newLog(false), answer(1, "relay", ended, text, counts(5, 9)))
	second := streamtest.Parse(t, newLog(false), answer(2, "relay", ended, text, counts(5, 9)))
	streamtest.Equal(t, "tokens", append(first, second...).Sum(), corpus.Counts{Input: 10, Output: 18})
}

func TestHowTurnsAndToolCallsEnd(t *testing.T) {
	use := func(id, name string) string { return fmt.Sprintf(`{"type":"tool_use","id":%q,"name":%q}`, id, name) }
	result := func(id, content string) string {
		return fmt.Sprintf(`[{"type":"tool_result","content":%q,"is_error":true,"tool_use_id":%q}]`, content, id)
	}
	events := streamtest.Parse(t, newLog(false), lines(
		user(1, `"Go."`), answer(2, id, `"tool_use"`, use("a", "Bash")+","+use("b", "mcp__docs__find"), counts(5, 9)),
		user(4, result("a", "Exit code 1")), user(5, result("b", "The user doesn't want to proceed with this tool use. No.")),
		user(6, `[{"type":"text","text":"[Request interrupted by user for tool use]"}]`),
		user(7, `"Again."`), `{"type":"assistant","message":{"model":"<synthetic>"},"error":"rate_limit","isApiErrorMessage":true,`+at(8)+`}`,
		user(9, `"Again."`), `{"type":"assistant","message":{"model":"<synthetic>"},"error":"no /home/me","isApiErrorMessage":true,`+at(10)+`}`,
	))
	streamtest.Equal(t, "turns", events.Story(), []string{"turn interrupted", "turn failed rate_limit", "turn failed other"})
	calls := events.Of(usage.KindToolCall)
	streamtest.Equal(t, "calls", []usage.ToolCall{calls[0].ToolCall, calls[1].ToolCall}, []usage.ToolCall{
		{Tool: usage.ToolCommand, Status: usage.Failed, Duration: 2 * time.Second},
		{Tool: usage.ToolMCP, Server: "docs", Status: usage.Declined, Duration: 3 * time.Second},
	})
}

func TestBadRecordsAreRefusedWhole(t *testing.T) {
	good := answer(1, id, ended, text, counts(5, 9))
	for _, record := range []string{good[:len(good)-1], answer(1, id, ended, text, counts(-5, 9)), answer(1, id, ended, text, `"input_tokens":"5"`), "[]", "null"} {
		err := newLog(false).Parse([]byte(record), func(*usage.Event) { t.Errorf("an event from %s", record) })
		if !errors.Is(err, parser.ErrMalformed) {
			t.Errorf("error %v for %s", err, record)
		}
	}
}

func TestOnlyLinesThatCanMatterAreHeldWhole(t *testing.T) {
	for head, want := range map[string]bool{
		`{"type":"api-request-shape","timestamp":"2026-01-02T03:04:05Z","shape":"aaa`:                         false,
		`{"parentUuid":null,"attachment":{"type":"file","content":"aaa`:                                       false,
		`{"type":"user","message":{"content":[{"type":"tool_result"}]},` + at(1) + `,"toolUseResult":{"a":"a`: false,
		`{"type":"file-history-snapshot","snapshot":"aaa`:                                                     false,
		`{"parentUuid":null,"message":{"id":"m","content":[{"type":"text","text":"aaa`:                        true,
	} {
		p := newLog(false)
		streamtest.Parse(t, p, user(1, `"x"`))
		streamtest.Equal(t, head, p.NeedsAll([]byte(head)), want)
	}
}

func TestOnlyARequestsContextIsAllocated(t *testing.T) {
	p, log := newLog(false), corpus.Get(t, "agents", "claude-2.1.358-tools")
	data := log.Files[log.Paths()[0]]
	allocations := testing.AllocsPerRun(5, func() {
		for line := range bytes.Lines(data) {
			if err := p.Parse(line, func(*usage.Event) {}); err != nil {
				t.Fatal(err)
			}
		}
	})
	if most := 4 * len(log.Truth(t).Requests); int(allocations) > most {
		t.Errorf("%v allocations, and at most %d are for the contexts of requests", allocations, most)
	}
}

func TestRequestsOfAStream(t *testing.T) {
	said := func(id string, input int) string {
		return fmt.Sprintf(`{"type":"assistant","message":{"id":%q,"model":"m","usage":{%s}},"session_id":"s"}`, id, counts(input, 1))
	}
	total := func(input, output int) string {
		return fmt.Sprintf(`{"type":"result","session_id":"s","modelUsage":{"m[1m]":{"inputTokens":%d,"outputTokens":%d}}}`, input, output)
	}
	for name, test := range map[string]struct {
		stream string
		want   []string
	}{
		"an old release's total runs on in one process": {
			lines(said("a", 100), total(100, 10), said("b", 150), total(250, 30)), []string{"#1 m 100+10", "#2 m 150+20"},
		},
		"and starts over in the next, even if that is larger": {
			lines(said("a", 100), total(100, 10), said("b", 150), total(150, 30)), []string{"#1 m 100+10", "#2 m 150+30"},
		},
		"a killed process leaves what its messages say": {
			lines(said("a", 100), said("a", 100), said("b", 150)), []string{"#1 m 250+2"},
		},
	} {
		streamtest.Equal(t, name, requests(t, claude.NewStream(false), test.stream), test.want)
	}
}

func TestAStreamTellsItsTextOnlyWhenAsked(t *testing.T) {
	stream := corpus.Get(t, "agents", "claude-2.1.358-stream").Files["stdout.jsonl"]
	const thought = "reasoning: Looking at the repository first."
	streamtest.Equal(t, "with content", streamtest.Parse(t, claude.NewStream(true), stream).Story(),
		[]string{thought, "message: Reading two files.", thought, "final: Done.", "turn completed"})
	streamtest.Equal(t, "without", streamtest.Parse(t, claude.NewStream(false), stream).Story(), []string{"turn completed"})
}

func TestTheProjectIsWhereTheSessionStarted(t *testing.T) {
	for _, test := range []struct{ log, cwd string }{
		{"projects/-home-me-my-app/s/subagents/agent-a.jsonl", "/home/me/my.app/src/web"},
		{`projects\C--work-my-app\s.jsonl`, `C:\work\my.app\src`},
		{"s.jsonl", "/home/me/my.app/.claude/worktrees/fix"},
		{"s.jsonl", "/home/me/my.app"},
	} {
		events := streamtest.Parse(t, claude.NewLog(test.log, transcript.Options{}, nil), fmt.Sprintf(`{"type":"user","message":{},"cwd":%q}`, test.cwd))
		streamtest.Equal(t, test.cwd, events[0].Session.Project, "my.app")
	}
}
