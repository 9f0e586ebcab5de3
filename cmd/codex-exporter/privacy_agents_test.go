//go:build unix

package main

import (
	"bytes"
	"database/sql"
	"encoding/json"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/codex-exporter/codex-exporter/internal/testutil/corpus"
)

// labelKey matches the keys that these agents have, beyond public, for labels and for the kinds of their records.
var labelKey = regexp.MustCompile(`^(uuid|sessionId|agentId|parentThreadId|forkedFromSessionId|forkedFrom|version|copilotVersion|source|` +
	`modelId|modelProvider|providerType|auth_type|thinkingLevel|thinkingEffort|reasoningEffort|` +
	`event\.name|subtype|usageScope|finishReason|stopReason|startTime|forkedAt)$`)

// markTexts is mark for every string but the labels.
func markTexts(key string, value any) any {
	switch v := value.(type) {
	case map[string]any:
		for key, inner := range v {
			v[key] = markTexts(key, inner)
		}
	case []any:
		for i := range v {
			v[i] = markTexts(key, v[i])
		}
	case string:
		if key == "subagent_id" { // It holds a name that the user chose.
			return canary + v
		}
		if !labelKey.MatchString(key) {
			return mark(key, v)
		}
	}
	return value
}

func TestNothingButLabelsLeavesTheLogsOfMoreAgents(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.configure("agents: [auto]\n")
	var tokens int64
	// The databases of two recordings would overwrite each other.
	for _, name := range []string{
		"pi-1.11.0-subagent", "pi-1.11.0-compact", "qwen-0.24.4-fork", "qwen-0.24.4-subagent", "kimi-2.11.1-fork", "kimi-2.11.1-subagent",
		"cline-3.0.76-fork", "cline-3.0.76-subagent", "copilot-1.0.102-upgrade", "copilot-1.0.60-compact", "kilo-7.7.9-fork",
	} {
		c := corpus.Get(t, "more-agents", name)
		tokens += c.Truth(t).LogTotals.Input + c.Truth(t).LogTotals.Output
		for _, name := range c.Paths() {
			file := filepath.Join(u.home, strings.TrimPrefix(name, "home/"))
			if path.Ext(name) == ".db" {
				corpus.WriteFile(t, file, c.Files[name])
				markRows(t, file)
			} else {
				corpus.WriteFile(t, file, markRecords(t, c.Files[name]))
			}
		}
	}
	u.keepsTheCanaryIn(func(s samples) bool {
		return s.sum("codex_usage_project_tokens_total", `project="shop"`) == tokens
	})
}

func markRecords(t *testing.T, text []byte) []byte {
	var marked bytes.Buffer
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	for decoder.More() {
		var record any
		check(t, decoder.Decode(&record))
		check(t, json.NewEncoder(&marked).Encode(markTexts("", record)))
	}
	return marked.Bytes()
}

func markRows(t *testing.T, file string) {
	db, err := sql.Open("sqlite", file)
	check(t, err)
	defer db.Close()
	statements := `UPDATE sessions SET cwd = '/home/CANARY/shop', summary = 'CANARY';
		UPDATE assistant_usage_events SET token_details_json = 'CANARY', api_endpoint = 'CANARY'`
	if filepath.Base(file) == "kilo.db" {
		statements = `UPDATE session SET directory = '/home/CANARY/shop', title = 'CANARY';
			UPDATE message SET data = json_set(data, '$.path.cwd', '/home/CANARY/shop');
			UPDATE part SET data = json_set(data, '$.text', 'CANARY', '$.state.output', 'CANARY')`
	}
	_, err = db.Exec(statements)
	check(t, err)
}
