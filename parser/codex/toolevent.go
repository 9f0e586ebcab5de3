package codex

import (
	"time"

	"github.com/codex-exporter/codex-exporter/internal/text/decode"
	"github.com/codex-exporter/codex-exporter/internal/text/jsonscan"
	"github.com/codex-exporter/codex-exporter/internal/text/label"
	"github.com/codex-exporter/codex-exporter/usage"
)

// toolEvent counts a call by the event that reports its end.
func (t *toolCounter) toolEvent(id []byte, call usage.ToolCall) {
	if len(id) == 0 {
		t.toolCall(usage.Numbered, usage.NewKey("call at", t.Session.ID, t.Latest.UnixMilli()), call)
		return
	}
	key := callKey(id)
	t.takeCall(key)
	t.toolCall(usage.InLog, key, call)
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
func (t *toolCounter) itemNeedsAll(start []byte) bool {
	t.rec.text = start
	defer func() { t.rec.text = nil }()
	for key := range t.rec.payload {
		if string(key) != "item" {
			continue
		}
		for key := range t.rec.scan.IfObject {
			if string(key) == "type" {
				return itemTool(t.rec.scan.Text()) != "" || t.rec.scan.Err() != nil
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

func (t *toolCounter) itemCompleted() error {
	var it item
	for key := range t.rec.payload {
		switch string(key) {
		case "item":
			if isTool := readItem(&t.rec.scan, &it); !isTool {
				return t.otherItem(it.kind)
			}
		case "turn_id":
			t.out.namedTurn = ownTurnID(t.rec.scan.Text())
		case "started_at_ms":
			it.started = optionalCount(&t.rec.scan)
		case "completed_at_ms":
			it.completed = optionalCount(&t.rec.scan)
		}
	}
	if err := t.rec.scan.End(); err != nil {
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
		call.Status, t.JustSearched = toolStatus(it.status, usage.Completed), true
	default:
	}
	if call.Duration == 0 && it.started > 0 {
		call.Duration = decode.Duration(float64(it.completed-it.started), time.Millisecond)
	}
	t.toolEvent(it.id, call)
	return nil
}

// readItem gives up as soon as it sees that the item is no tool call.
func readItem(s *jsonscan.Scanner, it *item) (isTool bool) {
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
		case "duration":
			it.duration = secsAndNanos(s)
		}
	}
	return true
}

func (t *toolCounter) otherItem(kind []byte) error {
	switch string(kind) {
	case "UserMessage":
		return t.turns.userSpoke()
	case "EnteredReviewMode":
		return t.enterReview()
	case "ExitedReviewMode":
		return t.exitReview()
	}
	return t.rec.scan.Err()
}

func (t *toolCounter) patchEnd() error {
	var id, status []byte
	otherwise := usage.Unknown
	for key := range t.rec.payload {
		switch string(key) {
		case "call_id":
			id = t.rec.scan.Text()
		case "status":
			status = t.rec.scan.Text()
		case "success":
			otherwise = usage.Failed
			if t.rec.scan.Bool() {
				otherwise = usage.Completed
			}
		}
	}
	if err := t.rec.scan.End(); err != nil {
		return err
	}
	t.toolEvent(id, usage.ToolCall{Tool: usage.ToolFileChange, Status: toolStatus(status, otherwise)})
	return nil
}

func (t *toolCounter) mcpEnd() error {
	var id []byte
	call := usage.ToolCall{Tool: usage.ToolMCP, Status: usage.Unknown}
	for key := range t.rec.payload {
		switch string(key) {
		case "call_id":
			id = t.rec.scan.Text()
		case "invocation":
			label.Set(&call.Server, t.rec.scan.Field("server"))
		case "duration":
			call.Duration = secsAndNanos(&t.rec.scan)
		case "result":
			call.Status = mcpResult(&t.rec.scan)
		}
	}
	if err := t.rec.scan.End(); err != nil {
		return err
	}
	t.toolEvent(id, call)
	return nil
}

func mcpResult(s *jsonscan.Scanner) usage.Status {
	status := usage.Unknown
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

func (t *toolCounter) searchEnd() error {
	id := t.rec.payloadField("call_id")
	if err := t.rec.scan.End(); err != nil {
		return err
	}
	t.JustSearched = true
	t.toolEvent(id, usage.ToolCall{Tool: usage.ToolWebSearch, Status: usage.Completed})
	return nil
}

func secsAndNanos(s *jsonscan.Scanner) (d time.Duration) {
	for key := range s.IfObject {
		switch string(key) {
		case "secs":
			d += decode.ScanDuration(s, time.Second)
		case "nanos":
			d += decode.ScanDuration(s, time.Nanosecond)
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
