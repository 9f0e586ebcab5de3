package claude

import (
	"strconv"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/text/decode"
	"github.com/codex-exporter/codex-exporter/internal/text/label"
	"github.com/codex-exporter/codex-exporter/usage"
)

// turn is the work on the newest prompt. Its Key is 0 once it has ended.
type turn struct {
	Key   uint64    `json:"key"`
	Began time.Time `json:"began,omitzero"`
	// Answered is the time of the last line from the model; a local command gets none.
	Answered time.Time `json:"answered,omitzero"`
	// Waiting is set while that line is a tool call.
	Waiting bool `json:"waiting,omitzero"`
}

func (p *logParser) user() {
	l := &p.line
	p.Saved.Response.Followed = true
	if l.final.tokens.Total() > 0 {
		p.finalCount()
	}
	closeCalls(&p.Saved.Calls, l.results, p.at, "claude tool", p.toolCall)
	switch {
	case l.interrupts:
		p.endTurn(usage.Interrupted, "", p.at)
	case l.isCompaction() && len(l.prompt) > 0 && l.isMeta:
		label.Set(&p.Saved.TurnID, l.prompt)
	case l.speaks && !l.isMeta && len(l.results) == 0:
		p.abandonTurn()
		p.Saved.Turn = turn{Key: usage.NewKey("claude turn", l.uuid, p.at.UnixMilli()), Began: p.at}
		p.nameTurn()
	}
}

func (p *logParser) nameTurn() {
	p.Saved.Turns++
	switch l := &p.line; {
	case len(l.prompt) > 0:
		label.Set(&p.Saved.TurnID, l.prompt)
	case !l.isCompaction():
		p.Saved.TurnID = strconv.Itoa(p.Saved.Turns)
	}
}

func (p *logParser) answered() {
	l := &p.line
	p.Saved.Turn.Answered, p.Saved.Turn.Waiting = p.at, len(l.calls) > 0
	switch string(l.stopReason) {
	case "end_turn", "stop_sequence", "refusal":
		// Newer releases repeat the stop reason on the lines of earlier blocks.
		if l.speaks {
			p.endTurn(usage.Completed, "", p.at)
		}
	}
}

// localMessage reads a message that Claude Code wrote in the model's place.
func (p *logParser) localMessage() {
	if p.line.isError {
		p.endTurn(usage.Failed, label.Code(p.line.errorCode), p.at)
	}
}

func (p *logParser) system() {
	switch l := &p.line; string(l.subkind) {
	case "turn_duration":
		p.abandonTurn()
	case "compact_boundary":
		e := p.next(usage.KindCompaction, usage.NewKey("claude compaction", l.uuid, p.at.UnixMilli()), p.at)
		e.Compaction.Model = p.Saved.Model
		p.emit(e)
	}
}

// abandonTurn ends a turn that is over though no line has said how.
func (p *logParser) abandonTurn() {
	switch t := p.Saved.Turn; {
	case t.Answered.IsZero():
	case t.Waiting:
		p.endTurn(usage.Interrupted, "", t.Answered)
	default:
		p.endTurn(usage.Completed, "", t.Answered)
	}
}

func (p *logParser) endTurn(status usage.Status, code string, at time.Time) {
	p.finishResponse()
	if p.Saved.Turn.Key != 0 {
		e := p.next(usage.KindTurn, p.Saved.Turn.Key, at)
		e.Turn = usage.Turn{Model: p.Saved.Model, Status: status, Error: code, Duration: decode.Between(p.Saved.Turn.Began, at)}
		p.emit(e)
	}
	p.Saved.Turn = turn{}
}
