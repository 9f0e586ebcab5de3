// Package gateway tests codex-gateway with the real Codex CLI, and OpenAI's Go SDK as its client.
package gateway

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"github.com/codex-exporter/codex-exporter/e2e/internal/harness"
	"github.com/codex-exporter/codex-exporter/e2e/internal/mockapi"
)

// rig is a gateway, its Codex, and the mock behind that.
type rig struct {
	t       *testing.T
	api     *mockapi.Server
	env     *harness.Env
	gateway *harness.Process
	url     string
	token   string
	client  openai.Client
}

// newRig gives Codex a config.toml that allows everything, as a user's may.
func newRig(t *testing.T) *rig {
	r := &rig{t: t, api: mockapi.Start(t), env: harness.NewEnv(t)}
	r.env.UseMock(r.api)
	return r
}

// start runs the gateway, and checks at the end of the test that the exporter counts what the mock served.
func (r *rig) start(flags ...string) *rig {
	r.t.Helper()
	addr := harness.FreeAddr(r.t)
	r.url, r.env.Vars["CODEX_OPENAI_PROXY_ADDR"] = "http://"+addr, addr
	r.gateway = r.env.Start(harness.Binary(r.t, "codex-gateway"), flags...)
	r.gateway.AwaitURL(r.url + "/-/healthy")
	r.token = strings.TrimSpace(harness.ReadFile(r.t, r.tokenFile()))
	r.client = openai.NewClient(option.WithBaseURL(r.url+"/v1"), option.WithAPIKey(r.token), option.WithMaxRetries(0), option.WithRequestTimeout(harness.Patience))
	gateway := r.gateway
	r.t.Cleanup(func() {
		if !gateway.Exited() {
			equal(r.t, "the gateway's exit status", gateway.Stop(), 0)
		}
		r.checkMetered()
	})
	return r
}

func (r *rig) tokenFile() string {
	return filepath.Join(r.env.Vars["XDG_STATE_HOME"], "codex-exporter", "gateway", "token")
}

// configure puts text into config.toml, after the first line that is after, or else at its top.
func (r *rig) configure(after, text string) *rig {
	path := filepath.Join(r.env.CodexHome, "config.toml")
	harness.WriteFile(r.t, path, strings.Replace(harness.ReadFile(r.t, path), after, after+"\n"+text+"\n", 1))
	return r
}

func (r *rig) withoutRetries() *rig {
	return r.configure("[model_providers.mock]", "request_max_retries = 0\nstream_max_retries = 0")
}

// script has each of the next requests edited by one hook, and later ones by none.
func (r *rig) script(hooks ...mockapi.Hook) {
	queue := make(chan mockapi.Hook, len(hooks))
	for _, hook := range hooks {
		queue <- hook
	}
	close(queue)
	r.api.SetHook(func(request *mockapi.Request, response *mockapi.Response) {
		if hook, ok := <-queue; ok {
			hook(request, response)
		}
	})
}

func says(items ...mockapi.Item) mockapi.Hook {
	return func(_ *mockapi.Request, response *mockapi.Response) { response.Items = items }
}

func (r *rig) lastRequest() *mockapi.Request {
	requests := r.api.Requests()
	return &requests[len(requests)-1]
}

func (r *rig) lastUsage() mockapi.Usage {
	ledger := r.api.Ledger()
	return ledger[len(ledger)-1].Usage
}

func (r *rig) checkMetered() {
	r.t.Helper()
	var report struct {
		Totals struct {
			Requests   int
			Input      int64 `json:"input_tokens"`
			Cached     int64 `json:"cached_input_tokens"`
			CacheWrite int64 `json:"cache_write_input_tokens"`
			Output     int64 `json:"output_tokens"`
			Reasoning  int64 `json:"reasoning_output_tokens"`
		}
	}
	harness.Must(r.t, json.Unmarshal([]byte(r.env.RunExporter("report", "--format", "json")), &report))
	got := report.Totals
	equal(r.t, "the exporter's tokens", mockapi.Usage{Input: got.Input, Cached: got.Cached, CacheWrite: got.CacheWrite, Output: got.Output, Reasoning: got.Reasoning}, r.api.Total())
	equal(r.t, "the exporter's requests", got.Requests, len(r.api.Ledger()))
}

// send makes a request without the SDK, and returns the response with its body.
func (r *rig) send(method, path, token, body string) (status int, header http.Header, text string) {
	r.t.Helper()
	request, err := http.NewRequest(method, r.url+path, strings.NewReader(body))
	harness.Must(r.t, err)
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := (&http.Client{Timeout: harness.Patience}).Do(request)
	harness.Must(r.t, err)
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	harness.Must(r.t, err)
	return response.StatusCode, response.Header, string(data)
}

func (r *rig) metrics() string {
	_, _, text := r.send(http.MethodGet, "/metrics", r.token, "")
	return text
}

// codexPID returns the id of the gateway's first child, from the gateway's log.
func (r *rig) codexPID() (pid int) {
	r.t.Helper()
	r.gateway.Await(func() error {
		_, rest, _ := strings.Cut(r.gateway.Stderr(), `"Codex is running"`)
		_, err := fmt.Sscanf(rest, " pid=%d\n", &pid)
		return err
	})
	return pid
}

// transcript returns what a request told the model, an item a line.
func transcript(request *mockapi.Request) []string {
	var lines []string
	for _, item := range request.Input {
		var parts []struct {
			Text     string
			ImageURL string `json:"image_url"`
		}
		_ = json.Unmarshal(item.Content, &parts) // only messages have content
		switch item.Type {
		case "message":
			line := item.Role + ":"
			for _, part := range parts {
				line += " " + part.Text + part.ImageURL
			}
			lines = append(lines, line)
		case "function_call":
			lines = append(lines, fmt.Sprintf("call %s: %s", item.CallID, item.Name))
		case "function_call_output":
			lines = append(lines, fmt.Sprintf("result %s: %s", item.CallID, item.Output))
		}
	}
	return lines
}

// offered returns the names of all tools in a request.
func offered(request *mockapi.Request) []string {
	tools := slices.Clone(request.Tools)
	for _, item := range request.Input {
		tools = append(tools, item.Tools...)
	}
	names := []string{}
	for i := 0; i < len(tools); i++ {
		switch tool := tools[i]; {
		case tool.Type == "namespace":
			tools = append(tools, tool.Tools...)
		case tool.Name == "":
			names = append(names, tool.Type)
		default:
			names = append(names, tool.Name)
		}
	}
	return names
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %+.600v\nwant %+.600v", what, fmt.Sprintf("%+v", got), fmt.Sprintf("%+v", want))
	}
}

func contains(t *testing.T, what, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%s lacks %q:\n%.3000s", what, part, text)
		}
	}
}
