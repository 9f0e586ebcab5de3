package mockapi_test

import (
	"bytes"
	"encoding/json"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/codex-exporter/codex-exporter/e2e/internal/harness"
	"github.com/codex-exporter/codex-exporter/e2e/internal/mockapi"
)

func setUp(t *testing.T) (*mockapi.Server, *harness.Env) {
	api, env := mockapi.Start(t), harness.NewEnv(t)
	env.UseMock(api)
	return api, env
}

func startCodex(t *testing.T, env *harness.Env, prompt string) *harness.Process {
	return env.Start(harness.Tool(t, "codex"), "exec", "--json", "--skip-git-repo-check", prompt)
}

func TestCodexFollowsAScriptAndAgreesWithTheLedger(t *testing.T) {
	api, env := setUp(t)
	codex := startCodex(t, env, "Work. [[shell patch drop say,in=54321]]")
	if code := codex.Wait(); code != 0 {
		t.Fatalf("exit status %d", code)
	}

	requests, ledger := api.Requests(), api.Ledger()
	if len(requests) != 4 || len(ledger) != 3 || ledger[2].Usage.Input != 54321 {
		t.Fatalf("%d requests gave the ledger %+v", len(requests), ledger)
	}
	if !bytes.Contains(requests[1].Body, []byte("# Acme")) {
		t.Error("the command's output did not come back")
	}
	if got := harness.ReadFile(t, filepath.Join(env.Dir, "NOTES.md")); got != "A note.\n" {
		t.Errorf("the patch wrote %q", got)
	}
	lines := strings.Split(strings.TrimSpace(codex.Stdout()), "\n")
	var last struct{ Usage map[string]int64 }
	harness.Must(t, json.Unmarshal([]byte(lines[len(lines)-1]), &last))
	if want := api.Total(); last.Usage["input_tokens"] != want.Input || last.Usage["output_tokens"] != want.Output {
		t.Errorf("Codex counted %v, the ledger %+v", last.Usage, want)
	}
}

func TestSubagentsMakeRequestsOfTheirOwn(t *testing.T) {
	api, env := setUp(t)
	parent := env.CodexExec("Delegate. [[spawn=a wait spawnfork=b wait say]]")
	perThread := map[string]int{}
	for _, entry := range api.Ledger() {
		perThread[entry.Thread]++
	}
	if len(perThread) != 3 || perThread[parent] != 5 || len(api.Ledger()) != 9 {
		t.Errorf("requests by thread are %v, want 5 by %s and 2 by each of two others", perThread, parent)
	}
}

func TestAHookReplacesTheAnswer(t *testing.T) {
	api, env := setUp(t)
	api.SetHook(func(_ *mockapi.Request, response *mockapi.Response) {
		response.Items = []mockapi.Item{mockapi.Message("Hel", "lo")}
	})
	if codex := startCodex(t, env, "Greet."); codex.Wait() != 0 || !strings.Contains(codex.Stdout(), `"text":"Hello"`) {
		t.Error("Codex did not print the hook's message")
	}

	api.SetHook(func(_ *mockapi.Request, response *mockapi.Response) {
		response.Status, response.Error = http.StatusBadRequest, mockapi.Object{"message": "no such thing"}
	})
	if codex := startCodex(t, env, "Greet."); codex.Wait() == 0 || !strings.Contains(codex.Stdout(), "no such thing") {
		t.Error("Codex did not fail with the hook's error")
	}
	if got := len(api.Ledger()); got != 1 {
		t.Errorf("the ledger has %d entries, want only the answered request", got)
	}
}
