package ledger

import (
	"errors"
	"runtime"
	"slices"
	"sync"

	"github.com/codex-exporter/codex-exporter/internal/ledger/group"
	"github.com/codex-exporter/codex-exporter/internal/ledger/piece"
)

const (
	// groupsPerIndexr is how many fresh groups make another goroutine worth its start.
	groupsPerIndexr = 32
	// The indexers are given this much ahead, so that they go on while the store writes.
	groupsAhead = 512
	bytesAhead  = 2 << 20
)

// indexer updates one group after another. Several work side by side, and none touches the store.
type indexer struct {
	*Ledger
	how       indexing
	reader    *group.Reader
	publisher *publisher
	arrivals  *arrivals
}

// freshGroup is a group on its way from the store to a indexer, and back.
type freshGroup struct {
	*storedGroup
	stored, updated []*piece.Piece
	place, size     int
	err             error
}

func (l *Ledger) indexSideBySide(how indexing) ([]*indexer, error) {
	keys := l.fresh.oldestFirst()
	line := newLine(&l.capping, len(keys))
	loaded := make(chan *freshGroup, min(len(keys), groupsAhead))
	updated := make(chan *freshGroup, cap(loaded))
	var working sync.WaitGroup
	defer working.Wait()
	defer close(loaded)
	// One more than the cores, since one may wait for the store or for an older group.
	indexers := make([]*indexer, min(1+len(keys)/groupsPerIndexr, runtime.GOMAXPROCS(0)+1, 4))
	for i := range indexers {
		s := &indexer{Ledger: l, how: how, reader: l.reader, arrivals: l.newArrivals()}
		if i > 0 {
			s.reader = group.NewReader(&l.groups)
		}
		if how.publish != nil {
			s.publisher = l.newPublisher(s.reader, how.publish())
			s.publisher.line = line
		}
		indexers[i] = s
		working.Go(func() {
			for b := range loaded {
				if s.publisher != nil {
					s.publisher.place = b.place
				}
				b.updated, b.err = s.update(b.Group, b.stored)
				line.leave(b.place)
				updated <- b
			}
		})
	}
	return indexers, l.circulate(keys, how, loaded, updated)
}

// circulate loads groups for the indexers, and saves what they return.
func (l *Ledger) circulate(keys []int64, how indexing, loaded chan<- *freshGroup, updated <-chan *freshGroup) error {
	first := len(l.state.days) == 0
	var next, groups, size int
	for next < len(keys) || groups > 0 {
		if next < len(keys) && groups < cap(loaded) && size < bytesAhead {
			b, err := l.loadFreshGroup(keys[next], how, first)
			if err != nil {
				return err
			}
			b.place = next
			next++
			groups++
			size += b.size
			loaded <- b
			continue
		}
		b := <-updated
		groups--
		size -= b.size
		if err := l.saveFreshGroup(b); err != nil {
			return err
		}
	}
	return nil
}

// loadFreshGroup returns a group with its pieces, the fresh ones too. It leaves out the publications
// unless they are needed. first says that the ledger had no groups, so that none needs looking up.
func (l *Ledger) loadFreshGroup(key int64, how indexing, first bool) (b *freshGroup, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	b = &freshGroup{}
	if first {
		b.storedGroup = &storedGroup{Group: &group.Group{Key: key}}
	} else if b.storedGroup, err = l.group(key); err != nil {
		return nil, err
	}
	ids := b.Facts
	if how.publish != nil || how.imported {
		ids = slices.Concat(b.Facts, b.Published)
		b.Published = nil
	}
	if b.stored, err = l.pieces(ids, l.fresh.byGroup[key]); err != nil {
		return nil, err
	}
	for _, p := range b.stored {
		b.size += len(p.Row)
	}
	return b, l.renameChats(b.stored, b.Published)
}

// update brings a group up to date, and returns the pieces that it should now have. New ones have no ID.
func (s *indexer) update(b *group.Group, stored []*piece.Piece) (pieces []*piece.Piece, err error) {
	if pieces, err = s.reader.TrimMirrored(slices.Clone(stored)); err != nil {
		return nil, err
	}
	if pieces, err = s.dropUnmerged(b, pieces); err != nil {
		return nil, err
	}
	if s.how.restore {
		restored, err := s.reader.Restore(pieces)
		if err != nil {
			return nil, err
		}
		pieces = append(pieces, restored...)
	}
	s.arrivals.begin(b, pieces, s.state.Indexed)
	if s.how.imported {
		if err := s.arrivals.finish(); err != nil {
			return nil, err
		}
		pieces, err = s.reader.Pack(pieces, true)
	}
	b.SumsFor, b.Sums = 0, nil
	// A ledger that is being rebuilt has no view yet for which to keep sums.
	if err != nil || s.how.imported && !s.how.merged {
		return pieces, err
	}
	published, err := s.recount(b, pieces)
	if err != nil {
		return nil, err
	}
	return s.reader.Pack(append(pieces, published...), false)
}

// dropUnmerged leaves out the usage that the user has unmerged, also if a repair has found it again.
func (s *indexer) dropUnmerged(b *group.Group, pieces []*piece.Piece) ([]*piece.Piece, error) {
	isUnmerged := func(p *piece.Piece) bool { return s.homes.resolve(p.Home).Unmerged }
	if !slices.ContainsFunc(pieces, isUnmerged) {
		return pieces, nil
	}
	pieces = slices.DeleteFunc(pieces, isUnmerged)
	return pieces, s.reader.Describe(b, pieces)
}

// recount brings a group's sums up to date. With a publisher it returns the new publications.
func (s *indexer) recount(b *group.Group, pieces []*piece.Piece) (published []*piece.Piece, err error) {
	sums := s.reader.NewSums()
	// Mostly the same facts are in reports and in the counters, and one count serves both.
	alike := !slices.ContainsFunc(b.Homes, func(id int64) bool {
		h := s.homes.resolve(id)
		return h.InView() != h.Publishes()
	})
	var alsoSum *group.Sums
	if s.publisher != nil && alike {
		alsoSum = sums
	} else {
		err = s.reader.Count(pieces, (*group.Home).InView, sums.Add)
	}
	if s.publisher != nil && err == nil {
		published, err = s.publisher.publish(b, pieces, alsoSum)
	}
	err = errors.Join(err, s.arrivals.finish())
	s.keepSums(s.reader, b, sums)
	return published, err
}

func (l *Ledger) saveFreshGroup(b *freshGroup) error {
	if b.err != nil {
		return b.err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.fresh.byGroup, b.Key)
	l.replacePieces(b.Group, b.stored, b.updated)
	b.Changed = l.state.Sequence
	l.putGroup(b.storedGroup)
	if b.Last != 0 && (l.changedFrom == 0 || b.First < l.changedFrom) {
		l.changedFrom = max(b.First, 1)
	}
	if l.mode == Serve && l.waits(b.Group) {
		l.counters.pending = append(l.counters.pending, b.Key)
	}
	if !l.store.IsFull() {
		return nil
	}
	if err := l.store.Spill(); err != nil || l.file == nil {
		return err
	}
	return l.store.SyncSpilled()
}
