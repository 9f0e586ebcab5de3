package count

import (
	"context"
	"errors"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/source"
	"github.com/codex-exporter/codex-exporter/usage"
)

// Scan feeds a Driver from logs, with no ledger. Use Count or Read for whole logs.
// Use Begin and Finish to get each entry as soon as its fact is read.
type Scan struct {
	driver  *Driver
	display Display
	parents map[SessionID]string
	// single says that there is only one log, so it has no copy and a stream need not wait.
	single bool
}

// NewScan returns a Scan of some files.
func NewScan(settings Settings, files []File, emit func(*Entry)) *Scan {
	s := &Scan{driver: NewDriver(settings.Prices), parents: map[SessionID]string{}, single: len(files) == 1}
	s.display = Display{Settings: settings, Parent: func(id SessionID) string { return s.parents[id] }}
	s.driver.reset(func(e *Entry) {
		s.display.Apply(e)
		emit(e)
	})
	return s
}

// AddRun takes a fact of usage.KindRun, which must come before the requests that it tags. It ignores other kinds.
func (s *Scan) AddRun(fact *usage.Event) {
	if fact.Kind == usage.KindRun {
		s.driver.preview(fact)
	}
}

// Begin returns the sink for the next file. undated gives the time of an event that has none.
func (s *Scan) Begin(f File, undated func() time.Time) source.Sink {
	s.driver.counter.Begin(s.logOf(f))
	return s.newSink(undated, s.driver.add)
}

// Finish counts what the streams hold beyond the logs.
func (s *Scan) Finish() { s.driver.finish() }

// Count counts whole files as a ledger does, each request at its full size.
// It calls read twice for each index of files, to send that file's events to a sink.
func (s *Scan) Count(files []File, read func(i int, sink source.Sink)) {
	segments := make([]Segment, len(files))
	for i, f := range files {
		segments[i] = Segment{Log: s.logOf(f), Facts: func(visit func(*usage.Event)) error {
			read(i, s.newSink(f.Modified, visit))
			return nil
		}}
	}
	_ = s.driver.Count(segments, s.driver.counter.Emit) // These segments cannot fail.
}

// Read is Count for files on disk. It goes on after a file that cannot be read.
func (s *Scan) Read(ctx context.Context, files []File) error {
	failures := make([]error, len(files))
	s.Count(files, func(i int, sink source.Sink) { failures[i] = files[i].Home.Source.Read(ctx, files[i].Log, nil, sink) })
	return errors.Join(failures...)
}

func (s *Scan) logOf(f File) Log {
	return Log{
		Key: usage.NewKey(f.Home.Path, f.Name), Home: f.Home.Label, Path: f.Path,
		Defaults: s.display.DefaultsFor(f.Home.AssumeTier), MayBeCopy: !s.single, CountStreamFirst: s.single,
	}
}

// newSink returns a sink that visits the facts of one log, in the form in which a ledger stores them.
func (s *Scan) newSink(undated func() time.Time, visit func(*usage.Event)) source.Sink {
	insert := func(e *usage.Event, key uint64) {
		fact := *e
		fact.Key = key
		fact.Request.Tokens = fact.Request.Tokens.Clamp()
		if fact.Kind != usage.KindContent {
			fact.Time = fact.Time.Truncate(time.Millisecond)
		}
		if LacksRoot(fact.Session) {
			s.parents[IDOf(fact.Session)] = fact.Session.Parent
		}
		visit(&fact)
	}
	return &factSink{once: Once{Keys: NewKeySet(), Undated: undated, Insert: insert}}
}

// factSink is a source.Sink that passes a log's events through a Once.
type factSink struct {
	source.NoCursor
	once Once
}

func (s *factSink) Restart(bool) { s.once.Keys.StartPass() }

func (s *factSink) Event(e *usage.Event) {
	// A request that is held back must be printed before the text that follows it.
	if e.Kind == usage.KindContent {
		s.once.Flush()
	}
	s.once.Add(e)
}

func (s *factSink) Commit([]byte, int64) error {
	s.once.Flush()
	return nil
}
