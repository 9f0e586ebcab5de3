package page_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/dustin/go-humanize"

	"github.com/codex-exporter/codex-exporter/e2e/internal/harness"
	"github.com/codex-exporter/codex-exporter/e2e/internal/known"
)

// answer has the fields of the commands' JSON that the pages show, at any depth.
type answer struct {
	Key, Kind, Cause, Window string
	Requests                 int64
	Cost                     *float64 `json:"cost_usd"`
	Used                     float64  `json:"used_ratio"`
	Left                     float64  `json:"left_ratio"`
	Unexplained              float64  `json:"unexplained_ratio"`
	Worth                    float64  `json:"usd_per_window"`
	Totals                   *answer
	Rows, Turns, Findings    []answer
	Homes, Sessions          []answer
	Subagents, Context       []answer
	Compactions              any      // A session has a list, and a turn a number.
	Miss                     string   `json:"cache_miss"`
	Limits                   []answer `json:"rate_limits"`
}

func ask(t *testing.T, env *harness.Env, args ...string) (a answer) {
	t.Helper()
	harness.Must(t, json.Unmarshal([]byte(env.RunExporter(append(args, "--format", "json")...)), &a))
	return a
}

func (a answer) price() string {
	switch {
	case a.Cost == nil:
		return "unpriced"
	case *a.Cost > 0 && *a.Cost < 0.005:
		return "<$0.01"
	}
	return usd(known.Sum{Cost: *a.Cost + 1e-10}) // Half a cent rounds up.
}

// costs checks that a list has the costs of some rows, and no more.
func (b *tab) costs(selector string, rows []answer) {
	b.t.Helper()
	var got, want []string
	for _, text := range b.texts(selector) {
		got = append(got, strings.NewReplacer("~", "", "+", "").Replace(text[strings.LastIndex(text, " ")+1:]))
	}
	for _, row := range rows {
		want = append(want, row.price())
	}
	if !slices.Equal(got, want) {
		b.t.Errorf("%s has the costs %q, want %q", selector, got, want)
	}
}

func TestLinksLeadFromATotalToItsCause(t *testing.T) {
	u := known.New(t, 1)
	url := u.StartExporter().URL
	since := "--since=" + u.Today.AddDate(0, 0, -29).Format(time.DateOnly)
	day := slices.MaxFunc(ask(t, u.Env, "report", "daily", since).Rows, func(a, b answer) int { return cmp.Compare(*a.Cost, *b.Cost) })
	sessions := ask(t, u.Env, "report", "session", "--since", day.Key, "--until", day.Key, "--sort", "cost").Rows
	session := ask(t, u.Env, "explain", sessions[0].Key)
	findings := ask(t, u.Env, "explain", since).Findings
	projects := ask(t, u.Env, "report", "project", since).Rows
	limit := ask(t, u.Env, "status").Homes[0].Limits[0]
	window := ask(t, u.Env, "report", "window", "--where", "window="+limit.Window, "--last", "1").Rows[0]
	if len(findings) == 0 || len(session.Turns) < 2 || window.Worth == 0 {
		t.Fatalf("the demo has too little to find: %v, %v, %v", findings, session.Turns, window)
	}

	page := open(t, url)
	for _, byMouse := range []bool{true, false} {
		follow, look := page.enter, func(string) {}
		if byMouse {
			follow, look = page.click, page.look
		}
		page.costs("#findings li > a > .ends", findings)
		follow(fmt.Sprintf(`.bars a[href$="until=%s"]`, day.Key))
		page.shows("#cost", day.price(), humanize.Comma(day.Requests)+" requests")
		page.costs("#sessions tbody tr", sessions[:min(len(sessions), 10)])
		look("day")

		follow("#sessions tbody a")
		page.shows("#cost", session.Totals.price())
		page.costs("#turns tbody tr", slices.SortedFunc(slices.Values(session.Turns), func(a, b answer) int { return cmp.Compare(*b.Cost, *a.Cost) }))
		page.costs("#subagents tbody tr", session.Subagents)
		page.costs("#findings .ends", session.Findings)
		page.shows("#context", "Peak")
		look("session")

		follow(".brand")
		page.shows(".quotas li:first-child", fmt.Sprintf("%s window %.0f%% left", limit.Window, math.Round(100*limit.Left)))
		follow(".quotas a")
		page.shows("#cost", window.price())
		page.shows("#worth", "~"+usd(known.Sum{Cost: window.Worth}))
		page.shows("#shares", fmt.Sprintf("Unexplained ~%.1f%%", 100*window.Unexplained), fmt.Sprintf("~%.1f%%", 100*window.Sessions[0].Used))
		page.costs("#shares tbody tr:has(a)", window.Sessions)
		look("window")
		follow("#shares tbody a")
		page.shows("#facts", window.Sessions[0].Key)
		follow(".brand")
	}

	page.click("#findings a")
	page.shows("#finding .figure", findings[0].price())
	page.look("finding")
	first := page.texts("#finding tbody td:last-child")[0]
	page.click("#finding tbody a")
	page.shows("#findings", first)

	page.do(chromedp.Navigate(url))
	page.click("#by-project .more")
	page.costs("#ranking tbody tr", projects)
	page.look("ranking")
	page.click("#ranking tbody a")
	page.shows("#filter", "project="+projects[0].Key)
	page.shows("#cost", projects[0].price())

	page.click("header nav a:last-child")
	page.shows(".series", window.price())
	page.look("windows")
	page.click(".series .more")
	page.shows("#filter", "window="+limit.Window)
	page.shows(".worth .bars li:last-child", usd(known.Sum{Cost: window.Worth}))
	page.look("worth")
}

func TestLinksAndTheFormNarrowTheOverview(t *testing.T) {
	u := known.New(t, 1)
	page := open(t, u.StartExporter().URL)
	page.click(`#spans a[href$="90d"]`)
	flags := []string{"--since", "90d"}
	for _, label := range []string{"branch", "project", "model"} {
		row := ask(t, u.Env, append([]string{"report", label, "--sort", "cost"}, flags...)...).Rows[0]
		page.click("#by-" + label + " li a")
		page.shows("#filter", label+"="+row.Key)
		page.shows("#cost", row.price(), humanize.Comma(row.Requests)+" request")
		flags = append(flags, "--where", label+"="+row.Key)
	}
	page.look("narrowed")

	page.tabTo(".custom summary")
	page.do(chromedp.KeyEvent(kb.Enter + kb.Tab + "60d" + kb.Tab + kb.Tab + "polling=false"))
	page.leave(chromedp.KeyEvent(kb.Enter))
	page.shows("h1", "Last 60 days")
	page.shows("#cost", ask(t, u.Env, append([]string{"report", "daily", "--where", "polling=false"}, flags...)...).Totals.price())
	for range 4 {
		page.click("#filter a")
	}
	page.shows("#cost", ask(t, u.Env, "report", "daily", "--since", "60d").Totals.price())

	page.do(chromedp.EmulateViewport(phone, 700))
	if least := eval[float64](page, `Math.min(...[...document.querySelectorAll(".bars a")].flatMap(a => [a.offsetWidth, a.offsetHeight]))`); least < 24 {
		t.Errorf("on a phone, a day is a target of %v pixels", least)
	}
}

func TestSessionChartMarksMissesAndCompactions(t *testing.T) {
	u := known.New(t, 1)
	url := u.StartExporter().URL
	for _, row := range ask(t, u.Env, "report", "session", "--sort", "cost").Rows {
		session := ask(t, u.Env, "explain", row.Key)
		misses := slices.DeleteFunc(session.Context, func(request answer) bool { return request.Miss == "none" })
		compactions := session.Compactions.([]any)
		if len(compactions) == 0 || len(misses) == 0 {
			continue
		}
		page := open(t, url+"/session/"+row.Key)
		marks := eval[[]int](page, `[".dot", ".cut"].map(mark => document.querySelectorAll("#context " + mark).length)`)
		if want := []int{len(misses), len(compactions)}; !slices.Equal(marks, want) {
			t.Errorf("the chart marks %v misses and compactions, want %v", marks, want)
		}
		page.shows("#turns", "cache miss", "compaction")
		page.look("compacted")
		return
	}
	t.Fatal("the demo has no session with a miss and a compaction")
}
