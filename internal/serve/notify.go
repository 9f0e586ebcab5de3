package serve

import (
	"context"
	"sync"

	"github.com/codex-exporter/codex-exporter/internal/budget/notify"
)

// notifyOfLimits tells each target from a goroutine of its own, until the context ends.
func (srv *Server) notifyOfLimits(ctx context.Context, helpers *sync.WaitGroup) {
	stateDir := srv.loop.settings.Config.StateDir
	for _, target := range notify.Targets {
		helpers.Go(func() { notify.New(target, stateDir, srv.logger, srv.now).Run(ctx, srv.notifyView) })
	}
}

// NotifyOnce tries each notification that is due, for a process that does not Run. The next one tries those that fail.
func (srv *Server) NotifyOnce(ctx context.Context) {
	view := srv.notifyView()
	for _, target := range notify.Targets {
		notify.New(target, view.Config.StateDir, srv.logger, srv.now).Tell(ctx, view)
	}
}

func (srv *Server) notifyView() notify.View {
	srv.mu.Lock()
	defer srv.mu.Unlock()
	if srv.changed == nil {
		srv.changed = make(chan struct{})
	}
	return notify.View{Config: srv.state.Config, OpenLedger: srv.state.OpenLedger, Changed: srv.changed}
}

// announceChange wakes those who wait for new usage or settings. The caller holds mu.
func (srv *Server) announceChange() {
	if srv.changed != nil {
		close(srv.changed)
	}
	srv.changed = nil
}
