// Package codex parses the Codex CLI's rollout files, of releases 0.34 to 0.177.
//
// A rollout is a transcript, not a bill: it repeats readings, and a fork's file
// starts with a copy of its parent's. The parser emits each request, turn and
// tool call that the file's own thread made. docs/agents.md has the rules.
package codex

import (
	"cmp"
	"encoding/json"
	"fmt"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/text/decode"
	"github.com/codex-exporter/codex-exporter/internal/text/jsonscan"
	"github.com/codex-exporter/codex-exporter/internal/text/label"
	"github.com/codex-exporter/codex-exporter/parser"
	"github.com/codex-exporter/codex-exporter/parser/transcript"
	"github.com/codex-exporter/codex-exporter/usage"
)

// ParentTotals returns the running totals in the rollouts of another thread
// (see RunningTotal), or none if they are gone. It is asked only about forks
// whose turns have no ids.
type ParentTotals func(thread string) []usage.Tokens

// Parser reads one rollout, and hands each record to the type that handles it.
// It implements parser.Parser.
type Parser struct {
	// ConfiguredTier, if set, returns the service_tier that Codex's settings gave
	// a thread that began at a time. It returns nothing if that is not known.
	ConfiguredTier func(began time.Time) string
	label.Locator

	name string
	thread
	rec record
	out emitter

	// Each of these handles one subject. They point to the three fields above, so a Parser must not be copied.
	sessions    sessionReader
	forks       forkTracker
	turns       turnCounter
	requests    requestCounter
	compactions compactionCounter
	tools       toolCounter
	limits      limitReporter
	contexts    contextReader
}

var _ parser.Parser = (*Parser)(nil)

// New returns a parser for the rollout with the given file name. parents may be nil.
func New(name string, parents ParentTotals) *Parser {
	p := &Parser{name: name, thread: newThread(name)}
	t, rec, out := &p.thread, &p.rec, &p.out
	p.out.thread = t
	p.sessions = sessionReader{thread: t, Locator: &p.Locator, rec: rec, out: out, forks: &p.forks, contexts: &p.contexts}
	p.forks = forkTracker{thread: t, rec: rec, out: out, parentTotals: parents}
	p.turns = turnCounter{thread: t, rec: rec, out: out, forks: &p.forks, compactions: &p.compactions}
	p.requests = requestCounter{
		thread: t, rec: rec, out: out,
		forks: &p.forks, turns: &p.turns, compactions: &p.compactions, limits: &p.limits, contexts: &p.contexts,
	}
	p.compactions = compactionCounter{thread: t, rec: rec, out: out}
	p.tools = toolCounter{thread: t, rec: rec, out: out, turns: &p.turns}
	p.limits = limitReporter{thread: t, out: out}
	p.contexts = contextReader{thread: t, rec: rec}
	return p
}

// FollowContext sets what the parser may tell of a context, and where it finds a fork's history. history may be nil.
func (p *Parser) FollowContext(options transcript.Options, history History) {
	p.contexts.options = options
	p.contexts.history = history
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
	if h.read(&p.rec.scan, start) != nil {
		return true
	}
	if string(h.subkind) == "item_completed" {
		return p.tools.itemNeedsAll(start)
	}
	return p.ruleFor(&h).needsAll
}

// Parse implements parser.Parser.
func (p *Parser) Parse(record []byte, emit parser.Emit) error {
	var h head
	err := h.read(&p.rec.scan, record)
	if err != nil {
		return err
	}
	if p.Rewound {
		p.startOver(&h, record)
	}
	if p.contexts.handles(&h) && !p.InReview && !p.Beheaded {
		p.rec.text = record
		p.contexts.read(&h)
		p.rec.text = nil
		p.rec.scan.Reset(nil)
	}
	apply := p.ruleFor(&h).apply
	p.JustOpened = false
	if apply == nil && !p.Began.IsZero() {
		p.JustSearched = false
		return nil
	}
	written, timeErr := timeOf(h.stamp, p.Latest)
	if p.Beheaded && p.wasRead(written) {
		return nil
	}
	p.Beheaded = false
	p.Latest = written
	if p.Began.IsZero() {
		p.Began = written
	}
	p.rec.afterSearch, p.JustSearched = p.JustSearched, false
	if apply == nil {
		return nil
	}
	p.rec.text = record
	p.out.emit = emit
	if p.InCopy {
		p.forks.leaveCopy()
	}
	err = apply(p)
	p.rec.text = nil
	p.out.namedTurn = nil
	p.rec.scan.Reset(nil)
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
