package ledger

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/ledger/piece"
	"github.com/codex-exporter/codex-exporter/internal/ledger/store"
)

const (
	// commitEvery is the size, in bytes, of a transaction during a long scan.
	commitEvery = 1 << 20
	// goneLogsKept is how many cursors of logs that are gone a home keeps, in case they come back.
	// A log that comes back without its cursor is read again, which adds nothing twice.
	goneLogsKept = 100
	// fewLogs is the number of logs up to which it is quickest to stat them all.
	fewLogs = 300
)

// Intake takes in what is read from the logs. A round of reading is any number of LogWriters
// side by side, and then End. A log's cursor and the facts read up to it are always stored in one transaction.
type Intake struct {
	contents *contents

	// mu guards the contents and the members below while LogWriters run.
	mu sync.Mutex
	// uncommitted is the size in bytes of what was taken in since the last commit.
	uncommitted int
	// failure stays set until End. After one update of a log is lost, a later one would leave a gap.
	failure error
}

// update moves one log's cursor, over some pieces or none.
type update struct {
	log      *Log
	progress progress
	pieces   []*piece.Piece
	skips    map[string]int64
}

// take stores an update, and commits if enough has gathered.
func (in *Intake) take(u *update) error {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.failure != nil {
		return in.failure
	}
	c := in.contents
	u.progress.changed = c.state.Sequence
	in.uncommitted += c.homes.putLog(u.log, &u.progress)
	u.log.Stamp = u.progress.stamp
	u.log.Skipped = u.progress.skipped()
	for _, p := range u.pieces {
		c.addPiece(p)
		in.uncommitted += len(p.Row)
	}
	c.state.countSkips(u.progress.home, u.skips)
	if in.uncommitted >= commitEvery {
		in.uncommitted = 0
		in.failure = c.commit()
	}
	return in.failure
}

// End ends a round of reading, once all LogWriters have ended. The next Index or Publish commits the rest.
func (in *Intake) End() error {
	err := in.failure
	in.uncommitted, in.failure = 0, nil
	if err == nil {
		err = in.contents.homes.noticeMoves()
	}
	return in.contents.describe(err)
}

// Index files the new pieces in their groups, and commits all that has been read. Every question does that first.
func (in *Intake) Index() error { return in.contents.index(indexing{}) }

// storedProgress returns how far a log has been read. It reports false if the log's row is lost or damaged.
func (in *Intake) storedProgress(log *Log) (p progress, found bool, err error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	row, err := in.contents.store.Get(store.Logs, log.id)
	p, damage := openProgress(row, true)
	return p, damage == nil && p.name == log.Name, err
}

// piecesOfLog returns a log's facts in one group, and the ledger's sequence.
func (in *Intake) piecesOfLog(groupKey, logKey int64) (pieces []*piece.Piece, sequence int64, err error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	c := in.contents
	isOther := func(p *piece.Piece) bool { return p.Type != piece.Facts || p.Log != logKey || p.Group != groupKey }
	g, err := c.group(groupKey)
	if err == nil {
		pieces, err = c.pieces(g.Facts, slices.DeleteFunc(slices.Clone(c.unindexed.byGroup[groupKey]), isOther))
	}
	return slices.DeleteFunc(pieces, isOther), c.state.Sequence, err
}

// LoadLogs reads the stamps of all logs, which is quicker than having Log look up each.
func (in *Intake) LoadLogs() error { return in.contents.describe(in.contents.homes.loadLogs()) }

// Log returns a home's log of that name. It is new if the ledger does not know it.
func (in *Intake) Log(h *Home, name string) *Log {
	c := in.contents
	if h.logs[name] == nil && !c.homes.logsLoaded {
		_ = c.store.Scan(store.Logs, store.KeyIs(logKey(h.stored.ID, name)), c.homes.loadLog) // At worst the log is read again.
	}
	if h.logs[name] == nil {
		log := &Log{Name: strings.Clone(name), home: h}
		h.logs[log.Name] = log
	}
	return h.logs[name]
}

// Prune drops the cursors of a home's logs that a whole listing lacks. So a command costs what is on disk, not what was ever there.
func (in *Intake) Prune(h *Home, listed []*Log) {
	if !in.contents.onDisk() || len(h.logs) <= len(listed)+2*goneLogsKept {
		return
	}
	gone := maps.Clone(h.logs)
	for _, log := range listed {
		delete(gone, log.Name)
	}
	newestFirst := slices.SortedFunc(maps.Values(gone), func(a, b *Log) int { return cmp.Compare(b.Stamp.ModTime, a.Stamp.ModTime) })
	for _, log := range newestFirst[goneLogsKept:] {
		in.contents.homes.dropLog(log)
	}
}

// ReadUntil returns a time up to which a home's logs have been read. It is zero
// if they never were, and if there are so few logs that it is best to look at all.
func (in *Intake) ReadUntil(h *Home) time.Time {
	c := in.contents
	s := c.state.Homes[h.stored.ID]
	if s == nil || s.Last == 0 || c.state.LastLog <= fewLogs {
		return time.Time{}
	}
	// A fact that a wrong clock dated in the future must not hide the logs that come after it.
	return time.UnixMilli(min(s.Last, c.state.Sequence, c.view.Now().UnixMilli()))
}

// ActiveSince finds a home's sessions that have a fact at a time or later, and returns when each of them began.
func (in *Intake) ActiveSince(h *Home, since time.Time) (began []time.Time, err error) {
	err = in.contents.groupsFrom(since, func(g *storedGroup) error {
		if g.Last >= since.UnixMilli() && slices.Contains(g.Homes, h.stored.ID) {
			began = append(began, time.UnixMilli(g.First))
		}
		return nil
	})
	return began, in.contents.describe(err)
}
