package serve

import (
	"context"

	"github.com/codex-exporter/codex-exporter/internal/budget/notify"
)

func (srv *Server) notifiers() (all []*notify.Notifier) {
	for _, target := range notify.Targets {
		all = append(all, notify.New(target, srv.state.settings().Config.StateDir, srv.logger, srv.now))
	}
	return all
}

// NotifyOnce tries each notification that is due, for a process that does not Run. The next one tries those that fail.
func (srv *Server) NotifyOnce(ctx context.Context) {
	for _, n := range srv.notifiers() {
		n.Tell(ctx, srv.state.notifyView())
	}
}
