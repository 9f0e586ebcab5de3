package agents_test

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/codex-exporter/codex-exporter/internal/source"
	"github.com/codex-exporter/codex-exporter/internal/source/agents"
	"github.com/codex-exporter/codex-exporter/internal/testutil/corpus"
	"github.com/codex-exporter/codex-exporter/internal/testutil/streamtest"
	"github.com/codex-exporter/codex-exporter/usage"
)

func readFile(t *testing.T, file string, text []byte) *streamtest.Sink {
	t.Helper()
	corpus.WriteFile(t, file, text)
	var sink streamtest.Sink
	if err := source.ReadLines(t.Context(), agents.Formats(), source.Input{Name: filepath.Base(file), Path: file}, nil, &sink); err != nil {
		t.Fatal(err)
	}
	return &sink
}

func TestACopyUnderAnyNameGivesTheSameSessionsAndKeys(t *testing.T) {
	identities := func(file string, text []byte) (all []string) {
		for _, e := range readFile(t, file, text).Events {
			all = append(all, fmt.Sprint(e.Session.Agent, e.Session.ID, e.Session.Role, e.Session.Started, e.Kind, e.Scope, e.Key, e.TurnID))
		}
		return all
	}
	for _, c := range corpus.Cases(t, "agents", "rollouts") {
		dir := c.Dir(t)
		for _, name := range c.Paths() {
			if !strings.Contains(path.Base(name), ".json") || !strings.Contains(name, "sessions/") && !strings.Contains(name, "/chats/") && !strings.Contains(name, ".jsonl") {
				continue
			}
			want := identities(filepath.Join(dir, name), c.Files[name])
			copyName := "parent (conflicted copy).jsonl"
			if path.Ext(name) == ".json" {
				// A document is known by the form of its name.
				copyName = "session-1 (conflicted copy).json"
			}
			streamtest.Equal(t, c.Name+"/"+name, identities(filepath.Join(dir, "sessions", "old", copyName), c.Files[name]), want)
		}
	}
}

func TestLabelsOfTheOtherAgents(t *testing.T) {
	for _, test := range []struct {
		name, branch, provider string
		turns                  int
	}{
		{"claude-2.1.358-fork", "main", "customEndpoint", 3},
		{"claude-2.1.81-tools", "main", "", 1},
		{"gemini-0.38.2-upgrade", "", "", 2},
		{"gemini-0.72.0-tools", "", "", 1},
		{"opencode-1.19.5-fork", "", "anthropic", 2},
	} {
		turns := map[string]bool{}
		for _, e := range readLogs(t, corpus.Get(t, "agents", test.name)) {
			if e.Kind == usage.KindRequest {
				streamtest.Equal(t, test.name, []string{e.Session.Branch, e.Request.Provider}, []string{test.branch, test.provider})
			}
			if e.Kind != usage.KindSession {
				turns[e.TurnID] = true
			}
		}
		if len(turns) != test.turns || turns[""] {
			t.Errorf("%s: turns %v, want %d", test.name, turns, test.turns)
		}
	}
}

func TestASessionStartsAfterTheOneItCopiedAndBeforeItsOwnRequests(t *testing.T) {
	for _, name := range []string{"claude-2.1.358-fork", "claude-2.1.358-interactive", "claude-2.1.358-compact", "gemini-0.72.0-import", "opencode-1.19.5-fork"} {
		events := readLogs(t, corpus.Get(t, "agents", name)).Of(usage.KindRequest)
		slices.SortFunc(events, func(a, b usage.Event) int { return a.Time.Compare(b.Time) })
		started := map[string]int64{}
		var previous int64
		for _, e := range events {
			s := e.Session
			if first, met := started[s.ID]; met {
				streamtest.Equal(t, name+": a later start", cmp.Or(s.Started, first), first)
			} else if started[s.ID] = s.Started; s.Started <= previous || s.Started > e.Time.UnixMilli() {
				t.Errorf("%s: %s started at %d, not between %d and its first request", name, s.ID, s.Started, previous)
			}
			previous = e.Time.UnixMilli()
		}
	}
}

func TestAnImplausibleRequestIsSkippedAndTheNextCounts(t *testing.T) {
	const huge = 4294967295
	for name, line := range map[string]func(i int, output, total int64) string{
		"rollout": func(_ int, output, total int64) string {
			return fmt.Sprintf(`{"type":"event_msg","payload":{"type":"token_count","info":{"total_token_usage":{"output_tokens":%d},"last_token_usage":{"output_tokens":%d}}}}`, total, output)
		},
		"rollout of totals": func(_ int, _, total int64) string {
			return fmt.Sprintf(`{"type":"event_msg","payload":{"type":"token_count","info":{"total_token_usage":{"output_tokens":%d}}}}`, total)
		},
		"exec": func(_ int, _, total int64) string {
			return fmt.Sprintf(`{"type":"thread.started","thread_id":"t"}`+"\n"+`{"type":"turn.completed","usage":{"output_tokens":%d}}`, total)
		},
		"app-server": func(i int, output, total int64) string {
			return fmt.Sprintf(`{"method":"turn/started","params":{"threadId":"t","turn":{"id":"%d"}}}`+"\n"+
				`{"method":"thread/tokenUsage/updated","params":{"threadId":"t","tokenUsage":{"total":{"outputTokens":%d},"last":{"outputTokens":%d}}}}`, i, total, output)
		},
		"claude": func(i int, output, _ int64) string {
			return fmt.Sprintf(`{"type":"assistant","sessionId":"s","message":{"id":"msg_0123456789%d","usage":{"output_tokens":%d}}}`, min(i, 1), output)
		},
		"gemini": func(i int, output, _ int64) string {
			return fmt.Sprintf(`{"id":"%d","type":"gemini","tokens":{"output":%d}}`, i, output)
		},
	} {
		text := line(0, 5, 5) + "\n" + line(1, huge, huge+5) + "\n" + line(2, 30, huge+35) + "\n"
		got := readFile(t, filepath.Join(t.TempDir(), "log.jsonl"), []byte(text))
		if got.Sum().Output != 35 || len(got.Skips) != 1 || source.Reason(got.Skips[0]) != "implausible" {
			t.Errorf("%s: %d output tokens, want 35; skipped %v", name, got.Sum().Output, got.Skips)
		}
	}
}

func TestTheSinkLearnsTheRevisionOfTheFormatThatIsDetected(t *testing.T) {
	formats := agents.Formats()
	formats[0].Revision = 7
	formats[slices.IndexFunc(formats, func(f source.Format) bool { return f.Name == "gemini-log" })].Revision = 9
	var sink streamtest.Sink
	if err := source.ReadStream(t.Context(), formats, source.Input{}, strings.NewReader(`{"projectHash":"p"}`), &sink); err != nil {
		t.Fatal(err)
	}
	streamtest.Equal(t, "revisions", sink.Revisions, []int{7, 9})
}
