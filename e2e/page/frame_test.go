package page_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/codex-exporter/codex-exporter/e2e/internal/harness"
)

// serveTwoProjects serves shop at $10 and blog at $3.
func serveTwoProjects(t *testing.T, env *harness.Env) *harness.Exporter {
	harness.WriteFile(t, filepath.Join(env.CodexHome, "sessions", "a.jsonl"), rollout(t, "shop", "ten"))
	harness.WriteFile(t, filepath.Join(env.CodexHome, "sessions", "b.jsonl"), rollout(t, "blog", "three"))
	return env.StartExporter("--prices", harness.WriteFile(t, filepath.Join(env.Home, "prices.yaml"), prices))
}

func TestRefreshKeepsThePlaceAndOutlivesAStall(t *testing.T) {
	env := harness.NewEnv(t)
	exporter := serveTwoProjects(t, env)
	page := open(t, exporter.URL)
	page.tabTo("#by-project li:last-child a")
	eval[bool](page, `getSelection().selectAllChildren(document.querySelector("#sessions tbody tr:last-child code")); true`)
	dearer := rollout(t, "blog", "ten")
	dearer = strings.NewReplacer(`"id":"blog"`, `"id":"later"`, "1000000", "2000000").Replace(dearer)
	harness.WriteFile(t, filepath.Join(env.CodexHome, "sessions", "c.jsonl"), dearer)
	page.await("#by-project li:first-child", "blog", "$23.00")
	page.shows("#by-project a:focus", "blog")
	if got := eval[string](page, `String(getSelection())`); got != "blog" {
		t.Errorf("the selected id has become %q", got)
	}

	// The server stands still, and the page's clock runs on until the request times out.
	exporter.Signal(syscall.SIGSTOP)
	eval[bool](page, `{
		const timeout = AbortSignal.timeout, now = Date.now, later = setTimeout, stall = new AbortController();
		window.pauses = [];
		window.setTimeout = (step, pause) => (pauses.push(pause), later(step, pause));
		AbortSignal.timeout = () => stall.signal;
		refresh();
		AbortSignal.timeout = timeout;
		Date.now = () => now() + 25000;
		stall.abort();
		true}`)
	page.await("#offline", "does not answer")
	if pauses := eval[[]int](page, "pauses"); len(pauses) == 0 || slices.Max(pauses) > 5000 {
		t.Errorf("after a stall, the page waits %v ms", pauses)
	}
	exporter.Signal(syscall.SIGCONT)
	page.await("body:not(.offline) #by-project", "blog")
}

func TestFrameHelpsTheReader(t *testing.T) {
	url := serveTwoProjects(t, harness.NewEnv(t)).URL
	page := open(t, url)
	page.do(chromedp.Navigate(url + "/?since=7d&where=project%3Dshop"))
	page.do(chromedp.KeyEvent(kb.Tab))
	page.shows(":focus", "Skip to the content")
	page.do(chromedp.KeyEvent(kb.Enter + kb.Tab))
	page.shows("main :focus", "project=shop")

	// A typo keeps the form, with all that it held.
	page.tabTo(".custom summary")
	page.do(chromedp.KeyEvent(kb.Enter + kb.Tab + kb.Tab + "tomorow"))
	page.leave(chromedp.KeyEvent(kb.Enter))
	page.shows("#cause", "tomorow")
	if got := eval[[]string](page, `[...document.querySelectorAll("#error input")].map(e => e.value)`); !slices.Equal(got, []string{"7d", "tomorow", "", "project=shop"}) {
		t.Errorf("the form holds %q", got)
	}
	page.tabTo(`#error [name="until"]`)
	page.do(chromedp.KeyEvent("today"))
	page.leave(chromedp.KeyEvent(kb.Enter))
	page.shows("#cost", "$10.00")

	page.do(chromedp.EmulateViewport(phone, 700))
	if least := eval[float64](page, `Math.min(...[...document.querySelectorAll(".tools nav a, .custom summary")].map(e => e.offsetHeight))`); least < 44 {
		t.Errorf("on a phone, a span's button is %v pixels high", least)
	}

	var titles []string
	for _, view := range []string{"/", "/?since=7d", "/?since=7d&where=model%3Dten", "/by/model", "/by/model?since=7d", "/windows", "/windows?since=", "/window?window=5h"} {
		page.do(chromedp.Navigate(url + view))
		title := eval[string](page, "document.title")
		if slices.Contains(titles, title) {
			t.Errorf("%s has the title of another view: %s", view, title)
		}
		titles = append(titles, title)
	}
}

func TestAWarningsCommandWorksAsCopied(t *testing.T) {
	env := harness.NewEnv(t)
	home := filepath.Join(env.Home, "Ann's logs")
	harness.WriteFile(t, filepath.Join(home, "sessions", "a.jsonl"), rollout(t, "shop", "gpt-5.5"))
	harness.WriteFile(t, filepath.Join(home, "sessions", "damaged.jsonl"), cutLine)
	env.Vars["CODEX_HOME"] = home
	state := filepath.Join(env.Home, "other state")
	page := open(t, env.StartExporter("--state-dir", state).URL)
	page.await("#warnings", "Skipped lines")

	// The user's shell has neither the exporter's variables nor its flags.
	delete(env.Vars, "CODEX_HOME")
	env.Vars["PATH"] = filepath.Dir(harness.Binary(t, "codex-exporter")) + string(os.PathListSeparator) + env.Vars["PATH"]
	command := page.texts("#warnings .command")[0]
	doctor := env.Start("sh", "-c", command)
	doctor.Wait()
	if got := doctor.Stdout(); !strings.Contains(got, "damaged.jsonl") || !strings.Contains(got, "other state") {
		t.Errorf("%s prints:\n%s%s", command, got, doctor.Stderr())
	}
}
