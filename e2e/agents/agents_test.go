// Package agents_test runs the real Pi and Copilot CLI beside a serve that was given no flag for them.
package agents_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/codex-exporter/codex-exporter/e2e/internal/harness"
	"github.com/codex-exporter/codex-exporter/e2e/internal/mockchat"
)

// model costs $0.60 for a million tokens of input, $0.10 for cached input and $3 for output.
const model = "kimi-k2.5"

// scene is a user with a running exporter, who has yet to run any agent.
type scene struct {
	*harness.Env
	api        *mockchat.Server
	prometheus *harness.Prometheus
}

func newScene(t *testing.T) *scene {
	env := harness.NewEnv(t)
	env.Vars["PATH"] = filepath.Dir(harness.Tool(t, "node")) + ":" + env.Vars["PATH"]
	exporter := env.StartExporter()
	return &scene{
		Env:        env,
		api:        mockchat.Start(t, filepath.Join(env.Dir, "README.md")),
		prometheus: harness.StartPrometheus(t, harness.PrometheusOptions{Config: harness.ScrapeConfig(exporter.Addr)}),
	}
}

// awaitServed waits until the scrape equals what the mock served, which must be so many responses.
func (s *scene) awaitServed(t *testing.T, agent string, responses int) {
	t.Helper()
	served := s.api.Served()
	if len(served) != responses {
		t.Fatalf("the mock served %d responses, want %d", len(served), responses)
	}
	want := map[string]float64{}
	add := func(metric, label string, value float64) {
		want[fmt.Sprintf("sum(codex_usage_%s{agent=%q,%s})", metric, agent, label)] += value
	}
	for _, u := range served {
		uncached := float64(u.Input - u.Cached)
		add("requests_total", fmt.Sprintf("model=%q", model), 1)
		add("tokens_total", `kind="uncached_input"`, uncached)
		add("tokens_total", `kind="cached_input"`, float64(u.Cached))
		add("tokens_total", `kind="output"`, float64(u.Output))
		add("reasoning_tokens_total", "", float64(u.Reasoning))
		add("project_cost_usd_total", `project="acme"`, (0.6*uncached+0.1*float64(u.Cached)+3*float64(u.Output))/1e6)
	}
	for query, value := range want {
		s.prometheus.AwaitValue(query, value)
	}
}

func TestTheScrapeEqualsWhatPiWasServed(t *testing.T) {
	s := newScene(t)
	s.Vars["PI_OFFLINE"] = "1"
	s.Vars["PI_TELEMETRY"] = "0"
	const models = `{"providers":{"mock":{"baseUrl":%q,"api":"openai-completions","apiKey":"dummy","models":[{"id":%q}]}}}`
	harness.WriteFile(t, filepath.Join(s.Home, ".pi", "agent", "models.json"), fmt.Sprintf(models, s.api.URL, model))
	pi := func(args ...string) {
		s.Run(harness.Tool(t, "pi"), append([]string{"--provider", "mock", "--model", model, "--print"}, args...)...)
	}

	pi("Read the README.")
	s.awaitServed(t, "pi", 2)
	pi("--continue", "Read it again.")
	logs, err := filepath.Glob(filepath.Join(s.Home, ".pi", "agent", "sessions", "*", "*.jsonl"))
	if err != nil || len(logs) != 1 {
		t.Fatalf("the logs are %v (%v)", logs, err)
	}
	pi("--fork", logs[0], "Read it in a fork.")
	s.awaitServed(t, "pi", 6)
}

func TestTheScrapeEqualsWhatCopilotWasServed(t *testing.T) {
	s := newScene(t)
	s.Vars["COPILOT_OFFLINE"] = "true"
	s.Vars["COPILOT_AUTO_UPDATE"] = "false"
	s.Vars["COPILOT_PROVIDER_BASE_URL"] = s.api.URL
	s.Vars["COPILOT_PROVIDER_API_KEY"] = "dummy"
	s.Vars["COPILOT_MODEL"] = model
	copilot := func(args ...string) {
		s.Run(harness.Tool(t, "copilot"), append([]string{"--disable-builtin-mcps"}, args...)...)
	}

	copilot("--prompt", "Read the README.")
	s.awaitServed(t, "copilot", 2)
	copilot("--continue", "--prompt", "Read it again.")
	copilot("--prompt", "Read it in a new session.")
	s.awaitServed(t, "copilot", 6)
}
