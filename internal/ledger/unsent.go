package ledger

import (
	"cmp"
	"slices"

	"github.com/codex-exporter/codex-exporter/internal/ledger/group"
	"github.com/codex-exporter/codex-exporter/internal/ledger/store"
)

// Cursor says which records have been sent. The zero Cursor is none. This is a stored format.
type Cursor struct {
	// Generation is the ledger's. After a repair all is sent again.
	Generation int64
	// Through is the sequence up to which every change has been sent.
	Through int64
	// A pass over the later ones has got to a record in a group. Groups come by their last change, and then by
	// their key, so one that changes meanwhile comes again. Changed is 0 if no pass is under way.
	Changed, Records int64 `json:",omitzero"`
	Group            int64 `json:"Book,omitzero"`
	// Away are the homes that were out of view, and so were passed over. When one is back, all is sent again.
	Away []int64 `json:",omitzero"`
}

// Unsent visits the records that serve has published or changed since the stored cursor, each with
// the cursor that follows it. It returns the cursor that follows all, or nil if nothing has changed.
func (l *Ledger) Unsent(visit func(*group.Record, Cursor) error) (*Cursor, error) {
	from := l.sent()
	// While serve is taking up new facts or settings, the stored versions are not those of this reader's records.
	if from.Through == l.state.Sequence || !l.versionsAreCurrent() {
		return nil, nil
	}
	r := l.newRecords()
	var failure error
	err := l.scanGroups(store.ChangedAfter(max(from.Through, from.Changed-1)), func(b *storedGroup) error {
		place := cmp.Or(cmp.Compare(b.Changed, from.Changed), cmp.Compare(b.Key, from.Group))
		if place < 0 || len(b.Published) == 0 {
			return nil
		}
		at := Cursor{Generation: from.Generation, Through: from.Through, Changed: b.Changed, Group: b.Key, Away: from.Away}
		return r.ofGroup(b, func(record *group.Record) error {
			at.Records++
			if record.Changed > from.Through && (place > 0 || at.Records > from.Records) {
				failure = visit(record, at)
			}
			return failure
		})
	})
	return &Cursor{Generation: from.Generation, Through: l.state.Sequence, Away: from.Away}, cmp.Or(failure, l.describe(err))
}

// sent returns the stored cursor, as far as it still holds.
func (l *Ledger) sent() Cursor {
	c := l.state.Sent
	isBack := func(id int64) bool { return l.homes.resolve(id).Rank > 0 }
	if c.Generation != l.state.Generation || slices.ContainsFunc(c.Away, isBack) {
		c = Cursor{Generation: l.state.Generation}
	}
	c.Away = nil
	for _, h := range l.homes.known {
		if h.note.Served && !isBack(h.note.ID) {
			c.Away = append(c.Away, h.note.ID)
		}
	}
	return c
}

// MarkSent stores a cursor that Unsent gave, or the zero one.
func (l *Ledger) MarkSent(c Cursor) error {
	l.state.Sent = c
	l.putState()
	return l.describe(l.commit())
}
