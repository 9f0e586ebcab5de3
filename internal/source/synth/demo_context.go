package synth

import (
	"fmt"
	"strings"

	"github.com/codex-exporter/codex-exporter/usage"
)

// demoCall is a call with the size of its result. In the demo a context grows by just what is logged, as a real one does.
type demoCall struct {
	name, arguments string
	tokens          int64
}

// demoCall chooses what a tool is asked. In the lists, a value is as likely as it is frequent.
func (t *Thread) demoCall(tool usage.Tool) demoCall {
	command := func(line string, tokens int64) demoCall {
		return demoCall{"exec_command", fmt.Sprintf(`{\"cmd\":\"%s\"}`, line), tokens}
	}
	call := demoCall{"update_plan", "{}", 10}
	switch tool {
	case poll:
		call = demoCall{"write_stdin", `{\"session_id\":1,\"chars\":\"\"}`, 60}
	case usage.ToolCommand:
		call = pick(t.g,
			command("rg -n retry", 3400), command("rg -n -C3 timeout src", 3000), command("rg --files", 2600),
			command("sed -n 1,200p src/cart.go", 1500), command("cat docs/design.md", 1900),
			command("go test ./...", 1300), command("git diff", 1100), command("./scripts/seed.sh", 500))
	case usage.ToolFileChange:
		call = demoCall{"apply_patch", "{}", 40}
	case usage.ToolMCP:
		call = demoCall{"mcp__" + pick(t.g, "docs", "docs", "tickets", "browser") + "__lookup", "{}", 2000}
	case usage.ToolWebSearch:
		call = demoCall{"web_search", "{}", 1800}
	case usage.ToolSubagent:
		call = demoCall{"wait_agent", "{}", 700}
	case usage.ToolOther:
		call = demoCall{"view_image", `{\"path\":\"docs/screen.png\"}`, 900}
	default:
	}
	call.tokens = call.tokens * t.g.between(30, 170) / 100
	if tool == usage.ToolCommand {
		call.tokens *= 1 + t.verbosity
	}
	return call
}

// dense returns a text that looks like about half as many tokens. That keeps the demo small, and its steps believable.
func dense(tokens int64) string { return strings.Repeat("1,", int(tokens/5)) }

// instruct adds the project's instructions.
func (t *Thread) instruct() {
	t.line("response_item", `{"type":"message","role":"user","content":[{"type":"input_text","text":"# AGENTS.md instructions for %s\n%s"}]}`,
		t.project, dense(3000))
}
