package run

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/launch"
	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/source"
	"github.com/codex-exporter/codex-exporter/internal/source/agents"
	"github.com/codex-exporter/codex-exporter/usage"
)

// clockSlack allows for file systems that round the time of a change.
const clockSlack = 2 * time.Second

// logs follows the logs that change during a run, whoever writes them.
type logs struct {
	started time.Time
	// find is asked at each sweep, since the command may create its home.
	find  func() []source.Home
	homes []*count.Home
	all   []*log
	known map[logID]*log
	// swept is when the last search of whole homes ended, and sweepCost how long it took.
	swept     time.Time
	sweepCost time.Duration
}

type logID struct{ home, name string }

// log keeps what one file says of the time since the run began. It is a source.Sink.
type log struct {
	count.File
	started time.Time
	cursor  []byte
	// read is the file's stamp when it was last read, and err how that ended.
	read     source.Stamp
	err      error
	sessions map[count.SessionID]*usage.Session
	// events are of all kinds. Those from index committed on are dropped if the read fails.
	events    []usage.Event
	committed int
}

// update reads what is new, and returns the logs that changed. After a sweep of whole homes, the next one
// waits pace times as long as that took. Meanwhile it checks only known logs and the folders where new ones appear.
func (l *logs) update(ctx context.Context, pace time.Duration) (changed []*log) {
	began := time.Now()
	if began.Sub(l.swept) >= pace*l.sweepCost {
		l.sweep()
		l.swept, l.sweepCost = time.Now(), time.Since(began)
	} else {
		l.check(began)
	}
	for _, log := range l.all {
		if log.Stamp != log.read {
			log.readOn(ctx)
			changed = append(changed, log)
		}
	}
	return changed
}

func (l *logs) sweep() {
	l.homes = count.Label(l.find())
	files, _ := count.List(l.homes) // The ledger reports what cannot be listed.
	for _, file := range files {
		l.notice(file)
	}
}

func (l *logs) check(now time.Time) {
	for _, log := range l.all {
		if stamp, err := log.Home.Source.Stamp(log.Log); err == nil {
			log.Stamp = stamp
		}
	}
	for _, home := range l.homes {
		for _, found := range home.Source.ListNew(now).Logs {
			l.notice(count.File{Log: found, Home: home})
		}
	}
}

func (l *logs) notice(file count.File) {
	if file.Modified().Before(l.started.Add(-clockSlack)) {
		return
	}
	id := logID{file.Home.Path, file.Name}
	if l.known[id] == nil {
		l.known[id] = &log{started: l.started, sessions: map[count.SessionID]*usage.Session{}}
		l.all = append(l.all, l.known[id])
	}
	l.known[id].File = file
}

// readOn reads from the cursor. A missing file is no error: if it was archived, the next sweep finds it.
func (l *log) readOn(ctx context.Context) {
	l.read = l.Stamp
	l.err = l.Home.Source.Read(ctx, l.Log, l.cursor, l)
	l.events = l.events[:l.committed]
	if errors.Is(l.err, fs.ErrNotExist) || ctx.Err() != nil {
		l.read, l.err = source.Stamp{}, nil
	}
}

// hasUsage reports whether the log has a request or a turn since the run began.
func (l *log) hasUsage() bool {
	return slices.ContainsFunc(l.events, func(e usage.Event) bool { return e.Kind == usage.KindRequest || e.Kind == usage.KindTurn })
}

// isWrittenBy is false for a database and for the spool, since they hold everyone's sessions.
func (l *log) isWrittenBy(process launch.Member) bool {
	return !l.Home.Source.SharesLogs() && l.Home.Agent != agents.SpoolHome && process.Writes(l.Path)
}

func (l *log) Restart(bool) {
	l.events, l.committed = nil, 0
}

func (*log) Revision(int)      {}
func (*log) Skip(int64, error) {}

// Event ignores a saved stream, because that is the output of another run. What a hook has saved stands in for a log.
func (l *log) Event(e *usage.Event) {
	if e.Session.Streamed && !e.Request.FromHook {
		return
	}
	l.sessions[count.IDOf(e.Session)] = e.Session
	if !e.Time.Before(l.started) {
		l.events = append(l.events, *e)
	}
}

func (l *log) Commit(cursor []byte, _ int64) error {
	l.cursor, l.committed = cursor, len(l.events)
	return nil
}
