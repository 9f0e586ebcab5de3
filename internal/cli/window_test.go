package cli

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/testutil/corpus"
)

// newQuotaUser has worked on three days. Each request costs $1, and takes 10 points of 5 hours and 2 of a week.
func newQuotaUser(t *testing.T) *statusUser {
	u := newAsker(t)
	week := u.now.Add(48 * time.Hour)
	for day := range 3 {
		start := u.now.AddDate(0, 0, day-2).Add(-4 * time.Minute)
		r := newScriptedLog(fmt.Sprint("day", day), start, `"source":"cli"`)
		r.turn(fmt.Sprint("t", day), "big", "low")
		for n := 1; n <= 4; n++ {
			r.limits = fmt.Sprintf(`{"primary":{"used_percent":%d,"window_minutes":300,"resets_at":%d},"secondary":{"used_percent":%d,"window_minutes":10080,"resets_at":%d}}`,
				10*n, start.Add(5*time.Hour).Unix(), 2*(4*day+n), week.Unix())
			r.ask(100, 0)
		}
		r.save(u)
	}
	return u
}

func TestWindowsComeWholeHoweverTheyAreChosen(t *testing.T) {
	u := newQuotaUser(t)
	const short, long = `["5h",0.4,4,10]`, `["7d",0.24,12,50]`
	for flags, want := range map[string][]string{
		"":                           {short, short, short, long},
		"--last 2":                   {short, long},
		"--last 2 --where window=5h": {short, short},
		"--last 9":                   {short, short, short, long},
		"--since 2m":                 {short, long},
		"--until 2026-11-09T11:58Z":  {short, long},
		"--until 2026-11-01":         nil,
	} {
		u.pick("report window "+flags, map[string]string{"rows.#.[window,used_ratio,cost_usd,usd_per_window]": "[" + strings.Join(want, ",") + "]"})
	}
	u.pick("report window", map[string]string{
		"rows.3.sessions.#.used_ratio": "[0.08,0.08,0.08]", "rows.3.unexplained_ratio": "0", "totals.cost_usd": "12",
		"rows.2.[home,limit,starts_at,resets_at]": `["codex","codex","2026-11-11T11:56:00Z","2026-11-11T16:56:00Z"]`,
	})
	if text := u.output("report", "window"); !strings.Contains(text, "5h: the newest is worth ~$10.00, +0% against the usual ~$10.00 of 2 earlier windows.") {
		t.Errorf("the table is:\n%s", text)
	}
	const worth = `codex_usage_rate_limit_worth_usd{agent="codex",home="codex",limit="codex",window="7d"} 50` + "\n"
	if !strings.Contains(u.output("report", "--format", "prometheus"), worth) {
		t.Errorf("no %s", worth)
	}
}

func TestStatusPredictsOnlyFromRecentUse(t *testing.T) {
	u := newQuotaUser(t)
	// The last 3 minutes took 30 points and 6, so 60 last for 6 minutes and 76 for 38.
	u.expect("5h 60% left (4h56m), out in ~6m | 7d 76% left (2d), out in ~38m | today $4.00\n", "--format", "line")
	u.pick("status", map[string]string{"homes.0.rate_limits.#.cost_usd": "[4,12]", "homes.0.rate_limits.0.runs_out_at": `"2026-11-11T12:06:00Z"`})
	if text := u.output("status"); !strings.Contains(text, "in this window; at this pace it runs out in about 6m\n") {
		t.Errorf("the text is:\n%s", text)
	}
	u.now = u.now.Add(3 * time.Hour)
	u.expect("5h 60% left (1h56m) $4.00 | 7d 76% left (1d21h) $12.00 | today $4.00\n", "--format", "line")
}

func TestStatusAtALimitSaysHowToFindTheCause(t *testing.T) {
	u := newAsker(t)
	r := newScriptedLog("full", u.now.Add(-time.Hour), `"source":"cli"`)
	r.limits = fmt.Sprintf(`{"primary":{"used_percent":100,"window_minutes":300,"resets_at":%d}}`, u.now.Add(time.Hour).Unix())
	r.ask(100, 0)
	r.save(u)
	if text := u.output("status"); !strings.Contains(text, "report window") || strings.Contains(text, "runs out") {
		t.Errorf("the text is:\n%s", text)
	}
}

// The second account resumes the first one's session, which goes on naming the first.
func TestTwoAccountsInOneHomeHaveSeparateWindows(t *testing.T) {
	for name, want := range map[string]string{
		"0.135.0-chatgpt-accounts":     `[["5h",1,4],["5h",0.096,4],["7d",0.1305,4],["7d",0.024,4]]`,
		"0.177.3-chatgpt-accounts":     `[["5h",1,4],["5h",0.075,4],["7d",0.11,4],["7d",0.01875,4]]`,
		"0.177.3-chatgpt-accounts-sse": `[["5h",1,4],["5h",0.095,4],["7d",0.14675,4],["7d",0.02375,4]]`,
	} {
		u := newAsker(t)
		u.now = time.Date(2026, 12, 25, 16, 0, 0, 0, time.UTC)
		corpus.Get(t, "rollouts", name).WriteTo(t, filepath.Join(u.home, ".codex"))
		u.pick("report window", map[string]string{"rows.#.[window,used_ratio,requests]": want})
		u.pick("status", map[string]string{"homes.0.rate_limits.#.requests": "[4,4]"})
	}
}
