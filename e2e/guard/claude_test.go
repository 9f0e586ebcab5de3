package guard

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

	"github.com/codex-exporter/codex-exporter/e2e/internal/harness"
)

const claudeModel = "claude-sonnet-4-6"

// loopingClaude is a Messages API whose model asks for a command in every response.
type loopingClaude struct{ requests atomic.Int64 }

func (api *loopingClaude) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodPost || r.URL.Path != "/v1/messages" {
		http.NotFound(w, r)
		return
	}
	_, _ = io.Copy(io.Discard, r.Body)
	n := api.requests.Add(1)
	w.Header().Set("Content-Type", "text/event-stream")
	event := func(name, fields string, args ...any) {
		fmt.Fprintf(w, "event: %s\ndata: {\"type\":%[1]q%s}\n\n", name, fmt.Sprintf(fields, args...))
	}
	event("message_start", `,"message":{"id":"msg_%d","type":"message","role":"assistant","model":%q,"content":[],"usage":{"input_tokens":1,"output_tokens":1}}`, n, claudeModel)
	event("content_block_start", `,"index":0,"content_block":{"type":"tool_use","id":"toolu_%d","name":"Bash","input":{}}`, n)
	event("content_block_delta", `,"index":0,"delta":{"type":"input_json_delta","partial_json":%q}`, `{"command":"`+trace+`"}`)
	event("content_block_stop", `,"index":0`)
	event("message_delta", `,"delta":{"stop_reason":"tool_use"},"usage":{"output_tokens":1000}`)
	event("message_stop", "")
}

func (m machine) useLoopingClaude() *loopingClaude {
	api := &loopingClaude{}
	server := httptest.NewServer(api)
	m.t.Cleanup(server.Close)
	maps.Copy(m.Vars, map[string]string{
		"CLAUDE_CONFIG_DIR": filepath.Join(m.Home, ".claude"), "ANTHROPIC_BASE_URL": server.URL, "ANTHROPIC_API_KEY": "dummy",
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "DISABLE_AUTOUPDATER": "1",
	})
	return api
}

func TestABudgetEndsATurnOfClaudeCode(t *testing.T) {
	m := machine{Env: harness.NewEnv(t), t: t}
	api := m.useLoopingClaude()
	m.configure("agents: [claude]\nbudgets: {month: 2}")
	m.RunExporter("guard", "install")
	claude := func(maxTurns string) (output string, requests int64) {
		before := api.requests.Load()
		p := m.Start(harness.Tool(t, "claude"), "-p", "Loop.", "--model", claudeModel, "--allowedTools", "Bash", "--max-turns", maxTurns)
		p.Wait()
		return p.Stdout(), api.requests.Load() - before
	}

	// Claude Code writes its log a moment late, so the budget shows some requests after the second.
	_, requests := claude("50")
	t.Logf("the turn ended after %d requests", requests)
	if requests < 2 || requests >= 50 || int64(m.commandsRun()) != requests-1 {
		t.Fatalf("%d requests and %d commands", requests, m.commandsRun())
	}
	if output, requests := claude("2"); requests != 0 || !strings.Contains(output, "This month's budget is spent") {
		t.Errorf("%d requests over the budget: %s", requests, output)
	}
	m.RunExporter("guard", "pause")
	if _, requests := claude("2"); requests != 2 {
		t.Errorf("%d requests in a pause", requests)
	}
	m.RunExporter("guard", "resume")
	m.configure("budgets: [")
	if _, requests := claude("2"); requests != 2 {
		t.Errorf("%d requests with a broken config", requests)
	}
}

// On Windows, install writes this form for a path that Git Bash and PowerShell would quote differently.
func TestClaudeCodeStartsAHookThatHasArgumentsWithNoShell(t *testing.T) {
	m := machine{Env: harness.NewEnv(t), t: t}
	api := m.useLoopingClaude()
	m.configure("agents: [claude]\nbudgets: {month: 1}")
	program := filepath.Join(m.Home, "Zoë's codex-exporter")
	harness.Must(t, os.Symlink(harness.Binary(t, "codex-exporter"), program))
	harness.WriteFile(t, filepath.Join(m.Home, ".claude", "settings.json"), fmt.Sprintf(
		`{"hooks":{"UserPromptSubmit":[{"hooks":[{"type":"command","command":%q,"args":["guard","--for=claude"]}]}]}}`, program))
	for _, want := range []string{"", "This month's budget is spent"} {
		p := m.Start(harness.Tool(t, "claude"), "-p", "Loop.", "--model", claudeModel, "--max-turns", "1")
		if p.Wait(); api.requests.Load() != 1 || !strings.Contains(p.Stdout(), want) {
			t.Fatalf("%d requests, or no %q", api.requests.Load(), want)
		}
	}
}
