package codexexec

import (
	"cmp"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/text/decode"
	"github.com/codex-exporter/codex-exporter/usage"
)

type event struct {
	Type     string
	ThreadID decode.Label `json:"thread_id"`
	Item     item
	Usage    counts
	Message  string
	Error    struct{ Message string }
}

type item struct {
	Type, Status  string
	Server        decode.Label
	Text, Message string
}

func (p *Parser) current(record []byte) error {
	var e event
	if err := decode.Decode(record, &e); err != nil {
		return err
	}
	told := p.Saved.Failed
	p.Saved.Digest, p.Saved.Failed = decode.Chain(p.Saved.Digest, record), false
	switch e.Type {
	case "thread.started":
		p.begin(string(e.ThreadID))
		if p.Saved.Session.ID != "" {
			p.send(usage.Event{Kind: usage.KindSession})
			p.earlierTotal()
		}
	case "turn.started":
		p.interrupt()
		p.Saved.InTurn = true
	case "turn.completed":
		p.text.Flush(true, p.say)
		p.threadTotal(e.Usage.tokens())
		p.endTurn(usage.Completed)
	case "turn.failed":
		if !told {
			p.text.Whole(decode.Error, e.Error.Message, p.say)
		}
		p.endTurn(usage.Failed)
	case "error":
		// Retries are told like this too, so it does not end the turn.
		p.Saved.Failed = true
		p.text.Whole(decode.Error, e.Message, p.say)
	case "item.started", "item.updated":
		p.itemChanged(&e.Item)
	case "item.completed":
		return p.itemCompleted(&e.Item)
	default:
		return decode.Unknown("exec event", e.Type)
	}
	return nil
}

func (p *Parser) earlierTotal() {
	if t := &p.Saved.Thread; !t.SpentBy.IsZero() {
		p.request(p.threadKey(), t.SpentBy, usage.Request{Tokens: t.Spent, Aggregate: true})
	}
}

func (p *Parser) threadKey() uint64 { return usage.NewKey("exec thread", p.Saved.Session.ID) }

// threadTotal emits all that the thread itself has used so far.
func (p *Parser) threadTotal(total usage.Tokens) {
	if total.Total() == 0 {
		// A review's requests are made by a thread that the stream does not show.
		return
	}
	t := &p.Saved.Thread
	if decode.Fell(p.Saved.Total, total) {
		// A context overflow started the total over.
		t.Spent, t.Total = p.Saved.Total.Add(t.Spent).Beyond(t.Total), usage.Tokens{}
		p.Saved.Total = usage.Tokens{}
	}
	sum := usage.Request{Tokens: total.Add(t.Spent).Beyond(t.Total), Aggregate: true}
	if sum.Implausible() {
		// The reader skips this turn. Later totals include it, so they count from here.
		t.Spent, t.Total = t.Spent.Add(p.Saved.Total.Beyond(t.Total)), total
	}
	p.Saved.Total = total
	p.request(p.threadKey(), time.Time{}, sum)
}

// itemChanged counts each version of the plan: a turn has one item for all of them.
func (p *Parser) itemChanged(it *item) {
	p.text.Flush(false, p.say)
	if it.Type == "todo_list" {
		p.toolCall(usage.ToolCall{Tool: usage.ToolPlan, Status: usage.Completed})
	}
}

func (p *Parser) itemCompleted(it *item) error {
	call := usage.ToolCall{Status: decode.ToolStatus(it.Status)}
	switch it.Type {
	case "agent_message":
		p.text.Whole(decode.Message, it.Text, p.say)
	case "reasoning":
		p.text.Whole(decode.Reasoning, it.Text, p.say)
	case "error":
		// A warning can come after the answer, which it must not turn into a remark.
		p.say(usage.Content{Type: decode.Error, Text: cmp.Or(it.Message, it.Text)})
	case "todo_list":
	case "command_execution":
		call.Tool = usage.ToolCommand
	case "mcp_tool_call":
		call.Tool, call.Server = usage.ToolMCP, string(it.Server)
	case "collab_tool_call":
		call.Tool = usage.ToolSubagent
	case "file_change":
		call.Tool = usage.ToolFileChange
	case "web_search":
		call.Tool = usage.ToolWebSearch
	default:
		return decode.Unknown("exec item", it.Type)
	}
	if call.Tool == usage.ToolFileChange || call.Tool == usage.ToolWebSearch {
		// Older releases print no start for these.
		p.text.Flush(false, p.say)
	}
	if call.Tool != "" {
		p.toolCall(call)
	}
	return nil
}
