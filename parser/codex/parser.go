// Package codex parses the Codex CLI's rollout files, of releases 0.34 to 0.177.
//
// A rollout is a transcript, not a bill: it repeats readings, and a fork's file
// starts with a copy of its parent's. The parser emits each request, turn and
// tool call that the file's own thread made. docs/counting.md has the rules.
package codex

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/text/decode"
	"github.com/codex-exporter/codex-exporter/internal/text/jsonscan"
	"github.com/codex-exporter/codex-exporter/internal/text/label"
	"github.com/codex-exporter/codex-exporter/parser"
	"github.com/codex-exporter/codex-exporter/usage"
)

// shortTail and longTail bound the bytes that Codex writes after a long text: in a call or an item, and in a session_meta.
const (
	shortTail = 256
	longTail  = 1024
)

// ParentTotals returns the running totals in the rollouts of another thread
// (see RunningTotal), or none if they are gone. It is asked only about forks
// whose turns have no ids.
type ParentTotals func(thread string) []usage.Tokens

// Parser reads one rollout. It implements parser.Parser.
type Parser struct {
	// ConfiguredTier, if set, returns the service_tier that Codex's settings gave
	// a thread that began at a time. It returns nothing if that is not known.
	ConfiguredTier func(began time.Time) string

	name         string
	parentTotals ParentTotals
	inherited    map[usage.Tokens]bool
	thread
	// These are caches: most records repeat the plan, the limits and the hour of the one before.
	plan, limitName string
	limits          limitsCache
	times           jsonscan.Times

	// These belong to the record being parsed.
	scan        jsonscan.Scanner
	record      []byte
	found       position
	afterSearch bool
	// namedTurn is the turn that the record names, which need not be the latest.
	namedTurn []byte
	emit      parser.Emit
	// events has one of each kind, so that none needs clearing.
	events [usage.KindRateLimit + 1]usage.Event
}

var _ parser.Parser = (*Parser)(nil)

// New returns a parser for the rollout with the given file name. parents may be nil.
func New(name string, parents ParentTotals) *Parser {
	return &Parser{name: name, parentTotals: parents, thread: newThread(name)}
}

// Detect reports whether a record, or its head, is one of a rollout.
func Detect(record []byte) bool {
	var s jsonscan.Scanner
	var h head
	_ = h.read(&s, record) // A head is cut off, and still says what it is.
	return h.hasPayload && h.isRollout()
}

// NeedsAll implements parser.Parser.
func (p *Parser) NeedsAll(start []byte) bool {
	var h head
	if h.read(&p.scan, start) != nil {
		return true
	}
	if string(h.subkind) == "item_completed" {
		return p.itemNeedsAll(start)
	}
	return p.ruleFor(&h).needsAll
}

// Parse implements parser.Parser.
func (p *Parser) Parse(record []byte, emit parser.Emit) error {
	var h head
	err := h.read(&p.scan, record)
	if err != nil {
		return err
	}
	if p.Rewound {
		p.startOver(&h, record)
	}
	apply := p.ruleFor(&h).apply
	p.JustOpened = false
	if apply == nil && !p.Began.IsZero() {
		p.JustSearched = false
		return nil
	}
	written, timeErr := p.timeOf(h.stamp)
	if p.Beheaded && p.wasRead(written) {
		return nil
	}
	p.Beheaded = false
	p.Latest = written
	if p.Began.IsZero() {
		p.Began = written
	}
	p.afterSearch, p.JustSearched = p.JustSearched, false
	if apply == nil {
		return nil
	}
	p.record = record
	p.found = h.found
	p.emit = emit
	if p.InCopy {
		p.leaveCopy()
	}
	err = apply(p)
	p.record, p.found = nil, position{}
	p.namedTurn = nil
	p.scan.Reset(nil)
	return cmp.Or(err, timeErr)
}

// State implements parser.Parser.
func (p *Parser) State() []byte { return decode.Save(&p.thread) }

// Restore implements parser.Parser.
func (p *Parser) Restore(state []byte) error {
	t := newThread(p.name)
	if err := json.Unmarshal(state, &t); err != nil {
		return fmt.Errorf("rollout parser state: %w", err)
	}
	if t.Session == nil {
		return fmt.Errorf("rollout parser state: %w", parser.ErrMalformed)
	}
	p.thread = t
	return nil
}

// payload ranges over the fields of the record's payload, and then reads the rest of the record.
func (p *Parser) payload(yield func(key []byte) bool) {
	s := &p.scan
	if p.found.at > 0 {
		s.Resume(p.record, p.found.at)
		var ended bool
		if p.found.inPayload {
			ended = s.WalkOn(yield)
		} else {
			ended = s.Walk(yield)
		}
		if ended {
			s.Leave()
		}
		return
	}
	s.Reset(p.record)
	for key := range s.Fields {
		if string(key) == "payload" && !s.Walk(yield) {
			return
		}
	}
}

// payloadField returns the text under one key of the payload.
func (p *Parser) payloadField(name string) (text []byte) {
	for key := range p.payload {
		if string(key) == name {
			text = p.scan.Text()
		}
	}
	return text
}

// isClosed is a cheap check that the record was not cut short, for rules that leave its end unread.
func (p *Parser) isClosed() bool { return bytes.HasSuffix(p.record, []byte("}}")) }

var errUntimed = fmt.Errorf("%w: its timestamp is not RFC 3339, so it counts at the time of the record before", parser.ErrMalformed)

// timeOf returns when a record was written, else when the one before it was.
func (p *Parser) timeOf(stamp []byte) (time.Time, error) {
	if len(stamp) == 0 {
		return p.Latest, nil
	}
	if t, ok := p.times.Parse(stamp); ok && decode.Plausible(t) {
		return t, nil
	}
	return p.Latest, errUntimed
}

// next returns the event to fill in for the record.
func (p *Parser) next(kind usage.Kind, scope usage.Scope, key uint64) *usage.Event {
	e := &p.events[kind]
	e.Kind = kind
	e.Time = p.Latest
	e.Key = key
	e.Scope = scope
	e.Session = p.Session
	if kind != usage.KindSession && kind != usage.KindRateLimit {
		e.TurnID = p.TurnID
		label.Set(&e.TurnID, p.namedTurn)
	}
	return e
}
