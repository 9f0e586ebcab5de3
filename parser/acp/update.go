package acp

import (
	"github.com/codex-exporter/codex-exporter/internal/text/decode"
	"github.com/codex-exporter/codex-exporter/usage"
)

type update struct {
	SessionUpdate string
	MessageID     string
	Content       struct{ Text string }
	Used, Size    int64
	Meta          struct {
		Codex struct{ ThreadStatus struct{ Type string } }
		Quota quota
	} `json:"_meta"`
	// In version 2 a prompt ends with an update of the state, and not with its result.
	State      string
	StopReason decode.ErrorCode
	Usage      *promptUsage
	Error      *failure
	sessionSettings
	toolUpdate
}

func (p *Parser) update(given *params, record []byte) error {
	u := &given.Update
	// A session that the agent did not announce is being loaded.
	loading := !p.Saved.Duplex && p.Saved.Agent != "" && p.find(given.SessionID) == nil
	s := p.session(given.SessionID)
	s.Replaying = s.Replaying || loading
	switch u.SessionUpdate {
	case "user_message_chunk", "agent_message_chunk", "agent_thought_chunk", "tool_call", "tool_call_update", "plan", "plan_update", "compaction_update":
		s.Digest = decode.Chain(s.Digest, record)
		if !s.Replaying {
			p.work(s, u)
		}
	case "usage_update":
		// This is how full the context is, not what was used.
		s.Used, s.Window = max(u.Used, 0), max(u.Size, 0)
	case "state_update":
		p.stateUpdated(s, u)
	case "config_option_update":
		u.applyTo(s)
	case "session_info_update":
		switch u.Meta.Codex.ThreadStatus.Type {
		case "active":
			s.Replaying, s.Prompt.Running = false, true
		case "systemError":
			// The adapter tells most failures only like this, and then as a message.
			s.text.Flush(false, p.say(s))
			s.Prompt.Broken = s.Prompt.Running
		}
	case "available_commands_update", "current_mode_update", "plan_removed", "notice",
		"subagent_spawned", "subagent_update", "subagent_state_update", "async_task_spawned", "async_task_state_update",
		"cursor_update", "replay_complete", "terminal_update", "terminal_output_chunk",
		"user_message", "agent_message", "agent_thought", "session_message":
	default:
		return decode.Unknown("ACP update", u.SessionUpdate)
	}
	return nil
}

func (p *Parser) stateUpdated(s *session, u *update) {
	switch {
	case u.State == "running":
		s.Replaying, s.Prompt.Running = false, true
	case u.State == "idle" && u.StopReason != "" && !s.Replaying:
		r := promptResult{StopReason: u.StopReason, Usage: u.Usage, Error: u.Error}
		r.Meta.Quota = u.Meta.Quota
		p.promptAnswered(s, &r)
	}
}

func (p *Parser) work(s *session, u *update) {
	say := p.say(s)
	switch u.SessionUpdate {
	case "user_message_chunk":
		return
	case "agent_message_chunk":
		p.chunk(s, decode.Message, u)
	case "agent_thought_chunk":
		p.chunk(s, decode.Reasoning, u)
	case "tool_call":
		p.toolUpdated(s, u, true)
	case "tool_call_update":
		// A command can end after its prompt.
		p.toolUpdated(s, u, false)
		return
	case "compaction_update":
		p.compacted(s, u.Status)
	default:
		s.text.Flush(false, say)
		p.send(s, usage.Event{Kind: usage.KindToolCall, Key: s.key("acp plan"), ToolCall: usage.ToolCall{Tool: usage.ToolPlan, Status: usage.Completed}})
	}
	s.Prompt.Running = s.Prompt.Running || !p.Saved.Duplex
}

func (p *Parser) chunk(s *session, kind string, u *update) {
	if !p.options.Content {
		return
	}
	if u.MessageID != s.messageID {
		s.text.Flush(false, p.say(s))
	}
	s.messageID = u.MessageID
	s.text.Chunk(kind, u.Content.Text, p.say(s))
}
