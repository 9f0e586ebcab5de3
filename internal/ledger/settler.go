package ledger

import (
	"errors"
	"runtime"
	"slices"
	"sync"

	"github.com/codex-exporter/codex-exporter/internal/ledger/book"
	"github.com/codex-exporter/codex-exporter/internal/ledger/piece"
)

const (
	// booksPerSettler is how many fresh books make another goroutine worth its start.
	booksPerSettler = 32
	// The settlers are given this much ahead, so that they go on while the store writes.
	booksAhead = 512
	bytesAhead = 2 << 20
)

// settler updates one book after another. Several work side by side, and none touches the store.
type settler struct {
	*Ledger
	how       settling
	reader    *book.Reader
	publisher *publisher
	arrivals  *arrivals
}

// freshBook is a book on its way from the store to a settler, and back.
type freshBook struct {
	*storedBook
	stored, updated []*piece.Piece
	place, size     int
	err             error
}

func (l *Ledger) settleSideBySide(how settling) ([]*settler, error) {
	keys := l.fresh.oldestFirst()
	line := newLine(&l.capping, len(keys))
	loaded := make(chan *freshBook, min(len(keys), booksAhead))
	updated := make(chan *freshBook, cap(loaded))
	var working sync.WaitGroup
	defer working.Wait()
	defer close(loaded)
	// One more than the cores, since one may wait for the store or for an older book.
	settlers := make([]*settler, min(1+len(keys)/booksPerSettler, runtime.GOMAXPROCS(0)+1, 4))
	for i := range settlers {
		s := &settler{Ledger: l, how: how, reader: l.reader, arrivals: l.newArrivals()}
		if i > 0 {
			s.reader = book.NewReader(&l.books)
		}
		if how.publish != nil {
			s.publisher = l.newPublisher(s.reader, how.publish())
			s.publisher.line = line
		}
		settlers[i] = s
		working.Go(func() {
			for b := range loaded {
				if s.publisher != nil {
					s.publisher.place = b.place
				}
				b.updated, b.err = s.update(b.Book, b.stored)
				line.leave(b.place)
				updated <- b
			}
		})
	}
	return settlers, l.circulate(keys, how, loaded, updated)
}

// circulate loads books for the settlers, and saves what they return.
func (l *Ledger) circulate(keys []int64, how settling, loaded chan<- *freshBook, updated <-chan *freshBook) error {
	first := len(l.state.days) == 0
	var next, books, size int
	for next < len(keys) || books > 0 {
		if next < len(keys) && books < cap(loaded) && size < bytesAhead {
			b, err := l.loadFreshBook(keys[next], how, first)
			if err != nil {
				return err
			}
			b.place = next
			next++
			books++
			size += b.size
			loaded <- b
			continue
		}
		b := <-updated
		books--
		size -= b.size
		if err := l.saveFreshBook(b); err != nil {
			return err
		}
	}
	return nil
}

// loadFreshBook returns a book with its pieces, the fresh ones too. It leaves out the publications
// unless they are needed. first says that the ledger had no books, so that none needs looking up.
func (l *Ledger) loadFreshBook(key int64, how settling, first bool) (b *freshBook, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	b = &freshBook{}
	if first {
		b.storedBook = &storedBook{Book: &book.Book{Key: key}}
	} else if b.storedBook, err = l.book(key); err != nil {
		return nil, err
	}
	ids := b.Facts
	if how.publish != nil || how.imported {
		ids = slices.Concat(b.Facts, b.Published)
		b.Published = nil
	}
	if b.stored, err = l.pieces(ids, l.fresh.byBook[key]); err != nil {
		return nil, err
	}
	for _, p := range b.stored {
		b.size += len(p.Row)
	}
	return b, l.renameChats(b.stored, b.Published)
}

// update brings a book up to date, and returns the pieces that it should now have. New ones have no ID.
func (s *settler) update(b *book.Book, stored []*piece.Piece) (pieces []*piece.Piece, err error) {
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
	s.arrivals.begin(b, pieces, s.state.Settled)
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
func (s *settler) dropUnmerged(b *book.Book, pieces []*piece.Piece) ([]*piece.Piece, error) {
	isUnmerged := func(p *piece.Piece) bool { return s.homes.resolve(p.Home).Unmerged }
	if !slices.ContainsFunc(pieces, isUnmerged) {
		return pieces, nil
	}
	pieces = slices.DeleteFunc(pieces, isUnmerged)
	return pieces, s.reader.Describe(b, pieces)
}

// recount brings a book's sums up to date. With a publisher it returns the new publications.
func (s *settler) recount(b *book.Book, pieces []*piece.Piece) (published []*piece.Piece, err error) {
	sums := s.reader.NewSums()
	// Mostly the same facts are in reports and in the counters, and one count serves both.
	alike := !slices.ContainsFunc(b.Homes, func(id int64) bool {
		h := s.homes.resolve(id)
		return h.InView() != h.Publishes()
	})
	var alsoSum *book.Sums
	if s.publisher != nil && alike {
		alsoSum = sums
	} else {
		err = s.reader.CountWatched(pieces, (*book.Home).InView, sums.Add, s.arrivals)
	}
	if s.publisher != nil && err == nil {
		published, err = s.publisher.publish(b, pieces, alsoSum, s.arrivals)
	}
	err = errors.Join(err, s.arrivals.finish())
	s.keepSums(s.reader, b, sums)
	return published, err
}

func (l *Ledger) saveFreshBook(b *freshBook) error {
	if b.err != nil {
		return b.err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.fresh.byBook, b.Key)
	l.replacePieces(b.Book, b.stored, b.updated)
	b.Changed = l.state.Sequence
	l.putBook(b.storedBook)
	if b.Last != 0 && (l.changedFrom == 0 || b.First < l.changedFrom) {
		l.changedFrom = max(b.First, 1)
	}
	if l.mode == Serve && l.waits(b.Book) {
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
