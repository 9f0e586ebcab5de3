package run

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/launch"
	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/query"
	"github.com/codex-exporter/codex-exporter/internal/source"
	"github.com/codex-exporter/codex-exporter/usage"
)

// The paces of sweeps, as multiples of their cost. A thread that was resumed has its
// log in an old folder, so sweeps are eager for a while after a session is named.
const (
	calmPace  = 50
	eagerPace = 2
	eagerTime = 10 * time.Second
)

// Meter finds the sessions of one run, and their usage since it began. It counts
// as the ledger does: from the logs, which also hold subagents and failed turns,
// and from the stream for the sessions that have none.
//
// A session is the run's if the command names it, if one of the command's
// processes writes its log, or if another of the run's sessions spawned it.
type Meter struct {
	command  *source.Command
	settings count.Settings
	homes    homes
	logs     logs
	sessions map[count.SessionID]*session
	// streamed are the stream's events.
	streamed []usage.Event

	// inbox has the stream's events until the next update. No other field is safe for concurrent use.
	mu    sync.Mutex
	inbox []usage.Event
}

// session is what is known of one of the run's sessions.
type session struct {
	*usage.Session
	found  time.Time
	logged bool
	// inBanner says that it was named by a command that prints no stream.
	inBanner bool
	// lastRequest is zero if it has made none. perRequest says that its stream shows each, not only sums.
	lastRequest time.Time
	perRequest  bool
	spawned     bool
	// lastTurn is empty before a turn has ended. broken says that one did not complete.
	lastTurn usage.Status
	broken   bool
	// tagged is the time up to which the spool has the session's tags.
	tagged time.Time
}

// NewMeter returns the Meter of a command that is about to start. homesOf returns the homes that a process may write to.
func NewMeter(command *source.Command, homesOf func(*source.Command) []source.Home, settings count.Settings) *Meter {
	m := &Meter{
		command: command, settings: settings, sessions: map[count.SessionID]*session{},
		homes: homes{of: homesOf, seen: map[string]bool{}, processes: []*source.Command{command}},
	}
	m.logs = logs{started: command.Started.Truncate(time.Millisecond), find: m.homes.find, known: map[logID]*log{}}
	return m
}

func (m *Meter) add(e *usage.Event) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.inbox = append(m.inbox, *e)
}

func (m *Meter) takeInbox() []usage.Event {
	m.mu.Lock()
	defer m.mu.Unlock()
	events := m.inbox
	m.inbox = nil
	return events
}

// update takes in what is new, and reports whether there was anything. members
// returns the command's processes. The last update searches whole homes.
func (m *Meter) update(ctx context.Context, members func() []launch.Member, last bool) bool {
	events := m.takeInbox()
	for i := range events {
		m.noteStreamed(&events[i])
	}
	pace := m.pace()
	if last {
		pace = 0
	}
	changed := m.logs.update(ctx, pace)
	if len(events) == 0 && len(changed) == 0 {
		return false
	}
	m.adoptWritten(changed, members)
	m.adoptSubagents()
	for _, log := range m.logs.all {
		m.noteLogged(log)
	}
	return true
}

func (m *Meter) pace() time.Duration {
	for _, s := range m.sessions {
		if !s.logged && time.Since(s.found) < eagerTime {
			return eagerPace
		}
	}
	return calmPace
}

func (m *Meter) adopt(s *usage.Session) *session {
	id := count.IDOf(s)
	if m.sessions[id] == nil {
		m.sessions[id] = &session{Session: s, found: time.Now()}
	}
	return m.sessions[id]
}

func (m *Meter) has(agent, id string) bool {
	return id != "" && m.sessions[count.SessionID{Agent: agent, ID: id}] != nil
}

func (m *Meter) noteStreamed(e *usage.Event) {
	s := m.adopt(e.Session)
	if e.Request.Aggregate && e.Time.Before(m.logs.started) {
		return
	}
	s.inBanner = s.inBanner || !e.Session.Streamed
	s.note(e)
	if !e.Session.Streamed {
		return
	}
	s.perRequest = s.perRequest || e.Kind == usage.KindRequest && !e.Request.Aggregate
	if e.Kind == usage.KindRequest && e.Request.Aggregate && e.Scope == usage.Global {
		e.Request.Tokens = e.Request.Tokens.Beyond(m.recordedEarlier(e))
	}
	m.streamed = append(m.streamed, *e)
}

// recordedEarlier is the part of a resumed thread's total that earlier runs have recorded.
func (m *Meter) recordedEarlier(sum *usage.Event) (earlier usage.Tokens) {
	if sum.Session.Started >= m.logs.started.UnixMilli() {
		return earlier
	}
	m.command.Earlier(sum.Session.ID, func(e *usage.Event) {
		if e.Kind == usage.KindRequest && e.Key == sum.Key && e.Time.Before(m.command.Started) {
			earlier = count.Grown(earlier, e.Request.Tokens)
		}
	})
	// If the total did not grow, the agent has restarted it from zero.
	if sum.Request.Tokens.Beyond(earlier).Total() == 0 {
		return usage.Tokens{}
	}
	return earlier
}

func (s *session) note(e *usage.Event) {
	switch e.Kind {
	case usage.KindRequest:
		if e.Time.After(s.lastRequest) {
			s.lastRequest = e.Time
		}
	case usage.KindTurn:
		s.lastTurn = e.Turn.Status
		s.broken = s.broken || e.Turn.Status != usage.Completed
	case usage.KindToolCall:
		s.spawned = s.spawned || e.ToolCall.Tool == usage.ToolSubagent
	default:
	}
}

func (m *Meter) noteLogged(l *log) {
	if !m.owns(l) {
		return
	}
	for id, logged := range l.sessions {
		if s := m.sessions[id]; s != nil {
			s.Session, s.logged = logged, true
		}
	}
	for i := range l.events {
		if s := m.sessions[count.IDOf(l.events[i].Session)]; s != nil {
			s.note(&l.events[i])
		}
	}
}

func (m *Meter) owns(l *log) bool {
	for id := range l.sessions {
		if m.sessions[id] != nil {
			return true
		}
	}
	return false
}

// adoptWritten finds the sessions of a script that keeps the agent's output to itself.
func (m *Meter) adoptWritten(changed []*log, members func() []launch.Member) {
	for _, l := range changed {
		if m.owns(l) || !slices.ContainsFunc(members(), l.isWrittenBy) {
			continue
		}
		for _, s := range l.sessions {
			m.adopt(s)
		}
	}
}

// adoptSubagents adds the sessions that the run's sessions spawned, at any depth.
func (m *Meter) adoptSubagents() {
	for known := 0; known < len(m.sessions); {
		known = len(m.sessions)
		for _, l := range m.logs.all {
			for _, s := range l.sessions {
				if s.Role != usage.RoleMain && (m.has(s.Agent, s.Parent) || m.has(s.Agent, s.Root)) {
					m.adopt(s)
				}
			}
		}
	}
}

// byModel counts the stream and the logs of the run's sessions.
func (m *Meter) byModel() query.Sums[string] {
	files := []count.File{{Home: &count.Home{}}}
	events := [][]usage.Event{m.streamed}
	for _, l := range m.logs.all {
		if m.owns(l) {
			files = append(files, l.File)
			events = append(events, l.events)
		}
	}
	models := query.Sums[string]{}
	scan := count.NewScan(m.settings, files, func(e *count.Entry) {
		if e.Kind == usage.KindRequest {
			models.At(e.Request.Model).Add(e)
		}
	})
	scan.Count(files, func(i int, sink source.Sink) { m.replay(events[i], sink) })
	return models
}

// replay sends the events of the run's own sessions to a sink. A database also has those of other sessions.
func (m *Meter) replay(events []usage.Event, sink source.Sink) {
	for i := range events {
		if m.sessions[count.IDOf(events[i].Session)] != nil {
			sink.Event(&events[i])
		}
	}
	_ = sink.Commit(nil, 0) // The sink stores nothing, so it cannot fail.
}
