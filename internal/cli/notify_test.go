package cli

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// webhook keeps the texts that it has accepted.
type webhook struct {
	*httptest.Server
	texts   chan string
	refuses atomic.Int64
}

func newWebhook(u *guardUser) *webhook {
	w := &webhook{texts: make(chan string, 100)}
	w.Server = httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		var body struct{ Text string }
		if w.refuses.Add(-1) >= 0 || r.Header.Get("Content-Type") != "application/json" || json.NewDecoder(r.Body).Decode(&body) != nil {
			out.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		w.texts <- body.Text
	}))
	u.t.Cleanup(w.Close)
	u.vars["CODEX_EXPORTER_NOTIFY_WEBHOOK"] = w.URL + "/" + secret
	return w
}

// expect runs serve once more, which must send texts that start as given, and no others.
func (w *webhook) expect(u *guardUser, starts ...string) {
	u.t.Helper()
	u.succeed("serve", "--once")
	var got []string
	for len(w.texts) > 0 {
		got = append(got, <-w.texts)
	}
	if !slices.EqualFunc(got, starts, strings.HasPrefix) {
		u.t.Errorf("got  %q\nwant %q", got, starts)
	}
}

func TestEachLevelOfABudgetIsToldOnceAPeriod(t *testing.T) {
	u := newGuardUser(t, "budgets: {day: 10, session: 20}\nnotify: {at: [100, 50%]}")
	w := newWebhook(u)
	u.spend(u.begin(".codex", 5, "one"), 5, 30)
	r := u.spend(u.begin(".codex", 0, "one"), 0, 5)
	w.expect(u, "Budget passed 50%: Today's budget is at 50%: $5.00 of $10.00; it resets in 13h (Thu 00:00).")
	u.spend(r, 0, 1)
	w.expect(u)
	u.spend(u.begin(".codex", 0, "one", r), 0, 4)
	w.expect(u, "Budget passed 100%: Today's budget is spent", "Budget passed 50%: The budget of session "+r.root+" is at 50%: $10.00")
	w.expect(u)
	u.now = u.now.AddDate(0, 0, 1)
	w.expect(u)
	u.spend(r, 0, 9)
	u.spend(u.begin(".codex", 0, "one"), 0, 1)
	w.expect(u, "Budget passed 50%: Today's", "Budget passed 100%: Today's")
}

func TestAQuotaIsToldAtEachLevelAndWhenItIsFreeAgain(t *testing.T) {
	u := newGuardUser(t, "")
	w := newWebhook(u)
	r := u.begin(".codex", 0, "one")
	end := u.now.Add(time.Hour)
	step := func(percent int, resetsAt time.Time, want ...string) {
		t.Helper()
		u.reading(r, percent, resetsAt)
		w.expect(u, want...)
	}
	step(80, end, "Quota passed 80%: The 5h window in codex is 80% used; it resets in 1h (12:00).")
	step(79, end.Add(-2*time.Second))
	step(85, end.Add(5*time.Second))
	step(100, end, "Quota passed 100%")
	step(99, end) // A parallel session's stale reading.
	u.now = end
	w.expect(u, "Quota has reset: The 5h window in codex is 0% used.")
	w.expect(u)

	end = end.Add(5 * time.Hour)
	step(90, end, "Quota passed 80%")
	u.now = end
	w.expect(u) // It was never full.

	u.configure("budgets: {quota_reserve: 10}")
	end = end.Add(5 * time.Hour)
	step(90, end, "Quota passed 80%", "Quota reserve reached")
	step(2, end) // It could be a stray reading.
	step(3, end)
	step(4, end, "Quota has reset") // The vendor has reset it early.
	step(81, end, "Quota passed 80%")
}

func TestANoticeThatFailsInOneRunIsSentByTheNext(t *testing.T) {
	u := newGuardUser(t, "budgets: {day: 10}\nhomes: [{path: ~/.codex, name: <!channel>}]")
	w := newWebhook(u)
	r := u.spend(u.begin(".codex", 0, "one"), 0, 8)
	u.reading(r, 80, u.now.Add(time.Hour))
	w.refuses.Store(1)
	if _, stderr, status := u.run("serve", "--once"); status != 0 || !strings.Contains(stderr, "503") || strings.Contains(stderr, secret) {
		t.Errorf("status %d: %s", status, stderr)
	}
	w.expect(u, "Budget passed 80%", "Quota passed 80%: The 5h window in &lt;!channel&gt; is")
	w.Close()
	u.spend(r, 0, 2)
	if _, stderr, _ := u.run("serve", "--once"); !strings.Contains(stderr, "Cannot notify") || strings.Contains(stderr, secret) {
		t.Errorf("the log has %s", stderr)
	}
}

func TestAFaultInNotifyStopsServeButNotGuard(t *testing.T) {
	for settings, cause := range map[string]string{
		`notify: {webhook: "${UNSET}"}`:            "UNSET is not set",
		`notify: {webhook: ` + secret + `}`:        "must be a URL",
		`notify: {command: no-such-program Codex}`: "no shell reads it",
	} {
		u := newGuardUser(t, "budgets: {day: 1}\n"+settings)
		u.prompt(u.spend(u.begin(".codex", 0, "one"), 0, 1), "refused")
		_, stderr, status := u.run("serve", "--once")
		if status != 2 || !strings.Contains(stderr, "config.yaml:4") || !strings.Contains(stderr, cause) || strings.Contains(stderr, secret) {
			t.Errorf("%s: status %d: %s", settings, status, stderr)
		}
	}
}
