package serve

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/ledger"
)

// backupRetry is the pause after a backup has failed.
const backupRetry = 10 * time.Minute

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
	job := upkeepJob{backUp: l.BackupDue(), syncPath: srv.syncDue(false)}
	if job.backUp || job.syncPath != "" || !srv.loop.checked && !l.Sound() {
		job.open = l.Reader()
		srv.upkeeping.Store(true)
		srv.upkeep <- job
	}
	srv.loop.checked = true
}

// keepUp does the jobs on a connection of its own, while scrapes go on.
func (srv *Server) keepUp(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case job := <-srv.upkeep:
			err := job.run()
			if errors.Is(err, ledger.ErrCorrupt) {
				srv.suspect.Store(true)
				nudge(srv.wake)
			} else if err != nil {
				srv.saveErrors.Add(1)
				srv.logger.Error("Cannot back up the ledger; will try again", "err", err)
				srv.backupAfter.Store(srv.now().Add(backupRetry).UnixMilli())
			}
			srv.upkeeping.Store(false)
		}
	}
}

func (job upkeepJob) run() error {
	l, err := job.open()
	if err != nil {
		return err
	}
	defer l.Close()
	if !l.Sound() || job.backUp {
		err = l.Check()
	}
	if err == nil && job.backUp {
		err = l.BackUp()
	}
	if err == nil && job.syncPath != "" {
		err = l.BackUpTo(job.syncPath)
	}
	return err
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
	srv.loop.exiting = true
	info, missing := os.Stat(l.Path())
	srv.suspect.Store(!l.Sound() && (l.BackupDue() || missing == nil && info.Size() < quickCheck))
	if err := srv.Scan(ctx); err != nil {
		return err
	}
	var err error
	if !l.IsNew() && l.BackupDue() {
		err = l.BackUp()
	}
	if path := srv.syncDue(true); path != "" {
		err = errors.Join(err, l.BackUpTo(path))
	}
	if err != nil {
		srv.logger.Warn("Cannot back up the ledger", "err", err)
	}
	return nil
}
