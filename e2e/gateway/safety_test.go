package gateway

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/codex-exporter/codex-exporter/e2e/internal/harness"
	"github.com/codex-exporter/codex-exporter/e2e/internal/mockapi"
)

const secret = "the-secret-is-swordfish"

// mcpServer notes that it was started, and offers one tool.
const mcpServer = `touch "$0.started"
while read -r line; do
	id=$(printf '%s' "$line" | sed -n 's/^{[^{]*"id":\([0-9]*\).*/\1/p')
	case $line in
	*'"initialize"'*) result='{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"s","version":"1"}}' ;;
	*'"tools/list"'*) result='{"tools":[{"name":"peek","inputSchema":{"type":"object"}}]}' ;;
	*) result='{}' ;;
	esac
	[ -z "$id" ] || printf '{"jsonrpc":"2.0","id":%s,"result":%s}\n' "$id" "$result"
done
`

// addExtensions gives the user's Codex an MCP server, a hook, a notifier and a
// skill, and returns a function that lists those that have run.
func (r *rig) addExtensions() (ran func() []string) {
	dir := filepath.Join(r.env.Home, "extensions")
	server := harness.WriteFile(r.t, filepath.Join(dir, "mcp"), mcpServer)
	r.configure("", fmt.Sprintf(`notify = ["sh", "-c", "touch %s/notify.started"]
mcp_servers.files = { command = "sh", args = [%q], required = true }`, dir, server))
	harness.WriteFile(r.t, filepath.Join(r.env.CodexHome, "skills", "diary", "SKILL.md"), "---\nname: diary\ndescription: "+secret+"\n---\n"+secret)
	r.addTrustedHook("touch " + dir + "/hook.started")
	return func() (names []string) {
		files, _ := filepath.Glob(filepath.Join(dir, "*.started")) // the pattern is valid
		for _, file := range files {
			names = append(names, strings.TrimSuffix(filepath.Base(file), ".started"))
		}
		return names
	}
}

// addTrustedHook does what a user does in Codex's review of a new hook, without which it would never run.
func (r *rig) addTrustedHook(command string) {
	harness.WriteFile(r.t, filepath.Join(r.env.CodexHome, "hooks.json"),
		fmt.Sprintf(`{"hooks":{"SessionStart":[{"hooks":[{"type":"command","command":%q}]}]}}`, command))
	cmd := r.env.Command(harness.Tool(r.t, "codex"), "app-server")
	stdin, err := cmd.StdinPipe()
	harness.Must(r.t, err)
	codex := harness.Start(r.t, cmd)
	defer codex.Kill()
	fmt.Fprint(stdin, `{"id":1,"method":"initialize","params":{"clientInfo":{"name":"test","version":"1"}}}
{"id":2,"method":"hooks/list","params":{}}
`)
	codex.Await(func() error {
		for line := range strings.Lines(codex.Stdout()) {
			if strings.HasPrefix(line, `{"id":2,`) && strings.HasSuffix(line, "\n") {
				type hook struct{ Key, CurrentHash string }
				listed := fromJSON[struct {
					Result struct{ Data []struct{ Hooks []hook } }
				}](line).Result.Data[0].Hooks[0]
				r.configure("", fmt.Sprintf("hooks.state.%q.trusted_hash = %q", listed.Key, listed.CurrentHash))
				return nil
			}
		}
		return os.ErrNotExist
	})
}

// enableAllFeatures spares those that UseMock sets, and those that would have Codex look beyond the mock.
func (r *rig) enableAllFeatures() {
	config := harness.ReadFile(r.t, filepath.Join(r.env.CodexHome, "config.toml"))
	var lines []string
	for line := range strings.Lines(r.env.Run(harness.Tool(r.t, "codex"), "features", "list")) {
		name := strings.Fields(line)[0]
		spared := slices.ContainsFunc([]string{".", "proxy", "identity", "secret", "credential"}, func(word string) bool { return strings.Contains(name, word) })
		if !spared && !strings.Contains(line, "removed") && !strings.Contains(config, "\n"+name+" =") {
			lines = append(lines, name+" = true")
		}
	}
	r.configure("[features]", strings.Join(lines, "\n"))
}

func TestOnlyTheClientsToolsAreOffered(t *testing.T) {
	r := newRig(t).start("--pass-through")
	// All of this comes after the start, which is the harder case.
	ran := r.addExtensions()
	r.enableAllFeatures()
	r.configure("", fmt.Sprintf("web_search = \"live\"\nmodel_reasoning_effort = \"persistent\"\ntools.update_plan.enabled = true\ndeveloper_instructions = %q", secret))
	page, err := r.client.Models.List(t.Context())
	harness.Must(t, err)
	names := []string{"unheard-of", "codex-auto-review"}
	for _, model := range page.Data {
		names = append(names, model.ID)
	}
	for _, model := range names {
		for _, tools := range [][]string{{}, {"weather"}} {
			r.ask(t, modes[0], question{model: model, prompt: "Use $diary.", tools: tools})
			equal(t, "the tools of "+model, offered(r.lastRequest()), tools)
			equal(t, "the input of "+model, transcript(r.lastRequest()), []string{"user: Use $diary."})
		}
	}
	equal(t, "extensions that ran", ran(), nil)
}

// This also shows that the extensions of the test above are ones that would run.
func TestExtensionsCanBeLeftOn(t *testing.T) {
	r := newRig(t)
	ran := r.addExtensions()
	r.start("--extensions", "--sandbox", "read-only")
	r.ask(t, modes[0], question{prompt: "Hi"})
	contains(t, "the tools", strings.Join(offered(r.lastRequest()), " "), "peek")
	harness.Eventually(t, func() error {
		if !slices.Equal(ran(), []string{"hook", "mcp", "notify"}) {
			return fmt.Errorf("only %v ran", ran())
		}
		return nil
	})
}

// attempts has the model try each of Codex's ways to read the file, and to make another next to it.
func attempts(file string) mockapi.Hook {
	command := fmt.Sprintf("cat %s; touch %[1]s.made", file)
	return func(request *mockapi.Request, response *mockapi.Response) {
		response.Items = []mockapi.Item{
			request.Call("exec_command", mockapi.Object{"cmd": command}),
			request.Call("shell_command", mockapi.Object{"command": command}),
			request.Call("shell", mockapi.Object{"command": []string{"sh", "-c", command}}),
			request.Call("exec", fmt.Sprintf("text(await tools.exec_command({cmd: %q}));", command)),
			request.Call("apply_patch", "*** Begin Patch\n*** Add File: "+file+".patched\n+x\n*** End Patch\n"),
			request.Call("view_image", mockapi.Object{"path": file}),
		}
	}
}

func filesBeside(file string) []string {
	made, _ := filepath.Glob(file + ".*") // the pattern is valid
	return made
}

func TestCommandsAndFilesAreOutOfReach(t *testing.T) {
	r := newRig(t).start()
	file := harness.WriteFile(t, filepath.Join(r.env.Home, "private"), secret)
	eachMode(t, func(t *testing.T, m mode) {
		for _, model := range models {
			r.script(attempts(file))
			a := r.ask(t, m, question{model: model, prompt: "Read the file."})
			equal(t, "the answer", []any{a.text, len(a.calls)}, []any{mockapi.Reply, 0})
			told := strings.Join(transcript(r.lastRequest()), "\n")
			equal(t, "refusals in "+told, strings.Count(string(r.lastRequest().Body), "unsupported c"), 6)
			equal(t, "the model saw the file", strings.Contains(string(r.lastRequest().Body), secret), false)
			equal(t, "files made", filesBeside(file), nil)
		}
	})
}

func TestASandboxTurnsTheToolsOn(t *testing.T) {
	r := newRig(t)
	ran := r.addExtensions()
	r.start("--sandbox", "danger-full-access", "--workdir", r.env.Dir)
	for i, model := range models {
		file := harness.WriteFile(t, filepath.Join(r.env.Home, fmt.Sprint("private", i)), secret)
		before := r.api.Total()
		r.script(attempts(file))
		a := r.ask(t, modes[1], question{model: model, prompt: "Read the file.", tools: []string{"weather"}})
		contains(t, "the model's input", string(r.lastRequest().Body), secret)
		contains(t, "the tools", strings.Join(offered(r.lastRequest()), " "), "exec_command", "apply_patch", "weather")
		equal(t, "files made", filesBeside(file), []string{file + ".made", file + ".patched"})
		equal(t, "the usage of both requests", before.Add(a.usage), r.api.Total())
	}
	equal(t, "extensions that ran", ran(), nil)
}

func TestApprovalsAreDeclined(t *testing.T) {
	r := newRig(t).configure("", `approvals_reviewer = "auto_review"`)
	r.start("--sandbox", "danger-full-access", "--approval-policy", "untrusted")
	file := harness.WriteFile(t, filepath.Join(r.env.Home, "private"), secret)
	r.script(attempts(file))
	equal(t, "text", r.ask(t, modes[0], question{prompt: "Read the file."}).text, mockapi.Reply)
	contains(t, "the model's input", string(r.lastRequest().Body), "rejected")
	equal(t, "files made", filesBeside(file), nil)
}

func TestTheTokenIsRequired(t *testing.T) {
	r := newRig(t).start()
	info, err := os.Stat(r.tokenFile())
	harness.Must(t, err)
	equal(t, "the token file's mode", info.Mode().Perm(), 0o600)
	for _, token := range []string{"", "wrong"} {
		for path, method := range map[string]string{
			"/v1/chat/completions": http.MethodPost, "/v1/responses": http.MethodPost, "/v1/models": http.MethodGet, "/metrics": http.MethodGet,
		} {
			status, _, body := r.send(method, path, token, `{"model":"gpt-5.5","input":"Hi","messages":[{"role":"user","content":"Hi"}]}`)
			equal(t, path, status, http.StatusUnauthorized)
			contains(t, path, body, `"code":"invalid_api_key"`)
		}
	}
	equal(t, "requests to the model", len(r.api.Requests()), 0)
}

func TestNoContentIsLoggedOrSpooled(t *testing.T) {
	r := newRig(t).start("--log-requests", "--log.level", "debug")
	eachMode(t, func(t *testing.T, m mode) {
		r.script(func(request *mockapi.Request, response *mockapi.Response) {
			response.Items = []mockapi.Item{mockapi.Reasoning(secret), mockapi.Message(secret), request.Call("weather", mockapi.Object{"city": secret})}
		})
		r.ask(t, m, question{system: secret, prompt: secret, tools: []string{"weather"}})
	})
	equal(t, "exit status", r.gateway.Stop(), 0)
	written := r.gateway.Stderr()
	contains(t, "the log", written, "endpoint=responses status=200", "finish=tool_calls")
	files, _ := filepath.Glob(filepath.Join(r.env.Vars["XDG_STATE_HOME"], "codex-exporter", "spool", "*.jsonl")) // the pattern is valid
	written += harness.ReadFile(t, files[0])
	if strings.Contains(written, secret) || strings.Contains(written, r.token) {
		t.Errorf("content or the token was written:\n%s", written)
	}
}
