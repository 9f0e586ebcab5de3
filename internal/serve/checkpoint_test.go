package serve

import (
	"bytes"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/config"
	"github.com/codex-exporter/codex-exporter/internal/ledger"
	"github.com/codex-exporter/codex-exporter/pricing"
)

func TestAStartGivesTheSameCountersWhateverTheCheckpointHolds(t *testing.T) {
	const requests = 50_001 // Enough for a checkpoint.
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	c, logger := config.Default(), slog.New(slog.DiscardHandler)
	c.Homes, c.StateDir = []config.Home{{Agent: "codex", Path: t.TempDir()}}, t.TempDir()
	text := []byte(`{"timestamp":"2026-03-01T00:00:00.000Z","type":"session_meta","payload":{"id":"s","cwd":"/src/hush"}}` + "\n")
	for i := range requests {
		text = fmt.Appendf(text, `{"type":"token_usage_record","payload":{"thread_id":"s","response_id":"r%d","usage":{"input_tokens":1}}}`+"\n", i)
	}
	must(os.Mkdir(filepath.Join(c.Homes[0].Path, "sessions"), 0o700))
	must(os.WriteFile(filepath.Join(c.Homes[0].Path, "sessions", "s.jsonl"), text, 0o600))
	scan := (*Server).ScanOnce
	start := func(name string) {
		l, err := ledger.Open(t.Context(), c.StateDir, ledger.Serve, ledger.NewView(&c, pricing.Default(), time.Now), logger)
		must(err)
		srv := NewServer(l, Settings{Config: &c, Prices: pricing.Default()}, config.Env{}, logger, time.Now)
		must(scan(srv, t.Context()))
		if got := requestsShown(srv); got != requests {
			t.Errorf("with %s checkpoint: %v requests", name, got)
		}
		must(l.Close())
	}

	path := filepath.Join(c.StateDir, "counters.cache")
	start("no ledger and no")
	must(os.Remove(path)) // That run has written one.

	// A server that goes on running writes one at its first scan.
	must(os.RemoveAll(c.StateDir))
	scan = (*Server).Scan
	start("no ledger and no")
	sound, err := os.ReadFile(path)
	must(err)
	flipped := slices.Clone(sound)
	flipped[len(flipped)*9/10] ^= 1
	longAgo := time.Unix(1e9, 0)
	for name, content := range map[string][]byte{"a sound": sound, "a torn": sound[:len(sound)-9], "a flipped": flipped, "an empty": nil} {
		must(os.WriteFile(path, content, 0o600))
		must(os.Chtimes(path, longAgo, longAgo))
		start(name)
		info, err := os.Stat(path)
		must(err)
		if kept := info.ModTime().Equal(longAgo); kept != (name == "a sound") {
			t.Errorf("%s checkpoint was kept: %v", name, kept)
		}
	}

	c.Labels.Repos = []string{"acme/*"}
	start("a private name in the")
	if saved, err := os.ReadFile(path); err != nil || bytes.Contains(saved, []byte("hush")) || !bytes.Contains(sound, []byte("hush")) {
		t.Errorf("the checkpoint must lose the name that labels.repos withholds; %v", err)
	}
}
