package ledger

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/ledger/format1"
	"github.com/codex-exporter/codex-exporter/internal/ledger/piece"
	"github.com/codex-exporter/codex-exporter/internal/ledger/store"
	"github.com/codex-exporter/codex-exporter/internal/source"
	"github.com/codex-exporter/codex-exporter/internal/text/human"
	"github.com/codex-exporter/codex-exporter/usage"
)

// migrate turns a ledger of format 1 into one of ours, in its place or in memory. The old file becomes a backup.
func (l *Ledger) migrate(old *store.Store, onDisk bool) error {
	next, err := l.startReplacement(onDisk)
	defer func() { _ = next.store.Close() }() // It is still open only after a failure.
	if err != nil {
		return errors.Join(err, old.Close())
	}
	damaged, err := convert(next, old, true)
	_ = old.Close() // It has been read.
	if err == nil {
		next.homes.load()
		err = next.index(indexing{origin: fromFormat1})
	}
	if err != nil {
		return err
	}
	if damaged > 0 {
		cause := fmt.Sprintf("the ledger of format 1 was damaged in %s", human.Plural(damaged, "place"))
		next.putMetadata(metadata{ID: rand.Int64(), Loss: &Loss{At: next.view.Now().UTC().Truncate(time.Second), Cause: cause, Missing: -1}})
		l.logger.Error("The ledger is damaged; counting what can still be read", "path", l.Path(), "err", cause)
	}
	if !onDisk {
		l.formatOnDisk = 1
		return l.replaceInMemory(next)
	}
	backup := l.folder.path(backupFolder, format1Backup)
	if err := os.MkdirAll(filepath.Dir(backup), 0o700); err != nil {
		return err
	}
	if _, err := os.Stat(backup); err == nil && !source.SameFile(backup, l.Path()) {
		backup = l.folder.asidePath() // An older release has been run since the last migration.
	} else {
		_ = os.Remove(backup) // It is a link that a killed migration made, if it is there.
	}
	_ = os.Remove(l.folder.path(markerName)) // It is of another ledger, if it is there.
	if err := l.replaceFile(next, backup); err != nil {
		return err
	}
	l.logger.Info("Migrated the ledger to format 2; its logs are read again once", "old_file", backup)
	return nil
}

// buildersKept bounds the pieces that a conversion has open.
const buildersKept = 512

// conversion adds the contents of a ledger of format 1 to a ledger, as unindexed pieces.
type conversion struct {
	into *contents
	old  *format1.Ledger
	// whole says that publications and cursors are converted too, not only facts.
	whole bool

	open  map[piece.Header]*piece.Builder
	spare []*piece.Builder
	// index rises with each piece that is begun. logged says since when each group has had a log.
	index  int64
	logged map[int64]int64
	since  map[int64]int64
	groups map[*format1.Log][]groupOfPass
	skips  map[*format1.Log]map[string]int64

	counter *count.Counter
	caps    count.Caps
}

// convert returns the number of places that could not be read.
func convert(into *contents, s *store.Store, whole bool) (damaged int, err error) {
	c := &conversion{
		into: into, old: format1.Open(s.Conn()), whole: whole, open: map[piece.Header]*piece.Builder{}, logged: map[int64]int64{},
		since: map[int64]int64{}, groups: map[*format1.Log][]groupOfPass{}, skips: map[*format1.Log]map[string]int64{},
		counter: count.NewCounter(into.view.Prices, nil),
	}
	for _, h := range c.old.Homes {
		n := homeMetadata{ID: homeID(h.Agent, h.Path), Agent: h.Agent, Path: h.Path, RealPath: h.RealPath, Label: h.Label, Served: h.Served}
		if into.metadata[n.ID] == nil {
			into.copyMetadata(&metadata{ID: n.ID, Home: &n})
		}
	}
	if err := c.old.EachChunk(c.addChunk); err != nil {
		return 0, err
	}
	c.closeAll()
	if whole {
		c.addCursors()
	}
	return c.old.Damaged, into.store.Spill()
}

func (c *conversion) addChunk(chunk *format1.Chunk) error {
	log := chunk.Log
	home := homeID(log.Home.Agent, log.Home.Path)
	key := logKey(home, log.Name)
	publishes := c.whole && chunk.Published
	var rates *count.Rates
	if publishes {
		// Format 1 took only files of one name for copies. What it counted twice is published twice, and then retracted.
		c.counter.Begin(count.Log{
			Key: uint64(key), Home: log.Home.Label, HomeID: home, Defaults: chunk.Defaults,
			MayBeCopy: log.HasCopy, Group: usage.NewKey("", log.Name),
		})
		c.counter.Emit = func(e *count.Entry) { c.publish(e, chunk, rates) }
	}
	for i := range chunk.Facts {
		fact := &chunk.Facts[i]
		c.builderFor(piece.Facts, c.headerOf(chunk, fact.Session, home, key)).Fact(&fact.Event, fact.Key)
		if publishes {
			rates = &fact.Rates
			c.counter.Add(&fact.Event)
		}
	}
	if c.whole && len(chunk.Skipped) > 0 {
		c.into.state.countSkips(home, chunk.Skipped)
		if c.skips[log] == nil {
			c.skips[log] = map[string]int64{}
		}
		for reason, n := range chunk.Skipped {
			c.skips[log][reason] += n
		}
	}
	return c.into.store.SpillIfFull()
}

// headerOf keeps the order in which format 1 counted a session's logs and streams.
func (c *conversion) headerOf(chunk *format1.Chunk, s *usage.Session, home, log int64) piece.Header {
	h := piece.Header{Group: piece.GroupOf(s), Home: home, Log: log, Revision: format1.Revision, Streamed: s.Streamed}
	if _, known := c.since[log^h.Group]; !known {
		c.since[log^h.Group] = chunk.Sequence
		c.groups[chunk.Log] = append(c.groups[chunk.Log], groupOfPass{key: h.Group})
	}
	h.Since = c.since[log^h.Group]
	logged, hasLog := c.logged[h.Group]
	if !s.Streamed {
		unnamed := piece.GroupKey(s.Agent, "")
		c.logged[unnamed] = cmp.Or(c.logged[unnamed], h.Since)
	}
	if s.Streamed && hasLog {
		h.Since = max(h.Since, logged)
	} else if !s.Streamed && !hasLog {
		c.logged[h.Group] = h.Since
	}
	return h
}

func (c *conversion) publish(e *count.Entry, chunk *format1.Chunk, rates *count.Rates) {
	if e.Kind == usage.KindRateLimit {
		return
	}
	p := count.Publication{Entry: *e, Sequence: chunk.Sequence}
	p.Rates = *rates
	logged := e.Session
	c.into.display.Apply(e)
	p.Capped = c.caps.Decide(e, chunk.MaxLabelValues)
	group := piece.GroupOf(logged)
	if logged.ID == count.Unknown {
		group = piece.GroupKey(logged.Agent, "")
	}
	c.builderFor(piece.Published, piece.Header{Group: group}).Publication(&p)
}

func (c *conversion) builderFor(t piece.Type, h piece.Header) *piece.Builder {
	if b := c.open[h]; b != nil {
		c.store(b.Pieces)
		b.Pieces = nil
		return b
	}
	if len(c.open) == buildersKept {
		c.closeAll()
	}
	if len(c.spare) == 0 {
		c.spare = append(c.spare, piece.NewBuilder())
	}
	b := c.spare[len(c.spare)-1]
	c.spare = c.spare[:len(c.spare)-1]
	c.open[h] = b
	h.Index = c.index
	b.Begin(t, h)
	return b
}

func (c *conversion) closeAll() {
	for _, b := range c.open {
		c.store(b.Take())
		c.index = max(c.index, b.Index)
		c.spare = append(c.spare, b)
	}
	clear(c.open)
}

func (c *conversion) store(pieces []*piece.Piece) {
	for _, p := range pieces {
		c.into.addPiece(p)
	}
}

// addCursors leaves out the stamps, so that every log is looked at.
func (c *conversion) addCursors() {
	c.old.EachCursor(func(log *format1.Log, cursor []byte, rewritten bool) {
		rec := progress{
			home: homeID(log.Home.Agent, log.Home.Path), name: log.Name, stamp: source.Stamp{ModTime: log.ModTime},
			rewritten: rewritten, pass: pass{revision: format1.Revision, groups: c.groups[log]}, cursor: cursor,
		}
		for reason, n := range c.skips[log] {
			rec.skips = append(rec.skips, skipCount{reason, n, n})
		}
		if rewritten {
			rec.cursor = source.MarkRewritten(cursor)
		}
		c.into.homes.putLog(&Log{}, &rec)
	})
}
