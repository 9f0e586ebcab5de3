package ledger

import (
	"errors"
	"math/rand/v2"
	"slices"

	"github.com/codex-exporter/codex-exporter/internal/ledger/format1"
	"github.com/codex-exporter/codex-exporter/internal/ledger/group"
	"github.com/codex-exporter/codex-exporter/internal/ledger/piece"
	"github.com/codex-exporter/codex-exporter/internal/ledger/store"
	"github.com/codex-exporter/codex-exporter/usage"
)

// origin says where the unindexed pieces came from.
type origin int

const (
	fromLogs origin = iota
	// fromMerge is another machine's ledger. Its pieces may repeat those that a group has.
	fromMerge
	// fromFormat1 is a migration, whose pieces may repeat too.
	fromFormat1
	// fromCopy is a backup or a damaged file. Its pieces may repeat, and facts may be missing of which it has the publications.
	fromCopy
)

// indexing says how to index.
type indexing struct {
	origin origin
	// publisher, if set, publishes each group's changes.
	publisher *publisher
}

// index files the unindexed pieces in their groups, brings the sums of those groups up to date, and commits.
func (c *contents) index(how indexing) error {
	if err := c.indexWithoutCommit(how); err != nil {
		return c.describe(err)
	}
	return c.describe(c.commit())
}

func (c *contents) indexWithoutCommit(how indexing) error {
	if len(c.unindexed.order) == 0 {
		return nil
	}
	return (&indexer{contents: c, indexing: how}).run()
}

// indexer is one run of index.
type indexer struct {
	contents *contents
	indexing
	limits *latestLimits
}

func (x *indexer) run() (err error) {
	c := x.contents
	if x.origin == fromMerge {
		c.advance()
	} else {
		c.advanceOwn()
	}
	if err := x.updateHomes(); err != nil {
		return err
	}
	if err := joinRelatedGroups(&c.tables); err != nil {
		return err
	}
	if x.limits, err = loadLimits(&c.tables); err != nil {
		return err
	}
	for _, key := range c.unindexed.oldestFirst() {
		if err := x.indexGroup(key); err != nil {
			return err
		}
	}
	c.state.limits = x.limits.encode()
	c.unindexed = unindexed{}
	c.state.Indexed = c.state.LastPiece
	return nil
}

// updateHomes records in the state which homes have facts, and since when they have had logs.
func (x *indexer) updateHomes() error {
	c := x.contents
	for _, pieces := range c.unindexed.byGroup {
		for _, p := range pieces {
			if p.Type != piece.Facts {
				continue
			}
			h := c.state.home(p.Home)
			h.HasFacts = true
			h.Last = max(h.Last, p.Last)
			if since := max(p.Since, 1); !p.Streamed && (h.LoggedSince == 0 || since < h.LoggedSince) {
				h.LoggedSince = since
			}
		}
	}
	before := c.counting.LoggedSince
	c.counting.LoggedSince = c.homes.loggedSince()
	for nameless, since := range c.counting.LoggedSince {
		if before[nameless] == 0 {
			if err := joinNamelessStreams(c, nameless, since); err != nil {
				return err
			}
		}
	}
	return nil
}

func (x *indexer) indexGroup(key int64) error {
	c := x.contents
	g, err := c.group(key)
	if err != nil {
		return err
	}
	ids := g.Facts
	if x.publisher != nil || x.origin != fromLogs {
		ids = slices.Concat(g.Facts, g.Published)
		g.Published = nil
	}
	stored, err := c.pieces(ids, c.unindexed.byGroup[key])
	if err != nil {
		return err
	}
	if err := x.repairFormat1(stored, g.Published); err != nil {
		return err
	}
	updated, err := x.updatePieces(g.Group, slices.Clone(stored))
	if err != nil {
		return err
	}
	delete(c.unindexed.byGroup, key)
	c.replacePieces(g.Group, stored, updated)
	g.Changed = c.state.Sequence
	c.putGroup(g)
	if g.Last != 0 && (c.changedFrom == 0 || g.First < c.changedFrom) {
		c.changedFrom = max(g.First, 1)
	}
	if c.serves && slices.ContainsFunc(g.Unpublished, c.homes.isOwn) {
		c.unpublished = append(c.unpublished, g.Key)
	}
	return c.store.SpillIfFull()
}

// updatePieces brings a group up to date, and returns the pieces that it should now have. New ones have no ID.
func (x *indexer) updatePieces(g *group.Group, pieces []*piece.Piece) (_ []*piece.Piece, err error) {
	c := x.contents
	if pieces, err = c.reader.TrimMirrored(pieces); err != nil {
		return nil, err
	}
	if pieces, err = x.dropUnmerged(g, pieces); err != nil {
		return nil, err
	}
	if x.origin == fromCopy {
		restored, err := c.reader.Restore(pieces)
		if err != nil {
			return nil, err
		}
		pieces = append(pieces, restored...)
	}
	if err := x.addNewPieces(g, pieces); err != nil {
		return nil, err
	}
	g.SumsFor, g.Sums = 0, nil
	if x.origin != fromLogs {
		// The sums are left to the first question, since a ledger that is being rebuilt has no homes in view.
		return c.reader.Pack(pieces, true)
	}
	published, err := x.recount(g, pieces)
	if err != nil {
		return nil, err
	}
	return c.reader.Pack(append(pieces, published...), false)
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
	c.decoder.SkipContext = true
	defer func() { c.decoder.SkipContext = false }()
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

// recount brings a group's sums up to date. With a publisher it returns the group's new publications.
func (x *indexer) recount(g *group.Group, pieces []*piece.Piece) (published []*piece.Piece, err error) {
	c := x.contents
	sums := c.reader.NewSums()
	// Usually reports and counters have the same homes, and one count serves both.
	sameHomes := !slices.ContainsFunc(g.Homes, func(id int64) bool {
		h := c.homes.resolve(id)
		return h.InView() != h.Publishes()
	})
	if x.publisher != nil && sameHomes {
		published, err = x.publisher.publish(g, pieces, sums)
	} else {
		err = c.reader.Count(pieces, (*group.Home).InView, sums.Add)
		if err == nil && x.publisher != nil {
			published, err = x.publisher.publish(g, pieces, nil)
		}
	}
	c.keepSums(g, sums)
	return published, err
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
