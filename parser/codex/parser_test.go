package codex_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/codex-exporter/codex-exporter/internal/testutil/corpus"
	"github.com/codex-exporter/codex-exporter/parser"
	"github.com/codex-exporter/codex-exporter/parser/codex"
	"github.com/codex-exporter/codex-exporter/usage"
)

// parse reads lines. With restart, each goes to a new parser that has the last one's state.
func parse(t testing.TB, name string, lines [][]byte, restart bool) (events []usage.Event, errs []error) {
	t.Helper()
	p := codex.New(name, nil)
	for _, line := range lines {
		if len(line) == 0 {
			continue
		}
		if err := p.Parse(line, func(e *usage.Event) { events = append(events, *e) }); err != nil {
			errs = append(errs, err)
		}
		if restart {
			state := p.State()
			if p = codex.New(name, nil); p.Restore(state) != nil {
				t.Fatalf("cannot restore %s", state)
			}
		}
	}
	return events, errs
}

func eachRollout(t *testing.T, test func(name string, lines [][]byte)) {
	for _, c := range corpus.Cases(t, "rollouts") {
		for _, name := range c.Paths() {
			if path.Ext(name) == ".jsonl" {
				test(name, bytes.Split(c.Files[name], []byte("\n")))
			}
		}
	}
}

func TestARestartAfterEveryRecordChangesNothing(t *testing.T) {
	eachRollout(t, func(name string, lines [][]byte) {
		want, _ := parse(t, name, lines, false)
		if got, _ := parse(t, name, lines, true); !cmp.Equal(want, got) {
			t.Errorf("%s (-whole +restarted):\n%s", name, cmp.Diff(want, got))
		}
	})
}

func TestSortedKeysAndSpacesChangeNothing(t *testing.T) {
	eachRollout(t, func(name string, lines [][]byte) {
		want, _ := parse(t, name, lines, false)
		var resaved [][]byte
		for _, line := range lines {
			var record any
			decoder := json.NewDecoder(bytes.NewReader(line))
			if decoder.UseNumber(); decoder.Decode(&record) == nil {
				text, _ := json.MarshalIndent(record, "", " ")
				resaved = append(resaved, bytes.ReplaceAll(text, []byte("\n"), []byte(" ")))
			}
		}
		// The split within a step goes by the bytes as they are written.
		if got, errs := parse(t, name, resaved, false); !cmp.Equal(want, got, cmpopts.IgnoreFields(usage.Event{}, "Context")) || errs != nil {
			t.Errorf("%s: %v (-as written +resaved):\n%s", name, errs, cmp.Diff(want, got))
		}
	})
}

func event(payload string) string {
	return `{"timestamp":"2026-10-05T09:00:00.000Z","type":"event_msg","payload":` + payload + `}`
}

func response(payload string) string {
	return strings.Replace(event(payload), "event_msg", "response_item", 1)
}

func parseText(t *testing.T, kind usage.Kind, lines ...string) (found []usage.Event, errs []error) {
	t.Helper()
	events, errs := parse(t, "log.jsonl", bytes.Split([]byte(strings.Join(lines, "\n")), []byte("\n")), false)
	for _, e := range events {
		if e.Kind == kind {
			found = append(found, e)
		}
	}
	return found, errs
}

func TestCounts(t *testing.T) {
	for counts, want := range map[string]*usage.Tokens{
		`"input_tokens":10,"cached_input_tokens":30,"output_tokens":2,"reasoning_output_tokens":9`: {Input: 10, CachedInput: 10, Output: 2, Reasoning: 2},
		`"input_tokens":10,"cached_input_tokens":6,"cache_write_input_tokens":6`:                   {Input: 10, CachedInput: 6, CacheWrite: 4},
		`"input_tokens":1e3,"cache_read_input_tokens":5.0,"output_tokens":null`:                    {Input: 1000, CachedInput: 5},
		`"input_tokens":10,"output_tokens":-1`:                                                     nil,
		`"input_tokens":"10"`:                                                                      nil,
		`"input_tokens":1.5`:                                                                       nil,
		`"input_tokens":99999999999999999999`:                                                      nil,
	} {
		got, errs := parseText(t, usage.KindRequest, event(`{"type":"token_count","info":{"last_token_usage":{`+counts+`}}}`))
		if want == nil && (got != nil || len(errs) != 1 || !errors.Is(errs[0], parser.ErrMalformed)) ||
			want != nil && (len(got) != 1 || got[0].Request.Tokens != *want) {
			t.Errorf("%s: %+v, %v; want %+v", counts, got, errs, want)
		}
	}
}

func TestAnUnreadableTimeIsReportedAndLosesNoTokens(t *testing.T) {
	line := event(`{"type":"token_count","info":{"last_token_usage":{"input_tokens":7}}}`)
	got, errs := parseText(t, usage.KindRequest, line, strings.Replace(line, "2026-10-05T09:00:00.000Z", "05/10/2026 09:30", 1))
	if len(got) != 2 || !got[1].Time.Equal(got[0].Time) || len(errs) != 1 || !strings.Contains(errs[0].Error(), "timestamp") {
		t.Errorf("%+v, %v", got, errs)
	}
}

func TestACommandsOutcome(t *testing.T) {
	for output, want := range map[string]usage.ToolCall{
		"Wall time: 1.5 seconds\nProcess exited with code 2\nOutput:\n":                     {Status: usage.Failed, Duration: 1500 * time.Millisecond},
		"Exit code: 0\nWall time: 2 seconds\nOutput:\nProcess exited with code 1":           {Status: usage.Completed, Duration: 2 * time.Second},
		"Wall time: 1 seconds\nProcess running with session ID 7\nOutput:\nExit code: 1":    {Status: usage.Unknown},
		`{"output":"\"exit_code\":0","metadata":{"exit_code":127,"duration_seconds":0.25}}`: {Status: usage.Failed, Duration: 250 * time.Millisecond},
		"exec command rejected by user":                                                     {Status: usage.Declined},
	} {
		text, _ := json.Marshal(output)
		got, _ := parseText(t, usage.KindToolCall,
			response(`{"type":"function_call","name":"shell","arguments":"{}","call_id":"c"}`),
			response(`{"type":"function_call_output","call_id":"c","output":`+string(text)+`}`))
		if want.Tool = usage.ToolCommand; len(got) != 1 || got[0].ToolCall != want {
			t.Errorf("%q: %+v, want %+v", output, got, want)
		}
	}
}

func TestALongOutputDoesNotHideWhatFollowsIt(t *testing.T) {
	for _, length := range []int{0, 600, 5000} {
		output, _ := json.Marshal(strings.Repeat("x", length) + `","exit_code":0,"duration":{"secs":9}\`)
		got, errs := parseText(t, usage.KindToolCall, event(`{"type":"item_completed","item":{"type":"CommandExecution","id":"c",`+
			`"status":"failed","aggregated_output":`+string(output)+`,"exit_code":2,"duration":{"secs":3,"nanos":5}}}`))
		want := usage.ToolCall{Tool: usage.ToolCommand, Status: usage.Failed, Duration: 3*time.Second + 5}
		if len(got) != 1 || got[0].ToolCall != want || errs != nil {
			t.Errorf("length %d: %+v, %v", length, got, errs)
		}
	}
}

func TestNeitherAReviewsTotalNorTheThreadsOwnIsNewAfterIt(t *testing.T) {
	lines := []string{reading(7), event(`{"type":"entered_review_mode"}`), event(`{"type":"token_count","info":null}`)}
	for total := 100; total <= 140; total++ {
		lines = append(lines, reading(total))
	}
	lines = append(lines, event(`{"type":"exited_review_mode"}`), reading(7), reading(140), reading(147))
	if got, _ := parseText(t, usage.KindRequest, lines...); len(got) != 2 {
		t.Errorf("%d requests, want the first and the last", len(got))
	}
}

func TestAContextWithoutAnIDDoesNotMakeTwoTurnsOfOne(t *testing.T) {
	const id = `"turn_id":"01a10b4a-9a68-7000-8000-000000000063"`
	got, _ := parseText(t, usage.KindTurn,
		event(`{"type":"task_started",`+id+`}`), `{"type":"turn_context","payload":{"model":"m"}}`, event(`{"type":"user_message"}`),
		response(`{"type":"message","role":"assistant"}`), event(`{"type":"task_complete",`+id+`,"duration_ms":5}`))
	if len(got) != 1 {
		t.Errorf("%d turns", len(got))
	}
}

func TestRateLimits(t *testing.T) {
	reading := func(limits string) string {
		return event(`{"type":"token_count","info":null,"rate_limits":` + limits + `}`)
	}
	weekly := `{"primary":{"used_percent":12.5,"window_minutes":10080,"resets_at":1798203600},"secondary":null,"credits":{"balance":"4.25"},"plan_type":"pro"}`
	got, _ := parseText(t, usage.KindRateLimit, reading("null"), reading(`{"limit_id":"codex","primary":null}`), reading(weekly), reading(weekly))
	want := usage.RateLimit{Limit: "codex", Plan: "pro", Credits: 4.25, HasCredits: true,
		Windows: [2]usage.Window{{Length: 7 * 24 * time.Hour, UsedPercent: 12.5, ResetsAt: time.Unix(1798203600, 0).UTC()}}}
	if len(got) != 1 || got[0].RateLimit != want {
		t.Errorf("got %+v\nwant only %+v", got, want)
	}
}

func TestForksAddNothingOfTheirParents(t *testing.T) {
	for _, c := range corpus.Cases(t, "rollouts") {
		if !strings.Contains(c.Name, "fork") {
			continue
		}
		counted := map[string]string{}
		for _, name := range c.Paths() {
			events, _ := parse(t, name, bytes.Split(c.Files[name], []byte("\n")), false)
			for _, e := range events {
				if e.Kind == usage.KindSession {
					continue
				}
				// The mock's quota moves with each response, so a reading is known by its figures.
				id := fmt.Sprint(e.Kind, e.Key, e.RateLimit)
				if other := counted[id]; other != "" && other != name {
					t.Errorf("%s: an event of kind %d counts in two files", c.Name, e.Kind)
				}
				counted[id] = name
			}
		}
	}
}

func TestOnlyWhatARuleReadsIsNeededWhole(t *testing.T) {
	for head, want := range map[string]bool{
		`{"timestamp":"2026-10-05T09:00:00.000Z","type":"compacted","payload":{"message":"`: false,
		`{"timestamp": "2026-10-05T09:00:00Z", "type": "compacted", "payload": {"message":`: false,
		response(`{"type":"message","role":"user","content":"`):                             false,
		response(`{"type":"function_call_output","call_id":"c","output":"`):                 false,
		event(`{"type":"item_completed","item":{"type":"UserMessage","content":"`):          false,
		event(`{"type":"item_completed","item":{"type":"CommandExecution","output":"`):      true,
		event(`{"type":"token_count","x":"`):                                                true,
		`{"payload":{"content":"`:                                                           true,
	} {
		if got := codex.New("log.jsonl", nil).NeedsAll([]byte(head)); got != want {
			t.Errorf("%s: %v", head, got)
		}
	}
}

func FuzzParser(f *testing.F) {
	for _, name := range []string{"0.177.3-tools-direct", "0.144.6-tools-direct", "0.92.0-fork", "0.63.0-review", "0.39.0-tools", "0.177.3-usage-limit"} {
		c := corpus.Get(f, "rollouts", name)
		var short [][]byte
		for line := range bytes.Lines(c.Files[c.Paths()[len(c.Paths())-1]]) {
			if len(line) < 1200 {
				short = append(short, line)
			}
		}
		for i := 0; i < len(short); i += 3 {
			f.Add(bytes.Join(short[i:min(i+4, len(short))], nil))
		}
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		lines := bytes.Split(text, []byte("\n"))
		want, _ := parse(t, "log.jsonl", lines, false)
		if got, _ := parse(t, "log.jsonl", lines, true); !cmp.Equal(want, got) {
			t.Fatalf("(-whole +restarted):\n%s", cmp.Diff(want, got))
		}
		for _, e := range want {
			if tokens := e.Request.Tokens; tokens != tokens.Clamp() || e.Kind == usage.KindRequest && tokens.Total() == 0 ||
				e.Turn.Duration < 0 || e.ToolCall.Duration < 0 || len(e.Request.Model) > 128 {
				t.Fatalf("%+v", e)
			}
		}
		codex.Detect(text)
		codex.RunningTotal(text)
		codex.New("log.jsonl", nil).NeedsAll(text)
	})
}

func TestLimitsThatDifferFromTheLastInOnePlace(t *testing.T) {
	const first = `{"limit_id":"codex","primary":{"used_percent":1.0,"window_minutes":300,"resets_at":1790000000},` +
		`"secondary":{"used_percent":2.0,"window_minutes":10080,"resets_at":1790500000},"credits":{"balance":"7"},"plan_type":"pro"}`
	count := func(limits string) string {
		return event(`{"type":"token_count","info":null,"rate_limits":` + limits + `}`)
	}
	for was, now := range map[string]string{
		`:1.0`: `:41.5`, `:2.0`: `:null`, `"codex"`: `"other"`, `"7"`: `"6"`, `"pro"`: `"plus"`, `"secondary"`: `"tertiary"`,
		`"resets_at":1790000000`: `"resets_in_seconds":60`, `{"used_percent":1.0,"window_minutes":300,"resets_at":1790000000}`: `null`,
		`"pro"}`: `"pro","limit_name":"n"}`,
	} {
		second := strings.Replace(first, was, now, 1)
		alone, _ := parseText(t, usage.KindRateLimit, count(second))
		after, errs := parseText(t, usage.KindRateLimit, count(first), count(second))
		if len(errs) > 0 || len(after) != 2 || after[1].RateLimit != alone[0].RateLimit || after[1].RateLimit == after[0].RateLimit {
			t.Errorf("%s for %s: %+v, %v", now, was, after, errs)
		}
	}
}

func TestLongInstructionsHideNothingOfASession(t *testing.T) {
	text := `"base_instructions":{"text":"` + strings.Repeat(`say \",\"provenance\": or \"},\"history_mode\": `, 100) + `\\"`
	const place, git = `"id":"s","cwd":"/w/shop"`, `"git":{"branch":"b"}`
	for name, fields := range map[string]string{
		"0.177":       place + `,` + text + `,"provenance":{"type":"model"}},"history_mode":"paginated",` + git,
		"0.144":       place + `,` + text + `},"history_mode":"legacy",` + git,
		"0.100":       place + `,` + text + `},` + git,
		"sorted keys": text + `},"cwd":"/w/shop",` + git + `,"history_mode":"legacy","id":"s"`,
	} {
		found, errs := parseText(t, usage.KindSession, `{"timestamp":"2026-03-01T00:00:00.000Z","type":"session_meta","payload":{`+fields+`}}`)
		if len(errs) > 0 || len(found) != 1 {
			t.Fatalf("%s: %d sessions, %v", name, len(found), errs)
		}
		if s := found[0].Session; s.ID != "s" || s.Project != "shop" || s.Branch != "b" {
			t.Errorf("%s: %+v", name, s)
		}
	}
}
