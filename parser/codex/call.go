package codex

import (
	"bytes"
	"strconv"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/text/decode"
	"github.com/codex-exporter/codex-exporter/internal/text/jsonscan"
	"github.com/codex-exporter/codex-exporter/internal/text/label"
	"github.com/codex-exporter/codex-exporter/usage"
)

// toolState pairs the model's tool calls with their results.
type toolState struct {
	Calls []pendingCall `json:"calls,omitzero"`
	// JustSearched says that the last record was a web search's event.
	JustSearched bool `json:"searched,omitzero"`
}

type pendingCall struct {
	Key    uint64     `json:"key"`
	Tool   usage.Tool `json:"tool"`
	Server string     `json:"server,omitzero"`
}

func callKey(id []byte) uint64 { return usage.NewKey("call", id) }

// toolCounter emits each tool call once, by its event or else by its output.
type toolCounter struct {
	*thread
	rec   *record
	out   *emitter
	turns *turnCounter
}

// call remembers a tool call of the model, to count it when its output comes.
func (t *toolCounter) call() error {
	s := &t.rec.scan
	var id, name, namespace, arguments []byte
	for key := range t.rec.payload {
		switch string(key) {
		case "call_id":
			id = s.Text()
		case "name":
			name = s.Text()
		case "namespace":
			namespace = s.Text()
		case "arguments", "input":
			// Codex writes the name first, and only the arguments of a shell or a wait say more.
			switch {
			case name == nil || string(name) == "shell" || mayWait(name, s.Rest()):
				arguments = s.Raw()
			case id != nil && t.rec.isClosed():
				return t.remember(id, name, namespace, nil)
			}
		}
	}
	if err := s.End(); err != nil {
		return err
	}
	return t.remember(id, name, namespace, arguments)
}

func (t *toolCounter) remember(id, name, namespace, arguments []byte) error {
	t.Silent = false
	server := mcpServer(namespace, name)
	if server == "" && waits(name, arguments) {
		t.Waited = true
	} else {
		t.Worked = true
	}
	// In code mode every call is an exec of JavaScript, and only events tell what it did.
	if string(name) == "exec" || len(id) == 0 {
		return nil
	}
	call := pendingCall{Key: callKey(id), Tool: usage.ToolMCP, Server: server}
	if call.Server == "" {
		call.Tool = t.classify(name, arguments)
	}
	decode.OpenCall(&t.Calls, call)
	return nil
}

// mcpServer takes the server from mcp__server, mcp__server__tool or server__tool.
func mcpServer(namespace, name []byte) string {
	const prefix, separator = "mcp__", "__"
	if server, ok := cut(namespace, prefix); ok {
		return label.Clean(bytes.TrimSuffix(server, []byte(separator)))
	}
	if server, _, ok := bytes.Cut(bytes.TrimPrefix(name, []byte(prefix)), []byte(separator)); ok {
		return label.Clean(server)
	}
	return ""
}

func (t *toolCounter) classify(name, arguments []byte) usage.Tool {
	switch string(name) {
	case "shell":
		if runsApplyPatch(&t.rec.scan, arguments) {
			return usage.ToolFileChange
		}
		return usage.ToolCommand
	case "shell_command", "exec_command":
		return usage.ToolCommand
	case "apply_patch":
		return usage.ToolFileChange
	case "update_plan":
		return usage.ToolPlan
	case "spawn_agent", "wait_agent":
		return usage.ToolSubagent
	}
	return usage.ToolOther
}

// runsApplyPatch looks into a shell call's arguments, which are JSON within a string.
func runsApplyPatch(s *jsonscan.Scanner, arguments []byte) bool {
	s.Reset(arguments)
	s.Reset(s.Text())
	for key := range s.IfObject {
		if string(key) == "command" && s.Peek() == '[' {
			for range s.Items {
				return string(s.Text()) == "apply_patch"
			}
		}
	}
	return false
}

// takeCall forgets a pending call, and returns it.
func (t *toolCounter) takeCall(key uint64) (pendingCall, bool) {
	return decode.CloseCall(&t.Calls, func(c pendingCall) bool { return c.Key == key })
}

// callOutput counts a call that had no event. The output can be huge, so only its ends are read.
func (t *toolCounter) callOutput() error {
	s := &t.rec.scan
	var id, output []byte
	for key := range t.rec.payload {
		switch string(key) {
		case "call_id":
			id = s.Text()
		case "output":
			if id == nil {
				output = s.Raw()
			} else {
				output = s.Rest()
			}
		}
		if id != nil && output != nil {
			break
		}
	}
	if err := s.Err(); err != nil {
		return err
	}
	pending, found := t.takeCall(callKey(id))
	if found {
		call := usage.ToolCall{Tool: pending.Tool, Server: pending.Server, Status: usage.Unknown}
		if call.Tool == usage.ToolCommand || call.Tool == usage.ToolFileChange {
			call.Status, call.Duration = outcome(output)
		}
		t.toolCall(usage.InLog, pending.Key, call)
	}
	return nil
}

// outcome finds a command's result in its output, as JSON text. Codex states it
// in a header, or in the first releases in metadata at the end. What the command
// itself printed lies between, and is not believed.
func outcome(output []byte) (usage.Status, time.Duration) {
	const span = 256
	header, _, _ := bytes.Cut(output[:min(len(output), span)], []byte("Output:"))
	var code, seconds float64
	var exited bool
	if bytes.HasPrefix(output, []byte(`"{\"output\"`)) {
		if i := bytes.LastIndex(output, []byte(`\"metadata\":{`)); i >= 0 {
			code, exited = numberAfter(output[i:], `\"exit_code\":`)
			seconds, _ = numberAfter(output[i:], `\"duration_seconds\":`)
		}
	} else {
		code, exited = numberAfter(header, "exited with code ")
		if !exited {
			code, exited = numberAfter(header, "Exit code: ")
		}
		seconds, _ = numberAfter(header, "Wall time: ")
	}
	switch {
	case exited && code == 0:
		return usage.Completed, decode.Duration(seconds, time.Second)
	case exited:
		return usage.Failed, decode.Duration(seconds, time.Second)
	case bytes.Contains(header, []byte("rejected by user")):
		return usage.Declined, 0
	}
	return usage.Unknown, 0
}

func numberAfter(text []byte, marker string) (float64, bool) {
	_, rest, found := bytes.Cut(text, []byte(marker))
	if !found {
		return 0, false
	}
	end := 0
	for end < len(rest) && (rest[end]-'0' <= 9 || rest[end] == '.' || rest[end] == '-') {
		end++
	}
	n, err := strconv.ParseFloat(string(rest[:end]), 64)
	return n, err == nil
}

// searchCall counts the model's web search, unless its event has just done so.
func (t *toolCounter) searchCall() error {
	var id, status []byte
	for key := range t.rec.payload {
		switch string(key) {
		case "id":
			id = t.rec.scan.Text()
		case "status":
			status = t.rec.scan.Text()
		}
	}
	if err := t.rec.scan.End(); err != nil {
		return err
	}
	t.Silent, t.Worked = false, true
	if !t.rec.afterSearch {
		t.toolEvent(id, usage.ToolCall{Tool: usage.ToolWebSearch, Status: toolStatus(status, usage.Completed)})
	}
	return nil
}

func (t *toolCounter) toolCall(scope usage.Scope, key uint64, call usage.ToolCall) {
	if !t.foreign() {
		e := t.out.next(usage.KindToolCall, scope, key)
		e.ToolCall = call
		t.out.emit(e)
	}
}
