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
			"report": "may be too low", "report model": "+ unlogged", "explain": "may be too low", "status": "may be too low", "status --format line": "+",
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

func TestAnEmptyExplanationLeadsToTheLatestUsage(t *testing.T) {
	u := userOf(t, "")
	if stdout, _, _ := u.run("explain"); !strings.Contains(stdout, "codex-exporter doctor") {
		t.Errorf("with no logs: %s", stdout)
	}
	u.placeAll(corpus.Get(t, "more-agents", "pi-1.11.0-tools"))
	exported, _, _ := u.run("export")
	used := gjson.Get(exported, "time").Time()
	u.now = used.AddDate(0, 1, 0)
	advice := "explain --since " + used.Format(time.DateOnly)
	if stdout, _, _ := u.run("explain", "--timezone", "UTC"); !strings.Contains(stdout, advice) {
		t.Errorf("a month later, want %q: %s", advice, stdout)
	}
	if stdout, _, _ := u.run(strings.Fields(advice + " --timezone UTC")...); !strings.Contains(stdout, " cost $") {
		t.Errorf("%s: %s", advice, stdout)
	}
}

func TestAComparisonListsOnlyTheModelsOfItsOwnSpan(t *testing.T) {
	u := userOf(t, "").placeAll(corpus.Get(t, "more-agents", "pi-1.11.0-tools"))
	exported, _, _ := u.run("export")
	u.now = gjson.Get(exported, "time").Time().Add(time.Hour)
	stdout, _, _ := u.run("explain", "--json")
	if gjson.Get(stdout, "totals.requests").Int() == 0 || gjson.Get(stdout, "previous.models").Raw != "[]" {
		t.Errorf("the week before had no usage: %s", gjson.Get(stdout, "previous"))
	}
}
