package guard

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/codex-exporter/codex-exporter/e2e/internal/harness"
)

func TestStatusAndDoctorFailExactlyWhenTheHooksDoNotRun(t *testing.T) {
	m := newMachine(t, "budgets: {month: 1}\nlisten: off\nagents: [codex]")
	// The budget is spent by the first request, so any later one shows that the hooks did not run.
	expect := func(says string, requests int) {
		t.Helper()
		m.exec("Try.", requests, 0)
		for _, args := range [][]string{{"guard", "status"}, {"doctor"}} {
			p := m.exporter(args...)
			if status := p.Wait(); status != requests || !strings.Contains(strings.Join(strings.Fields(p.Stdout()), " "), says) {
				t.Errorf("%v exits %d, or does not say %q", args, status, says)
			}
		}
	}
	expect("not trusted", 1)
	m.trust()
	expect("sends no further request", 0)

	m.editCodexConfig("[features]\n", "[features]\nhooks = false\n")
	expect("turned off by hooks = false", 1)
	m.editCodexConfig("hooks = false\n", "")

	// The trust is in the earlier command.
	m.RunExporter("guard", "install", "--config", filepath.Join(m.Vars["XDG_CONFIG_HOME"], "codex-exporter", "config.yaml"))
	expect("not trusted", 1)

	path := filepath.Join(m.CodexHome, "hooks.json")
	harness.WriteFile(t, path, strings.ReplaceAll(harness.ReadFile(t, path), "ModelRequest", "Compact"))
	expect("by an older release", 1)
}
