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
	// Later changes are sent group by group, in the order of Changed and then of the key. So a group that changes meanwhile
	// comes again. These say how far that has got: to a number of Records within a Group. Changed is 0 if it has not begun.
	Changed, Records int64 `json:",omitzero"`
	Group            int64 `json:"Book,omitzero"`
	// Away are the homes that were out of view, and so were passed over. When one is back, all is sent again.
	Away []int64 `json:",omitzero"`
	// Since is the time before which records were passed over, in Unix seconds. When the setting is moved back, all is sent again.
	Since int64 `json:",omitzero"`
}

// Unsent visits the records that serve has published or changed since the stored cursor, each with
// the cursor that follows it. It returns the cursor that follows all, or nil if nothing has changed.
func (rs *Records) Unsent(visit func(*group.Record, Cursor) error) (*Cursor, error) {
	c := rs.contents
	from := rs.sent()
	// While serve is taking up new facts or settings, the stored versions are not those of this reader's records.
	if from.Through == c.state.Sequence || !rs.versionsAreCurrent() {
		return nil, nil
	}
	r := rs.newReader()
	var failure error
	err := c.scanGroups(store.ChangedAfter(max(from.Through, from.Changed-1)), func(g *storedGroup) error {
		order := cmp.Or(cmp.Compare(g.Changed, from.Changed), cmp.Compare(g.Key, from.Group))
		if order < 0 || len(g.Published) == 0 {
			return nil
		}
		at := Cursor{Generation: from.Generation, Through: from.Through, Changed: g.Changed, Group: g.Key, Away: from.Away, Since: from.Since}
		return r.ofGroup(g, func(record *group.Record) error {
			at.Records++
			if record.Changed > from.Through && (order > 0 || at.Records > from.Records) && !record.Time.Before(c.view.SendSince) {
				failure = visit(record, at)
			}
			return failure
		})
	})
	return &Cursor{Generation: from.Generation, Through: c.state.Sequence, Away: from.Away, Since: from.Since}, cmp.Or(failure, c.describe(err))
}

// sent returns the stored cursor, as far as it still holds.
func (rs *Records) sent() Cursor {
	c := rs.contents
	cursor := c.state.Sent
	since := max(c.view.SendSince.Unix(), 0)
	if cursor.Generation != c.state.Generation || since < cursor.Since || slices.ContainsFunc(cursor.Away, c.homes.isOwn) {
		cursor = Cursor{Generation: c.state.Generation}
	}
	cursor.Since = since
	cursor.Away = nil
	for _, h := range c.homes.known {
		if h.stored.Served && !c.homes.isOwn(h.stored.ID) {
			cursor.Away = append(cursor.Away, h.stored.ID)
		}
	}
	return cursor
}

// MarkSent stores a cursor that Unsent gave, or the zero one.
func (rs *Records) MarkSent(cursor Cursor) error {
	c := rs.contents
	c.state.Sent = cursor
	c.putState()
	return c.describe(c.commit())
}
