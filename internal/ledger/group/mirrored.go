package group

import (
	"errors"
	"slices"

	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/ledger/piece"
	"github.com/codex-exporter/codex-exporter/usage"
)

// TrimMirrored removes from the pieces that came from a ledger.mirror the facts that another piece has too.
// A mirror has only a short form of each request, and the whole form is better.
func (r *Reader) TrimMirrored(all []*piece.Piece) (trimmed []*piece.Piece, err error) {
	if !slices.ContainsFunc(all, func(p *piece.Piece) bool { return p.Mirrored }) {
		return all, nil
	}
	type factID struct {
		logRevision
		group    int64
		key      uint64
		kind     usage.Kind
		streamed bool
	}
	seen := map[factID]bool{}
	isNew := func(p *piece.Piece, fact *usage.Event) bool {
		id := factID{logRevisionOf(p), p.Group, count.KeyInLog(fact), fact.Kind, p.Streamed}
		known := seen[id]
		seen[id] = true
		return !known
	}
	var mirrored []*piece.Piece
	for _, p := range all {
		if p.Mirrored {
			mirrored = append(mirrored, p)
			continue
		}
		trimmed = append(trimmed, p)
		if p.Type == piece.Facts {
			err = errors.Join(err, r.decoder.Facts(p.Records, func(fact *usage.Event) { isNew(p, fact) }))
		}
	}
	for _, p := range mirrored {
		r.builder.Begin(piece.Facts, p.Header)
		err = errors.Join(err, r.decoder.FactsWithContext(p.Records, func(fact *usage.Event) {
			if fact.Kind != usage.KindSession && isNew(p, fact) {
				r.builder.Fact(fact, fact.Key)
			}
		}))
		left := r.builder.Take()
		if len(left) == 1 && left[0].Keyed == p.Keyed {
			left[0] = p // It need not be stored again.
		}
		trimmed = append(trimmed, left...)
	}
	return trimmed, err
}
