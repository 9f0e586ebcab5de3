package serve

import (
	"sync"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/budget/notify"
	"github.com/codex-exporter/codex-exporter/internal/ledger"
	"github.com/codex-exporter/codex-exporter/internal/metrics"
)

// shown is what scrapes, pushes and pages are made from.
type shown struct {
	Settings
	// Applied is when the settings took effect.
	Applied time.Time
	// Totals is nil until the first scan ends.
	Totals *metrics.Totals
	// Skipped counts the skipped records by reason.
	Skipped map[string]int64
	// Losses are those that wait to be acknowledged.
	Losses []ledger.Loss
	// OpenLedger opens the ledger to be read, on a connection of its own. It may be kept. It is nil while Totals is.
	OpenLedger func() (*ledger.Ledger, error)
}

// sharedState guards what is shown. Only the publisher changes it.
type sharedState struct {
	// ready is closed when there first are totals.
	ready chan struct{}

	mu sync.Mutex
	shown
	// changed is closed when the usage or the settings change. It is nil while no one waits.
	changed chan struct{}
}

func (s *sharedState) isReady() bool {
	select {
	case <-s.ready:
		return true
	default:
		return false
	}
}

// read holds up scrapes while look runs. The totals may be used only inside look.
func (s *sharedState) read(look func(*shown)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	look(&s.shown)
}

// settings returns those that the totals were made with.
func (s *sharedState) settings() Settings {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.Settings
}

// write applies a change. If it is news for budgets, it also wakes the notifiers.
func (s *sharedState) write(isNews bool, change func(*shown)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.shown)
	if isNews && s.changed != nil {
		close(s.changed)
		s.changed = nil
	}
	if s.Totals != nil && !s.isReady() {
		close(s.ready)
	}
}

func (s *sharedState) notifyView() notify.View {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.changed == nil {
		s.changed = make(chan struct{})
	}
	return notify.View{Config: s.Config, OpenLedger: s.OpenLedger, Changed: s.changed}
}
