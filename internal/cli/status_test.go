package cli

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/codex-exporter/codex-exporter/internal/config"
	"github.com/codex-exporter/codex-exporter/internal/testutil/corpus"
)

// statusUser has spent $10 today, $20 more this week and $30 more this month, all in Berlin's time.
type statusUser struct {
	t    *testing.T
	home string
	now  time.Time
	vars map[string]string
}

func newStatusUser(t *testing.T) *statusUser {
	u := &statusUser{t: t, home: t.TempDir(), now: time.Date(2026, 11, 11, 11, 0, 0, 0, time.UTC)}
	u.vars = map[string]string{"CODEX_EXPORTER_CONFIG": filepath.Join(u.home, "config.yaml")}
	corpus.WriteFile(t, filepath.Join(u.home, "config.yaml"), []byte("timezone: Europe/Berlin\nprices: prices.yaml\nbudgets: {month: 200}\n"))
	corpus.WriteFile(t, filepath.Join(u.home, "prices.yaml"), []byte("models:\n  ten: {input_cost_per_mtoken: 1, output_cost_per_mtoken: 10}\n"))
	limits := fmt.Sprintf(`{"limit_id":"codex","plan_type":"pro","credits":{"has_credits":true,"balance":"7.5"},`+
		`"primary":{"used_percent":78,"window_minutes":10080,"resets_at":%d},"secondary":{"used_percent":42,"window_minutes":300,"resets_at":%d}}`,
		u.now.Add(31*time.Hour).Unix(), u.now.Add(134*time.Minute).Unix())
	u.log(".codex", "2026-11-10T23:00:00Z", "ten", 1, limits)
	u.log(".codex", "2026-11-10T22:59:59Z", "ten", 2, "null")
	u.log(".codex", "2026-10-31T23:00:00Z", "ten", 3, "null")
	u.log(".codex", "2026-10-31T22:59:59Z", "ten", 4, "null")
	return u
}

// log writes a session of one request with millions of output tokens, and a damaged line.
func (u *statusUser) log(home, at, model string, millions int, limits string) {
	corpus.WriteFile(u.t, filepath.Join(u.home, home, "sessions", fmt.Sprint(model, millions, ".jsonl")), fmt.Appendf(nil,
		`{"timestamp":%[1]q,"type":"turn_context","payload":{"model":%[2]q}}
{"timestamp":%[1]q,"type":"event_msg","payload":{"type":"token_count","info":{"total_token_usage":{"output_tokens":%[3]d000000}},"rate_limits":%[4]s}}
{"timestamp":%[1]q,"type":"event_msg","payload":{"type":"token_count","info":{"tot
`, at, model, millions, limits))
}

func (u *statusUser) run(args ...string) (stdout, stderr string, status int) {
	var out, errs strings.Builder
	env := config.Env{Home: u.home, Getenv: func(name string) string { return u.vars[name] }}
	status = (&app{stdout: &out, stderr: &errs, env: env, now: func() time.Time { return u.now }}).run(u.t.Context(), args)
	return out.String(), errs.String(), status
}

func (u *statusUser) expect(want string, args ...string) {
	u.t.Helper()
	stdout, stderr, status := u.run(append([]string{"status"}, args...)...)
	if diff := cmp.Diff(want, stdout); diff != "" || status != 0 {
		u.t.Errorf("status %v exits with %d: %s\n%s", args, status, stderr, diff)
	}
}

func TestStatusOfOneHome(t *testing.T) {
	u := newStatusUser(t)
	if _, stderr, _ := u.run("status", "--format", "line"); stderr != "" {
		t.Errorf("a prompt would show: %s", stderr)
	}
	u.expect("5h 58% left (2h14m) | 7d 22% left (1d7h) $30.00 | today $10.00 | month $60.00\n", "--format", "line")
	u.expect(`codex (pro plan, quota read 12h ago)
  5h window   58% left  resets in 2h 14m (14:14)
  7d window   22% left  resets in 1d 7h (Thu 19:00)
              $30.00    in this window
  Credits     7.50
  Today       $10.00
  This week   $30.00
  This month  $60.00    30% of $200.00
`)
	u.now = u.now.Add(3 * time.Hour)
	u.expect("5h 100% left | 7d 22% left (1d4h) $30.00 | today $0.00 | month $30.00\n", "--format", "line", "--timezone", "UTC")
}

func TestStatusOfSeveralHomes(t *testing.T) {
	u := newStatusUser(t)
	u.log("work", "2026-11-11T10:59:30Z", "mystery", 1, `{"limit_id":"$(x)#[y]","primary":null,"secondary":{"used_percent":100,"window_minutes":300}}`)
	corpus.WriteFile(t, filepath.Join(u.home, "idle", "config.toml"), nil)
	u.vars["CODEX_HOME"] = "~/.codex,~/work,~/idle"
	u.expect("codex: 5h 58%, 7d 22% left | work: __x___y_ 5h 0% left | today $10.00+\n", "--format", "line")

	text, _, _ := u.run("status")
	for _, want := range []string{"\nidle (codex)\n", "unpriced  1M tokens have no price", "\nAll homes\n", "$60.00+  30% of $200.00; 1M"} {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in:\n%s", want, text)
		}
	}

	var got struct {
		Month map[string]any `json:"this_month"`
		Homes []map[string]any
	}
	text, _, _ = u.run("status", "--format", "json")
	if err := json.Unmarshal([]byte(text), &got); err != nil || len(got.Homes) != 3 {
		t.Fatalf("%v: %s", err, text)
	}
	if diff := cmp.Diff([]any{
		map[string]any{"cost_usd": 60.0, "requests": 4.0, "total_tokens": 7e6, "unpriced_tokens": 1e6, "budget_usd": 200.0},
		map[string]any{
			"limit": "codex", "window": "7d", "used_ratio": 0.78, "left_ratio": 0.22,
			"resets_at": "2026-11-12T18:00:00Z", "observed_at": "2026-11-10T23:00:00Z",
			"cost_usd": 30.0, "requests": 2.0, "total_tokens": 3e6, "unpriced_tokens": 0.0, "runs_out_at": nil,
		},
		map[string]any{"cost_usd": nil, "requests": 1.0, "total_tokens": 1e6, "unpriced_tokens": 1e6},
	}, []any{got.Month, got.Homes[0]["rate_limits"].([]any)[1], got.Homes[2]["today"]}); diff != "" {
		t.Error(diff)
	}
}

func TestStatusRefusesWhatItCannotShow(t *testing.T) {
	u := newStatusUser(t)
	if _, stderr, status := u.run("status", "--format", "csv"); status != 2 || !strings.Contains(stderr, "text, line or json") {
		t.Errorf("status %d: %s", status, stderr)
	}
	if stdout, stderr, status := u.run("status", "--format", "line", "--codex-home", "~/gone"); status != 1 || stdout != "" || !strings.Contains(stderr, "gone") {
		t.Errorf("status %d: %s%s", status, stdout, stderr)
	}
}

func TestDemoKeepsAwayFromTheConfiguredStateAndEndpoint(t *testing.T) {
	u := newStatusUser(t)
	state := filepath.Join(u.home, "state")
	endpoint := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the demo was pushed") }))
	defer endpoint.Close()
	u.vars["CODEX_EXPORTER_OTLP_ENDPOINT"] = endpoint.URL
	if _, stderr, status := u.run("serve", "--demo", "--once", "--state-dir", state); status != 0 || !strings.Contains(stderr, "not pushed") {
		t.Errorf("status %d: %s", status, stderr)
	}
	if _, err := os.Stat(state); err == nil {
		t.Error("the demo wrote to the real state folder")
	}
}
