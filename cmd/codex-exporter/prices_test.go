//go:build unix

package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/testutil/corpus"
)

const reloadWorked = "codex_exporter_config_reload_successful"

// priceOfNewModel makes a million input tokens of acme-9 cost some dollars.
func priceOfNewModel(dollars int) string {
	return fmt.Sprintf("models:\n  acme-9: {input_cost_per_mtoken: %d, output_cost_per_mtoken: 0}\n", dollars)
}

// useNewModel logs a session of a million input tokens of acme-9, now.
func (u *user) useNewModel(session string) {
	corpus.WriteFile(u.t, filepath.Join(u.codex, "sessions", session+".jsonl"), fmt.Appendf(nil, `{"timestamp":%q,"type":"session_meta","payload":{"id":%q}}
{"timestamp":%[1]q,"type":"turn_context","payload":{"model":"acme-9"}}
{"timestamp":%[1]q,"type":"event_msg","payload":{"type":"token_count","info":{"last_token_usage":{"input_tokens":1000000}}}}
`, time.Now().UTC().Format(time.RFC3339), session))
}

func (p *process) awaitSum(metric string, want int64) {
	p.t.Helper()
	p.await(fmt.Sprint(metric, " at ", want), func() bool { return p.scrape().sum(metric, "") == want })
}

func TestANewModelsPriceArrivesFromOneAddress(t *testing.T) {
	t.Parallel()
	var (
		list    atomic.Pointer[string]
		fetches atomic.Int64
	)
	list.Store(new(priceOfNewModel(3)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fetches.Add(1)
		fmt.Fprint(w, *list.Load())
	}))
	defer server.Close()
	u := newUser(t)
	u.useNewModel("a")
	u.configure(quickSweeps + "budgets: {month: 100}\nprices_url: " + server.URL)
	for _, command := range []string{"report", "status", "status --check", "explain", "guard status", "doctor", "prices acme-9"} {
		stdout, stderr, _ := u.run(strings.Fields(command)...)
		if text := stdout + stderr; !strings.Contains(text, "acme-9") || !strings.Contains(text, "codex-exporter prices update") {
			t.Errorf("%s must name the model and the command:\n%s", command, text)
		}
	}
	if stdout, _, _ := u.run("doctor"); !strings.Contains(stdout, "prices_url has not been fetched") {
		t.Errorf("doctor must say that the list is missing:\n%s", stdout)
	}
	if fetches.Load() != 0 {
		t.Error("a command other than serve has fetched the list")
	}

	p := u.serve()
	if got := p.scrape().sum("codex_usage_cost_usd_total", ""); got != 3 {
		t.Errorf("the history was published at $%d, want $3", got)
	}
	list.Store(new("<html>Sign in to the Wi-Fi</html>"))
	u.says(1, "the prices stay as they were", "prices", "update")
	u.says(0, "$3.00", "report")
	list.Store(new(priceOfNewModel(5)))
	u.says(0, "Fetched "+server.URL, "prices", "update")
	p.awaitSum("codex_usage_monthly_cost_usd", 5)

	p.end(syscall.SIGTERM)
	u.serve().awaitSum("codex_usage_monthly_cost_usd", 5)
	if got := fetches.Load(); got != 3 {
		t.Errorf("%d fetches; want one at the first start, and one for each command", got)
	}
}

func TestServeFollowsItsFilesAndOutlivesABadOne(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.useNewModel("a")
	prices := filepath.Join(u.home, "prices.yaml")
	settings := fmt.Sprintf("%sprices: %q\n", quickSweeps, prices)
	u.configure(settings)
	u.says(2, "prices.yaml", "serve", "--once") // With no good copy, any number would be wrong.
	corpus.WriteFile(t, prices, []byte(priceOfNewModel(3)))
	p := u.serve()

	corpus.WriteFile(t, filepath.Join(u.home, "etc", "config.yaml"), []byte("budgets: {month: 70}"))
	p.awaitSum("codex_usage_budget_usd", 70)
	u.configure(settings + "budgets: {month: 40}")
	p.awaitSum("codex_usage_budget_usd", 40)
	corpus.WriteFile(t, prices, []byte(priceOfNewModel(50)))
	p.awaitSum("codex_usage_monthly_cost_usd", 50)
	corpus.WriteFile(t, prices, []byte("models: ["))
	p.awaitSum(reloadWorked, 0)
	p.awaitSum("codex_usage_monthly_cost_usd", 50)
	p.end(syscall.SIGTERM)

	check(t, os.Remove(prices))
	u.useNewModel("b")
	p = u.serve()
	if s := p.scrape(); s.sum("codex_usage_monthly_cost_usd", "") != 100 || s[reloadWorked] != 0 || !strings.Contains(p.log.String(), "level=ERROR") {
		t.Errorf("want two requests at the last good price, and an error:\n%v\n%s", s, &p.log)
	}
	corpus.WriteFile(t, prices, []byte(priceOfNewModel(1)))
	p.awaitSum("codex_usage_monthly_cost_usd", 2)
	p.awaitSum(reloadWorked, 1)
}
