package ledger

import (
	"cmp"
	"slices"

	"github.com/codex-exporter/codex-exporter/internal/ledger/piece"
)

// unindexedKept is how many bytes of unindexed pieces stay in memory. Of the others only the headers do.
const unindexedKept = 6 << 20

// unindexed lists the groups that wait to be indexed, each with its pieces that are stored but not yet listed in it.
type unindexed struct {
	byGroup map[int64][]*piece.Piece
	// order has the groups' keys as they came.
	order []int64
	size  int
}

// addTo lists a group, with some more pieces or none.
func (u *unindexed) addTo(key int64, pieces ...*piece.Piece) {
	if u.byGroup == nil {
		u.byGroup = map[int64][]*piece.Piece{}
	}
	if _, isListed := u.byGroup[key]; !isListed {
		u.order = append(u.order, key)
	}
	u.byGroup[key] = append(u.byGroup[key], pieces...)
}

func (u *unindexed) add(p *piece.Piece) {
	u.size += len(p.Row)
	if u.size > unindexedKept {
		p = &piece.Piece{ID: p.ID, Type: p.Type, Header: p.Header}
	}
	u.addTo(p.Group, p)
}

// oldestFirst returns the groups' keys, so that the same logs always fill a label's cap in the same order.
// Groups with no new pieces come first, in the order in which backfill takes them too.
func (u *unindexed) oldestFirst() []int64 {
	keys := slices.DeleteFunc(slices.Clone(u.order), func(key int64) bool {
		_, isListed := u.byGroup[key]
		return !isListed
	})
	began := func(key int64) int64 {
		if pieces := u.byGroup[key]; len(pieces) > 0 {
			return pieces[0].First
		}
		return 0
	}
	slices.SortStableFunc(keys, func(a, b int64) int { return cmp.Compare(began(a), began(b)) })
	return keys
}
