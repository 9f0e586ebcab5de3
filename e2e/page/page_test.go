package page_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"net"
	"net/http"
	"net/http/httptest"
	neturl "net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/dustin/go-humanize"

	"github.com/codex-exporter/codex-exporter/e2e/internal/harness"
	"github.com/codex-exporter/codex-exporter/e2e/internal/known"
	"github.com/codex-exporter/codex-exporter/internal/source/synth"
)

func usd(sum known.Sum) string { return "$" + humanize.FormatFloat("#,###.##", sum.Cost) }

func TestPageShowsTheKnownTotalsAndFollowsThem(t *testing.T) {
	u := known.New(t, 1)
	harness.WriteFile(t, filepath.Join(u.CodexHome, "sessions", "damaged.jsonl"), cutLine)
	exporter := u.StartExporter()
	page := open(t, exporter.URL)

	first := u.Today.AddDate(0, 0, -29)
	page.shows("#today", usd(u.Since(u.Today))+"+", fmt.Sprintf("At least %.0f%% of $100", 100*u.Since(u.Today).Cost/known.DayBudget))
	page.shows("#week", usd(u.Since(u.Week)), humanize.Commaf(u.Since(u.Week).Requests)+" requests")
	page.hides("#week .budget")
	page.shows("#month", usd(u.Since(u.Month)), "of $2,000")
	page.shows("#total", "~"+usd(u.Since(first)))
	page.shows(".legend", "gpt-6.2-sol "+usd(u.By(first, func(r synth.Request) string { return r.Model })["gpt-6.2-sol"]))
	page.shows("#limits", "pro plan", "412.50 credits", "Resets in")
	page.shows("#warnings", synth.UnpricedModel, "Model assumed", "1 line of damaged.jsonl")
	page.hides("#demo, #empty, #tabs")
	for project, sum := range u.By(first, func(r synth.Request) string { return r.Project }) {
		page.shows("#by-project", project+" "+usd(sum))
	}
	roots := u.By(first, func(r synth.Request) string { return r.Root })
	dearest := slices.MaxFunc(slices.Collect(maps.Keys(roots)), func(a, b string) int { return cmp.Compare(roots[a].Cost, roots[b].Cost) })
	page.shows("#sessions tbody tr:first-child", dearest[len(dearest)-8:], usd(roots[dearest]))

	days := u.By(first, func(r synth.Request) string { return r.Time.In(first.Location()).Format(time.DateOnly) })
	heights := eval[[]float64](page, `[...document.querySelectorAll(".bars li")].map(e => e.querySelector(".stack")?.getBoundingClientRect().height ?? 0)`)
	if len(heights) != 30 {
		t.Fatalf("the chart has %d bars, want 30", len(heights))
	}
	pixelsPerUSD := heights[29] / u.Since(u.Today).Cost
	for i, height := range heights {
		day := first.AddDate(0, 0, i).Format(time.DateOnly)
		if want := days[day].Cost * pixelsPerUSD; math.Abs(height-want) > 1 {
			t.Errorf("the bar of %s is %.1f pixels high, want %.1f", day, height, want)
		}
	}
	page.hover(".bars li:last-child a")
	page.await(".tip", u.Today.Format("Mon 2 Jan")+" "+usd(u.Since(u.Today)))

	// A refresh keeps what the reader has selected and typed, and where they are.
	page.tabTo(".custom summary")
	page.do(chromedp.KeyEvent(kb.Enter + kb.Tab + "typed"))
	selected := eval[string](page, `scrollTo(0, 400); getSelection().selectAllChildren(document.querySelector("#sessions h2")); String(getSelection())`)
	const reader = `[String(getSelection()), document.querySelector(".custom[open] input").value, String(scrollY)]`
	harness.Must(t, u.Demo.Step(time.Now()))
	page.await("#today", humanize.Commaf(u.Since(u.Today).Requests)+" requests", usd(u.Since(u.Today)))
	if got := eval[[]string](page, reader); !slices.Equal(got, []string{selected, "typed", "400"}) {
		t.Errorf("after a refresh, the selection, the field and the scroll position are %q", got)
	}

	exporter.Stop()
	page.await("#offline", "does not answer")
	if top := eval[float64](page, `document.querySelector("#offline").getBoundingClientRect().top`); top != 0 {
		t.Errorf("scrolled down, the notice is at %v", top)
	}
	endScan := serveFirstScan(t, exporter.Addr)
	page.await("#offline", "has restarted")
	page.shows("#today", usd(u.Since(u.Today)))
	endScan()
	u.StartExporterAt(exporter.Addr)
	page.await("body:not(.offline) #today", usd(u.Since(u.Today)))
	if got := eval[[]string](page, reader); got[2] != "400" {
		t.Errorf("after a restart, the scroll position is %s", got[2])
	}
}

// serveFirstScan stands in for an exporter whose first scan goes on, which a real one does too briefly.
func serveFirstScan(t *testing.T, addr string) (stop func()) {
	listener, err := net.Listen("tcp", addr)
	harness.Must(t, err)
	starting := harness.ReadFile(t, harness.Root(t, "internal", "serve", "web", "templates", "starting.html"))
	server := httptest.Server{Listener: listener, Config: &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, starting)
	})}}
	server.Start()
	return server.Close
}

func TestPageSaysWhenItIsBehind(t *testing.T) {
	env := harness.NewEnv(t)
	loop := filepath.Join(env.CodexHome, "sessions", "loop.jsonl")
	harness.Must(t, os.MkdirAll(filepath.Dir(loop), 0o755))
	harness.Must(t, os.Symlink(loop, loop)) // Not even root can read that.
	exporter := env.StartExporter()
	harness.WriteFile(t, filepath.Join(env.Vars["XDG_CONFIG_HOME"], "codex-exporter", "config.yaml"), "budget: 1\n")
	exporter.Signal(syscall.SIGHUP)
	page := open(t, exporter.URL)
	page.await("#warnings", "settings were refused")
	page.do(chromedp.Reload())
	page.shows("#warnings", "Some logs cannot be read")
	harness.Must(t, os.Remove(loop))
	page.await("#warnings li:only-child", "settings were refused")
}

func TestPageWithNoUsage(t *testing.T) {
	env := harness.NewEnv(t)
	delete(env.Vars, "CODEX_HOME") // A home that was named gets a warning.
	page := open(t, env.StartExporter().URL)
	page.shows("#empty", "No usage", env.CodexHome+" no such folder", "doctor")
	page.hides("#chart, #limits, #sessions, #periods, #warnings")
	page.look("empty")
	page.click("header nav a:last-child")
	page.shows("#empty", "No quota window")
	page.look("empty-windows")

	page.click(".brand")
	harness.WriteFile(t, filepath.Join(env.CodexHome, "sessions", "first.jsonl"), rollout(t, "shop", "gpt-5.5"))
	page.await("#today", "1 request")
}

// rollout is a session of one request with 1,000,000 output tokens, in which every name is text.
func rollout(t *testing.T, text, model string) string {
	quote := func(s string) string {
		quoted, err := json.Marshal(s)
		harness.Must(t, err)
		return string(quoted)
	}
	return strings.NewReplacer("NOW", quote(time.Now().UTC().Format(time.RFC3339)), "TEXT", quote(text), "MODEL", quote(model),
		"RESET", fmt.Sprint(time.Now().Add(time.Hour).Unix()), "TOKENS", `{"input_tokens":0,"output_tokens":1000000}`).Replace(
		`{"timestamp":NOW,"type":"session_meta","payload":{"id":TEXT,"cwd":TEXT}}
{"timestamp":NOW,"type":"turn_context","payload":{"model":MODEL}}
{"timestamp":NOW,"type":"event_msg","payload":{"type":"token_count","info":{"total_token_usage":TOKENS,"last_token_usage":TOKENS},` +
			`"rate_limits":{"limit_id":TEXT,"plan_type":TEXT,"primary":{"used_percent":95,"window_minutes":300,"resets_at":RESET},"secondary":null}}}
`)
}

func TestMarkupInNamesStaysText(t *testing.T) {
	const markup = `"><img src=x onerror=alert(1)><script>alert(2)`
	env := harness.NewEnv(t)
	harness.WriteFile(t, filepath.Join(env.CodexHome, "sessions", "markup.jsonl"), rollout(t, markup, markup))
	harness.WriteFile(t, filepath.Join(env.CodexHome, "sessions", "long.jsonl"), rollout(t, strings.Repeat("W", 128), strings.Repeat("M", 128)))
	url := env.StartExporter().URL
	page := open(t, url)
	isText := func(selectors ...string) {
		t.Helper()
		for _, selector := range selectors {
			page.shows(selector, markup)
		}
		if n := eval[int](page, `document.querySelectorAll("main img, main script, [onerror]").length`); n != 0 {
			t.Errorf("a name made %d elements", n)
		}
	}
	isText("#by-project", "#sessions", ".legend", "#limits", "#warnings")
	page.shows("#today .figure", "unpriced")
	page.shows("#chart", "2M")
	page.look("markup")
	for link, selector := range map[string]string{
		`#by-project a[href*="onerror"]`: "#filter", `#sessions a[href*="onerror"]`: "#facts", `#limits a[href*="onerror"]`: "h1", "#by-model .more": "#ranking",
	} {
		page.do(chromedp.Navigate(url))
		page.click(link)
		isText(selector)
	}
	page.do(chromedp.Navigate(url + "/?since=" + neturl.QueryEscape(markup)))
	page.shows("#cause", "<img src=x")
	isText()
	page.look("error")
}

// prices has a model at $10 a million output tokens, and one at $3.
const prices = `models:
  ten: {input_cost_per_mtoken: 1, output_cost_per_mtoken: 10}
  three: {input_cost_per_mtoken: 1, output_cost_per_mtoken: 3}
`

func TestUnpricedUsageNeverLooksFree(t *testing.T) {
	env := harness.NewEnv(t)
	env.Vars["CODEX_EXPORTER_BUDGETS_DAY"] = "20"
	local := strings.NewReplacer("1000000", "9600000").Replace(rollout(t, "a-long-name-for-a-project-that-ends-in-one", "local"))
	paid := strings.NewReplacer("1000000", "400000").Replace(rollout(t, "a-long-name-for-a-project-that-ends-in-two", "ten"))
	harness.WriteFile(t, filepath.Join(env.CodexHome, "sessions", "local.jsonl"), local)
	harness.WriteFile(t, filepath.Join(env.CodexHome, "sessions", "paid.jsonl"), paid)
	page := open(t, env.StartExporter("--prices", harness.WriteFile(t, filepath.Join(env.Home, "prices.yaml"), prices)).URL)
	page.shows("#today", "$4.00+", "At least 20% of $20", "at most $16.00 left")
	page.shows("#warnings", "96% of all", "no price for local", "codex-exporter prices")
	page.shows("#by-model li:first-child", "local", "unpriced")
	page.shows("#chart [aria-current]", "Tokens")
	page.shows(".legend", "local 9.6M · unpriced")
	page.shows("#today:has(.meter.open)", "At least")
	page.look("unpriced")
	page.click("#chart nav a")
	page.shows(".legend", "has unpriced usage")
	if len(page.texts(".bars li:last-child .cap")) != 1 {
		t.Error("today's bar has no mark of unpriced usage")
	}

	page.do(chromedp.EmulateViewport(phone, 700))
	page.shows("#sessions", "ends-in-one s-in-one", "ends-in-two s-in-two")
	if !eval[bool](page, `document.querySelector("#warnings").offsetTop < document.querySelector("#periods").offsetTop`) {
		t.Error("on a phone, the warnings lie below the figures")
	}
	page.click(`#sessions a[href$="one"]`)
	page.shows("#cost", "unpriced")
	page.shows("#warnings", "The cost of all 9.6M tokens is unknown")
	page.look("unpriced-session")
	page.click(".brand")
	page.click(".quotas a")
	page.shows("#used", "95% 5% left")
	page.shows("#worth", "Too few")
	page.look("unpriced-window")
}

func TestFiveHomesHaveTheirOwnReadings(t *testing.T) {
	env := harness.NewEnv(t)
	var flags []string
	for i, name := range []string{"work", "private", "ci", "laptop", "old"} {
		home := filepath.Join(env.Home, name)
		_, err := synth.NewDemo(home, synth.Options{Seed: uint64(i), End: time.Now().Add(-time.Duration(i*i) * 6 * time.Hour)})
		harness.Must(t, err)
		flags = append(flags, "--codex-home", home)
	}
	page := open(t, env.StartExporter(append(flags, "--codex-home", filepath.Join(env.Home, "mistyped"))...).URL)
	page.shows("#warnings", "no folder at "+filepath.Join(env.Home, "mistyped"))
	for _, home := range page.texts("#limits .home") {
		if strings.HasPrefix(home, "old") != strings.Contains(home, "Read 4d ago") {
			t.Errorf("only the home old was read 4 days ago: %s", home)
		}
	}
	page.shows("#limits .home:first-child", "work")
	page.shows("#by-home", "work", "private", "ci", "laptop", "old")
	page.look("homes")
	page.click("#limits .more")
	page.shows(".series h2", "window work", "window old")
	page.look("homes-windows")
}

func TestPageSplitsByAgent(t *testing.T) {
	env := harness.NewEnv(t)
	harness.WriteFile(t, filepath.Join(env.CodexHome, "sessions", "a.jsonl"), rollout(t, "shop", "ten"))
	harness.WriteFile(t, filepath.Join(env.Home, ".claude", "projects", "blog", "b.jsonl"), fmt.Sprintf(
		`{"type":"assistant","sessionId":"b","cwd":"/blog","timestamp":%q,"requestId":"req_1","message":{"id":"msg_1","role":"assistant",`+
			`"model":"three","stop_reason":null,"content":[],"usage":{"input_tokens":0,"output_tokens":1000000}}}`+"\n", time.Now().UTC().Format(time.RFC3339)))
	page := open(t, env.StartExporter("--agents", "codex,claude", "--prices", harness.WriteFile(t, filepath.Join(env.Home, "prices.yaml"), prices)).URL)
	page.shows("#total", "$13.00")
	page.shows("#by-agent", "codex $10.00 claude $3.00")

	page.click(`#tabs a[href$="claude"]`)
	page.shows("#tabs [aria-current]", "claude")
	page.shows("#cost", "$3.00")
	page.shows("#warnings", "the logs lack the full output count of 1 request")
	page.hides("#limits")
	if got := page.texts("#by-project li"); !slices.Equal(got, []string{"blog $3.00+"}) {
		t.Errorf("Claude Code's projects are %q", got)
	}
	page.look("claude")
	page.click(`#tabs a[href$="codex"]`)
	page.hides("#warnings")
}

func TestDemoIsMarkedKeepsMovingAndLeavesNothing(t *testing.T) {
	env := harness.NewEnv(t)
	env.Vars["TMPDIR"] = t.TempDir()
	harness.WriteFile(t, filepath.Join(env.CodexHome, "sessions", "mine.jsonl"), rollout(t, "my-own-project", "gpt-5.5"))
	exporter := env.StartExporter("--demo")
	page := open(t, exporter.URL)
	page.shows("#demo", "made-up")
	page.shows("#month", "of $")
	page.shows("#limits", "5h window", "7d window")
	page.hides("#warnings .command")
	page.look("demo")

	before := page.texts("#today")[0]
	harness.Eventually(t, func() error {
		if page.texts("#today")[0] == before {
			return fmt.Errorf("today is still %s", before)
		}
		return nil
	})
	if metrics := exporter.Scrape(); strings.Contains(metrics, "my-own-project") || !strings.Contains(metrics, `home="demo"`) {
		t.Error(`the demo's metrics must have home="demo", and no real usage`)
	}
	if code := exporter.Stop(); code != 0 {
		t.Errorf("the demo ended with status %d", code)
	}
	for _, folder := range []string{env.Vars["TMPDIR"], env.Vars["XDG_STATE_HOME"]} {
		if left, _ := os.ReadDir(folder); len(left) > 0 {
			t.Errorf("the demo left %v in %s", left, folder)
		}
	}
}

func TestOnlyScrapersMayUseAForeignName(t *testing.T) {
	env := harness.NewEnv(t)
	env.Vars["CODEX_EXPORTER_WEB_ALLOWED_HOSTS"] = "usage.example"
	exporter := env.StartExporter()
	for _, c := range []struct {
		host, path string
		want       int
	}{
		{"localhost:19464", "/", http.StatusOK},
		{"usage.example", "/", http.StatusOK},
		{"other.example", "/", http.StatusForbidden},
		{"other.example", "/metrics", http.StatusOK},
		{"other.example", "/-/ready", http.StatusOK},
		{"localhost", "/nothing", http.StatusNotFound},
	} {
		request, err := http.NewRequest(http.MethodGet, exporter.URL+c.path, nil)
		harness.Must(t, err)
		request.Host = c.host
		response, err := http.DefaultClient.Do(request)
		harness.Must(t, err)
		response.Body.Close()
		if response.StatusCode != c.want {
			t.Errorf("%s as %s: status %d, want %d", c.path, c.host, response.StatusCode, c.want)
		}
	}
	foreign := strings.Replace(exporter.URL, "127.0.0.1", foreignName, 1)
	page := open(t, foreign)
	for _, path := range []string{"/", "/metrics", "/-/ready", "/session/1"} {
		page.do(chromedp.Navigate(foreign + path))
		page.shows("body", "not served under the name")
	}
}
