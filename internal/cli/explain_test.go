package cli

import (
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/codex-exporter/codex-exporter/internal/query"
	"github.com/codex-exporter/codex-exporter/internal/testutil/corpus"
	"github.com/codex-exporter/codex-exporter/internal/text/label"
)

// scriptedLog is a session's log in the making.
type scriptedLog struct {
	id   string
	now  time.Time
	text strings.Builder
	// limits is the rate_limits of the next requests.
	limits string
	total  [2]int
}

func newScriptedLog(id string, start time.Time, meta string) *scriptedLog {
	r := &scriptedLog{id: id, now: start, limits: "null"}
	r.line("session_meta", `{"id":%q,"cwd":"/src/shop","cli_version":"0.144.6",%s}`, id, meta)
	return r
}

func (r *scriptedLog) line(kind, payload string, args ...any) {
	fmt.Fprintf(&r.text, `{"timestamp":%q,"type":%q,"payload":%s}`+"\n", r.now.Format(time.RFC3339), kind, fmt.Sprintf(payload, args...))
}

func (r *scriptedLog) turn(id, model, effort string) {
	r.line("event_msg", `{"type":"task_started","turn_id":%q}`, id)
	r.line("turn_context", `{"turn_id":%q,"model":%q,"effort":%q}`, id, model, effort)
}

// ask makes a request a minute later, of some thousand input and cached tokens, and no output.
func (r *scriptedLog) ask(input, cached int) {
	r.now = r.now.Add(time.Minute)
	r.total = [2]int{r.total[0] + input, r.total[1] + cached}
	counts := func(input, cached int) string {
		return fmt.Sprintf(`{"input_tokens":%d,"cached_input_tokens":%d,"total_tokens":%[1]d}`, 1000*input, 1000*cached)
	}
	r.line("event_msg", `{"type":"token_count","info":{"total_token_usage":%s,"last_token_usage":%s,"model_context_window":400000},"rate_limits":%s}`,
		counts(r.total[0], r.total[1]), counts(input, cached), r.limits)
}

func (r *scriptedLog) save(u *statusUser) {
	corpus.WriteFile(u.t, filepath.Join(u.home, ".codex", "sessions", r.id+".jsonl"), []byte(r.text.String()))
}

const (
	wastefulID = "0199aaaa-0000-7000-8000-0000000a11ce"
	helperID   = "0199aaaa-0000-7000-8000-000000000b0b"
)

// newAsker has a model big at $10 a million input tokens and $1 cached. It costs twice that
// above 200,000, and three times as much when fast. The model small costs a tenth.
func newAsker(t *testing.T) *statusUser {
	u := &statusUser{t: t, home: t.TempDir(), now: time.Date(2026, 11, 11, 12, 0, 0, 0, time.UTC)}
	u.vars = map[string]string{"CODEX_EXPORTER_TIMEZONE": "UTC", "CODEX_EXPORTER_PRICES": filepath.Join(u.home, "prices.yaml")}
	corpus.WriteFile(t, filepath.Join(u.home, "prices.yaml"), []byte(`models:
  big:
    input_cost_per_mtoken: 10
    cached_input_cost_per_mtoken: 1
    output_cost_per_mtoken: 10
    long_context: {above_input_tokens: 200000, input_cost_per_mtoken: 20, cached_input_cost_per_mtoken: 2, output_cost_per_mtoken: 20}
    tiers:
      priority: {input_cost_per_mtoken: 30, cached_input_cost_per_mtoken: 3, output_cost_per_mtoken: 30}
  small: {input_cost_per_mtoken: 1, cached_input_cost_per_mtoken: 0.1, output_cost_per_mtoken: 1}
`))
	return u
}

// newWaster has one session with every finding. The amounts are in thousandths of a dollar.
func newWaster(t *testing.T) *statusUser {
	u := newAsker(t)
	r := newScriptedLog(wastefulID, u.now.Add(-130*time.Minute),
		`"model_provider":"openai","creator_account_id":"x","git":{"branch":"fix|it","repository_url":"https://example.com/acme/shop.git"}`)
	r.turn("t1", "big", "low")
	r.ask(100, 0)  // 1000. A first request can miss nothing.
	r.ask(100, 96) // 136. It lacks 4,000, which is no miss.
	r.line("response_item", `{"type":"function_call","name":"wait_agent","call_id":"c","arguments":"{}"}`)
	r.ask(100, 100) // 100, only waiting
	r.ask(110, 50)  // 650, of which 50 × 9 = 450 were missed for no visible cause

	r.now = r.now.Add(20 * time.Minute)
	r.turn("t2", "big", "low")
	r.ask(120, 0)   // 1200, of which 110 × 9 = 990 for the pause
	r.ask(250, 120) // 130 × 20 + 120 × 2 = 2840, half of it for long context
	r.line("compacted", `{"message":"","replacement_history":[]}`)
	r.ask(30, 0) // 300, of which 30 × 9 = 270 for the compaction

	r.turn("t3", "small", "low")
	r.ask(40, 0) // 40, of which 30 × 0.9 = 27 for the model
	r.turn("t4", "small", "high")
	r.ask(40, 0) // 40, of which 40 × 0.9 = 36 for the effort
	r.save(u)

	helper := newScriptedLog(helperID, r.now, `"source":{"subagent":{"thread_spawn":{"parent_thread_id":"`+wastefulID+`","depth":1}}}`)
	helper.line("event_msg", `{"type":"thread_settings_applied","thread_settings":{"service_tier":"priority"}}`)
	helper.turn("t5", "big", "low")
	helper.ask(20, 0) // 600, of which 400 for being fast
	helper.save(u)
	return u
}

func (u *statusUser) output(args ...string) string {
	u.t.Helper()
	stdout, stderr, status := u.run(args...)
	if status != 0 {
		u.t.Fatalf("%v exits with %d: %s", args, status, stderr)
	}
	return stdout
}

// pick runs a command with --json, and compares some paths of its output.
func (u *statusUser) pick(command string, want map[string]string) {
	u.t.Helper()
	text := u.output(append(strings.Fields(command), "--json")...)
	for path, value := range want {
		if got := gjson.Get(text, path).Raw; got != value {
			u.t.Errorf("%s: %s is\n%s, want\n%s", command, path, got, value)
		}
	}
}

func TestExplainMeasuresEachFinding(t *testing.T) {
	u := newWaster(t)
	want := map[string]string{
		"findings.#.[kind,cause,requests,cost_usd]": `[["long_context",1,1.42],["cache_miss","idle",1,0.99],["subagents",1,0.6],` +
			`["cache_miss","other",1,0.45],["fast",1,0.4],["cache_miss","compaction",1,0.27],["polling",1,0.1],` +
			`["cache_miss","settings",1,0.036],["cache_miss","model",1,0.027]]`,
		"turns.#.[key,cost_usd,context_tokens,compactions]": `[["t1",1.886,110000,0],["t2",4.34,250000,1],["t3",0.04,40000,0],["t4",0.64,40000,0]]`,
		"subagents.#.[key,cost_usd]":                        `[["` + helperID + `",0.6]]`,
		"totals.[cost_usd,missed_tokens,missed_cost_usd]":   `[6.906,260000,1.773]`,
	}
	u.pick("explain a11ce", want)
	u.pick("explain", want)
	u.pick("explain b0b", map[string]string{"turns.#.key": `["t5"]`, "subagents": "[]", "findings.#.kind": `["fast"]`})
	u.pick("explain --since 10:00 --where model=small", map[string]string{"totals.cost_usd": "0.08"})

	for narrowed, want := range map[string]string{
		"--since 10:18":       "Session 000a11ce in shop since 10:18 cost $0.68: 3 requests in 2 turns",
		"--where model=small": "Session 000a11ce in shop with model=small cost $0.08: 2 requests in 2 turns",
	} {
		u.pick("explain a11ce "+narrowed, map[string]string{"turns.#.[key,number]": `[["t3",3],["t4",4]]`})
		if text := u.output(strings.Fields("explain a11ce " + narrowed)...); !strings.HasPrefix(text, want) {
			t.Errorf("with %s:\n%s", narrowed, text)
		}
	}

	text := u.output("explain", "a11ce")
	for _, want := range []string{
		"Session 000a11ce in shop cost $6.91: 10 requests in 4 turns, 11 Nov 09:51 to 10:20.\n",
		"The context began at 100k tokens, and peaked at 250k (63% of the limit), with 1 compaction.\n▃▃▃▄▄█▁▂▂\n",
	} {
		if !strings.Contains(text, want) || strings.Count(text, "\n") > 36 {
			t.Errorf("too long, or no %q:\n%s", want, text)
		}
	}
	metrics := u.output("report", "--format", "prometheus")
	for _, want := range []string{
		`cache_missed_tokens_total{agent="codex",cause="idle",home="codex",model="big"} 110000`,
		`cache_missed_cost_usd_total{agent="codex",cause="model",home="codex",model="small"} 0.027`,
		`polling_requests_total{agent="codex",home="codex",model="big"} 1`,
		`polling_cost_usd_total{agent="codex",home="codex",model="big"} 0.1`,
	} {
		if !strings.Contains(metrics, "codex_usage_"+want+"\n") {
			t.Errorf("no %s", want)
		}
	}
}

func TestEveryLabelIsAViewWhoseRowsAddUp(t *testing.T) {
	u := newWaster(t)
	for view, want := range map[string]string{
		"hourly":     `[["2026-11-11 09:00",1.886],["2026-11-11 10:00",5.02]]`,
		"turn":       `[["t2",4.34],["t1",1.886],["t5",0.6],["t3",0.04],["t4",0.04]]`,
		"repo":       `[["acme/shop",6.306],["unknown",0.6]]`,
		"branch":     `[["fix|it",6.306],["unknown",0.6]]`,
		"provider":   `[["openai",6.306],["unknown",0.6]]`,
		"account":    `[["` + label.Account([]byte("x")) + `",6.306],["unknown",0.6]]`,
		"machine":    `[["local",6.906]]`,
		"polling":    `[["false",6.806],["true",0.1]]`,
		"cache_miss": `[["none",4.676],["idle",1.2],["other",0.65],["compaction",0.3],["model",0.04],["settings",0.04]]`,

		"hourly --timezone Asia/Kolkata":        `[["2026-11-11 15:00",6.906]]`,
		"hourly --last 3":                       `[["2026-11-11 10:00",5.02]]`,
		"turn --since 09:53 --until 10:16":      `[["t2",1.2],["t1",0.75]]`,
		"role --where cache_miss=*o*n":          `[["main",0.3]]`,
		"role --where session=b0b":              `[["subagent",0.6]]`,
		"role --where root=a11ce --since 1h":    `[]`,
		"role --where root=a11ce":               `[["main",6.306],["subagent",0.6]]`,
		"role --where session!=0000000a11ce":    `[["subagent",0.6]]`,
		"role --where session=none-such":        `[]`,
		"model --where role=main --reprice big": `[["big",6.226],["small",0.8]]`,
		// Uncached 444 × 1 and cached 366 × 0.1, with no surcharge for long context.
		"model --where tier=standard --where model=big --reprice small": `[["big",0.4806]]`,
	} {
		u.pick("report "+view, map[string]string{"rows.#.[key,cost_usd]": want})
	}
	u.pick("report cache_miss --where cache_miss=idle --reprice small", map[string]string{"totals.missed_cost_usd": "0.099"})

	for _, view := range slices.DeleteFunc(query.Views(), func(view string) bool { return view == query.WindowView || view == query.ContextView }) {
		text := u.output("report", view, "--json")
		for field, want := range map[string]float64{"requests": 10, "total_tokens": 910_000, "cost_usd": 6.906, "missed_tokens": 260_000, "missed_cost_usd": 1.773} {
			sum := 0.0
			for _, value := range gjson.Get(text, "rows.#."+field).Array() {
				sum += value.Float()
			}
			if total := gjson.Get(text, "totals."+field).Float(); math.Abs(sum-want) > 1e-9 || total != want {
				t.Errorf("%s: the rows have %v %s and the totals %v, want %v", view, sum, field, total, want)
			}
		}
	}
	if text := u.output("report", "branch", "--format", "markdown"); !strings.Contains(text, "\n| --- | --- | ---: |") || !strings.Contains(text, "\n| fix\\|it | big +1 | 9 |") {
		t.Errorf("Markdown is:\n%s", text)
	}
}

func TestATurnIsChosenByTheIDThatTablesShow(t *testing.T) {
	u := newAsker(t)
	r := newScriptedLog(wastefulID, u.now.Add(-time.Hour), `"source":"cli"`)
	r.turn("0199aaaa-0000-7000-8000-0000cafe0001", "big", "low")
	r.ask(100, 0)
	r.turn("0199aaaa-0000-7000-8000-0000cafe0002", "big", "low")
	r.ask(100, 100)
	r.save(u)
	if text := u.output("report", "turn"); !strings.Contains(text, "\ncafe0002 ") {
		t.Errorf("the table is:\n%s", text)
	}
	u.pick("report --where turn=cafe0002", map[string]string{"totals.cost_usd": "0.1"})
	u.pick("report --where turn!=cafe0002", map[string]string{"totals.cost_usd": "1"})
}

func TestStatusMarksAnEstimatedCost(t *testing.T) {
	u := newQuotaUser(t)
	corpus.WriteFile(t, filepath.Join(u.home, "prices.yaml"),
		[]byte("models:\n  big: {input_cost_per_mtoken: 10, output_cost_per_mtoken: 10, estimate: true}\n"))
	u.now = u.now.Add(time.Hour)
	u.expect("5h 60% left (3h56m) ~$4.00 | 7d 76% left (1d23h) ~$12.00 | today ~$4.00\n", "--format", "line")
	u.pick("status", map[string]string{"today.estimated_tokens": "400000"})
}

func TestBadQuestionsNameWhatIsValid(t *testing.T) {
	u := newWaster(t)
	for command, want := range map[string]string{
		"explain 0199":                    "one of " + helperID + ", " + wastefulID,
		"report --where session=0199":     "matches 2 sessions",
		"explain ffff":                    `no session's id starts or ends with "ffff"`,
		"explain --since soon":            "today, yesterday",
		"explain --format csv":            "text, markdown or json",
		"report --where cache_miss=idel":  "one of none, compaction, model, settings, idle, other",
		"report colour":                   "hourly, weekly, monthly, session, window, context, agent",
		"report --reprice bigg":           "did you mean big?",
		"report window --where model=big": "one of agent, home, account, limit, window",
		"report window --by model":        "takes no --by",
	} {
		if stdout, stderr, status := u.run(strings.Fields(command)...); status == 0 || stdout != "" || !strings.Contains(stderr, want) {
			t.Errorf("%s exits with %d: %s%s", command, status, stdout, stderr)
		}
	}
}

func TestTitlesShowOnlyInTheTerminalAndOnlyIfAsked(t *testing.T) {
	u := newWaster(t)
	corpus.WriteFile(t, filepath.Join(u.home, ".codex", "session_index.jsonl"), fmt.Appendf(nil,
		`{"id":%[1]q,"thread_name":"Old"}`+"\r\nbroken\n"+`{"id":%[1]q,"thread_name":"Mend\n the\u001b cart"}`, wastefulID))
	for _, setting := range []string{"false", "true"} {
		u.vars["CODEX_EXPORTER_SHOW_TITLES"] = setting
		for command, shows := range map[string]bool{
			"explain": true, "explain a11ce": true, "report session": true,
			"explain a11ce --json": false, "explain --format markdown": false, "report session --format csv": false,
		} {
			if text := u.output(strings.Fields(command)...); strings.Contains(text, "Mend the cart") != (shows && setting == "true") {
				t.Errorf("with show_titles %s, %s gives:\n%s", setting, command, text)
			}
		}
	}
}
