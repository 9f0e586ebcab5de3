package serve

import (
	"math"

	"github.com/codex-exporter/codex-exporter/internal/ledger"
	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/metrics"
	"github.com/codex-exporter/codex-exporter/internal/query"
	"github.com/codex-exporter/codex-exporter/internal/query/record"
)

// publish stores what makes the counters agree with the facts, and then shows it to readers.
func (srv *Server) publish() error {
	var digest ledger.Digest
	if srv.sendsRecords {
		digest = record.Digest
	}
	var rebuilt *metrics.Totals
	change, err := srv.ledger.Counters.Publish(func() ledger.Totals {
		rebuilt = metrics.New(srv.loop.settings.Config, srv.now)
		return rebuilt
	}, digest)
	if err != nil {
		return err
	}
	if change.Rebuilt {
		return srv.replaceTotals(rebuilt)
	}
	if err := srv.update(change.Added); err != nil {
		return err
	}
	return srv.updateWindows()
}

// update adds new publications to the totals, and reads the days that have changed.
func (srv *Server) update(added []count.Publication) error {
	spent, err := srv.readSpending(false)
	srv.loop.windowsStale = srv.loop.windowsStale || spent != nil
	srv.mu.Lock()
	defer srv.mu.Unlock()
	for i := range added {
		srv.state.Totals.Add(&added[i])
	}
	if spent != nil && err == nil {
		srv.state.Totals.Spending.Update(spent)
		srv.announceChange()
	}
	srv.describeLedger()
	return err
}

// replaceTotals adds the gauges to new totals. Readers see the old totals until then.
func (srv *Server) replaceTotals(totals *metrics.Totals) (err error) {
	totals.Spending, err = srv.readSpending(true)
	if err == nil {
		err = srv.readWindows(totals.Spending)
	}
	if err != nil {
		srv.apply(srv.loop.settings) // So that the next scan builds the totals again.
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
	changedFrom, changed := srv.ledger.Facts.ChangedFrom()
	switch {
	case all || from < srv.loop.spentFrom: // The clock has been set back.
		srv.loop.spentFrom = from
	case changed:
		from = max(from, spent.DayOf(changedFrom))
	default:
		return nil, nil
	}
	err := spent.Read(srv.ledger, from, srv.ledger.Counters.Cap)
	if err != nil {
		srv.loop.spentFrom = math.MaxInt32
	}
	return spent, err
}

// describeLedger tells readers what the ledger knows of itself. The caller holds mu.
func (srv *Server) describeLedger() {
	l := srv.ledger
	srv.state.Skipped = l.Homes.Skipped()
	srv.state.Losses = l.Repairs.Losses()
	srv.state.OpenLedger = l.Reader()
}
