package serve

import (
	"time"

	"github.com/codex-exporter/codex-exporter/internal/query"
)

// updateWindows reads the running quota windows again, if facts have changed and their turn has come.
func (srv *Server) updateWindows() error {
	if !srv.loop.windowsStale || time.Now().Before(srv.loop.windowsDue) {
		return nil
	}
	// Only this goroutine changes the totals, so it can read them without the lock.
	spent := *srv.state.Totals.Spending
	if err := srv.readWindows(&spent); err != nil {
		return err
	}
	srv.mu.Lock()
	defer srv.mu.Unlock()
	srv.state.Totals.Spending.Windows = spent.Windows
	return nil
}

// readWindows looks at each request of up to five weeks. Where those are many, it gets 0.5% of a core.
func (srv *Server) readWindows(spent *query.Spending) error {
	const few = 500
	began := time.Now()
	err := spent.ReadWindows(srv.ledger)
	srv.loop.windowsStale = err != nil
	if spent.WindowRequests > few {
		srv.loop.windowsDue = time.Now().Add(min(200*time.Since(began), 5*time.Minute))
	}
	return err
}
