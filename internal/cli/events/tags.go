package events

import (
	"context"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/source/agents"
	"github.com/codex-exporter/codex-exporter/internal/source/spool"
	"github.com/codex-exporter/codex-exporter/usage"
)

const (
	// tagDelay is how long run may take to record a request's tags. It looks ten times a second.
	tagDelay = 500 * time.Millisecond
	// stampGrain is how far a file's time can lag behind the clock.
	stampGrain = 2 * time.Second
)

// readRuns gives a scan the tagged runs that were recorded since a time.
func (r *Reader) readRuns(scan *count.Scan, since time.Time) {
	for _, home := range r.Homes {
		if home.Agent == agents.SpoolHome {
			spool.Runs(home.Source, since, scan.AddRun)
		}
	}
}

// liveTags keeps the runs of a followed log up to date. A run records its tags just after each request.
type liveTags struct {
	*Reader
	scan *count.Scan
	// read is when the runs were last read.
	read time.Time
}

// await holds a new request back until its tags can have been recorded, and reads them.
func (t *liveTags) await(ctx context.Context, e *usage.Event) {
	due := e.Time.Add(tagDelay)
	if e.Kind != usage.KindRequest || due.Before(t.read) {
		return
	}
	// Do not wait for a request that is dated in the future: another clock wrote it.
	if wait := due.Sub(t.Now()); wait <= tagDelay {
		select {
		case <-ctx.Done():
		case <-time.After(wait):
		}
	}
	since := t.read.Add(-stampGrain)
	t.read = t.Now()
	t.readRuns(t.scan, since)
}
