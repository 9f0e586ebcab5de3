package opencode

import (
	"cmp"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/text/decode"
	"github.com/codex-exporter/codex-exporter/internal/text/jsonscan"
	"github.com/codex-exporter/codex-exporter/internal/text/label"
	"github.com/codex-exporter/codex-exporter/parser"
	"github.com/codex-exporter/codex-exporter/usage"
)

// streamParser reads the output of one or more runs of `opencode run`.
type streamParser struct{ decode.Stream[streamState] }

type streamState struct {
	decode.StreamState
	// Began is the time of the turn's first record.
	Began time.Time `json:"began,omitzero"`
}

type streamRecord struct {
	kind, session, problem []byte
	failure                string
	at                     time.Time
	part                   part
}

func newStreamState(session string) streamState {
	return streamState{StreamState: decode.NewStreamState(agent, session)}
}

// NewStream returns a parser for `opencode run --format json`, which names no
// model. With content it also emits the agent's text.
func NewStream(content bool) parser.Parser {
	p := &streamParser{}
	p.Content = content
	p.Saved = newStreamState("")
	return p
}

// DetectStream reports whether a record, or its head, is one of `opencode run --format json`.
func DetectStream(record []byte) bool {
	var s jsonscan.Scanner
	var r streamRecord
	_ = r.read(&s, record) // A head ends too early.
	return r.kind != nil && r.session != nil
}

func (r *streamRecord) read(s *jsonscan.Scanner, record []byte) error {
	s.Reset(record)
	for key := range s.Object {
		switch string(key) {
		case "type":
			r.kind = s.Text()
		case "timestamp":
			r.at = decode.ScanUnixMilli(s)
		case "sessionID":
			r.session = s.Text()
		case "part":
			r.part.read(s)
		case "error":
			r.failure, r.problem = readError(s)
		}
	}
	return s.End()
}

func (p *streamParser) Parse(record []byte, emit parser.Emit) error {
	var r streamRecord
	if err := r.read(&p.Scan, record); err != nil {
		return err
	}
	p.Emit, p.At = emit, r.at
	if id := label.Clean(r.session); id != "" && id != p.Saved.Session.ID {
		p.Flush(false)
		p.Saved = newStreamState(id)
	}
	if p.Saved.Began.IsZero() {
		p.Saved.Began = r.at
	}
	if len(r.part.id) == 0 {
		r.part.id = record
	}
	switch string(r.kind) {
	case "step_start":
	case "text":
		p.Whole(decode.Message, p.textOf(&r.part))
	case "reasoning":
		p.Whole(decode.Reasoning, p.textOf(&r.part))
	case "tool_use":
		p.Flush(false)
		if call, ok := r.part.toolCall(); ok {
			p.send(usage.Event{Kind: usage.KindToolCall, ToolCall: call}, "opencode stream tool", &r)
		}
	case "step_finish":
		p.stepFinish(&r)
	case "error":
		p.Fail(string(r.problem))
		r.failure = cmp.Or(r.failure, label.Code(nil))
		p.endTurn(&r)
	default:
		return decode.Unknown("event", string(r.kind))
	}
	return nil
}

func (p *streamParser) stepFinish(r *streamRecord) {
	last := endsTurn(r.part.reason)
	p.Flush(last)
	if tokens := r.part.tokens.normal(false); tokens.Total() > 0 {
		p.send(usage.Event{Kind: usage.KindRequest, Request: usage.Request{Tokens: tokens}}, "opencode step", r)
	}
	if last {
		p.endTurn(r)
	}
}

func (p *streamParser) endTurn(r *streamRecord) {
	p.send(usage.Event{Kind: usage.KindTurn, Turn: turn("", r.failure, decode.Between(p.Saved.Began, r.at))}, "opencode stream turn", r)
	p.Saved.Began = time.Time{}
}

func (p *streamParser) textOf(part *part) string {
	if !p.Content {
		return ""
	}
	p.Scan.Reset(part.text)
	return string(p.Scan.Text())
}

func (p *streamParser) send(e usage.Event, domain string, r *streamRecord) {
	e.Time = r.at
	p.Send(usage.NewKey(domain, r.part.id), e)
}
