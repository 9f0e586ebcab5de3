//go:build unix

package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/config"
	"github.com/codex-exporter/codex-exporter/internal/testutil/corpus"
)

// sessionLines has, for each agent, the least that its stream must say to name a session. None has any usage.
var sessionLines = map[string]string{
	"codex":    `{"type":"thread.started","thread_id":%q}`,
	"claude":   `{"type":"result","subtype":"success","result":"Done","session_id":%q}`,
	"gemini":   `{"type":"init","session_id":%q}` + "\n" + `{"type":"result","status":"success","stats":{}}`,
	"opencode": `{"type":"step_finish","sessionID":%q,"part":{"type":"step-finish","reason":"stop"}}`,
}

// recording is a case of any group, laid out as a user's home folder.
type recording struct {
	// user has the logs, and for the group "streams" also the saved stream.
	user *statusUser
	// stream is a recorded stream for the stand-in to print, or nil.
	stream []byte
	truth  corpus.Truth
}

func newRecording(t *testing.T, group string, c corpus.Case) recording {
	r := recording{truth: c.Truth(t)}
	r.truth.Agent = cmp.Or(r.truth.Agent, "codex")
	r.user = userOf(t, r.truth.Agent)
	codexHome := filepath.Join(r.user.home, ".codex")
	switch group {
	case "rollouts", "field":
		c.WriteTo(t, codexHome)
	case "streams":
		r.stream = c.Files["stdout.jsonl"]
		corpus.WriteFile(t, filepath.Join(codexHome, "capture.jsonl"), r.stream)
		logged := streamUser{t, r.user.home}.saveRollouts(c)
		r.truth.Totals = inEither(r.truth, logged)
	default:
		r.user.placeAll(c)
	}
	if c.Name == "claude-2.1.81-slow" { // The final counts never reached the log.
		r.truth.Totals.Output = 0
		for _, request := range r.truth.Requests {
			r.truth.Totals.Output += *request.OutputInLog
		}
	}
	return r
}

// output is what the stand-in prints: the recorded stream, or else a line for each main
// session. run must find the subagents by itself.
func (r recording) output() string {
	if r.stream != nil {
		return string(r.stream)
	}
	var lines strings.Builder
	named := map[string]bool{}
	events, _, _ := r.user.run("events")
	for line := range strings.Lines(events) {
		var e struct {
			Root string `json:"root"`
		}
		if err := json.Unmarshal([]byte(line), &e); err != nil {
			r.user.t.Fatal(err)
		}
		if !named[e.Root] {
			named[e.Root] = true
			fmt.Fprintf(&lines, sessionLines[r.truth.Agent]+"\n", e.Root)
		}
	}
	return lines.String()
}

// underRun has a stand-in for the agent write the recording's logs into an empty home, and returns run's summary.
func (r recording) underRun(flags ...string) (totals counted, status int) {
	t := r.user.t
	t.Helper()
	dir, home := t.TempDir(), t.TempDir()
	output, summary := filepath.Join(dir, "output"), filepath.Join(dir, "summary")
	corpus.WriteFile(t, output, []byte(r.output()))
	// The run begins before any recording was made.
	now := func() time.Time { return time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC) }
	a := &app{stdout: &strings.Builder{}, stderr: &strings.Builder{}, now: now}
	a.env = config.Env{Home: home, Getenv: func(name string) string { return r.user.vars[name] }}
	args := append([]string{"run", "--summary-format", "json", "--summary-file", summary}, flags...)
	args = append(args, "--", "sh", "-c", `exec 2>&-; cp -R "$0/." "$1" && cat "$2"`, r.user.home, home, output)
	status = a.run(t.Context(), args)

	text, _ := os.ReadFile(summary)
	var got struct{ Totals counted }
	if err := json.Unmarshal(text, &got); err != nil {
		t.Fatalf("status %d, %v: %s", status, err, a.stderr)
	}
	return got.Totals, status
}

func TestEventsRunAndReportMatchTheTruthOfEveryRecording(t *testing.T) {
	for _, group := range []string{"rollouts", "field", "agents", "homes", "streams"} {
		for _, c := range corpus.Cases(t, group) {
			t.Run(group+"/"+c.Name, func(t *testing.T) {
				t.Parallel()
				r := newRecording(t, group, c)
				r.user.sumOfEvents().mustBe(t, "events", r.truth)
				summary, status := r.underRun()
				summary.mustBe(t, "run --summary", r.truth)
				report := r.user.counted()
				report.mustBe(t, "report", r.truth)
				// Most recordings state no cost, so the two must at least agree on it.
				if status != 0 || summary.Cost != report.Cost || summary.Unpriced != report.Unpriced {
					t.Errorf("run exits with %d and gives %+v, but report gives %+v", status, summary, report)
				}
			})
		}
	}
}

// The run cost $0.200, of which $0.078 shows only in the parent's record of its subagent.
func TestMaxCostCountsASubagentsFinalCount(t *testing.T) {
	r := newRecording(t, "homes", corpus.Get(t, "homes", "claude-subagent-final-in-parent"))
	for limit, want := range map[string]int{"0.15": exitOverLimit, "0.21": 0} {
		if _, status := r.underRun("--max-cost", limit); status != want {
			t.Errorf("--max-cost %s: status %d, want %d", limit, status, want)
		}
	}
}

// The agent's own stream repeats the usage in its logs, and must add nothing to it.
func TestRunCountsAnotherAgentsStreamAndLogsOnce(t *testing.T) {
	for _, c := range corpus.Cases(t, "agents") {
		if len(c.Files["stdout.jsonl"]) == 0 {
			continue
		}
		t.Run(c.Name, func(t *testing.T) {
			t.Parallel()
			r := newRecording(t, "agents", c)
			r.stream = c.Files["stdout.jsonl"]
			summary, _ := r.underRun()
			summary.mustBe(t, "run --summary", r.truth)
		})
	}
}
