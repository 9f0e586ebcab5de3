package ledger

import (
	"cmp"
	"math"
	"strings"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/ledger/group"
	"github.com/codex-exporter/codex-exporter/internal/ledger/piece"
	"github.com/codex-exporter/codex-exporter/internal/ledger/store"
	"github.com/codex-exporter/codex-exporter/usage"
)

const millisPerDay = 24 * 60 * 60 * 1000

// putPiece stores a new piece, and gives it its ID.
func (l *Ledger) putPiece(p *piece.Piece) {
	l.state.LastPiece++
	l.putPieceAt(p, l.state.LastPiece)
}

func (l *Ledger) putPieceAt(p *piece.Piece, id int64) {
	p.ID = id
	l.countRecords(p, 1)
	l.store.Put(store.Pieces, store.Row{ID: p.ID, Data: p.Row})
}

func (l *Ledger) dropPiece(p *piece.Piece) {
	l.countRecords(p, -1)
	l.store.Delete(store.Pieces, p.ID)
}

// replacePieces stores the pieces that are new, deletes those that are left out, and lists them in the group.
func (l *Ledger) replacePieces(b *group.Group, old, pieces []*piece.Piece) {
	kept := make(map[int64]bool, len(pieces))
	for _, p := range pieces {
		kept[p.ID] = true
	}
	var freed []int64
	for _, p := range old {
		if !kept[p.ID] {
			l.dropPiece(p)
			freed = append(freed, p.ID)
		}
	}
	b.Facts = nil
	for _, p := range pieces {
		switch last := len(freed) - 1; {
		case p.ID != 0:
		case last >= 0 && len(p.Records) >= piece.FullAt:
			// A full piece stays. Among the new short ones, which the next commit replaces, it would leave its page half empty.
			l.putPieceAt(p, freed[last])
			freed = freed[:last]
		default:
			l.putPiece(p)
		}
		if p.IsFromLog() {
			b.Facts = append(b.Facts, p.ID)
		} else {
			b.Published = append(b.Published, p.ID)
		}
	}
}

func (l *Ledger) countRecords(p *piece.Piece, sign int64) {
	if p.Type == piece.Published {
		l.state.Published += sign * p.Keyed
	} else {
		l.state.Facts += sign * p.Keyed
	}
}

func (l *Ledger) piece(id int64) (*piece.Piece, error) {
	row, err := l.store.Get(store.Pieces, id)
	if err != nil || row == nil {
		return nil, cmp.Or(err, missing("a piece"))
	}
	return piece.Open(id, row)
}

// pieces returns those with some ids, and then some fresh ones, all with their records.
func (l *Ledger) pieces(ids []int64, fresh []*piece.Piece) ([]*piece.Piece, error) {
	pieces := make([]*piece.Piece, len(ids), len(ids)+len(fresh))
	for i, id := range ids {
		pieces[i] = &piece.Piece{ID: id}
	}
	pieces = append(pieces, fresh...)
	for i, p := range pieces {
		if p.Row != nil {
			continue
		}
		var err error
		if pieces[i], err = l.piece(p.ID); err != nil {
			return nil, err
		}
	}
	return pieces, nil
}

// storedGroup is a group, with what its row added to the state's sums.
type storedGroup struct {
	*group.Group
	day      int64
	checksum uint32
}

func openGroup(id int64, row []byte) (*storedGroup, error) {
	b, err := group.Open(row)
	if err != nil || b.Key != id {
		return nil, cmp.Or(err, missing("a group"))
	}
	return &storedGroup{Group: b, day: b.Last / millisPerDay, checksum: piece.Checksum(row)}, nil
}

// group returns the group that has, or would have, the session of a key.
func (l *Ledger) group(key int64) (*storedGroup, error) {
	for moved := false; ; moved = true {
		var (
			row []byte
			err error
		)
		if len(l.state.days) > 0 {
			row, err = l.store.Get(store.Groups, key)
		}
		switch {
		case err != nil:
			return nil, err
		case row == nil && moved:
			return nil, missing("a group")
		case row == nil:
			return &storedGroup{Group: &group.Group{Key: key}}, nil
		}
		b, err := openGroup(key, row)
		if err != nil || b.MovedTo == 0 {
			return b, err
		}
		key = b.MovedTo
	}
}

func (l *Ledger) putGroup(b *storedGroup) {
	days := l.state.days
	if b.checksum != 0 {
		days[b.day] -= b.checksum
	}
	if days[b.day] == 0 {
		delete(days, b.day)
	}
	row := rowOf(b.Group)
	row.Data = b.Seal()
	b.day = row.Key
	b.checksum = piece.Checksum(row.Data)
	days[b.day] += b.checksum
	l.store.Put(store.Groups, row)
}

// rowOf returns the columns by which a group is found. Its names are its sessions' ids, with ^ after a subagent's.
func rowOf(b *group.Group) store.Row {
	var names strings.Builder
	for _, m := range b.Members {
		names.WriteString("\n" + m.ID + "\n")
		if m.Above != "" && m.Above != m.ID {
			names.WriteString("^")
		}
	}
	return store.Row{ID: b.Key, Key: b.Last / millisPerDay, Changed: b.Changed, Names: names.String()}
}

// scanGroups visits the groups that meet a condition.
func (l *Ledger) scanGroups(c store.Condition, visit func(*storedGroup) error) error {
	return l.store.Scan(store.Groups, c, func(id int64, row []byte) error {
		b, err := openGroup(id, row)
		if err != nil {
			return err
		}
		return visit(b)
	})
}

// groupsFrom visits the groups that end at a time or later, and maybe some that
// end earlier that day. It fails if it finds other groups than the state says.
func (l *Ledger) groupsFrom(start time.Time, visit func(*storedGroup) error) error {
	condition, first := store.All(), int64(math.MinInt64)
	if start.Unix() > 0 {
		first = start.UnixMilli() / millisPerDay
		condition = store.KeyFrom(first)
	}
	var lacking uint32
	for day, sum := range l.state.days {
		if day >= first {
			lacking += sum
		}
	}
	err := l.scanGroups(condition, func(b *storedGroup) error {
		lacking -= b.checksum
		if b.MovedTo != 0 {
			return nil
		}
		return visit(b)
	})
	if err == nil && lacking != 0 {
		return missing("a group")
	}
	return err
}

// parentOf returns the parent of a subagent that does not name its root. Damage shows in other ways.
func (l *Ledger) parentOf(id count.SessionID) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	key := piece.GroupKey(id.Agent, id.ID)
	b, err := l.group(key)
	if err != nil {
		return ""
	}
	fresh, _ := l.pieces(nil, l.fresh.byGroup[key])
	for _, p := range fresh {
		if p.Type == piece.Facts {
			_ = piece.NewDecoder().Facts(p.Records, func(fact *usage.Event) { b.Join(fact.Session) })
		}
	}
	for _, m := range b.Members {
		if m.SessionID == id && m.LacksRoot {
			return m.Above
		}
	}
	return ""
}
