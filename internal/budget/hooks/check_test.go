package hooks

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/codex-exporter/codex-exporter/internal/source/codex"
	"github.com/codex-exporter/codex-exporter/internal/testutil/corpus"
)

func TestTheStateOfManagedHooksFollowsTheReleaseAndTheSettings(t *testing.T) {
	program, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	const off, on = "[features]\nhooks = false", "[features]\nhooks = true"
	for _, c := range []struct {
		release, user, requirements, says string
		level                             Level
	}{
		{"0.177.3", "", "", "sends no further request", Working},
		{"0.155.1", "", "", "only has its prompts and tools refused", Working},
		{"0.177.3", off, "", "turned off by hooks = false", Idle},
		{"0.177.3", off, on, "sends no further request", Working},
		{"0.177.3", "", "allow_managed_hooks_only = true", "sends no further request", Working},
	} {
		home, system := t.TempDir(), t.TempDir()
		managed := filepath.Join(system, "hooks.json")
		edit(t, managed, func(f *File) error { return f.Install("codex", Command("linux", program, "codex", nil)) })
		corpus.WriteFile(t, filepath.Join(system, "requirements.toml"), []byte(c.requirements))
		corpus.WriteFile(t, filepath.Join(home, "config.toml"), []byte(c.user))
		corpus.WriteFile(t, filepath.Join(home, "sessions/2026/01/01/rollout-a.jsonl"), []byte(`{"payload":{"cli_version":"0.39.0"}}`))
		corpus.WriteFile(t, filepath.Join(home, "sessions/2026/11/01/rollout-a.jsonl"), fmt.Appendf(nil, `{"payload":{"cli_version":%q}}`, c.release))
		own, _ := Read(filepath.Join(home, "hooks.json"))
		state := Site{File: own, Agent: codex.Agent(), home: home, systemPath: managed}.Check()
		if state.Level != c.level || !strings.Contains(state.Text, c.says) {
			t.Errorf("%+v: %+v", c, state)
		}
	}
}
