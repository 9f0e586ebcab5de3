package ledger

import (
	"cmp"

	"github.com/codex-exporter/codex-exporter/usage"
)

// overlap knows the three ways in which logs can hold the same fact: one file
// in several homes, a global key, and a session that is both streamed and logged.
// Whichever comes first keeps the fact, so nothing is ever taken back.
type overlap struct {
	twins    map[twinID]*twin
	requests map[uint64]counted
	activity map[uint64]struct{}
	// logged has the sessions that have a log, and the empty id for each agent that has any.
	logged   map[sessionID]bool
	advances map[sessionID]*advance
	// salt keeps the global keys of the current session's agent apart from other agents'.
	salt uint64
}

func newOverlap() overlap {
	return overlap{
		twins: map[twinID]*twin{}, requests: map[uint64]counted{}, activity: map[uint64]struct{}{},
		logged: map[sessionID]bool{}, advances: map[sessionID]*advance{},
	}
}

func (o *overlap) enter(s *usage.Session) {
	o.salt = usage.NewKey("agent", s.Agent)
	if !s.Streamed {
		o.logged[sessionID{s.Agent, s.ID}] = true
		o.logged[sessionID{s.Agent, ""}] = true
	}
}

// superseded reports whether a stream's session has a log, which holds all that the stream does.
func (o *overlap) superseded(s *usage.Session) bool {
	return s.Streamed && o.logged[sessionID{s.Agent, s.ID}]
}

type twinID struct{ name, session string }

// twin is a log that lies in several of the homes in view.
type twin struct {
	owner string
	keys  map[uint64]struct{}
}

func (o *overlap) twinOf(log *Log, s *usage.Session) *twin {
	id := twinID{log.Name, s.ID}
	if o.twins[id] == nil {
		o.twins[id] = &twin{owner: log.home.Label, keys: map[uint64]struct{}{}}
	}
	return o.twins[id]
}

func (t *twin) repeats(e *usage.Event) bool {
	return t != nil && e.Scope != usage.Global && !insert(t.keys, e.Key)
}

func insert(set map[uint64]struct{}, key uint64) (isNew bool) {
	size := len(set)
	set[key] = struct{}{}
	return len(set) > size
}

// counted is how much of a request under a global key has been counted.
type counted struct {
	tokens   usage.Tokens
	observed bool
}

// share is what a fact adds to a request.
type share struct {
	whole, before usage.Tokens
	// counts adds one to the requests, and final is for the histograms.
	counts, final bool
}

func (o *overlap) shareOf(e *usage.Event) (share, bool) {
	r := &e.Request
	s := share{whole: r.Tokens, counts: !r.Aggregate, final: !r.Aggregate && !r.Partial}
	if o.superseded(e.Session) {
		return s, false
	}
	if e.Scope == usage.Global {
		was, known := o.requests[e.Key^o.salt]
		s.before, s.whole = was.tokens, was.tokens.Add(r.Tokens.Beyond(was.tokens)).Clamp()
		s.counts, s.final = s.counts && !known, s.final && !was.observed
		o.requests[e.Key^o.salt] = counted{tokens: s.whole, observed: was.observed || s.final}
	}
	if a := o.advanceFor(e.Session); e.Session.Streamed {
		a.pay(s)
	} else if a != nil {
		a.settle(&s)
	}
	return s, s.counts || s.final || s.whole != s.before
}

func (o *overlap) countsActivity(e *usage.Event) bool {
	if o.superseded(e.Session) || e.Scope == usage.Global && !insert(o.activity, e.Key^o.salt) {
		return false
	}
	a := o.advanceFor(e.Session)
	if a == nil {
		return true
	}
	class := activityClass{kind: e.Kind}
	if e.Kind == usage.KindToolCall {
		class.tool = e.ToolCall.Tool
	}
	switch {
	case e.Session.Streamed:
		a.activity[class]++
	case a.activity[class] > 0:
		a.activity[class]--
		return false
	}
	return true
}

// advance is what streams counted for a session before its log appeared, and the log has yet to match.
type advance struct {
	tokens          usage.Tokens
	requests, final int64
	activity        map[activityClass]int64
}

type activityClass struct {
	kind usage.Kind
	tool usage.Tool
}

// advanceFor is never nil for a stream. A log can also match streams that named no session.
func (o *overlap) advanceFor(s *usage.Session) *advance {
	if !s.Streamed {
		if len(o.advances) == 0 {
			return nil
		}
		return cmp.Or(o.advances[sessionID{s.Agent, cmp.Or(s.StreamedAs, s.ID)}], o.advances[sessionID{s.Agent, ""}])
	}
	id := sessionID{s.Agent, s.ID}
	if o.advances[id] == nil {
		o.advances[id] = &advance{activity: map[activityClass]int64{}}
	}
	return o.advances[id]
}

func (a *advance) pay(s share) {
	a.tokens = a.tokens.Add(s.whole.Beyond(s.before))
	if s.counts {
		a.requests++
	}
	if s.final {
		a.final++
	}
}

// settle takes out of a log's share what the streams counted, each kind of token by itself.
func (a *advance) settle(s *share) {
	adds, has := s.whole.Beyond(s.before), a.tokens
	covered := adds.Beyond(adds.Beyond(has))
	covered.Input = covered.CachedInput + covered.CacheWrite + max(min(adds.UncachedInput(), has.UncachedInput()), 0)
	a.tokens, s.before = has.Beyond(covered), s.before.Add(covered)
	if s.counts && a.requests > 0 {
		s.counts = false
		a.requests--
	}
	if s.final && a.final > 0 {
		s.final = false
		a.final--
	}
}
