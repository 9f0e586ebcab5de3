package page_test

import (
	"io"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/codex-exporter/codex-exporter/e2e/internal/harness"
	"github.com/codex-exporter/codex-exporter/e2e/internal/known"
)

func TestASourceLeadsToItsSessionsAndTheirTurns(t *testing.T) {
	u := known.New(t, 1)
	url := u.StartExporter().URL
	page := open(t, url)
	page.do(chromedp.Navigate(url + "/?since=14d"))
	sources := ask(t, u.Env, "report", "context", "--since", "14d").Rows
	page.costs("#sources tbody tr:not(.within)", sources)
	page.shows("#changes", "Projects that moved most", "Models that moved most", "Sources that moved most")
	page.look("changes")

	page.click("#sources tbody td:last-child") // The cost is as good as the name.
	page.shows("#source .figure", sources[0].price())
	page.look("source")
	part := page.texts("#source tbody td:last-child")[0]
	page.click("#source tbody td:last-child")
	page.shows("#sources", part)
	if layers := len(page.texts("#sources tbody tr:not(.within)")); eval[int](page, `document.querySelectorAll("#context .layer").length`) < min(layers, 3) {
		t.Errorf("the chart is not stacked by the session's %d sources", layers)
	}
	page.do(chromedp.EmulateViewport(phone, 700))
	if width := eval[float64](page, `document.querySelector("#turns .meter i").getBoundingClientRect().width`); width < 40 {
		t.Errorf("on a phone, the dearest turn's bar is %v pixels long", width)
	}
}

func TestTheCauseOfACacheMissShowsWithoutHover(t *testing.T) {
	u := known.New(t, 1)
	url := u.StartExporter().URL
	page := open(t, url)
	page.do(chromedp.Navigate(url + "/finding/cache_miss-idle"))
	page.click("#finding tbody a")
	page.shows("#context .legend", "after a pause")
	page.shows("#turns", "cache miss after a pause")
}

func TestALongProjectWrapsNoModel(t *testing.T) {
	env := harness.NewEnv(t)
	harness.WriteFile(t, filepath.Join(env.CodexHome, "sessions", "long.jsonl"), rollout(t, strings.Repeat("long-name-", 12), "gpt-5.4-mini"))
	page := open(t, env.StartExporter().URL)
	page.shows("#sessions .model", "gpt-5.4-mini")
	if height := eval[float64](page, `document.querySelector("#sessions .model bdi").getBoundingClientRect().height`); height > 25 {
		t.Errorf("the model's name is %v pixels high", height)
	}
}

func TestDownloadsAreWhatReportPrints(t *testing.T) {
	u := known.New(t, 1)
	url := u.StartExporter().URL
	for path, view := range map[string]string{
		"/": "daily", "/by/day": "daily", "/by/session": "session", "/by/project": "project", "/by/context": "context", "/windows": "window",
	} {
		response, err := http.Get(url + path + "?format=csv&since=&where=agent%3Dcodex")
		harness.Must(t, err)
		got, err := io.ReadAll(response.Body)
		harness.Must(t, err)
		response.Body.Close()
		want := u.RunExporter("report", view, "--format", "csv", "--where", "agent=codex")
		if !slices.Equal(strings.Fields(string(got)), strings.Fields(want)) || strings.Count(want, "\n") < 2 {
			t.Errorf("%s is\n%.500s\nwant\n%.500s", path, got, want)
		}
	}
}
