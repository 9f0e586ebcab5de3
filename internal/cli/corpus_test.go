package cli

import (
	"encoding/json"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/tidwall/gjson"

	"github.com/codex-exporter/codex-exporter/internal/testutil/corpus"
)

// counted is a row of a report, or a request of events.
type counted struct {
	Aggregate  bool
	Type       string
	Requests   int64
	Input      int64   `json:"input_tokens"`
	Cached     int64   `json:"cached_input_tokens"`
	CacheWrite int64   `json:"cache_write_input_tokens"`
	Output     int64   `json:"output_tokens"`
	Reasoning  int64   `json:"reasoning_output_tokens"`
	Cost       float64 `json:"cost_usd"`
	Unpriced   int64   `json:"unpriced_tokens"`
	Unfinished int64   `json:"unfinished_requests"`
}

func userOf(t *testing.T, agent string) *statusUser {
	vars := map[string]string{"CODEX_EXPORTER_AGENTS": agent, "CODEX_EXPORTER_LISTEN": "off"}
	return &statusUser{t: t, home: t.TempDir(), now: time.Date(2026, 12, 26, 0, 0, 0, 0, time.UTC), vars: vars}
}

// place writes the start of one of a case's files into the user's home folder.
func (u *statusUser) place(c corpus.Case, path string, length int) {
	if name, inHome := strings.CutPrefix(path, "home/"); inHome {
		corpus.WriteFile(u.t, filepath.Join(u.home, name), c.Files[path][:min(length, len(c.Files[path]))])
	}
}

func (u *statusUser) placeAll(c corpus.Case) *statusUser {
	for _, path := range c.Paths() {
		u.place(c, path, math.MaxInt)
	}
	return u
}

func (u *statusUser) counted() (totals counted) {
	u.t.Helper()
	stdout, stderr, _ := u.run("report", "--format", "json")
	var report struct {
		Totals counted
	}
	if err := json.Unmarshal([]byte(stdout), &report); err != nil {
		u.t.Fatal(err, stderr)
	}
	return report.Totals
}

// tokensBy returns the total tokens for each value of a label.
func (u *statusUser) tokensBy(label string) map[string]int64 {
	u.t.Helper()
	stdout, stderr, _ := u.run("report", "monthly", "--by", label, "--format", "json")
	var report struct{ Rows []map[string]any }
	if err := json.Unmarshal([]byte(stdout), &report); err != nil {
		u.t.Fatal(err, stderr)
	}
	tokens := map[string]int64{}
	for _, row := range report.Rows {
		tokens[row[label].(string)] += int64(row["total_tokens"].(float64))
	}
	return tokens
}

func (u *statusUser) sumOfEvents() (sum counted) {
	stdout, _, _ := u.run("events")
	for line := range strings.Lines(stdout) {
		var e counted
		if err := json.Unmarshal([]byte(line), &e); err != nil {
			u.t.Fatal(err)
		}
		if e.Type == "request" && !e.Aggregate {
			sum.Requests++
		}
		sum.Input += e.Input
		sum.Cached += e.Cached
		sum.CacheWrite += e.CacheWrite
		sum.Output += e.Output
		sum.Reasoning += e.Reasoning
		sum.Cost += e.Cost
	}
	return sum
}

func (c counted) mustBe(t *testing.T, what string, truth corpus.Truth) {
	t.Helper()
	got := corpus.Counts{Input: c.Input, Cached: c.Cached, CacheWrite: c.CacheWrite, Output: c.Output, Reasoning: c.Reasoning}
	if got != truth.Totals.Counts || c.Requests != *truth.Totals.Requests {
		t.Errorf("%s: %d requests of %+v, want %d of %+v", what, c.Requests, got, *truth.Totals.Requests, truth.Totals.Counts)
	}
	between := truth.CostBetween
	if truth.Cost != nil {
		between = []float64{*truth.Cost, *truth.Cost}
	}
	if between != nil && (c.Cost < between[0]-1e-9 || c.Cost > between[1]+1e-9) {
		t.Errorf("%s: cost %v, want %v", what, c.Cost, between)
	}
}

func (u *statusUser) reportMustBe(what string, truth corpus.Truth) {
	t := u.t
	t.Helper()
	totals := u.counted()
	totals.mustBe(t, what, truth)
	if truth.Unpriced != nil && totals.Unpriced != *truth.Unpriced {
		t.Errorf("%s: %d tokens are unpriced", what, totals.Unpriced)
	}
	for label, want := range truth.By {
		if got := u.tokensBy(label); !maps.Equal(got, want) {
			t.Errorf("%s: by %s %v, want %v", what, label, got, want)
		}
	}
	for _, question := range truth.Ask {
		stdout, stderr, _ := u.run(slices.Concat(question.Args, []string{"--format", "json"})...)
		got, want := gjson.Get(stdout, question.Path), gjson.ParseBytes(question.Equals)
		if !got.Exists() || !cmp.Equal(got.Value(), want.Value(), cmpopts.EquateApprox(0, 1e-9)) {
			t.Errorf("%s: %v has %s at %s, want %s\n%s", what, question.Args, got.Raw, question.Path, want.Raw, stderr)
		}
	}
}

// userFor is the user of a case, with its variables. In those, ~ is the home folder.
func userFor(t *testing.T, truth corpus.Truth) *statusUser {
	u := userOf(t, truth.Agent)
	for name, value := range truth.Env {
		u.vars[name] = strings.ReplaceAll(value, "~", u.home)
	}
	return u
}

func TestEveryHomeGivesAllThatItsTruthStates(t *testing.T) {
	for _, c := range corpus.Cases(t, "homes") {
		t.Run(c.Name, func(t *testing.T) {
			truth := c.Truth(t)
			var u *statusUser
			for range max(truth.Runs, 1) {
				u = userFor(t, truth).placeAll(c)
				u.reportMustBe("report", truth)
			}
			u.sumOfEvents().mustBe(t, "events", truth)
			// These two have no stop reasons either.
			warns := truth.DoctorWarns || c.Name == "claude-progress-only" || c.Name == "claude-shared-long-id"
			if stdout, _, status := u.run("doctor"); status != 0 || strings.Contains(stdout, "WARNING") != warns {
				t.Errorf("doctor exits with %d:\n%s", status, stdout)
			}
		})
	}
}

// Each log is cut at any byte, with a restart after each piece. The files come in both orders.
func TestHomesAndOtherAgentsWrittenInPiecesMatchTheirTruth(t *testing.T) {
	for i, c := range corpus.Cases(t, "homes", "agents") {
		t.Run(c.Name, func(t *testing.T) {
			t.Parallel()
			truth, paths := c.Truth(t), c.Paths()
			if c.Name == "claude-2.1.81-slow" { // The final counts never reached the log.
				truth.Totals.Output = 0
				for _, r := range truth.Requests {
					truth.Totals.Output += *r.OutputInLog
				}
			}
			paths = slices.DeleteFunc(paths, func(path string) bool { return !strings.HasPrefix(path, "home/") })
			random := rand.New(rand.NewPCG(3, uint64(i)))
			for range min(len(paths), 2) {
				u := userFor(t, truth)
				for _, path := range paths {
					if strings.Contains(path, ".json") {
						u.place(c, path, random.IntN(len(c.Files[path])))
						u.run("report")
					}
					u.place(c, path, math.MaxInt)
					u.run("report")
				}
				u.reportMustBe("from "+paths[0], truth)
				slices.Reverse(paths)
			}
		})
	}
}

func TestUnfinishedRequestsAreCountedInReportsAndDoctor(t *testing.T) {
	u := userOf(t, "claude").placeAll(corpus.Get(t, "homes", "claude-opening-counts-unflagged"))
	totals := u.counted()
	table, _, _ := u.run("report")
	doctor, _, _ := u.run("doctor")
	if totals.Unfinished != 20 || !strings.Contains(table, "20 of the requests") || !strings.Contains(doctor, "20 of claude's 20 requests") {
		t.Errorf("%+v\n%s\n%s", totals, table, doctor)
	}
	u = userOf(t, "claude").placeAll(corpus.Get(t, "homes", "claude-subagent-final-in-parent"))
	if totals := u.counted(); totals.Unfinished != 0 {
		t.Errorf("with its final count in the parent: %+v", totals)
	}
}

func TestReportAndStatusNameAnAgentWhoseLogsAreNotRead(t *testing.T) {
	u := userOf(t, "codex").placeAll(corpus.Get(t, "homes", "claude-cowork-b")).placeAll(corpus.Get(t, "homes", "opencode-json-storage"))
	corpus.WriteFile(t, filepath.Join(u.home, ".gemini", "settings.json"), nil)
	for command, says := range map[string]bool{"report": true, "status": true, "status --format line": false, "report --agents auto": false} {
		if _, stderr, _ := u.run(strings.Fields(command)...); strings.Contains(stderr, "Logs of claude, opencode are here") != says {
			t.Errorf("%s: %s", command, stderr)
		}
	}
	u.vars["CODEX_EXPORTER_AGENTS"] = "claude"
	if homes := u.tokensBy("home"); len(homes) != 1 || homes["cowork"] == 0 {
		t.Errorf("homes: %v", homes)
	}
}

func TestAMembersLimitUnlimitedCreditsAndALimitsNameAreShown(t *testing.T) {
	u := userOf(t, "codex")
	u.log(".codex", "2026-12-25T22:00:00Z", "m", 1, `{"credits":{"has_credits":true,"balance":"7"}}`)
	u.log(".codex", "2026-12-25T23:00:00Z", "m", 2, `{"limit_id":"codex_x","limit_name":"Spark","primary":{"used_percent":5,"window_minutes":300},`+
		`"credits":{"has_credits":true,"unlimited":true,"balance":"0"},`+
		`"individual_limit":{"limit":"400","used":"100","remaining_percent":75,"resets_at":1798761600}}`)
	for command, wants := range map[string][]string{
		"status":               {"5h window of Spark", "30d window of individual  75% left", "unlimited"},
		"status --format json": {`"credits_unlimited": true`, `"limit_name": "Spark"`, `"resets_at": "2027-01-01T00:00:00Z"`},
		"events":               {`"credits_balance":null,"credits_unlimited":true,"limit_name":"Spark"`, `"window":"30d","used_ratio":0.25`},
		"report --format prometheus": {
			`codex_usage_credits_unlimited{agent="codex",home="codex"} 1`, `limit="codex_x",name="Spark"} 1`, `limit="individual",window="30d"} 0.25`,
		},
	} {
		stdout, _, _ := u.run(strings.Fields(command)...)
		for _, want := range wants {
			if !strings.Contains(stdout, want) || strings.Contains(stdout, "codex_usage_credits_balance{") {
				t.Errorf("%s lacks %s, or has a balance:\n%s", command, want, stdout)
			}
		}
	}
}

func TestEventsReadsEachNamedFileThoughTheyShareAName(t *testing.T) {
	u, c := userOf(t, "codex"), corpus.Get(t, "rollouts", "0.177.3-tools")
	whole := c.Files[c.Paths()[0]]
	lines := strings.SplitAfter(string(whole), "\n")
	// Each copy lacks some of the requests.
	var paths []string
	middle := len(lines)/2 + slices.IndexFunc(lines[len(lines)/2:], func(line string) bool { return strings.Contains(line, `"token_usage_record"`) })
	for folder, text := range map[string][]string{"a": lines[:middle], "b": slices.Concat(lines[:1], lines[middle:])} {
		paths = append(paths, filepath.Join(u.home, ".codex", "sessions", folder, filepath.Base(c.Paths()[0])))
		corpus.WriteFile(t, paths[len(paths)-1], []byte(strings.Join(text, "")))
	}
	stdout, _, _ := u.run("events", paths[0], paths[1], paths[0])
	if got := strings.Count(stdout, `"type":"request"`); got != len(c.Truth(t).Requests) {
		t.Errorf("%d requests, want %d", got, len(c.Truth(t).Requests))
	}
}

func TestOpenCodesFilesBesideItsDatabaseCountOnce(t *testing.T) {
	c := corpus.Get(t, "homes", "opencode-old-reasoning-twice")
	u := userOf(t, "opencode").placeAll(c).placeAll(corpus.Get(t, "homes", "opencode-json-storage"))
	// The database has this message as msg_1. The file of that name becomes one that was never moved.
	folder := filepath.Join(u.home, ".local/share/opencode/storage/message/ses_a")
	left, err := os.ReadFile(filepath.Join(folder, "msg_1.json"))
	if err != nil {
		t.Fatal(err)
	}
	corpus.WriteFile(t, filepath.Join(folder, "msg_3.json"), []byte(strings.ReplaceAll(string(left), "msg_1", "msg_3")))
	corpus.WriteFile(t, filepath.Join(folder, "msg_1.json"), []byte(`{"id":"msg_1","role":"assistant","time":{"created":1768467603000,"completed":1768467605000},`+
		`"modelID":"gpt-5.2-codex","providerID":"openai","tokens":{"input":9000,"output":300,"reasoning":200}}`))
	if totals := u.counted(); totals.Requests != 3 || totals.Input != 20000+12003 || totals.Output != 800+400 {
		t.Errorf("%+v", totals)
	}
}
