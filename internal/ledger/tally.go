package ledger

import (
	"time"

	"github.com/codex-exporter/codex-exporter/internal/source"
	"github.com/codex-exporter/codex-exporter/usage"
)

// Tally turns logs into entries as they are read, and stores nothing. It takes
// out the same duplicates as a ledger. It is a source.Sink for one log at a time.
type Tally struct {
	fold  *fold
	batch batch
	log   *Log
	// live says that no other log follows, so a stream need not wait for any.
	live    bool
	waiting []func() error
	err     error
}

// NewTally returns a Tally for the logs that the ledger has been told of.
// It has no use for what the ledger has stored.
func (l *Ledger) NewTally(emit func(*Entry)) *Tally {
	return &Tally{fold: newFold(l.view, l.parents, emit), live: len(l.logs) == 1}
}

// Begin starts on a log. undated gives the time of an event that has none.
func (t *Tally) Begin(log *Log, undated func() time.Time) {
	t.log, t.batch = log, batch{keys: newKeySet(), undated: undated, everyLimit: true}
}

// Restart implements source.Sink.
func (t *Tally) Restart() { t.batch.keys.startPass() }

// Skip implements source.Sink.
func (*Tally) Skip(int64, error) {}

// Event implements source.Sink.
func (t *Tally) Event(e *usage.Event) {
	if e.Kind != usage.KindContent {
		t.batch.add(e)
		return
	}
	t.seal()
	entry := Entry{Kind: e.Kind, Time: e.Time, Home: t.log.home.Label, Path: t.log.Path, Session: t.fold.show(e.Session), Content: e.Content}
	if entry.Time.IsZero() {
		entry.Time = t.batch.undated()
	}
	t.run(e.Session.Streamed, func() error {
		t.fold.emit(&entry)
		return nil
	})
}

// Commit implements source.Sink.
func (t *Tally) Commit([]byte, int64) error {
	t.seal()
	return t.err
}

func (t *Tally) seal() {
	if c, log := t.batch.seal(), t.log; c.facts != nil {
		t.fold.parents.learn(c.spawned)
		t.run(c.streamed, func() error { return t.fold.add(log, c.facts, nil) })
	}
}

func (t *Tally) run(streamed bool, step func() error) {
	if streamed && !t.live {
		t.waiting = append(t.waiting, step)
	} else if t.err == nil {
		t.err = step()
	}
}

// Finish emits what the streams hold beyond the logs.
func (t *Tally) Finish() error {
	t.live = true
	for _, step := range t.waiting {
		t.run(false, step)
	}
	return t.err
}

var (
	_ source.Sink = (*Tally)(nil)
	_ source.Sink = (*Booking)(nil)
)
