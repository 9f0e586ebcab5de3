//go:build unix

package main

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/testutil/corpus"
)

var oldProgram = flag.String("write-mislabelled", "", "make testdata/mislabelled.db.zst with this released program")

// noon is when the made-up sessions begin.
var noon = time.Date(2026, 10, 5, 12, 0, 0, 0, time.UTC)

// At these rates a madeThread's request costs 1 + 0.1 dollars, or 2.5 times that when it is Fast.
const (
	madePrices = "tier_multipliers: {priority: 2.5}\nmodels:\n  made-up: {input_cost_per_mtoken: 10, output_cost_per_mtoken: 100}\n"
	fastConfig = "service_tier = \"fast\"\n"
)

func (u *user) configureWithMadePrices(more string) {
	prices := filepath.Join(u.home, "prices.yaml")
	corpus.WriteFile(u.t, prices, []byte(madePrices))
	u.configure(fmt.Sprintf("prices: %q\n%s", prices, more))
}

// madeThread is a Codex thread whose requests each have 100,000 tokens of input and 1,000 of output.
type madeThread struct {
	*user
	id       string
	requests int
}

func (u *user) beginThread(id, version, dir string, began time.Time) *madeThread {
	m := &madeThread{user: u, id: id}
	cwd, err := json.Marshal(dir)
	check(u.t, err)
	m.log("session_meta", fmt.Sprintf(`{"id":%q,"timestamp":%q,"cwd":%s,"cli_version":%q}`, id, began.Format(time.RFC3339), cwd, version))
	m.log("turn_context", `{"model":"made-up"}`)
	return m
}

func (m *madeThread) log(kind, payload string) *madeThread {
	line := fmt.Appendf(nil, `{"timestamp":"2026-10-05T13:00:%02dZ","type":%q,"payload":%s}`+"\n", m.requests, kind, payload)
	check(m.t, appendTo(filepath.Join(m.codex, "sessions", "rollout-"+m.id+".jsonl"), line))
	return m
}

func (m *madeThread) request() *madeThread {
	m.requests++
	return m.log("event_msg", fmt.Sprintf(`{"type":"token_count","info":{"total_token_usage":{"input_tokens":%d,"output_tokens":%d},`+
		`"last_token_usage":{"input_tokens":100000,"output_tokens":1000}}}`, 100_000*m.requests, 1000*m.requests))
}

func (u *user) writeCodexConfig(name, text string, changed time.Time) {
	path := filepath.Join(u.codex, name)
	corpus.WriteFile(u.t, path, []byte(text))
	check(u.t, os.Chtimes(path, changed, changed))
}

// logClaudeResponse logs a request with 1,000 tokens of input and 10 of output.
func (u *user) logClaudeResponse(session, messageID, dir string, at time.Time) {
	line := fmt.Appendf(nil, `{"type":"assistant","sessionId":%q,"cwd":%q,"timestamp":%q,"message":{"id":%q,"model":"made-up",`+
		`"stop_reason":"end_turn","usage":{"input_tokens":1000,"output_tokens":10}}}`+"\n", session, dir, at.Format(time.RFC3339), messageID)
	check(u.t, appendTo(filepath.Join(u.home, ".claude", "projects", strings.ReplaceAll(dir, "/", "-"), session+".jsonl"), line))
}

// printedRequest is a line of events or of export.
type printedRequest struct {
	Type, ID, Session, Tier, Project string
	Cost                             float64 `json:"cost_usd"`
}

func (u *user) printedRequests(args ...string) (requests []printedRequest) {
	u.t.Helper()
	stdout, stderr, status := u.run(args...)
	if status != 0 {
		u.t.Fatalf("%v: status %d\n%s", args, status, stderr)
	}
	for line := range strings.Lines(stdout) {
		var r printedRequest
		check(u.t, json.Unmarshal([]byte(line), &r))
		if r.Type == "request" {
			requests = append(requests, r)
		}
	}
	return requests
}

// reportsRequests holds a view's requests, by their key, and returns the total cost.
func (u *user) reportsRequests(step, view string, want map[string]int) (cost float64) {
	u.t.Helper()
	stdout, stderr, _ := u.run("report", view, "--format", "json")
	var report struct {
		Rows []struct {
			Key      string
			Requests int
		}
		Totals struct {
			Cost float64 `json:"cost_usd"`
		}
	}
	check(u.t, json.Unmarshal([]byte(stdout), &report))
	got := map[string]int{}
	for _, row := range report.Rows {
		got[row.Key] = row.Requests
	}
	if !maps.Equal(got, want) {
		u.t.Errorf("%s: requests by %s are %v, want %v\n%s", step, view, got, want, stderr)
	}
	return report.Totals.Cost
}

func TestATierComesFromConfigTomlOnlyIfItHeldWhenTheThreadBegan(t *testing.T) {
	t.Parallel()
	before, after := noon.Add(-time.Minute), noon.Add(time.Minute)
	for name, c := range map[string]struct {
		version, config, logged, assume string
		changed, profileChanged         time.Time
		want                            string
	}{
		"fast":                          {version: "0.144.6", config: fastConfig, changed: before, want: "priority"},
		"changed before the first turn": {version: "0.144.6", config: fastConfig, changed: after, want: "standard"},
		"a logged default":              {version: "0.177.3", config: fastConfig, changed: before, logged: "null", want: "standard"},
		"a logged tier":                 {version: "0.177.3", config: fastConfig, changed: before, logged: `"flex"`, want: "flex"},
		"a release with no tiers":       {version: "0.92.0", config: fastConfig, changed: before, want: "standard"},
		"flex that is sent":             {version: "0.120.0", config: `service_tier = "flex"`, changed: before, want: "flex"},
		"flex that is not sent":         {version: "0.150.1", config: `service_tier = "flex"`, changed: before, want: "standard"},
		"a broken file":                 {version: "0.144.6", config: fastConfig + "[", changed: before, want: "standard"},
		"assume_tier":                   {version: "0.144.6", config: fastConfig, changed: before, assume: "standard", want: "standard"},
		"a selected profile":            {version: "0.120.0", config: "profile = 'p'\n[profiles.p]\n" + fastConfig, changed: before, want: "priority"},
		"another profile":               {version: "0.120.0", config: "[profiles.p]\n" + fastConfig, changed: before, want: "standard"},
		"a profile's file":              {version: "0.155.1", config: "profile = 'p'", changed: before, profileChanged: before, want: "priority"},
		"a profile's newer file":        {version: "0.155.1", config: "profile = 'p'", changed: before, profileChanged: after, want: "standard"},
	} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			u.configureWithMadePrices(fmt.Sprintf("homes: [{path: %q, assume_tier: %q}]\n", u.codex, c.assume))
			u.writeCodexConfig("config.toml", c.config, c.changed)
			if !c.profileChanged.IsZero() {
				u.writeCodexConfig("p.config.toml", fastConfig, c.profileChanged)
			}
			thread := u.beginThread("t", c.version, "/src/shop", noon)
			if c.logged != "" {
				thread.log("event_msg", `{"type":"thread_settings_applied","thread_settings":{"service_tier":`+c.logged+`}}`)
			}
			thread.request()

			cost := u.reportsRequests("report", "tier", map[string]int{c.want: 1})
			if events := u.printedRequests("events"); len(events) != 1 || events[0].Tier != c.want || events[0].Cost != cost {
				t.Errorf("events has %+v, and report $%v", events, cost)
			}
		})
	}
}

func TestATierFromConfigTomlStaysWithItsThread(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.configureWithMadePrices("")
	u.writeCodexConfig("config.toml", fastConfig, noon.Add(-time.Hour))
	u.beginThread("older", "0.144.6", "/src/shop", noon.Add(-2*time.Hour)).request()
	fast := u.beginThread("fast", "0.144.6", "/src/shop", noon).request()
	holds := func(step string) {
		t.Helper()
		cost := u.reportsRequests(step, "tier", map[string]int{"standard": 1, "priority": fast.requests})
		if want := 1.1 + 2.75*float64(fast.requests); math.Abs(cost-want) > 1e-9 {
			t.Errorf("%s: the cost is %v, want %v", step, cost, want)
		}
	}
	holds("at first")
	u.says(0, "ok", "doctor", "--listen", "off")

	u.writeCodexConfig("config.toml", "", noon.Add(time.Hour))
	fast.request()
	holds("after Fast is turned off")

	u.says(0, "sound", "ledger", "repair")
	fast.request()
	holds("after a repair has the log read again")

	for _, name := range []string{"ledger.db", "ledger.db-wal", "ledger.db-shm"} {
		check(t, os.RemoveAll(filepath.Join(u.state(), name)))
	}
	u.run("ledger", "repair")
	holds("after a repair from a backup and the log")

	u.deleteLogs()
	holds("with no logs")
	if got := u.serve().scrape().sum("codex_usage_requests_total", `tier="priority"`); got != 3 {
		t.Errorf("the counters have %d Fast requests, want 3", got)
	}
}

func TestRunPricesAThreadAtItsConfiguredTier(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.configureWithMadePrices("")
	u.writeCodexConfig("config.toml", fastConfig, noon)
	const id = "5f0c1a52-7d0e-4c59-9a57-0d1f4c3b2a10"
	u.beginThread(id, "0.144.6", "/src/shop", time.Now()).request()
	// The command prints Codex's banner, and writes the log at the present time.
	log := filepath.Join(u.codex, "sessions", "rollout-"+id+".jsonl")
	check(t, os.Rename(log, filepath.Join(u.home, "template")))
	script := fmt.Sprintf(`printf 'OpenAI Codex v0.144.6\nsession id: %s\n' >&2; sed "s/2026-10-05T13:00:..Z/$(date -u +%%FT%%T).999Z/" template >%q`, id, log)
	u.env = append(u.env, "PATH="+os.Getenv("PATH"))

	u.says(0, "$2.75", "run", "--summary", "--", "sh", "-c", script)
	u.reportsRequests("report", "tier", map[string]int{"priority": 1})
}

func TestWorkInAHomeFolderIsTheProjectHome(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.configureWithMadePrices("agents: [codex, claude, gemini, opencode]\n")
	dirs := []string{"/home/ann", "/Users/ann", `C:\Users\ann`, "/root", "/mnt/c/Users/ann", u.home}
	for i, dir := range dirs {
		u.beginThread(fmt.Sprint("t", i), "0.144.6", dir, noon).request()
	}
	u.beginThread("shop", "0.144.6", "/home/ann/shop", noon).request()
	u.logClaudeResponse("c", "msg_01", "/home/ann", noon)
	want := len(dirs) + 1

	// The recordings ran in /home/dev/acme-api. A name of the same length keeps a database sound.
	inHome := func(data []byte) []byte {
		return bytes.ReplaceAll(data, []byte("/home/dev/acme-api"), []byte("/home/ann-the-user"))
	}
	for _, name := range []string{"gemini-0.72.0-tools", "opencode-1.19.5-tools"} {
		c := corpus.Get(t, "agents", name)
		for _, path := range c.Paths() {
			if inside, ok := strings.CutPrefix(path, "home/"); ok {
				corpus.WriteFile(t, filepath.Join(u.home, inside), inHome(c.Files[path]))
			}
		}
		want += len(c.Truth(t).Requests)
	}
	u.reportsRequests("with logs", "project", map[string]int{"home": want, "shop": 1})
	u.deleteLogs()
	u.reportsRequests("with no logs", "project", map[string]int{"home": want, "shop": 1})

	for _, stream := range [][3]string{
		{"streams", "app-server-0.177.3-tools", "stdout.jsonl"}, {"streams", "acp-2.13.0-tools", "both.jsonl"},
		{"streams", "exec-0.39.0-plain", "stdout.jsonl"}, {"agents", "claude-2.1.358-stream", "stdout.jsonl"},
	} {
		file := filepath.Join(t.TempDir(), "stream.jsonl")
		corpus.WriteFile(t, file, inHome(corpus.Get(t, stream[0], stream[1]).Files[stream[2]]))
		if requests := u.printedRequests("events", file); len(requests) == 0 || requests[0].Project != "home" {
			t.Errorf("%s has the requests %+v", stream[1], requests)
		}
	}
}

// The ledger is from a release that named the project ann, priced Fast as standard, and gave two requests one id.
func TestAnUpgradeCorrectsProjectsTiersAndIDsAndCountsNothingTwice(t *testing.T) {
	t.Parallel()
	const sample = "testdata/mislabelled.db.zst"
	u := newUser(t)
	u.configureWithMadePrices("agents: [codex, claude]\n")
	afterEachLog := func() {}
	if *oldProgram != "" {
		u.program = *oldProgram
		afterEachLog = func() { u.says(0, "Ready", "serve", "--once", "--listen", "off") }
	}
	u.writeCodexConfig("config.toml", fastConfig, noon.Add(-time.Hour))
	inHome := u.beginThread("in-home", "0.144.6", "/home/ann", noon.Add(-2*time.Hour)).request()
	u.beginThread("fast", "0.144.6", "/src/shop", noon).request()
	u.logClaudeResponse("first", "msg_000000000001", "/home/ann", noon)
	afterEachLog()
	u.logClaudeResponse("second", "msg_000000000001", "/src/shop", noon.AddDate(0, 0, 1))
	afterEachLog()
	if *oldProgram != "" {
		written, err := os.ReadFile(u.ledger())
		check(t, err)
		check(t, os.WriteFile(sample, packer.EncodeAll(written, nil), 0o644))
		return
	}
	packed, err := os.ReadFile(sample)
	check(t, err)
	stored, err := unpacker.DecodeAll(packed, nil)
	check(t, err)
	corpus.WriteFile(t, u.ledger(), stored)

	p := u.serve()
	s := p.scrape()
	if got := s.net(""); got != 2*101_000+2*1010 {
		t.Errorf("the counters less the retractions have %d tokens", got)
	}
	if got := s.net(`tier="priority"`); got != 101_000 {
		t.Errorf("the counters have %d Fast tokens", got)
	}
	// What was published stays in its series, since a counter must neither fall nor jump.
	const byProject = "codex_usage_project_tokens_total"
	if old, renamed := s.sum(byProject, `project="ann"`), s.sum(byProject, `project="home"`); old != 101_000+1010 || renamed != 0 {
		t.Errorf("the counters have %d tokens under the old name, and %d under home", old, renamed)
	}
	inHome.request()
	p.await("new usage under home", func() bool { return p.scrape().sum(byProject, `project="home"`) == 101_000 })
	p.end(syscall.SIGTERM)

	u.deleteLogs()
	check(t, os.RemoveAll(filepath.Join(u.home, ".claude", "projects")))
	u.reportsRequests("upgraded", "project", map[string]int{"home": 3, "shop": 2})
	u.reportsRequests("upgraded", "tier", map[string]int{"standard": 4, "priority": 1})
	u.exportsDistinctIDs(5)
}
