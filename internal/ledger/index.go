package ledger

import "github.com/codex-exporter/codex-exporter/internal/ledger/piece"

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
	if err := x.indexGroups(c.unindexed.oldestFirst()); err != nil {
		return err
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
