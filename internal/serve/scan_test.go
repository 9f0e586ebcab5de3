package serve

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/config"
	"github.com/codex-exporter/codex-exporter/internal/ledger"
	"github.com/codex-exporter/codex-exporter/internal/source/synth"
	"github.com/codex-exporter/codex-exporter/pricing"
)

// BenchmarkFirstScan is for profiling; make bench has the comparisons.
func BenchmarkFirstScan(b *testing.B) {
	c, logger := config.Default(), slog.New(slog.DiscardHandler)
	c.Homes = []config.Home{{Agent: "codex", Path: b.TempDir()}}
	truth, err := synth.Write(c.Homes[0].Path, synth.Options{Seed: 1, Bytes: 1 << 30})
	if err != nil {
		b.Fatal(err)
	}
	b.SetBytes(truth.Bytes)
	b.ReportAllocs()
	for b.Loop() {
		l, err := ledger.Open(b.Context(), b.TempDir(), ledger.Serve, ledger.NewView(&c, pricing.Default(), time.Now), logger)
		if err != nil {
			b.Fatal(err)
		}
		if err := NewServer(l, Settings{Config: &c, Prices: pricing.Default()}, config.Env{}, logger, time.Now).Scan(b.Context()); err != nil {
			b.Fatal(err)
		}
		if err := l.Close(); err != nil {
			b.Fatal(err)
		}
	}
}

func TestSweepsArePacedByTheirCost(t *testing.T) {
	for cost, want := range map[time.Duration]time.Duration{
		100 * time.Microsecond: 2 * time.Second,
		5 * time.Millisecond:   15 * time.Second,
		100 * time.Millisecond: time.Minute,
		time.Second:            500 * time.Second,
	} {
		if got := pace(cost, 2*time.Second); got != want {
			t.Errorf("after a sweep of %v: %v, want %v", cost, got, want)
		}
	}
}

func TestTheOldestValuesFillACap(t *testing.T) {
	const sessions, limit = 300, 150
	const rollout = `{"timestamp":%[1]q,"type":"session_meta","payload":{"id":"session-%[2]d"}}
{"timestamp":%[1]q,"type":"turn_context","payload":{"model":"model-%[2]d"}}
{"timestamp":%[1]q,"type":"token_usage_record","payload":{"thread_id":"session-%[2]d","response_id":"r%[2]d","usage":{"input_tokens":10}}}
`
	home := t.TempDir()
	if err := os.Mkdir(filepath.Join(home, "sessions"), 0o700); err != nil {
		t.Fatal(err)
	}
	for i := range sessions {
		at := time.Date(2026, time.March, 1, 0, i, 0, 0, time.UTC).Format(time.RFC3339)
		newestFirst := filepath.Join(home, "sessions", fmt.Sprintf("%03d.jsonl", sessions-i))
		if err := os.WriteFile(newestFirst, fmt.Appendf(nil, rollout, at, i), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	c := config.Default()
	c.Metrics.MaxLabelValues = limit
	srv := newServerWith(t, c, home)
	if err := srv.Scan(t.Context()); err != nil {
		t.Fatal(err)
	}
	_, metrics := get(srv, "/metrics")
	for i := range sessions {
		if shown := strings.Contains(metrics, fmt.Sprintf(`model="model-%d"`, i)); shown != (i < limit) {
			t.Errorf("model %d is shown: %v", i, shown)
		}
	}
}
