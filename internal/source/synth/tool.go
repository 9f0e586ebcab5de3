package synth

import (
	"fmt"
	"strings"
	"time"

	"github.com/codex-exporter/codex-exporter/usage"
)

// poll stands for a call that only waits for a running command.
const poll usage.Tool = "poll"

// toolCall adds the model's call. Tools that an item reports are called through code mode's exec.
func (t *Thread) toolCall(tool usage.Tool, id string) {
	if t.g.demo {
		t.call = t.demoCall(tool)
		t.line("response_item", `{"type":"function_call","name":%q,"call_id":%q,"arguments":"%s"}`, t.call.name, id, t.call.arguments)
		t.Truth.ToolCalls++
		return
	}
	if tool == poll {
		t.line("response_item", `{"type":"function_call","name":"write_stdin","call_id":%q,"arguments":"{\"session_id\":1,\"chars\":\"\"}"}`, id)
		t.Truth.ToolCalls++
		return
	}
	name := "exec"
	switch tool {
	case usage.ToolCommand:
		name = "exec_command"
	case usage.ToolPlan:
		name = "update_plan"
	case usage.ToolOther:
		name = "view_image"
	default:
	}
	t.line("response_item", `{"type":"function_call","name":%q,"call_id":%q,"arguments":"%s"}`, name, id, t.g.text(270, 1))
	t.Truth.ToolCalls++
}

// toolResult adds the call's end. A legacy thread shows only commands, plans and other tools.
func (t *Thread) toolResult(tool usage.Tool, id string) {
	g := t.g
	output := g.text(800, 1.7)
	status := usage.Completed
	code := 0
	if g.chance(0.08) {
		status, code = usage.Failed, 1
	}
	if kind, fields := t.item(tool, output, code); kind != "" && t.paginated {
		took := time.Duration(1+g.logNormal(900, 1.4)) * time.Millisecond
		t.line("event_msg", `{"type":"item_completed","thread_id":%q,"turn_id":%q,"item":{"type":%q,"id":%q,"status":%q,%s,"duration":{"secs":%d,"nanos":%d}}}`,
			t.ID, t.turnID, kind, id, status, fields, took/time.Second, took%time.Second)
	}
	if g.demo {
		output = []byte(dense(t.call.tokens))
		t.unread.tokens += t.call.tokens
	}
	if g.demo && strings.Contains(t.call.arguments, "go test") {
		output = append([]byte("Process running with session ID 1 "), output...)
	}
	t.line("response_item", `{"type":"function_call_output","call_id":%q,"output":"Wall time: 0.1 seconds\nProcess exited with code %d\nOutput:\n%s"}`,
		id, code, output)
}

// item returns the type and the own fields of the tool's item, if it has one.
func (t *Thread) item(tool usage.Tool, output []byte, code int) (kind, fields string) {
	switch tool {
	case usage.ToolCommand:
		return "CommandExecution", fmt.Sprintf(`"command":["/bin/bash","-lc","make"],"aggregated_output":"%s","exit_code":%d`, output, code)
	case usage.ToolFileChange:
		return "FileChange", `"changes":{}`
	case usage.ToolMCP:
		server := strings.TrimSuffix(strings.TrimPrefix(t.call.name, "mcp__"), "__lookup")
		return "McpToolCall", fmt.Sprintf(`"server":%q,"tool":"lookup"`, server)
	case usage.ToolWebSearch:
		return "WebSearch", `"query":"retry budget"`
	case usage.ToolSubagent:
		return "CollabAgentToolCall", `"tool":"wait"`
	default:
		return "", ""
	}
}
