package ledger

import (
	"slices"

	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/ledger/group"
	"github.com/codex-exporter/codex-exporter/internal/ledger/piece"
)

// publisher turns the changes of one group after another into publications.
type publisher struct {
	ledger  *Ledger
	reader  *group.Reader
	add     func(*count.Entry)
	builder *piece.Builder
	display count.Display
	decided count.LastDecisions
	masker  count.Masker
	// home is the last that inView looked up.
	home *group.Home
	// line is set if other publishers work beside this one, and place is that of its group.
	line  *line
	place int
}

func (l *Ledger) newPublisher(r *group.Reader, add func(*count.Entry)) *publisher {
	return &publisher{ledger: l, reader: r, add: add, builder: piece.NewBuilder(), display: l.display}
}

// publish returns the new pieces. sums and w, if set, are given the facts too.
func (pub *publisher) publish(b *group.Group, pieces []*piece.Piece, sums *group.Sums) ([]*piece.Piece, error) {
	standing, err := pub.reader.Standing(pieces)
	if err != nil {
		return nil, err
	}
	header := piece.Header{Group: b.Key}
	for _, p := range pieces {
		if p.Type == piece.Published {
			header.Index = max(header.Index, p.Index+1)
		}
	}
	pub.builder.Begin(piece.Published, header)
	standing.Compare(pub.emit)
	err = pub.reader.Count(pieces, (*group.Home).Publishes, func(e *count.Entry) {
		if sums != nil {
			sums.Add(e)
		}
		standing.Add(e, pub.inView(e))
	})
	standing.Finish()
	b.Unpublished = slices.DeleteFunc(slices.Clone(b.Unpublished), func(id int64) bool { return pub.ledger.homes.resolve(id).InView() })
	return pub.builder.Take(), err
}

func (pub *publisher) inView(e *count.Entry) bool {
	if pub.home == nil || pub.home.ID != e.HomeID {
		pub.home = pub.ledger.homes.resolve(e.HomeID)
	}
	return pub.home.Rank > 0
}

// emit stores an entry with its labels as they were logged, and gives it to the caller as it is shown.
func (pub *publisher) emit(e *count.Entry) {
	e.Sequence = pub.ledger.state.Sequence
	e.LabelSet = pub.ledger.counters.labelSet
	e.TurnID = "" // No counter needs it.
	logged := e.Session
	pub.display.Apply(e)
	if !e.Retracted && !pub.decided.Repeat(e) {
		pub.decideCaps(e)
	}
	shown := e.Session
	e.Session = logged
	pub.builder.Entry(e)
	if pub.inView(e) {
		e.Session = shown
		pub.masker.Mask(e)
		pub.add(e)
	}
}

func (pub *publisher) decideCaps(e *count.Entry) {
	l := pub.ledger
	l.capping.Lock()
	defer l.capping.Unlock()
	// Which values get under a cap must not depend on which goroutine is faster.
	if pub.line != nil && !l.counters.caps.Knows(e) {
		pub.line.await(pub.place)
	}
	l.counters.caps.Decide(e, l.view.MaxLabelValues)
	pub.decided.Note(e)
}
