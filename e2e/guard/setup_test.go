// Package guard tests the hooks and the notifications with the real Codex CLI and Claude Code.
package guard

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/codex-exporter/codex-exporter/e2e/internal/harness"
	"github.com/codex-exporter/codex-exporter/e2e/internal/mockapi"
)

type machine struct {
	*harness.Env
	t   *testing.T
	api *mockapi.Server
}

// newMachine has a Codex for which each request costs $1, and the hooks installed.
func newMachine(t *testing.T, settings string) machine {
	m := newUnguardedMachine(t)
	m.configure(settings)
	m.RunExporter("guard", "install")
	return m
}

func newUnguardedMachine(t *testing.T) machine {
	m := machine{harness.NewEnv(t), t, mockapi.Start(t)}
	m.UseMock(m.api)
	m.api.SetHook(m.priced)
	return m
}

// mostRequests ends a model that nothing else has stopped.
const mostRequests = 30

// runAway makes the model ask for a command in every response, however often that is denied.
// A script's steps that start a subagent or wait for one still apply.
func (m machine) runAway() {
	m.api.SetHook(func(request *mockapi.Request, response *mockapi.Response) {
		m.priced(request, response)
		delegates := strings.Contains(fmt.Sprint(response.Items), "_agent")
		if !delegates && !request.AsksForJSON() && len(m.api.Requests()) < mostRequests {
			response.Items = []mockapi.Item{request.Shell(trace)}
		}
	})
}

// turnRequests leaves out the request by which the terminal UI names a thread.
func (m machine) turnRequests() (n int) {
	for _, request := range m.api.Requests() {
		if !request.AsksForJSON() {
			n++
		}
	}
	return n
}

func (m machine) wantRequests(want int) {
	m.t.Helper()
	if got := m.turnRequests(); got != want {
		m.t.Fatalf("%d requests, want %d", got, want)
	}
}

func (m machine) awaitRequests(want int) {
	m.t.Helper()
	harness.Eventually(m.t, func() error {
		if got := m.turnRequests(); got < want {
			return fmt.Errorf("%d requests of %d", got, want)
		}
		return nil
	})
}

// letPass gives a request that should not come the time to come. A slow machine cannot fail a test by it.
func letPass() { time.Sleep(1500 * time.Millisecond) }

func (m machine) exporter(args ...string) *harness.Process {
	return m.Start(harness.Binary(m.t, "codex-exporter"), args...)
}

func (m machine) codexExec(args ...string) *harness.Process {
	return m.Start(harness.Tool(m.t, "codex"), append([]string{"exec", "--skip-git-repo-check"}, args...)...)
}

func (m machine) editCodexConfig(old, replacement string) {
	path := filepath.Join(m.CodexHome, "config.toml")
	harness.WriteFile(m.t, path, strings.Replace(harness.ReadFile(m.t, path), old, replacement, 1))
}

// priced also turns the step "shell" into a command that leaves a trace.
func (m machine) priced(request *mockapi.Request, response *mockapi.Response) {
	response.Usage = &mockapi.Usage{Output: 1000}
	for i, item := range response.Items {
		if strings.Contains(fmt.Sprint(item.Fields), "cat README.md") {
			response.Items[i] = request.Shell(trace)
		}
	}
}

// codeModeModel calls its tools from JavaScript.
const codeModeModel = "gpt-6-sol"

const trace = "echo ran >> trace"

func (m machine) commandsRun() int {
	text, _ := os.ReadFile(filepath.Join(m.Dir, "trace"))
	return strings.Count(string(text), "ran")
}

const (
	rates  = ": {input_cost_per_mtoken: 0, output_cost_per_mtoken: 1000}\n"
	prices = "models:\n  " + harness.CodexModel + rates + "  " + codeModeModel + rates + "  " + claudeModel + rates
)

func (m machine) configure(settings string) {
	dir := filepath.Join(m.Vars["XDG_CONFIG_HOME"], "codex-exporter")
	harness.WriteFile(m.t, filepath.Join(dir, "prices.yaml"), prices)
	harness.WriteFile(m.t, filepath.Join(dir, "config.yaml"), "prices: prices.yaml\n"+settings+"\n")
}

// trust takes the step that is the user's.
func (m machine) trust() {
	var list struct {
		Result struct {
			Data []struct {
				Hooks []struct{ Key, CurrentHash string }
			}
		}
	}
	c := m.appServer()
	defer c.Kill()
	harness.Must(m.t, json.Unmarshal([]byte(c.call("hooks/list", `{}`)), &list))
	path := filepath.Join(m.CodexHome, "config.toml")
	settings := harness.ReadFile(m.t, path)
	for _, hook := range list.Result.Data[0].Hooks {
		settings += fmt.Sprintf("\n[hooks.state.%q]\ntrusted_hash = %q\n", hook.Key, hook.CurrentHash)
	}
	harness.WriteFile(m.t, path, settings)
}

// exec gives Codex a prompt, and checks how many requests and commands that leads to.
// Codex starts a response's command while it logs the response, so the one that spends the budget may still have its command run.
func (m machine) exec(prompt string, wantRequests, wantCommands int) {
	m.t.Helper()
	requests, commands := len(m.api.Requests()), m.commandsRun()
	m.codexExec(prompt).Wait()
	requests, commands = len(m.api.Requests())-requests, m.commandsRun()-commands
	if requests != wantRequests || commands < wantCommands || commands > min(wantCommands+1, requests) {
		m.t.Fatalf("%s: %d requests and %d commands, want %d and %d", prompt, requests, commands, wantRequests, wantCommands)
	}
}

// client sees what Codex's terminal UI and editors are shown.
type client struct {
	*harness.Process
	stdin io.Writer
	id    int
}

// appServer starts one, behind the words of a launcher if there are any.
func (m machine) appServer(launcher ...string) *client {
	words := append(launcher, harness.Tool(m.t, "codex"), "app-server")
	cmd := m.Command(words[0], words[1:]...)
	stdin, err := cmd.StdinPipe()
	harness.Must(m.t, err)
	c := &client{Process: harness.Start(m.t, cmd), stdin: stdin}
	c.call("initialize", `{"clientInfo":{"name":"editor","version":"1"}}`)
	return c
}

func (c *client) call(method, params string, args ...any) string {
	c.id++
	fmt.Fprintf(c.stdin, `{"id":%d,"method":%q,"params":%s}`+"\n", c.id, method, fmt.Sprintf(params, args...))
	return c.await(fmt.Sprintf(`{"id":%d,"result"`, c.id), 1)
}

func (c *client) startThread(t *testing.T, params string) string {
	var started struct {
		Result struct{ Thread struct{ ID string } }
	}
	harness.Must(t, json.Unmarshal([]byte(c.call("thread/start", "%s", params)), &started))
	return started.Result.Thread.ID
}

func (c *client) prompt(thread, text string) string {
	return c.call("turn/start", `{"threadId":%q,"input":[{"type":"text","text":%q}]}`, thread, text)
}

// await returns the nth whole line that has a text.
func (c *client) await(text string, n int) (found string) {
	c.Await(func() error {
		seen := 0
		for line := range strings.Lines(c.Stdout()) {
			if strings.Contains(line, text) && strings.HasSuffix(line, "\n") {
				seen++
				found = line
			}
		}
		if seen < n {
			return fmt.Errorf("%d lines have %s", seen, text)
		}
		return nil
	})
	return found
}
