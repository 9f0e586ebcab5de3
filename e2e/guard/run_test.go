package guard

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/codex-exporter/codex-exporter/e2e/internal/harness"
	"github.com/codex-exporter/codex-exporter/e2e/internal/mockapi"
)

const exitOverLimit = 122

// runAwayUntil leaves each request after the first n unanswered, as a real API does for some seconds.
// So how many are answered does not depend on how soon run looks.
func (m machine) runAwayUntil(n int) {
	m.api.SetHook(func(request *mockapi.Request, response *mockapi.Response) {
		m.priced(request, response)
		if request.AsksForJSON() {
			return
		}
		response.Items = []mockapi.Item{request.Shell(trace)}
		if m.turnRequests() > n {
			response.Items = nil
			response.End = mockapi.Hang
		}
	})
}

func TestMaxCostStopsAllThatTheCommandStarted(t *testing.T) {
	const exec = "codex exec --skip-git-repo-check"
	// Codex writes its id to a file first, and its own output is kept from run.
	const hidden = "sh -c 'echo $$ >pid; exec " + exec + " Loop.' >/dev/null 2>&1"
	for name, c := range map[string]struct{ limit, script string }{
		"a new model":        {"0.02", "echo $$ >pid; exec " + exec + " -m gpt-9-nova Loop."},
		"a home of its own":  {"2", `mkdir own; cp "$CODEX_HOME/config.toml" own; export CODEX_HOME="$PWD/own"; ` + hidden},
		"an orphan":          {"2", "(setsid " + hidden + " &); sleep 600"},
		"a script that ends": {"2", "nohup " + hidden + " &"},
	} {
		t.Run(name, func(t *testing.T) {
			m := newUnguardedMachine(t)
			m.configure("")
			m.runAwayUntil(2)
			p := m.exporter("run", "--max-cost", c.limit, "--", "sh", "-c", c.script)
			if status := p.Wait(); status != exitOverLimit || !strings.Contains(p.Stderr(), "the command was stopped") {
				t.Errorf("status %d", status)
			}
			pid := strings.TrimSpace(harness.ReadFile(t, filepath.Join(m.Dir, "pid")))
			harness.Eventually(t, func() error {
				if program, err := os.Readlink("/proc/" + pid + "/exe"); err == nil {
					return fmt.Errorf("%s still runs", program)
				}
				return nil
			})
			if served := len(m.api.Ledger()); served != 2 {
				t.Errorf("%d requests were served", served)
			}
		})
	}
}

func TestMaxCostStopsTheTerminalUIAndLeavesTheTerminalSound(t *testing.T) {
	m := newUnguardedMachine(t)
	m.configure("")
	m.runAwayUntil(2)
	m.startDaemon()
	term := m.openTerminal(fmt.Sprintf(`before=$(stty -g); '%s' run --max-cost 2 -- codex Loop.; echo "status $?"; [ $(stty -g) = $before ] && echo sound`,
		harness.Binary(t, "codex-exporter")))
	term.await("the command was stopped\nstatus 122\nsound")
	if modes := term.tmux("display", "-p", "#{alternate_on} #{cursor_flag} #{mouse_any_flag}"); modes != "0 1 0\n" {
		t.Errorf("the other screen, the cursor and the mouse are %s", modes)
	}
}

func TestAThreadWithNoLogIsCountedOnce(t *testing.T) {
	m := newMachine(t, "")
	m.trust()
	// serve publishes the hooks' requests before their stream has come.
	serve := m.StartExporter()
	m.api.SetHook(func(*mockapi.Request, *mockapi.Response) { _, _ = harness.Get(serve.URL + "/metrics") })
	check := func(after string) {
		t.Helper()
		var report struct {
			Totals struct {
				Requests int
				Tokens   int64 `json:"total_tokens"`
			}
		}
		harness.Must(t, json.Unmarshal([]byte(m.RunExporter("report", "--format", "json")), &report))
		if got := report.Totals; got.Tokens != m.api.Total().Total() || got.Requests != len(m.api.Ledger()) {
			t.Errorf("after %s: %+v, want %d requests and %d tokens", after, got, len(m.api.Ledger()), m.api.Total().Total())
		}
	}
	const prompt = "Delegate. [[spawn=a wait say]]"
	m.codexExec("--ephemeral", prompt).Wait()
	check("exec")
	for _, flag := range []string{"--json", "--color=never"} {
		before := m.api.Total().Total()
		p := m.exporter("run", "--summary-format", "json", "--tag", "job="+flag, "--", "codex", "exec", "--skip-git-repo-check", "--ephemeral", flag, prompt)
		p.Wait()
		tokens := fmt.Sprintf(`"total_tokens":%d,`, m.api.Total().Total()-before)
		if !strings.Contains(p.Stderr(), tokens) || !strings.Contains(p.Stderr(), `"incomplete":false`) {
			t.Errorf("%s: the summary lacks %s, or is incomplete", flag, tokens)
		}
		tagged := m.RunExporter("report", "--where", "tag.job="+flag, "--format", "json")
		if !strings.Contains(strings.ReplaceAll(tagged, " ", ""), tokens) {
			t.Errorf("%s: the tag does not have %s: %s", flag, tokens, tagged)
		}
		check("run with " + flag)
	}
	c := m.appServer(harness.Binary(t, "codex-exporter"), "run", "--")
	c.prompt(c.startThread(t, `{"ephemeral":true}`), "Read. [[shell say]]")
	c.await(`"turn/completed"`, 1)
	c.Stop()
	check("run with app-server")
	m.codexExec("Logged. [[shell say]]").Wait()
	check("a thread with a log")
	harness.Eventually(t, func() error {
		var tokens float64
		for _, sample := range regexp.MustCompile(`(?m)^codex_usage_tokens_total\{.* (\S+)$`).FindAllStringSubmatch(serve.Scrape(), -1) {
			value, _ := strconv.ParseFloat(sample[1], 64)
			tokens += value
		}
		if want := m.api.Total().Total(); int64(tokens) != want {
			return fmt.Errorf("the counters have %.0f tokens, want %d", tokens, want)
		}
		return nil
	})
}

func TestAThreadWithNoLogIsStopped(t *testing.T) {
	m := newMachine(t, "budgets: {session: 3}")
	m.trust()
	m.runAway()
	if m.codexExec("--ephemeral", "Loop.").Wait() == 0 {
		t.Error("exec exits 0")
	}
	m.wantRequests(3)

	m.runAwayUntil(3 + 2)
	p := m.exporter("run", "--max-cost", "2", "--", "codex", "exec", "--skip-git-repo-check", "--ephemeral", "Loop.")
	if status := p.Wait(); status != exitOverLimit || strings.Contains(p.Stderr(), "cannot stop") {
		t.Errorf("status %d, or a false warning", status)
	}
}
