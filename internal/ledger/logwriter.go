package ledger

import (
	"slices"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/ledger/group"
	"github.com/codex-exporter/codex-exporter/internal/ledger/piece"
	"github.com/codex-exporter/codex-exporter/internal/ledger/store"
	"github.com/codex-exporter/codex-exporter/internal/source"
	"github.com/codex-exporter/codex-exporter/usage"
)

// LogWriter takes what a source reads from one log, and inserts each fact once. It is a
// source.Sink, and can be used for one log after another. Nothing is stored for certain before Flush.
type LogWriter struct {
	ledger  *Ledger
	builder *piece.Builder
	decoder *piece.Decoder
	once    count.Once
	limits  group.Limits
	// spareKeys is reused for one log after another.
	spareKeys *count.KeySet
	logState
}

// logState is the part of a LogWriter that belongs to one log.
type logState struct {
	log    *Log
	key    int64
	record logRecord
	// undated is the time of an event that has none.
	undated time.Time
	// intact is what Restart said, until the revision is known.
	intact  reading
	shelves map[int64]*shelf
	// shelf is that of session, the last event's.
	shelf   *shelf
	session *usage.Session
	// newSkips counts the skipped records that the ledger has yet to count.
	newSkips map[string]int64

	// committed is the record as of the last commit. last is held back, so that it is stored with the log's stamp.
	committed logRecord
	last      *update
	err       error
}

var _ source.Sink = (*LogWriter)(nil)

// NewLogWriter returns a LogWriter for one goroutine.
func (l *Ledger) NewLogWriter() *LogWriter {
	w := &LogWriter{ledger: l, builder: piece.NewBuilder(), decoder: piece.NewDecoder()}
	w.limits.Keep = func(e *usage.Event) { w.builder.Fact(e, 0) }
	return w
}

// Begin starts on a log whose stamp is now this, and returns its cursor.
func (w *LogWriter) Begin(log *Log, stamp source.Stamp) (cursor []byte, err error) {
	// What the last log sent after its last commit is forgotten.
	w.limits.Flush()
	w.builder.Take()
	home := log.home.note.ID
	w.logState = logState{log: log, key: logKey(home, log.Name), undated: time.Unix(0, stamp.ModTime)}
	w.once = count.Once{Undated: func() time.Time { return w.undated }, Insert: w.insert}
	w.record = logRecord{home: home, name: log.Name}
	if log.id != 0 {
		err = w.loadRecord()
	}
	w.committed = w.record
	return w.record.cursor, err
}

func (w *LogWriter) loadRecord() error {
	w.ledger.mu.Lock()
	defer w.ledger.mu.Unlock()
	row, err := w.ledger.store.Get(store.Logs, w.log.id)
	if rec, bad := openLogRecord(row, true); bad == nil && rec.name == w.log.Name {
		w.record = rec
	}
	return err
}

// Restart implements source.Sink.
func (w *LogWriter) Restart(intact bool) {
	w.leaveShelf()
	rec := &w.record
	intact = intact && !rec.rewritten && !slices.ContainsFunc(rec.reading.groups, func(b groupOfLog) bool { return len(b.unmet) > 0 })
	if intact {
		w.intact = rec.reading
	} else {
		rec.rewritten = true
		rec.replaces = reading{}
	}
	rec.reading.groups = nil
	rec.skips = slices.Clone(rec.skips)
	for i := range rec.skips {
		rec.skips[i].inPass = 0
	}
	for _, s := range w.shelves {
		s.keys.StartPass()
		s.met = false
	}
}

// Revision implements source.Sink.
func (w *LogWriter) Revision(n int) {
	rec := &w.record
	if int64(n) != rec.reading.revision {
		w.leaveShelf()
		w.shelves = nil
		rec.reading = reading{revision: int64(n)}
	}
	if w.intact.revision != 0 && w.intact.revision < int64(n) && rec.replaces.revision == 0 {
		rec.replaces = w.intact
	}
}

// Event implements source.Sink.
func (w *LogWriter) Event(e *usage.Event) {
	if e.Session != w.session {
		w.turnTo(e.Session)
	}
	if w.err == nil {
		w.once.Add(e)
	}
}

func (w *LogWriter) turnTo(session *usage.Session) {
	key := piece.GroupOf(session)
	if w.shelf == nil || w.shelf.header.Group != key || w.shelf.header.Streamed != session.Streamed {
		w.leaveShelf()
		if w.shelves[key] == nil {
			w.loadShelf(key, session.Streamed)
		}
		w.shelf = w.shelves[key]
		w.shelf.met = true
		w.shelf.header.Streamed = session.Streamed
		w.once.Keys = w.shelf.keys
		w.builder.Begin(piece.Facts, w.shelf.header)
	}
	w.session = session
}

// leaveShelf closes the piece that is open.
func (w *LogWriter) leaveShelf() {
	if w.shelf == nil {
		return
	}
	w.once.Flush()
	w.limits.Flush()
	w.builder.Close()
	w.shelf.header.Index = w.builder.Index
	w.shelf, w.session = nil, nil
}

func (w *LogWriter) insert(e *usage.Event, key uint64) {
	switch e.Kind {
	case usage.KindContent:
	case usage.KindSession:
		if w.builder.Index == 0 {
			w.builder.Fact(e, 0)
		}
	case usage.KindRateLimit:
		if e.Time.UnixMilli() > w.shelf.limitsKnownUntil {
			w.limits.Add(e)
		}
	default:
		// A rewrite changes times, and a file's own time moves on. The first reading knew better.
		if at, known := w.shelf.older[key]; known && (w.record.rewritten || e.Time.Equal(w.undated)) {
			dated := *e
			dated.Time = time.UnixMilli(at)
			e = &dated
		}
		if e.Kind == usage.KindRequest && e.Request.Tier == "" && w.shelf.configuredTier != "" {
			tiered := *e
			tiered.Request.Tier = w.shelf.configuredTier
			tiered.Request.TierConfigured = true
			e = &tiered
		}
		w.builder.Fact(e, key)
	}
}

// Skip implements source.Sink. A record that an earlier pass has skipped is not counted again.
func (w *LogWriter) Skip(_ int64, cause error) {
	reason := source.Reason(cause)
	skips := slices.Clone(w.record.skips)
	i := slices.IndexFunc(skips, func(s skipCount) bool { return s.reason == reason })
	if i < 0 {
		i = len(skips)
		skips = append(skips, skipCount{reason: reason})
	}
	s := &skips[i]
	s.inPass++
	if s.inPass > s.most {
		s.most = s.inPass
		if w.newSkips == nil {
			w.newSkips = map[string]int64{}
		}
		w.newSkips[reason]++
	}
	w.record.skips = skips
}

// Commit implements source.Sink.
func (w *LogWriter) Commit(cursor []byte, _ int64) error {
	w.leaveShelf()
	w.record.cursor = cursor
	w.record.reading.groups = w.groupsMet()
	w.committed = w.record
	w.hold(w.builder.Take())
	return w.err
}

// SkipRest counts what follows the last commit in a damaged log as one skipped
// record. That keeps the damage in sight, although the log is not read again.
func (w *LogWriter) SkipRest(cause error) {
	w.record = w.committed
	w.newSkips = nil
	w.Skip(0, cause)
	// The rest of the log is not there to replace what was read from it.
	w.record.replaces = reading{}
	w.committed = w.record
	w.hold(nil)
}

func (w *LogWriter) hold(pieces []*piece.Piece) {
	if w.err == nil && w.last != nil {
		w.err = w.ledger.enqueue(w.last)
	}
	w.last = &update{log: w.log, record: w.committed, pieces: pieces, skips: w.newSkips}
	w.last.record.stamp = source.Stamp{}
	w.newSkips = nil
}

// End finishes with the log. It is given the stamp of one that was read to its
// end, else the zero stamp. Its error is the ledger's, never the log's.
func (w *LogWriter) End(stamp source.Stamp) error {
	if w.err != nil || w.last == nil {
		return w.err
	}
	w.last.record.stamp = stamp
	if stamp != (source.Stamp{}) && w.last.record.replaces.revision != 0 {
		w.last.pieces = append(w.last.pieces, w.withdraw()...)
		w.last.record.replaces = reading{}
	}
	for _, s := range w.shelves {
		w.spareKeys = s.keys
	}
	if w.err != nil {
		return w.err
	}
	return w.ledger.enqueue(w.last)
}
