package appserver

import (
	"time"

	"github.com/codex-exporter/codex-exporter/internal/text/decode"
	"github.com/codex-exporter/codex-exporter/usage"
)

type turnState struct {
	Active bool         `json:"active,omitzero"`
	ID     decode.Label `json:"id,omitzero"`
	// Root is the turn that caused this one: the parent's for a subagent.
	Root decode.Label `json:"root,omitzero"`
	// ModelBefore is the last turn's model, until this turn's own work begins.
	ModelBefore string `json:"model_before,omitzero"`
	Compacting  bool   `json:"compacting,omitzero"`
	Plans       int64  `json:"plans,omitzero"`
	// Waited and Worked say what the model has called since the last request.
	Waited bool `json:"waited,omitzero"`
	Worked bool `json:"worked,omitzero"`
	// Failed says that the text of the turn's failure has been emitted.
	Failed bool `json:"failed,omitzero"`
}

type turnError struct {
	Message        string
	CodexErrorInfo decode.ErrorCode
}

type turnParams struct {
	ThreadID decode.Label
	Turn     struct {
		ID, RootTurnID decode.Label
		Status         string
		Error          turnError
		DurationMs     float64
	}
}

func (p *Parser) turnStarted(params *turnParams) error {
	t, turn := p.thread(params.ThreadID), &params.Turn
	// A subagent can start before the item that announces it.
	if root := turn.RootTurnID; root != "" && root != turn.ID && t.Next.Model == "" {
		if parent := p.Saved.Threads.Find(func(t *thread) bool { return t.Turn.ID == root }); parent != nil {
			t.descendFrom(parent)
		}
	}
	t.beginTurn(turn.ID)
	t.Turn.Root = turn.RootTurnID
	return nil
}

func (t *thread) beginTurn(id decode.Label) {
	t.Turn = turnState{Active: true, ID: id, ModelBefore: t.Now.Model}
	t.applyNextSettings()
}

func (p *Parser) turnCompleted(params *turnParams) error {
	t, given := p.thread(params.ThreadID), &params.Turn
	turn := usage.Turn{Status: usage.Status(given.Status), Duration: decode.Duration(given.DurationMs, time.Millisecond)}
	switch turn.Status {
	case usage.Completed, usage.Interrupted:
	case usage.Failed:
		turn.Error = given.Error.CodexErrorInfo.OrOther()
		if !t.Turn.Failed {
			t.text.Whole(decode.Error, given.Error.Message, p.say(t))
		}
	default:
		t.Turn.Active = false
		return decode.Unknown("app-server turn status", given.Status)
	}
	p.endTurn(t, given.ID, turn)
	return nil
}

func (p *Parser) endTurn(t *thread, id decode.Label, turn usage.Turn) {
	t.text.Flush(turn.Status == usage.Completed, p.say(t))
	turn.Model = t.Now.Model
	p.send(t, usage.Event{Kind: usage.KindTurn, Key: t.key("app-server turn", id, 0), TurnID: string(id), Turn: turn})
	t.Turn = turnState{ID: id}
}

// key identifies something in a thread. The total is part of it because ids
// repeat: old releases number turns in each process, and some providers calls.
func (t *thread) key(domain string, id decode.Label, number int64) uint64 {
	return decode.TotalKey(domain, t.Session.ID+" "+string(id), t.Total, number)
}

func (p *Parser) errorReported(params *struct {
	ThreadID  decode.Label
	Error     turnError
	WillRetry bool
}) error {
	t := p.thread(params.ThreadID)
	t.Turn.Failed = !params.WillRetry
	t.text.Whole(decode.Error, params.Error.Message, p.say(t))
	return nil
}
