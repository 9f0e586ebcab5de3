package serve

import (
	"runtime"
	"sync/atomic"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/ledger/follow"
	"github.com/codex-exporter/codex-exporter/internal/metrics"
	"github.com/codex-exporter/codex-exporter/internal/source"
	"github.com/codex-exporter/codex-exporter/internal/version"
)

// health is what the exporter's own metrics and the page's warnings are made from. It is safe for concurrent use.
type health struct {
	started time.Time
	stats   *follow.Stats

	saveErrors atomic.Int64
	// lastSweep is in Unix milliseconds.
	lastSweep atomic.Int64
	// These say that the latest attempt failed.
	cannotRead, cannotSave, cannotReload atomic.Bool
	gaps                                 atomic.Pointer[gaps]

	// The counts of pushes and of records are shown, from 0, once their flag is set.
	pushes, sendsRecords         atomic.Bool
	pushed, pushErrors           atomic.Int64
	accepted, rejected, deferred atomic.Int64
}

// gaps is where the last sweep could not read usage.
type gaps struct {
	missing []string
	unread  []string
	skips   []follow.Skips
}

func (h *health) readErrors() int64 { return h.stats.ListErrors.Load() + h.stats.ReadErrors.Load() }

// collect adds the exporter's own metrics.
func (h *health) collect(b *metrics.Builder, s *shown) {
	count := func(name string, n *atomic.Int64, labels ...string) {
		b.Family(name).Count(float64(n.Load()), h.started, labels...)
	}
	b.Family("codex.exporter.build.info").Set(1, version.Version(), version.Revision(), runtime.Version())
	b.Family("codex.exporter.ready").Set(oneIf(s.Totals != nil))
	b.Family("codex.exporter.files").Set(float64(h.stats.Files.Load()))
	b.Family("codex.exporter.prices.timestamp").Set(float64(s.Prices.Date().Unix()))
	b.Family("codex.exporter.config_reload.successful").Set(oneIf(!h.cannotReload.Load()))
	if at := h.lastSweep.Load(); at != 0 {
		b.Family("codex.exporter.last_sweep.timestamp").Set(float64(at) / 1000)
	}
	count("codex.exporter.read", &h.stats.BytesRead)
	count("codex.exporter.errors", &h.stats.ListErrors, "list")
	count("codex.exporter.errors", &h.stats.ReadErrors, "read")
	count("codex.exporter.errors", &h.saveErrors, "save")
	if h.pushes.Load() {
		count("codex.exporter.otlp.pushes", &h.pushed, "success")
		count("codex.exporter.otlp.pushes", &h.pushErrors, "failure")
	}
	if h.sendsRecords.Load() {
		count("codex.exporter.otlp.records", &h.accepted, "accepted")
		count("codex.exporter.otlp.records", &h.rejected, "rejected")
		count("codex.exporter.otlp.records", &h.deferred, "deferred")
	}

	// These come from the ledger, so before the first scan ends they would seem to have fallen to 0.
	if s.Totals != nil {
		b.Family("codex.exporter.labels.timestamp").Set(float64(s.Applied.UnixMilli()) / 1000)
		b.Family("codex.exporter.ledger.losses").Set(float64(len(s.Losses)))
		for _, reason := range source.Reasons() {
			b.Family("codex.exporter.skipped_lines").Set(float64(s.Skipped[reason]), reason)
		}
	}
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
