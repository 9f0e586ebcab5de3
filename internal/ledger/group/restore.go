package group

import (
	"errors"

	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/ledger/piece"
	"github.com/codex-exporter/codex-exporter/usage"
)

// Restore returns facts for the requests that were published, and whose facts are lost.
// The facts are of revision 0, so that those from any log replace them.
func (r *Reader) Restore(pieces []*piece.Piece) ([]*piece.Piece, error) {
	published, err := r.PublishedTotals(pieces)
	for _, p := range pieces {
		if p.Type != piece.Facts {
			continue
		}
		err = errors.Join(err, r.decoder.Facts(p.Records, func(fact *usage.Event) {
			if p := published.requests[(&count.Entry{Event: *fact}).Hash()]; p != nil && fact.Kind == usage.KindRequest {
				p.matched = true
			}
		}))
	}
	b := r.builder
	for _, p := range published.order {
		if p.matched || p.isEmpty() || !p.whole || p.labels.OwnKey {
			continue
		}
		e := p.blank()
		e.Request.Tokens = p.tokens
		e.Request.WebSearches = p.searches
		e.Request.Aggregate = p.requests == 0
		if e.TierAssumed {
			e.Request.Tier = ""
		}
		if e.Request.Fallback {
			e.Request.Model = ""
		}
		h := piece.Header{Group: piece.GroupOf(e.Session), Home: e.HomeID, Streamed: e.Session.Streamed, Index: b.Index}
		if len(b.Pieces) == 0 && b.Keyed == 0 || h.Group != b.Group || h.Home != b.Home || h.Streamed != b.Streamed {
			b.Begin(piece.Facts, h)
		}
		b.Fact(&e.Event, e.Key)
	}
	return b.Take(), err
}
