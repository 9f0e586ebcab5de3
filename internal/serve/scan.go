package serve

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/config"
	"github.com/codex-exporter/codex-exporter/internal/ledger"
	"github.com/codex-exporter/codex-exporter/internal/ledger/follow"
)

// If a sweep takes less than this, a scrape looks at every log.
const cheapSweep = 3 * time.Millisecond

// scanner reads the logs and the sync folder into the ledger, and has them published. It is not safe for concurrent use.
type scanner struct {
	ledger   *ledger.Ledger
	follower *follow.Follower
	logger   *slog.Logger
	now      func() time.Time
	config   *config.Config

	homes      *homeFinder
	syncFolder *syncFolder
	publisher  *publisher
	upkeep     *upkeep
	health     *health

	// scanned says that all logs of the homes in view have been read once.
	scanned bool
}

func (s *scanner) apply(settings Settings) {
	s.config = settings.Config
	s.syncFolder.dir = settings.Config.SyncDir
	s.publisher.startOver(settings)
}

// scan looks at every log.
func (s *scanner) scan(ctx context.Context) error { return s.withLedger(ctx, s.sweep) }

// check looks only at the active logs, unless a look at all is cheap.
func (s *scanner) check(ctx context.Context) error {
	return s.withLedger(ctx, func(ctx context.Context) error {
		if s.follower.SweepCost() < cheapSweep || s.ledger.Counters.StartsOver() {
			return s.sweep(ctx)
		}
		if err := s.follower.Check(ctx, s.now()); err != nil {
			return err
		}
		return s.publisher.publish()
	})
}

func (s *scanner) markSent(ctx context.Context, cursor ledger.Cursor) error {
	return s.withLedger(ctx, func(context.Context) error { return s.ledger.Records.MarkSent(cursor) })
}

// withLedger does some work while it holds the ledger, which it repairs if that proves damaged.
func (s *scanner) withLedger(ctx context.Context, work func(context.Context) error) error {
	l := s.ledger
	defer l.Release() //nolint:errcheck // Closing the lock's file frees it in any case.
	commits := l.Info().Commits
	err := l.Resume(ctx)
	if err == nil && s.upkeep.checkDue.Swap(false) {
		err = l.Check()
	}
	if err == nil {
		err = work(ctx)
	}
	if errors.Is(err, ledger.ErrCorrupt) && l.Fault() == nil {
		s.health.saveErrors.Add(1)
		if err = cmp.Or(l.Recover(err), l.Fault()); err == nil {
			err = s.sweep(ctx)
		}
	}
	if err != nil {
		return errors.Join(err, s.showStored(ctx))
	}
	if l.Info().Commits != commits {
		nudge(s.upkeep.committed)
	}
	return nil
}

// showStored follows a failure. With the disk full, say, what was published before is still whole.
func (s *scanner) showStored(ctx context.Context) error {
	l := s.ledger
	l.Rollback()
	if ctx.Err() != nil || s.publisher.state.isReady() || !l.IsOpen() || !l.Counters.HasPublished() {
		return nil
	}
	s.homes.update(l, s.config)
	return l.WithoutWriting(s.publisher.showStored)
}

func (s *scanner) sweep(ctx context.Context) error {
	began := time.Now()
	s.homes.update(s.ledger, s.config)
	if !s.scanned {
		if err := s.ledger.Backups.CatchUp(true); err != nil {
			return err
		}
	}
	if err := s.syncFolder.read(); err != nil {
		return err
	}
	before := s.health.readErrors()
	err := s.follower.Sweep(ctx)
	s.health.cannotRead.Store(s.health.readErrors() > before)
	s.health.gaps.Store(&gaps{missing: s.homes.missing, unread: s.homes.unread, skips: s.follower.Skips()})
	if err == nil {
		err = s.publisher.publish()
	}
	if err != nil {
		return err
	}
	s.health.lastSweep.Store(s.now().UnixMilli())
	if !s.scanned {
		s.logger.Info("Ready", "logs", s.follower.Stats.Files.Load(), "took", time.Since(began).Round(time.Millisecond))
	}
	s.scanned = true
	return nil
}
