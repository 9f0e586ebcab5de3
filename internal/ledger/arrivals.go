package ledger

import (
	"errors"
	"slices"

	"github.com/codex-exporter/codex-exporter/internal/ledger/group"
	"github.com/codex-exporter/codex-exporter/internal/ledger/mirror"
	"github.com/codex-exporter/codex-exporter/internal/ledger/piece"
	"github.com/codex-exporter/codex-exporter/usage"
)

// arrivals notes what the new pieces of one group after another hold: their sessions in the group, their rate limits
// in readings, and their requests in the mirror. It is a group.Watcher, and so seldom has to decode a piece.
type arrivals struct {
	readings *readings
	decoder  *piece.Decoder
	// copier is nil if there is no mirror.
	copier *mirror.Copier

	group  *group.Group
	unseen map[*piece.Piece]bool
	// pieces are the new ones with facts, and current is the one being seen, or nil during an old one.
	pieces  []*piece.Piece
	current *piece.Piece
}

func (l *Ledger) newArrivals() *arrivals {
	a := &arrivals{readings: newReadings(l.view.Now()), decoder: piece.NewDecoder(), unseen: map[*piece.Piece]bool{}}
	if l.hasMirror() {
		a.copier = mirror.NewCopier(l.mirror)
	}
	return a
}

// begin takes in the headers of the pieces that are not stored yet, or came after the last that was indexed.
func (a *arrivals) begin(b *group.Group, pieces []*piece.Piece, indexed int64) {
	a.group = b
	a.pieces = a.pieces[:0]
	clear(a.unseen)
	for _, p := range pieces {
		if !p.IsFromLog() || p.ID != 0 && p.ID <= indexed {
			continue
		}
		b.Note(&p.Header)
		if !slices.Contains(b.Unpublished, p.Home) {
			b.Unpublished = append(b.Unpublished, p.Home)
		}
		if p.Type == piece.Facts {
			a.pieces = append(a.pieces, p)
			a.unseen[p] = true
		} else if a.copier != nil {
			a.copier.Begin(p)
		}
	}
}

// Begin implements group.Watcher.
func (a *arrivals) Begin(p *piece.Piece) {
	a.current = nil
	if !a.unseen[p] {
		return
	}
	a.current = p
	delete(a.unseen, p)
	if a.copier != nil {
		a.copier.Begin(p)
	}
}

// See implements group.Watcher.
func (a *arrivals) See(fact *usage.Event) {
	switch {
	case a.current == nil:
	case fact.Kind == usage.KindSession:
		a.group.Join(fact.Session)
	case fact.Kind == usage.KindRateLimit:
		a.readings.offer(fact, a.current.Home)
	case a.copier != nil:
		a.copier.See(fact)
	}
}

// finish goes through the pieces that no count has shown.
func (a *arrivals) finish() (err error) {
	for _, p := range a.pieces {
		a.Begin(p)
		if a.current != nil {
			err = errors.Join(err, a.decoder.Facts(p.Records, a.See))
		}
	}
	return err
}
