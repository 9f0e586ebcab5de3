package count

import (
	"cmp"

	"github.com/codex-exporter/codex-exporter/usage"
)

// streams keeps a session that is both streamed and logged from counting twice.
// If the log was counted first, the stream is dropped. If the stream was, the log adds only what the stream lacked.
type streams struct {
	// logged has the sessions that have a log, and the empty id for each agent that has any.
	logged    map[SessionID]bool
	unmatched map[SessionID]*unmatched
}

// unmatched is what streams counted for a session before its log appeared, and the log has yet to show.
type unmatched struct {
	tokens          usage.Tokens
	requests, final int64
	searches        int64
	activity        map[Class]int64
}

// Class is what two records of one turn, tool call or compaction agree on, when their keys differ.
type Class struct {
	Kind usage.Kind
	Tool usage.Tool
}

// ClassOf returns the class of an event of some kind. call is ignored unless it is a tool call.
func ClassOf(kind usage.Kind, call *usage.ToolCall) Class {
	if kind == usage.KindToolCall {
		return Class{kind, call.Tool}
	}
	return Class{Kind: kind}
}

func (s *streams) notice(session *usage.Session) {
	if !session.Streamed {
		s.logged[IDOf(session)] = true
		s.logged[SessionID{session.Agent, ""}] = true
	}
}

// hasLog reports whether this is a stream whose session has a log, which holds all that the stream does.
func (s *streams) hasLog(session *usage.Session) bool {
	return session.Streamed && s.logged[IDOf(session)]
}

// of returns a session's unmatched usage, which is never nil for a stream.
// A log can also match the streams that named no session.
func (s *streams) of(session *usage.Session) *unmatched {
	if !session.Streamed {
		if len(s.unmatched) == 0 {
			return nil
		}
		id := cmp.Or(session.StreamedAs, session.ID)
		return cmp.Or(s.unmatched[SessionID{session.Agent, id}], s.unmatched[SessionID{session.Agent, ""}])
	}
	id := IDOf(session)
	if s.unmatched[id] == nil {
		s.unmatched[id] = &unmatched{activity: map[Class]int64{}}
	}
	return s.unmatched[id]
}

// matchRequest notes a stream's request, or takes out of a log's what the streams counted.
func (s *streams) matchRequest(session *usage.Session, d *delta) {
	switch u := s.of(session); {
	case session.Streamed:
		u.add(d)
	case u != nil:
		u.match(d)
	}
}

// matchActivity notes a stream's event, or reports whether the streams counted a log's.
func (s *streams) matchActivity(fact *usage.Event) bool {
	u := s.of(fact.Session)
	if u == nil {
		return false
	}
	class := ClassOf(fact.Kind, &fact.ToolCall)
	switch {
	case fact.Session.Streamed:
		u.activity[class]++
	case u.activity[class] > 0:
		u.activity[class]--
		return true
	}
	return false
}

func (u *unmatched) add(d *delta) {
	u.tokens = u.tokens.Add(d.whole.Beyond(d.before))
	u.searches += d.searches
	if d.counts {
		u.requests++
	}
	if d.final {
		u.final++
	}
}

func (u *unmatched) match(d *delta) {
	covered := Common(d.whole.Beyond(d.before), u.tokens)
	u.tokens = u.tokens.Beyond(covered)
	d.before = d.before.Add(covered)
	searches := min(d.searches, u.searches)
	u.searches -= searches
	d.searches -= searches
	if d.counts && u.requests > 0 {
		d.counts = false
		u.requests--
	}
	if d.final && u.final > 0 {
		d.final = false
		u.final--
	}
}

// Common returns what two sizes both hold, taking each kind of token by itself.
func Common(a, b usage.Tokens) usage.Tokens {
	common := a.Beyond(a.Beyond(b))
	uncached := max(min(a.UncachedInput(), b.UncachedInput()), 0)
	common.Input = uncached + common.CachedInput + common.CacheWrite
	return common
}
