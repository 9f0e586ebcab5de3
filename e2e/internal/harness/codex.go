package harness

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/codex-exporter/codex-exporter/e2e/internal/mockapi"
)

// CodexModel is the model that UseMock configures.
const CodexModel = "gpt-5.5"

// Everything that would make Codex reach beyond the mock is turned off.
const codexConfig = `model = %[2]q
model_provider = "mock"
approval_policy = "never"
sandbox_mode = "danger-full-access"
check_for_update_on_startup = false
chatgpt_base_url = "%[1]s/backend-api/"
analytics.enabled = false
feedback.enabled = false
otel = { exporter = "none", metrics_exporter = "none" }

[model_providers.mock]
name = "Mock"
base_url = "%[1]s/v1"
wire_api = "responses"
env_key = "MOCK_API_KEY"

[features]
api_key_model_discovery = false
apps = false
daemon_auto_start = false
daemon_updates = false
enable_request_compression = false
memories = false
plugins = false
remote_plugin = false
shell_snapshot = false
tool_suggest = false
`

// UseMock points this Env's Codex home at api, with a dummy key, and puts the
// pinned Codex CLI first on its PATH.
func (e *Env) UseMock(api *mockapi.Server) {
	e.t.Helper()
	WriteFile(e.t, filepath.Join(e.CodexHome, "config.toml"), fmt.Sprintf(codexConfig, api.URL, CodexModel))
	e.Vars["MOCK_API_KEY"] = "dummy"
	e.Vars["PATH"] = filepath.Dir(Tool(e.t, "codex")) + ":" + e.Vars["PATH"]
}

// CodexExec runs "codex exec --json" with args to its end, and returns the id
// of its thread. Call UseMock first.
func (e *Env) CodexExec(args ...string) (thread string) {
	e.t.Helper()
	if e.Vars["MOCK_API_KEY"] == "" {
		e.t.Fatal("CodexExec needs UseMock")
	}
	output := e.Run(Tool(e.t, "codex"), append([]string{"exec", "--json", "--skip-git-repo-check"}, args...)...)
	for line := range strings.Lines(output) {
		var event struct {
			ThreadID string `json:"thread_id"`
		}
		if json.Unmarshal([]byte(line), &event) == nil && event.ThreadID != "" {
			return event.ThreadID
		}
	}
	e.t.Fatal("codex exec named no thread")
	return ""
}
