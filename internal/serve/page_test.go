package serve

import (
	"html"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/ledger"
	"github.com/codex-exporter/codex-exporter/internal/source/synth"
)

// loopback is a listener that has only an address.
type loopback struct{ net.Listener }

func (loopback) Addr() net.Addr { return &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)} }

func ask(h http.Handler, path string) (status int, body string) {
	w := httptest.NewRecorder()
	h.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "http://localhost"+path, nil))
	return w.Code, w.Body.String()
}

// scannedServer has a home of some sessions, each of one request.
func scannedServer(t *testing.T, sessions int) (srv *Server, home string) {
	home = t.TempDir()
	for seed := range sessions {
		if err := synth.NewThread(uint64(seed), time.Now().Add(-time.Hour)).AppendTurn(home, 1); err != nil {
			t.Fatal(err)
		}
	}
	srv = newTestServer(t, home)
	rescan(t, srv)
	return srv, home
}

func rescan(t *testing.T, srv *Server) {
	if err := srv.Scan(t.Context()); err != nil {
		t.Fatal(err)
	}
}

func TestEachAddressGetsItsPageOrItsCause(t *testing.T) {
	srv, _ := scannedServer(t, 101)
	for path, want := range map[string]struct {
		status int
		text   string
	}{
		"/?since=soon":                        {400, `Since is "soon"; it must be a date`},
		"/?since=today&until=2020-01":         {400, "is after until 2020-01"},
		"/?where=colour%3Dred":                {400, `is "colour"; it must be one of agent,`},
		"/?where=model":                       {400, "LABEL=VALUE"},
		"/?agent=Claude":                      {400, `Agent is "Claude"; it must be one of codex, `},
		"/?where=agent%3DClaude":              {400, `Agent is "Claude"`},
		"/?in=euros":                          {400, "cost or tokens"},
		"/?since=%zz":                         {400, "URL escape"},
		"/?where=project%3Dnone":              {200, "No usage matches this filter"},
		"/?where=session%3D0":                 {404, "give more of one"},
		"/?since=0001-01-02&until=9999-12-30": {200, "All 101"},
		"/by/colour":                          {404, `is "colour"`},
		"/by/session":                         {200, "1–100 of 101"},
		"/by/session?page=2":                  {200, "101–101 of 101"},
		"/by/session?page=3":                  {404, "from 1 to 2"},
		"/finding/luck":                       {404, "cache_miss-idle"},
		"/finding/polling?until=2020-01":      {200, "None in this span"},
		"/session/":                           {404, "names no session"},
		"/session/%3Cb%3E":                    {404, `starts or ends with "<b>"`},
		"/session/0":                          {404, `id="matches"`},
		"/windows?where=model%3Da":            {400, "For windows"},
		"/window":                             {400, "such as 5h"},
		"/window?window=5h&at=then":           {400, `At is "then"`},
		"/window?window=5h&at=2020-01":        {404, "no such 5h window"},
		"/nothing":                            {404, "no page at /nothing"},
	} {
		status, body := ask(srv.pages(false), path)
		if _, content, _ := strings.Cut(body, "<main "); status != want.status || !strings.Contains(html.UnescapeString(content), want.text) {
			t.Errorf("%s: status %d, want %d and %q in %.600s", path, status, want.status, want.text, content)
		}
		if strings.Contains(body, "<b>&") || strings.Contains(body, "$0.00") {
			t.Errorf("%s shows markup, or a cost of nothing", path)
		}
	}
}

func TestWarningsComeAndGoWithTheirCause(t *testing.T) {
	srv, home := scannedServer(t, 1)
	expect := func(path, text string, want bool) {
		t.Helper()
		if _, body := ask(srv.pages(false), path); strings.Contains(body, text) != want {
			t.Errorf("%s: %q is shown: %t", path, text, !want)
		}
	}
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		rescan(t, srv)
	}
	damaged := filepath.Join(home, "sessions", "damaged.jsonl")
	must(os.WriteFile(damaged, []byte(`{"timestamp":"2026-01-01T00:00:00Z","type":"event_msg","payload":{"type":"token_count","info":{"total`+"\n"), 0o600))
	expect("/", "1 line of damaged.jsonl", true)
	expect("/?agent=claude", "Skipped lines", false)
	must(os.Chtimes(damaged, time.Time{}, time.Now().AddDate(0, 0, -40)))
	expect("/", "Skipped lines", false)
	expect("/?since=90d", "1 line of damaged.jsonl", true)
	must(os.Remove(damaged))
	expect("/?since=90d", "Skipped lines", false)

	expect("/", "A home is missing", false)
	must(os.RemoveAll(home))
	expect("/", "There is no folder at "+home, true)
	expect("/", "Its history is kept", true)
	expect("/?agent=claude", "A home is missing", false)
}

func TestTitlesShowOnlyIfAskedFor(t *testing.T) {
	srv, home := scannedServer(t, 1)
	_, overview := ask(srv.pages(false), "/")
	id := regexp.MustCompile(`/session/([^"]+)`).FindStringSubmatch(overview)[1]
	index := `{"id":"` + id + `","thread_name":"Mend <the> cart"}` + "\n"
	if err := os.WriteFile(filepath.Join(home, "session_index.jsonl"), []byte(index), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, shown := range []bool{false, true} {
		srv.state.Config.ShowTitles = shown
		for _, path := range []string{"/", "/by/session", "/session/" + id} {
			if _, body := ask(srv.pages(false), path); strings.Contains(body, "Mend &lt;the&gt; cart") != shown {
				t.Errorf("%s with show_titles %t", path, shown)
			}
		}
	}
}

func TestSlowPagesDelayNoScrape(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		srv, _ := scannedServer(t, 1)
		open := srv.state.OpenLedger
		srv.state.OpenLedger = func() (*ledger.Ledger, error) {
			l, err := open()
			time.Sleep(time.Hour)
			return l, err
		}
		handler := srv.Handler(loopback{}, false)
		var visitors sync.WaitGroup
		defer visitors.Wait()
		for range 2 * heldAtOnce {
			visitors.Go(func() { ask(handler, "/") })
		}
		time.Sleep(time.Second)
		began := time.Now()
		rescan(t, srv)
		// Nothing answers its wish for a refresh, so that is all that a scrape waits for.
		if status, _ := ask(handler, "/metrics"); status != http.StatusOK || time.Since(began) != refreshWait {
			t.Errorf("status %d after %v", status, time.Since(began))
		}
	})
}
