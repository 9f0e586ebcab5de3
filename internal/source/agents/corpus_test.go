package agents_test

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/codex-exporter/codex-exporter/internal/source"
	"github.com/codex-exporter/codex-exporter/internal/source/agents"
	"github.com/codex-exporter/codex-exporter/internal/testutil/corpus"
	"github.com/codex-exporter/codex-exporter/internal/testutil/streamtest"
	"github.com/codex-exporter/codex-exporter/usage"
)

func agentOf(t *testing.T, c corpus.Case) source.Agent {
	t.Helper()
	name, _, _ := strings.Cut(c.Name, "-")
	i := slices.IndexFunc(agents.All(), func(a source.Agent) bool { return a.Name == name })
	if i < 0 {
		t.Fatalf("no agent is named %s", name)
	}
	return agents.All()[i]
}

// readLogs reads a recording's home where the agent has it by default.
func readLogs(t *testing.T, c corpus.Case) streamtest.Events {
	t.Helper()
	agent := agentOf(t, c)
	home := agent.Homes(func(string) string { return "" }, filepath.Join(c.Dir(t), "home"))[0]
	src := agent.Open(home, agents.Formats())
	listing := src.List()
	var r streamtest.Sink
	// Backwards, since a copy must not be credited just for being read first.
	for _, log := range slices.Backward(listing.Logs) {
		if err := src.Read(t.Context(), log, nil, &r); err != nil {
			t.Fatal(err)
		}
	}
	if len(listing.Problems)+len(r.Skips) > 0 {
		t.Errorf("problems %v, skipped %v", listing.Problems, r.Skips)
	}
	return r.Events
}

func readStream(t *testing.T, c corpus.Case) streamtest.Events {
	t.Helper()
	var r streamtest.Sink
	err := source.ReadStream(t.Context(), agents.Formats(), source.Input{Name: "-"}, bytes.NewReader(c.Files["stdout.jsonl"]), &r)
	if err != nil || len(r.Skips) > 0 {
		t.Errorf("error %v, skipped %v", err, r.Skips)
	}
	return r.Events
}

func TestEveryLogOfTheOtherAgentsMatchesItsTruthRequestByRequest(t *testing.T) {
	for _, c := range corpus.Cases(t, "agents") {
		t.Run(c.Name, func(t *testing.T) {
			byKey := map[uint64]corpus.Request{}
			for _, e := range readLogs(t, c) {
				if s := e.Session; e.Kind == usage.KindRequest {
					r := corpus.Request{
						Counts: corpus.CountsOf(e.Request.Tokens), CacheWrite1h: e.Request.Tokens.CacheWriteLong, Model: e.Request.Model,
						Session: cmp.Or(s.Root, s.Parent, s.ID), Subagent: s.Role == usage.RoleSubagent,
					}
					if before, again := byKey[e.Key]; again && before.Session != r.Session {
						t.Errorf("a request is credited to both %s and %s", before.Session, r.Session)
					}
					byKey[e.Key] = r
					streamtest.Equal(t, "project", s.Project, "acme-api")
				}
			}
			want := c.Truth(t).Requests
			for i := range want {
				r := &want[i]
				r.ChildSession, r.Purpose = "", ""
				if strings.HasPrefix(c.Name, "opencode") {
					r.CacheWrite1h = 0 // OpenCode does not store the lifetime of a cache write.
				}
				if c.Name == "claude-2.1.81-slow" {
					r.Output = *r.OutputInLog // The final counts never reached the log.
				}
				r.OutputInLog = nil
			}
			byInput := cmpopts.SortSlices(func(a, b corpus.Request) bool { return a.Input < b.Input })
			if diff := gocmp.Diff(want, slices.Collect(maps.Values(byKey)), byInput); diff != "" {
				t.Errorf("requests (-served +counted):\n%s", diff)
			}
		})
	}
}

func TestEveryStreamOfTheOtherAgentsMatchesItsTruth(t *testing.T) {
	for _, c := range corpus.Cases(t, "agents") {
		if c.Files["stdout.jsonl"] == nil {
			continue
		}
		t.Run(c.Name, func(t *testing.T) {
			events := readStream(t, c)
			streamtest.Equal(t, "tokens", events.Sum(), c.Truth(t).StreamTotals.Counts)
			for _, e := range events {
				streamtest.Equal(t, "agent", e.Session.Agent, agentOf(t, c).Name)
			}
		})
	}
}

// The counts are those of the recordings' scripts. Gemini CLI's logs do not show where a turn ends.
func TestTurnsToolsAndCompactionsOfTheOtherAgents(t *testing.T) {
	const looked = "other/completed:3 turn/completed:1"
	for _, test := range []struct{ name, inLogs, inStream string }{
		{"claude-2.1.358-tools", looked, looked},
		{"claude-2.1.81-tools", looked, looked},
		{"claude-2.1.358-fork", "other/completed:3 turn/completed:3", "other/completed:3 turn/completed:3"},
		{"claude-2.1.358-interactive", "other/completed:3 turn/completed:3", ""},
		{"claude-2.1.358-interrupt", "turn/interrupted:1", "turn/interrupted:1"},
		{"claude-2.1.358-retry", "turn/completed:1", "turn/completed:1"},
		{"claude-2.1.358-compact", "compaction:1 other/completed:3 turn/completed:2", "compaction:1 other/completed:3 turn/completed:2"},
		{"claude-2.1.81-compact", "compaction:1 other/completed:3 turn/completed:2", "compaction:1 other/completed:3 turn/completed:2"},
		{"claude-2.1.358-subagent", "other/completed:2 subagent/completed:1 turn/completed:3", "other/completed:2 subagent/completed:1 turn/completed:2"},
		{"gemini-0.38.2-upgrade", "other/completed:3", "other/completed:3 turn/completed:2"},
		{"gemini-0.72.0-import", "other/completed:3", "other/completed:3 turn/completed:2"},
		{"gemini-0.72.0-subagent", "other/completed:3 subagent/completed:1", "subagent/completed:1 turn/completed:1"},
		{"opencode-1.2.27-google", looked, looked},
		{"opencode-2.2.5-session", "compaction:1 other/completed:3 subagent/completed:1 turn/completed:5", "other/completed:2 subagent/completed:1 turn/completed:4"},
		{"opencode-2.2.5-upgrade", "other/completed:3 subagent/completed:1 turn/completed:6", "other/completed:2 subagent/completed:1 turn/completed:5"},
		{"opencode-1.19.5-fork", "other/completed:3 turn/completed:2", "other/completed:3 turn/completed:2"},
		{"opencode-1.19.5-subagent", "other/completed:2 subagent/completed:1 turn/completed:2", "subagent/completed:1 turn/completed:1"},
	} {
		t.Run(test.name, func(t *testing.T) {
			c := corpus.Get(t, "agents", test.name)
			streamtest.Equal(t, "in the logs", activity(readLogs(t, c)), test.inLogs)
			streamtest.Equal(t, "in the stream", activity(readStream(t, c)), test.inStream)
		})
	}
}

func activity(events streamtest.Events) string {
	counts := map[string]int{}
	for _, e := range events.Of(usage.KindTurn) {
		counts["turn/"+string(e.Turn.Status)]++
	}
	for _, e := range events.Of(usage.KindToolCall) {
		counts[string(e.ToolCall.Tool)+"/"+string(e.ToolCall.Status)]++
	}
	for range events.Of(usage.KindCompaction) {
		counts["compaction"]++
	}
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprintf("%s:%d", name, counts[name]))
	}
	return strings.Join(parts, " ")
}

func TestEachRecordIsClaimedOnlyByItsOwnAgent(t *testing.T) {
	for _, c := range corpus.Cases(t, "agents", "rollouts", "streams", "field") {
		for _, name := range c.Paths() {
			if path.Ext(name) != ".jsonl" {
				continue
			}
			for line := range bytes.Lines(c.Files[name]) {
				for _, agent := range agents.All()[1:] {
					for _, f := range agent.Formats {
						own := strings.HasPrefix(c.Name, agent.Name) && strings.HasSuffix(f.Name, "-log") == strings.HasPrefix(name, "home/")
						if !own && f.Detect(line) {
							t.Fatalf("%s claims a line of %s/%s: %.200s", f.Name, c.Name, name, line)
						}
					}
				}
			}
		}
	}
}

func TestHomesFollowEachAgentsVariable(t *testing.T) {
	root := t.TempDir()
	at := func(name string) string { return filepath.Join(root, filepath.FromSlash(name)) }
	corpus.WriteFile(t, at("xdg/claude/projects/p/s.jsonl"), nil)
	for _, test := range []struct {
		agent, variable, value string
		want                   []string
	}{
		{"claude", "CLAUDE_CONFIG_DIR", at("a") + ", " + at("b"), []string{at("a"), at("b")}},
		{"claude", "XDG_CONFIG_HOME", at("xdg"), []string{at(".claude"), at("xdg/claude")}},
		{"gemini", "GEMINI_CLI_HOME", at("a"), []string{at("a/.gemini")}},
		{"opencode", "XDG_DATA_HOME", at("a"), []string{at("a/opencode")}},
		{"opencode", "OPENCODE_DB", at("a/my.db"), []string{at("a/my.db")}},
		{"opencode", "OPENCODE_DB", "my.db", []string{at(".local/share/opencode/my.db")}},
	} {
		getenv := func(name string) string { return map[string]string{test.variable: test.value}[name] }
		streamtest.Equal(t, test.variable, agentOf(t, corpus.Case{Name: test.agent}).Homes(getenv, root), test.want)
	}
}
