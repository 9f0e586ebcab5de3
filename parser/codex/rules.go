package codex

import (
	"bytes"
	"fmt"

	"github.com/codex-exporter/codex-exporter/parser"
)

var errNoType = fmt.Errorf("%w: its payload has no type", parser.ErrMalformed)

// rule is what to do with one type of record. Most types have none.
type rule struct {
	apply func(*Parser) error
	// needsAll is false for a rule that reads no further than a record's head.
	needsAll bool
}

func whole(apply func(*Parser) error) rule { return rule{apply, true} }

func byHead(apply func(*Parser) error) rule { return rule{apply, false} }

func (p *Parser) ruleFor(h *head) rule {
	switch string(h.kind) {
	case "response_item":
		return p.responseRule(h.subkind)
	case "event_msg":
		return eventRule(h.subkind)
	case "token_usage_record":
		return whole(func(p *Parser) error { return p.requests.usageRecord() })
	case "turn_context":
		return whole(func(p *Parser) error { return p.turns.turnContext() })
	case "compacted":
		if p.Held != nil {
			return whole(func(p *Parser) error { return p.compactions.heldCompacted() })
		}
		return byHead(func(p *Parser) error { return p.compactions.compacted() })
	case "session_meta":
		if !p.HasMeta || p.Rewound {
			return whole(func(p *Parser) error { return p.sessions.sessionMeta(p.ConfiguredTier) })
		}
		if p.JustOpened {
			return whole(func(p *Parser) error { return p.forks.ancestorMeta() })
		}
	}
	return rule{}
}

func (p *Parser) responseRule(kind []byte) rule {
	switch string(kind) {
	case "reasoning":
		if p.Silent {
			return byHead(func(p *Parser) error { return p.modelSpoke() })
		}
	case "message":
		if p.Silent || p.Prompted {
			return byHead(func(p *Parser) error { return p.turns.message() })
		}
	case "function_call", "custom_tool_call":
		return whole(func(p *Parser) error { return p.tools.call() })
	case "function_call_output", "custom_tool_call_output":
		if len(p.Calls) > 0 {
			return byHead(func(p *Parser) error { return p.tools.callOutput() })
		}
	case "web_search_call":
		return whole(func(p *Parser) error { return p.tools.searchCall() })
	default:
		if bytes.HasSuffix(kind, []byte("_call")) {
			return byHead(func(p *Parser) error { return p.otherCall() })
		}
	}
	return rule{}
}

func eventRule(kind []byte) rule {
	switch string(kind) {
	case "token_count":
		return whole(func(p *Parser) error { return p.requests.tokenCount() })
	case "item_completed":
		return whole(func(p *Parser) error { return p.tools.itemCompleted() })
	case "task_started":
		return whole(func(p *Parser) error { return p.turns.taskStarted() })
	case "task_complete":
		return whole(func(p *Parser) error { return p.turns.taskComplete() })
	case "turn_aborted":
		return whole(func(p *Parser) error { return p.turns.turnAborted() })
	case "thread_settings_applied":
		return whole(func(p *Parser) error { return p.sessions.settingsApplied() })
	case "user_message":
		return byHead(func(p *Parser) error { return p.turns.userSpoke() })
	case "entered_review_mode":
		return byHead(func(p *Parser) error { return p.enterReview() })
	case "exited_review_mode":
		return byHead(func(p *Parser) error { return p.exitReview() })
	case "patch_apply_end":
		return whole(func(p *Parser) error { return p.tools.patchEnd() })
	case "mcp_tool_call_end":
		return whole(func(p *Parser) error { return p.tools.mcpEnd() })
	case "web_search_end":
		return whole(func(p *Parser) error { return p.tools.searchEnd() })
	}
	return rule{}
}
