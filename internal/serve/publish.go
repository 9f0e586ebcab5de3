package serve

import (
	"math"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/ledger"
	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/metrics"
	"github.com/codex-exporter/codex-exporter/internal/query"
	"github.com/codex-exporter/codex-exporter/internal/query/record"
)

// publisher makes the counters and gauges agree with the ledger's facts, and shows them to readers.
type publisher struct {
	ledger   *ledger.Ledger
	now      func() time.Time
	state    *sharedState
	settings Settings
	// sendsRecords says that the records need their versions.
	sendsRecords bool

	// spentFrom is the first day that the gauges have.
	spentFrom query.Day
	// windowsStale says that facts have changed since the quota windows were read, and windowsDue when they may be read again.
	windowsStale bool
	windowsDue   time.Time
}

// startOver has the next publish build the totals anew.
func (p *publisher) startOver(s Settings) {
	p.settings = s
	p.ledger.SetView(ledger.NewView(s.Config, s.Prices, p.now))
}

func (p *publisher) publish() error {
	var digest ledger.Digest
	if p.sendsRecords {
		digest = record.Digest
	}
	var rebuilt *metrics.Totals
	change, err := p.ledger.Counters.Publish(func() ledger.Totals {
		rebuilt = metrics.New(p.settings.Config, p.now)
		return rebuilt
	}, digest)
	if err != nil {
		return err
	}
	if change.Rebuilt {
		return p.replaceTotals(rebuilt)
	}
	if err := p.update(change.Added); err != nil {
		return err
	}
	return p.updateWindows()
}

// showStored shows what was published before, and publishes nothing.
func (p *publisher) showStored() error {
	totals := metrics.New(p.settings.Config, p.now)
	if err := p.ledger.Counters.Stored(totals); err != nil {
		return err
	}
	return p.replaceTotals(totals)
}

// update adds new publications to the totals, and reads the days that have changed.
func (p *publisher) update(added []count.Publication) error {
	spent, err := p.readSpending(false)
	p.windowsStale = p.windowsStale || spent != nil
	hasNewDays := spent != nil && err == nil
	p.state.write(hasNewDays, func(s *shown) {
		for i := range added {
			s.Totals.Add(&added[i])
		}
		if hasNewDays {
			s.Totals.Spending.Update(spent)
		}
		p.describeLedger(s)
	})
	return err
}

// replaceTotals adds the gauges to new totals. Readers see the old totals until then.
func (p *publisher) replaceTotals(totals *metrics.Totals) (err error) {
	totals.Spending, err = p.readSpending(true)
	if err == nil {
		err = p.readWindows(totals.Spending)
	}
	if err != nil {
		p.startOver(p.settings)
		return err
	}
	p.state.write(true, func(s *shown) {
		*s = shown{Settings: p.settings, Applied: p.now(), Totals: totals}
		p.describeLedger(s)
	})
	return nil
}

func (p *publisher) describeLedger(s *shown) {
	s.Skipped = p.ledger.Homes.Skipped()
	s.Losses = p.ledger.Repairs.Losses()
	s.OpenLedger = p.ledger.Reader()
}

// readSpending reads the days that the gauges need: all of them, or those that have changed. It returns nil if none has.
func (p *publisher) readSpending(all bool) (*query.Spending, error) {
	spent := query.NewSpending(p.settings.Config, p.now)
	from := metrics.FirstGaugeDay(spent.Calendar, p.now())
	changedFrom, changed := p.ledger.Facts.ChangedFrom()
	switch {
	case all || from < p.spentFrom: // The clock has been set back.
		p.spentFrom = from
	case changed:
		from = max(from, spent.DayOf(changedFrom))
	default:
		return nil, nil
	}
	err := spent.Read(p.ledger, from, p.ledger.Counters.Cap)
	if err != nil {
		p.spentFrom = math.MaxInt32
	}
	return spent, err
}

// updateWindows reads the running quota windows again, if facts have changed and their turn has come.
func (p *publisher) updateWindows() error {
	if !p.windowsStale || time.Now().Before(p.windowsDue) {
		return nil
	}
	// Only the publisher changes the totals, so it can read them without the lock.
	spent := *p.state.Totals.Spending
	if err := p.readWindows(&spent); err != nil {
		return err
	}
	p.state.write(false, func(s *shown) { s.Totals.Spending.Windows = spent.Windows })
	return nil
}

// readWindows looks at each request of up to five weeks. Where those are many, it gets 0.5% of a core.
func (p *publisher) readWindows(spent *query.Spending) error {
	const few = 500
	began := time.Now()
	err := spent.ReadWindows(p.ledger)
	p.windowsStale = err != nil
	if spent.WindowRequests > few {
		p.windowsDue = time.Now().Add(min(200*time.Since(began), 5*time.Minute))
	}
	return err
}
