package guard

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/codex-exporter/codex-exporter/e2e/internal/harness"
	"github.com/codex-exporter/codex-exporter/e2e/internal/mockapi"
)

func TestABudgetStopsCodexUntilItIsPaused(t *testing.T) {
	m := newMachine(t, "budgets: {month: 3}")
	m.trust()
	// The third request spends the budget, so no other follows.
	m.exec("Loop. [[shell shell shell shell shell say]]", 3, 2)
	m.exec("Refused.", 0, 0)
	m.RunExporter("guard", "pause", "1h")
	m.exec("Paused. [[shell say]]", 2, 1)
	m.RunExporter("guard", "resume")

	exporter := m.StartExporter()
	m.exec("Refused while serve runs.", 0, 0)
	exporter.Stop()

	m.configure("budgets: {month: 3, mnoth: 4}")
	m.exec("Broken config. [[shell say]]", 2, 1)
	m.configure("budgets: {month: 3}")
	m.exec("Refused again.", 0, 0)
	harness.WriteFile(t, filepath.Join(m.Vars["XDG_STATE_HOME"], "codex-exporter", "ledger.db"), strings.Repeat("junk", 2000))
	m.exec("Broken ledger. [[shell say]]", 2, 1)
}

func TestASubagentSpendsItsSessionsBudget(t *testing.T) {
	m := newMachine(t, "budgets: {session: 5}")
	m.trust()
	// The subagent makes two requests and runs one command. The parent's third request is the fifth of the two.
	m.exec("Delegate. [[spawn=a wait shell say]]", 5, 1)
	m.exec("A new session. [[shell say]]", 2, 1)
}

func TestAReserveStopsCodex(t *testing.T) {
	m := newMachine(t, "budgets: {quota_reserve: 5}")
	m.trust()
	m.api.SetHook(func(request *mockapi.Request, response *mockapi.Response) {
		m.priced(request, response)
		response.Header = mockapi.RateLimitHeader(float64(93 + len(m.api.Requests())))
	})
	m.exec("Down to the reserve. [[shell shell shell say]]", 2, 1)
	m.exec("Refused.", 0, 0)
}

func TestTheUserSeesTheWarningOnceAndThenTheReason(t *testing.T) {
	m := newMachine(t, "budgets: {session: 5}\nguard: {warn_at: 40}")
	m.trust()
	c := m.appServer()
	thread := c.startThread(t, `{}`)
	for i, prompt := range []string{"One. [[shell shell shell say]]", "Two.", "Three."} {
		c.prompt(thread, prompt)
		c.await(`"turn/completed"`, i+1)
	}
	shown := c.Stdout()
	if strings.Count(shown, "budget is at") != 1 || !strings.Contains(c.await("budget is at 40%", 1), `"kind":"warning"`) {
		t.Error("there is not exactly one warning")
	}
	if !strings.Contains(shown, "This session's budget is spent: $5.00 of $5.00") || len(m.api.Requests()) != 5 || m.commandsRun() != 3 {
		t.Errorf("no reason, or %d requests and %d commands", len(m.api.Requests()), m.commandsRun())
	}
}

func TestServeNotifiesOnceThoughAnotherTargetHangs(t *testing.T) {
	release := make(chan struct{})
	webhook := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-release }))
	defer webhook.Close()
	defer close(release)
	m := newMachine(t, `budgets: {month: 2}
notify:
  at: [50, 100]
  command: [sh, -c, 'printf "%s|%s\n" "$1" "$2" >> told', sh, "a, b"]
  webhook: `+webhook.URL)
	awaitTold := func(starts ...string) {
		harness.Eventually(t, func() error {
			text, _ := os.ReadFile(filepath.Join(m.Dir, "told"))
			if !slices.EqualFunc(slices.Collect(strings.Lines(string(text))), starts, strings.HasPrefix) {
				return fmt.Errorf("told: %s", text)
			}
			return nil
		})
	}
	const half = "a, b|Budget passed 50%: This month's budget is at 50%: $1.00 of $2.00"
	m.exec("One.", 1, 0)
	exporter := m.StartExporter()
	awaitTold(half)
	if status := exporter.Stop(); status != 0 {
		t.Errorf("serve exits with %d", status)
	}
	exporter = m.StartExporter()
	m.exec("Two.", 1, 0)
	exporter.Scrape()
	awaitTold(half, "a, b|Budget passed 100%: This month's budget is spent: $2.00 of $2.00")
	exporter.Stop()
}
