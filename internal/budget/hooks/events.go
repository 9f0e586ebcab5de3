package hooks

import (
	"slices"

	"github.com/codex-exporter/codex-exporter/internal/budget/guard"
)

// The agents that have hooks.
const (
	codexAgent  = "codex"
	claudeAgent = "claude"
)

// Timeouts, in seconds. When one is over, the agent kills the hook and goes on.
const (
	// answerTimeout is above guard's own deadline.
	answerTimeout = 20
	// holdTimeout is ten years, since guard holds a request for as long as the user stays away.
	holdTimeout = 10 * 365 * 24 * 60 * 60
	// interruptTimeout is the most that Codex allows for that event.
	interruptTimeout = 3
)

// holdStatus is what Codex shows while it waits for the hook. The text cannot depend on the limit.
const holdStatus = "Budget check. If it stays, a limit is reached: interrupt to see which, or go on with `codex-exporter guard pause`"

// event is one that guard is installed for.
type event struct {
	name    string
	timeout int64
	status  string
}

// commonEvents are those of Claude Code and of every release of Codex that has hooks.
var commonEvents = []event{{name: guard.PromptEvent, timeout: answerTimeout}, {name: guard.ToolEvent, timeout: answerTimeout}}

// An older Codex passes over the events that it does not know.
var codexEvents = slices.Concat(commonEvents, []event{
	{name: guard.RequestEvent, timeout: holdTimeout, status: holdStatus},
	{name: guard.ResponseEvent, timeout: answerTimeout},
	{name: guard.InterruptEvent, timeout: interruptTimeout},
})

func eventsOf(agent string) []event {
	if agent == codexAgent {
		return codexEvents
	}
	return commonEvents
}

// eventNamed also takes an event to which the user has added guard by hand.
func eventNamed(name string) event {
	if i := slices.IndexFunc(codexEvents, func(e event) bool { return e.name == name }); i >= 0 {
		return codexEvents[i]
	}
	return event{name: name, timeout: answerTimeout}
}
