package ledger

import (
	"cmp"
	"slices"
	"sync"

	"github.com/codex-exporter/codex-exporter/internal/ledger/piece"
	"github.com/codex-exporter/codex-exporter/internal/ledger/store"
)

const (
	// flushAt is the size, in bytes, of a transaction during a long scan.
	flushAt = 1 << 20
	// freshKept is how many bytes of fresh pieces stay in memory. The others are read back.
	freshKept = 6 << 20
)

// update moves one log's cursor, over some pieces or none.
type update struct {
	log    *Log
	record logRecord
	pieces []*piece.Piece
	skips  map[string]int64
	// row is the sealed record.
	row []byte
}

// queue holds the updates of the next transaction.
type queue struct {
	// sequence and wasEmpty describe the ledger when the round of reading began.
	sequence int64
	wasEmpty bool

	mu      sync.Mutex
	updates []*update
	size    int
}

// BeginReading comes before a round of LogWriters, and Flush after it. A log is read at most once in a round.
func (l *Ledger) BeginReading() {
	l.queue.sequence = l.state.Sequence
	l.queue.wasEmpty = l.state.LastPiece == 0
}

// enqueue has a full queue written while the readers go on, and fill the next. A failure shows at that one, or at Flush.
func (l *Ledger) enqueue(u *update) error {
	q := &l.queue
	u.record.changed = q.sequence
	u.row = u.record.seal()
	q.mu.Lock()
	q.updates = append(q.updates, u)
	q.size += len(u.row)
	for _, p := range u.pieces {
		q.size += len(p.Row)
	}
	if q.size < flushAt {
		q.mu.Unlock()
		return nil
	}
	updates := l.takeQueue()
	if l.lost != nil {
		defer l.mu.Unlock()
		return l.lost
	}
	go func() {
		defer l.mu.Unlock()
		l.apply(updates)
		if l.store.CommitCanWait() {
			l.lost = l.store.Spill()
		} else {
			l.lost = l.commit()
		}
	}()
	return nil
}

// Flush takes in what the LogWriters have committed, once all have ended. The next Index or Publish stores it.
func (l *Ledger) Flush() error {
	l.queue.mu.Lock()
	updates := l.takeQueue()
	err := l.lost
	if err == nil {
		l.apply(updates)
	}
	l.lost = nil
	l.mu.Unlock()
	if err == nil {
		err = l.noticeMoves()
	}
	return l.describe(err)
}

// takeQueue trades the queue's lock for the store's. Taking that first keeps the transactions in order.
func (l *Ledger) takeQueue() []*update {
	l.mu.Lock()
	defer l.queue.mu.Unlock()
	updates := l.queue.updates
	l.queue.updates, l.queue.size = nil, 0
	return updates
}

func (l *Ledger) apply(updates []*update) {
	for _, u := range updates {
		l.putLog(u.log, logKey(u.record.home, u.record.name), u.row)
		u.log.Stamp = u.record.stamp
		u.log.Skipped = u.record.skipped()
		for _, p := range u.pieces {
			l.addFresh(p)
		}
		l.countSkips(u.record.home, u.skips)
	}
}

func (l *Ledger) countSkips(home int64, skips map[string]int64) {
	for reason, n := range skips {
		s := l.state.home(home)
		if s.Skipped == nil {
			s.Skipped = map[string]int64{}
		}
		s.Skipped[reason] += n
	}
}

// fresh holds the pieces that are stored, but in no group yet.
type fresh struct {
	byGroup map[int64][]*piece.Piece
	// order has the groups' keys as they came.
	order []int64
	size  int
}

// oldestFirst returns the groups' keys. Those that only waited to be published lead, in the order in which backfill takes them.
func (f *fresh) oldestFirst() []int64 {
	type dated struct{ key, first int64 }
	var groups []dated
	for _, key := range f.order {
		if pieces, isLeft := f.byGroup[key]; len(pieces) > 0 {
			groups = append(groups, dated{key, pieces[0].First})
		} else if isLeft {
			groups = append(groups, dated{key: key})
		}
	}
	slices.SortStableFunc(groups, func(a, b dated) int { return cmp.Compare(a.first, b.first) })
	keys := make([]int64, len(groups))
	for i, b := range groups {
		keys[i] = b.key
	}
	return keys
}

func (f *fresh) add(p *piece.Piece) {
	if f.byGroup == nil {
		f.byGroup = map[int64][]*piece.Piece{}
	}
	if f.byGroup[p.Group] == nil {
		f.order = append(f.order, p.Group)
	}
	f.size += len(p.Row)
	if f.size > freshKept {
		p = &piece.Piece{ID: p.ID, Type: p.Type, Header: p.Header}
	}
	f.byGroup[p.Group] = append(f.byGroup[p.Group], p)
}

func (l *Ledger) addFresh(p *piece.Piece) {
	l.putPiece(p)
	l.fresh.add(p)
}

func (l *Ledger) loadFresh() error {
	if l.state.Indexed == l.state.LastPiece {
		return nil
	}
	next := l.state.Indexed + 1
	err := l.store.Scan(store.Pieces, store.After(l.state.Indexed), func(id int64, row []byte) error {
		p, err := piece.Open(id, row)
		if err != nil || id != next {
			return cmp.Or(err, missing("a piece"))
		}
		next++
		l.fresh.add(p)
		return nil
	})
	if err == nil && next != l.state.LastPiece+1 {
		return missing("a piece")
	}
	return err
}
