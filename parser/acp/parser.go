// Package acp parses the Agent Client Protocol, versions 1 and 2, as Codex's
// adapters and Gemini CLI speak it.
//
// Give a Parser the lines of both directions in the order they were sent. The
// agent's lines alone are enough while one prompt runs at a time: a prompt's
// result names no session, and is then given to the one last heard of. Usage
// comes as the sum of a prompt, so requests are aggregates.
package acp

import (
	"strconv"
	"strings"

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
	emit parser.Emit
}

// state is all that the parser remembers.
type state struct {
	// Agent is empty until the agent has introduced itself.
	Agent    string                 `json:"agent,omitzero"`
	Client   string                 `json:"client,omitzero"`
	Sessions decode.Recent[session] `json:"sessions,omitzero"`
	// Asked holds the client's open requests; it stays empty when only the agent is heard.
	Asked decode.Recent[request] `json:"asked,omitzero"`
	// Duplex says that the client is heard.
	Duplex bool `json:"duplex,omitzero"`
	// Owed holds the ids of the agent's open requests, which can equal the client's.
	Owed decode.Recent[decode.ID] `json:"owed,omitzero"`
}

// New returns a parser.
func New(options Options) *Parser { return &Parser{options: options} }

// Detect reports whether a record, or its head, is one of ACP.
func Detect(record []byte) bool {
	if decode.Peek(record, "jsonrpc") == nil {
		return false
	}
	// MCP has an initialize too, but its versions are strings.
	for _, part := range []string{"params", "result"} {
		if version := decode.Peek(record, part, "protocolVersion"); len(version) > 0 && version[0] != '"' {
			return true
		}
	}
	return strings.HasPrefix(decode.PeekText(record, "method"), "session/") || decode.Peek(record, "result", "stopReason") != nil
}

type message struct {
	ID     decode.ID
	Method string
	Params params
	Result result
	Error  *failure
}

// Parse implements parser.Parser.
func (p *Parser) Parse(record []byte, emit parser.Emit) error {
	var m message
	if err := decode.Decode(record, &m); err != nil {
		return err
	}
	p.emit = emit
	switch {
	case m.Method == "session/update":
		return p.update(&m.Params, record)
	case m.Method != "" && m.ID != "":
		p.requested(&m)
	case m.ID != "" || m.Error != nil:
		p.answered(&m)
	case !isIgnored(m.Method):
		return decode.Unknown("ACP notification", m.Method)
	}
	return nil
}

// isIgnored knows the notifications that hold nothing to count. Extensions begin with an underscore.
func isIgnored(method string) bool {
	area, _, _ := strings.Cut(method, "/")
	return method == "session/cancel" || area == "auth" || area == "$" || area == "elicitation" || area == "mcp" || strings.HasPrefix(method, "_")
}

// End implements parser.Ender: prompts that were running count as interrupted.
func (p *Parser) End(emit parser.Emit) {
	p.emit = emit
	p.endProcess()
}

func (p *Parser) endProcess() {
	for _, s := range p.Saved.Sessions {
		if s.Prompt.Running {
			p.endPrompt(s, usage.Turn{Status: usage.Interrupted})
		}
	}
	p.Saved.Sessions, p.Saved.Owed = nil, nil
}

// Valid implements decode.State.
func (s state) Valid() bool {
	return s.Sessions.Valid(func(s *session) bool { return s.Session != nil && s.Calls.NoNil() }) && s.Asked.NoNil() && s.Owed.NoNil()
}

// send emits an event of a session. Keys are global, so that a stream counts once however often it was saved.
func (p *Parser) send(s *session, e usage.Event) {
	e.Session, e.Scope = s.Session, usage.Global
	if s.Turn > 0 && e.Kind != usage.KindSession && e.Kind != usage.KindContent {
		e.TurnID = strconv.Itoa(s.Turn)
	}
	p.emit(&e)
}

// say returns where a session's text goes.
func (p *Parser) say(s *session) decode.Say {
	return func(content usage.Content) {
		if p.options.Content {
			p.send(s, usage.Event{Kind: usage.KindContent, Content: content})
		}
	}
}
