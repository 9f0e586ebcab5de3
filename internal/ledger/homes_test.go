package ledger_test

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/codex-exporter/codex-exporter/internal/config"
	"github.com/codex-exporter/codex-exporter/internal/ledger"
	"github.com/codex-exporter/codex-exporter/internal/source/synth"
	"github.com/codex-exporter/codex-exporter/internal/testutil/corpus"
	"github.com/codex-exporter/codex-exporter/pricing"
	"github.com/codex-exporter/codex-exporter/usage"
)

func homeWith(t *testing.T, path string, seed uint64) (string, int64) {
	t.Helper()
	home, thread := filepath.Join(t.TempDir(), path), synth.NewThread(seed, someTime)
	check(t, thread.AppendTurn(home, 2))
	return home, thread.Truth.Tokens.Total()
}

func TestAFileInTwoHomesCountsOnceAndStaysWithTheFirstToPublishIt(t *testing.T) {
	a, b := filepath.Join(t.TempDir(), "a"), filepath.Join(t.TempDir(), "b")
	thread := synth.NewThread(2, someTime)
	first := thread.Turn(2)
	appendTo(t, filepath.Join(b, thread.Path), first)
	m := newMachine(t, a, b)
	m.serve()

	appendTo(t, filepath.Join(a, thread.Path), append(first, thread.Turn(3)...))
	all := thread.Truth.Tokens.Total()
	same(t, "served", map[string]int64{"b": all}, m.serve().byHome)
	same(t, "reported", map[string]int64{"b": all}, m.report().byHome)
	same(t, "reported for the other home alone", map[string]int64{"a": all}, m.use(a).report().byHome)
}

func TestDifferentFilesOfOneNameInTwoHomesBothCount(t *testing.T) {
	a, b := filepath.Join(t.TempDir(), "a"), filepath.Join(t.TempDir(), "b")
	one, other := synth.NewThread(2, someTime), synth.NewThread(4, someTime)
	appendTo(t, filepath.Join(a, "log.jsonl"), one.Turn(2))
	appendTo(t, filepath.Join(b, "log.jsonl"), other.Turn(2))
	same(t, "tokens", map[string]int64{"a": one.Truth.Tokens.Total(), "b": other.Truth.Tokens.Total()}, newMachine(t, a, b).report().byHome)
}

func TestAHomeReachedByALinkIsTheSameHome(t *testing.T) {
	home, tokens := homeWith(t, ".codex", 1)
	link := filepath.Join(t.TempDir(), "link")
	if err := os.Symlink(home, link); err != nil {
		t.Skip("no symbolic links here:", err)
	}
	m := newMachine(t, home)
	m.serve()
	check(t, os.RemoveAll(filepath.Join(home, "sessions")))
	same(t, "tokens", map[string]int64{"codex": tokens}, m.use(link, home).report().byHome)
}

func TestLabelsAreFixedAndDistinct(t *testing.T) {
	first, firstTokens := homeWith(t, ".codex", 1)
	second, secondTokens := homeWith(t, ".codex", 2)
	m := newMachine(t, first)
	same(t, "one home", map[string]int64{"codex": firstTokens}, m.serve().byHome)

	both := m.use(second, first).serve().byHome
	for name, tokens := range both {
		if name != "codex" && (tokens != secondTokens || !regexp.MustCompile(`^codex-[0-9a-f]{6}$`).MatchString(name)) {
			t.Errorf("the second home is %q with %d tokens", name, tokens)
		}
	}
	same(t, "the first home", firstTokens, both["codex"])
	m.config.Homes[1].Name = "renamed"
	same(t, "after a new name", both, m.serve().byHome)
}

func TestAPatternKeepsAHomeThatHasGone(t *testing.T) {
	home, tokens := homeWith(t, filepath.Join("users", "one", ".codex"), 1)
	m := newMachine(t, filepath.Join(home, "..", "..", "*", ".codex"))
	m.serve()
	check(t, os.RemoveAll(home))
	same(t, "tokens", map[string]int64{"one": tokens}, m.serve().byHome)
}

func overlay(t *testing.T, text string) *pricing.Table {
	t.Helper()
	path := filepath.Join(t.TempDir(), "prices.yaml")
	corpus.WriteFile(t, path, []byte(text))
	table, err := pricing.Load(path)
	check(t, err)
	return table
}

const dollarAToken = "models:\n  gpt-5.5: {input_cost_per_mtoken: 1000, output_cost_per_mtoken: 1000}\n"

func TestNoReportChangesWhatServePublishes(t *testing.T) {
	c := corpus.Get(t, "field", "no-final-newline")
	served, other := filepath.Join(t.TempDir(), ".codex"), filepath.Join(t.TempDir(), ".codex")
	c.WriteTo(t, served)
	c.WriteTo(t, other)
	check(t, synth.NewThread(1, someTime).AppendTurn(other, 2))
	want := newMachine(t, served).serve()

	m := newMachine(t, other)
	m.prices, m.config.FallbackModel = overlay(t, dollarAToken), "o3"
	m.report()
	m.config.Homes = []config.Home{{Agent: "codex", Path: served, Name: "mine", AssumeTier: "flex"}}
	m.report()

	m.prices, m.config.FallbackModel = pricing.Default(), "gpt-5"
	got := m.use(served).serve()
	same(t, "facts", want.facts(), got.facts())
	same(t, "homes", map[string]int64{"codex": 2100}, got.byHome)
	// 1,232 uncached at $5, 768 cached at $0.50 and 100 output at $30 a million.
	same(t, "cost", pricing.NanoUSD(1232*5000+768*500+100*30000), got.price)
}

func TestCountersKeepTheirCostAndLabelsWhenSettingsChange(t *testing.T) {
	m := newMachine(t, corpus.Get(t, "field", "fallback-then-model").Dir(t))
	before := m.serve()
	m.prices = overlay(t, dollarAToken)
	m.config.FallbackModel, m.config.Homes[0].AssumeTier = "gpt-5.5", "priority"

	after := m.serve()
	same(t, "facts", before.facts(), after.facts())
	same(t, "published cost", before.price, after.price)
	same(t, "retracted", usage.Tokens{}, after.retracted)
	report := m.report()
	if report.price == before.price {
		t.Error("the current price did not change")
	}
	same(t, "a report's tier", "priority", report.entries[0].Request.Tier)
}

func TestAReportCountsUnreadBytesInMemoryWhileServeRuns(t *testing.T) {
	home, thread := t.TempDir(), synth.NewThread(2, someTime)
	check(t, thread.AppendTurn(home, 2))
	m := newMachine(t, home)
	m.serve()
	serving := m.open(ledger.Serve)
	defer serving.Close()

	// The new turn, and all of a rewritten start.
	check(t, thread.AppendTurn(home, 3))
	text, err := os.ReadFile(filepath.Join(home, thread.Path))
	check(t, err)
	corpus.WriteFile(t, filepath.Join(home, thread.Path), append([]byte(" "), text...))
	m.report().want(t, corpus.CountsOf(thread.Truth.Tokens), 5)

	var stored sums
	stored.Reset()
	check(t, serving.Facts.Entries(ledger.Selection{}, stored.Add))
	same(t, "stored requests", 2, stored.requests)
}

func TestSubagentsThatNameOnlyTheirParentGetTheTopSessionAsRoot(t *testing.T) {
	home := t.TempDir()
	for id, source := range map[string]string{
		"top":    `"cli"`,
		"middle": `{"subagent":{"thread_spawn":{"parent_thread_id":"top"}}}`,
		"bottom": `{"subagent":{"thread_spawn":{"parent_thread_id":"middle"}}}`,
	} {
		appendTo(t, filepath.Join(home, id+".jsonl"), []byte(`{"type":"session_meta","payload":{"id":"`+id+`","source":`+source+"}}\n"+
			`{"type":"token_usage_record","payload":{"thread_id":"`+id+`","response_id":"r","usage":{"input_tokens":1}}}`+"\n"))
	}
	m := newMachine(t, home)
	m.report()
	roots := map[string]string{}
	for _, e := range m.serve().entries {
		roots[e.Session.ID] = e.Session.Root
	}
	same(t, "roots", map[string]string{"top": "top", "middle": "top", "bottom": "top"}, roots)
}
