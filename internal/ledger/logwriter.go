package ledger

import (
	"slices"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/ledger/group"
	"github.com/codex-exporter/codex-exporter/internal/ledger/piece"
	"github.com/codex-exporter/codex-exporter/internal/source"
	"github.com/codex-exporter/codex-exporter/usage"
)

// LogWriter takes what a source reads from one log, and stores each fact once.
// It is a source.Sink, and can be used for one log after another.
type LogWriter struct {
	intake  *Intake
	builder *piece.Builder
	decoder *piece.Decoder
	once    count.Once
	limits  group.Limits
	logState
}

// logState is the part of a LogWriter that belongs to one log.
type logState struct {
	log      *Log
	key      int64
	progress progress
	// undated is the time that an event gets if it has none.
	undated time.Time
	// intactPass is the pass before a Restart, if the log still holds all that it read.
	intactPass  pass
	keysByGroup map[int64]*logKeys
	// session is that of the last event, and current the keys in its group.
	session *usage.Session
	current *logKeys
	// newSkips counts the skipped records that the ledger has yet to count.
	newSkips map[string]int64

	// committed is the progress as of the last Commit.
	committed progress
	// held is the last update. It waits, so that it can be stored with the log's stamp if it proves to be the final one.
	held *update
	err  error
}

var _ source.Sink = (*LogWriter)(nil)

// NewLogWriter returns a LogWriter for one goroutine.
func (in *Intake) NewLogWriter() *LogWriter {
	w := &LogWriter{intake: in, builder: piece.NewBuilder(), decoder: piece.NewDecoder()}
	w.limits.Keep = func(e *usage.Event) { w.builder.Fact(e, 0) }
	return w
}

// Begin starts on a log that now has this stamp, and returns its cursor.
func (w *LogWriter) Begin(log *Log, stamp source.Stamp) (cursor []byte, err error) {
	// Drop what the last log sent after its last Commit.
	w.limits.Flush()
	w.builder.Take()
	home := log.home.stored.ID
	w.logState = logState{log: log, key: logKey(home, log.Name), undated: time.Unix(0, stamp.ModTime), keysByGroup: map[int64]*logKeys{}}
	w.once = count.Once{Undated: func() time.Time { return w.undated }, Insert: w.insert}
	w.progress = progress{home: home, name: log.Name}
	if log.id != 0 {
		stored, found, err := w.intake.storedProgress(log)
		if err != nil {
			return nil, err
		}
		if found {
			w.progress = stored
		}
	}
	w.committed = w.progress
	return w.progress.cursor, nil
}

// Restart implements source.Sink.
func (w *LogWriter) Restart(intact bool) {
	w.closePiece()
	p := &w.progress
	hasLostFacts := slices.ContainsFunc(p.pass.groups, func(g groupOfPass) bool { return len(g.unmet) > 0 })
	if intact && !p.rewritten && !hasLostFacts {
		w.intactPass = p.pass
	} else {
		p.rewritten = true
		p.replaces = pass{}
	}
	p.pass.groups = nil
	p.skips = slices.Clone(p.skips)
	for i := range p.skips {
		p.skips[i].inPass = 0
	}
	for _, k := range w.keysByGroup {
		k.keys.StartPass()
		k.inPass = false
	}
}

// Revision implements source.Sink.
func (w *LogWriter) Revision(n int) {
	p := &w.progress
	if int64(n) != p.pass.revision {
		w.closePiece()
		clear(w.keysByGroup)
		p.pass = pass{revision: int64(n)}
	}
	if w.intactPass.revision != 0 && w.intactPass.revision < int64(n) && p.replaces.revision == 0 {
		p.replaces = w.intactPass
	}
}

// Event implements source.Sink.
func (w *LogWriter) Event(e *usage.Event) {
	if e.Session != w.session {
		w.changeSession(e.Session)
	}
	if w.err == nil {
		w.once.Add(e)
	}
}

// changeSession starts a new piece if the session belongs to another group.
func (w *LogWriter) changeSession(session *usage.Session) {
	key := piece.GroupOf(session)
	if w.current == nil || w.current.header.Group != key || w.current.header.Streamed != session.Streamed {
		w.closePiece()
		w.current = w.keysIn(key, session.Streamed)
		w.current.inPass = true
		w.current.header.Streamed = session.Streamed
		w.once.Keys = w.current.keys
		w.builder.Begin(piece.Facts, w.current.header)
	}
	w.session = session
}

func (w *LogWriter) closePiece() {
	if w.current == nil {
		return
	}
	w.once.Flush()
	w.limits.Flush()
	w.builder.Close()
	w.current.header.Index = w.builder.Index
	w.current, w.session = nil, nil
}

// insert stores an event that is new to the log.
func (w *LogWriter) insert(e *usage.Event, key uint64) {
	switch e.Kind {
	case usage.KindContent:
	case usage.KindContext:
		w.amendContext(e)
	case usage.KindSession:
		if w.builder.Index == 0 {
			w.builder.Fact(e, 0)
		}
	case usage.KindRateLimit:
		if e.Time.UnixMilli() > w.current.limitsKnownUntil {
			w.limits.Add(e)
		}
	default:
		w.builder.Fact(w.withEarlierKnowledge(e, key), key)
	}
}

// amendContext stores a request's context anew if it has changed, as it does with the list of programs.
func (w *LogWriter) amendContext(e *usage.Event) {
	k := w.current
	if k.contexts == nil {
		k.contexts = w.storedContexts(k.header.Group)
	}
	// A key can recur. Its first request has it as it is, and the others keep their contexts.
	stored, known := k.contexts[uint64(e.Amends)]
	delete(k.contexts, uint64(e.Amends))
	if known && e.Context != stored {
		w.builder.Fact(e, 0)
	}
}

// withEarlierKnowledge gives an event what an earlier pass knew, and the log no longer shows.
func (w *LogWriter) withEarlierKnowledge(e *usage.Event, key uint64) *usage.Event {
	// A rewrite changes the times in a log, and the file's own time moves on.
	if at, known := w.current.olderTimes[key]; known && (w.progress.rewritten || e.Time.Equal(w.undated)) {
		e = new(*e)
		e.Time = time.UnixMilli(at)
	}
	if e.Kind == usage.KindRequest && e.Request.Tier == "" && w.current.configuredTier != "" {
		e = new(*e)
		e.Request.Tier = w.current.configuredTier
		e.Request.TierConfigured = true
	}
	return e
}

// Skip implements source.Sink. A record that an earlier pass has skipped is not counted again.
func (w *LogWriter) Skip(_ int64, cause error) {
	reason := source.Reason(cause)
	skips := slices.Clone(w.progress.skips)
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
	w.progress.skips = skips
}

// Commit implements source.Sink.
func (w *LogWriter) Commit(cursor []byte, _ int64) error {
	w.closePiece()
	w.progress.cursor = cursor
	w.progress.pass.groups = w.groupsOfPass()
	w.committed = w.progress
	w.hold(w.builder.Take())
	return w.err
}

// SkipRest counts what follows the last Commit in a damaged log as one skipped
// record. That keeps the damage in sight, although the log is not read again.
func (w *LogWriter) SkipRest(cause error) {
	w.progress = w.committed
	w.newSkips = nil
	w.Skip(0, cause)
	// The present pass will not reach the end, so it cannot replace an older one.
	w.progress.replaces = pass{}
	w.committed = w.progress
	w.hold(nil)
}

// hold hands the held update to the Intake, and holds a new one.
func (w *LogWriter) hold(pieces []*piece.Piece) {
	if w.err == nil && w.held != nil {
		w.err = w.intake.take(w.held)
	}
	w.held = &update{log: w.log, progress: w.committed, pieces: pieces, skips: w.newSkips}
	w.held.progress.stamp = source.Stamp{}
	w.newSkips = nil
}

// End finishes with the log. Give it the log's stamp if the log was read to its end, and else the zero stamp.
// Its error is the ledger's, never the log's.
func (w *LogWriter) End(stamp source.Stamp) error {
	if w.err != nil || w.held == nil {
		return w.err
	}
	w.held.progress.stamp = stamp
	if stamp != (source.Stamp{}) && w.held.progress.replaces.revision != 0 {
		w.held.pieces = append(w.held.pieces, w.withdraw()...)
		w.held.progress.replaces = pass{}
	}
	if w.err != nil {
		return w.err
	}
	return w.intake.take(w.held)
}
