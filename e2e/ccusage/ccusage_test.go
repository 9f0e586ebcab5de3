// Package ccusage checks "Coming from ccusage" in docs/reports.md against the real ccusage.
package ccusage

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/codex-exporter/codex-exporter/e2e/internal/harness"
)

func sampleUser(t *testing.T) *harness.Env {
	env := harness.NewEnv(t)
	harness.Must(t, os.CopyFS(env.CodexHome, os.DirFS(harness.Root(t, "examples", "home"))))
	harness.Must(t, os.MkdirAll(filepath.Join(env.Home, ".claude", "projects"), 0o755))
	return env
}

func TestEveryPairOfCommandsRuns(t *testing.T) {
	env := sampleUser(t)
	_, section, _ := strings.Cut(harness.ReadFile(t, harness.Root(t, "docs", "reports.md")), "## Coming from ccusage")
	commands, _, _ := strings.Cut(section, "### ccusage's JSON fields")
	pairs := regexp.MustCompile("(?m)^\\| `(.+?)` \\| `(.+?)` \\|").FindAllStringSubmatch(commands, -1)
	if len(pairs) == 0 {
		t.Fatal("the page has no table of commands")
	}
	for _, pair := range pairs {
		theirs := env.Command(harness.Tool(t, "ccusage"), append(strings.Fields(pair[1]), "--offline")...)
		theirs.Stdin = strings.NewReader(`{"session_id":"s","transcript_path":"none","cwd":".","model":{"id":"m","display_name":"M"}}`) // for statusline
		harness.Run(t, theirs)
		env.RunExporter(strings.Fields(pair[2])...)
	}
}

func TestTheFieldsAgreeOnTheSampleHome(t *testing.T) {
	env := sampleUser(t)
	var theirs, ours struct{ Totals map[string]any }
	harness.Must(t, json.Unmarshal([]byte(env.Run(harness.Tool(t, "ccusage"), "codex", "daily", "--json", "--offline")), &theirs))
	harness.Must(t, json.Unmarshal([]byte(env.RunExporter("report", "--format", "json")), &ours))
	for field, parts := range map[string]string{
		"input_tokens": "inputTokens cacheReadTokens cacheCreationTokens", "cached_input_tokens": "cacheReadTokens",
		"cache_write_input_tokens": "cacheCreationTokens", "output_tokens": "outputTokens",
		"reasoning_output_tokens": "reasoningOutputTokens", "total_tokens": "totalTokens",
	} {
		var want float64
		for part := range strings.FieldsSeq(parts) {
			want += theirs.Totals[part].(float64)
		}
		if ours.Totals[field] != want {
			t.Errorf("%s is %v, and ccusage has %v", field, ours.Totals[field], want)
		}
	}
}
