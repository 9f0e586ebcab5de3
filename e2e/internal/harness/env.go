package harness

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/codex-exporter/codex-exporter/e2e/internal/mockapi"
)

// Env is one user's machine: a temporary home, and an environment that takes
// nothing but PATH from the real one.
type Env struct {
	Home      string
	CodexHome string // Home/.codex; it does not exist until something writes to it
	Dir       string // the working directory: a project named "acme" with a README.md
	// Vars is the whole environment of the commands made from now on.
	Vars map[string]string

	t testing.TB
}

// NewEnv makes an Env that is removed when the test ends.
func NewEnv(t testing.TB) *Env {
	t.Helper()
	home := t.TempDir()
	e := &Env{Home: home, CodexHome: filepath.Join(home, ".codex"), Dir: filepath.Join(home, "acme"), t: t}
	e.Vars = map[string]string{
		"PATH":            os.Getenv("PATH"),
		"HOME":            home,
		"CODEX_HOME":      e.CodexHome,
		"XDG_CONFIG_HOME": filepath.Join(home, ".config"),
		"XDG_CACHE_HOME":  filepath.Join(home, ".cache"),
		"XDG_DATA_HOME":   filepath.Join(home, ".local", "share"),
		"XDG_STATE_HOME":  filepath.Join(home, ".local", "state"),
		"TZ":              "UTC",
		"LANG":            "C.UTF-8",
	}
	e.Vars["CODEX_EXPORTER_SYSTEM_DIR"] = filepath.Join(home, "etc", "codex-exporter")
	WriteFile(t, filepath.Join(e.Dir, "README.md"), "# Acme\n")
	return e
}

// UseGo lets the go command use the real caches and settings from this Env.
func (e *Env) UseGo() {
	e.t.Helper()
	names := []string{"GOCACHE", "GOMODCACHE", "GOPATH", "GOPROXY", "GOSUMDB", "GOTOOLCHAIN", "CGO_ENABLED"}
	output, err := exec.Command("go", append([]string{"env"}, names...)...).Output()
	Must(e.t, err)
	for i, value := range strings.Split(string(output), "\n")[:len(names)] {
		e.Vars[names[i]] = value
	}
	// Telemetry would write to the home from a process that outlives the test.
	e.Run("go", "telemetry", "off")
}

// Command prepares a command in this Env, for Run or Start.
func (e *Env) Command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir = e.Dir
	for _, name := range slices.Sorted(maps.Keys(e.Vars)) {
		cmd.Env = append(cmd.Env, name+"="+e.Vars[name])
	}
	return cmd
}

// Run runs a program that must succeed, and returns its stdout.
func (e *Env) Run(program string, args ...string) string {
	e.t.Helper()
	return Run(e.t, e.Command(program, args...))
}

// Start starts a program in the background.
func (e *Env) Start(program string, args ...string) *Process {
	e.t.Helper()
	return Start(e.t, e.Command(program, args...))
}

// Exporter is a running "codex-exporter serve".
type Exporter struct {
	*Process
	Addr string // host:port
	URL  string // http://host:port
}

// StartExporter serves on a free port, and waits until the first scan has ended.
func (e *Env) StartExporter(flags ...string) *Exporter {
	e.t.Helper()
	return e.StartExporterAt(FreeAddr(e.t), flags...)
}

// StartExporterAt is StartExporter on a given address, as for a restart.
func (e *Env) StartExporterAt(addr string, flags ...string) *Exporter {
	e.t.Helper()
	args := append([]string{"serve", "--listen", addr}, flags...)
	exporter := &Exporter{e.Start(Binary(e.t, "codex-exporter"), args...), addr, "http://" + addr}
	exporter.AwaitURL(exporter.URL + "/-/ready")
	return exporter
}

// RunExporter runs a command of codex-exporter that must succeed, and returns its stdout.
func (e *Env) RunExporter(args ...string) string {
	e.t.Helper()
	return e.Run(Binary(e.t, "codex-exporter"), args...)
}

// Scrape returns /metrics in the text format.
func (e *Exporter) Scrape() string {
	e.t.Helper()
	body, err := Get(e.URL + "/metrics")
	Must(e.t, err)
	return body
}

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
