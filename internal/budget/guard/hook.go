// Package guard answers an agent's hooks: it warns near a limit, and refuses work at one.
package guard

import (
	"encoding/json"
	"errors"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/codex-exporter/codex-exporter/internal/source/codex"
)

// The events that guard answers. Only Codex has the last three.
const (
	PromptEvent    = "UserPromptSubmit"
	ToolEvent      = "PreToolUse"
	RequestEvent   = "PreModelRequest"
	ResponseEvent  = "PostModelRequest"
	InterruptEvent = "Interrupt"
)

// maxInput is far beyond any prompt or tool call that fits a model's context.
const maxInput = 64 << 20

// Hook is all that guard takes from a hook's input. The prompt and the tool's input are never decoded.
type Hook struct {
	Event string `json:"hook_event_name"`
	Tool  string `json:"tool_name"`
	codex.HookRequest
	// Transcript is empty for a session that writes no log.
	Transcript string `json:"transcript_path"`
}

// ReadHook does not wait for the end of the input. Its error quotes none of it.
func ReadHook(r io.Reader) (h Hook, err error) {
	text := transform.NewReader(io.LimitReader(r, maxInput), unicode.BOMOverride(transform.Nop))
	if json.NewDecoder(text).Decode(&h) != nil || h.Event == "" {
		return Hook{}, errors.New("the input is not a hook's JSON object of at most 64 MiB; 'codex-exporter guard status' is the command for people")
	}
	return h, nil
}

// CanAnswer reports whether an answer to the event has any effect.
func (h Hook) CanAnswer() bool {
	return h.canRefuse() || h.Event == "PostToolUse" || h.Event == InterruptEvent
}

func (h Hook) canRefuse() bool {
	return h.Event == PromptEvent || h.Event == RequestEvent || h.Event == ToolEvent && !h.endsGoal()
}

// endsGoal reports whether the tool is the one by which a model ends a goal. If that is denied,
// Codex starts turn after turn. Newer releases put the tool's namespace before its name.
func (h Hook) endsGoal() bool {
	return strings.TrimLeft(strings.TrimPrefix(h.Tool, "goals"), "_") == "update_goal"
}

// HasUnloggedUsage reports whether the hook tells of a request that no log will hold.
func (h Hook) HasUnloggedUsage() bool { return h.Event == ResponseEvent && h.Transcript == "" }

// Answer is a hook's output. The zero Answer lets the agent go on.
type Answer struct {
	// Message is shown to the user, and not to the model.
	Message string `json:"systemMessage,omitzero"`

	Decision string `json:"decision,omitzero"`
	Reason   string `json:"reason,omitzero"`

	Tool       toolAnswer `json:"hookSpecificOutput,omitzero"`
	Continue   *bool      `json:"continue,omitzero"`
	StopReason string     `json:"stopReason,omitzero"`

	// Stop is the reason for which Codex must be stopped by other means than the output; see Stopper.
	Stop string `json:"-"`
}

type toolAnswer struct {
	Event    string `json:"hookEventName"`
	Decision string `json:"permissionDecision"`
	Reason   string `json:"permissionDecisionReason"`
}

// refuse answers a prompt, a request or a tool call. endTurn says that the output alone can stop the agent.
func (h Hook) refuse(reason string, endTurn bool) Answer {
	switch {
	case h.Event == RequestEvent:
		return Answer{Stop: reason}
	case h.Event == PromptEvent && endTurn:
		return Answer{Decision: "block", Reason: reason}
	case h.Event == PromptEvent:
		return Answer{Decision: "block", Reason: reason, Stop: reason}
	}
	// The model reads this reason, and each further attempt costs a request.
	a := Answer{Tool: toolAnswer{ToolEvent, "deny", reason + " Until then every tool is denied: stop now, and tell the user this."}}
	if endTurn {
		a.Continue = new(false)
		a.StopReason = reason
	}
	return a
}

// Write prints the answer, or nothing if it is zero.
func (a Answer) Write(w io.Writer) error {
	if a == (Answer{Stop: a.Stop}) {
		return nil
	}
	return json.NewEncoder(w).Encode(a)
}
