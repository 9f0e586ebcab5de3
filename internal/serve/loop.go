package serve

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/ledger"
	"github.com/codex-exporter/codex-exporter/internal/metrics"
	"github.com/codex-exporter/codex-exporter/internal/query"
	"github.com/codex-exporter/codex-exporter/internal/source/agents"
)

const (
	// cheapSweep is so little that a scrape may as well look at every log.
	cheapSweep = 3 * time.Millisecond
	maxBackoff = time.Minute
)

// loop is the part of a Server that only Run touches.
type loop struct {
	settings Settings
	// scanned says that all logs of the homes in view have been read once.
	scanned bool
	// checked says that the whole ledger has been looked at for damage.
	checked bool
	// spentFrom is the first day that the gauges have.
	spentFrom query.Day
	// windowsStale says that facts have changed since the quota windows were read, and windowsDue when they may be read again.
	windowsStale bool
	windowsDue   time.Time
	missing      map[string]bool
	unread       []string
	failures     int
	lastError    string
}

// Run follows the logs until the context ends.
func (srv *Server) Run(ctx context.Context) {
	srv.outbox.running.Store(true)
	defer srv.outbox.running.Store(false)
	sweep := time.NewTimer(0)
	defer sweep.Stop()
	defer srv.shareTheRest()
	var helpers sync.WaitGroup
	defer helpers.Wait()
	helpers.Go(func() { srv.syncCommits(ctx) })
	helpers.Go(func() { srv.keepUp(ctx) })
	srv.notifyOfLimits(ctx, &helpers)
	for {
		select {
		case <-ctx.Done():
			return
		case s := <-srv.reloads:
			srv.warnOfFixedSettings(s)
			srv.apply(s)
			srv.note(ctx, srv.Scan(ctx))
			srv.logger.Info("Reloaded the settings and prices")
		case m := <-srv.outbox.marks:
			m.done <- srv.markSent(ctx, m.cursor)
		case <-srv.wake:
			srv.note(ctx, srv.Scan(ctx))
		case <-sweep.C:
			first := !srv.loop.scanned
			srv.note(ctx, srv.Scan(ctx))
			if first {
				debug.FreeOSMemory()
			}
			if srv.loop.failures == 0 {
				srv.planUpkeep()
			}
			sweep.Reset(srv.pause())
		case first := <-srv.refreshes:
			waiting := srv.takeRefreshes(first)
			if srv.loop.scanned {
				srv.note(ctx, srv.check(ctx))
			}
			for _, done := range waiting {
				close(done)
			}
		}
	}
}

// takeRefreshes gathers all who are waiting, so that one check serves them.
func (srv *Server) takeRefreshes(first chan struct{}) []chan struct{} {
	for waiting := []chan struct{}{first}; ; {
		select {
		case done := <-srv.refreshes:
			waiting = append(waiting, done)
		default:
			return waiting
		}
	}
}

// pause is the time until the next sweep.
func (srv *Server) pause() time.Duration {
	least := srv.loop.settings.Config.SweepInterval
	if srv.loop.failures > 0 {
		return max(least, min(least<<min(srv.loop.failures-1, 8), maxBackoff))
	}
	return pace(srv.follower.SweepCost(), least)
}

// pace spends 0.03% of a core on sweeps, or up to 0.2% to keep them a minute apart.
func pace(cost, least time.Duration) time.Duration {
	return max(least, min(3000*cost, time.Minute), 500*cost)
}

func (srv *Server) apply(s Settings) {
	srv.loop.settings = s
	srv.syncFolder.dir = s.Config.SyncDir
	srv.ledger.SetView(ledger.NewView(s.Config, s.Prices, srv.now))
}

func (srv *Server) warnOfFixedSettings(s Settings) {
	old, c := srv.loop.settings.Config, s.Config
	fixed := c.OTLP
	fixed.Since = old.OTLP.Since // It is part of the ledger's view.
	if c.Listen != old.Listen || c.StateDir != old.StateDir || c.Web.ConfigFile != old.Web.ConfigFile ||
		c.Log != old.Log || !reflect.DeepEqual(fixed, old.OTLP) {
		srv.logger.Warn("Changes to listen, state_dir, web.config_file, log and otlp take effect at the next start")
	}
	c.StateDir = old.StateDir
}

// Scan looks at every log, and brings the totals up to date. It is for Run, or instead of it.
func (srv *Server) Scan(ctx context.Context) error { return srv.withLedger(ctx, srv.scan) }

// check looks only at the active logs, unless a look at all is cheap.
func (srv *Server) check(ctx context.Context) error {
	if srv.follower.SweepCost() < cheapSweep {
		return srv.Scan(ctx)
	}
	return srv.withLedger(ctx, func(ctx context.Context) error {
		if srv.ledger.Counters.StartsOver() {
			return srv.scan(ctx)
		}
		if err := srv.follower.Check(ctx, srv.now()); err != nil {
			return err
		}
		return srv.publish()
	})
}

// withLedger does some work while it holds the ledger, which it repairs if that proves damaged.
func (srv *Server) withLedger(ctx context.Context, work func(context.Context) error) error {
	l := srv.ledger
	defer l.Release() //nolint:errcheck // Closing the lock's file frees it in any case.
	commits := l.Info().Commits
	err := l.Resume(ctx)
	if err == nil && srv.suspect.Swap(false) {
		err = l.Check()
	}
	if err == nil {
		err = work(ctx)
	}
	if errors.Is(err, ledger.ErrCorrupt) && l.Fault() == nil {
		srv.saveErrors.Add(1)
		if err = cmp.Or(l.Recover(err), l.Fault()); err == nil {
			err = srv.scan(ctx)
		}
	}
	if err != nil {
		return errors.Join(err, srv.showStored(ctx))
	}
	if l.Info().Commits != commits {
		nudge(srv.unsynced)
	}
	return nil
}

// showStored follows a failure. With the disk full, say, what was published before is still whole.
func (srv *Server) showStored(ctx context.Context) error {
	l := srv.ledger
	l.Rollback()
	if ctx.Err() != nil || srv.IsReady() || !l.IsOpen() || !l.Counters.HasPublished() {
		return nil
	}
	srv.findHomes()
	return l.WithoutWriting(func() error {
		totals := metrics.New(srv.loop.settings.Config, srv.now)
		if err := l.Counters.Stored(totals); err != nil {
			return err
		}
		return srv.replaceTotals(totals)
	})
}

func (srv *Server) scan(ctx context.Context) error {
	began := time.Now()
	srv.findHomes()
	if !srv.loop.scanned {
		if err := srv.ledger.Backups.CatchUp(true); err != nil {
			return err
		}
	}
	if err := srv.syncFolder.read(); err != nil {
		return err
	}
	before := srv.readErrors()
	err := srv.follower.Sweep(ctx)
	srv.cannotRead.Store(srv.readErrors() > before)
	srv.noteGaps()
	if err == nil {
		err = srv.publish()
	}
	if err != nil {
		return err
	}
	srv.lastSweep.Store(srv.now().UnixMilli())
	if !srv.loop.scanned {
		srv.logger.Info("Ready", "logs", srv.follower.Stats.Files.Load(), "took", time.Since(began).Round(time.Millisecond))
	}
	srv.loop.scanned = true
	return nil
}

func (srv *Server) readErrors() int64 {
	return srv.follower.Stats.ListErrors.Load() + srv.follower.Stats.ReadErrors.Load()
}

func (srv *Server) findHomes() {
	found := agents.Find(srv.loop.settings.Config, srv.env, srv.ledger.Homes.KnownPaths)
	missing := make(map[string]bool, len(found.Missing))
	for _, home := range found.Missing {
		missing[home.Path] = true
		if !srv.loop.missing[home.Path] {
			srv.logger.Warn("Waiting for a home that does not exist yet", "path", home.Path, "err", home.Err)
		}
	}
	for _, p := range found.Unreadable {
		missing[p.Path] = true
		if !srv.loop.missing[p.Path] {
			srv.logger.Warn("Cannot look for a home here", "path", p.Path, "err", p.Err)
		}
	}
	srv.loop.missing = missing
	unread := agents.Unread(srv.loop.settings.Config, srv.env)
	if len(unread) > 0 && !slices.Equal(unread, srv.loop.unread) {
		srv.logger.Info(agents.UnreadNote(unread))
	}
	srv.loop.unread = unread
	srv.ledger.Homes.Set(found.Homes)
}

// note counts a failure, and logs it unless it is the same as the last.
func (srv *Server) note(ctx context.Context, err error) {
	srv.cannotSave.Store(err != nil && ctx.Err() == nil)
	switch {
	case ctx.Err() != nil:
	case err != nil:
		srv.saveErrors.Add(1)
		srv.loop.failures++
		if err.Error() != srv.loop.lastError {
			srv.logger.Error("Cannot save to the ledger; serving the last totals, and will try again", "err", err)
		}
		srv.loop.lastError = err.Error()
	case srv.loop.failures > 0:
		srv.logger.Info("Saving to the ledger works again")
		srv.loop.failures, srv.loop.lastError = 0, ""
	}
}
