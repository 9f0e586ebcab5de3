package serve

import (
	"maps"
	"net/http"
	"slices"

	"github.com/codex-exporter/codex-exporter/internal/ledger/follow"
	"github.com/codex-exporter/codex-exporter/internal/serve/web"
	"github.com/codex-exporter/codex-exporter/internal/version"
)

// gaps is where the last sweep could not read usage.
type gaps struct {
	missing []string
	unread  []string
	skips   []follow.Skips
}

// noteGaps is for Run, after a sweep.
func (srv *Server) noteGaps() {
	srv.gaps.Store(&gaps{missing: slices.Sorted(maps.Keys(srv.loop.missing)), unread: srv.loop.unread, skips: srv.follower.Skips()})
}

// pages read a ledger of their own, so they hold the server's lock only to copy its state.
func (srv *Server) pages(demo bool) http.Handler {
	return web.Pages(func() web.State {
		page := web.State{
			Now: srv.now(), Version: version.Version(), Demo: demo, UserHome: srv.env.Home,
			CannotRead: srv.cannotRead.Load(), CannotSave: srv.cannotSave.Load(), CannotReload: srv.reloadFailed.Load(),
		}
		if g := srv.gaps.Load(); g != nil {
			page.Missing = g.missing
			page.Unread = g.unread
			page.Skips = g.skips
		}
		srv.Read(func(s *State) {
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
