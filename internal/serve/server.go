// Package serve keeps the totals up to date, and serves them over HTTP.
package serve

import (
	"context"
	"log/slog"
	"time"

	"github.com/codex-exporter/codex-exporter/exporter"
	"github.com/codex-exporter/codex-exporter/internal/config"
	"github.com/codex-exporter/codex-exporter/internal/ledger"
	"github.com/codex-exporter/codex-exporter/internal/ledger/follow"
	"github.com/codex-exporter/codex-exporter/internal/metrics"
	"github.com/codex-exporter/codex-exporter/pricing"
)

// refreshWait is how long a scrape waits for the newest bytes before it takes the last totals.
const refreshWait = 250 * time.Millisecond

// Settings are what a reload replaces.
type Settings struct {
	Config *config.Config
	Prices *pricing.Table
	// PricesFault, if set, is why Prices has the last good copy of the price file.
	PricesFault error
}

// Server owns the ledger. One goroutine, in Run, reads logs; any may ask for totals.
type Server struct {
	env    config.Env
	logger *slog.Logger
	now    func() time.Time
	state  *sharedState
	health *health
	// scanner belongs to Run while that is running. The channels take requests to it.
	scanner   *scanner
	refreshes chan chan struct{}
	reloads   chan Settings
	cursors   chan cursorToStore
}

// NewServer returns a Server of a ledger that is open for serving.
func NewServer(l *ledger.Ledger, s Settings, env config.Env, logger *slog.Logger, now func() time.Time) *Server {
	follower := follow.New(l, logger)
	state := &sharedState{shown: shown{Settings: s}, ready: make(chan struct{})}
	health := &health{started: now(), stats: &follower.Stats}
	health.cannotReload.Store(s.PricesFault != nil)
	folder := &syncFolder{ledger: l, logger: logger, now: now}
	scanner := &scanner{
		ledger: l, follower: follower, logger: logger, now: now, health: health, syncFolder: folder,
		homes:     &homeFinder{env: env, logger: logger},
		publisher: &publisher{ledger: l, now: now, state: state, sendsRecords: s.Config.OTLP.Records},
		upkeep:    newUpkeep(l, folder, health, logger, now),
	}
	scanner.apply(s)
	return &Server{
		env: env, logger: logger, now: now, state: state, health: health, scanner: scanner,
		refreshes: make(chan chan struct{}), reloads: make(chan Settings), cursors: make(chan cursorToStore),
	}
}

// Scan looks at every log, and brings the totals up to date. It must not be called while Run is running.
func (srv *Server) Scan(ctx context.Context) error { return srv.scanner.scan(ctx) }

// ScanOnce is Scan and the upkeep, for a process that does not Run.
func (srv *Server) ScanOnce(ctx context.Context) error {
	upkeep := srv.scanner.upkeep
	upkeep.planQuickCheck()
	if err := srv.Scan(ctx); err != nil {
		return err
	}
	upkeep.backUpNow()
	return nil
}

// Ready is closed when usage is first published.
func (srv *Server) Ready() <-chan struct{} { return srv.state.ready }

// Refresh has Run check the active logs, and waits a short while for that.
func (srv *Server) Refresh(ctx context.Context) {
	if !srv.state.isReady() {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, refreshWait)
	defer cancel()
	done := make(chan struct{})
	select {
	case srv.refreshes <- done:
	case <-ctx.Done():
		return
	}
	select {
	case <-done:
	case <-ctx.Done():
	}
}

// reload hands Run new settings, or keeps the old ones if load fails.
func (srv *Server) reload(ctx context.Context, load func() (Settings, error)) {
	s, err := load()
	srv.health.cannotReload.Store(err != nil)
	if err != nil {
		srv.logger.Error("Cannot reload; keeping the old settings and prices", "err", err)
		return
	}
	select {
	case srv.reloads <- s:
	case <-ctx.Done():
	}
}

// Snapshot returns the metrics as they are; see Refresh. Until the first scan
// ends it has only the exporter's own: else months of history would show as one spike.
func (srv *Server) Snapshot() *exporter.Snapshot {
	var b *metrics.Builder
	srv.state.read(func(s *shown) {
		b = metrics.NewBuilder(s.Config, srv.now())
		if s.Totals != nil {
			s.Totals.Collect(b)
		}
		srv.health.collect(b, s)
	})
	return b.Snapshot()
}
