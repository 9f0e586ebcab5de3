// Package serve keeps the totals up to date, and serves them over HTTP.
package serve

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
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
	env        config.Env
	logger     *slog.Logger
	now        func() time.Time
	started    time.Time
	ledger     *ledger.Ledger
	follower   *follow.Follower
	loop       loop
	syncFolder *syncFolder

	refreshes chan chan struct{}
	reloads   chan Settings
	ready     chan struct{}
	unsynced  chan struct{}
	wake      chan struct{}
	upkeep    chan upkeepJob
	// upkeeping says that a job is under way, and suspect that the next scan must check the ledger.
	upkeeping, suspect atomic.Bool
	// backupAfter puts off the next backup, in Unix milliseconds.
	backupAfter atomic.Int64
	// sendsRecords says that the records need their versions.
	sendsRecords bool

	saveErrors   atomic.Int64
	lastSweep    atomic.Int64
	reloadFailed atomic.Bool
	pushes       pushCounts
	outbox       outbox
	// cannotRead and cannotSave say that the latest attempt failed.
	cannotRead, cannotSave atomic.Bool
	gaps                   atomic.Pointer[gaps]

	// mu guards what readers see.
	mu    sync.Mutex
	state State
	// changed is closed when the usage or the settings change. It is nil while no one waits.
	changed chan struct{}
}

// State is what the server shows.
type State struct {
	Settings
	// Applied is when the settings took effect.
	Applied time.Time
	// Totals is nil until the first scan ends.
	Totals *metrics.Totals
	// Skipped counts the skipped records by reason.
	Skipped map[string]int64
	// Losses are those that wait to be acknowledged.
	Losses []ledger.Loss
	// OpenLedger opens the ledger to be read, on a connection of its own. It may be kept. It is nil while Totals is.
	OpenLedger func() (*ledger.Ledger, error)
}

// NewServer returns a Server of a ledger that is open for serving.
func NewServer(l *ledger.Ledger, s Settings, env config.Env, logger *slog.Logger, now func() time.Time) *Server {
	srv := &Server{
		env: env, logger: logger, now: now, started: now(), ledger: l, follower: follow.New(l, logger),
		refreshes: make(chan chan struct{}), reloads: make(chan Settings), ready: make(chan struct{}),
		unsynced: make(chan struct{}, 1), wake: make(chan struct{}, 1), upkeep: make(chan upkeepJob, 1),
		syncFolder: &syncFolder{ledger: l, logger: logger, now: now},
		state:      State{Settings: s}, sendsRecords: s.Config.OTLP.Records,
	}
	srv.outbox.marks = make(chan mark)
	srv.reloadFailed.Store(s.PricesFault != nil)
	srv.apply(s)
	return srv
}

// Ready is closed when usage is first published.
func (srv *Server) Ready() <-chan struct{} { return srv.ready }

// IsReady reports whether Ready is closed.
func (srv *Server) IsReady() bool {
	select {
	case <-srv.ready:
		return true
	default:
		return false
	}
}

// Refresh has Run check the active logs, and waits a short while for that.
func (srv *Server) Refresh(ctx context.Context) {
	if !srv.IsReady() {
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

// Reload hands Run new settings, or keeps the old ones if load fails.
func (srv *Server) Reload(ctx context.Context, load func() (Settings, error)) {
	s, err := load()
	srv.reloadFailed.Store(err != nil)
	if err != nil {
		srv.logger.Error("Cannot reload; keeping the old settings and prices", "err", err)
		return
	}
	select {
	case srv.reloads <- s:
	case <-ctx.Done():
	}
}

// Read calls look with the state, which it must not keep. It holds up scrapes meanwhile.
func (srv *Server) Read(look func(*State)) {
	srv.mu.Lock()
	defer srv.mu.Unlock()
	look(&srv.state)
}

// Snapshot returns the metrics as they are; see Refresh. Until the first scan
// ends it has only the exporter's own: else months of history would show as one spike.
func (srv *Server) Snapshot() *exporter.Snapshot {
	srv.mu.Lock()
	b := metrics.NewBuilder(srv.state.Config, srv.now())
	if srv.state.Totals != nil {
		srv.state.Totals.Collect(b)
	}
	srv.collectOwn(b)
	srv.mu.Unlock()
	return b.Snapshot()
}
