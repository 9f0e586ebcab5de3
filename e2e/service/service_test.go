// Package service_test checks "service" with systemd's own parser. No service is
// ever started: systemctl is a script that records its arguments.
package service_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/codex-exporter/codex-exporter/e2e/internal/harness"
	"github.com/codex-exporter/codex-exporter/e2e/internal/mockapi"
)

const fakeSystemctl = `#!/bin/sh
echo "$*" >>"$HOME/systemctl.log"
if [ "$2" = show ]; then cat "$HOME/state"; fi
`

func newEnv(t *testing.T) (env *harness.Env, unit string) {
	env = harness.NewEnv(t)
	bin := filepath.Join(env.Home, "bin")
	harness.Must(t, os.Chmod(harness.WriteFile(t, filepath.Join(bin, "systemctl"), fakeSystemctl), 0o755))
	env.Vars["PATH"] = bin + ":" + env.Vars["PATH"]
	env.Vars["XDG_RUNTIME_DIR"] = t.TempDir()
	return env, filepath.Join(env.Home, ".config", "systemd", "user", "codex-exporter.service")
}

// verify has systemd check a unit, and returns the unit as systemd understood it.
func verify(t *testing.T, env *harness.Env, unit string) string {
	t.Helper()
	analyze := harness.Tool(t, "systemd-analyze")
	// A line that systemd ignores is only a warning, so there must be none of those either.
	if p := env.Start(analyze, "--user", "verify", unit); p.Wait() != 0 || strings.Contains(p.Stderr(), "codex-exporter") {
		t.Fatalf("systemd-analyze has findings for\n%s", harness.ReadFile(t, unit))
	}
	cmd := env.Command(analyze, "--user", "verify", unit)
	cmd.Env = append(cmd.Env, "SYSTEMD_LOG_LEVEL=debug")
	return harness.Run(t, cmd)
}

func TestInstallStatusUninstall(t *testing.T) {
	env, unit := newEnv(t)
	exporter := harness.Binary(t, "codex-exporter")
	status := func(wantCode int, wantText string) {
		t.Helper()
		p := env.Start(exporter, "service", "status")
		if code := p.Wait(); code != wantCode || !strings.Contains(p.Stdout()+p.Stderr(), wantText) {
			t.Errorf("status exits %d, want %d and the words %q", code, wantCode, wantText)
		}
	}
	status(1, "not installed")

	printed := env.RunExporter("service", "install", "--dry-run", "--label", "team=web")
	if _, err := os.Stat(filepath.Dir(unit)); err == nil {
		t.Error("a dry run made the folder of the unit")
	}
	env.RunExporter("service", "install", "--label", "team=web")
	if written := harness.ReadFile(t, unit); written != printed {
		t.Errorf("the dry run printed\n%s\nbut the unit is\n%s", printed, written)
	}
	if parsed, want := verify(t, env, unit), "Command Line: "+exporter+" serve --label=team=web\n"; !strings.Contains(parsed, want) {
		t.Errorf("no %q in\n%s", want, parsed)
	}

	harness.WriteFile(t, filepath.Join(env.Home, "state"), "running\n")
	status(0, "running")
	harness.WriteFile(t, filepath.Join(env.Home, "state"), "auto-restart\n")
	status(1, "auto-restart")

	env.RunExporter("service", "uninstall")
	status(1, "not installed")
	calls := harness.ReadFile(t, filepath.Join(env.Home, "systemctl.log"))
	if !strings.Contains(calls, "--user enable "+unit) || !strings.Contains(calls, "--user disable codex-exporter") {
		t.Errorf("systemctl was called with\n%s", calls)
	}
}

func TestSystemdReadsOddPathsAsTheyWereGiven(t *testing.T) {
	binary := harness.ReadFile(t, harness.Binary(t, "codex-exporter"))
	for _, odd := range []string{"two words", "100%h", "it's", `a"b`, `back\slash`, "$HOME", "a;b", "größe"} {
		env, unit := newEnv(t)
		dir := filepath.Join(env.Home, odd)
		exporter := harness.WriteFile(t, filepath.Join(dir, "codex-exporter"), binary)
		harness.Must(t, os.Chmod(exporter, 0o755))
		env.Dir, env.Vars["CODEX_HOME"] = dir, "logs"
		env.Run(exporter, "service", "install", "--state-dir", "state")

		parsed := verify(t, env, unit)
		if want := "Environment: CODEX_HOME=" + dir + "/logs\n"; !strings.Contains(parsed, want) {
			t.Errorf("no %q in\n%s", want, parsed)
		}
		// systemd prints the command in the shell's quoting, and halves "$$" only when it runs it.
		_, command, _ := strings.Cut(parsed, "Command Line: ")
		command, _, _ = strings.Cut(command, "\n")
		words := strings.ReplaceAll(env.Run("sh", "-c", `printf '%s\n' `+command), "$$", "$")
		if want := exporter + "\nserve\n--state-dir=" + dir + "/state\n"; !strings.HasSuffix(words, want) {
			t.Errorf("systemd would run\n%s\nwant\n%s", words, want)
		}
	}
}

func TestABadConfigurationIsNotInstalled(t *testing.T) {
	env, unit := newEnv(t)
	prices := harness.WriteFile(t, filepath.Join(env.Dir, "prices.yaml"), "models: [\n")
	for _, flag := range []string{"--prices=" + prices, "--listen=nowhere:port", "--web.config.file=missing.yaml", "--once"} {
		if code := env.Start(harness.Binary(t, "codex-exporter"), "service", "install", flag).Wait(); code != 2 {
			t.Errorf("%s: exit status %d, want 2", flag, code)
		}
	}
	if _, err := os.Stat(unit); err == nil {
		t.Error("a unit was written")
	}
}

func TestATokenIsKeptButNeverPrinted(t *testing.T) {
	env, unit := newEnv(t)
	config := harness.WriteFile(t, filepath.Join(env.Dir, "c.yaml"), "otlp:\n  headers:\n    Authorization: ${FLEET_AUTH}\n")
	env.Vars["FLEET_AUTH"], env.Vars["OPENAI_API_KEY"] = "hush", "sk-dummy"
	printed := env.RunExporter("service", "install", "--config", config, "--dry-run") + env.RunExporter("service", "install", "--config", config)
	if strings.Contains(printed, "hush") {
		t.Errorf("the token is in\n%s", printed)
	}
	if written := harness.ReadFile(t, unit); !strings.Contains(written, "FLEET_AUTH=hush") || strings.Contains(written, "sk-dummy") {
		t.Errorf("want the token and not the API key in\n%s", written)
	}
}

// The Windows task runs this command. All of it but leaving the console is the same on Linux.
func TestServiceRunServesWithTheKeptFlagsAndVariables(t *testing.T) {
	api, user := mockapi.Start(t), harness.NewEnv(t)
	user.UseMock(api)
	user.CodexExec("Say something.")

	env, addr := harness.NewEnv(t), harness.FreeAddr(t)
	log := filepath.Join(env.Home, "service.log")
	launch := harness.WriteFile(t, filepath.Join(env.Home, "service.json"), fmt.Sprintf(
		`{"args": ["serve", "--listen=%s"], "env": [{"name": "CODEX_HOME", "value": %q}], "log": %q}`, addr, user.CodexHome, log))
	task := env.Start(harness.Binary(t, "codex-exporter"), "service", "run", launch)
	prometheus := harness.StartPrometheus(t, harness.PrometheusOptions{Config: harness.ScrapeConfig(addr)})
	prometheus.AwaitValue("sum(codex_usage_tokens_total)", float64(api.Total().Total()))
	if code := task.Stop(); code != 0 || task.Stderr() != "" || !strings.Contains(harness.ReadFile(t, log), addr) {
		t.Errorf("exit status %d, want 0 and the address in the log file only", code)
	}
}
