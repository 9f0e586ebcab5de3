package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/mattn/go-runewidth"
	"github.com/tidwall/gjson"

	"github.com/codex-exporter/codex-exporter/internal/cli/status"
	"github.com/codex-exporter/codex-exporter/internal/config"
	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/query"
	"github.com/codex-exporter/codex-exporter/internal/testutil/corpus"
)

const tuiSession = "11d5a924-3246-4a4e-b4a5-afdc49c1a068"

// newQuotaCase has the home of a case of the group quota.
func newQuotaCase(t *testing.T, name string) (*guardUser, corpus.Case) {
	u, c := newGuardUser(t, ""), corpus.Get(t, "quota", name)
	for path, data := range c.Files {
		if rest, inHome := strings.CutPrefix(path, "home/"); inHome {
			corpus.WriteFile(t, u.path(rest), data)
		}
	}
	return u, c
}

// statusLine fails the test unless the exit status is 0.
func (u *guardUser) statusLine(input string, args ...string) string {
	u.t.Helper()
	var out, errs strings.Builder
	env := config.Env{Home: u.home, Getenv: func(name string) string { return u.vars[name] }}
	now := u.now
	a := &app{stdin: strings.NewReader(input), stdout: &out, stderr: &errs, env: env, now: func() time.Time { return now }}
	if status := a.run(u.t.Context(), append([]string{"statusline"}, args...)); status != 0 {
		u.t.Fatalf("statusline exits with %d: %s", status, &errs)
	}
	return out.String()
}

// replay makes the recorded calls of a status line, each at its time, and returns the lines.
func (u *guardUser) replay(c corpus.Case) (lines []string) {
	for call := range bytes.Lines(c.Files["statusline.jsonl"]) {
		u.now = time.UnixMilli(int64(1000 * gjson.GetBytes(call, "at").Float()))
		lines = append(lines, u.statusLine(gjson.GetBytes(call, "stdin").Raw))
	}
	return lines
}

func (u *guardUser) spooled() string {
	files, _ := filepath.Glob(u.path("state/codex-exporter/spool/*.jsonl"))
	var text []byte
	for _, file := range files {
		data, err := os.ReadFile(file)
		u.must(err)
		text = append(text, data...)
	}
	return string(text)
}

func TestTheQuotaCases(t *testing.T) {
	for _, c := range corpus.Cases(t, "quota") {
		var truth struct {
			Ask []struct {
				Args   []string
				Path   string
				Equals json.RawMessage
			}
		}
		if c.Files["truth.json"] == nil {
			continue
		}
		u, _ := newQuotaCase(t, c.Name)
		u.must(json.Unmarshal(c.Files["truth.json"], &truth))
		for _, ask := range truth.Ask {
			u.pick(strings.Join(ask.Args, " "), map[string]string{ask.Path: string(ask.Equals)})
		}
	}
	u, _ := newQuotaCase(t, "codex-quota-stray-low")
	u.pick("report window", map[string]string{"rows.#.used_ratio": "[0.96,0.85]"})
	u.pick("status", map[string]string{"homes.0.rate_limits.#.used_ratio": "[0.96,0.85]"})
	u, _ = newQuotaCase(t, "codex-quota-wrong-bucket")
	u.pick("report window", map[string]string{"rows.#.limit": `["codex"]`})
}

func TestAStatusLineGivesClaudeItsWindows(t *testing.T) {
	u, c := newQuotaCase(t, "claude-2.1.358-tui")
	before := u.output("report", "session", "--json")
	lines := u.replay(c)
	want := fmt.Sprintf("5h 0%% left (2h53m) | 7d 58%% left (3d23h) | session $%.2f | context 15%% | today $%.2[1]f\n", gjson.Get(before, "totals.cost_usd").Float())
	if last := lines[len(lines)-1]; last != want {
		t.Errorf("got %q", lines)
	}
	if after := u.output("report", "session", "--json"); after != before {
		t.Errorf("the readings changed the usage from\n%s to\n%s", before, after)
	}
	requests := gjson.Get(before, "totals.requests").Raw
	u.pick("status", map[string]string{"homes.#.home": `["claude"]`, "homes.0.rate_limits.#.[window,used_ratio]": `[["5h",1],["7d",0.418]]`})
	u.pick("report window", map[string]string{
		"rows.#.[home,window,used_ratio,requests]": fmt.Sprintf(`[["claude","5h",1,%s],["claude","7d",0.418,%[1]s]]`, requests),
	})
	if gauges := u.output("report", "--format", "prometheus"); !strings.Contains(gauges, `used_ratio{agent="claude",home="claude",limit="claude",window="7d"} 0.418`) {
		t.Errorf("no gauge in:\n%s", gauges)
	}
	if spool := u.spooled(); strings.Count(spool, "\n") != 4 || strings.Contains(spool, "acme") || strings.Contains(spool, "tour") {
		t.Errorf("the spool has:\n%s", spool)
	}
}

func TestEachClaudeHomeKeepsItsOwnQuota(t *testing.T) {
	u := newGuardUser(t, "agents: [claude]\nhomes: [{agent: claude, path: ~/work}, {agent: claude, path: ~/own}]")
	for days, home := range []string{"own", "work"} {
		corpus.WriteFile(t, u.path(home+"/projects/p/"+home+".jsonl"), fmt.Appendf(nil,
			`{"parentUuid":null,"type":"user","sessionId":%q,"timestamp":%q,"message":{"role":"user","content":"x"}}`+"\n", home, u.now.Format(time.RFC3339)))
		for percent := range 20 {
			u.now = u.now.Add(time.Second)
			u.statusLine(fmt.Sprintf(`{"session_id":%q,"rate_limits":{"seven_day":{"used_percentage":%d,"resets_at":%d}}}`,
				home, 50*days+percent, u.now.Truncate(time.Hour).AddDate(0, 0, 1+days).Unix()), "--", "true")
		}
	}
	u.pick("status", map[string]string{"homes.#.[home,rate_limits.0.used_ratio]": `[["own",0.19],["work",0.69]]`})
}

func TestAnIdleStatusLineStoresNothing(t *testing.T) {
	u, c := newQuotaCase(t, "claude-2.1.358-expire")
	lines := u.replay(c)
	if stored := strings.Count(u.spooled(), "\n"); stored != 2 || !strings.Contains(lines[len(lines)-1], "7d 58% left") {
		t.Errorf("%d readings of 2 responses are stored, and the lines are %q", stored, lines)
	}
	u, c = newQuotaCase(t, "claude-2.1.358-apikey")
	if u.replay(c); u.spooled() != "" {
		t.Error("an API key has a quota")
	}
}

func TestClaudesLogsAndStreamsShowItsQuota(t *testing.T) {
	u, c := newQuotaCase(t, "claude-2.1.358-stream")
	u.now = time.Unix(1798775800, 0)
	u.pick("status", map[string]string{"homes.0.rate_limits.#.[window,used_ratio]": `[["5h",1],["7d",1]]`})

	u = newGuardUser(t, "agents: [claude]")
	u.now = time.Unix(1798775800, 0)
	warning := bytes.Index(c.Files["stdout.jsonl"], []byte("allowed_warning"))
	end := warning + bytes.IndexByte(c.Files["stdout.jsonl"][warning:], '\n') + 1
	corpus.WriteFile(t, u.path(".claude/projects/p/capture.jsonl"), c.Files["stdout.jsonl"][:end])
	u.pick("status", map[string]string{"homes.0.rate_limits.#.used_ratio": `[0.92,0.416]`})
}

func TestAStatusLineOutlivesAnyFault(t *testing.T) {
	u := newGuardUser(t, "budgets: [")
	input := fmt.Sprintf(`{"session_id":"s","cost":"?","rate_limits":{"five_hour":{"used_percentage":30,"resets_at":%d}}}`, u.now.Add(time.Hour).Unix())
	if line := u.statusLine(input, "--no-such-flag"); !strings.HasPrefix(line, "5h 70% left (1h) | no costs") {
		t.Errorf("with a broken config: %q", line)
	}
	if runtime.GOOS != "windows" {
		if line := u.statusLine(input, "--", `printf '\033[1m'; cat; exit 3`); line != "\x1b[1m"+input {
			t.Errorf("the user's command printed %q", line)
		}
	}
	u.configure("")
	for _, input := range []string{"", "[", "null", `{"rate_limits":7}`, strings.Repeat("x", 3<<20)} {
		if line := u.statusLine(input, "--", "no-such-program", "x"); line != "today $0.00\n" {
			t.Errorf("after %.20q: %q", input, line)
		}
	}
}

func TestStatusShowsTheSessionThatAsks(t *testing.T) {
	u := newGuardUser(t, "budgets: {session: 10}")
	r := u.spend(u.begin(".codex", 0, "one"), 0, 3)
	u.spend(u.begin(".codex", 0, "one", r), 0, 1)
	u.spend(u.begin(".codex", 0, "one"), 0, 50)
	u.pick("status", map[string]string{"session": ""})
	u.vars["CODEX_THREAD_ID"] = r.root
	u.pick("status", map[string]string{"session.[cost_usd,budget_usd]": "[4,10]"})
	if text := u.output("status"); !strings.Contains(text, "has cost $4.00, 40% of its budget of $10.00.") {
		t.Errorf("the text is:\n%s", text)
	}
}

func TestARefusalByTheVendorReachesTheReserve(t *testing.T) {
	for reached, want := range map[string]string{
		`"spend_control_reached":true`:                                  `[["codex",0.4],["spend_control_reached",1]]`,
		`"rate_limit_reached_type":"workspace_member_credits_depleted"`: `[["codex",0.4],["workspace_member_credits_depleted",1]]`,
		`"rate_limit_reached_type":"rate_limit_reached"`:                `[["codex",1]]`,
	} {
		u := newGuardUser(t, "budgets: {quota_reserve: 5}")
		u.write(u.begin(".codex", 0, "one"), u.now, fmt.Sprintf(
			`"event_msg","payload":{"type":"token_count","rate_limits":{"primary":{"used_percent":40,"window_minutes":300,"resets_at":%d},%s}}`,
			u.now.Add(time.Hour).Unix(), reached))
		u.pick("status", map[string]string{"homes.0.rate_limits.#.[limit,used_ratio]": want, "limits_reached.0": `"budgets.quota_reserve"`})
		u.now = u.now.Add(time.Hour)
		u.pick("status", map[string]string{"limits_reached": "[]"})
	}
}

func TestAMergedAccountDoesNotDecideForGuard(t *testing.T) {
	for own, c := range map[int]struct {
		theirs int
		want   string
	}{99: {3, "refused"}, 3: {99, "allowed"}} {
		u, other := newGuardUser(t, "machine: here\nbudgets: {quota_reserve: 5}"), newGuardUser(t, "machine: there")
		r := u.begin(".codex", 0, "one")
		u.reading(r, own, u.now.Add(time.Hour))
		other.now = other.now.Add(time.Minute)
		theirs := other.begin(".codex", 0, "one")
		for more := range 3 {
			other.reading(theirs, c.theirs-2+more, u.now.Add(2*time.Hour))
		}
		other.succeed("status")
		other.succeed("ledger", "backup", other.path("copy.db"))
		u.succeed("ledger", "merge", other.path("copy.db"))
		u.now = other.now
		u.prompt(r, c.want)
	}
}

func TestTwoPlansFitALineAndAPane(t *testing.T) {
	now := time.Date(2026, 11, 11, 11, 0, 0, 0, time.UTC)
	home := func(agent string) query.Home {
		quota := func(window string, length time.Duration) query.Quota {
			return query.Quota{
				Limit: agent, Window: window, Length: length, Used: 0.25, ObservedAt: now, ResetsAt: now.Add(length / 2),
				RunsOutAt: now.Add(time.Hour), Spent: &query.Sum{Cost: 1234e9},
			}
		}
		stale := query.Quota{Limit: "codex_bengalfox", Window: "7d", ObservedAt: now.AddDate(0, 0, -280)}
		return query.Home{Agent: agent, Name: agent, Quotas: []query.Quota{quota("5h", 5*time.Hour), quota("7d", 168*time.Hour), stale}}
	}
	summary := &query.Summary{Now: now, Homes: []query.Home{home("claude"), home("codex")}}
	var line strings.Builder
	if err := status.Print(&line, summary, "line"); err != nil || line.String() != "claude: 5h 75%, 7d 75% left | codex: 5h 75%, 7d 75% left | today $0.00\n" {
		t.Errorf("got %q, %v", &line, err)
	}
	pane := status.Pane{Summary: summary, Sessions: []*query.ActiveSession{{
		Tree:    query.Tree{SessionID: count.SessionID{ID: tuiSession}, Project: strings.Repeat("界\x1b", 40), Sum: query.Sum{Cost: 1234e9, Last: now.UnixMilli()}},
		Context: 50, ContextWindow: 200,
	}}}
	for width := 1; width < 100; width++ {
		lines := pane.Lines(width, 50)
		for _, line := range lines {
			if runewidth.StringWidth(line) > width || strings.Contains(line, "\x1b") {
				t.Errorf("in %d columns: %q", width, line)
			}
		}
		if last := lines[len(lines)-1]; width >= 30 && !strings.HasSuffix(last, "$1,234.00      25%") {
			t.Errorf("in %d columns the session is %q", width, last)
		}
	}
	// Of 20 cells, 15 are left, and an even pace would have left 10.
	if got := pane.Lines(40, 50)[1]; got != "5h ██████████|████░░░░░  75% left  2h30m" {
		t.Errorf("got %q", got)
	}
}
