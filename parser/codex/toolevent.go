package codex

import (
	"time"

	"github.com/codex-exporter/codex-exporter/internal/text/decode"
	"github.com/codex-exporter/codex-exporter/internal/text/label"
	"github.com/codex-exporter/codex-exporter/usage"
)

// toolEvent counts a call by the event that reports its end.
func (p *Parser) toolEvent(id []byte, call usage.ToolCall) {
	if len(id) == 0 {
		p.toolCall(usage.Numbered, usage.NewKey("call at", p.Session.ID, p.Latest.UnixMilli()), call)
		return
	}
	key := callKey(id)
	p.takeCall(key)
	p.toolCall(usage.InLog, key, call)
}

func itemTool(kind []byte) usage.Tool {
	switch string(kind) {
	case "CommandExecution":
		return usage.ToolCommand
	case "FileChange":
		return usage.ToolFileChange
	case "McpToolCall":
		return usage.ToolMCP
	case "WebSearch":
		return usage.ToolWebSearch
	case "CollabAgentToolCall":
		return usage.ToolSubagent
	case "Extension":
		return usage.ToolOther
	}
	return ""
}

// extensionTool classes an Extension item, which is how code mode logs a search or an image.
func extensionTool(kind []byte) usage.Tool {
	switch string(kind) {
	case "web.search":
		return usage.ToolWebSearch
	case "image_gen.generation":
		return usage.ToolOther
	}
	return ""
}

// itemNeedsAll reports whether an item may be a tool call. Others can hold images.
func (p *Parser) itemNeedsAll(start []byte) bool {
	p.record = start
	defer func() { p.record = nil }()
	for key := range p.payload {
		if string(key) != "item" {
			continue
		}
		for key := range p.scan.IfObject {
			if string(key) == "type" {
				return itemTool(p.scan.Text()) != "" || p.scan.Err() != nil
			}
		}
	}
	return true
}

// item is what is read of a paginated file's item_completed.
type item struct {
	kind, id, status, server []byte
	extension                []byte
	duration                 time.Duration
	started, completed       int64
}

func (p *Parser) itemCompleted() error {
	var it item
	for key := range p.payload {
		switch string(key) {
		case "item":
			if isTool := p.readItem(&it); !isTool {
				return p.otherItem(it.kind)
			}
		case "turn_id":
			p.namedTurn = ownTurnID(p.scan.Text())
		case "started_at_ms":
			it.started = optionalCount(&p.scan)
		case "completed_at_ms":
			it.completed = optionalCount(&p.scan)
		}
	}
	if err := p.scan.End(); err != nil {
		return err
	}
	call := usage.ToolCall{Tool: itemTool(it.kind), Status: toolStatus(it.status, usage.Unknown), Duration: it.duration}
	if string(it.kind) == "Extension" {
		call.Tool = extensionTool(it.extension)
	}
	switch call.Tool {
	case "":
		return nil
	case usage.ToolMCP:
		label.Set(&call.Server, it.server)
	case usage.ToolWebSearch:
		call.Status, p.JustSearched = toolStatus(it.status, usage.Completed), true
	default:
	}
	if call.Duration == 0 && it.started > 0 {
		call.Duration = decode.Duration(float64(it.completed-it.started), time.Millisecond)
	}
	p.toolEvent(it.id, call)
	return nil
}

// readItem gives up as soon as it sees that the item is no tool call.
func (p *Parser) readItem(it *item) (isTool bool) {
	s := &p.scan
	for key := range s.IfObject {
		switch string(key) {
		case "type":
			it.kind = s.Text()
			if itemTool(it.kind) == "" {
				return false
			}
		case "id":
			it.id = s.Text()
		case "status":
			it.status = s.Text()
		case "kind":
			it.extension = s.Text()
		case "server":
			it.server = s.Text()
		case "aggregated_output":
			// A command's output is a seventh of a log's bytes, and slow to pass.
			if it.status != nil {
				s.SkipTextBefore(`","exit_code":`, shortTail)
			}
		case "duration":
			it.duration = p.secsAndNanos()
		}
	}
	return true
}

func (p *Parser) otherItem(kind []byte) error {
	switch string(kind) {
	case "UserMessage":
		return p.userSpoke()
	case "EnteredReviewMode":
		return p.enterReview()
	case "ExitedReviewMode":
		return p.exitReview()
	}
	return p.scan.Err()
}

func (p *Parser) patchEnd() error {
	var id, status []byte
	otherwise := usage.Unknown
	for key := range p.payload {
		switch string(key) {
		case "call_id":
			id = p.scan.Text()
		case "status":
			status = p.scan.Text()
		case "success":
			otherwise = usage.Failed
			if p.scan.Bool() {
				otherwise = usage.Completed
			}
		}
	}
	if err := p.scan.End(); err != nil {
		return err
	}
	p.toolEvent(id, usage.ToolCall{Tool: usage.ToolFileChange, Status: toolStatus(status, otherwise)})
	return nil
}

func (p *Parser) mcpEnd() error {
	var id []byte
	call := usage.ToolCall{Tool: usage.ToolMCP, Status: usage.Unknown}
	for key := range p.payload {
		switch string(key) {
		case "call_id":
			id = p.scan.Text()
		case "invocation":
			label.Set(&call.Server, p.scan.Field("server"))
		case "duration":
			call.Duration = p.secsAndNanos()
		case "result":
			call.Status = p.mcpResult()
		}
	}
	if err := p.scan.End(); err != nil {
		return err
	}
	p.toolEvent(id, call)
	return nil
}

func (p *Parser) mcpResult() usage.Status {
	s, status := &p.scan, usage.Unknown
	for key := range s.IfObject {
		switch string(key) {
		case "Err":
			status = usage.Failed
		case "Ok":
			status = usage.Completed
			for key := range s.IfObject {
				if string(key) == "isError" && s.Bool() {
					status = usage.Failed
				}
			}
		}
	}
	return status
}

func (p *Parser) searchEnd() error {
	id := p.payloadField("call_id")
	if err := p.scan.End(); err != nil {
		return err
	}
	p.JustSearched = true
	p.toolEvent(id, usage.ToolCall{Tool: usage.ToolWebSearch, Status: usage.Completed})
	return nil
}

func (p *Parser) secsAndNanos() (d time.Duration) {
	for key := range p.scan.IfObject {
		switch string(key) {
		case "secs":
			d += decode.ScanDuration(&p.scan, time.Second)
		case "nanos":
			d += decode.ScanDuration(&p.scan, time.Nanosecond)
		}
	}
	return max(d, 0)
}

func toolStatus(status []byte, otherwise usage.Status) usage.Status {
	switch string(status) {
	case "completed":
		return usage.Completed
	case "failed":
		return usage.Failed
	case "declined":
		return usage.Declined
	}
	return otherwise
}
