// Package statusline tests the status line in the terminal UI of the real Claude Code, and status --watch beside it.
package statusline

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/codex-exporter/codex-exporter/e2e/internal/harness"
)

const model = "claude-sonnet-4-6"

// plan is a Messages API that answers as to a subscription.
type plan struct {
	began             time.Time
	percent, requests atomic.Int64
}

func (api *plan) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodPost || r.URL.Path != "/v1/messages" {
		http.NotFound(w, r)
		return
	}
	_, _ = io.Copy(io.Discard, r.Body)
	n := api.requests.Add(1)
	reset := api.began.Add(3 * time.Hour).Unix()
	for name, value := range map[string]any{
		"status": "allowed", "reset": reset, "representative-claim": "five_hour",
		"5h-status": "allowed", "5h-utilization": float64(api.percent.Load()) / 100, "5h-reset": reset,
		"7d-status": "allowed", "7d-utilization": 0.41, "7d-reset": api.began.Add(96 * time.Hour).Unix(),
	} {
		w.Header().Set("Anthropic-Ratelimit-Unified-"+name, fmt.Sprint(value))
	}
	w.Header().Set("Content-Type", "text/event-stream")
	event := func(name, fields string, args ...any) {
		fmt.Fprintf(w, "event: %s\ndata: {\"type\":%[1]q%s}\n\n", name, fmt.Sprintf(fields, args...))
	}
	event("message_start", `,"message":{"id":"msg_%d","type":"message","role":"assistant","model":%q,"content":[],"usage":{"input_tokens":50000,"output_tokens":1}}`, n, model)
	event("content_block_start", `,"index":0,"content_block":{"type":"text","text":""}`)
	event("content_block_delta", `,"index":0,"delta":{"type":"text_delta","text":"Done."}`)
	event("content_block_stop", `,"index":0`)
	event("message_delta", `,"delta":{"stop_reason":"end_turn"},"usage":{"output_tokens":1000}`)
	event("message_stop", "")
}

// terminals is a tmux server of the test's own.
type terminals struct {
	*harness.Env
	t      *testing.T
	socket string
}

func startTerminals(t *testing.T, env *harness.Env) terminals {
	dir, err := os.MkdirTemp("", "tmux") //nolint:usetesting // A socket's path must be short.
	harness.Must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	term := terminals{env, t, filepath.Join(dir, "socket")}
	server := env.Start(harness.Tool(t, "tmux"), "-S", term.socket, "-f", os.DevNull, "-D")
	t.Cleanup(func() { server.Stop() })
	server.Await(func() error {
		_, err := os.Stat(term.socket)
		return err
	})
	return term
}

func (term terminals) tmux(args ...string) string {
	return term.Run(harness.Tool(term.t, "tmux"), append([]string{"-u", "-S", term.socket}, args...)...)
}

func (term terminals) await(name, text string) (screen string) {
	term.t.Helper()
	harness.Eventually(term.t, func() error {
		if screen = term.tmux("capture-pane", "-p", "-t", name); !strings.Contains(screen, text) {
			return fmt.Errorf("the screen lacks %q:\n%s", text, screen)
		}
		return nil
	})
	return screen
}

func (term terminals) prompt(text string) {
	term.tmux("send-keys", "-t", "claude", "-l", text)
	term.await("claude", text)
	term.tmux("send-keys", "-t", "claude", "Enter")
}

func TestClaudeCodeRunsTheStatusLineAndAReserveStopsIt(t *testing.T) {
	api := &plan{began: time.Now()}
	server := httptest.NewServer(api)
	defer server.Close()
	env := harness.NewEnv(t)
	claudeHome := filepath.Join(env.Home, ".claude")
	maps.Copy(env.Vars, map[string]string{
		"CLAUDE_CONFIG_DIR": claudeHome, "ANTHROPIC_BASE_URL": server.URL, "CLAUDE_CODE_OAUTH_TOKEN": "dummy",
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "DISABLE_AUTOUPDATER": "1",
	})
	harness.WriteFile(t, filepath.Join(claudeHome, ".claude.json"),
		fmt.Sprintf(`{"hasCompletedOnboarding":true,"projects":{%q:{"hasTrustDialogAccepted":true}}}`, env.Dir))
	harness.WriteFile(t, filepath.Join(env.Vars["XDG_CONFIG_HOME"], "codex-exporter", "config.yaml"), "agents: [claude]\nbudgets: {quota_reserve: 10}\n")
	env.RunExporter("statusline", "install")
	env.RunExporter("guard", "install")

	term := startTerminals(t, env)
	term.tmux("new-session", "-d", "-s", "watch", "-x", "60", "-y", "20", harness.Binary(t, "codex-exporter"), "status", "--watch")
	term.await("watch", "No session is active.")
	term.tmux("new-session", "-d", "-s", "claude", "-x", "250", "-y", "50", "-c", env.Dir, harness.Tool(t, "claude"), "--model", model)
	term.await("claude", "today $0.00")

	api.percent.Store(23)
	term.prompt("First.")
	term.await("claude", "5h 77% left")
	api.percent.Store(92)
	term.prompt("Second.")
	t.Log(term.await("claude", "5h 8% left"))
	if status := env.RunExporter("status"); !strings.Contains(status, "8% left") || !strings.Contains(status, "59% left") || strings.Contains(status, "run (") {
		t.Errorf("status prints:\n%s", status)
	}
	term.await("watch", "  8% left")
	// Each request costs 50,000 × $3 + 1,000 × $15 a million.
	t.Log(term.await("watch", "acme  $0.33      51k"))

	before := api.requests.Load()
	term.prompt("Third.")
	term.await("claude", "which reaches the reserve of 10%")
	if after := api.requests.Load(); after != before {
		t.Errorf("%d requests past the reserve", after-before)
	}
	// Claude Code writes to its home as it ends, which must be over before that is removed.
	term.tmux("send-keys", "-t", "watch", "C-c")
	harness.Eventually(t, func() error {
		if sessions := term.tmux("list-sessions"); sessions != "" {
			_ = env.Command(harness.Tool(t, "tmux"), "-S", term.socket, "send-keys", "-t", "claude", "C-c").Run() // It may have just ended.
			return fmt.Errorf("still running: %s", sessions)
		}
		return nil
	})
}
