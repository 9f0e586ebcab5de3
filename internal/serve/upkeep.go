package serve

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/ledger"
)

// After a backup has failed, the pause doubles from firstRetry up to lastRetry.
const (
	firstRetry = time.Second
	lastRetry  = 10 * time.Minute
)

// upkeepJob is a check of the whole ledger, and maybe a backup or two.
type upkeepJob struct {
	open   func() (*ledger.Ledger, error)
	backUp bool
	// syncPath, if set, is this machine's file in the sync folder.
	syncPath string
}

// planUpkeep has the ledger checked after a start, and backed up when that is due.
func (srv *Server) planUpkeep() {
	l := srv.ledger
	if srv.upkeeping.Load() || srv.now().UnixMilli() < srv.backupAfter.Load() {
		return
	}
	job := upkeepJob{backUp: l.Backups.Due(), syncPath: srv.syncFolder.due(false)}
	if job.backUp || job.syncPath != "" || !srv.loop.checked && !l.Sound() {
		job.open = l.Reader()
		srv.upkeeping.Store(true)
		srv.upkeep <- job
	}
	srv.loop.checked = true
}

// keepUp does the jobs on a connection of its own, while scrapes go on.
func (srv *Server) keepUp(ctx context.Context) {
	pause := firstRetry
	for {
		select {
		case <-ctx.Done():
			return
		case job := <-srv.upkeep:
			switch err := srv.runUpkeep(job); {
			case err == nil:
				pause = firstRetry
			case errors.Is(err, ledger.ErrCorrupt):
				srv.suspect.Store(true)
				nudge(srv.wake)
			default:
				srv.saveErrors.Add(1)
				srv.logger.Error("Cannot back up the ledger; will try again", "err", err)
				srv.backupAfter.Store(srv.now().Add(pause).UnixMilli())
				pause = min(2*pause, lastRetry)
			}
			srv.upkeeping.Store(false)
		}
	}
}

func (srv *Server) runUpkeep(job upkeepJob) error {
	l, err := job.open()
	if err != nil {
		return err
	}
	defer l.Close()
	if !l.Sound() || job.backUp {
		if err := l.Check(); err != nil {
			return err
		}
	}
	if job.backUp {
		err = l.Backups.Make()
	}
	if job.syncPath == "" {
		return err
	}
	if syncErr := l.Backups.CopyTo(job.syncPath, ledger.SyncFolder); syncErr != nil {
		return errors.Join(err, syncErr)
	}
	srv.syncFolder.written.Store(l.Backups.SharedState())
	return err
}

// shareTheRest writes what was waiting for the next rewrite of the sync file, since the machine may now be off for long.
func (srv *Server) shareTheRest() {
	if !srv.loop.scanned || srv.loop.failures > 0 {
		return
	}
	path := srv.syncFolder.due(true)
	if path == "" {
		return
	}
	if err := srv.runUpkeep(upkeepJob{open: srv.ledger.Reader(), syncPath: path}); err != nil {
		srv.logger.Warn("Cannot write the sync file", "err", err)
	}
}

// syncCommits forces what was published to the disk, while scrapes go on.
func (srv *Server) syncCommits(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-srv.unsynced:
			if err := srv.ledger.Sync(); err != nil {
				srv.saveErrors.Add(1)
				srv.logger.Error("Cannot force the ledger to the disk", "err", err)
			}
		}
	}
}

// nudge fills a channel of one place, unless it is full.
func nudge(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// quickCheck is the size in bytes up to which checking a ledger delays a short run by little.
const quickCheck = 16 << 20

// ScanOnce is Scan and the upkeep, for a process that does not Run.
func (srv *Server) ScanOnce(ctx context.Context) error {
	l := srv.ledger
	info, missing := os.Stat(l.Path())
	srv.suspect.Store(!l.Sound() && (l.Backups.Due() || missing == nil && info.Size() < quickCheck))
	if err := srv.Scan(ctx); err != nil {
		return err
	}
	job := upkeepJob{open: l.Reader(), backUp: l.Backups.Due(), syncPath: srv.syncFolder.due(true)}
	if !job.backUp && job.syncPath == "" {
		return nil
	}
	if err := srv.runUpkeep(job); err != nil {
		srv.logger.Warn("Cannot back up the ledger", "err", err)
	}
	return nil
}
