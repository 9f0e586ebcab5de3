// Package scrape_test has a real Prometheus scrape the exporter while the real
// Codex CLI works.
package scrape_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/codex-exporter/codex-exporter/e2e/internal/harness"
	"github.com/codex-exporter/codex-exporter/e2e/internal/mockapi"
)

// listPrice is the cost in USD at gpt-5.5's rates per million tokens. It has no
// rate for cache writes, which so cost as much as other input.
func listPrice(u mockapi.Usage) float64 {
	input, cached, output := 5.0, 0.5, 30.0
	if u.Input > 272_000 {
		input, cached, output = 10, 1, 45
	}
	return (float64(u.Input-u.Cached)*input + float64(u.Cached)*cached + float64(u.Output)*output) / 1e6
}

// expected maps queries to the values that the mock's ledger gives them.
func expected(ledger []mockapi.Entry, subagent func(thread string) bool) map[string]float64 {
	want := map[string]float64{}
	for _, entry := range ledger {
		u, role := entry.Usage, "main"
		if subagent(entry.Thread) {
			role = "subagent"
		}
		labels := fmt.Sprintf(`model=%q,fallback="false",role=%q`, entry.Model, role)
		session := fmt.Sprintf("session=%q", entry.Thread)
		add := func(metric, labels string, value float64) {
			want[fmt.Sprintf("sum(codex_usage_%s{%s})", metric, labels)] += value
		}
		for kind, tokens := range map[string]int64{
			"uncached_input": u.Uncached(), "cached_input": u.Cached, "cache_write": u.CacheWrite, "output": u.Output,
		} {
			add("tokens_total", fmt.Sprintf("%s,kind=%q", labels, kind), float64(tokens))
		}
		add("reasoning_tokens_total", labels, float64(u.Reasoning))
		add("requests_total", labels, 1)
		add("cost_usd_total", labels, listPrice(u))
		add("tokens_total", "", float64(u.Total()))
		add("cost_usd_total", "", listPrice(u))
		add("request_input_tokens_sum", "", float64(u.Input))
		add("request_cost_usd_count", "", 1)
		add("project_cost_usd_total", `project="acme"`, listPrice(u))
		add("session_tokens_total", session, float64(u.Total()))
		add("session_cost_usd_total", session, listPrice(u))
		if entry.Kind == mockapi.KindCompaction {
			add("compactions_total", "", 1)
		}
	}
	return want
}

func TestPromQLEqualsWhatTheAPIServed(t *testing.T) {
	api, env := mockapi.Start(t), harness.NewEnv(t)
	env.UseMock(api)
	topThreads := map[string]bool{}
	codex := func(args ...string) string {
		thread := env.CodexExec(args...)
		topThreads[thread] = true
		return thread
	}

	// This session is history by the time that the exporter starts.
	first := codex("Use the tools. [[shell fail patch search]]")
	exporter := env.StartExporter()
	prometheus := harness.StartPrometheus(t, harness.PrometheusOptions{Config: harness.ScrapeConfig(exporter.Addr)})
	agree := func() {
		t.Helper()
		for query, want := range expected(api.Ledger(), func(thread string) bool { return !topThreads[thread] }) {
			prometheus.AwaitValue(query, want)
		}
	}
	agree()
	prometheus.AwaitValue(`sum(codex_usage_tool_calls_total{tool="command",status="failed"})`, 1)
	prometheus.AwaitValue(`sum(codex_usage_tool_calls_total{tool="file_change",status="completed"})`, 1)
	prometheus.AwaitValue(`codex_usage_rate_limit_used_ratio{window="7d"}`, 0.14/4) // the mock says 10% plus 1 a request

	codex("resume", first, "Go on. [[shell,same drop say,same]]")
	codex("fork", first, "Try another way. [[shell say]]")
	codex("Delegate. [[spawn=tests wait spawnfork=docs wait say]]")
	agree()

	// Codex goes on working while the exporter is down.
	exporter.Kill()
	const compactEarly = "model_auto_compact_token_limit=60000"
	codex("-c", compactEarly, "Compact locally. [[shell,in=70000 say]]")
	exporter = env.StartExporterAt(exporter.Addr)
	codex("-c", compactEarly, "-c", `model_providers.mock.name="OpenAI"`, "Compact remotely. [[shell,in=70000 say]]")
	codex("Read it all. [[say,in=300000]]")
	agree()

	// The ledger would also agree if Codex had done less than it was told.
	prometheus.AwaitValue("sum(codex_usage_compactions_total)", 2)
	prometheus.AwaitValue(`sum(codex_usage_requests_total{role="subagent"})`, 4)
	prometheus.AwaitValue("count(codex_usage_session_info)", 8)
	prometheus.AwaitValue("max(resets(codex_usage_tokens_total[1h]))", 0)
	t.Logf("%d requests, %d tokens", len(api.Ledger()), api.Total().Total())

	scrape := exporter.Scrape()
	harness.CheckMetrics(t, scrape)
	for _, private := range []string{"Use the tools", "README.md", mockapi.Reply, env.Dir} {
		if strings.Contains(scrape, private) {
			t.Errorf("the scrape shows %q", private)
		}
	}
	if code := exporter.Stop(); code != 0 {
		t.Errorf("the exporter stopped with status %d", code)
	}
}

// This is the one test on the default port. It waits for its own process to
// name that address before it connects, so it fails if another has the port.
func TestGoRunServesTheDefaultHomeWithNoConfiguration(t *testing.T) {
	api, env := mockapi.Start(t), harness.NewEnv(t)
	env.UseMock(api)
	env.Vars = map[string]string{"HOME": env.Home, "PATH": env.Vars["PATH"], "MOCK_API_KEY": "dummy"}
	env.CodexExec("Look around. [[shell say]]")

	env.UseGo()
	env.Dir = harness.Root(t)
	exporter := env.Start("go", "run", "./cmd/codex-exporter")
	const addr = "127.0.0.1:19464"
	exporter.Await(func() error {
		if !strings.Contains(exporter.Stderr(), "http://"+addr) {
			return fmt.Errorf("the exporter has not said that it listens on %s", addr)
		}
		return nil
	})
	prometheus := harness.StartPrometheus(t, harness.PrometheusOptions{Config: harness.ScrapeConfig(addr)})
	prometheus.AwaitValue(`sum(codex_usage_tokens_total{home="codex"})`, float64(api.Total().Total()))

	if state, _ := filepath.Glob(filepath.Join(env.Home, ".local", "state", "codex-exporter", "*")); len(state) == 0 {
		t.Error("there is no state in ~/.local/state/codex-exporter")
	}
}
