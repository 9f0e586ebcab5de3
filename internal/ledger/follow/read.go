package follow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/ledger"
	"github.com/codex-exporter/codex-exporter/internal/source"
)

const progressEvery = 2 * time.Second

// unread is a job's size in steps of 4 MiB, so that small logs stay in the order of their names.
func (j *job) unread() int64 { return (j.found.Stamp.Size - j.log.Stamp.Size) >> 22 }

// round is the reading of one list of jobs.
type round struct {
	*Follower
	jobs     []job
	next     atomic.Int64
	finished atomic.Int64
	moved    atomic.Bool
}

// read reads logs in parallel, and reports whether any had moved since it was listed.
func (f *Follower) read(ctx context.Context, jobs []job) (moved bool, err error) {
	if len(jobs) == 0 {
		return false, f.ledger.Intake.End()
	}
	f.Stats.Reads.Add(int64(len(jobs)))
	// The largest first, so that no reader is left alone with one at the end.
	slices.SortStableFunc(jobs, func(a, b job) int { return cmp.Compare(b.unread(), a.unread()) })
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	r := &round{Follower: f, jobs: jobs}
	var readers, progress sync.WaitGroup
	done := make(chan struct{})
	progress.Go(func() { r.showProgress(done) })
	for range min(len(jobs), source.Readers()) {
		readers.Go(func() {
			if err := r.work(ctx); err != nil {
				stop(err)
			}
		})
	}
	readers.Wait()
	close(done)
	progress.Wait()
	if err := f.ledger.Intake.End(); err != nil {
		return false, err
	}
	return r.moved.Load(), context.Cause(ctx)
}

func (r *round) work(ctx context.Context) error {
	writer := r.ledger.Intake.NewLogWriter()
	for ctx.Err() == nil {
		i := int(r.next.Add(1)) - 1
		if i >= len(r.jobs) {
			break
		}
		if err := r.readOne(ctx, writer, &r.jobs[i]); err != nil {
			return err
		}
		r.finished.Add(1)
	}
	return nil
}

func (r *round) readOne(ctx context.Context, writer *ledger.LogWriter, j *job) error {
	cursor, err := writer.Begin(j.log, j.found.Stamp)
	if err != nil {
		return err
	}
	sink := &watchedSink{Sink: writer, path: j.found.Path, warnings: &r.warnings, bytesRead: &r.Stats.BytesRead}
	readErr := readSafely(ctx, j, cursor, sink)
	// A damaged log is done with until it changes. Any other failure may pass.
	var stamp source.Stamp
	if readErr == nil {
		stamp = j.found.Stamp
	} else if errors.Is(readErr, source.ErrDamaged) {
		stamp = j.found.Stamp
		writer.SkipRest(readErr)
	}
	if err := writer.End(stamp); err != nil {
		return err
	}
	switch {
	case readErr == nil:
		r.warnings.forget(unreadable, j.found.Path)
	case errors.Is(readErr, fs.ErrNotExist):
		r.moved.Store(true)
	case ctx.Err() == nil:
		r.Stats.ReadErrors.Add(1)
		r.warnings.once(unreadable, j.found.Path, "Cannot read a log to its end; the other logs are not affected", "err", readErr)
	}
	return nil
}

// readSafely keeps a fault in one parser from stopping the other logs.
func readSafely(ctx context.Context, j *job, cursor []byte, sink source.Sink) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("internal error, please report it: %v", cause)
		}
	}()
	return j.source.Read(ctx, j.found, cursor, sink)
}

func (r *round) showProgress(done <-chan struct{}) {
	ticker := time.NewTicker(progressEvery)
	defer ticker.Stop()
	before := r.Stats.BytesRead.Load()
	for {
		select {
		case <-done:
			return
		case <-ticker.C:
			r.logger.Info("Reading logs", "done", r.finished.Load(), "of", len(r.jobs), "mib", (r.Stats.BytesRead.Load()-before)>>20)
		}
	}
}
