package ledger

import (
	"maps"
	"slices"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/ledger/book"
	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/usage"
)

var pricesNoteID = int64(usage.NewKey("prices", ""))

// pricesNote tells which records a change of prices has given another cost. Counters keep their
// cost, so no publication shows that, and the old prices are gone by then. This is a stored format.
type pricesNote struct {
	// Settings is the digest of the settings that have been in force since a sequence.
	Settings uint64
	Sequence int64
	// Groups are by month and model, and have the records that were published before then.
	Groups map[string]priceGroup `json:",omitzero"`
}

type priceGroup struct {
	// Costs stands for the cost of each record.
	Costs uint64
	// Changed is the sequence at which some cost last changed, or 0.
	Changed int64 `json:",omitzero"`
}

func groupOf(r *book.Record) string { return r.Time.UTC().Format("2006-01 ") + r.Request.Model }

func (l *Ledger) pricesNote() pricesNote {
	if n := l.notes[pricesNoteID]; n != nil {
		return *n.Prices
	}
	return pricesNote{}
}

// apply gives a record a new version if the prices of its group have changed since it was first published.
func (n *pricesNote) apply(r *book.Record) {
	if len(n.Groups) == 0 || r.Published == 0 || r.Retracted {
		return
	}
	if changed := n.Groups[groupOf(r)].Changed; changed > r.Published {
		r.Version = max(r.Version, changed)
		r.Changed = max(r.Changed, changed)
	}
}

// repricing is one group of records at the new prices.
type repricing struct {
	// costs stands for all its records, and knownCosts for those that the last note had.
	costs, knownCosts uint64
	// differs says that a later one, which was published at the old prices, has another cost.
	differs bool
	books   map[int64]bool
}

// NotePrices looks for the records whose cost is not what it was, if the prices may have changed.
// Serve calls it before Publish, which stores what it finds.
func (l *Ledger) NotePrices() error {
	old := l.pricesNote()
	if old.Settings == l.settings || l.file == nil {
		return nil
	}
	groups, err := l.reprice(old.Sequence)
	if err != nil {
		return l.describe(err)
	}
	l.advance()
	next := pricesNote{Settings: l.settings, Sequence: l.state.Sequence, Groups: map[string]priceGroup{}}
	for name, was := range old.Groups {
		next.Groups[name] = priceGroup{Changed: was.Changed}
	}
	changedBooks := map[int64]bool{}
	for name, g := range groups {
		changed := old.Groups[name].Changed
		if g.differs || g.knownCosts != old.Groups[name].Costs {
			changed = next.Sequence
			maps.Copy(changedBooks, g.books)
		}
		next.Groups[name] = priceGroup{Costs: g.costs, Changed: changed}
	}
	for key := range changedBooks {
		b, err := l.book(key)
		if err != nil {
			return l.describe(err)
		}
		b.Changed = next.Sequence // So that Unsent looks at it.
		l.putBook(b)
	}
	l.putNote(note{ID: pricesNoteID, Prices: &next})
	return nil
}

// reprice prices all published records. Those from before a sequence are known.
func (l *Ledger) reprice(knownBefore int64) (map[string]*repricing, error) {
	groups := map[string]*repricing{}
	if !l.HasPublished() {
		return groups, nil
	}
	// Forgetting a session is no change of prices, so none is forgotten here.
	recorder := book.NewRecorder(l.books, nil)
	return groups, l.booksFrom(time.Time{}, func(b *storedBook) error {
		pieces, err := l.pieces(slices.Concat(b.Facts, b.Published), nil)
		if err != nil {
			return err
		}
		return recorder.Records(pieces, func(r *book.Record) {
			if r.Published == 0 || r.Retracted {
				return
			}
			g := groups[groupOf(r)]
			if g == nil {
				g = &repricing{books: map[int64]bool{}}
				groups[groupOf(r)] = g
			}
			g.add(r, r.Published < knownBefore)
			g.books[b.Key] = true
		})
	})
}

func (g *repricing) add(r *book.Record, known bool) {
	var cost uint64
	if r.Price.Priced {
		cost = count.Derive(r.Hash(), int64(r.Price.Cost.Total()))
	}
	g.costs += cost
	if known {
		g.knownCosts += cost
	} else if r.Repriced {
		g.differs = true
	}
}
