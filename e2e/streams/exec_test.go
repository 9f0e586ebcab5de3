package streams

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/codex-exporter/codex-exporter/e2e/internal/harness"
)

func TestExec(t *testing.T) {
	m := newMachine(t)
	parent := m.exec("Work. [[shell spawn=a wait say]]")
	m.expect(m.served(parent), m.served())
}

func TestEphemeralExec(t *testing.T) {
	m := newMachine(t)
	m.exec("--ephemeral", "Work. [[shell patch say]]")
	if rollouts, _ := filepath.Glob(filepath.Join(m.CodexHome, "sessions", "*", "*", "*", "*")); len(rollouts) > 0 {
		t.Errorf("Codex wrote %v", rollouts)
	}
	m.expect(m.served(), m.served())
}

func TestExecResume(t *testing.T) {
	m := newMachine(t)
	thread := m.exec("One. [[shell say]]")
	m.exec("resume", thread, "Two. [[shell say]]")
	// A resumed thread goes on writing its rollout, whatever the flag says.
	m.exec("resume", "--ephemeral", thread, "Three.")
	m.exec("resume", "--last", "Four.")
	m.expect(m.served(), m.served())
}

func TestExecFork(t *testing.T) {
	m := newMachine(t)
	parent := m.exec("One. [[shell say]]")
	fork := m.exec("fork", parent, "Two.")
	m.exec("resume", parent, "Three.")
	m.exec("resume", fork, "Four.")
	m.exec("fork", "--ephemeral", fork, "Five.")
	m.expect(m.served(), m.served())
}

func TestTheModelIsTheOneThatCodexChose(t *testing.T) {
	m := newMachine(t)
	config := filepath.Join(m.CodexHome, "config.toml")
	trusted, other := filepath.Join(m.Home, "trusted"), filepath.Join(m.Home, "other")
	harness.WriteFile(t, config, harness.ReadFile(t, config)+fmt.Sprintf("[projects.%q]\ntrust_level = \"trusted\"\n", trusted))
	harness.WriteFile(t, filepath.Join(m.CodexHome, "quick.config.toml"), "model = \"gpt-5.6-luna\"\n")
	for _, dir := range []string{trusted, other} {
		harness.WriteFile(t, filepath.Join(dir, ".codex", "config.toml"), "model = \"gpt-6.1-sol\"\n")
	}
	for _, flags := range [][]string{
		{"-m", "gpt-6.2-sol", "-c", "model=gpt-6.1-sol"}, {"-c", "service_tier=fast"}, {"-p", "quick"},
		{"-C", trusted}, {"-C", trusted, "-p", "quick"}, {"-C", other},
	} {
		m.exec(append(flags, "--ephemeral", "Hello.")...)
	}
	m.expect(m.served(), m.served())
}

func TestServeSeesRunsThatOverlap(t *testing.T) {
	m := newMachine(t)
	exporter := m.StartExporter()
	prometheus := harness.StartPrometheus(t, harness.PrometheusOptions{Config: harness.ScrapeConfig(exporter.Addr)})
	m.exec("Logged. [[shell say]]")
	logged := m.api.Total().Total()
	var runs []*harness.Process
	for range 3 {
		runs = append(runs, m.Start(harness.Binary(t, "codex-exporter"), "run", "codex", "exec", "--json", "--skip-git-repo-check", "--ephemeral", "Not logged."))
	}
	for _, run := range runs {
		if code := run.Wait(); code != 0 {
			t.Fatalf("exit status %d", code)
		}
	}
	prometheus.AwaitValue(`sum(codex_usage_tokens_total{home="run"})`, float64(m.api.Total().Total()-logged))
	prometheus.AwaitValue(`sum(codex_usage_tokens_total)`, float64(m.api.Total().Total()))
}

func TestRunPushesOnExit(t *testing.T) {
	for name, flags := range map[string][][]string{"runs that end together": {{}, {}, {}}, "ephemeral": {{"--ephemeral"}}} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t)
			prometheus := harness.StartPrometheus(t, harness.PrometheusOptions{Flags: []string{"--web.enable-otlp-receiver"}})
			var runs []*harness.Process
			for _, flags := range flags {
				runs = append(runs, m.Start(harness.Binary(t, "codex-exporter"), slices.Concat(
					[]string{"run", "--otlp-endpoint", prometheus.URL + "/api/v1/otlp"}, flags,
					[]string{"--", "codex", "exec", "--json", "--skip-git-repo-check", "--ephemeral", "Hello."})...))
			}
			for _, run := range runs {
				if code := run.Wait(); code != 0 || strings.Contains(run.Stderr(), "level=") {
					t.Fatalf("exit status %d after:\n%s", code, run.Stderr())
				}
			}
			prometheus.AwaitValue(`sum(codex_usage_tokens_total)`, float64(m.api.Total().Total()))
		})
	}
}

func TestTheSummaryIsOfThisRunAlone(t *testing.T) {
	m := newMachine(t)
	thread := m.exec("One.")
	before := m.api.Total()
	run := m.Start(harness.Binary(t, "codex-exporter"), "run", "--summary", "--", "codex", "exec", "resume", "--json", "--skip-git-repo-check", thread, "Two. [[spawn=a wait say]]")
	if code := run.Wait(); code != 0 {
		t.Fatalf("exit status %d", code)
	}
	if want := fmt.Sprintf(" %d tokens", m.api.Total().Total()-before.Total()); !strings.Contains(run.Stderr(), want) {
		t.Errorf("want%s in:\n%s", want, run.Stderr())
	}
}

func TestAnInterruptReachesCodex(t *testing.T) {
	m := newMachine(t)
	run := m.Start(harness.Binary(t, "codex-exporter"), "run", "codex", "exec", "--json", "--skip-git-repo-check", "--ephemeral", "Wait. [[hang]]")
	run.Await(func() error {
		if len(m.api.Requests()) == 0 {
			return os.ErrNotExist
		}
		return nil
	})
	run.Signal(syscall.SIGINT)
	if code, events := run.Wait(), m.RunExporter("events"); code != 1 || !strings.Contains(events, `"status":"interrupted"`) {
		t.Errorf("exit status %d, with the events:\n%s", code, events)
	}
}
