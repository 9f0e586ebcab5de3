package cli

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/codex-exporter/codex-exporter/internal/testutil/corpus"
)

func TestACostThatALogLeavesTooLowIsMarkedEverywhere(t *testing.T) {
	for _, test := range []struct {
		group, name string
		tooLow      bool
	}{
		{"more-agents", "cline-3.0.76-tools", true},
		{"more-agents", "pi-1.11.0-interrupt", true},
		{"more-agents", "pi-1.11.0-tools", false},
		{"agents", "claude-2.1.81-slow", true},
	} {
		u := userOf(t, "").placeAll(corpus.Get(t, test.group, test.name))
		exported, _, _ := u.run("export")
		u.now = gjson.Get(exported, "time").Time().Add(time.Hour)
		for command, mark := range map[string]string{
			"report": "may be too low", "explain": "may be too low", "status": "may be too low", "status --format line": "+",
			"status --format json": "unfinished_requests", "export": `"cost_too_low":true`,
		} {
			if stdout, stderr, _ := u.run(strings.Fields(command)...); strings.Contains(stdout, mark) != test.tooLow {
				t.Errorf("%s, %s:\n%s%s", test.name, command, stdout, stderr)
			}
		}
	}
}

func TestLogsThatAreNotReadAreNamedBesideEveryTotalAndBudget(t *testing.T) {
	for _, test := range []struct {
		settings string
		named    bool
	}{
		{"budgets: {day: 10}", false},
		{"budgets: {day: 10}\nhomes: [~/.codex]", true},
		{"budgets: {day: 10}\nagents: [codex]", true},
	} {
		u := userOf(t, "").placeAll(corpus.Get(t, "homes", "codex-cyber-price")).placeAll(corpus.Get(t, "more-agents", "pi-1.11.0-tools"))
		u.vars["CODEX_EXPORTER_CONFIG"] = filepath.Join(u.home, "config.yaml")
		corpus.WriteFile(t, u.vars["CODEX_EXPORTER_CONFIG"], []byte(test.settings))
		for command, note := range map[string]string{
			"status --format line": "not read: pi", "status --check": "Logs of pi", "report": "Logs of pi", "guard status": "Logs of pi", "doctor": "its logs are not read",
		} {
			if stdout, stderr, _ := u.run(strings.Fields(command)...); strings.Contains(stdout+stderr, note) != test.named {
				t.Errorf("%q, %s:\n%s%s", test.settings, command, stdout, stderr)
			}
		}
	}
}

func TestTheStatusLineNamesLogsThatAreNotRead(t *testing.T) {
	u := &guardUser{statusUser: userOf(t, "claude").placeAll(corpus.Get(t, "more-agents", "pi-1.11.0-tools"))}
	if line := u.statusLine(`{"session_id":"s"}`); !strings.Contains(line, "not read: pi") {
		t.Errorf("the line is %q", line)
	}
}
