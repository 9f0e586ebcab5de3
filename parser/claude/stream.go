package claude

import (
	"cmp"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/text/decode"
	"github.com/codex-exporter/codex-exporter/internal/text/jsonscan"
	"github.com/codex-exporter/codex-exporter/internal/text/label"
	"github.com/codex-exporter/codex-exporter/parser"
	"github.com/codex-exporter/codex-exporter/usage"
)

// streamParser reads the output of one or more runs of `claude -p`.
type streamParser struct {
	decode.Stream[streamState]
	record streamRecord
}

type streamState struct {
	decode.StreamState
	Model string     `json:"model,omitzero"`
	Calls []openCall `json:"calls,omitzero"`
	sums
	Billing usage.Billing `json:"billing,omitzero"`
}

// streamRecord is what the rules need of one record of a stream.
type streamRecord struct {
	kind, subkind, uuid, session []byte
	dir, model, version          []byte
	keySource                    []byte
	delegated                    bool
	message                      message
	outcome
}

func newStreamState(session string) streamState {
	return streamState{StreamState: decode.NewStreamState(agent, session)}
}

// NewStream returns a parser for stream-json. With content it also emits the agent's text.
func NewStream(content bool) parser.Parser {
	p := &streamParser{}
	p.Content = content
	p.Saved = newStreamState("")
	p.record.message.keepText = content
	return p
}

// DetectStream reports whether a record, or its head, is one of stream-json.
func DetectStream(record []byte) bool {
	var s jsonscan.Scanner
	var hasType, hasSession bool
	s.Reset(record)
	for key := range s.Object {
		switch string(key) {
		case "type":
			switch string(s.Text()) {
			case "system", "assistant", "user", "result", "stream_event":
				hasType = true
			default:
				return false
			}
		case "session_id":
			hasSession = true
		case "parentUuid", "sessionId":
			return false // A log's line can have a session_id too.
		}
	}
	return hasType && hasSession
}

func (p *streamParser) NeedsAll(head []byte) bool {
	_, err := p.read(head)
	return err != nil
}

// read stops at the type of a record that is of no use.
func (p *streamParser) read(record []byte) (at time.Time, err error) {
	s, r := &p.Scan, &p.record
	r.message.reset()
	*r = streamRecord{message: r.message}
	s.Reset(record)
	for key := range s.Object {
		switch string(key) {
		case "type":
			r.kind = s.Text()
			switch string(r.kind) {
			case "system", "assistant", "user", "result", "rate_limit_event":
			default:
				return at, s.Err()
			}
		case "subtype":
			r.subkind = s.Text()
		case "uuid":
			r.uuid = s.Text()
		case "session_id":
			r.session = s.Text()
		case "timestamp", "written_at":
			at = decode.Time(s.Text())
		case "apiKeySource":
			r.keySource = s.Text()
		case "cwd":
			r.dir = s.Text()
		case "model":
			r.model = s.Text()
		case "claude_code_version":
			r.version = s.Text()
		case "parent_tool_use_id":
			r.delegated = !s.Null()
		case "message":
			r.message.read(s)
		default:
			r.readOutcome(s, key)
		}
	}
	return at, s.End()
}

func (p *streamParser) Parse(record []byte, emit parser.Emit) error {
	at, err := p.read(record)
	if err != nil {
		return err
	}
	r := &p.record
	p.Emit = emit
	p.At = cmp.Or(at, p.At)
	p.identify()
	switch string(r.kind) {
	case "system":
		if string(r.subkind) == "compact_boundary" {
			compaction := usage.Compaction{Model: p.Saved.Model}
			p.Send(usage.NewKey("claude stream compaction", r.uuid), usage.Event{Kind: usage.KindCompaction, Time: at, Compaction: compaction})
		}
	case "assistant":
		p.assistant(at)
	case "user":
		p.closeCalls(at)
	case "rate_limit_event":
		p.quota(record, at)
	case "result":
		if len(r.uuid) == 0 {
			r.uuid = record
		}
		p.result(at)
	}
	return nil
}

func (p *streamParser) identify() {
	r := &p.record
	if len(r.session) > 0 && label.Clean(r.session) != p.Saved.Session.ID {
		p.End(p.Emit)
		p.Saved = newStreamState(label.Clean(r.session))
	}
	if string(r.subkind) == "init" {
		session := *p.Saved.Session
		session.Project, session.Version = label.Project("", string(r.dir)), label.Clean(r.version)
		p.Saved.Session = &session
		p.Saved.Billing = billingOfKey(r.keySource)
		label.Set(&p.Saved.Model, modelName(r.model))
	}
}

func (p *streamParser) assistant(at time.Time) {
	m := &p.record.message
	if m.isLocal() {
		return
	}
	p.Saved.see(m)
	openCalls(&p.Saved.Calls, m.calls, at)
	p.closeCalls(at)
	if !p.record.delegated {
		label.Set(&p.Saved.Model, m.model)
		for _, text := range m.texts {
			p.Whole(text.Type, text.Text)
		}
		if len(m.calls) > 0 {
			p.Flush(false)
		}
	}
}

func (p *streamParser) closeCalls(at time.Time) {
	closeCalls(&p.Saved.Calls, p.record.message.results, at, "claude stream tool", func(key uint64, call usage.ToolCall) {
		p.Send(key, usage.Event{Kind: usage.KindToolCall, Time: at, ToolCall: call})
	})
}
