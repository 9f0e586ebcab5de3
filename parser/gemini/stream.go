package gemini

import (
	"time"

	"github.com/codex-exporter/codex-exporter/internal/text/decode"
	"github.com/codex-exporter/codex-exporter/internal/text/jsonscan"
	"github.com/codex-exporter/codex-exporter/internal/text/label"
	"github.com/codex-exporter/codex-exporter/parser"
	"github.com/codex-exporter/codex-exporter/usage"
)

// streamParser reads the output of one or more runs of `gemini -p`.
type streamParser struct{ decode.Stream[streamState] }

type streamState struct {
	decode.StreamState
	Model string     `json:"model,omitzero"`
	Calls []openCall `json:"calls,omitzero"`
}

type openCall struct {
	ID    uint64         `json:"id"`
	Call  usage.ToolCall `json:"call"`
	Began time.Time      `json:"began,omitzero"`
}

func newStreamState(session string) streamState {
	return streamState{StreamState: decode.NewStreamState(agent, session)}
}

// NewStream returns a parser for stream-json. With content it also emits the agent's text.
func NewStream(content bool) parser.Parser {
	p := &streamParser{}
	p.Content = content
	p.Saved = newStreamState("")
	return p
}

// DetectStream reports whether a record is one that only stream-json has.
func DetectStream(record []byte) bool {
	var s jsonscan.Scanner
	var r streamRecord
	_ = r.read(&s, record) // A head ends too early.
	switch string(r.kind) {
	case "init":
		return r.session != nil
	case "tool_use", "tool_result":
		return r.callID != nil
	case "result":
		return r.hasStats
	}
	return false
}

func (p *streamParser) Parse(record []byte, emit parser.Emit) error {
	var r streamRecord
	if err := r.read(&p.Scan, record); err != nil {
		return err
	}
	p.Emit, p.At = emit, r.at
	switch string(r.kind) {
	case "init":
		p.Flush(false)
		p.Saved = newStreamState(label.Clean(r.session))
		p.Saved.Model = label.Clean(r.model)
	case "message":
		if p.Content && string(r.role) == "assistant" {
			p.Chunk(decode.Message, string(r.text))
		}
	case "tool_use":
		p.Flush(false)
		decode.OpenCall(&p.Saved.Calls, openCall{ID: usage.NewKey("", r.callID), Call: classify(r.tool), Began: r.at})
	case "tool_result":
		p.toolResult(&r)
	case "error":
		p.Fail(string(r.problem))
	case "result":
		p.result(&r, usage.NewKey("gemini result", record))
	default:
		return decode.Unknown("event", string(r.kind))
	}
	return nil
}

func (p *streamParser) toolResult(r *streamRecord) {
	id := usage.NewKey("", r.callID)
	open, found := decode.CloseCall(&p.Saved.Calls, func(c openCall) bool { return c.ID == id })
	if !found {
		return
	}
	call := open.Call
	call.Status, _ = statusOf(r.status)
	call.Duration = decode.Between(open.Began, r.at)
	p.Send(usage.NewKey("gemini stream tool", r.callID, r.at.UnixMilli()), usage.Event{Kind: usage.KindToolCall, Time: r.at, ToolCall: call})
}

// result reads the sums of the whole process, with its subagents and the requests that no log shows.
// A process that is killed prints no result, and so gives no usage.
func (p *streamParser) result(r *streamRecord, key uint64) {
	if len(r.sums) == 0 {
		r.sums = []usage.Request{{Model: p.Saved.Model, Tokens: r.total}}
	}
	turn := usage.Turn{Model: p.Saved.Model, Status: usage.Completed, Duration: r.took}
	var most int64
	for _, sum := range r.sums {
		if sum.Tokens.Total() == 0 {
			continue
		}
		// Only the sums name the model that "auto" chose.
		if sum.Tokens.Total() > most {
			most, turn.Model = sum.Tokens.Total(), sum.Model
		}
		sum.Aggregate = true
		p.Send(usage.NewKey("gemini sum", sum.Model, int64(key)), usage.Event{Kind: usage.KindRequest, Time: r.at, Request: sum})
	}
	p.Flush(string(r.status) != "error")
	switch {
	case string(r.status) != "error":
	case string(r.code) == "FatalCancellationError":
		turn.Status = usage.Interrupted
	default:
		turn.Status, turn.Error = usage.Failed, label.Code(r.code)
		p.Fail(string(r.problem))
	}
	p.Send(key, usage.Event{Kind: usage.KindTurn, Time: r.at, Turn: turn})
}
