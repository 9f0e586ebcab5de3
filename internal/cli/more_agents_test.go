package cli

import (
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/codex-exporter/codex-exporter/internal/testutil/corpus"
)

// mustMatchLog compares the report with a recording's totals, and each label with the requests that were served.
func (u *statusUser) mustMatchLog(what string, truth corpus.Truth) {
	t := u.t
	t.Helper()
	totals := u.counted()
	if slices.Contains(truth.Ignore, "reasoning") {
		totals.Reasoning = truth.LogTotals.Reasoning
	}
	totals.mustBe(t, what, corpus.Truth{Totals: truth.LogTotals})
	want := map[string]map[string]int64{"root": {}, "model": {}, "role": {}}
	for _, r := range truth.Requests {
		tokens := r.Input + r.Output
		if r.OutputInLog != nil {
			tokens = r.Input + *r.OutputInLog
		}
		role := map[bool]string{false: "main", true: "subagent"}[r.Subagent || r.Purpose == "memory"]
		want["root"][r.Session] += tokens
		want["model"][r.Model] += tokens
		want["role"][role] += tokens
	}
	if truth.Agent == "kimi" && truth.Scenario == "compact" {
		delete(want, "role") // Its /btw runs as a subagent, which the mock could not know.
	}
	for label := range want {
		if got := u.tokensBy(label); !maps.Equal(got, want[label]) {
			t.Errorf("%s: by %s %v, want %v", what, label, got, want[label])
		}
	}
}

func TestMoreAgentsAreReadWithNoFlagAndMatchTheirTruth(t *testing.T) {
	for _, c := range corpus.Cases(t, "more-agents") {
		t.Run(c.Name, func(t *testing.T) {
			t.Parallel()
			truth, u := c.Truth(t), userOf(t, "").placeAll(c)
			u.mustMatchLog("report", truth)
			if len(truth.Ignore) == 0 {
				u.sumOfEvents().mustBe(t, "events", corpus.Truth{Totals: truth.LogTotals})
			}
			all := truth.LogTotals.Input + truth.LogTotals.Output
			for label, value := range map[string]string{"agent": truth.Agent, "home": truth.Agent, "project": "acme-api"} {
				if got := u.tokensBy(label); got[value] != all {
					t.Errorf("by %s: %v", label, got)
				}
			}
			// Only the newest Copilot CLI logs who served a request.
			namesProvider := truth.Agent != "copilot" || strings.Contains(c.Name, "1.0.102") && !strings.Contains(c.Name, "upgrade")
			if got := u.tokensBy("provider"); namesProvider && got["unknown"] > 0 {
				t.Errorf("by provider: %v", got)
			}
			if stdout, stderr, status := u.run("doctor"); status != 0 || u.counted().Unpriced > 0 {
				t.Errorf("doctor exits with %d:\n%s%s", status, stdout, stderr)
			}
		})
	}
}

// Each file, even a database, is cut at any byte, with a restart after each piece. The files come in both orders.
func TestMoreAgentsWrittenInPiecesMatchTheirTruth(t *testing.T) {
	for i, c := range corpus.Cases(t, "more-agents") {
		t.Run(c.Name, func(t *testing.T) {
			t.Parallel()
			paths, random := c.Paths(), rand.New(rand.NewPCG(5, uint64(i)))
			for range min(len(paths), 2) {
				u := userOf(t, "")
				for _, path := range paths {
					cut := random.IntN(len(c.Files[path]))
					for _, length := range []int{cut / 2, cut, math.MaxInt} {
						u.place(c, path, length)
						u.run("report")
					}
				}
				u.mustMatchLog("from "+paths[0], c.Truth(t))
				slices.Reverse(paths)
			}
		})
	}
}

func TestCopilotIsCountedWithoutItsDatabaseAndAfterLosingIt(t *testing.T) {
	for _, name := range []string{"copilot-1.0.80-resume", "copilot-1.0.92-fork", "copilot-1.0.102-upgrade"} {
		c := corpus.Get(t, "more-agents", name)
		for _, readsFirst := range []bool{false, true} {
			u := userOf(t, "").placeAll(c)
			if readsFirst {
				u.run("report")
			}
			if err := os.Remove(filepath.Join(u.home, ".copilot", "session-store.db")); err != nil {
				t.Fatal(err)
			}
			truth := c.Truth(t)
			truth.Ignore = []string{"reasoning"} // The sums of 1.0.92 lack it.
			u.mustMatchLog(name, truth)
		}
	}
}

func TestADamagedFileOfOneAgentIsNamedAndHindersNoOther(t *testing.T) {
	good := corpus.Get(t, "more-agents", "pi-1.11.0-tools")
	for _, path := range []string{
		".copilot/session-store.db", ".copilot/session-state/s/events.jsonl", ".local/share/kilo/kilo.db", ".qwen/projects/p/chats/s.jsonl",
		".cline/data/sessions/s/s.messages.json", ".kimi-code/sessions/w/s/agents/main/wire.jsonl", ".pi/agent/sessions/p/s.jsonl",
	} {
		for _, line := range []string{"Not a record.\n", `{"of":"another program"}` + "\n"} {
			u := userOf(t, "").placeAll(good)
			corpus.WriteFile(t, filepath.Join(u.home, path), []byte(strings.Repeat(line, 50)))
			if _, stderr, status := u.run("report"); status != 0 || !strings.Contains(stderr, filepath.FromSlash(path)) {
				t.Errorf("%s with %q: status %d, %s", path, line, status, stderr)
			}
			u.mustMatchLog(path, good.Truth(t))
		}
	}
}

func TestARepositoryThatNoLogNamesIsTakenFromTheWorkingFolder(t *testing.T) {
	work := t.TempDir()
	for path, text := range map[string]string{
		"checkout/.git/config":                "[remote \"fork\"]\n\turl = git@host:me/other.git\n[remote \"origin\"]\n\turl = https://u:secret@host/acme/shop.git\n",
		"checkout/.git/worktrees/1/commondir": "../..\n",
		"trees/1/.git":                        "gitdir: ../../checkout/.git/worktrees/1\n",
		"trees/1/src/main.go":                 "",
	} {
		corpus.WriteFile(t, filepath.Join(work, path), []byte(text))
	}
	for group, names := range map[string][]string{
		"homes":       {"claude-proxy-estimate", "codex-cyber-price"},
		"more-agents": {"pi-1.11.0-tools", "qwen-0.24.4-gemini", "kimi-2.11.1-subagent", "cline-3.0.76-subagent", "copilot-1.0.60-resume"},
	} {
		for _, name := range names {
			c, u := corpus.Get(t, group, name), userOf(t, "")
			dir := filepath.ToSlash(filepath.Join(work, "trees/1/src"))
			moved := strings.NewReplacer("/home/dev/acme-api", dir, "/home/dev/shop", dir)
			for _, path := range c.Paths() {
				corpus.WriteFile(t, filepath.Join(u.home, strings.TrimPrefix(path, "home/")), []byte(moved.Replace(string(c.Files[path]))))
			}
			if repos, projects := u.tokensBy("repo"), u.tokensBy("project"); len(repos) != 1 || repos["acme/shop"] == 0 || projects["shop"] == 0 {
				t.Errorf("%s: %v, %v", name, repos, projects)
			}
		}
	}
}

func TestEachVariableMovesItsAgentsHome(t *testing.T) {
	for _, test := range []struct{ recording, variable, path string }{
		{"pi-1.11.0-fork", "PI_CODING_AGENT_DIR", ".pi/agent"},
		{"pi-1.11.0-fork", "PI_CODING_AGENT_SESSION_DIR", ".pi/agent/sessions/--home-dev-acme-api--"},
		{"copilot-1.0.92-compact", "COPILOT_HOME", ".copilot"},
		{"qwen-0.24.4-subagent", "QWEN_HOME", ".qwen"},
		{"qwen-0.24.4-subagent", "QWEN_RUNTIME_DIR", ".qwen"},
		{"kilo-7.7.9-fork", "KILO_DB", ".local/share/kilo/kilo.db"},
		{"cline-3.0.76-subagent", "CLINE_DIR", ".cline"},
		{"cline-3.0.76-subagent", "CLINE_DATA_DIR", ".cline/data"},
		{"cline-3.0.76-subagent", "CLINE_SESSION_DATA_DIR", ".cline/data/sessions"},
		{"kimi-2.11.1-fork", "KIMI_CODE_HOME", ".kimi-code"},
	} {
		c := corpus.Get(t, "more-agents", test.recording)
		u := userOf(t, "").placeAll(c)
		u.vars[test.variable] = filepath.Join(t.TempDir(), "moved")
		if err := os.Rename(filepath.Join(u.home, test.path), u.vars[test.variable]); err != nil {
			t.Fatal(err)
		}
		u.mustMatchLog(test.variable, c.Truth(t))
	}
}
