package serve

import (
	"net/http"

	"github.com/codex-exporter/codex-exporter/internal/serve/web"
	"github.com/codex-exporter/codex-exporter/internal/version"
)

// pages read a ledger of their own, so they hold the server's lock only to copy its state.
func (srv *Server) pages(demo bool) http.Handler {
	h := srv.health
	return web.Pages(func() web.State {
		page := web.State{
			Now: srv.now(), Version: version.Version(), Demo: demo, UserHome: srv.env.Home,
			CannotRead: h.cannotRead.Load(), CannotSave: h.cannotSave.Load(), CannotReload: h.cannotReload.Load(),
		}
		if g := h.gaps.Load(); g != nil {
			page.Missing = g.missing
			page.Unread = g.unread
			page.Skips = g.skips
		}
		srv.state.read(func(s *shown) {
			page.Config = s.Config
			page.Prices = s.Prices
			page.Losses = s.Losses
			page.OpenLedger = s.OpenLedger
			if s.Totals != nil {
				page.Models = s.Totals.Spending.Models()
			}
		})
		return page
	})
}
