package acp

import (
	"cmp"

	"github.com/codex-exporter/codex-exporter/internal/text/decode"
	"github.com/codex-exporter/codex-exporter/usage"
)

type promptState struct {
	Running bool `json:"running,omitzero"`
	// Broken marks a prompt that failed, although its result will say end_turn.
	Broken bool `json:"broken,omitzero"`
}

type promptResult struct {
	StopReason decode.ErrorCode
	Usage      *promptUsage
	Error      *failure
	Meta       struct{ Quota quota } `json:"_meta"`
}

type failure struct {
	Message string
	Data    struct {
		Message        string
		CodexErrorInfo decode.ErrorCode
		Snake          decode.ErrorCode `json:"codex_error_info"`
	}
}

func (f *failure) code() decode.ErrorCode { return cmp.Or(f.Data.CodexErrorInfo, f.Data.Snake) }

func (p *Parser) promptAnswered(s *session, r *promptResult) {
	turn := usage.Turn{Status: usage.Completed}
	switch {
	case r.StopReason == "cancelled":
		turn.Status = usage.Interrupted
	case r.Error != nil:
		turn = p.failed(s, r.Error)
	case r.StopReason != "end_turn":
		turn.Status, turn.Error = usage.Failed, string(r.StopReason)
	case s.Prompt.Broken:
		turn.Status, turn.Error = usage.Failed, "other"
		s.text.Fail("", p.say(s))
	}
	s.text.Flush(turn.Status == usage.Completed, p.say(s))
	if p.Saved.Agent == "" && r.Meta.Quota.TokenCount.GeminiInput > 0 {
		described := *s.Session
		described.Agent, s.Session = "gemini", &described
	}
	for _, part := range r.parts(s.Session.Agent) {
		size := part.tokens.Clamp()
		if size.Total() == 0 {
			continue
		}
		if s.Model == "" {
			s.setModel(part.model)
		}
		p.send(s, usage.Event{Kind: usage.KindRequest, Key: s.key("acp request "+string(part.model), size.Input, size.Output), Request: usage.Request{
			Model: cmp.Or(string(part.model), s.Model), Tier: s.Tier, Effort: s.Effort, Tokens: size,
			Aggregate: true, ContextWindow: s.Window, ContextUsed: s.Used,
		}})
	}
	p.endPrompt(s, turn)
}

// failed emits the text of a failure, and returns the turn that it ends.
func (p *Parser) failed(s *session, f *failure) usage.Turn {
	s.text.Fail(cmp.Or(f.Data.Message, f.Message), p.say(s))
	return usage.Turn{Status: usage.Failed, Error: f.code().OrOther()}
}

func (p *Parser) endPrompt(s *session, turn usage.Turn) {
	s.text.Flush(false, p.say(s))
	turn.Model, s.Prompt = s.Model, promptState{}
	// A prompt that fails at once sends no update, and must still differ from the last.
	s.Digest = s.key("acp turn")
	p.send(s, usage.Event{Kind: usage.KindTurn, Key: s.Digest, Turn: turn})
	if s.Turn > 0 {
		s.Turn++
	}
}
