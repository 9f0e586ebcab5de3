package ledger_test

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/codex-exporter/codex-exporter/internal/config"
	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/testutil/corpus"
	"github.com/codex-exporter/codex-exporter/usage"
)

// The first release published these logs wrongly, and one more chat, whose log is gone.
func TestAnUpgradeCorrectsWhatTheFirstReleaseMiscounted(t *testing.T) {
	home := t.TempDir()
	want := map[string]int64{"gpt-5.5": 2000}
	for _, name := range []string{"0.87.0-fork", "0.177.3-migrated-fork-0-87", "0.165.0-switch-then-fork"} {
		c := corpus.Get(t, "rollouts", name)
		c.WriteTo(t, home)
		for _, r := range c.Truth(t).Requests {
			want[r.Model] += r.Input + r.Output
		}
	}
	for _, name := range []string{"codex-desktop-chat", "codex-slow-copy-no-parent"} {
		c := corpus.Get(t, "homes", name)
		for _, path := range c.Paths() {
			corpus.WriteFile(t, filepath.Join(home, strings.TrimPrefix(path, "home/.codex/")), c.Files[path])
		}
		want["gpt-5.5"] += c.Truth(t).Totals.Input + c.Truth(t).Totals.Output
	}
	data, err := os.ReadFile("testdata/miscounted.db")
	check(t, err)
	m := newMachine(t, home)
	m.knownAs = "/sample"
	corpus.WriteFile(t, m.ledgerPath(), data)

	for _, s := range []*sums{m.report(), m.serve()} {
		var chats int64
		for _, e := range s.entries {
			if !slices.Contains([]string{"acme-api", "shop", "chat"}, e.Session.Project) {
				t.Fatalf("the project %q is shown", e.Session.Project)
			}
			if e.Kind != usage.KindRequest {
				continue
			}
			tokens := e.Request.Tokens.Total()
			if e.Retracts {
				tokens = -tokens
			}
			if e.Session.Project == "chat" {
				chats += tokens
			}
		}
		same(t, "tokens by model", want, s.byModel())
		same(t, "tokens of chats", 4000, chats)
	}
}

// upgrade returns a machine whose ledger the first release made of one agent's home.
func upgrade(t *testing.T, agent, home string) *machine {
	data, err := os.ReadFile("testdata/miscounted-" + agent + ".db")
	check(t, err)
	m := newMachine(t)
	m.config.Agents = []string{agent}
	m.config.Homes = []config.Home{{Agent: agent, Path: home}}
	m.knownAs = "/sample"
	corpus.WriteFile(t, m.ledgerPath(), data)
	return m
}

// The first release published the second model's request as 60 more output tokens of the first's.
func TestAnUpgradeRetractsEachPartOfARequestUnderItsOwnModel(t *testing.T) {
	m := upgrade(t, "claude", filepath.Join(corpus.Get(t, "homes", "claude-shared-long-id").Dir(t), "home", ".claude"))
	first := m.serve()
	for _, s := range []*sums{first, m.serve(), m.report()} {
		same(t, "tokens by model", map[string]int64{"claude-sonnet-4-5": 600 + 250, "claude-haiku-4-5": 580 + 310}, s.byModel())
		same(t, "requests", 2, s.requests)
	}
	same(t, "publications after a restart", len(first.entries), len(m.serve().entries))
}

// The first release counted the old messages' reasoning twice, and gave tool calls other keys.
func TestAnUpgradeCorrectsOpenCodesReasoningAndKeepsItsToolCalls(t *testing.T) {
	const dataDir = "home/.local/share/opencode"
	tools, old := corpus.Get(t, "agents", "opencode-1.19.5-tools"), corpus.Get(t, "homes", "opencode-old-reasoning-twice")
	dir := tools.Dir(t)
	corpus.WriteFile(t, filepath.Join(dir, dataDir, "opencode-old.db"), old.Files[dataDir+"/opencode.db"])
	calls := func(s *sums) int {
		return len(slices.DeleteFunc(s.entries, func(e count.Publication) bool { return e.Kind != usage.KindToolCall }))
	}
	inLogs := calls(newAgentsMachine(t, filepath.Join(dir, "home")).report())
	if inLogs == 0 {
		t.Fatal("the recording has no tool call")
	}
	m := upgrade(t, "opencode", filepath.Join(dir, dataDir))
	for _, s := range []*sums{m.report(), m.serve()} {
		same(t, "output tokens", tools.Truth(t).Totals.Output+old.Truth(t).Totals.Output, s.tokens.Output)
		same(t, "tool calls", inLogs, calls(s))
	}
}

// byModel gives the tokens of each model, less what was retracted.
func (s *sums) byModel() map[string]int64 {
	models := map[string]int64{}
	for _, e := range s.entries {
		if e.Kind != usage.KindRequest {
			continue
		}
		tokens := e.Request.Tokens.Total()
		if e.Retracts {
			tokens = -tokens
		}
		models[e.Request.Model] += tokens
	}
	maps.DeleteFunc(models, func(_ string, tokens int64) bool { return tokens == 0 })
	return models
}
