package ledger

import (
	"errors"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/ledger/format1"
	"github.com/codex-exporter/codex-exporter/internal/ledger/group"
	"github.com/codex-exporter/codex-exporter/internal/ledger/piece"
	"github.com/codex-exporter/codex-exporter/internal/ledger/store"
	"github.com/codex-exporter/codex-exporter/usage"
)

// groupsAhead is how many groups may be counted while an earlier one waits to be saved.
const groupsAhead = 8

// groupUpdate is one group on its way through an index run.
type groupUpdate struct {
	*storedGroup
	// stored are the group's pieces as they were loaded, and pieces those that it should have. New ones have no ID.
	stored, pieces []*piece.Piece
	// counted is closed once the recount may be read.
	counted chan struct{}
	recount
}

// indexGroups counts several groups at once. Only this goroutine uses the store, and it saves the groups in the given order.
func (x *indexer) indexGroups(keys []int64) error {
	c := x.contents
	lookahead := groupsAhead
	if c.counting.Forgetting != nil {
		lookahead = 0 // Counting then asks the store for the parents of sessions.
	}
	readers := sync.Pool{New: func() any { return group.NewReader(&c.counting) }}
	var counting sync.WaitGroup
	defer counting.Wait()
	var waiting []*groupUpdate
	for len(keys)+len(waiting) > 0 {
		if len(keys) == 0 || len(waiting) > lookahead {
			if err := x.save(waiting[0]); err != nil {
				return err
			}
			waiting = slices.Delete(waiting, 0, 1)
			continue
		}
		u, err := x.load(keys[0])
		if err != nil {
			return err
		}
		keys = keys[1:]
		waiting = append(waiting, u)
		counting.Go(func() {
			defer close(u.counted)
			reader := readers.Get().(*group.Reader)
			defer readers.Put(reader)
			u.recount = x.count(reader, u.Group, u.pieces)
		})
	}
	return nil
}

// load returns a group with its unindexed pieces added.
func (x *indexer) load(key int64) (u *groupUpdate, err error) {
	c := x.contents
	u = &groupUpdate{counted: make(chan struct{})}
	if u.storedGroup, err = c.group(key); err != nil {
		return nil, err
	}
	ids := u.Facts
	if x.publisher != nil || x.origin != fromLogs {
		ids = slices.Concat(u.Facts, u.Published)
		u.Published = nil
	}
	if u.stored, err = c.pieces(ids, c.unindexed.byGroup[key]); err != nil {
		return nil, err
	}
	if err := x.repairFormat1(u.stored, u.Published); err != nil {
		return nil, err
	}
	if u.pieces, err = c.reader.TrimMirrored(slices.Clone(u.stored)); err != nil {
		return nil, err
	}
	if u.pieces, err = x.dropUnmerged(u.Group, u.pieces); err != nil {
		return nil, err
	}
	if x.origin == fromCopy {
		restored, err := c.reader.Restore(u.pieces)
		if err != nil {
			return nil, err
		}
		u.pieces = append(u.pieces, restored...)
	}
	return u, x.addNewPieces(u.Group, u.pieces)
}

// recount is what counting a group has given.
type recount struct {
	sums    []byte
	hasSums bool
	// draft has the new publications, before the caps on labels are applied.
	draft []*piece.Piece
	err   error
}

// count changes nothing, so several goroutines may call it.
func (x *indexer) count(reader *group.Reader, g *group.Group, pieces []*piece.Piece) (r recount) {
	if x.origin != fromLogs {
		// The sums are left to the first question, since a ledger that is being rebuilt has no homes in view.
		return r
	}
	sums := reader.NewSums()
	// Usually reports and counters have the same homes, and one count serves both.
	sameHomes := !slices.ContainsFunc(g.Homes, func(id int64) bool {
		h := x.contents.homes.resolve(id)
		return h.InView() != h.Publishes()
	})
	if x.publisher != nil && sameHomes {
		r.draft, r.err = reader.Draft(g.Key, pieces, x.publisher.stamp(), sums.Add)
	} else {
		r.err = reader.Count(pieces, (*group.Home).InView, sums.Add)
		if r.err == nil && x.publisher != nil {
			r.draft, r.err = reader.Draft(g.Key, pieces, x.publisher.stamp(), func(*count.Entry) {})
		}
	}
	r.sums, r.hasSums = reader.Encode(sums)
	return r
}

// save waits until a group is counted, publishes its changes, and stores it.
func (x *indexer) save(u *groupUpdate) error {
	c, g := x.contents, u.Group
	<-u.counted
	if u.err != nil {
		return u.err
	}
	c.keepSums(g, u.sums, u.hasSums)
	if x.publisher != nil {
		published, err := x.publisher.publish(g, u.draft)
		if err != nil {
			return err
		}
		u.pieces = append(u.pieces, published...)
	}
	packed, err := c.reader.Pack(u.pieces, x.origin != fromLogs)
	if err != nil {
		return err
	}
	delete(c.unindexed.byGroup, g.Key)
	c.replacePieces(g, u.stored, packed)
	g.Changed = c.state.Sequence
	c.putGroup(u.storedGroup)
	if g.Last != 0 && (c.changedFrom == 0 || g.First < c.changedFrom) {
		c.changedFrom = max(g.First, 1)
	}
	if c.serves && slices.ContainsFunc(g.Unpublished, c.homes.isOwn) {
		c.unpublished = append(c.unpublished, g.Key)
	}
	return c.store.SpillIfFull()
}

// dropUnmerged leaves out the usage that the user has unmerged, also if a repair has found it again.
func (x *indexer) dropUnmerged(g *group.Group, pieces []*piece.Piece) ([]*piece.Piece, error) {
	isUnmerged := func(p *piece.Piece) bool { return x.contents.homes.resolve(p.Home).Unmerged }
	if !slices.ContainsFunc(pieces, isUnmerged) {
		return pieces, nil
	}
	pieces = slices.DeleteFunc(pieces, isUnmerged)
	return pieces, x.contents.reader.Describe(g, pieces)
}

// addNewPieces adds the times, homes and sessions of the unindexed pieces to their group, and keeps their latest rate limits.
func (x *indexer) addNewPieces(g *group.Group, pieces []*piece.Piece) (err error) {
	c := x.contents
	for _, p := range pieces {
		if isIndexed := p.ID != 0 && p.ID <= c.state.Indexed; isIndexed || !p.IsFromLog() {
			continue
		}
		g.Extend(&p.Header)
		if !slices.Contains(g.Unpublished, p.Home) {
			g.Unpublished = append(g.Unpublished, p.Home)
		}
		if p.Type != piece.Facts {
			continue
		}
		err = errors.Join(err, c.decoder.Facts(p.Records, func(fact *usage.Event) {
			switch fact.Kind {
			case usage.KindSession:
				g.Join(fact.Session)
			case usage.KindRateLimit:
				x.limits.offer(fact, p.Home)
			default:
			}
		}))
	}
	return err
}

// repairFormat1 rewrites the pieces in which format 1 had words of a prompt as a project's name.
// It cannot all be done in the migration, since only a new reading of the log may show that a session is such a chat.
func (x *indexer) repairFormat1(loaded []*piece.Piece, otherIDs []int64) error {
	c := x.contents
	chats, err := format1.FindChats(c.decoder, loaded)
	if err != nil || len(chats) == 0 {
		return err
	}
	others, err := c.pieces(otherIDs, nil)
	for _, p := range slices.Concat(loaded, others) {
		changed, damage := format1.RenameChats(c.decoder, p, chats)
		err = errors.Join(err, damage)
		if !changed {
			continue
		}
		c.store.Put(store.Pieces, store.Row{ID: p.ID, Data: p.Row})
		if p.Type == piece.Published {
			c.state.Generation = rand.Int64() // The counters have the old name, and must be built anew.
		}
	}
	return err
}
