package codexexec

import (
	"cmp"
	"strings"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/text/decode"
	"github.com/codex-exporter/codex-exporter/internal/text/label"
	"github.com/codex-exporter/codex-exporter/usage"
)

// legacyState finds the end of a turn, which the old shape does not print: it
// is the response that has a message and calls no tool.
type legacyState struct {
	Spoke  bool  `json:"spoke,omitzero"`
	Called bool  `json:"called,omitzero"`
	Window int64 `json:"window,omitzero"`
}

// legacyLine is the settings, which come first, or an event.
type legacyLine struct {
	Model, Provider decode.Label
	Effort          decode.Label `json:"reasoning effort"`
	Workdir         string
	Msg             legacyEvent
}

type legacyEvent struct {
	Type, Message, Text string
	Window              int64 `json:"model_context_window"`
	Info                struct {
		Total *counts `json:"total_token_usage"`
		Last  counts  `json:"last_token_usage"`
	}
	// The first releases put a request's counts here.
	counts

	ExitCode   int `json:"exit_code"`
	Success    *bool
	Invocation struct{ Server decode.Label }
	Duration   struct{ Secs, Nanos float64 }
	Result     struct {
		Ok  struct{ IsError bool }
		Err *string
	}
}

func isLegacy(record []byte) bool {
	has := func(path ...string) bool { return decode.Peek(record, path...) != nil }
	return has("msg", "type") && has("id") || has("workdir") && has("model") && has("sandbox")
}

// isLegacyNoise knows the lines that hold nothing to count, and can be long.
func isLegacyNoise(head []byte) bool {
	kind := decode.PeekText(head, "msg", "type")
	switch kind {
	case "turn_diff", "agent_reasoning_section_break", "agent_reasoning_raw_content", "background_event", "web_search_begin",
		"session_configured", "shutdown_complete", "user_message", "entered_review_mode", "exited_review_mode":
		return true
	}
	return strings.HasSuffix(kind, "_delta") || decode.Peek(head, "prompt") != nil
}

func (p *Parser) legacy(record []byte) error {
	if isLegacyNoise(record) {
		return nil
	}
	var line legacyLine
	if err := decode.Decode(record, &line); err != nil {
		return err
	}
	if line.Msg.Type != "" || line.Model == "" {
		p.Saved.Digest = decode.Chain(p.Saved.Digest, record)
		return p.legacyEvent(&line.Msg)
	}
	p.begin("")
	p.Saved.Thread.Model, p.Saved.Thread.Effort = string(line.Model), string(line.Effort)
	p.Saved.Thread.Guessed = false
	line.Provider.Update(&p.Saved.Thread.Provider)
	if line.Effort == "none" {
		p.Saved.Thread.Effort = ""
	}
	p.Saved.Session.Project = cmp.Or(p.Saved.Session.Project, label.Project("", line.Workdir))
	return nil
}

func (p *Parser) legacyEvent(e *legacyEvent) error {
	switch e.Type {
	case "task_started":
		p.interrupt()
		p.Saved.InTurn, p.Saved.legacyState = true, legacyState{Window: max(e.Window, 0)}
	case "agent_message":
		p.Saved.Spoke = true
		p.text.Whole(decode.Message, e.Message, p.say)
	case "agent_reasoning":
		p.text.Whole(decode.Reasoning, e.Text, p.say)
	case "stream_error":
		p.text.Whole(decode.Error, e.Message, p.say)
	case "token_count":
		p.legacyCount(e)
	case "task_complete":
		p.text.Flush(true, p.say)
		p.endOpenTurn(usage.Completed)
	case "error":
		p.text.Whole(decode.Error, e.Message, p.say)
		p.endOpenTurn(usage.Failed)
	case "turn_aborted":
		p.interrupt()
	default:
		return p.legacyTool(e)
	}
	return nil
}

func (p *Parser) endOpenTurn(status usage.Status) {
	if p.Saved.InTurn {
		p.endTurn(status)
	}
}

func (p *Parser) legacyCount(e *legacyEvent) {
	size := e.tokens()
	if e.Info.Total != nil {
		total := e.Info.Total.tokens()
		if total == p.Saved.Total {
			return
		}
		size, p.Saved.Total = e.Info.Last.tokens(), total
	}
	answered := p.Saved.Spoke && !p.Saved.Called
	p.Saved.Spoke, p.Saved.Called = false, false
	p.text.Flush(answered, p.say)
	p.request(p.key("exec request"), time.Time{}, usage.Request{Tokens: size, ContextWindow: p.Saved.Window})
	if answered {
		p.endOpenTurn(usage.Completed)
	}
}

func (p *Parser) legacyTool(e *legacyEvent) error {
	call := usage.ToolCall{Status: usage.Completed, Duration: decode.Duration(e.Duration.Secs*1e9+e.Duration.Nanos, time.Nanosecond)}
	if e.ExitCode != 0 || e.Success != nil && !*e.Success || e.Result.Ok.IsError || e.Result.Err != nil {
		call.Status = usage.Failed
	}
	switch e.Type {
	case "exec_command_begin", "patch_apply_begin", "mcp_tool_call_begin", "exec_approval_request", "apply_patch_approval_request":
	case "exec_command_end":
		call.Tool = usage.ToolCommand
	case "patch_apply_end":
		call.Tool = usage.ToolFileChange
	case "mcp_tool_call_end":
		call.Tool, call.Server = usage.ToolMCP, string(e.Invocation.Server)
	case "plan_update":
		call.Tool = usage.ToolPlan
	case "web_search_end":
		call.Tool = usage.ToolWebSearch
	default:
		return decode.Unknown("exec event", e.Type)
	}
	// A search runs inside the response, so it asks for no further one.
	p.Saved.Called = p.Saved.Called || call.Tool != usage.ToolWebSearch
	p.text.Flush(false, p.say)
	if call.Tool != "" {
		p.toolCall(call)
	}
	return nil
}
