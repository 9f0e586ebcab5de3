package page_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/codex-exporter/codex-exporter/e2e/internal/harness"
)

// quotaLog writes a session whose requests cost $1 each at the test's prices, and come with a reading of the 5h window.
type quotaLog struct {
	id, plan string
	lines    strings.Builder
	output   int
}

func newQuotaLog(id, plan string, start time.Time) *quotaLog {
	l := &quotaLog{id: id, plan: plan}
	l.line(start, "session_meta", fmt.Sprintf(`{"id":%q,"cwd":"/shop"}`, id))
	return l
}

func (l *quotaLog) line(at time.Time, kind, payload string) {
	fmt.Fprintf(&l.lines, `{"timestamp":%q,"type":%q,"payload":%s}`+"\n", at.UTC().Format(time.RFC3339), kind, payload)
}

func (l *quotaLog) reading(at, reset time.Time, percent float64, info string) {
	l.line(at, "event_msg", fmt.Sprintf(`{"type":"token_count","info":%s,"rate_limits":{"limit_id":"codex","plan_type":%q,`+
		`"primary":{"used_percent":%v,"window_minutes":300,"resets_at":%d}}}`, info, l.plan, percent, reset.Unix()))
}

// fill adds a turn of 20 requests to the window that begins at start. Each takes some percent of it.
func (l *quotaLog) fill(start time.Time, percent float64) {
	l.line(start, "turn_context", fmt.Sprintf(`{"model":"ten","turn_id":"turn-%d"}`, start.Unix()))
	for i := 1; i <= 20; i++ {
		l.output += 100_000
		l.reading(start.Add(time.Duration(i)*time.Minute), start.Add(5*time.Hour), float64(i)*percent,
			fmt.Sprintf(`{"total_token_usage":{"output_tokens":%d},"last_token_usage":{"output_tokens":100000}}`, l.output))
	}
}

func serveLogs(t *testing.T, env *harness.Env, logs ...*quotaLog) (url string) {
	for _, l := range logs {
		harness.WriteFile(t, filepath.Join(env.CodexHome, "sessions", l.id+".jsonl"), l.lines.String())
	}
	return env.StartExporter("--prices", harness.WriteFile(t, filepath.Join(env.Home, "prices.yaml"), prices)).URL
}

func TestOldWindowsOfTwoPlans(t *testing.T) {
	first := time.Now().AddDate(0, 0, -100).Truncate(time.Hour)
	start := func(window int) time.Time { return first.Add(time.Duration(window) * 6 * time.Hour) }
	pro, plus := newQuotaLog("on-pro", "pro", first), newQuotaLog("on-plus", "plus", start(7))
	for window := range 7 {
		pro.fill(start(window), 1) // 100% is worth $100.
	}
	plus.fill(start(7), 4) // 100% is worth $25.
	plus.fill(start(8), 4)
	plus.reading(start(9).Add(time.Hour), start(9).Add(5*time.Hour), 41.5, "null")
	page := open(t, serveLogs(t, harness.NewEnv(t), pro, plus))

	// An empty span leads to one that holds the windows.
	page.click("header nav a:last-child")
	page.shows("#empty", "No quota window in this span", "The latest reading is of")
	page.click("#empty a")
	page.click(".brand")
	page.click("#limits .more")

	// Each plan is a series, with a conclusion of its own.
	page.shows(".series h2", "plus plan", "pro plan")
	want := []string{
		"The newest is worth ~$25.00, +0% against the usual ~$25.00 of",
		"The newest is worth ~$100.00, +0% against the usual ~$100.00 of 6 earlier windows.",
	}
	if got := page.texts(".conclusion"); !slices.EqualFunc(got, want, strings.HasPrefix) {
		t.Errorf("the conclusions are %q, want %q", got, want)
	}
	if ticks := page.texts(".series:nth-of-type(3) .tick"); len(ticks) == 0 || len(slices.Compact(slices.Clone(ticks))) != len(ticks) {
		t.Errorf("the axis has the dates %q", ticks)
	}

	// The newest window was filled elsewhere.
	page.click(".series tbody a")
	page.shows("#shares", "All of the 41.5% was used elsewhere")
	page.hides("#shares table")
	page.click("#facts li:last-child a")
	page.shows(".series h2", "plus plan", "pro plan")
	page.click(".series .more:not([download])")
	if rows := page.texts(".series tbody tr"); len(rows) != 7 {
		t.Errorf("the pro plan has the windows %q, want 7", rows)
	}

	// The session began six windows earlier, and has cost $140 in all.
	page.click(".series tbody a")
	page.click("#shares tbody a")
	page.shows("#cost", "$20.00")
	if turns := page.texts("#turns tbody tr"); len(turns) != 1 {
		t.Errorf("the session's turns in the window are %q, want one", turns)
	}
}

func TestLimitsOfBothAgentsAreMarkedAndFollowTheConfig(t *testing.T) {
	env := harness.NewEnv(t)
	config := harness.WriteFile(t, filepath.Join(env.Vars["XDG_CONFIG_HOME"], "codex-exporter", "config.yaml"), "budgets: {month: 500}\n")
	harness.WriteFile(t, filepath.Join(env.Home, ".claude", "projects", "blog", "b.jsonl"), fmt.Sprintf(
		`{"type":"user","sessionId":"b","cwd":"/blog","timestamp":%q,"message":{"role":"user","content":"x"}}`+"\n", time.Now().UTC().Format(time.RFC3339)))
	statusLine := env.Command(harness.Binary(t, "codex-exporter"), "statusline")
	statusLine.Stdin = strings.NewReader(fmt.Sprintf(
		`{"session_id":"b","rate_limits":{"seven_day":{"used_percentage":30,"resets_at":%d}}}`, time.Now().Add(48*time.Hour).Unix()))
	harness.Run(t, statusLine)
	start := time.Now().Add(-20 * time.Minute)
	log := newQuotaLog("busy", "pro", start)
	log.fill(start, 3.125) // It uses 62.5%.
	page := open(t, serveLogs(t, env, log))
	page.await("#limits", "codex", "5h window", "claude", "7d window 70% left")
	page.shows("#month", "of $500")
	page.hides("#limits .meter.bad, #warnings .grave")

	harness.WriteFile(t, config, "budgets: {month: 700, session: 15, quota_reserve: 40}\n")
	page.await("#month", "of $700")
	page.shows("#warnings", "Limit reached (budgets.quota_reserve)", "reaches the reserve of 40%", "Limit reached (budgets.session)", "$20.00 of $15.00")
	page.shows("#limits li:has(.meter.bad)", "5h window", "The reserve of 40% is reached")
	page.look("limits")
	page.click("#limits li:has(.meter.bad) a")
	page.shows("#used", "62.5% 37.5% left")
	page.click("#shares tbody a")
	page.shows("#warnings", "The budget of session busy is spent")
	page.do(chromedp.Navigate(eval[string](page, "location.origin") + "/windows"))
	page.shows(".series h2", "7d window claude", "5h window codex")
}
