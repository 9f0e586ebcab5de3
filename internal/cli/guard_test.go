package cli

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/codex-exporter/codex-exporter/internal/budget/guard"
	"github.com/codex-exporter/codex-exporter/internal/config"
	"github.com/codex-exporter/codex-exporter/internal/testutil/corpus"
)

// guardUser works with a model of which a million output tokens cost $1.
type guardUser struct {
	*statusUser
	totals map[string]int
}

func newGuardUser(t *testing.T, settings string) *guardUser {
	u := &guardUser{&statusUser{t: t, home: t.TempDir(), now: time.Date(2026, 11, 11, 11, 0, 0, 0, time.UTC)}, map[string]int{}}
	u.vars = map[string]string{"CODEX_EXPORTER_CONFIG": u.path("config.yaml"), "XDG_STATE_HOME": u.path("state")}
	corpus.WriteFile(t, u.path("prices.yaml"), []byte("models:\n  one: {input_cost_per_mtoken: 1, output_cost_per_mtoken: 1}\n"))
	u.configure(settings)
	return u
}

func (u *guardUser) path(name string) string { return filepath.Join(u.home, filepath.FromSlash(name)) }

func (u *guardUser) configure(settings string) {
	corpus.WriteFile(u.t, u.path("config.yaml"), []byte("timezone: UTC\nprices: prices.yaml\n"+settings+"\n"))
}

type rollout struct{ root, path string }

// begin starts a session some days ago, as a subagent if it is given a parent.
func (u *guardUser) begin(home string, daysAgo int, model string, parent ...rollout) rollout {
	at := u.now.AddDate(0, 0, -daysAgo).Add(-time.Minute)
	id := uuid.NewString()
	r := rollout{id, u.path(home + at.Format("/sessions/2006/01/02/rollout-2006-01-02T15-04-05-") + id + ".jsonl")}
	origin := `"cli"`
	for _, p := range parent {
		r.root = p.root
		origin = fmt.Sprintf(`{"subagent":{"thread_spawn":{"parent_thread_id":%q}}}`, p.root)
	}
	u.write(r, at, fmt.Sprintf(`"session_meta","payload":{"id":%q,"source":%s}`, id, origin))
	u.write(r, at, fmt.Sprintf(`"turn_context","payload":{"model":%q}`, model))
	return r
}

func (u *guardUser) write(r rollout, at time.Time, record string) {
	old, _ := os.ReadFile(r.path)
	corpus.WriteFile(u.t, r.path, fmt.Appendf(old, `{"timestamp":%q,"type":%s}`+"\n", at.Format(time.RFC3339), record))
	u.must(os.Chtimes(r.path, at, at))
}

func (u *guardUser) spend(r rollout, daysAgo, dollars int) rollout {
	u.totals[r.path] += dollars
	u.write(r, u.now.AddDate(0, 0, -daysAgo), fmt.Sprintf(
		`"event_msg","payload":{"type":"token_count","info":{"total_token_usage":{"output_tokens":%d000000},"last_token_usage":{"output_tokens":%d000000}}}`,
		u.totals[r.path], dollars))
	return r
}

func (u *guardUser) reading(r rollout, percent int, resetsAt time.Time) {
	u.now = u.now.Add(time.Second)
	u.write(r, u.now, fmt.Sprintf(
		`"event_msg","payload":{"type":"token_count","rate_limits":{"limit_id":"codex","primary":{"used_percent":%d,"window_minutes":300,"resets_at":%d}}}`,
		percent, resetsAt.Unix()))
}

func (u *guardUser) must(err error) {
	u.t.Helper()
	if err != nil {
		u.t.Fatal(err)
	}
}

func (u *guardUser) succeed(args ...string) {
	u.t.Helper()
	if _, stderr, status := u.run(args...); status != 0 {
		u.t.Fatalf("%v exits with %d: %s", args, status, stderr)
	}
}

const secret = "SECRET-OF-THE-USER"

func (r rollout) input(event string) string {
	return fmt.Sprintf(`{"hook_event_name":%q,"session_id":%q,"transcript_path":%q,"cwd":%[4]q,"prompt":%[4]q,"tool_input":{"command":%[4]q}}`, event, r.root, r.path, secret)
}

func (u *guardUser) hook(input string, args ...string) (answer guard.Answer, stderr string) {
	u.t.Helper()
	var out, errs strings.Builder
	env := config.Env{Home: u.home, Getenv: func(name string) string { return u.vars[name] }}
	a := &app{stdin: strings.NewReader(input), stdout: &out, stderr: &errs, env: env, now: func() time.Time { return u.now }}
	if status := a.run(u.t.Context(), append([]string{"guard"}, args...)); status != 0 || strings.Contains(out.String()+errs.String(), secret) {
		u.t.Fatalf("guard exits with %d after %s%s", status, &out, &errs)
	}
	if out.Len() > 0 {
		u.must(json.Unmarshal([]byte(out.String()), &answer))
	}
	return answer, errs.String()
}

// prompt expects "allowed", "warned: …" or "refused: …", of which want is the start.
func (u *guardUser) prompt(r rollout, want string) {
	u.t.Helper()
	answer, stderr := u.hook(r.input("UserPromptSubmit"))
	got := "allowed"
	if answer.Decision == "block" {
		got = "refused: " + answer.Reason
	} else if answer.Message != "" {
		got = "warned: " + answer.Message
	}
	if !strings.HasPrefix(strings.Replace(got, "codex-exporter: ", "", 1), want) || stderr != "" {
		u.t.Errorf("got  %s\nwant %s\n%s", got, want, stderr)
	}
}

func TestGuardWarnsOnceAndThenRefusesUntilTheNextDay(t *testing.T) {
	u := newGuardUser(t, "budgets: {day: 10}")
	r := u.spend(u.begin(".codex", 0, "one"), 0, 7)
	u.prompt(r, "allowed")
	u.spend(r, 0, 1)
	u.prompt(r, "warned: Today's budget is at 80%: $8.00 of $10.00; it resets in 13h (Thu 00:00).")
	u.spend(r, 0, 1)
	u.prompt(r, "allowed")
	u.spend(r, 0, 1)
	u.prompt(rollout{root: "ephemeral"}, "refused: Today's budget is spent: $10.00 of $10.00; it resets in 13h (Thu 00:00). To go on, run `codex-exporter guard pause 1h")

	// Codex runs the tool if the answer has "continue".
	if a, _ := u.hook(r.input("PreToolUse")); a.Tool.Decision != "deny" || !strings.Contains(a.Tool.Reason, "raise budgets.day") || a.Continue != nil {
		t.Errorf("a tool call gets %+v", a)
	}
	if a, _ := u.hook(r.input("Stop")); a != (guard.Answer{}) {
		t.Errorf("to block a Stop would start another request: %+v", a)
	}

	u.succeed("guard", "pause", "1h")
	u.prompt(r, "allowed")
	u.now = u.now.Add(time.Hour)
	u.prompt(r, "refused")
	u.succeed("guard", "pause", "2d")
	u.prompt(r, "allowed")
	u.succeed("guard", "resume")
	u.prompt(r, "refused")

	u.now = u.now.Add(12 * time.Hour)
	u.prompt(r, "allowed")
	u.spend(r, 0, 9)
	u.prompt(r, "warned: Today's budget is at 90%")
}

func TestGuardThatOnlyWarns(t *testing.T) {
	u := newGuardUser(t, "budgets: {week: 5}\nguard: {mode: warn}")
	r := u.spend(u.begin(".codex", 2, "one"), 2, 6)
	u.prompt(r, "warned: This week's budget is spent: $6.00 of $5.00")
	u.prompt(r, "allowed")
}

func TestGuardNamesUnpricedUsageOnce(t *testing.T) {
	u := newGuardUser(t, "budgets: {day: 5}")
	r := u.spend(u.begin(".codex", 0, "mystery"), 0, 9)
	u.prompt(r, "warned: Today's budget is at 0%: unpriced of $5.00, not counting 9M tokens that have no price")
	u.prompt(r, "allowed")
}

func TestANewModelSpendsBudgetsAndStaysUnpricedInReports(t *testing.T) {
	u := newGuardUser(t, "budgets: {day: 20}")
	// A million output tokens of OpenAI's main model cost $10.
	r := u.spend(u.begin(".codex", 0, "gpt-9-nova"), 0, 1)
	u.prompt(r, "warned: Today's budget is at 50%: about $10.00 of $20.00, counting the unpriced gpt-9-nova at the rates of gpt-6.2-sol")
	u.spend(r, 0, 1)
	u.prompt(r, "refused: Today's budget is spent: about $20.00 of $20.00, counting the unpriced gpt-9-nova")
	if stdout, _, status := u.run("status", "--check"); status != exitLimitReached || !strings.Contains(stdout, "100% of $20.00, counting the unpriced") {
		t.Errorf("status exits %d: %s", status, stdout)
	}
	if stdout, _, _ := u.run("report", "--format", "json"); !strings.Contains(strings.ReplaceAll(stdout, " ", ""), `"cost_usd":null`) {
		t.Errorf("the report has a price: %s", stdout)
	}
}

func TestAModelMayAlwaysEndItsGoal(t *testing.T) {
	u := newGuardUser(t, "budgets: {day: 1}")
	r := u.spend(u.begin(".codex", 0, "one"), 0, 2)
	for tool, want := range map[string]string{"update_goal": "", "goalsupdate_goal": "", "create_goal": "deny", "mcp__crm__update_goal": "deny"} {
		input := fmt.Sprintf(`{"tool_name":%q,`, tool) + r.input("PreToolUse")[1:]
		if a, _ := u.hook(input); a.Tool.Decision != want {
			t.Errorf("%s gets %+v", tool, a)
		}
	}
}

func TestOnlyTheUserReleasesAHeldRequest(t *testing.T) {
	u := newGuardUser(t, "budgets: {day: 1}")
	r := u.spend(u.begin(".codex", 0, "one"), 0, 2)
	env := config.Env{Home: u.home, Getenv: func(name string) string { return u.vars[name] }}
	call := hookCall{app: &app{stdin: strings.NewReader(r.input("PreModelRequest")), env: env, now: func() time.Time { return u.now }}, agent: "codex"}
	if answer, err := call.answer(t.Context()); answer.Stop == "" {
		t.Fatalf("the request is not stopped: %v", err)
	}
	expect := func(after string, want bool) {
		if got := call.released(t.Context()); got != want {
			t.Errorf("after %s, released is %v", after, got)
		}
	}
	u.configure("budgets: {day: 1.5}")
	expect("too small a raise", false)
	u.now = u.now.AddDate(0, 0, 1)
	expect("midnight", false)
	u.configure("budgets: [")
	expect("a typo", false)
	u.configure("budgets: {day: 1.5}")
	u.succeed("guard", "pause")
	expect("a pause", true)
}

func TestARequestWithNoLogCountsOnceThoughTwoHooksReportIt(t *testing.T) {
	u := newGuardUser(t, "budgets: {session: 1}")
	for _, request := range []struct {
		fields   string
		millions int
	}{
		{`"thread_id":"top","request_id":"a"`, 1},
		{`"thread_id":"top","request_id":"b"`, 1},
		// Codex 0.164 names neither the thread nor the request.
		{`"turn_id":"t"`, 2},
		{`"turn_id":"t"`, 4},
		{`"turn_id":"t","agent_id":"child"`, 4},
		{`"transcript_path":"logged.jsonl"`, 100},
	} {
		for range 2 {
			u.hook(fmt.Sprintf(`{"hook_event_name":"PostModelRequest","session_id":"top","model":"one",%s,"token_usage":{"output_tokens":%d000000}}`,
				request.fields, request.millions))
		}
	}
	u.prompt(rollout{root: "top"}, "refused: This session's budget is spent: $12.00 of $1.00")
}

func TestASessionsBudgetCoversItsSubagentsOfAnyAge(t *testing.T) {
	u := newGuardUser(t, "budgets: {session: 10}")
	top := u.spend(u.begin(".codex", 60, "one"), 60, 3)
	u.spend(u.begin(".codex", 59, "one", top), 59, 2)
	other := u.spend(u.begin(".codex", 0, "one"), 0, 7)
	u.prompt(top, "allowed")
	child := u.spend(u.begin(".codex", 0, "one", top), 0, 5)
	u.prompt(top, "refused: This session's budget is spent: $10.00 of $10.00. To go on")
	u.write(top, u.now, `"turn_context","payload":{"model":"one"}`)
	u.prompt(child, "refused: This session's budget is spent: $10.00 of $10.00.")
	u.prompt(other, "allowed")
}

func TestAReserveStopsOnlyItsHomeAndOnlyUntilTheReset(t *testing.T) {
	u := newGuardUser(t, "budgets: {quota_reserve: 5}\nhomes: [~/.codex, ~/work]")
	own, work := u.begin(".codex", 0, "one"), u.begin("work", 0, "one")
	resetsAt := u.now.Add(time.Hour)
	u.reading(own, 90, resetsAt)
	u.prompt(own, "warned: The 5h window in codex is 90% used, with a reserve of 5%")
	u.reading(own, 94, resetsAt.Add(3*time.Second))
	u.prompt(own, "allowed")
	u.reading(own, 95, resetsAt)
	u.prompt(own, "refused: The 5h window in codex is 95% used, which reaches the reserve of 5%; it resets in 1h (12:00).")
	u.prompt(work, "allowed")
	u.now = resetsAt
	u.prompt(own, "allowed")
}

func TestAnInheritedCodexHomeHidesNoOtherHomesSpend(t *testing.T) {
	u := newGuardUser(t, "budgets: {day: 9}\nhomes: [~/.codex, ~/work]")
	u.vars["CODEX_HOME"] = u.path("work")
	u.spend(u.begin(".codex", 0, "one"), 0, 4)
	u.spend(u.begin("work", 0, "one"), 0, 2)
	u.prompt(u.spend(u.begin("unlisted", 0, "one"), 0, 3), "refused: Today's budget is spent: $9.00 of")
}

func TestInALargeHomeGuardFindsWhatAStaleLedgerLacks(t *testing.T) {
	u := newGuardUser(t, "budgets: {month: 1}")
	u.now = u.now.AddDate(0, 0, -8)
	var old []rollout
	for i := range 320 {
		old = append(old, u.spend(u.begin(".codex", 40+i, "one"), 40+i, 1))
	}
	active := u.spend(u.spend(u.begin(".codex", 30, "one"), 30, 1), 0, 1)
	u.succeed("status")
	ledgerFile := u.path("state/codex-exporter/ledger.db")
	before, err := os.ReadFile(ledgerFile)
	u.must(err)

	u.now = u.now.AddDate(0, 0, 8)
	u.spend(active, 7, 2)
	u.spend(u.begin(".codex", 5, "one"), 5, 4)
	archived := u.spend(u.begin(".codex", 3, "one"), 3, 8)
	archive := u.path(".codex/archived_sessions")
	u.must(os.Mkdir(archive, 0o700))
	u.must(os.Rename(archived.path, filepath.Join(archive, filepath.Base(archived.path))))
	u.must(os.Chtimes(archive, u.now, u.now))
	fresh := u.begin(".codex", 0, "one")
	u.prompt(fresh, "refused: This month's budget is spent: $15.00 of")

	// An old log is not looked at until a hook has come from it.
	resumed := u.spend(old[200], 0, 9)
	u.prompt(fresh, "refused: This month's budget is spent: $15.00 of")
	u.prompt(resumed, "refused: This month's budget is spent: $24.00 of")
	u.prompt(fresh, "refused: This month's budget is spent: $24.00 of")

	if after, _ := os.ReadFile(ledgerFile); !bytes.Equal(before, after) {
		t.Error("guard wrote to the ledger")
	}
}

func TestGuardStoresNothingOfItsInput(t *testing.T) {
	u := newGuardUser(t, "budgets: {session: 10}")
	r := u.spend(u.begin(".codex", 3, "one"), 3, 9)
	u.prompt(r, "warned")
	files, _ := filepath.Glob(u.path("state/codex-exporter/*"))
	if len(files) == 0 {
		t.Fatal("the warning was not recorded")
	}
	for _, file := range files {
		text, _ := os.ReadFile(file)
		if all := file + string(text); strings.Contains(all, secret) || strings.Contains(all, r.root) {
			t.Errorf("%s holds %s", file, text)
		}
	}
}

func TestGuardFailsOpen(t *testing.T) {
	state := "state/codex-exporter/"
	for name, c := range map[string]struct {
		file, text, input, cause string
		args                     []string
	}{
		"config":     {file: "config.yaml", text: "budgets: {day: 1, dya: 2}", cause: "config.yaml:1"},
		"prices":     {file: "prices.yaml", text: "models: [", cause: "prices.yaml"},
		"ledger":     {file: state + "ledger.db", text: strings.Repeat("junk", 2000), cause: "ledger.db"},
		"empty":      {file: state + "ledger.db", cause: "ledger.db"},
		"pause":      {file: state + "guard-paused", text: "soon", cause: "guard resume"},
		"flag":       {args: []string{"--of-a-later-release"}, cause: "unknown flag"},
		"argument":   {args: []string{"instal"}, cause: "instal"},
		"agent":      {args: []string{"--for", "gemini"}, cause: "gemini"},
		"no input":   {input: " ", cause: "not a hook's JSON"},
		"cut input":  {input: `{"prompt":"` + secret, cause: "not a hook's JSON"},
		"wrong type": {input: `{"hook_event_name":"UserPromptSubmit","session_id":["` + secret + `"]}`, cause: "not a hook's JSON"},
	} {
		u := newGuardUser(t, "budgets: {day: 1}")
		r := u.spend(u.begin(".codex", 0, "one"), 0, 2)
		u.succeed("status")
		u.prompt(r, "refused")
		if c.file != "" {
			corpus.WriteFile(t, u.path(c.file), []byte(c.text))
		}
		for _, event := range []string{"UserPromptSubmit", "PreToolUse"} {
			answer, stderr := u.hook(cmp.Or(c.input, r.input(event)), c.args...)
			if answer != (guard.Answer{Message: answer.Message}) || !strings.Contains(stderr, c.cause) {
				t.Errorf("%s, %s: %+v after %s", name, event, answer, stderr)
			}
		}
	}
}
