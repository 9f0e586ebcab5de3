// Package appserver parses the JSON-RPC traffic of "codex app-server".
//
// Give a Parser the lines of both directions in the order they were sent, or
// the server's alone. The server's are enough to count; but unless the client
// asks for the experimental API, only its own lines tell of a change of model.
package appserver

import (
	"cmp"
	"strings"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/text/decode"
	"github.com/codex-exporter/codex-exporter/parser"
	"github.com/codex-exporter/codex-exporter/usage"
)

// Options configures a Parser.
type Options struct {
	// Content asks for events of usage.KindContent.
	Content bool
}

// Parser reads one connection, or several one after the other. It implements
// parser.Parser and parser.Ender, and is not safe for concurrent use.
type Parser struct {
	options Options
	decode.Resumable[state]

	// These belong to the record being parsed.
	emit parser.Emit
	time time.Time
}

// state is all that the parser remembers.
type state struct {
	Originator string                `json:"originator,omitzero"`
	Threads    decode.Recent[thread] `json:"threads,omitzero"`
	// Samples are the client's thread/sample requests that have no answer yet.
	Samples decode.Recent[sample] `json:"samples,omitzero"`
}

// New returns a parser.
func New(options Options) *Parser { return &Parser{options: options} }

// Detect reports whether a record, or its head, is one of app-server's.
func Detect(record []byte) bool {
	if method := decode.PeekText(record, "method"); method != "" {
		area, _, nested := strings.Cut(method, "/")
		return nested && (area == "thread" || area == "turn" || area == "item" || area == "codex" || area == "account")
	}
	return decode.Peek(record, "result", "userAgent") != nil || decode.Peek(record, "result", "thread", "id") != nil
}

// NeedsAll implements parser.Parser.
func (p *Parser) NeedsAll(head []byte) bool {
	method := decode.PeekText(head, "method")
	return method == "" || ruleFor(method) != nil
}

// Parse implements parser.Parser.
func (p *Parser) Parse(record []byte, emit parser.Emit) error {
	p.emit, p.time = emit, time.Time{}
	method := decode.PeekText(record, "method")
	if method == "" {
		return p.response(record)
	}
	if rule := ruleFor(method); rule != nil {
		return rule(p, record)
	}
	// Requests are many, and all that they cause is told by notifications.
	if isIgnored(method) || decode.Peek(record, "id") != nil {
		return nil
	}
	return decode.Unknown("app-server notification", method)
}

// End implements parser.Ender: turns that were running count as interrupted.
func (p *Parser) End(emit parser.Emit) {
	p.emit, p.time = emit, time.Time{}
	p.endProcess()
}

func (p *Parser) endProcess() {
	for _, t := range p.Saved.Threads {
		if t.Turn.Active {
			p.endTurn(t, t.Turn.ID, usage.Turn{Status: usage.Interrupted})
		}
	}
	p.Saved = state{}
}

// Valid implements decode.State.
func (s state) Valid() bool {
	return s.Threads.Valid(func(t *thread) bool { return t.Session != nil }) && s.Samples.NoNil()
}

// send emits an event of a thread. Keys are global, so that a stream counts once however often it was saved.
func (p *Parser) send(t *thread, e usage.Event) {
	e.Time = p.time
	e.Session = t.Session
	e.Scope = usage.Global
	switch e.Kind {
	case usage.KindRequest, usage.KindToolCall, usage.KindTurn, usage.KindCompaction:
		e.TurnID = cmp.Or(e.TurnID, string(t.Turn.ID))
	default:
	}
	p.emit(&e)
}

// say returns where a thread's text goes.
func (p *Parser) say(t *thread) decode.Say {
	return func(content usage.Content) {
		if p.options.Content {
			p.send(t, usage.Event{Kind: usage.KindContent, Content: content})
		}
	}
}
