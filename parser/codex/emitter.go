package codex

import (
	"github.com/codex-exporter/codex-exporter/internal/text/label"
	"github.com/codex-exporter/codex-exporter/parser"
	"github.com/codex-exporter/codex-exporter/usage"
)

// emitter fills in what all events of a thread share, and hands them on.
type emitter struct {
	thread *thread
	emit   parser.Emit
	// namedTurn is the turn that the record names, which need not be the latest.
	namedTurn []byte
	// events has one of each kind that has a payload, so that none needs clearing.
	events [usage.KindRateLimit]usage.Event
}

// next returns the event to fill in for the record.
func (o *emitter) next(kind usage.Kind, scope usage.Scope, key uint64) *usage.Event {
	e := o.slot(kind)
	e.Kind = kind
	e.Time = o.thread.Latest
	e.Key = key
	e.Scope = scope
	e.Session = o.thread.Session
	if kind != usage.KindSession && kind != usage.KindRateLimit {
		e.TurnID = o.thread.TurnID
		label.Set(&e.TurnID, o.namedTurn)
	}
	return e
}

// slot returns the event kept for a kind. Events are large, so a session,
// which has no payload, borrows the compaction's.
func (o *emitter) slot(kind usage.Kind) *usage.Event {
	if kind != usage.KindSession {
		return &o.events[kind-usage.KindRequest]
	}
	e := &o.events[usage.KindCompaction-usage.KindRequest]
	e.Compaction = usage.Compaction{}
	return e
}
