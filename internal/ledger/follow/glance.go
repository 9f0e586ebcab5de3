package follow

import (
	"context"
	"path/filepath"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/ledger"
	"github.com/codex-exporter/codex-exporter/internal/source"
)

const (
	// activeFor is how long after its last fact a session's log is still looked at.
	activeFor = 24 * time.Hour
	// lateBy allows for a log that was written to while the newest fact was being read.
	lateBy = time.Hour
)

// Glance says what a command needs that has no time for a sweep.
type Glance struct {
	// From is the start of the usage that matters. A log that was last written before it is not read.
	From time.Time
	// Path names a log that is read in any case.
	Path string
	// Resumed has the times at which old sessions began that may be in use again.
	Resumed []time.Time
}

// Glance reads the logs that are new since the ledger was last brought up to
// date, and those that were active then. It does not see that another old log has grown.
func (f *Follower) Glance(ctx context.Context, g Glance) error {
	var jobs []job
	for _, home := range f.ledger.Homes.InView() {
		listing, changedFrom, err := f.listRecent(home, g)
		if err != nil {
			return err
		}
		for _, found := range listing.Logs {
			if !time.Unix(0, found.Stamp.ModTime).Before(changedFrom) || filepath.Base(found.Path) == filepath.Base(g.Path) {
				jobs = f.compare(jobs, home, found)
			}
		}
	}
	_, err := f.read(ctx, jobs)
	return err
}

// listRecent also returns the time before which no change of a log matters.
func (f *Follower) listRecent(home *ledger.Home, g Glance) (source.Listing, time.Time, error) {
	readUntil := f.ledger.Intake.ReadUntil(home)
	if readUntil.IsZero() {
		return home.Source.List(), g.From, nil
	}
	active, err := f.ledger.Intake.ActiveSince(home, readUntil.Add(-activeFor))
	recent := source.Recent{Since: readUntil.Add(-lateBy), Began: append(active, g.Resumed...), Path: g.Path}
	changedFrom := g.From
	if recent.Since.After(changedFrom) {
		changedFrom = recent.Since
	}
	return home.Source.ListRecent(recent), changedFrom, err
}
