package guard

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/codex-exporter/codex-exporter/e2e/internal/harness"
	"github.com/codex-exporter/codex-exporter/e2e/internal/mockapi"
)

const reason = "This month's budget is spent: $2.00 of $2.00"

func TestExecEndsAtTheLimitSaysWhyAndCanBeResumed(t *testing.T) {
	for _, model := range []string{harness.CodexModel, codeModeModel} {
		m := newMachine(t, "budgets: {month: 2}")
		m.trust()
		m.runAway()
		if p := m.codexExec("-m", model, "Loop."); p.Wait() == 0 || !strings.Contains(p.Stderr(), "\ncodex-exporter: "+reason) {
			t.Errorf("%s: a stopped exec exits 0, or gives no reason", model)
		}
		refused := m.Start("sh", "-c", "codex exec --json --skip-git-repo-check Refused. 2>errors")
		if refused.Wait() == 0 || !strings.Contains(harness.ReadFile(t, filepath.Join(m.Dir, "errors")), "\ncodex-exporter: "+reason) {
			t.Errorf("%s: a refused exec exits 0, or gives no reason", model)
		}
		m.wantRequests(2)

		m.RunExporter("guard", "pause")
		m.api.SetHook(m.priced)
		if m.codexExec("resume", m.api.Requests()[0].Thread(), "Go on.").Wait() != 0 || !strings.Contains(string(m.api.Requests()[2].Body), "Loop.") {
			t.Errorf("%s: the session was not resumed", model)
		}
	}
}

func TestARunawaySubagentEndsWithinOneRequestForEachThread(t *testing.T) {
	m := newMachine(t, "budgets: {session: 5}")
	m.trust()
	m.runAway()
	status := m.codexExec("Delegate. [[spawn=a wait]]").Wait()
	if n := m.turnRequests(); status == 0 || n < 5 || n > 6 {
		t.Errorf("status %d after %d requests", status, n)
	}
}

func TestANewModelSpendsTheBudget(t *testing.T) {
	m := newMachine(t, "budgets: {month: 0.025}")
	m.trust()
	m.runAway()
	// OpenAI's main model costs $10 for a million output tokens, so a request costs a cent.
	p := m.codexExec("-m", "gpt-9-nova", "Loop.")
	if p.Wait() == 0 || !strings.Contains(p.Stderr(), "counting the unpriced gpt-9-nova at the rates of gpt-") {
		t.Error("exec exits 0, or the reason does not say how the model was counted")
	}
	m.wantRequests(3)
}

const requestHook = `"eventName":"preModelRequest"`

// awaitHold waits for the hook of the request after the last one. Each earlier hook has started and completed.
func (m machine) awaitHold(c *client, requests int) {
	m.t.Helper()
	if started := c.await(requestHook, 2*requests+1); !strings.Contains(started, "guard pause") {
		m.t.Errorf("the user is not told how to go on: %s", started)
	}
	letPass()
	m.wantRequests(requests)
}

func TestAnEditorsTurnIsHeldUntilTheUserActs(t *testing.T) {
	m := newMachine(t, "budgets: {month: 2}")
	m.trust()
	m.runAway()
	c := m.appServer()
	thread := c.startThread(t, `{}`)
	turn := regexp.MustCompile(`"id":"([^"]+)"`).FindStringSubmatch(c.prompt(thread, "Loop."))[1]
	m.awaitHold(c, 2)

	m.configure("budgets: {month: 3}")
	m.awaitHold(c, 3)

	c.call("turn/interrupt", `{"threadId":%q,"turnId":%q}`, thread, turn)
	c.await(`"status":"interrupted"`, 1)
	c.await("This month's budget is spent: $3.00 of $3.00", 1)
	m.awaitNoHook()
	m.wantRequests(3)
}

func TestAGoalIsHeldAndAPauseLetsItEnd(t *testing.T) {
	m := newMachine(t, "budgets: {month: 2}")
	m.trust()
	c := m.appServer()
	c.call("thread/goal/set", `{"threadId":%q,"objective":"Never stop."}`, c.startThread(t, `{}`))
	m.awaitHold(c, 2)

	m.api.SetHook(func(request *mockapi.Request, response *mockapi.Response) {
		if len(m.api.Requests()) == 3 {
			response.Items = []mockapi.Item{endGoal(request)}
		}
	})
	m.RunExporter("guard", "pause")
	c.await(`"status":"complete"`, 1)
}

func TestAModelMayEndItsGoalAtTheLimit(t *testing.T) {
	for _, model := range []string{harness.CodexModel, codeModeModel} {
		m := newMachine(t, "budgets: {month: 9}")
		m.trust()
		m.api.SetHook(func(request *mockapi.Request, response *mockapi.Response) {
			m.priced(request, response)
			if len(m.api.Requests()) == 2 {
				// The limit is reached while this request is under way.
				m.configure("budgets: {month: 1}")
				response.Items = []mockapi.Item{request.Shell(trace), endGoal(request)}
			}
		})
		c := m.appServer()
		c.call("thread/goal/set", `{"threadId":%q,"objective":"Stop soon."}`, c.startThread(t, fmt.Sprintf(`{"model":%q}`, model)))
		c.await(`"status":"complete"`, 1)
		m.awaitHold(c, 2)
		if m.commandsRun() != 0 {
			t.Errorf("%s: another tool was allowed too", model)
		}

		// The hook is in a session of its own, so it must notice that Codex has gone.
		c.Kill()
		m.awaitNoHook()
	}
}

// endGoal calls a tool that Codex accepts without listing it.
func endGoal(request *mockapi.Request) mockapi.Item {
	arguments := mockapi.Object{"status": "complete"}
	if request.Model == codeModeModel {
		return request.Call("goals__update_goal", arguments)
	}
	call := request.Call("update_goal", arguments)
	call.Fields["namespace"] = "goals"
	return call
}

// awaitNoHook waits until no hook runs in this machine's working folder.
func (m machine) awaitNoHook() {
	m.t.Helper()
	harness.Eventually(m.t, func() error {
		processes, _ := filepath.Glob("/proc/[0-9]*")
		for _, process := range processes {
			if dir, _ := os.Readlink(process + "/cwd"); dir != m.Dir {
				continue
			}
			if args, _ := os.ReadFile(process + "/cmdline"); strings.Contains(string(args), "--for=codex") {
				return fmt.Errorf("%s is a hook", process)
			}
		}
		return nil
	})
}
