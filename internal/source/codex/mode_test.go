package codex

import (
	"strings"
	"testing"
)

// A signal kills the terminal UI, so no prompt or flag's value may make it look like exec.
func TestOnlyExecIsTakenForExec(t *testing.T) {
	for line, want := range map[string]bool{
		"/bin/codex|exec|hello": true, "codex|-m|gpt-5|e|hello": true, "codex-aarch64-apple-darwin|review": true,
		"codex|exec the plan": false, "codex|-p|exec": false, "codex|--|exec": false, "codex|resume|exec": false,
		"codex|app-server": false, "docker|exec|codex": false, "codex-exporter|exec": false, "": false,
	} {
		if got := IsExec(strings.Split(line, "|")); got != want {
			t.Errorf("%s: %v", line, got)
		}
	}
}

func TestWhichCommandsOpenTheTerminalUI(t *testing.T) {
	for line, want := range map[string]bool{
		"codex": true, "codex|Fix it": true, "codex|resume|--last": true, "npx|-y|@openai/codex|-m|exec": true,
		"codex|exec|--json": false, "codex|app-server": false, "codex-acp": false, "sh|-c|codex": false,
	} {
		if _, got := TerminalUI(strings.Split(line, "|")); got != want {
			t.Errorf("%s: %v", line, got)
		}
	}
}
