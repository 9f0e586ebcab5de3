package mockapi

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strings"
)

// Object is a JSON object.
type Object = map[string]any

// Item is one output item of a response.
type Item struct {
	// Fields is the finished item, as the API sends it.
	Fields Object
	// Deltas are streamed as the text of a message or the summary of a reasoning item.
	Deltas []string
	// Wait, if set, holds back the finished item after its deltas until it is closed.
	Wait <-chan struct{}
}

// Message is an assistant message, streamed in the given pieces.
func Message(deltas ...string) Item {
	return Item{Deltas: deltas, Fields: Object{
		"type": "message", "id": newID("msg"), "role": "assistant",
		"content": []Object{{"type": "output_text", "text": strings.Join(deltas, "")}},
	}}
}

// Reasoning is a reasoning item whose summary is streamed in the given pieces.
func Reasoning(deltas ...string) Item {
	return Item{Deltas: deltas, Fields: Object{
		"type": "reasoning", "id": newID("rs"), "encrypted_content": rand.Text(),
		"summary": []Object{{"type": "summary_text", "text": strings.Join(deltas, "")}},
	}}
}

// WebSearch is a search that the API ran itself.
func WebSearch(query string) Item {
	return Item{Fields: Object{
		"type": "web_search_call", "id": newID("ws"), "status": "completed",
		"action": Object{"type": "search", "query": query},
	}}
}

// Call calls a tool the way that this request offers it. A string is the input
// of a freeform tool; other arguments are sent as JSON. A model in code mode
// has only the tool "exec", and reaches the others from JavaScript.
func (r *Request) Call(name string, arguments any) Item {
	_, namespace, direct := r.Offered(name)
	if _, _, codeMode := r.Offered("exec"); !direct && codeMode {
		return r.Call("exec", fmt.Sprintf("text(await tools.%s(%s));", name, mustJSON(arguments)))
	}
	fields := Object{"type": "function_call", "id": newID("fc"), "arguments": mustJSON(arguments)}
	if input, freeform := arguments.(string); freeform {
		fields = Object{"type": "custom_tool_call", "id": newID("ctc"), "status": "completed", "input": input}
	}
	fields["name"], fields["call_id"] = name, newID("call")
	if namespace != "" {
		fields["namespace"] = namespace
	}
	return Item{Fields: fields}
}

// Shell has Codex run a command.
func (r *Request) Shell(command string) Item {
	if _, _, ok := r.Offered("shell_command"); ok {
		return r.Call("shell_command", Object{"command": command})
	}
	return r.Call("exec_command", Object{"cmd": command})
}

func newID(prefix string) string { return prefix + "_" + strings.ToLower(rand.Text()) }

func mustJSON(value any) string {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(data)
}
