package codex

import (
	"bytes"

	"github.com/codex-exporter/codex-exporter/internal/text/decode"
)

// responseState is what the model has called since the last usage. From 0.77
// on, Codex writes a response's calls before its usage. Earlier releases write
// them after it, and the next turn_context clears them unused.
type responseState struct {
	Waited bool `json:"waited,omitzero"`
	Worked bool `json:"worked,omitzero"`
}

// endResponse reports whether the response did nothing but wait, and starts on the next.
func (t *thread) endResponse() (polling bool) {
	polling = t.Waited && !t.Worked
	t.responseState = responseState{}
	return polling
}

// otherCall reads a call that has no rule of its own.
func (t *thread) otherCall() error {
	t.Worked = true
	return t.modelSpoke()
}

// scriptTool is how a script of code mode calls a tool.
const scriptTool = "tools."

// mayWait reports whether a call's arguments must be read to know if it waits.
// It needs only their start, as JSON.
func mayWait(name, arguments []byte) bool {
	switch string(name) {
	case "wait", "write_stdin":
		return true
	case "exec":
		const span = 256
		_, called, _ := bytes.Cut(arguments[:min(len(arguments), span)], []byte(scriptTool))
		return bytes.HasPrefix(called, []byte("write_stdin")) || bytes.HasPrefix(called, []byte("wait"))
	}
	return false
}

// waits reports whether a call only waits. The arguments are a JSON string.
func waits(name, arguments []byte) bool {
	if !mayWait(name, arguments) {
		return string(name) == "wait_agent"
	}
	text := []byte(decode.PeekText(arguments))
	if string(name) == "exec" && !callsOnlyWaits(text) {
		return false
	}
	return isUnset(text, "chars") && isUnset(text, "terminate")
}

func callsOnlyWaits(script []byte) bool {
	for _, call := range bytes.Split(script, []byte(scriptTool))[1:] {
		name, _, _ := bytes.Cut(call, []byte("("))
		switch string(name) {
		case "wait", "wait_agent", "write_stdin":
		default:
			return false
		}
	}
	return true
}

// isUnset reports whether an argument is absent or empty wherever a JSON text or a script names it.
func isUnset(text []byte, argument string) bool {
	for _, rest := range bytes.Split(text, []byte(argument))[1:] {
		_, value, _ := bytes.Cut(rest, []byte(":"))
		if end := bytes.IndexAny(value, ",}"); end >= 0 {
			value = value[:end]
		}
		switch string(bytes.TrimSpace(value)) {
		case `""`, "''", "``", "null", "false":
		default:
			return false
		}
	}
	return true
}
