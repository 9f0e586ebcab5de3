package serve

import (
	"errors"
	"math"

	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/metrics"
	"github.com/codex-exporter/codex-exporter/internal/query"
	"github.com/codex-exporter/codex-exporter/internal/query/record"
)

// mostHeld bounds the new entries that wait for their commit. Of more, the totals are made anew.
const mostHeld = 4096

// publish stores what makes the counters agree with the facts, and then shows it to readers.
func (srv *Server) publish() error {
	if err := srv.publishCounters(); err != nil {
		return err
	}
	return srv.updateVersions()
}

func (srv *Server) updateVersions() error {
	if !srv.sendsRecords {
		return nil
	}
	return srv.ledger.UpdateChangedVersions(record.Digest)
}

func (srv *Server) publishCounters() error {
	l := srv.ledger
	if l.StartsOver() {
		return srv.rebuild(true)
	}
	var held []count.Entry
	err := l.Publish(func(e *count.Entry) {
		if len(held) <= mostHeld {
			held = append(held, *e)
		}
	})
	if err != nil {
		return err
	}
	if len(held) > mostHeld || l.StartsOver() {
		return srv.rebuild(true)
	}
	if err := srv.update(held); err != nil {
		return err
	}
	return srv.updateWindows()
}

// update adds new entries to the totals, and reads the days that have changed.
func (srv *Server) update(held []count.Entry) error {
	spent, err := srv.readSpending(false)
	srv.loop.windowsStale = srv.loop.windowsStale || spent != nil
	srv.mu.Lock()
	defer srv.mu.Unlock()
	for i := range held {
		srv.state.Totals.Add(&held[i])
	}
	if spent != nil && err == nil {
		srv.state.Totals.Spending.Update(spent)
		srv.announceChange()
	}
	srv.describeLedger()
	return err
}

// rebuild leaves readers the old totals until the new ones are whole. Without publishing it shows only what is stored.
func (srv *Server) rebuild(publishing bool) error {
	l := srv.ledger
	totals := metrics.New(srv.loop.settings.Config, srv.now)
	err := count.InBackground(totals.Add, func(add func(*count.Entry)) error { return l.Published(totals, add) })
	if err == nil && publishing {
		err = totals.AddInParts(l.PublishInParts)
	}
	if err == nil && publishing && l.StartsOver() {
		return srv.rebuild(true) // Publishing has renamed what was published before.
	}
	if err == nil && publishing {
		err = errors.Join(l.UpdateSums(), srv.updateVersions())
	}
	if err == nil {
		totals.Spending, err = srv.readSpending(true)
	}
	if err == nil {
		err = srv.readWindows(totals.Spending)
	}
	if err != nil {
		srv.apply(srv.loop.settings)
		return err
	}
	srv.mu.Lock()
	defer srv.mu.Unlock()
	srv.state = State{Settings: srv.loop.settings, Applied: srv.now(), Totals: totals}
	srv.describeLedger()
	srv.announceChange()
	if !srv.IsReady() {
		close(srv.ready)
	}
	return nil
}

// readSpending reads the days that the gauges need: all of them, or those that have changed. It returns nil if none has.
func (srv *Server) readSpending(all bool) (*query.Spending, error) {
	spent := query.NewSpending(srv.loop.settings.Config, srv.now)
	from := metrics.FirstGaugeDay(spent.Calendar, srv.now())
	changedFrom, changed := srv.ledger.ChangedFrom()
	switch {
	case all || from < srv.loop.spentFrom: // The clock has been set back.
		srv.loop.spentFrom = from
	case changed:
		from = max(from, spent.DayOf(changedFrom))
	default:
		return nil, nil
	}
	err := spent.Read(srv.ledger, from, srv.ledger.Cap)
	if err != nil {
		srv.loop.spentFrom = math.MaxInt32
	}
	return spent, err
}

// describeLedger tells readers what the ledger knows of itself. The caller holds mu.
func (srv *Server) describeLedger() {
	l := srv.ledger
	srv.state.Skipped = l.Skipped()
	srv.state.Losses = l.Losses()
	srv.state.OpenLedger = l.Reader()
}
