package guard

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/codex-exporter/codex-exporter/e2e/internal/harness"
)

// asSystem runs a script for which a folder is /etc, in a mount namespace of its own. The real /etc is not written.
func (m machine) asSystem(etc, script string) *harness.Process {
	return m.Start("unshare", "--map-root-user", "--mount", "sh", "-ec", `mount --bind "$0" /etc; `+script, etc)
}

// newSystem returns a folder that stands for /etc. It has the program, and the config of all users.
func newSystem(t *testing.T, settings string) (etc string) {
	etc = t.TempDir()
	harness.Must(t, os.Chmod(etc, 0o755))
	program := harness.WriteFile(t, filepath.Join(etc, "bin", "codex-exporter"), harness.ReadFile(t, harness.Binary(t, "codex-exporter")))
	harness.Must(t, os.Chmod(program, 0o755))
	harness.WriteFile(t, filepath.Join(etc, "passwd"), "root:x:0:0::/nonexistent:/bin/sh\n")
	harness.WriteFile(t, filepath.Join(etc, "codex-exporter", "config.yaml"), "prices: prices.yaml\n"+settings)
	harness.WriteFile(t, filepath.Join(etc, "codex-exporter", "prices.yaml"), prices)
	return etc
}

func TestSystemFilesAloneStopANewUsersAgents(t *testing.T) {
	const guard = "/etc/bin/codex-exporter guard "
	etc := newSystem(t, "budgets: {month: 2}\n")
	admin := newUnguardedMachine(t)
	admin.Vars["CODEX_EXPORTER_STATE_DIR"] = filepath.Join(admin.Home, "state")
	if admin.asSystem(etc, guard+"status --system").Wait() != 1 || admin.asSystem(etc, "umask 077; "+guard+"install --system; "+guard+"status --system").Wait() != 0 {
		t.Fatal("the administrator cannot install the hooks, or status does not tell")
	}
	for _, name := range []string{"codex", "codex/hooks.json", "claude-code", "claude-code/managed-settings.json"} {
		if info, err := os.Stat(filepath.Join(etc, name)); err != nil || info.Mode()&0o007 != 0o004 && info.Mode()&0o007 != 0o005 {
			t.Errorf("other users cannot read %s, or can write it: %v", name, err)
		}
	}

	user := newUnguardedMachine(t)
	delete(user.Vars, "CODEX_EXPORTER_SYSTEM_DIR")
	user.runAway()
	const exec = "codex exec --skip-git-repo-check Loop."
	if p := user.asSystem(etc, exec); p.Wait() == 0 || !strings.Contains(p.Stderr(), "\ncodex-exporter: "+reason) {
		t.Error("Codex exits 0, or gives no reason")
	}
	user.wantRequests(2)
	if p := user.asSystem(etc, guard+"status"); p.Wait() != 0 || !strings.Contains(p.Stdout(), "Installed in /etc/codex/hooks.json") {
		t.Error("the user's status does not find the system's hooks")
	}
	api := user.useLoopingClaude()
	claude := user.asSystem(etc, "claude -p Loop. --max-turns 2 --model "+claudeModel)
	if claude.Wait(); api.requests.Load() != 0 || !strings.Contains(claude.Stdout(), reason) {
		t.Errorf("Claude Code made %d requests on the spent budget", api.requests.Load())
	}

	admin.asSystem(etc, guard+"uninstall --system").Wait()
	user.api.SetHook(nil)
	user.asSystem(etc, exec).Wait()
	user.wantRequests(3)
}
