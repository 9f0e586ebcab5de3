// Package follow finds the logs that have changed, and has them read into the ledger.
//
// It polls, and holds no file open between reads. Watching would need a
// descriptor or a watch for each folder, and loses writes around a rename.
package follow

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/ledger"
	"github.com/codex-exporter/codex-exporter/internal/source"
)

const (
	// activeLogs is how many of a home's most recently written logs Check looks at.
	activeLogs = 200
	// attempts bounds the new listings for logs that moved before they could be read.
	attempts = 3
	// dearestStat bounds a file's share of a sweep's cost. A cold cache or a busy
	// machine would otherwise put the next sweep off for hours.
	dearestStat = 20 * time.Microsecond
)

// Follower is for one goroutine, but for its Stats. A log or folder that cannot
// be read is named once, counted, and tried again at each sweep.
type Follower struct {
	Stats Stats

	ledger   *ledger.Ledger
	logger   *slog.Logger
	warnings warnings
	active   map[*ledger.Home][]*ledger.Log
	listed   map[*ledger.Home][]*ledger.Log
	cost     time.Duration
}

// Stats count since the process began.
type Stats struct {
	Files      atomic.Int64
	BytesRead  atomic.Int64
	ListErrors atomic.Int64
	ReadErrors atomic.Int64
	// Reads counts the reads of logs, so it shows whether the ledger can have changed.
	Reads atomic.Int64
}

// New returns a Follower of the ledger's homes.
func New(l *ledger.Ledger, logger *slog.Logger) *Follower {
	return &Follower{ledger: l, logger: logger, warnings: warnings{logger: logger}}
}

// job is a log that has changed.
type job struct {
	source source.Source
	log    *ledger.Log
	found  source.Log
}

// Sweep looks at every log. Its error is the ledger's, or the context's.
func (f *Follower) Sweep(ctx context.Context) error {
	if err := f.ledger.Intake.LoadLogs(); err != nil {
		return err
	}
	for range attempts {
		jobs := f.listAll()
		if moved, err := f.read(ctx, jobs); err != nil || !moved {
			return err
		}
	}
	return nil
}

// SweepCost is how long the last sweep took to find what had changed.
func (f *Follower) SweepCost() time.Duration { return f.cost }

func (f *Follower) listAll() (jobs []job) {
	began := time.Now()
	files := 0
	f.active = map[*ledger.Home][]*ledger.Log{}
	f.listed = map[*ledger.Home][]*ledger.Log{}
	for _, home := range f.ledger.Homes.InView() {
		listing := home.Source.List()
		f.report(listing.Problems)
		files += len(listing.Logs)
		for _, found := range listing.Logs {
			jobs = f.compare(jobs, home, found)
		}
		logs := make([]*ledger.Log, len(listing.Logs))
		for i, found := range listing.Logs {
			logs[i] = f.ledger.Intake.Log(home, found.Name)
			logs[i].Active = max(logs[i].Active, found.Stamp.ModTime)
		}
		if len(listing.Problems) == 0 {
			f.ledger.Intake.Prune(home, logs)
		}
		f.listed[home] = logs
		f.active[home] = mostRecent(logs)
	}
	f.Stats.Files.Store(int64(files))
	f.cost = min(time.Since(began), time.Duration(files)*dearestStat)
	return jobs
}

// mostRecent ranks logs by their time, or by when they were seen to grow: on
// Windows a file's time stands still while it is open.
func mostRecent(logs []*ledger.Log) []*ledger.Log {
	if len(logs) <= activeLogs {
		return logs
	}
	slices.SortFunc(logs, func(a, b *ledger.Log) int { return cmp.Compare(b.Active, a.Active) })
	return slices.Clone(logs[:activeLogs])
}

func (f *Follower) compare(jobs []job, home *ledger.Home, found source.Log) []job {
	log := f.ledger.Intake.Log(home, found.Name)
	if log.Path != found.Path {
		log.Path = found.Path
	}
	if log.Stamp == found.Stamp {
		return jobs
	}
	if log.Stamp.ModTime == found.Stamp.ModTime && log.Stamp.Size < found.Stamp.Size {
		log.Active = time.Now().UnixNano()
	}
	return append(jobs, job{source: home.Source, log: log, found: found})
}

// Check looks only at the recently active logs, and where new ones appear.
// It sweeps if one of them has moved.
func (f *Follower) Check(ctx context.Context, now time.Time) error {
	var jobs []job
	for _, home := range f.ledger.Homes.InView() {
		candidates, complete := f.candidates(home, now)
		if !complete {
			return f.Sweep(ctx)
		}
		for _, found := range candidates {
			jobs = f.compare(jobs, home, found)
		}
	}
	moved, err := f.read(ctx, jobs)
	if err == nil && moved {
		return f.Sweep(ctx)
	}
	return err
}

func (f *Follower) candidates(home *ledger.Home, now time.Time) (candidates map[string]source.Log, complete bool) {
	active, swept := f.active[home]
	candidates = make(map[string]source.Log, len(active))
	for _, found := range home.Source.ListNew(now).Logs {
		log := f.ledger.Intake.Log(home, found.Name)
		if log.Path == "" {
			f.Stats.Files.Add(1)
		} else if log.Path != found.Path {
			// One of two copies: it must not displace the better one.
			other := source.Log{Name: log.Name, Path: log.Path}
			var err error
			if other.Stamp, err = home.Source.Stamp(other); err == nil && source.Prefer(other, found) <= 0 {
				found = other
			}
		}
		candidates[found.Name] = found
	}
	for _, log := range active {
		if _, ok := candidates[log.Name]; ok {
			continue
		}
		found := source.Log{Name: log.Name, Path: log.Path}
		stamp, err := home.Source.Stamp(found)
		if errors.Is(err, fs.ErrNotExist) {
			return nil, false
		} else if err == nil {
			found.Stamp = stamp
			candidates[log.Name] = found
		}
	}
	return candidates, swept
}

func (f *Follower) report(problems []source.Problem) {
	for _, p := range problems {
		f.Stats.ListErrors.Add(1)
		f.warnings.once(unreadable, p.Path, "Cannot look at a file or folder; will keep trying", "err", p.Err)
	}
}
