package codex_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/codex-exporter/codex-exporter/parser/codex"
	"github.com/codex-exporter/codex-exporter/parser/transcript"
	"github.com/codex-exporter/codex-exporter/usage"
)

// These threads began in this order, and so did their turns.
const (
	parentID   = "01a2ac4c-0000-7000-8000-000000000001"
	parentTurn = "01a2ac4c-0001-7000-8000-000000000001"
	childID    = "01a2ac4d-0000-7000-8000-000000000002"
	childTurn  = "01a2ac4d-0001-7000-8000-000000000002"
)

func item(payload string, args ...any) string {
	return `{"timestamp":"2026-12-25T09:00:00.000Z","type":"response_item","payload":` + fmt.Sprintf(payload, args...) + `}`
}

func opening(id, more string) string {
	return `{"timestamp":"2026-12-25T09:00:00.000Z","type":"session_meta","payload":{"id":"` + id + `","cli_version":"0.144.6"` + more + `}}`
}

func started(turn string) string { return event(`{"type":"task_started","turn_id":"` + turn + `"}`) }

// The prompt is estimated at 5 tokens.
var (
	prompt    = item(`{"type":"message","role":"user","content":[{"type":"input_text","text":"Look at the cart"}]}`)
	reasoning = item(`{"type":"reasoning","encrypted_content":"x"}`)
	answer    = item(`{"type":"message","role":"assistant","content":[{"type":"output_text","text":"Done."}]}`)
)

func calling(id, name, arguments string) string {
	return item(`{"type":"function_call","name":%q,"arguments":%q,"call_id":%q}`, name, arguments, id)
}

func returning(id string, words int) string {
	return item(`{"type":"function_call_output","call_id":%q,"output":%q}`, id, strings.Repeat("word ", words))
}

// used is a request with 100 tokens of reasoning and 20 of reply.
func used(input, cached int) string {
	counts := fmt.Sprintf(`{"input_tokens":%d,"cached_input_tokens":%d,"output_tokens":120,"reasoning_output_tokens":100}`, input, cached)
	return event(`{"type":"token_count","info":{"total_token_usage":` + counts + `,"last_token_usage":` + counts + `}}`)
}

// lastContext returns the last request's input by source and name. history is the parent's rollout.
func lastContext(t *testing.T, history []string, lines ...string) map[string]int64 {
	p := codex.New("x", nil)
	p.FollowContext(transcript.Options{}, func(end codex.HistoryEnd) *codex.Parser {
		parent := codex.New("y", nil)
		for _, line := range history {
			if parent.ReadUntil(end, []byte(line)) {
				return parent
			}
		}
		return nil
	})
	var tokens map[string]int64
	for _, line := range lines {
		err := p.Parse([]byte(line), func(e *usage.Event) {
			if e.Kind == usage.KindRequest {
				tokens = map[string]int64{}
				for part := range e.Context.All {
					tokens[strings.TrimSpace(part.Source.String()+" "+part.Name)] += part.Amount
				}
			}
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	return tokens
}

func TestContextsThatNoRecordingWithATruthHas(t *testing.T) {
	search, spawn := calling("a", "exec_command", `{"cmd":"rg x"}`), calling("b", "spawn_agent", "{}")
	child := opening(childID, `,"forked_from_id":"`+parentID+`","source":{"subagent":{"thread_spawn":{"parent_thread_id":"`+parentID+`"}}}`)
	parent := []string{
		opening(parentID, ""), started(parentTurn), prompt,
		reasoning, search, used(10_005, 0), returning("a", 2000),
		reasoning, spawn, used(13_125, 10_000), returning("b", 5),
		answer, used(13_260, 13_000),
	}
	for name, c := range map[string]struct {
		lines []string
		want  map[string]int64
	}{
		"a subagent with a copy of the items, but not of their usage": {
			[]string{
				child, started(parentTurn), prompt, reasoning, search, returning("a", 2000), reasoning, spawn,
				started(childTurn), prompt, answer, used(13_251, 13_000),
			},
			map[string]int64{"instructions base": 10_000, "prompt": 11, "command rg": 3000, "reasoning": 200, "reply": 40},
		},
		"a subagent with a copy of the usage, but only of the messages": {
			[]string{child, started(parentTurn), prompt, used(10_005, 0), used(13_125, 10_000), started(childTurn), prompt, answer, used(10_010, 10_000)},
			map[string]int64{"instructions base": 10_000, "prompt": 10},
		},
		"a local compaction's request, which has no tools": {
			append(parent[:10:10], answer, used(9245, 0)),
			map[string]int64{"instructions base": 6000, "prompt": 5, "command rg": 3000, "reasoning": 200, "reply": 40},
		},
		"a step that no record explains": {
			append(parent[:10:10], answer, used(63_245, 13_000)),
			map[string]int64{"instructions base": 10_000, "prompt": 5, "command rg": 3000, "reasoning": 200, "reply": 40, "unknown": 50_000},
		},
		"a search in code mode": {
			append(parent[:3:3], item(`{"type":"custom_tool_call","call_id":"a","name":"exec","input":"text(await tools.web__run({}))"}`),
				used(10_005, 0), returning("a", 2000), answer, used(12_125, 10_000)),
			map[string]int64{"instructions base": 10_000, "prompt": 5, "web_search": 2000, "reasoning": 100, "reply": 20},
		},
	} {
		// The estimate of a prompt may be off by a few tokens, which the instructions make up for.
		near := cmp.Comparer(func(a, b int64) bool { return max(a-b, b-a) <= 4 })
		if diff := cmp.Diff(c.want, lastContext(t, parent, c.lines...), near); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}
