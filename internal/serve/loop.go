package serve

import (
	"context"
	"log/slog"
	"reflect"
	"runtime/debug"
	"sync"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/config"
)

const maxBackoff = time.Minute

// Run follows the logs until the context ends.
func (srv *Server) Run(ctx context.Context) {
	scanner := srv.scanner
	var helpers sync.WaitGroup
	helpers.Go(func() { scanner.upkeep.syncCommits(ctx) })
	helpers.Go(func() { scanner.upkeep.doJobs(ctx) })
	for _, n := range srv.notifiers() {
		helpers.Go(func() { n.Run(ctx, srv.state.notifyView) })
	}
	failures := &failureLog{logger: srv.logger, health: srv.health}
	srv.loop(ctx, failures)
	helpers.Wait()
	if scanner.scanned && failures.inARow == 0 {
		scanner.upkeep.shareTheRest()
	}
}

func (srv *Server) loop(ctx context.Context, failures *failureLog) {
	scanner := srv.scanner
	sweep := time.NewTimer(0)
	defer sweep.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case s := <-srv.reloads:
			if needsRestart(scanner.config, s.Config) {
				srv.logger.Warn("Changes to listen, state_dir, web.config_file, log and otlp take effect at the next start")
			}
			s.Config.StateDir = scanner.config.StateDir
			scanner.apply(s)
			failures.note(ctx, scanner.scan(ctx))
			srv.logger.Info("Reloaded the settings and prices")
		case c := <-srv.cursors:
			c.done <- scanner.markSent(ctx, c.cursor)
		case <-scanner.upkeep.foundDamage:
			failures.note(ctx, scanner.scan(ctx))
		case <-sweep.C:
			first := !scanner.scanned
			failures.note(ctx, scanner.scan(ctx))
			if first {
				debug.FreeOSMemory()
			}
			if failures.inARow == 0 {
				scanner.upkeep.plan()
			}
			sweep.Reset(pause(failures.inARow, scanner.follower.SweepCost(), scanner.config.SweepInterval))
		case first := <-srv.refreshes:
			waiting := takeAll(first, srv.refreshes)
			if scanner.scanned {
				failures.note(ctx, scanner.check(ctx))
			}
			for _, done := range waiting {
				close(done)
			}
		}
	}
}

// takeAll gathers all who are waiting for a refresh, so that one check serves them.
func takeAll(first chan struct{}, others <-chan chan struct{}) []chan struct{} {
	for waiting := []chan struct{}{first}; ; {
		select {
		case done := <-others:
			waiting = append(waiting, done)
		default:
			return waiting
		}
	}
}

// pause is the time until the next sweep.
func pause(failures int, cost, least time.Duration) time.Duration {
	if failures > 0 {
		return max(least, min(least<<min(failures-1, 8), maxBackoff))
	}
	return pace(cost, least)
}

// pace spends 0.03% of a core on sweeps, or up to 0.2% to keep them a minute apart.
func pace(cost, least time.Duration) time.Duration {
	return max(least, min(3000*cost, time.Minute), 500*cost)
}

// needsRestart reports whether a setting has changed that is read only at the start.
func needsRestart(old, c *config.Config) bool {
	otlp := c.OTLP
	otlp.Since = old.OTLP.Since // It is part of the ledger's view.
	return c.Listen != old.Listen || c.StateDir != old.StateDir || c.Web.ConfigFile != old.Web.ConfigFile ||
		c.Log != old.Log || !reflect.DeepEqual(otlp, old.OTLP)
}

// failureLog counts the scans that fail, and logs each cause once.
type failureLog struct {
	logger *slog.Logger
	health *health
	inARow int
	last   string
}

func (f *failureLog) note(ctx context.Context, err error) {
	f.health.cannotSave.Store(err != nil && ctx.Err() == nil)
	switch {
	case ctx.Err() != nil:
	case err != nil:
		f.health.saveErrors.Add(1)
		f.inARow++
		if err.Error() != f.last {
			f.logger.Error("Cannot save to the ledger; serving the last totals, and will try again", "err", err)
		}
		f.last = err.Error()
	case f.inARow > 0:
		f.logger.Info("Saving to the ledger works again")
		f.inARow, f.last = 0, ""
	}
}
