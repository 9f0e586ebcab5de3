package serve

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"sync/atomic"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/ledger"
)

// After a backup has failed, the pause doubles from firstRetry up to lastRetry.
const (
	firstRetry = time.Second
	lastRetry  = 10 * time.Minute
)

// upkeep checks the ledger, backs it up and forces it to the disk. The scanner's goroutine
// plans that work. Other goroutines do it, on connections of their own, while scrapes go on.
type upkeep struct {
	ledger     *ledger.Ledger
	syncFolder *syncFolder
	health     *health
	logger     *slog.Logger
	now        func() time.Time

	jobs chan upkeepJob
	// committed wakes syncCommits, and foundDamage wakes Run.
	committed, foundDamage chan struct{}
	// busy says that a job is under way, and checkDue that the next scan must check the ledger.
	busy, checkDue atomic.Bool
	// backupAfter puts off the next backup, in Unix milliseconds.
	backupAfter atomic.Int64
	// checked says that the check which follows a start has been planned.
	checked bool
}

// upkeepJob is a check of the whole ledger, and maybe a backup or two.
type upkeepJob struct {
	open func() (*ledger.Ledger, error)
	// recheck has the ledger checked although it was sound, since that may be days ago.
	recheck, backUp bool
	// syncPath, if set, is this machine's file in the sync folder.
	syncPath string
}

func (j upkeepJob) writes() bool { return j.backUp || j.syncPath != "" }

func newUpkeep(l *ledger.Ledger, folder *syncFolder, h *health, logger *slog.Logger, now func() time.Time) *upkeep {
	return &upkeep{
		ledger: l, syncFolder: folder, health: h, logger: logger, now: now,
		jobs: make(chan upkeepJob, 1), committed: make(chan struct{}, 1), foundDamage: make(chan struct{}, 1),
	}
}

// due returns the job of this moment. With atOnce the sync file does not wait for its turn.
func (u *upkeep) due(atOnce bool) upkeepJob {
	return upkeepJob{open: u.ledger.Reader(), backUp: u.ledger.Backups.Due(), syncPath: u.syncFolder.due(atOnce)}
}

// plan has doJobs check the ledger after a start, and back it up when that is due.
func (u *upkeep) plan() {
	if u.busy.Load() || u.now().UnixMilli() < u.backupAfter.Load() {
		return
	}
	if job := u.due(false); job.writes() || !u.checked && !u.ledger.Sound() {
		job.recheck = job.backUp
		u.busy.Store(true)
		u.jobs <- job
	}
	u.checked = true
}

func (u *upkeep) doJobs(ctx context.Context) {
	pause := firstRetry
	for {
		select {
		case <-ctx.Done():
			return
		case job := <-u.jobs:
			switch err := u.do(job); {
			case err == nil:
				pause = firstRetry
			case errors.Is(err, ledger.ErrCorrupt):
				u.checkDue.Store(true)
				nudge(u.foundDamage)
			default:
				u.health.saveErrors.Add(1)
				u.logger.Error("Cannot back up the ledger; will try again", "err", err)
				u.backupAfter.Store(u.now().Add(pause).UnixMilli())
				pause = min(2*pause, lastRetry)
			}
			u.busy.Store(false)
		}
	}
}

func (u *upkeep) do(job upkeepJob) error {
	l, err := job.open()
	if err != nil {
		return err
	}
	defer l.Close()
	if !l.Sound() || job.recheck {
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
	u.syncFolder.written.Store(l.Backups.SharedState())
	return err
}

// shareTheRest writes what was waiting for the next rewrite of the sync file, since the machine may now be off for long.
func (u *upkeep) shareTheRest() {
	path := u.syncFolder.due(true)
	if path == "" {
		return
	}
	if err := u.do(upkeepJob{open: u.ledger.Reader(), syncPath: path}); err != nil {
		u.logger.Warn("Cannot write the sync file", "err", err)
	}
}

// planQuickCheck has a short run's scan check the ledger, if that is small or is about to be backed up.
func (u *upkeep) planQuickCheck() {
	const smallBytes = 16 << 20
	info, err := os.Stat(u.ledger.Path())
	isSmall := err == nil && info.Size() < smallBytes
	u.checkDue.Store(!u.ledger.Sound() && (isSmall || u.ledger.Backups.Due()))
}

// backUpNow writes the copies that are due, for a short run.
func (u *upkeep) backUpNow() {
	job := u.due(true)
	if !job.writes() {
		return
	}
	if err := u.do(job); err != nil {
		u.logger.Warn("Cannot back up the ledger", "err", err)
	}
}

// syncCommits forces what was published to the disk.
func (u *upkeep) syncCommits(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-u.committed:
			if err := u.ledger.Sync(); err != nil {
				u.health.saveErrors.Add(1)
				u.logger.Error("Cannot force the ledger to the disk", "err", err)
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
